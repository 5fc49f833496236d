"""The pass that brings fixes, presence and sequels up to date with the mirror."""

from collections.abc import Mapping, Sequence

from sqlalchemy import delete, insert, select

from app.backports import changes, journal
from app.backports.branches import active_branches
from app.backports.mirrors import mirror_of
from app.backports.models import Branch, Fix
from app.config.project import Project
from app.db import reading, transaction
from app.git.history.index import Index
from app.git.history.presence import History
from app.git.history.presence import Presence as Found
from app.git.history.sequels import fates
from app.tracking import presence, refresh, watch
from app.tracking.models import Presence, Sequel, Tracker
from app.tracking.suggestions import batches, suggest
from kernels.errors import InputError

Fixes = dict[int, list[str]]
"""The commits of fixes, by id."""


def survey(project: Project) -> None:
    """Each round may add fixes, which the next looks at. An interrupted one is done again."""
    upstream = refresh.upstream_tip(project)
    with reading() as session:
        tracker = session.get_one(Tracker, project.name)
        branches = active_branches(session, project.name)
    index = Index(mirror_of(project).repo)
    tips = {branch.name: branch.tip for branch in branches}
    moved = [branch for branch in branches if tracker.tips.get(branch.name) != branch.tip]
    if upstream:
        watch.watch(project, index, tracker, upstream, tips)
    seen = (
        _fixes(project, up_to=tracker.last_fix_id) if moved or tracker.upstream != upstream else {}
    )
    _look_at(project, index, seen, moved, upstream)
    if tracker.tips.keys() - tips.keys():
        _mark_gaps(list(_fixes(project)))
    last = tracker.last_fix_id
    while new := _fixes(project, after=last):
        _look_at(project, index, new, branches, upstream)
        last = max(new)
    with transaction() as session:
        tracker = session.get_one(Tracker, project.name)
        tracker.upstream, tracker.tips, tracker.last_fix_id = upstream, tips, last
    if upstream is None and (project.upstream or project.tracking.upstream_branch):
        raise InputError(
            f"Upstream has no branch {project.tracking.upstream_branch or 'main'}. "
            f"Set tracking.upstream_branch of {project.name} to the one that fixes land on."
        )


def _fixes(project: Project, *, after: int = 0, up_to: int | None = None) -> Fixes:
    query = select(Fix.id, Fix.commits).filter_by(project=project.name, kind="pick")
    query = query.where(Fix.id > after, *([] if up_to is None else [Fix.id <= up_to]))
    with reading() as session:
        return dict(session.execute(query).all())


def _look_at(
    project: Project,
    index: Index,
    fixes: Fixes,
    branches: Sequence[Branch],
    upstream: str | None,
) -> None:
    # A commit is gone if it was on no branch, and the mirror has been made again since.
    index.load_hashes(commit for each in fixes.values() for commit in each)
    fixes = {fix: each for fix, each in fixes.items() if all(map(index.known_hash, each))}
    if not fixes:
        return
    commits = [commit for each in fixes.values() for commit in each]
    history = History(index.repo, commits, [branch.tip for branch in branches], upstream)
    changed: set[int] = set()
    for branch in branches:
        found = history.presence(branch.tip)
        cells = {fix: presence.combined(found, each) for fix, each in fixes.items()}
        changed |= _record_cells(branch, cells)
    _mark_gaps(sorted(changed | _record_fates(project, history, fixes)))


def _record_cells(branch: Branch, cells: Mapping[int, Found]) -> set[int]:
    columns = (Presence.fix_id, Presence.state, Presence.evidence, Presence.commit)
    query = select(*columns).filter_by(branch_id=branch.id).where(Presence.fix_id >= min(cells))
    with reading() as session:
        stored = {row[0]: row[1:] for row in session.execute(query)}
    changed = [fix for fix, cell in cells.items() if stored.get(fix) != cell]
    for batch in batches(changed):
        with transaction() as session:
            journal.lock(session)
            presence.store(session, branch.id, {fix: cells[fix] for fix in batch})
    return set(changed)


def _record_fates(project: Project, history: History, fixes: Fixes) -> set[int]:
    """Returns the fixes that were reverted upstream, or landed again, since the last pass."""
    fate_of = fates(history)
    eventful = {fix: each for fix, each in fixes.items() if not fate_of.keys().isdisjoint(each)}
    reverts = {fix: presence.reverted_by(history, fate_of, each) for fix, each in eventful.items()}
    kinds = {
        (fix, sequel.commit): sequel.kind
        for fix in _taken(list(eventful))
        for commit in fate_of.keys() & fixes[fix]
        for sequel in fate_of[commit].sequels
        if sequel.commit not in fixes[fix]
    }
    looked_at = (Fix.project == project.name) & Fix.id.between(min(fixes), max(fixes))
    with transaction() as session:
        journal.lock(session)
        ids: dict[str, int] = {}
        for batch in batches(sorted({c for _, c in kinds}, key=lambda c: -history.graph.age[c])):
            ids |= suggest(session, project.name, history.index, batch)
        session.execute(delete(Sequel).where(Sequel.fix_id.in_(select(Fix.id).where(looked_at))))
        if rows := [{"fix_id": f, "sequel_id": ids[c], "kind": k} for (f, c), k in kinds.items()]:
            session.execute(insert(Sequel), rows)
        flagged = select(Fix.id, Fix.reverted_by).where(looked_at, Fix.reverted_by.is_not(None))
        before = dict(session.execute(flagged).all())
        changed = {fix for fix in {*before, *reverts} if before.get(fix) != reverts.get(fix)}
        for fix in (session.get_one(Fix, each) for each in sorted(changed)):
            fix.reverted_by = reverts.get(fix.id)
            changes.fix_changed(session, fix)
    return changed


def _taken(fix_ids: Sequence[int]) -> list[int]:
    """Those that some branch took. The sequels of the others would only crowd the matrix."""
    query = select(Presence.fix_id).distinct().join(Branch).where(Branch.active)
    query = query.where(Presence.state != "reverted", Presence.commit.is_not(None))
    with reading() as session:
        return [
            fix
            for batch in batches(fix_ids)
            for fix in session.scalars(query.where(Presence.fix_id.in_(batch)))
        ]


def _mark_gaps(fix_ids: Sequence[int]) -> None:
    for batch in batches(fix_ids):
        with transaction() as session:
            journal.lock(session)
            presence.mark_gaps(session, batch)
