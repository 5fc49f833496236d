"""Outside text made harmless for GitHub: it pings nobody, closes nothing and adds no markup."""

import re

from app.reports.markdown import code

TITLE_LIMIT = 256
BODY_LIMIT = 65_000
"""A little under GitHub's, which leaves room for a marker."""

_CUT = "\n\n… cut here, because GitHub takes no more."
_GAP = "\N{ZERO WIDTH SPACE}"
_MENTION = re.compile(r"(?<![A-Za-z0-9])@(?=\w)")
_CLOSING = re.compile(
    r"\b(clos|fi|resolv)(?=(e[sd]?|x(e[sd])?)[\s:]*(([\w.-]+/[\w.-]+)?#\d|GH-\d|https?:))", re.I
)
_PLAIN_URL = re.compile(r"https?://[\w./%?=&#:~+-]+")


def title(text: str) -> str:
    """A title has no markup to hide in, so an invisible gap breaks each mention and keyword."""
    text = _CLOSING.sub(rf"\1{_GAP}", _MENTION.sub(f"@{_GAP}", " ".join(text.split())))
    return text if len(text) <= TITLE_LIMIT else text[: TITLE_LIMIT - 1] + "…"


def block(text: str, limit: int = BODY_LIMIT) -> str:
    """A code block of at most `limit` characters, cut visibly."""
    text = text.strip()
    fence = "`" * min(max([2, *map(len, re.findall("`+", text))]) + 1, 20)
    text = text.replace(fence, "'" * len(fence))
    return f"{fence}text\n{cut(text, limit - 2 * len(fence) - 6)}\n{fence}" if text else ""


def cut(text: str, limit: int = BODY_LIMIT) -> str:
    return text if len(text) <= limit else text[: max(limit - len(_CUT), 0)] + _CUT


def link(text: str) -> str:
    """A link if the text is a plain address, and code if it is anything else."""
    return f"<{text}>" if _PLAIN_URL.fullmatch(text) else code(text)


def table(head: list[str], rows: list[list[str]]) -> str:
    """The cells are Markdown. A bar would end its cell even inside a code span."""
    lines = [head, ["---"] * len(head), *([c.replace("|", r"\|") for c in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
