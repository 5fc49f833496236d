"""What GitHub would act on in a text, by a Markdown parser and GitHub's documented patterns."""

import re

from markdown_it import MarkdownIt

_ACTIVE = re.compile(
    r"(?<![a-z0-9])@[a-z0-9]"
    r"|\b(close[sd]?|fix(e[sd])?|resolve[sd]?):?\s*(([\w.-]+/[\w.-]+)?#\d|https?:)",
    re.IGNORECASE,
)


def active_in_title(title):
    return [found[0] for found in _ACTIVE.finditer(title)]


def active_in_markdown(text):
    """Mentions, closing keywords, images and HTML outside code. Our markers do not count."""
    text = re.sub(r"\A<!-- cherrygate:[\w -]+ -->", "", text)
    blocks = MarkdownIt("commonmark").enable("table").parse(text)
    parts = [part for block in blocks for part in block.children or [block]]
    markup = [part.content for part in parts if part.type in ("html_block", "html_inline", "image")]
    return markup + active_in_title(" ".join(part.content for part in parts if part.type == "text"))
