"""The matrix of fixes by branches, as the document that `cherrygate status` prints."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

from app.git.history.presence import History, State
from app.git.history.releases import gaps, release_order
from app.git.history.sequels import Fate, fates
from app.git.repository import Repository

Row = dict[str, Any]


def status_rows(
    repo: Repository, fixes: Sequence[str], branches: Mapping[str, str], upstream: str | None
) -> list[Row]:
    """One row for each fix. `branches` maps names to tips."""
    if not fixes:
        return []
    history = History(repo, fixes, list(branches.values()), upstream)
    fate_of, uneventful = fates(history), Fate()
    sequels = [sequel.commit for fate in fate_of.values() for sequel in fate.sequels]
    asked = list(dict.fromkeys([*history.fixes, *sequels]))
    presence = {name: history.presence(tip, asked) for name, tip in branches.items()}
    releases = sorted(branches, key=release_order)
    rows = []
    for fix in history.fixes:
        fate = fate_of.get(fix, uneventful)
        cells = {name: found[fix] for name, found in presence.items()}
        having = [name for name, cell in cells.items() if cell.state.may_have and cell.commit]
        lost = compress(
            releases, gaps([(cells[name].state, cells[name].commit) for name in releases])
        )
        rows.append(
            {
                "commit": fix,
                "subject": history.index.summaries[fix].subject,
                "reverted_upstream": fate.reverted,
                "branches": {name: cell._asdict() for name, cell in cells.items()},
                "reverted_by": fate.reverted_by,
                "gaps": [] if fate.reverted else list(lost),
                "sequels": [
                    {
                        "kind": kind,
                        "commit": commit,
                        "subject": history.index.summaries[commit].subject,
                        "needed_on": [n for n in having if not presence[n][commit].state.may_have],
                    }
                    for kind, commit in fate.sequels
                ],
            }
        )
    return rows


def needs_attention(row: Row) -> bool:
    """A branch lacks a fix that upstream stands by, or lacks the sequel of one that it has."""
    lacking = any(cell["state"] != State.PRESENT for cell in row["branches"].values())
    return (lacking and not row["reverted_upstream"]) or is_urgent(row)


def is_urgent(row: Row) -> bool:
    """What a branch already took calls for another pick, there or on a newer branch."""
    return bool(row["gaps"]) or any(sequel["needed_on"] for sequel in row["sequels"])
