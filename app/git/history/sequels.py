"""What became of a fix upstream: its reverts, re-lands and follow-ups."""

from enum import StrEnum
from typing import NamedTuple

from app.git.history.matching import Evidence
from app.git.history.presence import History, State


class Kind(StrEnum):
    REVERT = "revert"
    PARTIAL_REVERT = "partial_revert"
    RELAND = "reland"
    FOLLOW_UP = "follow_up"


class Sequel(NamedTuple):
    kind: Kind
    commit: str


class Fate(NamedTuple):
    reverted: bool = False
    """All or part of the fix is reverted upstream, and has not landed again."""
    reverted_by: str | None = None
    """The newest revert that stands, or that a changed re-land followed. None if no message
    owns up to it."""
    sequels: tuple[Sequel, ...] = ()
    """What a branch that has the fix should take next, oldest first."""


def fates(history: History) -> dict[str, Fate]:
    """The fate of each fix that has one. A fix that is itself a pick shares its origin's."""
    if history.upstream is None:
        return {}
    upstream = history.graph.ancestors(history.upstream)
    known = [f for f in history.fixes if f in upstream or history.index.claims[f].origins]
    if not known:
        return {}
    history.mentions.load(known)
    found = {}
    for fix, (state, evidence, commit) in history.presence(history.upstream, known).items():
        kinds = dict.fromkeys(history.mentions.follow_ups(fix) & upstream, Kind.FOLLOW_UP)
        reverted_by = None
        if state == State.REVERTED and commit:
            # A fix may take several commits to revert, and a branch needs them all.
            standing = history.mentions.standing_reverts([fix], history.upstream, after=None)
            kind = Kind.PARTIAL_REVERT if evidence == Evidence.PARTIAL_REVERT else Kind.REVERT
            kinds |= dict.fromkeys([commit, *standing], kind)
            reverted_by = commit
        elif commit and (reverted_by := _revert_before(history, fix, commit)):
            kinds[commit] = Kind.RELAND
        if kinds or state == State.REVERTED:
            oldest_first = reversed(history.graph.in_order(kinds))
            sequels = tuple(Sequel(kinds[each], each) for each in oldest_first)
            found[fix] = Fate(state == State.REVERTED, reverted_by, sequels)
    return found


def _revert_before(history: History, fix: str, reland: str) -> str | None:
    """The revert that `reland` answered, if the fix landed again in another form."""
    assert history.upstream
    index = history.index
    if reland == fix or not history.mentions.reverts(fix) or reland in index.origins[fix]:
        return None
    if index.same_patch(fix, reland):
        return None
    return next(iter(history.mentions.standing_reverts([fix], history.upstream, after=None)), None)
