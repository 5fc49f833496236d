"""What a commit message claims about other commits, in the wordings that projects use.

A claim names a commit by hash (perhaps abbreviated), by `#N` for its pull request, or by
`"` followed by its title.
"""

import re
from typing import NamedTuple

from app.git.objects import HASH

_HASH = rf"{HASH}\b"
_URL = r"https?://[^\s)]+/"
_NAME = (
    rf"\(?(?:(?:upstream|commits?|pr|pull request)\s*){{0,2}}[(`]?"
    rf"(?:(?:{_URL}commits?/|[\w.-]+/[\w.-]+@)?{_HASH}|{_URL}pull/\d+|(?:[\w.-]+/[\w.-]+)?#\d+)`?"
)
_NAMES = rf"[:\s]*({_NAME}(?:(?:\s*,\s*|,?\s+and\s+|\s+){_NAME})*)"
_ONE_NAME = re.compile(rf"(?:#|/pull/)(\d+)|(?<![\w.-])({_HASH})(?![\w.-]*[/#@])")

_PART = r"(?:(?:parts?|some|most|half|portions?|bits?|pieces?) of\s+)"
_UNDO = r"(?:revert(?:s|ed|ing)?|roll(?:s|ed|ing)?[ -]?back|back(?:s|ed|ing)? ?out|undo(?:es)?)"
_REDO = (
    r"(?:re-?land(?:s|ed|ing)?|re-?appl(?:y|ies|ied|ying)|un-?revert(?:s|ing)?"
    r"|roll(?:s|ed|ing)?[ -]?forward|re-?submit(?:s|ting)?)"
)
_CHANGES = r"(?:(?:the )?changes? (?:made )?(?:in|from|of)\s+|of\s+)?"

_ORIGIN = re.compile(
    r"\b(?:cherry[ -]?pick(?:ed|s)?|back-?port(?:ed|s)?|forward-?port(?:ed)?)"
    rf"(?:\s+(?:from|of))?{_NAMES}"
    rf"|^[\s*]*commit ({_HASH}) upstream|^[\s*]*\[ ?upstream commit ({_HASH})"
    rf"|^upstream-commit: *({_HASH})|as merged into \S+\s+\(({_HASH})\)",
    re.MULTILINE,
)
_REVERT = re.compile(rf"(?<![\w-]){_UNDO}\s*{_PART}?{_CHANGES}{_NAMES}")
_RELAND = re.compile(rf"\b{_REDO}\s*{_CHANGES}{_NAMES}")
_FOLLOW_UP = re.compile(
    rf"^[\s*]*fixes:? +(?:commit )?({_HASH})"
    r"|\b(?:follow[ -]?ups?[ -](?:fix )?(?:for|to|on|of)|(?:fix[ -]?up|forward[ -]fix)(?: for)?"
    r"|(?:bug|regression|issue|error|crash|failure|leak|typo)s?,? (?:(?:that|which|was|is) )*"
    rf"(?:(?:introduced|caused) (?:in|by)|from)|broken (?:by|in|since)){_NAMES}",
    re.MULTILINE,
)
_PARTIAL = re.compile(rf"\bpart(?:ial|ially|ly) {_UNDO}|\b{_UNDO} {_PART}")
_HYPOTHETICAL = re.compile(r"\b(?:not|n't|never|should|could|may|might|will|if we|than)\s+$")
_UNDOES = re.compile(rf"(?<![\w-]){_UNDO}\b")
_REDOES = re.compile(rf"^{_REDO}\b[\s:]*")
_QUOTED = re.compile(rf'^(?:partial(?:ly)? )?{_UNDO}(?: of| d\d+)?:? +"(.+?)(?:"[^"]*)?$')
_TAGS = re.compile(r"^(?:\s*(?:\[[^\]]*\]|(?:backport|cherry[ -]?pick|upstream):))+[\s:]*")
_TRAILING_PULLS = re.compile(r"(?:\s*\((?:#|gh-)\d+\))+\s*$")
_PULL = re.compile(r"\((?:#|gh-)(\d+)\)|\[pr #(\d+)/|^merge pull request #(\d+)")
_RESOLVED = re.compile(rf"pull\s+request\s+resolved:\s+{_URL}pull/(\d+)")
_LISTED = re.compile(r"^\* (.+)", re.MULTILINE)
_WORDS = re.compile(r"\w+")


class Claims(NamedTuple):
    title: str
    """The subject without branch tags, pull request numbers, case and punctuation."""
    pulls: tuple[str, ...]
    """The pull requests that it came through, oldest first."""
    listed: tuple[str, ...]
    """Titles and pull requests of the commits that a squash lists."""
    origins: tuple[str, ...]
    reverts: tuple[str, ...]
    relands: tuple[str, ...]
    follows: tuple[str, ...]
    undoes: bool
    """It speaks of reverting, whether or not it says what."""
    partial: bool


def read_claims(message: str) -> Claims:
    # Release notes that a bot quotes are about another project's commits.
    text = message.lower().replace("\r", "").partition("<details>")[0].strip()
    subject, _, body = text.partition("\n")
    bare = _TAGS.sub("", subject)
    quoted = _QUOTED.match(bare)
    undone = _names_of_subject(quoted[1]) if quoted else ()
    # What stands inside `Revert "..."` is the claim of the commit that it reverts.
    text = body if quoted else text
    reverts = _names(_REVERT, text, ("revert", "back", "undo"))
    relands = _names(_RELAND, text, ("land", "appl", "revert", "forward", "submit"))
    pulls = _pulls(subject.rpartition('"')[2] if quoted else subject)
    if "resolved:" in body:
        pulls = (*(f"#{number}" for number in _RESOLVED.findall(body)), *pulls)
    listed = _LISTED.findall(body) if "* " in body else []
    return Claims(
        title=_title(subject),
        pulls=tuple(dict.fromkeys(pulls)),
        listed=tuple(name for line in listed for name in _names_of_subject(line)),
        origins=_names(_ORIGIN, text, ("pick", "port", "upstream")),
        reverts=(*reverts, *undone),
        relands=(*relands, _title(subject)) if _REDOES.match(bare) else relands,
        follows=_names(_FOLLOW_UP, text, ("fix", "follow", "introduced", "caused", "from", "brok")),
        undoes=bool(reverts or _UNDOES.search(subject)),
        partial=bool(reverts or undone) and bool(_PARTIAL.search(f"{bare[:24]}\n{text}")),
    )


def by_hash(name: str) -> bool:
    """Whether a claim's name is neither a pull request nor a title."""
    return name[0] not in '#"'


def _title(subject: str) -> str:
    bare = _TRAILING_PULLS.sub("", _TAGS.sub("", subject))
    if redone := _REDOES.match(bare):
        return _title(bare[redone.end() :].partition('" (#')[0].strip('"'))
    return '"' + " ".join(_WORDS.findall(bare) or [subject])


def _pulls(subject: str) -> tuple[str, ...]:
    return tuple(f"#{''.join(numbers)}" for numbers in _PULL.findall(subject))


def _names_of_subject(subject: str) -> tuple[str, ...]:
    return (_title(subject), *_pulls(subject.rpartition('"')[2]))


def _names(pattern: re.Pattern[str], text: str, cues: tuple[str, ...]) -> tuple[str, ...]:
    """The names that `pattern` finds. It is slow, so it is tried only if a cue is in the text."""
    if not any(cue in text for cue in cues) or not _ONE_NAME.search(text):
        return ()
    names = (
        sha or f"#{number}"
        for found in pattern.finditer(text)
        if not _HYPOTHETICAL.search(text, max(0, found.start() - 12), found.start())
        for number, sha in _ONE_NAME.findall(found[found.lastindex or 0])
    )
    return tuple(dict.fromkeys(names))
