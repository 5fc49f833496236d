"""One fix, and its way to every branch."""

from sqlalchemy.orm import Session

from app.backports.branches import active_branches
from app.backports.models import Fix
from app.backports.pins.way import way_through_pins
from app.queries.matrix import FixRow, fix_rows
from app.queries.reading import View
from app.queries.records import AdviceView, BackportSummary, BranchSummary, FixSummary
from app.tracking import advice


class HopView(View):
    """Where the fix stands for a branch of another project that pins this one."""

    branch: BranchSummary
    follows: list[str]
    """The branch that the pin follows. There are several or none where that is unclear."""
    pinned_commit: str
    present: bool
    bump: BackportSummary | None
    waits_for: str


class FixDetail(FixRow):
    description: str
    repairs: list[str]
    needs: list[FixSummary]
    backports: list[BackportSummary]
    hops: list[HopView]
    advice: list[AdviceView]


def describe_fix(session: Session, fix: Fix) -> FixDetail:
    [row] = fix_rows(session, [fix], active_branches(session, fix.project))
    return FixDetail.extend(
        fix,
        cells=row.cells,
        needs_you=row.needs_you,
        hops=way_through_pins(session, fix),
        advice=advice.for_fixes(session, [fix.id]),
    )
