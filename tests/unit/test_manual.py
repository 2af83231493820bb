"""Every relative link in a Markdown file leads to a file, and its anchor to a heading."""

import re
from collections import Counter
from functools import cache
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from tests.conftest import PROJECT

PAGES = sorted(
    [*PROJECT.glob("*.md"), *(page for top in PROJECT.glob("[!.]*/") for page in top.rglob("*.md"))],
)


@cache
def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def links_of(page):
    parts = (part for token in tokens_of(page) for part in token.children or ())
    return [link for part in parts if (link := part.attrs.get("href") or part.attrs.get("src"))]


def anchors_of(page):
    """As GitHub makes them: a repeated heading gets a number."""
    tokens, seen = tokens_of(page), Counter()
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open":
            words = "".join(part.content for part in heading.children)
            anchor = re.sub(r"[^\w\- ]", "", words.lower()).replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1


def broken_links(page):
    for link in links_of(page):
        url = urlsplit(link)
        if url.scheme:
            continue
        target = (page.parent / unquote(url.path)).resolve() if url.path else page
        if not target.exists() or (url.fragment and unquote(url.fragment) not in anchors_of(target)):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(PROJECT)))
def test_no_link_is_broken(page):
    assert list(broken_links(page)) == []


def test_the_readme_leads_to_every_page_of_the_manual():
    linked = {urlsplit(link).path for link in links_of(PROJECT / "README.md")}
    assert {f"docs/{page.name}" for page in PROJECT.glob("docs/*.md")} <= linked


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# The `sql` tool\n\n[a](#the-sql-tool) [b](page.md#gone) ![c](gone.png) `[d](code.md)`\n")
    assert list(broken_links(page)) == ["page.md#gone", "gone.png"]
