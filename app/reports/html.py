"""A report as one HTML file. The dashboard shows the same templates and styles."""

from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from app.reports import outline, plot
from kernels.report import Report

STATIC = Path(__file__).with_name("static")

_DIFF_LINES = {
    "diff ": "file",
    "+++ ": "file",
    "--- ": "file",
    "@@": "hunk",
    "+": "added",
    "-": "removed",
}


def _diff_class(line: str) -> str:
    return next((name for start, name in _DIFF_LINES.items() if line.startswith(start)), "context")


def environment(*packages: str) -> Environment:
    """Templates of the given packages and of this one. Every value is escaped."""
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(name) for name in (*packages, "app.reports")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals |= {"outline": outline, "geometry": plot}
    templates.filters |= {"diff_class": _diff_class, "thousands": "{:,}".format}
    return templates


def html(report: Report) -> str:
    styles = "".join((STATIC / name).read_text("utf-8") for name in ("base.css", "report.css"))
    return environment().get_template("report_file.html").render(report=report, styles=styles)
