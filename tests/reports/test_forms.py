import re
import subprocess
import sys
from xml.etree.ElementTree import fromstring

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from app.reports.html import html
from app.reports.junit import junit
from app.reports.markdown import markdown
from app.reports.plot import LEFT, RIGHT, plot
from kernels.report import Accuracy, Band
from tests.reports.samples import NAN, failing, lowering, quoting, report, unchanged

hostile = st.lists(
    st.sampled_from(
        [
            "<b>",
            "`",
            "``",
            "|",
            "\\",
            "\n",
            "\n\n",
            "# ",
            "*a*",
            "_",
            "[a](b)",
            "@bob",
            "#1",
            " ",
            "a",
        ]
    ),
    min_size=1,
).map("".join)


def test_html_is_one_file_with_new_findings_first():
    page = html(failing())
    assert not re.search(r"<script|\ssrc=|href=\"(?!#|data:)", page)
    assert page.index("new nan") < page.index("inherited subnormal")
    assert "44.36142 gives nan" in page
    assert "0x42317218" in page


def test_html_keeps_outside_text_as_text():
    page = html(quoting('"><img src=x>'))
    assert "<img" not in page
    assert "&lt;img src=x&gt;" in page


def test_the_plot_shades_from_the_first_failing_input_to_the_end():
    drawn = plot(failing().lowerings[2])
    base, candidate = drawn.sides
    [region], [mark] = candidate.regions, drawn.marks
    assert base.regions == []
    assert (region.kind, region.count) == ("nan", 1230)
    assert mark.label == "nan from 44.36142"
    assert region.left < mark.at < region.left + 2
    assert round(region.left + region.width) == RIGHT
    assert all(LEFT <= tick.at <= RIGHT for tick in drawn.x_ticks)


def test_the_line_ends_where_results_stop_being_finite():
    bands = [
        Band(low=1e-30, high=40, worst_ulp=1, breaches={}),
        Band(low=40, high=44, worst_ulp=2, breaches={}),
        Band(low=44, high=3e38, worst_ulp=0, breaches={"nan": 9}),
    ]
    [side] = plot(lowering(accuracy=Accuracy(worst_ulp=2, misrounded=1, bands=bands))).sides
    assert side.path.endswith(f"H{side.regions[0].left}")


def test_a_lowering_that_never_ran_has_no_plot():
    assert plot(unchanged("exp")) is None


def test_markdown_gives_the_verdict_the_first_input_and_the_link():
    text = markdown(failing(), link="https://gate.example/verdicts/1")
    assert text.startswith("### Verdict: fail")
    assert "| **new** | nan | `tanh (fp32, gfx942)` | 1,234 inputs | `0x42317218`" in text
    assert text.endswith("[Full report](https://gate.example/verdicts/1)\n")


def test_long_markdown_is_cut_visibly_and_keeps_its_link():
    many = report(*(lowering(op=f"op{n}", findings=[NAN]) for n in range(200)))
    text = markdown(many, link="https://gate.example/1", limit=2000)
    shown = text.count("**new**")
    assert len(text) <= 2000
    assert f"{200 - shown} more findings are left out" in text
    assert "https://gate.example/1" in text


@given(hostile)
def test_markdown_keeps_outside_text_as_text(text):
    page = MarkdownIt().enable("table").render(markdown(quoting(text)))
    outside_code = re.sub("<code>.*?</code>", "", page)
    assert not re.search("<(b|a|em|h1)[ >]|@|#", outside_code)
    assert page.count("<td>") == 6


def test_junit_counts_failures_and_skips():
    root = fromstring(junit(failing()))
    suite = root.find("testsuite[@name='gfx942']")
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert "0x42317218" in suite.find("testcase/failure").text


def test_junit_is_green_only_for_a_pass():
    assert fromstring(junit(report(problems=["No toolchain."]))).get("errors") == "1"
    passed = fromstring(junit(report(lowering())))
    assert (passed.get("errors"), passed.get("failures")) == ("0", "0")


@given(st.text(min_size=1))
def test_junit_is_well_formed_whatever_a_compiler_prints(text):
    assert fromstring(junit(quoting(text))).get("failures") == "2"


def test_reports_import_neither_the_database_nor_the_web_framework():
    script = (
        "import sys, app.reports.html, app.reports.junit, app.reports.markdown;"
        "print({'fastapi', 'sqlalchemy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
