"""Gating the pull requests into release branches that people opened themselves."""

from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.backports import actions, verdicts
from app.backports.models import Branch
from app.config.project import Project
from app.db import now, reading, transaction
from app.github import outbox
from app.github.chores import WriteGateCheck
from app.github.client import Client
from app.github.models import GatedPull
from app.github.values import Pull
from kernels.errors import InputError

# Its green check must not outlive its base. Closing the pull request ends this sooner.
_FOLLOWED_FOR = timedelta(days=365)


def follow(project: Project, client: Client, pull: Pull) -> None:
    with reading() as session:
        tracked = select(Branch).filter_by(project=project.name, name=pull.base.ref, active=True)
        branch = session.scalar(tracked)
        known = session.get(GatedPull, (project.name, pull.number))
    wanted = (branch.id, pull.head.sha) if branch and pull.state == "open" else None
    if known and (known.branch_id, known.head) != wanted:
        forget(project, pull.number)
        known = None
    if branch and wanted and not known:
        author = pull.user.login if pull.user and client.can_write(pull.user.login) else None
        with transaction() as session:
            at = {"branch_id": branch.id, "head": pull.head.sha, "allowed_by": author}
            session.add(GatedPull(project=project.name, number=pull.number, **at))
            outbox.add(session, WriteGateCheck(project=project.name, commit=pull.head.sha))
    start_gate(project, pull.number)


def forget(project: Project, number: int) -> None:
    with transaction() as session:
        if pull := session.get(GatedPull, (project.name, number)):
            session.delete(pull)
            outbox.add(session, WriteGateCheck(project=project.name, commit=pull.head))
            shared = select(GatedPull).filter_by(branch_id=pull.branch_id, head=pull.head)
            verdict = verdicts.latest(session, pull.branch, pull.head)
            if verdict and not session.scalar(shared):
                actions.withdraw_verdict(session, verdict)


def needs_gate(session: Session, pull: GatedPull) -> bool:
    verdict = verdicts.latest(session, pull.branch, pull.head)
    followed = verdict and verdict.follow_until and verdict.base == pull.branch.tip
    return bool(pull.allowed_by and not pull.problem and not followed)


def start_gate(project: Project, number: int) -> None:
    with reading() as session:
        pull = session.get(GatedPull, (project.name, number))
        if not pull or not pull.allowed_by or not needs_gate(session, pull):
            return
    try:
        with transaction() as session:
            verdict = actions.ask_verdict(
                session, pull.allowed_by, project.name, pull.branch.name, pull.head, allowed=True
            )
            verdict.follow_until = now() + _FOLLOWED_FOR
    except InputError as error:
        pull.problem = str(error)
    with transaction() as session:
        session.get_one(GatedPull, (project.name, number)).problem = pull.problem
        outbox.add(session, WriteGateCheck(project=project.name, commit=pull.head))
