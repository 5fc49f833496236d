"""Reading a pull request or an issue as it now is, and acting on what is new in it."""

from sqlalchemy import select

from app.backports import actions, changes
from app.backports.mirrors import mirror_of
from app.backports.models import Backport, Branch
from app.backports.states import OPEN, State
from app.config.project import Project
from app.db import reading, transaction
from app.github import inbox, orders, outbox, visitors
from app.github.chores import ThreadChanged
from app.github.client import Client
from app.github.landed import landed_tip
from app.github.models import ShownPull
from app.github.values import Pull
from app.tracking.tasks import nudge

ACTOR = "github"


def read(project: Project, client: Client, event: ThreadChanged) -> None:
    # Read before GitHub is, or one of our own writes could pass for a person's.
    with reading() as session:
        ours = select(Backport, ShownPull).join(ShownPull).join(Backport.branch)
        ours = ours.where(Branch.project == project.name, Backport.pull_number == event.number)
        backport, shown = session.execute(ours).first() or (None, None)
        base = backport and backport.branch.name
    pull = client.pull(event.number)
    if pull and backport and shown and pull.base.ref == base:
        _follow_backport(project, backport, shown, pull)
        visitors.forget(project, pull.number)
    elif pull and not _is_being_linked(project, client, pull):
        visitors.follow(project, client, pull)
    inbox.collect(project, client, event.number, pull)
    orders.carry_out(project, event.number)


def _is_being_linked(project: Project, client: Client, pull: Pull) -> bool:
    """The webhook for a pull request of ours can come before GitHub's answer has been stored."""
    if not pull.user or pull.user.login != client.connection.login:
        return False
    onto = Backport.branch.has(project=project.name, name=pull.base.ref)
    with reading() as session:
        return bool(
            session.scalar(select(Backport.id).filter_by(head_branch=pull.head.ref).where(onto))
        )


def _follow_backport(project: Project, backport: Backport, shown: ShownPull, pull: Pull) -> None:
    if pull.stage == shown.state:
        with transaction() as session:
            if pull.state == "open" and pull.head.sha != backport.pushed_head:
                nudge(session, project.name)
            if pull.draft != shown.draft:
                session.get_one(ShownPull, backport.id).draft = pull.draft
                outbox.changed(session, session.get_one(Backport, backport.id))
        return
    landed = pull.merged_at and landed_tip(mirror_of(project), "fork", pull)
    with transaction() as session:
        backport = session.get_one(Backport, backport.id)
        if landed:
            changes.landed(session, ACTOR, backport, landed)
            nudge(session, project.name)
        elif pull.stage == "closed" and backport.state in OPEN:
            actions.cancel(session, ACTOR, backport, "Its pull request was closed.")
        elif pull.stage == "open" and backport.state == State.CANCELLED:
            actions.request_fix(session, ACTOR, backport.fix, [backport.branch])
        session.get_one(ShownPull, backport.id).state = pull.stage
        outbox.changed(session, backport)
