"""What follows when a release branch moves, or its configuration changes."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.backports import decisions, journal, verdicts
from app.backports.changes import follow_pins, reopen, restart, where
from app.backports.mirrors import mirror_of
from app.backports.models import Backport, Branch, Verdict
from app.backports.rules import digest_of, project_of, rules_of
from app.backports.states import GATED, ON_BRANCH, Trigger
from app.config.file import config
from app.config.project import Project
from app.db import now
from app.git.repository import Repository
from app.github import outbox

_GONE = "Its branch is deleted, or no longer in the configuration."


def branch_moved(session: Session, branch: Branch, old_tip: str | None) -> None:
    """For a branch that is new, has another tip, or is no longer active."""
    journal.lock(session)
    restart(session, where(session, Backport.followers.any(branch=branch)), "A follower moved.")
    if not branch.active:
        for backport in where(session, Backport.branch == branch):
            journal.move(session, backport, Trigger.CANCEL, _GONE)
        return
    project = project_of(branch)
    repo = mirror_of(project).repo
    if old_tip and not repo.contains(branch.tip, old_tip):
        _recheck_landed(session, repo, branch)
        old_tip = None  # What was true of it tells nothing about the new tip.
    # The one that has just landed must not wait for all the others to be picked again.
    moved = sorted(
        where(session, Backport.branch == branch), key=lambda each: each.candidate != branch.tip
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
    for backport in where(session, (Backport.branch == branch) | tried_here, GATED):
        decisions.decide(session, backport)
        journal.advance(session, backport)
    project = project_of(branch)
    repo = mirror_of(project).repo
    _ask_again(session, repo, branch)
    _audit(session, branch)
    _find_new_followers(session, repo, project, branch.tip, None)


def _recheck_landed(session: Session, repo: Repository, branch: Branch) -> None:
    history = set(repo.text("rev-list", branch.tip, "--").split())
    open_bump = (Backport.branch == branch) & Backport.fix.has(kind="bump")
    for backport in where(session, Backport.branch == branch, ON_BRANCH):
        lost = (backport.landed or backport.base) not in history
        # A branch has one open bump, which is rewritten to bring all that its pins lack.
        if lost and (backport.fix.kind == "pick" or not where(session, open_bump)):
            reopen(session, journal.SERVICE, backport, f"{branch.name} was force-pushed.")


def _ask_again(session: Session, repo: Repository, branch: Branch) -> None:
    followed = select(Verdict).filter_by(branch=branch).where(Verdict.follow_until.is_not(None))
    for old in session.scalars(followed).all():
        has_landed = repo.contains(branch.tip, old.head)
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
            gated = where(session, Backport.branch.has(project=pin.project), GATED)
            restart(session, gated, f"A pin in {project.name} moved.")
