"""The examples in the manual run as they stand, page by page, in a folder that has only examples/."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


# tests/export runs the page on exports, and then takes its C to a chip.
@pytest.mark.parametrize("page", [page for page in PAGES if page.name != "export.md"], ids=lambda page: page.name)
def test_the_examples_run(page, run_page):
    run_page(page)


@pytest.mark.parametrize("page", [*PAGES, *sorted(ROOT.glob("examples/*.md"))], ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"#]+)', page.read_text("utf-8")):
        assert (page.parent / link).exists(), link
