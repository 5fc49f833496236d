"""The gate as the check that branch protection can require."""

from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.backports import facts, verdicts
from app.backports.models import Backport, Branch, Verdict
from app.backports.rules import rules_of
from app.backports.states import OPEN, State
from app.config.project import Project
from app.db import reading, transaction
from app.github import text
from app.github.chores import WriteGateCheck
from app.github.client import Client
from app.github.commands import USAGE
from app.github.models import GatedPull, ShownPull
from app.github.values import Button, Check, Conclusion
from app.github.wording import page
from app.queue import send_after_commit
from app.reports.markdown import code, markdown

NAME = "cherrygate"

_BUTTONS = {
    "allow": Button(label="Allow", description="Build and gate this commit", identifier="allow"),
    "retry": Button(label="Retry", description="Run the gate again", identifier="retry"),
}
# For each state of a backport or standing of a verdict: its conclusion, and what a person can do.
_MEANINGS: dict[str, tuple[Conclusion, tuple[str, ...]]] = {
    "approved": ("success", ()),
    "pass": ("success", ()),
    "waived": ("success", ()),
    "overridden": ("neutral", ()),
    "rejected": ("failure", ("retry", "waive", "override")),
    "fail": ("failure", ("retry", "waive", "override")),
    "failed": ("failure", ("retry",)),
    "conflict": ("failure", ()),
    "held": ("action_required", ("approve", "waive")),
    "inconclusive": ("action_required", ("retry", "override")),
    "not allowed yet": ("action_required", ("allow",)),
    "frozen": ("action_required", ()),
    "cancelled": ("cancelled", ("retry",)),
}
_PASSING = ("neutral", "success")
_WORST_FIRST = ("failure", "action_required", None, "cancelled", *_PASSING)


class Seen(NamedTuple):
    """Where one pull request stands."""

    branch: Branch
    status: str
    reason: str
    verdict: Verdict | None = None
    url: str | None = None


def write(project: Project, client: Client, chore: WriteGateCheck) -> None:
    """A check belongs to a commit, so where pull requests share their head the worst one counts."""
    with reading() as session:
        ours = select(Backport).filter_by(pushed_head=chore.commit)
        backports = session.scalars(ours.where(Backport.branch.has(project=project.name))).all()
        theirs = select(GatedPull).filter_by(project=project.name, head=chore.commit)
        seen = [_of_pull(session, pull) for pull in session.scalars(theirs).all()]
        seen += [_of_backport(each) for each in backports if each.state in OPEN]
        seen = seen or [_of_backport(each) for each in backports if each.state == State.CANCELLED]
        checks = [_check(chore.commit, each) for each in seen]
    if not checks:
        return
    check = min(checks, key=lambda check: _WORST_FIRST.index(check.conclusion))
    client.put_check(check)
    with transaction() as session:
        for backport in backports:
            if shown := session.get(ShownPull, backport.id):
                shown.passed = check.commit if check.conclusion in _PASSING else None
            if backport.state == State.APPROVED:
                send_after_commit(session, "app.backports.tasks.merge", backport.branch_id)


def _of_backport(backport: Backport) -> Seen:
    status: str = backport.state
    verdict = backport.verdict
    if not verdict or verdict.head != backport.pushed_head:
        verdict, status = None, "pending" if status == State.APPROVED else status
    elif status == State.APPROVED and backport.overridden:
        status = "overridden"
    return Seen(backport.branch, status, backport.reason, verdict, page("backports", backport.id))


def _of_pull(session: Session, pull: GatedPull) -> Seen:
    branch = pull.branch
    if not pull.allowed_by:
        reason = "Its author has no write permission, so a maintainer must allow each commit."
        return Seen(branch, "not allowed yet", reason)
    if pull.problem:
        return Seen(branch, "failed", pull.problem)
    verdict = verdicts.latest(session, branch, pull.head)
    if not verdict or verdict.base != branch.tip:
        return Seen(branch, "pending", "The gate is about to start.")
    standing, url = facts.standing(session, verdict), page("verdicts", verdict.id)
    if standing.accepted and rules_of(branch).policy.frozen:
        return Seen(branch, "frozen", f"The branch is frozen. {standing.summary}", verdict, url)
    return Seen(branch, standing.status, standing.summary, verdict, url)


def _check(commit: str, seen: Seen) -> Check:
    conclusion, verbs = _MEANINGS.get(seen.status, (None, ()))
    title = f"{seen.status.capitalize()}: {seen.reason}".removesuffix(": ")
    if rules_of(seen.branch).policy.report_only:
        conclusion, title = "neutral", f"Report only. {title}"
    verdict = seen.verdict
    report = verdict.report if verdict and verdict.stage == "done" else None
    commands = (f"/cherrygate {verb} {USAGE[verb]}".replace("COMMIT", commit) for verb in verbs)
    advice = [f"- {code(command)}" for command in commands]
    summary = text.paragraphs(
        text.block(seen.reason, 5000),
        f"Against {code(seen.branch.name)} at {code(verdict.base[:12])}."
        if verdict and verdict.base
        else "",
        markdown(report, page("verdicts", verdict.id), 55_000) if verdict and report else "",
        "\n".join(["A maintainer can comment:", *advice]) if advice else "",
    )
    return Check(
        name=NAME,
        commit=commit,
        conclusion=conclusion,
        title=text.title(title),
        summary=summary or seen.status,
        url=seen.url,
        buttons=tuple(_BUTTONS[verb] for verb in verbs if verb in _BUTTONS),
    )
