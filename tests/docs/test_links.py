import re
from itertools import pairwise
from urllib.parse import urlsplit

import pytest

from tests.docs.manual import PAGES, ROOT, tokens


def links(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    return [link for each in inline if (link := each.attrs.get("href") or each.attrs.get("src"))]


def anchors(page):
    headings = (text.content for tag, text in pairwise(tokens(page)) if tag.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = (ROOT / page).parent / path if path else ROOT / page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES)
def test_relative_links_and_anchors_resolve(page):
    relative = [link for link in links(page) if not urlsplit(link).scheme]
    assert [link for link in relative if not resolves(page, link)] == []


def test_the_readme_links_to_every_page():
    assert {page for page in PAGES if page.startswith("docs/")} <= set(links("README.md"))
