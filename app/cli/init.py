"""`cherrygate init`."""

import json
import re
from collections import defaultdict
from collections.abc import Collection
from functools import partial
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Annotated

import typer

from app.git.repository import Repository
from app.settings import settings
from kernels.errors import InputError

_VERSIONED = re.compile(r"(?P<prefix>\D*)(?P<version>\d+(?:\.\d+)*)(?P<suffix>\.[xy]|-\w+)?")
_NEWEST = 3
_toml = partial(json.dumps, ensure_ascii=False)


def command(
    repo: Annotated[Path | None, typer.Option(help="A clone of the fork.")] = None,
    branch: Annotated[
        list[str] | None, typer.Option(help="A release branch or a pattern, in place of a guess.")
    ] = None,
) -> None:
    """Write a commented cherrygate.toml in this folder, from a clone's remotes and branches."""
    path, clone = settings().config, Repository(repo)
    if path.exists():
        raise InputError(f"{path} exists. Edit it, or move it away first.")
    origin, upstream = _remote(clone, "origin"), _remote(clone, "upstream")
    fork = origin or str(clone.path)
    prefixes = ("refs/remotes/origin/", "refs/heads/") if origin else ("refs/heads/",)
    names = {ref.removeprefix(prefix) for prefix in prefixes for ref in clone.refs(prefix)}
    guessed = branch or _release_branches(names)
    template = Template(files("app.config").joinpath("template.toml").read_text())
    text = template.substitute(
        name=re.sub(r"[^A-Za-z0-9_]+", "-", Path(fork).name.removesuffix(".git")).strip("-")
        or "fork",
        fork=_toml(fork),
        upstream=f"upstream = {_toml(upstream)}" if upstream else '# upstream = "../upstream"',
        branches=_toml(guessed or ["release/*"]),
    )
    path.write_text(text, encoding="utf-8")
    found = f"for {', '.join(guessed)}" if guessed else "but found no release branch"
    typer.echo(f"Wrote {path}, {found}.\nCheck `branches` there, then run: cherrygate serve")


def _remote(clone: Repository, name: str) -> str | None:
    """Its URL without any password, as the file may well be committed."""
    url = clone.call("remote", "get-url", name).stdout.decode().strip()
    if url.startswith("."):
        return str((clone.path / url).resolve())
    return re.sub(r"^(https?://)[^/]*@", r"\1", url) or None


def _release_branches(names: Collection[str]) -> list[str]:
    """The newest of the largest family of names that differ only in their version."""
    families = defaultdict(list)
    for found in filter(None, map(_VERSIONED.fullmatch, sorted(names))):
        if (
            "." in found["version"]
            or found["suffix"] in (".x", "-stable")
            or "release" in found["prefix"]
        ):
            version = [int(part) for part in found["version"].split(".")]
            suffix = "" if found["suffix"] == ".x" else found["suffix"] or ""
            families[found["prefix"], suffix].append((version, found[0]))
    if not families:
        return []
    (prefix, _), family = max(families.items(), key=lambda item: len(item[1]))
    newest = [name for _, name in sorted(family)[-_NEWEST:]]
    exact = prefix and sum(name.startswith(prefix) for name in names) == len(newest)
    return [f"{prefix}*"] if exact else newest
