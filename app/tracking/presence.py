"""Works out presence for fixes of one or more commits, and stores it."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import insert, select, update
from sqlalchemy.orm import Session

from app.backports.branches import active_branches
from app.backports.mirrors import mirror_of
from app.backports.models import Branch, Fix
from app.config.project import Project
from app.git.history.presence import MISSING, History, State
from app.git.history.presence import Presence as Found
from app.git.history.releases import gaps
from app.git.history.sequels import Fate, fates
from app.tracking import refresh
from app.tracking.models import Presence


def record(session: Session, project: Project, fixes: Sequence[Fix]) -> None:
    """For fixes that are about to be requested, and so cannot wait for the survey."""
    branches = active_branches(session, project.name)
    commits = [commit for fix in fixes for commit in fix.commits]
    tips = [branch.tip for branch in branches]
    history = History(mirror_of(project).repo, commits, tips, refresh.upstream_tip(project))
    fate_of = fates(history)
    for fix in fixes:
        fix.reverted_by = reverted_by(history, fate_of, fix.commits)
    for branch in branches:
        found = history.presence(branch.tip)
        store(session, branch.id, {fix.id: combined(found, fix.commits) for fix in fixes})
    mark_gaps(session, [fix.id for fix in fixes])


def on_tip(project: Project, fix: Fix, tip: str) -> Found:
    """Fresh from git. The stored rows trail a push by one pass."""
    history = History(mirror_of(project).repo, fix.commits, [tip])
    return combined(history.presence(tip), fix.commits)


def combined(found: Mapping[str, Found], commits: Sequence[str]) -> Found:
    """A fix is only as present as the least present of its commits."""
    if len(commits) == 1:
        return found[commits[0]]
    by_state = {found[commit].state: found[commit] for commit in commits}
    order = (State.REVERTED, State.MISSING, State.LIKELY, State.PRESENT)
    return next((by_state[state] for state in order if state in by_state), MISSING)


def reverted_by(
    history: History, fate_of: Mapping[str, Fate], commits: Sequence[str]
) -> str | None:
    """The upstream revert of one of `commits`, unless they include it or its re-land."""
    for commit in commits:
        fate = fate_of.get(commit)
        if fate and (fate.reverted or fate.reverted_by):
            revert = fate.reverted_by or _last_change(history, commit)
            answers = {sequel.commit for sequel in fate.sequels if sequel.kind != "follow_up"}
            if answers.union([revert]).isdisjoint(commits):
                return revert
    return None


def store(session: Session, branch_id: int, cells: Mapping[int, Found]) -> None:
    """Write one branch's cells by fix id. Dismissals stay. The caller holds the journal's lock."""
    existing = select(Presence.fix_id).filter_by(branch_id=branch_id)
    known = set(session.scalars(existing.where(Presence.fix_id.in_(cells))))
    rows = [
        {"fix_id": fix, "branch_id": branch_id, **cell._asdict()} for fix, cell in cells.items()
    ]
    if new := [row for row in rows if row["fix_id"] not in known]:
        session.connection().execute(insert(Presence), new)
    if old := [row for row in rows if row["fix_id"] in known]:
        session.execute(update(Presence), old)


def mark_gaps(session: Session, fix_ids: Collection[int]) -> None:
    """A fix that upstream reverted leaves no gap."""
    columns = (Presence.fix_id, Presence.branch_id, Presence.gap, Presence.state, Presence.commit)
    query = select(*columns).join(Branch).where(Presence.fix_id.in_(fix_ids), Branch.active)
    reverted = select(Fix.id).where(Fix.id.in_(fix_ids), Fix.reverted_by.is_not(None))
    exempt = set(session.scalars(reverted))
    by_fix = defaultdict(list)
    for row in session.connection().execute(query.order_by(Branch.rank)):
        by_fix[row[0]].append(row)
    changed = [
        {"fix_id": fix_id, "branch_id": row[1], "gap": not row[2]}
        for fix_id, rows in by_fix.items()
        for row, gap in zip(rows, gaps([(row[3], row[4]) for row in rows]), strict=True)
        if row[2] != (gap and fix_id not in exempt)
    ]
    if changed:
        session.execute(update(Presence), changed)


def _last_change(history: History, commit: str) -> str:
    """What put a commit's files back as they were, where no message says so."""
    assert history.upstream
    paths = list(history.index.files[commit])[:100]
    return history.index.repo.text("rev-list", "-1", history.upstream, "--", *paths)
