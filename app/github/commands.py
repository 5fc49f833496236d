"""Comments and labels turned into commands. Nothing here does I/O."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Annotated, Literal

from markdown_it import MarkdownIt
from pydantic import Field

from app.git.objects import HASH, is_hash
from app.github.config import Dialect, GitHubConfig
from kernels.model import Model

MARKER = "<!-- cherrygate:"
"""Starts each comment of ours. With a plain token those have a maintainer's name on them."""

_REQUESTS: dict[Dialect, str] = {
    "backport": r"/backport",
    "rocm": r"!\s*cherry-pick",
    "pytorchbot": r"@pytorch(?:merge)?bot\s+cherry-pick",
    "prow": r"/cherry-?pick",
    "mergify": r"@mergify(?:io)?\s+backport",
    "trop": r"/trop\s+run\s+backport-to",
}
_LABELS: dict[Dialect, str] = {
    "backport": r"backport (\S+)",
    "prow": r"cherrypick/(\S+)",
    "trop": r"target/(\S+)",
    "miss-islington": r"needs backport to (\S+)",
}
_OPTIONS = {
    "--onto": "branches",
    "--needs": "needs",
    "--repairs": "repairs",
    "--ticket": "ticket",
    # pytorchbot's: the issue that is fixed, and a class that only its own project uses.
    "--fixes": "ticket",
    "-c": "unused",
    "--classification": "unused",
}
USAGE = {
    "backport": "[FIX...] BRANCH... [--needs FIX] [--repairs LOWERING] [--ticket TEXT]",
    "retry": "[BRANCH...] [--prerequisites]",
    "cancel": "[BRANCH...]",
    "allow": "COMMIT",
    "approve": "COMMIT [REASON]",
    "waive": "COMMIT LOWERING KIND REASON",
    "override": "COMMIT [--check NAME] REASON",
}
_FIX = re.compile(rf"{HASH}(\.\.{HASH})?|([\w.-]+/[\w.-]+)?#\d+|https?://\S+", re.IGNORECASE)
_WORD = re.compile(r"""["“]([^"”]*)["”]|['\u2018](.*?)['\u2019](?!\w)|(\S+)""")
# What a phone or a word processor makes of an option's two hyphens.
_LONG_DASH = re.compile(r"^[\u2013\u2014]-?(?=[a-z])")
_MARKDOWN = MarkdownIt("commonmark").disable(["emphasis", "link", "image"])


class Request(Model):
    verb: Literal["backport"] = "backport"
    branches: tuple[str, ...]
    fixes: tuple[str, ...] = ()
    """With none, the fix is the pull request that was commented on or labelled."""
    needs: tuple[str, ...] = ()
    repairs: tuple[str, ...] = ()
    ticket: str | None = None


class Steer(Model):
    verb: Literal["retry", "cancel"]
    branches: tuple[str, ...] = ()
    prerequisites: bool = False


class Decision(Model):
    """It names its commit, so that a push between reading and typing gains nothing from it."""

    verb: Literal["allow", "approve", "waive", "override"]
    commit: str
    reason: str = ""
    lowering: str = ""
    kind: str = ""
    check: str | None = None


class Mistake(Model):
    verb: Literal["mistake"] = "mistake"
    usage: tuple[str, ...]


Command = Annotated[Request | Steer | Decision | Mistake, Field(discriminator="verb")]


def from_comment(body: str, config: GitHubConfig) -> list[tuple[str, Command]]:
    """Each line of the comment that is a command, with its meaning."""
    requests = "|".join(_REQUESTS[name] for name in config.dialects if name in _REQUESTS)
    start = re.compile(rf"(?:(/cherrygate)|{requests or '(?!)'}):?(?:\s+|$)", re.IGNORECASE)
    body = unicodedata.normalize("NFKC", body)
    if body.startswith(MARKER) or not start.search(body):
        return []
    commands = []
    for line in _own_lines(body):
        if found := start.match(line):
            words = _words(line[found.end() :])
            commands.append((line, _parse(words if found[1] else ["backport", *words])))
    return commands


def from_label(label: str, config: GitHubConfig) -> Request | None:
    for pattern, branch in config.label_branches.items():
        if found := pattern.fullmatch(label):
            return Request(branches=(found.expand(branch),))
    for name in config.dialects:
        if name in _LABELS and (found := re.fullmatch(_LABELS[name], label, re.IGNORECASE)):
            return Request(branches=(found[1],))
    return None


def _own_lines(body: str) -> Iterator[str]:
    """The lines that GitHub shows as plain paragraphs: not quoted, listed, hidden or code."""
    for block in _MARKDOWN.parse(body.removeprefix("\ufeff")):
        if block.type != "inline" or block.level != 1:
            continue
        line = ""
        for part in block.children or ():
            if part.type in ("softbreak", "hardbreak"):
                yield line.strip()
                line = ""
            elif part.type == "code_inline" and not line.strip():
                line = "`"
            else:
                line += part.content
        yield line.strip()


def _words(text: str) -> list[str]:
    """Text that was pasted from a page may hold characters that nobody can see."""
    visible = "".join(each for each in text if unicodedata.category(each) != "Cf")
    return [_LONG_DASH.sub("--", "".join(groups)) for groups in _WORD.findall(visible)]


def _parse(words: list[str]) -> Command:
    verb, *rest = words or [""]
    verb = verb.lower()
    command: Command | None = None
    if verb == "backport":
        command = _request(rest)
    elif verb in ("retry", "cancel"):
        command = _steer(verb, rest)
    elif verb in USAGE and rest and is_hash(rest[0]):
        command = _decision(verb, rest[0].lower(), rest[1:])
    verbs = [verb] if verb in USAGE else USAGE
    return command or Mistake(usage=tuple(f"/cherrygate {name} {USAGE[name]}" for name in verbs))


def _request(words: list[str]) -> Request | None:
    """An option takes one word, apart from `--onto`, which takes all up to the next option."""
    found: dict[str, list[str]] = {field: [] for field in ("fixes", *_OPTIONS.values())}
    field = None
    for word in words:
        if word.startswith("-"):
            option, _, word = word.partition("=")
            if option not in _OPTIONS or field not in (None, "branches"):
                return None
            field = _OPTIONS[option]
        for value in filter(None, [word] if field == "ticket" else _split([word])):
            found[field or ("fixes" if _FIX.fullmatch(value) else "branches")].append(value)
        if word and field != "branches":
            field = None
    if not found["branches"] or field not in (None, "branches"):
        return None
    del found["unused"]
    return Request.model_validate(found | {"ticket": next(iter(found["ticket"]), None)})


def _steer(verb: str, words: list[str]) -> Steer | None:
    options = {word for word in words if word.startswith("-")}
    if options - ({"--prerequisites"} if verb == "retry" else set()):
        return None
    branches = _split([word for word in words if word not in options])
    return Steer.model_validate(
        {"verb": verb, "branches": branches, "prerequisites": bool(options)}
    )


def _decision(verb: str, commit: str, words: list[str]) -> Decision | None:
    fields = {"verb": verb, "commit": commit}
    match verb, words:
        case "waive", [lowering, kind, *words]:
            fields |= {"lowering": lowering, "kind": kind.lower()}
        case "override", ["--check", check, *words]:
            fields["check"] = check
        case ("waive", _) | ("override", ["--check"]):
            return None
    if verb in ("waive", "override") and not words:
        return None
    return Decision.model_validate(fields | {"reason": " ".join(words)})


def _split(words: list[str]) -> list[str]:
    """No ref ends in a full stop, so one there ends the sentence."""
    parts = (part.removesuffix(".") for word in words for part in word.split(","))
    return list(filter(None, parts))
