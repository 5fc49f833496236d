"""Applies a project's watch rules to upstream's commits."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import cache

from app.backports import actions, journal
from app.backports.models import Fix
from app.config.project import Project
from app.db import transaction
from app.git.history.index import Index
from app.git.history.selection import list_commits, shared_history
from app.git.repository import Repository
from app.github.client import Client
from app.tracking import presence, refresh
from app.tracking.config import WatchRule
from app.tracking.models import Presence, Tracker
from app.tracking.suggestions import batches, suggest
from kernels.cache import digest
from kernels.errors import InputError


def recent_commits(project: Project, repo: Repository, tip: str, tips: list[str]) -> list[str]:
    """Upstream's commits of the last `history_days` that some branch does not descend from."""
    newest = datetime.fromtimestamp(repo.commit(tip).committer.time, UTC)
    since = newest - timedelta(days=project.tracking.history_days)
    return list_commits(repo, tip, shared_history(repo, [tip, *tips]), since=since)


def apply_rules(
    project: Project, index: Index, tracker: Tracker, tip: str, tips: list[str]
) -> None:
    """Only commits that arrive while the service watches are requested. What a new project, rule
    or branch finds in the past is suggested, or one line could open a thousand pull requests."""
    rules, repo = project.tracking.watch, index.repo
    scope = digest(project.tracking.model_dump(mode="json"), shared_history(repo, [tip, *tips]))
    if (tracker.watched, tracker.rules) == (tip, scope):
        return
    recent = recent_commits(project, repo, tip, tips)
    # After a force push or a change of upstream, old commits would look new.
    watched = tracker.watched if _extends(index, tip, tracker.watched) else None
    unseen = set(list_commits(repo, tip, [watched])) if watched else set()
    arrived = [commit for commit in recent if commit in unseen]
    past = [] if watched and tracker.rules == scope else [c for c in recent if c not in unseen]
    for batch in batches(past):
        matched = {c for rule in rules if not rule.labels for c in _matching(rule, index, batch)}
        index.summaries.load(matched)
        with transaction() as session:
            journal.lock(session)
            suggest(session, project.name, index, [commit for commit in batch if commit in matched])
    _take(project, index, _rules_of(project, index, arrived, f"{watched}..{tip}"))
    with transaction() as session:
        stored = session.get_one(Tracker, project.name)
        stored.watched, stored.rules = tip, scope


def _extends(index: Index, tip: str, old: str | None) -> bool:
    return bool(old and index.repo.objects([old])[0] and index.repo.is_ancestor(old, tip))


def _matching(rule: WatchRule, index: Index, commits: Sequence[str]) -> Sequence[str]:
    if rule.messages:
        commits = [c.sha for c in index.repo.commits(commits) if rule.wants_message(c.message)]
    if rule.paths:
        index.files.load(commits)
        wants = cache(rule.wants_path)
        commits = [commit for commit in commits if any(map(wants, index.files[commit]))]
    return commits


def _rules_of(
    project: Project, index: Index, commits: list[str], span: str
) -> dict[str, list[WatchRule]]:
    """The rules that each of `commits`, which lie in `span`, matches."""
    found: dict[str, list[WatchRule]] = {commit: [] for commit in commits}
    labels = _Labels(project, index, span)
    for rule in project.tracking.watch:
        for commit in _matching(rule, index, commits):
            if not rule.labels or labels.of(commit) & {name.lower() for name in rule.labels}:
                found[commit].append(rule)
    return {commit: rules for commit, rules in found.items() if rules}


def _take(project: Project, index: Index, matched: dict[str, list[WatchRule]]) -> None:
    index.summaries.load(matched)
    for batch in batches(list(matched)):
        with transaction() as session:
            journal.lock(session)
            ids = suggest(session, project.name, index, batch)
            wanted = [c for c in batch if any(rule.action == "request" for rule in matched[c])]
            fixes = [session.get_one(Fix, ids[commit]) for commit in wanted]
            if fixes:
                presence.record(session, project, fixes)
            branches = refresh.active_branches(session, project.name)
            for fix in (fix for fix in fixes if not fix.reverted_by):
                asked = {backport.branch for backport in fix.backports}
                lacking = [
                    branch
                    for branch in branches
                    if any(rule.requests_for(branch.name) for rule in matched[fix.key])
                    and branch not in asked
                    and _is_wanted(session.get_one(Presence, (fix.id, branch.id)))
                ]
                actions.request_fix(session, journal.SERVICE, fix, lacking)


def _is_wanted(cell: Presence) -> bool:
    return cell.state in ("missing", "likely") and not cell.dismissed_at


class _Labels:
    """The labels of the pull request that a commit came through, squashed or merged."""

    def __init__(self, project: Project, index: Index, span: str) -> None:
        self._project, self._index, self._span = project, index, span
        self._merges: dict[str, str] | None = None
        self._of_pull = cache(self._ask)

    def of(self, commit: str) -> set[str]:
        if self._merges is None:
            repo = self._index.repo
            merges = repo.text("rev-list", "--merges", "--first-parent", self._span).split()
            self._merges = {
                each: merge for merge in merges for each in list_commits(repo, merge, [f"{merge}^"])
            }
        pulls = self._index.claims[self._merges.get(commit, commit)].pulls
        return self._of_pull(int(pulls[-1][1:])) if pulls else set()

    def _ask(self, number: int) -> set[str]:
        github = self._project.github
        if github is None:
            raise InputError(f"To watch labels, give {self._project.name} a github section.")
        pull = Client(github).pull(number, github.upstream)
        return {label.name.lower() for label in pull.labels} if pull else set()
