"""The order and the wording that every form of a report shares."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from kernels.dtypes import DTYPES
from kernels.report import Finding, LoweringReport, Report

OUTCOMES = ("new", "unproven", "fixed", "inherited", "pass", "unchanged", "absent")
"""What can be said of a lowering in one word, the most pressing first."""


def outcome(lowering: LoweringReport) -> str:
    holds: dict[str, object] = {
        **{finding.status: True for finding in lowering.findings},
        "unproven": lowering.unproven,
        "pass": lowering.inputs,
        "unchanged": lowering.evidence == "unchanged",
    }
    return next((word for word in OUTCOMES if holds.get(word)), "absent")


def _urgency(lowering: LoweringReport) -> int:
    return OUTCOMES.index(outcome(lowering))


def notable(lowerings: Iterable[LoweringReport]) -> list[LoweringReport]:
    """Those with something to explain: findings, a gap or a sweep that changed outputs."""
    return sorted(
        (each for each in lowerings if each.findings or each.unproven or each.changed_outputs),
        key=_urgency,
    )


def findings(lowerings: Iterable[LoweringReport]) -> list[tuple[LoweringReport, Finding]]:
    """Every finding with its lowering: new, then fixed, then inherited."""
    pairs = [(each, finding) for each in lowerings for finding in each.findings]
    return sorted(pairs, key=lambda pair: OUTCOMES.index(pair[1].status))


def variant(lowering: LoweringReport) -> str:
    """The front end and flag set, where they are not the usual ones."""
    usual = ("triton", "default")
    return ", ".join(word for word in (lowering.frontend, lowering.flag_set) if word not in usual)


def name(lowering: LoweringReport) -> str:
    form = "scalar" if lowering.form == "scalar" else ""
    details = (lowering.dtype, lowering.target, variant(lowering), form)
    return f"{lowering.op} ({', '.join(filter(None, details))})"


def basis(lowering: LoweringReport) -> str:
    """Evidence and coverage, such as `emulated, sampled`."""
    if lowering.coverage != "none":
        return f"{lowering.evidence}, {lowering.coverage}"
    return lowering.evidence if lowering.fingerprint else "no code"


def extent(finding: Finding) -> str:
    """How large a finding is, in the unit that suits its kind."""
    if finding.kind == "slowdown":
        return f"{finding.severity:.2f} times as long"
    if finding.kind == "compile":
        return "does not compile"
    return f"{finding.count:,} input{'' if finding.count == 1 else 's'}"


@dataclass(frozen=True)
class Row:
    op: str
    variant: str
    cells: dict[str, list[LoweringReport]]
    """For each dtype, its lowerings: one for each form."""


@dataclass(frozen=True)
class Grid:
    """One target's ops by dtypes."""

    target: str
    dtypes: list[str]
    rows: list[Row]
    quiet_rows: list[Row]
    """Rows in which nothing changed and nothing ran."""


def grids(report: Report) -> list[Grid]:
    by_target = defaultdict(list)
    for lowering in sorted(report.lowerings, key=_urgency):
        by_target[lowering.target].append(lowering)
    return [_grid(target, lowerings) for target, lowerings in by_target.items()]


def _grid(target: str, lowerings: list[LoweringReport]) -> Grid:
    used = {each.dtype for each in lowerings}
    grid = Grid(target, [dtype for dtype in DTYPES if dtype in used], [], [])
    rows: dict[tuple[str, str], Row] = {}
    for lowering in lowerings:
        key = (lowering.op, variant(lowering))
        if key not in rows:
            rows[key] = Row(*key, cells={})
            quiet = outcome(lowering) in ("unchanged", "absent")
            (grid.quiet_rows if quiet else grid.rows).append(rows[key])
        rows[key].cells.setdefault(lowering.dtype, []).append(lowering)
    return grid
