"""A report for a terminal."""

from collections import Counter

from rich.console import Console
from rich.text import Text

from app.reports import outline
from kernels.report import Finding, LoweringReport, Report

_STYLES = {
    "pass": "green",
    "fixed": "green",
    "fail": "red",
    "new": "red",
    "inconclusive": "yellow",
    "inherited": "dim",
}
_MOST_INHERITED = 10
_MOST_CHANGED = 10


def show(report: Report) -> None:
    console = Console(soft_wrap=True, highlight=False, markup=False, emoji=False)
    findings = outline.findings(report.lowerings)
    inherited = [pair for pair in findings if pair[1].status == "inherited"]
    if any(each.fingerprint or each.base_fingerprint for each in report.lowerings):
        for lowering, finding in findings[: len(findings) - len(inherited) + _MOST_INHERITED]:
            console.print(_finding(lowering, finding))
        _note_rest(console, len(inherited) - _MOST_INHERITED, "inherited findings")
    swept = [each for each in report.lowerings if each.accuracy]
    changed = [each for each in swept if each.changed_outputs or len(swept) <= _MOST_CHANGED]
    for lowering in changed[:_MOST_CHANGED]:
        console.print(_errors(lowering))
    _note_rest(console, len(changed) - _MOST_CHANGED, "lowerings with changed outputs")

    bases = Counter(
        (outline.basis(each), each.device) for each in report.lowerings if each.fingerprint
    )
    for (basis, device), count in bases.items():
        console.print(f"Evidence for {count}: {basis}{f', on {device}' if device else ''}")
    if report.verdict == "fail":
        for gap in report.gaps:
            console.print(f"Not proven: {gap}")
    verdict = (report.verdict, f"bold {_STYLES[report.verdict]}")
    console.print(Text.assemble(verdict, f": {report.summary}"))


def _finding(lowering: LoweringReport, finding: Finding) -> Text:
    text = Text.assemble(
        (f"{finding.status:<10}", _STYLES[finding.status]),
        (finding.kind, "bold"),
        f" in {outline.name(lowering)}: {outline.extent(finding)}",
    )
    for example in finding.examples[:1]:
        text.append(f"\n{'':10}{example.decimal} (input {', '.join(example.inputs)})")
    if finding.message:
        text.append(f"\n{'':10}{finding.message}")
    return text


def _errors(lowering: LoweringReport) -> str:
    sides = (each for each in (lowering.base_accuracy, lowering.accuracy) if each)
    worst = " → ".join(f"{each.worst_ulp:.3g}" for each in sides)
    changed = "" if lowering.changed_outputs is None else f"{lowering.changed_outputs:,} changed, "
    counts = f"{lowering.inputs:,} inputs, {changed}worst error {worst} ulp"
    return f"{'swept':<10}{outline.name(lowering)}: {counts}"


def _note_rest(console: Console, count: int, what: str) -> None:
    if count > 0:
        console.print(f"{'':10}… and {count} more {what}. --json and --html have them all.")
