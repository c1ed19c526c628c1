import re
from importlib import import_module
from pathlib import Path

import pytest

import glassgauge

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+\.\w+)(?:#[\w-]+)?\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_page_lists_exactly_the_public_names():
    text = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert all(f"`{name}`" in text and getattr(glassgauge, name) for name in glassgauge.__all__)
    for module, names in re.findall(r"^\| `(glassgauge\.[\w.]+)` \| (.*) \|$", text, re.M):
        assert re.findall(r"`(\w+)`", names) == list(import_module(module).__all__)
