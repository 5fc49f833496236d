"""A report as GitHub-flavoured Markdown, in which outside text stays text."""

import re
from collections import Counter

from app.reports import outline
from kernels.report import Finding, LoweringReport, Report

_TABLE_HEAD = [
    "| Status | Finding | Lowering | Size | First input | Evidence |",
    "| --- | --- | --- | --- | --- | --- |",
]
_LONGEST_MESSAGE = 300


def code(text: str) -> str:
    """A code span. GitHub finds no markup, mention or issue reference inside one."""
    text = " ".join(text.split()) or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def markdown(report: Report, link: str | None = None, limit: int = 60_000) -> str:
    """At most `limit` characters. The least pressing findings are left out first, visibly."""
    head = [f"### Verdict: {report.verdict}", "", _quoted(report.summary), "", _scope(report), ""]
    head += [f"- Not proven: {_quoted(gap)}" for gap in report.gaps[:10]]
    foot = ["", f"[Full report]({link})"] if link else []
    rows = [_row(*pair) for pair in outline.findings(report.lowerings)]
    if rows:
        head += ["", *_TABLE_HEAD] if report.gaps else _TABLE_HEAD
    room = limit - len("\n".join([*head, *foot])) - 100
    for index, row in enumerate(rows):
        room -= len(row) + 1
        if room < 0:
            rows[index:] = ["", f"{len(rows) - index:,} more findings are left out for length."]
            break
    return "\n".join([*head, *rows, *foot]).strip() + "\n"


def _quoted(text: str) -> str:
    """A sentence that may quote a compiler: as it is if it is plain words, else as code."""
    if len(text) > _LONGEST_MESSAGE:
        text = text[:_LONGEST_MESSAGE] + "…"
    plain = re.fullmatch(r"[A-Za-z]([A-Za-z0-9 .,;()=']|: |(?<=[a-z])_(?=[a-z0-9]))*", text)
    return text if plain else code(text)


def _scope(report: Report) -> str:
    against = f" against {code(report.baseline)}" if report.baseline else ", with no baseline"
    counts = Counter(outline.basis(lowering) for lowering in report.lowerings)
    evidence = "; ".join(f"{count:,} {basis}" for basis, count in counts.most_common())
    return f"Toolchain {code(report.toolchain)}{against}. Lowerings: {evidence or 'none'}."


def _row(lowering: LoweringReport, finding: Finding) -> str:
    if finding.examples:
        first = finding.examples[0]
        detail = f"{code(', '.join(first.inputs))}: {code(first.decimal)}"
    else:
        detail = _quoted(finding.message) if finding.message else ""
    cells = (
        "**new**" if finding.status == "new" else finding.status,
        finding.kind,
        code(outline.name(lowering)),
        outline.extent(finding),
        detail,
        outline.basis(lowering),
    )
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"
