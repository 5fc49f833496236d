"""The manual's tables of names, against the code that defines them."""

import re
from typing import get_args

import pytest

from app.backports.states import State
from app.git.proposals.methods import Method
from kernels.catalogue import TRITON
from kernels.flags import FLAG_SETS
from kernels.report import Kind
from kernels.targets import TARGETS
from tests.docs.manual import section


def rows(page, heading):
    """For each row of a section's tables, the code spans of each cell."""
    lines = [line for line in section(page, heading).splitlines() if line.startswith("| ")]
    return [[re.findall(r"`(.+?)`", cell) for cell in line.split(" | ")] for line in lines]


def test_the_catalogue():
    listed = [
        "".join(prefix) + op for prefix, ops in rows("docs/gate.md", "Catalogue") for op in ops
    ]
    assert sorted(listed) == sorted(TRITON)


def test_the_targets():
    [listed] = [b for a, b in rows("docs/gate.md", "check and compile") if a == ["--target"]]
    assert sorted(listed) == sorted(TARGETS)


@pytest.mark.parametrize(
    ("page", "heading", "names"),
    [
        ("docs/gate.md", "Flag sets", FLAG_SETS),
        ("docs/gate.md", "Verdicts", get_args(Kind)),
        ("docs/backports.md", "States", State),
        ("docs/picks.md", "Proposals", Method),
    ],
    ids=["flag sets", "findings", "states", "proposals"],
)
def test_each_name_has_a_row(page, heading, names):
    assert set(names) <= {name for first, *_ in rows(page, heading) for name in first}
