import re
import shlex
from pathlib import Path

from app.config.file import config
from app.git.history.matching import Evidence
from app.tracking.config import TrackingConfig, WatchRule

MANUAL = (Path(__file__).parents[2] / "docs/tracking.md").read_text()


def block(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)[1]


def test_the_commands_give_the_table_that_is_shown(cherrygate, repo):
    start = repo.commit({"a.txt": "a"})
    fix = repo.commit({"a.txt": "fixed"}, "Fix NaN (#1)")
    both = repo.commit({"b.txt": "b"}, "Add b (#2)")
    for branch in ("release/2.9", "release/2.10"):
        repo.commit({"b.txt": "b"}, on=branch, parents=[start])
    repo.commit({"a.txt": "fixed"}, f"Pick\n\nBackport of {fix}", on="release/2.9")
    table, document = (
        cherrygate(*shlex.split(line)[1:], cwd=repo).stdout for line in block("sh").splitlines()
    )
    shown, printed = (re.sub(r"\b[0-9a-f]{10}\b", "", text) for text in (block("text"), table))
    assert printed.startswith(shown)
    assert both in document


def test_the_configuration_is_valid(idle_service, fork):
    idle_service.configure(fork.config() + block("toml"))
    assert [rule.action for rule in config().project("lib").tracking.watch] == [
        "suggest",
        "request",
    ]


def test_every_key_and_kind_of_evidence_is_described():
    words = [*TrackingConfig.model_fields, *WatchRule.model_fields, *Evidence]
    assert [word for word in words if f"`{word}`" not in MANUAL] == []
