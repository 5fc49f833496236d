"""What follows when the world changes: branches move, people push, fixes land or are reverted."""

from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import ColumnElement, Text, cast, select
from sqlalchemy.orm import Session

from app.backports import decisions, journal, verdicts
from app.backports.mirrors import contains, mirror_of
from app.backports.models import Backport, Branch, Fix, Verdict
from app.backports.rules import digest_of, project_of, rules_of
from app.backports.states import GATED, ON_BRANCH, OPEN, State, Trigger, allows
from app.config.file import config
from app.config.project import Project
from app.db import now
from app.git.repository import Repository
from app.github import outbox
from app.queue import send_after_commit

_GONE = "Its branch is deleted, or no longer in the configuration."


def branch_moved(session: Session, branch: Branch, old_tip: str | None) -> None:
    """For a branch that is new, has another tip, or is no longer active."""
    journal.lock(session)
    restart(session, _where(session, Backport.followers.any(branch=branch)), "A follower moved.")
    if not branch.active:
        for backport in _where(session, Backport.branch == branch):
            journal.move(session, backport, Trigger.CANCEL, _GONE)
        return
    project = project_of(branch)
    repo = mirror_of(project).repo
    if old_tip and not contains(repo, branch.tip, old_tip):
        _recheck_landed(session, repo, branch)
        old_tip = None  # What was true of it tells nothing about the new tip.
    # The one that has just landed must not wait for all the others to be picked again.
    moved = sorted(
        _where(session, Backport.branch == branch), key=lambda each: each.candidate != branch.tip
    )
    restart(session, moved, f"{branch.name} moved to {branch.tip[:12]}.")
    _ask_again(session, repo, branch)
    if not old_tip or not _was_gated(session, repo, branch, old_tip):
        _audit(session, branch)
    _find_new_followers(session, repo, project, branch.tip, old_tip)
    follow_pins(session, project.name)
    branch.rules = branch.rules or digest_of(branch)


def rules_changed(session: Session, branch: Branch) -> None:
    journal.lock(session)
    if branch.project not in config().projects:
        branch.active = False
        branch_moved(session, branch, branch.tip)
        return
    branch.rules = digest_of(branch)
    tried_here = Backport.followers.any(branch=branch)
    for backport in _where(session, (Backport.branch == branch) | tried_here, GATED):
        decisions.decide(session, backport)
        journal.advance(session, backport)
    project = project_of(branch)
    repo = mirror_of(project).repo
    _ask_again(session, repo, branch)
    _audit(session, branch)
    _find_new_followers(session, repo, project, branch.tip, None)


def heads_fetched(session: Session, project: Project, heads: Mapping[str, str]) -> None:
    """Notice what people pushed to the head branches of open backports."""
    query = select(Backport.id, Backport.head_branch, Backport.pushed_head).join(Backport.branch)
    rows = session.execute(query.where(Branch.project == project.name, Backport.state.in_(OPEN)))
    if moved := [row.id for row in rows if heads.get(row.head_branch) != row.pushed_head]:
        journal.lock(session)
        heads = mirror_of(project).branches()  # One of our own pushes may have come between.
        for backport in _where(session, Backport.id.in_(moved)):
            head_moved(session, backport, heads.get(backport.head_branch))


def head_moved(session: Session, backport: Backport, head: str | None) -> None:
    """Record where the head branch is. The commit must be in the mirror."""
    journal.lock(session)
    if head == backport.pushed_head:
        return
    backport.pushed_head = head
    where = f"is at {head[:12]}" if head else "was deleted"
    detail = f"{backport.head_branch} {where}."
    ours = head is None or head in backport.written
    expected = backport.origin != "person" if ours else head == backport.candidate
    if expected or backport.rejected_by or backport.state not in OPEN:
        journal.note(session, backport, "push", detail)
    else:
        journal.move(session, backport, Trigger.MOVE, detail)
    decisions.decide(session, backport)
    journal.advance(session, backport)


def landed(session: Session, actor: str, backport: Backport, commit: str) -> None:
    """What a pin bump carries counts as merged only once git has shown it to be there."""
    journal.lock(session)
    present = [
        b for b in backport.carries if b.state is State.PRESENT and b.branch is backport.branch
    ]
    for each in (backport, *present):
        if allows(each.state, Trigger.LAND):
            each.landed = commit
            journal.move(session, each, Trigger.LAND, f"Landed as {commit[:12]}.", actor=actor)
            unblock(session, each.fix)
    follow_pins(session, backport.branch.project)


def reopen(session: Session, actor: str, backport: Backport, reason: str) -> None:
    """The branch lost it. Its head branch and pull request are spent, so it gets new ones."""
    if backport.pushed_head:
        first = project_of(backport.branch).name_head(backport.branch.name, backport.fix.key)
        backport.head_branch = f"{first}-{backport.version}"
    backport.candidate = backport.pushed_head = backport.pull_number = backport.pull_url = None
    backport.approvals.clear()
    journal.move(session, backport, Trigger.LOSE, reason, actor=actor)


def unblock(session: Session, needed: Fix) -> None:
    needing = Backport.fix.has(Fix.needs.contains(needed))
    # One that is being picked may be about to record that it is blocked.
    waiting = _where(session, needing, {State.BLOCKED, State.PICKING})
    restart(session, waiting, "A fix that it needs landed.")


def fix_changed(session: Session, fix: Fix) -> None:
    """For a fix that was reverted or landed again upstream, or that names more repairs."""
    journal.lock(session)
    outbox.fix_changed(session, fix)
    for backport in fix.backports:
        for each in (backport, *backport.bumps):
            decisions.decide(session, each)


def replace_commits(
    session: Session, backport: Backport, commits: Sequence[str], description: str
) -> None:
    """Give an open pin bump new content."""
    journal.lock(session)
    backport.fix.commits, backport.fix.description = list(commits), description
    if not backport.rejected_by:
        journal.move(session, backport, Trigger.MOVE, "The pin bump has new content.")


def wheel_uploaded(session: Session, project_name: str) -> None:
    """Run again the verdicts that may have lacked this wheel."""
    journal.lock(session)
    users = [project_name] + [
        name
        for name, project in config().projects.items()
        if any(pin.project == project_name for pin in project.pins)
    ]
    lacking = select(Verdict).join(Branch).where(Branch.project.in_(users), verdicts.WANTED)
    for verdict in session.scalars(
        lacking.where(Verdict.outcome == "inconclusive", Verdict.work.is_(None))
    ).all():
        decisions.run_again(session, verdict)


def wheel_replaced(session: Session, content: str) -> None:
    """No verdict that rests on the earlier wheel may stand, now or when it is asked for again."""
    journal.lock(session)
    resting = select(Verdict).join(Branch).where(cast(Verdict.work, Text).contains(content))
    for verdict in session.scalars(resting.where(~verdicts.WANTED)).all():
        verdicts.supersede(session, verdict)
    for verdict in session.scalars(resting.where(verdicts.WANTED)).all():
        decisions.run_again(session, verdict)


def follow_pins(session: Session, project_name: str) -> None:
    if any(pin.project for project in config().projects.values() for pin in project.pins):
        send_after_commit(session, "app.backports.tasks.follow_pins", project_name)


def _where(
    session: Session, condition: ColumnElement[bool], states: Iterable[State] = OPEN
) -> Sequence[Backport]:
    rows = select(Backport).where(condition, Backport.state.in_(states))
    return session.scalars(rows.order_by(Backport.id)).all()


def restart(session: Session, backports: Iterable[Backport], reason: str) -> None:
    """What a maintainer rejected, or git refused, waits for a retry."""
    for backport in backports:
        if backport.state in OPEN - {State.FAILED} and not backport.rejected_by:
            journal.move(session, backport, Trigger.MOVE, reason)


def _recheck_landed(session: Session, repo: Repository, branch: Branch) -> None:
    history = set(repo.text("rev-list", branch.tip, "--").split())
    open_bump = (Backport.branch == branch) & Backport.fix.has(kind="bump")
    for backport in _where(session, Backport.branch == branch, ON_BRANCH):
        lost = (backport.landed or backport.base) not in history
        # A branch has one open bump, which is rewritten to bring all that its pins lack.
        if lost and (backport.fix.kind == "pick" or not _where(session, open_bump)):
            reopen(session, journal.SERVICE, backport, f"{branch.name} was force-pushed.")


def _ask_again(session: Session, repo: Repository, branch: Branch) -> None:
    followed = select(Verdict).filter_by(branch=branch).where(Verdict.follow_until.is_not(None))
    for old in session.scalars(followed).all():
        has_landed = contains(repo, branch.tip, old.head)
        if has_landed and old.stage != "done":
            continue
        until, old.follow_until = old.follow_until, None
        if until and until > now() and not has_landed:
            new = verdicts.ensure(session, branch, old.head, branch.tip)
            new.asked_by, new.follow_until = old.asked_by, until
            new.allowed = new.allowed or old.allowed
            outbox.verdict_changed(session, new)


def _was_gated(session: Session, repo: Repository, branch: Branch, old_tip: str) -> bool:
    """Whether the tip has the very content of a candidate that passed against the old tip."""
    passed = select(Verdict.candidate).filter_by(branch=branch, base=old_tip, outcome="pass")
    tip, *gated = repo.objects(
        f"{each}^{{tree}}" for each in (branch.tip, *session.scalars(passed))
    )
    return tip in gated


def _audit(session: Session, branch: Branch) -> None:
    lowerings = rules_of(branch).lowerings
    if lowerings and lowerings.audit:
        verdicts.ensure(session, branch, branch.tip, None).allowed = True


def _find_new_followers(
    session: Session, repo: Repository, project: Project, tip: str, old_tip: str | None
) -> None:
    """A pin that moved may now follow a branch whose backports were gated without it."""
    for pin in project.pins:
        if pin.project and (
            not old_tip or repo.entries(old_tip, [pin.path]) != repo.entries(tip, [pin.path])
        ):
            gated = _where(session, Backport.branch.has(project=pin.project), GATED)
            restart(session, gated, f"A pin in {project.name} moved.")
