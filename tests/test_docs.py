"""The examples in the manual run as they stand, page by page, in a folder that has only examples/."""

import inspect
import re
from pathlib import Path

import pytest

import netling as nl
import netling.export
import netling.playground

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


@pytest.mark.parametrize("module", [nl, nl.plots, nl.datasets, netling.export, netling.playground])
def test_notebooks_can_show_every_public_signature(module):
    """An annotation whose name is imported only for the type checker would raise NameError."""
    public = [getattr(module, name) for name in dir(module) if not name.startswith("_")]
    methods = [member for each in filter(inspect.isclass, public) for _, member in inspect.getmembers(each)]
    assert list(map(inspect.signature, filter(inspect.isfunction, [*public, *methods])))
