"""The rows of a replay file, and scratch repositories to replay them in."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from app.git.repository import Repository
from kernels.errors import InputError


class Row(NamedTuple):
    """`source` was picked onto `onto`, and `human` landed.

    `git_result` is what git's merge gives: the `same` tree, a `different` one, or a `conflict`.
    """

    repo: str
    source: str
    onto: str
    human: str
    git_result: str


def read_rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t")
        return [Row(*(row[field] for field in Row._fields)) for row in rows]


def clone_path(clones: Path, name: str) -> Path:
    """The clone of `owner/name`: `owner/name`, `owner+name/repo`, `owner+name` or `name`."""
    flat = name.replace("/", "+")
    for folder in (name, f"{flat}/repo", flat, name.rpartition("/")[2]):
        if (clones / folder).is_dir():
            return clones / folder
    raise InputError(f"There is no clone of {name}. Put one at {clones / name}.")


def scratch_repository(clones: Path, name: str, folder: Path) -> Repository:
    """A bare repository under `folder` that borrows the clone's objects and has no refs."""
    clone = Repository(clone_path(clones, name))
    objects = clone.text("rev-parse", "--path-format=absolute", "--git-path", "objects")
    scratch = Repository.create(folder / name.replace("/", "+"))
    (scratch.git_dir / "objects/info/alternates").write_text(f"{objects}\n")
    return scratch


def by_repository(rows: Iterable[Row]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row.repo, []).append(row)
    return groups
