"""The matrix of fixes by branches: its search, its filters and its order."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, Literal

from sqlalchemy import ColumnElement, Executable, Row, Select, Text, cast, exists, or_, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from app.backports.branches import active_branches
from app.backports.models import Backport, Branch, Fix
from app.backports.states import NEEDS_PERSON, ON_BRANCH, OPEN, State
from app.db import engine
from app.errors import NotFoundError
from app.git.objects import is_hash
from app.queries.reading import Line, Page, Paging, View
from app.queries.records import FixSummary
from app.tracking.models import Presence

Show = Literal[
    "needs_you",
    "open",
    "approved",
    "rejected",
    "merged",
    "missing",
    "gap",
    "likely",
    "reverted",
    "dismissed",
]
CellState = State | Literal["likely", "missing", "reverted", "dismissed"]


class FixFilter(Paging):
    project: Line | None = None
    q: Line = ""
    """Words that are each in the subject, author or ticket, or start a commit's hash."""
    show: Show | None = None
    """Only fixes that have such a cell."""
    branch: Line | None = None
    """Only this branch's cells."""


class Cell(View):
    """One fix on one branch."""

    branch_id: int
    branch: str
    state: CellState
    """The backport's state or, where none is under way, whether the branch has the fix."""
    reason: str
    backport_id: int | None = None
    overridden: bool = False
    gap: bool = False
    """An older branch has the fix, and this one lacks it."""


class FixRow(FixSummary):
    needs_you: bool
    cells: list[Cell]


def list_fixes(session: Session, wanted: FixFilter) -> Page[FixRow]:
    """Those that need a person, then the rest, each newest first.

    A cursor starts with `!` while it is among the first.
    """
    branches = [
        branch
        for branch in active_branches(session, wanted.project)
        if wanted.branch in (None, branch.name)
    ]
    if wanted.branch and not branches:
        raise NotFoundError(f"There is no release branch {wanted.branch!r}.")
    ids = _page_ids(session, wanted, [branch.id for branch in branches])
    shown = ids[: wanted.limit]
    fixes = {fix.id: fix for fix in session.scalars(select(Fix).where(Fix.id.in_(shown)))}
    rows = fix_rows(session, [fixes[each] for each in shown], branches)
    cursor = f"{'!' * rows[-1].needs_you}{rows[-1].id}" if ids != shown else None
    return Page(items=rows, next=cursor)


def _page_ids(session: Session, wanted: FixFilter, branch_ids: Sequence[int]) -> list[int]:
    """More than a page of them, if there is a next page."""
    matching = _matching(wanted, branch_ids).order_by(Fix.id.desc()).limit(wanted.limit + 1)
    after = matching.where(Fix.id < wanted.last_id) if wanted.cursor else matching
    urgent = _has_cell("needs_you", branch_ids)
    if wanted.show == "needs_you":
        return list(session.scalars(after))
    if wanted.cursor and not wanted.cursor.startswith("!"):
        return list(session.scalars(after.where(~urgent)))
    ids = list(session.scalars(after.where(urgent)))
    return ids if ids[wanted.limit :] else [*ids, *session.scalars(matching.where(~urgent))]


def lacking(*states: str) -> ColumnElement[bool]:
    """A presence that its cell shows, since no dismissal or backport takes its place."""
    requested = exists().where(
        Backport.fix_id == Presence.fix_id,
        Backport.branch_id == Presence.branch_id,
        Backport.state.in_(OPEN) | (Backport.state.in_(ON_BRANCH) & (Presence.state != "reverted")),
    )
    return Presence.state.in_(states) & Presence.dismissed_at.is_(None) & ~requested


def fix_rows(session: Session, fixes: Sequence[Fix], branches: Sequence[Branch]) -> list[FixRow]:
    ids = [fix.id for fix in fixes]
    shown = Backport.id, Backport.state, Backport.reason, Backport.overridden
    backports = _by_cell(
        session, select(Backport.fix_id, Backport.branch_id, *shown).where(Backport.fix_id.in_(ids))
    )
    presences = _by_cell(session, select(Presence.__table__).where(Presence.fix_id.in_(ids)))
    rows = []
    for fix in fixes:
        cells = [
            cell
            for branch in branches
            if (cell := _cell(branch, backports[fix.id, branch.id], presences[fix.id, branch.id]))
        ]
        needs_you = any(cell.state in NEEDS_PERSON for cell in cells)
        rows.append(FixRow.extend(fix, cells=cells, needs_you=needs_you))
    return rows


def _by_cell(session: Session, rows: Executable) -> dict[tuple[int, int], Row[Any] | None]:
    # Plain rows, because a page has hundreds and mapped objects cost several times as much.
    return defaultdict(lambda: None, {(r.fix_id, r.branch_id): r for r in session.execute(rows)})


def _cell(branch: Branch, backport: Row[Any] | None, presence: Row[Any] | None) -> Cell | None:
    if backport and not (presence and _is_outdone(backport.state, presence.state)):
        facts = {key: getattr(backport, key) for key in ("state", "reason", "overridden")}
    elif not presence:
        return None
    elif presence.dismissed_at and presence.state != "present":
        reason = f"{presence.dismissed_by}: {presence.dismissed_reason}"
        facts = {"state": "dismissed", "reason": reason}
    else:
        facts = {"state": presence.state, "reason": presence.evidence or "", "gap": presence.gap}
    backport_id = backport.id if backport else None
    return Cell(branch_id=branch.id, branch=branch.name, backport_id=backport_id, **facts)


def _is_outdone(state: State, presence: str) -> bool:
    """A backport that was cancelled, or reverted after it landed, no longer speaks for its cell."""
    return state is State.CANCELLED or (state in ON_BRANCH and presence == "reverted")


def _matching(wanted: FixFilter, branch_ids: Sequence[int]) -> Select[int]:
    rows = select(Fix.id).where(*map(_mentions, wanted.q.split()[:8]))
    if wanted.project:
        rows = rows.filter_by(project=wanted.project)
    return rows.where(_has_cell(wanted.show, branch_ids)) if wanted.show else rows


def _mentions(word: str) -> ColumnElement[bool]:
    # SQLite's LIKE ignores case already, and lowering each text first doubles a search's time.
    contains = "contains" if engine().dialect.name == "sqlite" else "icontains"
    places = [
        getattr(column, contains)(word, autoescape=True)
        for column in (Fix.subject, Fix.author, Fix.ticket)
    ]
    if is_hash(word):
        places.append(cast(Fix.commits, Text).contains(f'"{word.lower()}'))
    return or_(*places)


def _has_cell(show: Show, branch_ids: Sequence[int]) -> ColumnElement[bool]:
    """Rare cells are listed first. For those that pile up, each fix is asked in turn."""
    cells = select(Presence.fix_id).where(_on(Presence.branch_id, branch_ids))
    match show:
        case "needs_you":
            return Fix.id.in_(_with_backport(NEEDS_PERSON, branch_ids))
        case "open":
            return Fix.id.in_(_with_backport(OPEN, branch_ids))
        case "dismissed":
            return Fix.id.in_(cells.where(Presence.dismissed_at.is_not(None)))
        case "gap":
            return Fix.id.in_(cells.where(Presence.gap, lacking("missing", "likely", "reverted")))
        case "approved" | "rejected" | "merged":
            backports = _with_backport([State(show)], branch_ids)
            return backports.where(Backport.fix_id == Fix.id).exists()
    return cells.where(Presence.fix_id == Fix.id, lacking(show)).exists()


def _with_backport(states: Collection[State], branch_ids: Sequence[int]) -> Select[int]:
    return select(Backport.fix_id).where(
        Backport.state.in_(states), _on(Backport.branch_id, branch_ids)
    )


def _on(column: InstrumentedAttribute[int], branch_ids: Sequence[int]) -> ColumnElement[bool]:
    # Adding zero keeps SQLite off the branches' index, where that would select nearly every row.
    return (column + 0 if branch_ids[1:] else column).in_(branch_ids)
