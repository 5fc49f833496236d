"""Chores are recorded in the transaction that causes them, so that none is lost."""

from functools import cache

from sqlalchemy import Executable, case, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from app.backports.models import Backport, Fix, Verdict
from app.config.file import config
from app.config.project import Project
from app.db import now
from app.github.chores import Chore, WriteGateCheck, WritePull, WriteStatus
from app.github.models import GatedPull, Order, PendingChore
from app.github.references import own_number
from app.queue import send_after_commit
from kernels.cache import digest


def key(chore: Chore) -> str:
    return digest(chore.model_dump())


def add(session: Session, *chores: Chore) -> None:
    """One that is already pending keeps its place in line, or if it failed is tried at once."""
    rows = [
        {"key": key(chore), "chore": chore, "lane": chore.lane, "rank": chore.rank, "due_at": now()}
        for chore in dict.fromkeys(chores)
    ]
    connection = session.connection()
    for lane, version, attempts in connection.execute(_upsert(connection.dialect.name), rows):
        if version == 0 or attempts:
            send_after_commit(session, "app.github.tasks.drain", lane)


@cache
def _upsert(dialect: str) -> Executable:
    insert = sqlite.insert(PendingChore) if dialect == "sqlite" else postgresql.insert(PendingChore)
    due_at = case((PendingChore.attempts > 0, insert.excluded.due_at), else_=PendingChore.due_at)
    again = {"version": PendingChore.version + 1, "due_at": due_at}
    return insert.on_conflict_do_update(index_elements=["key"], set_=again).returning(
        PendingChore.lane, PendingChore.version, PendingChore.attempts
    )


def changed(session: Session, backport: Backport) -> None:
    """Have GitHub show a backport as it now is."""
    if not (project := _project_on_github(backport.branch.project)):
        return
    session.flush()
    if backport.pushed_head:
        pull = WritePull(project=project.name, backport_id=backport.id)
        add(session, pull, WriteGateCheck(project=project.name, commit=backport.pushed_head))
    fix_changed(session, backport.fix)


def fix_changed(session: Session, fix: Fix) -> None:
    """Update the status comment on its source, and wherever it was asked for."""
    project = config().projects.get(fix.project)
    if not project or not project.github or not fix.backports:
        return
    asked_on = session.scalars(select(Order.number).where(Order.fix_id == fix.id))
    for number in filter(None, {*asked_on, own_number(project.github, fix.source_url)}):
        add(session, WriteStatus(project=project.name, number=number))


def verdict_changed(session: Session, verdict: Verdict) -> None:
    """Have the pull requests that people opened show a verdict on their head."""
    if not _project_on_github(verdict.branch.project):
        return
    pulls = select(GatedPull).filter_by(branch_id=verdict.branch_id, head=verdict.head)
    if pull := session.scalars(pulls).first():
        add(session, WriteGateCheck(project=pull.project, commit=pull.head))


def _project_on_github(name: str) -> Project | None:
    project = config().projects.get(name)
    return project if project and project.github else None
