"""Carrying out commands. Each is marked done in the transaction that does it."""

from collections.abc import Sequence

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from app.backports import actions, journal, verdicts
from app.backports.branches import full_names, release_tips
from app.backports.models import Backport, Branch, Verdict
from app.backports.states import Trigger, allows
from app.config.project import Project
from app.db import reading, transaction
from app.github import outbox, visitors
from app.github.chores import ButtonPressed, ThreadChanged, WriteAnswer, WriteStatus
from app.github.client import Client
from app.github.commands import Decision, Mistake, Request, Steer
from app.github.comments import fixes_in
from app.github.landed import NotLandedError
from app.github.models import GatedPull, Order
from app.reports.markdown import code
from kernels.errors import InputError

_DONE = {"allow": "Allowed", "approve": "Approved", "waive": "Waived", "override": "Overridden"}


def carry_out(project: Project, number: int) -> None:
    with reading() as session:
        waiting = select(Order.id).filter_by(project=project.name, number=number, waiting=True)
        order_ids = session.scalars(waiting.order_by(Order.id)).all()
    for order_id in order_ids:
        with reading() as session:
            order, tips = session.get_one(Order, order_id), release_tips(session, project.name)
        try:
            with transaction() as session:
                if order.waiting:
                    _close(session, order, _act(session, project, order, list(tips)))
        except InputError as error:
            with transaction() as session:
                # A pull request that was closed to restart its CI keeps what was asked in it.
                if isinstance(error, NotLandedError) and (error.is_open or order.waits_for_merge):
                    outbox.add(session, WriteStatus(project=project.name, number=number))
                else:
                    _close(session, order, f"Not done: {code(str(error))}")
    if order_ids:
        visitors.start_gate(project, number)


def press(project: Project, client: Client, event: ButtonPressed) -> None:
    """A button on the check is a command on each pull request that shows it."""
    if not client.can_write(event.login):
        return
    source = f"button-{event.delivery}"
    allow = Decision(verb="allow", commit=event.commit)
    given = {"login": event.login, "text": event.verb.capitalize(), "position": 0}
    command = allow if event.verb == "allow" else Steer(verb="retry")
    with transaction() as session:
        ours = select(Backport.pull_number).filter_by(pushed_head=event.commit)
        ours = ours.where(Backport.branch.has(project=project.name))
        theirs = select(GatedPull.number).filter_by(project=project.name, head=event.commit)
        for number in filter(None, session.scalars(ours.union(theirs)).all()):
            where = {"project": project.name, "number": number, "source": source}
            if not session.scalar(select(Order.id).filter_by(**where)):
                session.add(Order(**where, **given, command=command))
                outbox.add(session, ThreadChanged(project=project.name, number=number))


def _close(session: Session, order: Order, answer: str) -> None:
    order = session.merge(order)
    order.waiting, order.answer = False, answer
    if answer:
        chore = WriteAnswer(project=order.project, number=order.number, source=order.source)
        outbox.add(session, chore)
    if isinstance(order.command, Request):
        outbox.add(session, WriteStatus(project=order.project, number=order.number))


def _act(session: Session, project: Project, order: Order, branches: list[str]) -> str:
    match order.command:
        case Request() as request:
            order.fix_id = _request(session, project, order, request, branches)
            return ""
        case Steer() as steer:
            return _steer(session, project, order, steer, full_names(steer.branches, branches))
        case Decision() as decision:
            _decide(session, order, decision)
            return f"{_DONE[decision.verb]} for {code(decision.commit)} by {code(order.login)}."
        case Mistake(usage=usage):
            return "\n".join(["Not understood. Write:", *(f"- {code(line)}" for line in usage)])


def _request(
    session: Session, project: Project, order: Order, request: Request, branches: list[str]
) -> int:
    def qualified(fixes: Sequence[str]) -> list[str]:
        """In a comment, a bare number means what it does everywhere on GitHub."""
        assert project.github
        return [project.github.repository + fix if fix.startswith("#") else fix for fix in fixes]

    return actions.request(
        session,
        order.login,
        project.name,
        qualified(request.fixes or [f"#{order.number}"]),
        full_names(request.branches, branches),
        needs=qualified(request.needs),
        repairs=request.repairs,
        ticket=request.ticket,
    ).id


def _steer(session: Session, project: Project, order: Order, steer: Steer, names: list[str]) -> str:
    about = Backport.fix.has(fixes_in(project, order.number))
    here = or_(Backport.pull_number == order.number, about)
    rows = select(Backport).join(Backport.branch).where(Branch.project == order.project, here)
    chosen = [
        backport
        for backport in session.scalars(rows.where(Branch.name.in_(names)) if names else rows)
        if allows(backport.state, Trigger(steer.verb))
    ]
    for backport in chosen:
        if steer.verb == "retry":
            actions.retry(session, order.login, backport, prerequisites=steer.prerequisites)
        else:
            actions.cancel(session, order.login, backport, f"Cancelled by {order.login}.")
    done = [code(backport.branch.name) for backport in chosen]
    if steer.verb == "cancel":
        done += _withdraw(session, order, names)
    elif not names and (pull := session.get(GatedPull, (order.project, order.number))):
        done.append(code(pull.head[:12]))
        pull.problem = None
        verdict = verdicts.latest(session, pull.branch, pull.head)
        if verdict and verdicts.has_gaps(verdict):
            actions.retry_verdict(session, order.login, verdict)
    if not done:
        raise InputError(f"There is nothing to {steer.verb} here.")
    return f"{'Trying again' if steer.verb == 'retry' else 'Cancelled'}: {', '.join(done)}."


def _withdraw(session: Session, order: Order, names: list[str]) -> list[str]:
    """Take branches out of the earlier requests that still wait for their fix to land."""
    earlier = select(Order).filter_by(project=order.project, number=order.number, waiting=True)
    known = list(release_tips(session, order.project))
    withdrawn = []
    for each in session.scalars(earlier.where(Order.id < order.id)).all():
        if isinstance(each.command, Request):
            asked = full_names(each.command.branches, known)
            left = tuple(name for name in asked if names and name not in names)
            withdrawn += [code(name) for name in asked if name not in left]
            each.command = each.command.model_copy(update={"branches": left})
            each.waiting = bool(left)
            outbox.add(session, WriteStatus(project=order.project, number=order.number))
    return withdrawn


def _decide(session: Session, order: Order, decision: Decision) -> None:
    journal.lock(session)
    pull = session.get(GatedPull, (order.project, order.number))
    ours = select(Backport).filter_by(pull_number=order.number)
    backport = session.scalar(ours.where(Backport.branch.has(project=order.project)))
    head = pull.head if pull else backport and backport.pushed_head
    if not head:
        raise InputError("Give this command on an open pull request into a release branch.")
    if not head.startswith(decision.commit):
        raise InputError(f"The head is now {head[:12]}. Read that commit, and name it instead.")
    if decision.verb == "allow" and decision.commit != head:
        raise InputError(f"A short hash is easy to match on purpose. Give all of it: {head}.")
    if pull and decision.verb == "allow":
        pull.allowed_by = order.login
        return
    verdict = verdicts.latest(session, pull.branch, head) if pull else backport and backport.verdict
    if not verdict or verdict.head != head:
        raise InputError("The gate has not run on this commit yet.")
    if decision.verb == "allow":
        actions.retry_verdict(session, order.login, verdict, allow=True)
    else:
        _decide_on(session, order.login, verdict if pull or not backport else backport, decision)


def _decide_on(
    session: Session, login: str, subject: Backport | Verdict, decision: Decision
) -> None:
    if decision.verb == "waive":
        finding = {"lowering": decision.lowering, "kind": decision.kind}
        actions.waive(session, login, subject, decision.reason, **finding)
    elif decision.verb == "override":
        actions.override(session, login, subject, decision.reason, check=decision.check)
    elif isinstance(subject, Backport):
        actions.approve(session, login, subject, decision.reason)
    else:
        raise InputError("This is no backport. Approve it with a review on GitHub.")
