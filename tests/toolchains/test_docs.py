import re
from pathlib import Path

import pytest

from app.backports.pins.config import ToolchainConfig
from app.config.file import load

DOCS = Path(__file__).parents[2] / "docs"
EXAMPLES = [
    example
    for page in ("pins.md", "toolchains.md")
    for example in re.findall(r"```toml\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
]


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_each_example_is_a_whole_configuration(tmp_path, example):
    (tmp_path / "cherrygate.toml").write_text(example)
    projects = load(tmp_path / "cherrygate.toml").projects.values()
    assert any(project.pins or project.toolchain != ToolchainConfig() for project in projects)
