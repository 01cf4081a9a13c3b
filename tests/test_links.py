"""Every page and heading that the manual or the source points to exists."""

import re
from collections import Counter
from functools import cache
from urllib.parse import unquote

import pytest

from tests.helpers import ROOT

SOURCE_FOLDERS = ["ngcflow", "templates", "recipes", "examples", "benchmarks", ".ci"]
PAGES = sorted(
    [*ROOT.glob("*.md"), *(page for top in ["docs", *SOURCE_FOLDERS] for page in (ROOT / top).rglob("*.md"))]
)
LINK = r"""(?:\]\(|\b(?:src|href)=")(?!\w+:)([^)"\s]+)"""
PAGE_IN_THE_SOURCE = r"\bdocs/[\w/-]+\.(?:md|json)(?:#[\w-]+)?"


def prose_of(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))


@cache
def anchors_of(page):
    """As GitHub makes them."""
    seen = Counter()
    anchors = set()
    for heading in re.findall(r"(?m)^#+ +(.*)", prose_of(page)):
        anchor = re.sub(r"[^\w -]", "", heading.strip().lower()).replace(" ", "-")
        anchors.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
        seen[anchor] += 1
    return anchors


def leads_somewhere(link, page):
    path, _, anchor = unquote(link).partition("#")
    if path:
        page = (page.parent / path).resolve()
    if anchor and page.is_file():
        return anchor in anchors_of(page)
    return page.exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_links_of_a_page(page):
    assert [link for link in re.findall(LINK, prose_of(page)) if not leads_somewhere(link, page)] == []


def test_the_pages_that_the_source_names():
    files = [ROOT / "action.yml", ROOT / "pyproject.toml"]
    files += [path for top in SOURCE_FOLDERS for path in (ROOT / top).rglob("*") if path.suffix != ".pyc"]
    named = []
    for path in files:
        if path.is_file():
            text = path.read_text(encoding="utf-8", errors="replace")
            named += [(path.name, link) for link in re.findall(PAGE_IN_THE_SOURCE, text)]
    assert named
    assert [(name, link) for name, link in named if not leads_somewhere(link, ROOT / "README.md")] == []
