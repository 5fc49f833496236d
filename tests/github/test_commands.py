import re
import tomllib
from pathlib import Path
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.github.commands import USAGE, Decision, Mistake, Request, Steer, from_comment, from_label
from app.github.config import Dialect, GitHubConfig

DEFAULT = GitHubConfig(repository="o/n")
EVERY = GitHubConfig(repository="o/n", dialects=get_args(Dialect))
A, AB = Request(branches=("a",)), Request(branches=("a", "b"))
SHA = "0123abc"


def parse(body, config=EVERY):
    return [command for _, command in from_comment(body, config)]


@pytest.mark.parametrize(
    ("body", "commands"),
    [
        ("/backport a b", [AB]),
        ("/cherrygate backport a b", [AB]),
        ("!cherry-pick --onto a b", [AB]),
        ("! cherry-pick --onto a b", [AB]),
        ("@pytorchbot cherry-pick --onto a -c regression", [A]),
        ("/cherry-pick a\n/cherrypick a", [A, A]),
        ("@Mergifyio backport a b", [AB]),
        ("/trop run backport-to a,b", [AB]),
    ],
)
def test_each_dialect(body, commands):
    assert parse(body) == commands
    is_ours = body.startswith(("/backport", "/cherrygate"))
    assert parse(body, DEFAULT) == (commands if is_ours else [])


@pytest.mark.parametrize(
    "body",
    [
        "Thanks!\r\n\r\n/backport a b  \r\nSee you",
        "\ufeff/Backport a, b",
        "  /backport\ta\N{NO-BREAK SPACE}b",
        "/backport `a` `b`",
        '/backport "a" “b”',
        "/backport 'a' \u2018b\u2019",
        "/backport: a, b.",
        "/backport a\N{ZERO WIDTH SPACE} \N{LEFT-TO-RIGHT MARK}b",
        "\N{FULLWIDTH SOLIDUS}backport\N{IDEOGRAPHIC SPACE}a\N{FULLWIDTH COMMA}b",
        "!cherry-pick \N{EM DASH}onto a b",
        "/backport --onto=a --onto b",
        "> /backport c\n\n/backport a b",
    ],
)
def test_comments_as_people_type_them(body):
    assert parse(body) == [AB]


@pytest.mark.parametrize(
    "body",
    [
        "> /backport a",
        "> They said:\n/backport a",
        "```\n/backport a\n```",
        "~~~text\n/backport a",
        "````\n```\n/backport a\n```\n````",
        "    /backport a",
        "`/backport a`",
        "Try `this:\n/backport a\n` there",
        "- /backport a",
        "<!--\n/backport a\n-->",
        "<pre>\n\n/backport a\n\n</pre>",
        "Use /backport a",
        "/backports a",
        "<!-- cherrygate: status -->\n\n/backport a",
    ],
)
def test_a_command_that_is_only_shown_is_none(body):
    assert parse(body) == []


def test_a_request_with_everything():
    url = "https://github.com/triton-lang/triton/pull/8551"
    body = (
        f"/backport {url} #7 ABCDEF1..abcdef3 release/__x__/3.3 --needs o/n#1,pytorch:abcdef2 "
        '--repairs gfx942/tanh --ticket "SWDEV-1, urgent" --onto 20270101'
    )
    assert parse(body) == [
        Request(
            fixes=(url, "#7", "ABCDEF1..abcdef3"),
            branches=("release/__x__/3.3", "20270101"),
            needs=("o/n#1", "pytorch:abcdef2"),
            repairs=("gfx942/tanh",),
            ticket="SWDEV-1, urgent",
        )
    ]


@pytest.mark.parametrize(
    ("words", "command"),
    [
        ("retry", Steer(verb="retry")),
        ("retry --prerequisites a", Steer(verb="retry", branches=("a",), prerequisites=True)),
        ("cancel a,b", Steer(verb="cancel", branches=("a", "b"))),
        ("allow 0123ABC", Decision(verb="allow", commit=SHA)),
        (f"approve {SHA} it's fine", Decision(verb="approve", commit=SHA, reason="it's fine")),
        (
            f"waive {SHA} tanh NaN opt-in",
            Decision(verb="waive", commit=SHA, lowering="tanh", kind="nan", reason="opt-in"),
        ),
        (
            f'override {SHA} --check "unit tests" flaky',
            Decision(verb="override", commit=SHA, check="unit tests", reason="flaky"),
        ),
    ],
)
def test_other_commands(words, command):
    assert parse(f"/cherrygate {words}") == [command]


@pytest.mark.parametrize(
    "words",
    [
        "backport",
        "backport a --force",
        "backport a --ticket",
        "backport a --needs --ticket x",
        "cancel --prerequisites",
        "approve looks good",
        f"waive {SHA} tanh nan",
        f"override {SHA}",
        f"override {SHA} --check",
    ],
)
def test_a_mistake_gives_the_usage_of_its_command(words):
    [mistake] = parse(f"/cherrygate {words}")
    assert isinstance(mistake, Mistake)
    assert [line.split()[1] for line in mistake.usage] == words.split()[:1]


@pytest.mark.parametrize(
    "label", ["backport a", "Backport a", "cherrypick/a", "target/a", "needs backport to a"]
)
def test_labels(label):
    assert from_label(label, EVERY) == A
    assert from_label(label, DEFAULT) == (A if label.lower() == "backport a" else None)


def test_a_label_mapped_by_a_pattern():
    config = GitHubConfig(repository="o/n", label_branches={r"v(\d+\.\d+)\.\d+": r"release/\1"})
    assert from_label("v2.8.1", config) == Request(branches=("release/2.8",))
    assert from_label("bug", config) is None


WORDS = st.sampled_from(["/backport", "/cherrygate", "waive", "--onto", SHA, "\n", "`", '"', "-"])


@given(st.lists(WORDS | st.text(max_size=5)).map(" ".join))
def test_nothing_inside_a_quote_is_a_command(body):
    parse(body)
    assert parse("\n".join(f"> {line}" for line in body.splitlines())) == []


def test_the_manual_agrees():
    manual = (Path(__file__).parents[2] / "docs/github.md").read_text()
    [settings] = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    [examples] = re.findall(r"```text\n(.*?)```", manual, re.DOTALL)
    config = GitHubConfig(**tomllib.loads(settings)["projects"]["triton"]["github"])
    assert [type(command) for command in parse(examples, config)] == [Request] * 3
    assert all(f"`/cherrygate {verb} {usage}`" in manual for verb, usage in USAGE.items())
