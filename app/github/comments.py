"""Our comments: one status comment in each thread, and an answer where a command needs one."""

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from app.backports.models import Backport, Fix
from app.backports.states import NEEDS_PERSON, ON_BRANCH, State
from app.config.project import Project
from app.db import reading
from app.github import outbox, text
from app.github.chores import WriteAnswer, WritePull, WriteStatus
from app.github.client import Client
from app.github.commands import MARKER, Request
from app.github.models import Order, PendingChore
from app.github.wording import page, source
from app.reports.markdown import code

_LONGEST_REASON = 400


def fixes_in(project: Project, number: int) -> ColumnElement[bool]:
    """The fixes that a thread is about: its own, and those that were asked for in it."""
    assert project.github
    asked = select(Order.fix_id).filter_by(project=project.name, number=number)
    own = Fix.source_url.iendswith(f"/{project.github.repository}/pull/{number}", autoescape=True)
    return (Fix.project == project.name) & (Fix.id.in_(asked) | own)


def write_status(project: Project, client: Client, chore: WriteStatus) -> None:
    with reading() as session:
        fixes = select(Fix).join(Fix.backports).where(fixes_in(project, chore.number))
        parts = [_fix_status(session, f) for f in session.scalars(fixes.order_by(Fix.id)).unique()]
        waiting = select(Order).filter_by(project=project.name, number=chore.number, waiting=True)
        parts += [
            f"{code(order.text)} waits until the fix has landed."
            for order in session.scalars(waiting.order_by(Order.id))
            if isinstance(order.command, Request)
        ]
    status = text.paragraphs(*parts) or "No backport is requested here."
    client.put_comment(chore.number, f"{MARKER} status -->", text.cut(status))


def _fix_status(session: Session, fix: Fix) -> str:
    backports = sorted(fix.backports, key=lambda backport: backport.branch.name)
    stuck = any(each.state in NEEDS_PERSON | {State.REJECTED} for each in backports)
    return text.paragraphs(
        f"### Backports of {source(fix)}",
        text.table(
            ["Branch", "State", "Pull request", "Why"], [_row(session, b) for b in backports]
        ),
        "To try again, comment `/cherrygate retry BRANCH`." if stuck else "",
        _revert_offer(fix),
    )


def _revert_offer(fix: Fix) -> str:
    having = [each.branch.name for each in fix.backports if each.state in ON_BRANCH]
    if not fix.reverted_by or not having:
        return ""
    command = code(f"/cherrygate backport {fix.reverted_by[:12]} {' '.join(having)}")
    return f"**Upstream has reverted this fix.** To take the revert, comment {command}."


def _row(session: Session, backport: Backport) -> list[str]:
    chore = WritePull(project=backport.branch.project, backport_id=backport.id)
    pending = session.get(PendingChore, outbox.key(chore))
    reason = (pending and pending.error) or backport.reason
    state = f"{backport.state}, overridden" if backport.overridden else backport.state
    return [
        code(backport.branch.name),
        f"[{state}]({page('backports', backport.id)})",
        f"#{backport.pull_number}" if backport.pull_number else "",
        code(reason[:_LONGEST_REASON]) if reason else "",
    ]


def write_answer(project: Project, client: Client, chore: WriteAnswer) -> None:
    with reading() as session:
        given = select(Order).filter_by(
            project=project.name, number=chore.number, source=chore.source
        )
        orders = session.scalars(given.where(Order.answer != "").order_by(Order.position))
        answers = [f"{code(order.text[:200])}\n{order.answer}" for order in orders]
    marker = f"{MARKER} answer to {chore.source} -->"
    client.put_comment(chore.number, marker, text.cut(text.paragraphs(*answers)))
