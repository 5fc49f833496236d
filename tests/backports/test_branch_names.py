"""The short names that people type for release branches."""

import pytest

from app.backports.branches import meant_by

BRANCHES = [
    "jaxlib-v0.8.1",
    "jaxlib-v10.8.1",
    "release/2.9",
    "pytorch_2.9",
    "pytorch_2.3",
    "release/3.1",
    "internal/3.1",
    "hot-fix",
]


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("0.8.1", ["jaxlib-v0.8.1"]),
        ("v0.8.1", ["jaxlib-v0.8.1"]),
        ("2.3", ["pytorch_2.3"]),
        ("2.9", ["release/2.9"]),
        ("jaxlib-*", ["jaxlib-v0.8.1", "jaxlib-v10.8.1"]),
    ],
)
def test_a_name_means_its_branches(name, meant):
    assert meant_by(name, BRANCHES) == meant


@pytest.mark.parametrize("name", ["3.1", "v2.9", "8.1", "0.8", "fix"])
def test_a_name_in_doubt_means_none(name):
    assert meant_by(name, BRANCHES) == []
