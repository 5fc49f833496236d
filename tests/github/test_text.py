import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.github import text
from app.reports.markdown import code
from tests.github.harmless import active_in_markdown, active_in_title

PIECES = ["@ada", "Fixes ", "closes: ", "o/n#1", "#2", "`", "```", "`" * 30, "\n", "\r", " ", "|"]
PIECES += ["\\", "<img>", "![a](b)", "https://example.com/o/n/issues/1", "~~~", "_", ">"]
outside = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join)


def test_the_judge_sees_what_github_would():
    assert len(active_in_markdown("@ada fixes o/n#1 <img> `@bob`")) == 3


@given(outside)
def test_a_title_pings_nobody_and_closes_nothing(words):
    assert active_in_title(text.title(words)) == []


@given(outside, st.integers(200, 400))
def test_outside_text_stays_text(words, limit):
    block = text.block(words * 3, limit)
    shown = text.paragraphs(block, text.table(["a"], [[code(words)]]), code(words), "@end")
    assert active_in_markdown(shown) == ["@e"]
    assert len(block) <= limit


@pytest.mark.parametrize("title", ["[release/2.9] Fix tanh (#8551)", "Mail ada@example.com"])
def test_an_ordinary_title_is_unchanged(title):
    assert text.title(title) == title


def test_a_long_title_is_cut_visibly():
    assert text.title("x" * 300) == "x" * 255 + "…"
