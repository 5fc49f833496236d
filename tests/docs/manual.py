"""The manual's pages, read as GitHub renders them."""

from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [
    str(path.relative_to(ROOT))
    for pattern in ("*.md", "docs/*.md", "examples/*/*.md")
    for path in sorted(ROOT.glob(pattern))
]


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse((ROOT / page).read_text())


def blocks(page, language):
    return [each.content for each in tokens(page) if (each.type, each.info) == ("fence", language)]


def commands(page):
    """Each line of its shell examples, with continuation lines joined."""
    typed = [
        line.removeprefix("$ ")
        for block in blocks(page, "console")
        for line in block.splitlines()
        if line.startswith("$ ")
    ]
    return "".join(blocks(page, "sh")).replace("\\\n", "").splitlines() + typed


def example(page, start):
    """The one command that starts so."""
    [line] = [line for line in commands(page) if line.startswith(start)]
    return line


def section(page, heading):
    """The text from a heading to the next, of any level."""
    return (ROOT / page).read_text().split(f"# {heading}\n")[1].split("\n#")[0]
