"""Chores are recorded in the transaction that causes them, so that none is lost."""

from sqlalchemy import select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from app.backports.models import Backport, Verdict
from app.config.file import config
from app.db import now
from app.github.chores import Chore, WriteGateCheck, WritePull, WriteStatus
from app.github.models import GatedPull, Order, PendingChore
from app.github.references import own_number
from app.queue import send_after_commit
from kernels.cache import digest


def add(session: Session, chore: Chore) -> None:
    """One that is already pending keeps its place in line."""
    dialect = sqlite if session.get_bind().dialect.name == "sqlite" else postgresql
    version = session.scalar(
        dialect.insert(PendingChore)
        .values(
            key=digest(chore.model_dump()),
            chore=chore,
            lane=chore.lane,
            rank=chore.rank,
            due_at=now(),
        )
        .on_conflict_do_update(index_elements=["key"], set_={"version": PendingChore.version + 1})
        .returning(PendingChore.version)
    )
    if version == 0:
        send_after_commit(session, "app.github.tasks.drain", chore.lane)


def changed(session: Session, backport: Backport) -> None:
    """Have GitHub show a backport as it now is."""
    project = config().projects.get(backport.branch.project)
    if not project or not project.github:
        return
    session.flush()
    if backport.pushed_head:
        add(session, WritePull(project=project.name, backport_id=backport.id))
    if backport.pull_number:
        add(session, WriteGateCheck(project=project.name, number=backport.pull_number))
    asked_on = session.scalars(select(Order.number).where(Order.fix_id == backport.fix_id))
    for number in sorted({*asked_on, own_number(project.github, backport.fix.source_url) or 0}):
        if number:
            add(session, WriteStatus(project=project.name, number=number))


def verdict_changed(session: Session, verdict: Verdict) -> None:
    """Have the pull requests that people opened show a verdict on their head."""
    pulls = select(GatedPull).filter_by(branch_id=verdict.branch_id, head=verdict.head)
    for pull in session.scalars(pulls).all():
        add(session, WriteGateCheck(project=pull.project, number=pull.number))
