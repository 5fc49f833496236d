"""Chooses the upstream commits that become fixes, and requests those that a rule says to."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.backports import actions, journal
from app.backports.branches import active_branches
from app.backports.models import Fix
from app.config.project import Project
from app.db import reading, transaction
from app.git.history.index import Index
from app.git.history.presence import History, State
from app.git.history.selection import list_commits, shared_history
from app.tracking import presence
from app.tracking.config import WatchRule
from app.tracking.labels import Labels
from app.tracking.models import Presence, Tracker
from app.tracking.suggestions import batches, suggest
from kernels.cache import digest


def watch(
    project: Project, index: Index, tracker: Tracker, upstream: str, tips: dict[str, str]
) -> None:
    """Only commits that arrive while the service watches are requested. What a new project, rule
    or branch finds in the past is suggested, or one line could open a thousand pull requests."""
    repo = index.repo
    shared = shared_history(repo, [upstream, *tips.values()])
    scope = digest(project.tracking.model_dump(mode="json"), shared)
    if (tracker.watched, tracker.rules, tracker.tips) == (upstream, scope, tips):
        return
    newest = datetime.fromtimestamp(repo.commit(upstream).committer.time, UTC)
    since = newest - timedelta(days=project.tracking.history_days)
    recent = list_commits(repo, upstream, shared, since=since)
    # After a force push or a change of upstream, old commits would look new.
    watched = (
        tracker.watched if tracker.watched and repo.contains(upstream, tracker.watched) else None
    )
    arrived = list_commits(repo, upstream, [watched, *shared]) if watched else []
    # With another set of branches, any pick may be one that some branch lacks.
    before = tracker.tips.values() if tracker.tips.keys() == tips.keys() else ()
    moved = [tip for tip in tips.values() if tip not in before]
    found = _picked(project, index, recent, upstream, moved, tips.values())
    found |= _picked(project, index, arrived, upstream, tips.values(), tips.values())
    if not watched or tracker.rules != scope:
        for rule in (rule for rule in project.tracking.watch if not rule.labels):
            found.update(
                commit for batch in batches(recent) for commit in _matching(rule, index, batch)
            )
    labels = Labels(project.github, index, watched or upstream, upstream)
    matched = _rules_met(project, index, arrived, labels)
    chosen = [
        commit for commit in dict.fromkeys(recent + arrived) if commit in found or commit in matched
    ]
    index.summaries.load(chosen)
    for batch in batches(chosen):
        with transaction() as session:
            journal.lock(session)
            for commit, fix_id in suggest(session, project.name, index, batch).items():
                if rules := [rule for rule in matched.get(commit, ()) if rule.action == "request"]:
                    _request(session, project, session.get_one(Fix, fix_id), rules)
    with transaction() as session:
        session.merge(Tracker(project=project.name, watched=upstream, rules=scope))


def _picked(
    project: Project,
    index: Index,
    commits: list[str],
    upstream: str,
    onto: Collection[str],
    tips: Collection[str],
) -> set[str]:
    """What somebody backported to one branch matters to those that lack it, whatever the rules."""
    if len(tips) < 2 or not commits or not onto:
        return set()
    with reading() as session:
        tracked = set().union(*session.scalars(select(Fix.commits).filter_by(project=project.name)))
    if not (others := [commit for commit in commits if commit not in tracked]):
        return set()
    history = History(index.repo, others, list(tips), upstream)
    picked = sorted({commit for tip in onto for commit in history.picks(tip)})
    return {
        commit
        for tip in tips
        for commit, found in history.presence(tip, picked).items()
        if found.state is State.MISSING
    }


def _matching(rule: WatchRule, index: Index, commits: Sequence[str]) -> Sequence[str]:
    """Labels aside, since those cost a request each."""
    if rule.messages:
        commits = [c.sha for c in index.repo.commits(commits) if rule.wants_message(c.message)]
    if rule.paths:
        index.files.load(commits)
        wants = cache(rule.wants_path)
        commits = [commit for commit in commits if any(map(wants, index.files[commit]))]
    return commits


def _rules_met(
    project: Project, index: Index, commits: list[str], labels: Labels
) -> dict[str, list[WatchRule]]:
    met = defaultdict(list)
    for rule in project.tracking.watch:
        for commit in _matching(rule, index, commits):
            if not rule.labels or labels.of(commit) & {name.lower() for name in rule.labels}:
                met[commit].append(rule)
    return dict(met)


def _request(session: Session, project: Project, fix: Fix, rules: list[WatchRule]) -> None:
    """Not where it is reverted or dismissed, or where somebody has asked before."""
    presence.record(session, project, [fix])
    asked = {backport.branch for backport in fix.backports}
    for branch in active_branches(session, project.name):
        cell = session.get_one(Presence, (fix.id, branch.id))
        wanted = cell.state in (State.MISSING, State.LIKELY) and not cell.dismissed_at
        named = any(rule.requests_for(branch.name) for rule in rules)
        if wanted and named and branch not in asked and not fix.reverted_by:
            actions.request_fix(session, journal.SERVICE, fix, [branch])
