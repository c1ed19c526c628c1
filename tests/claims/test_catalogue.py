"""What every claim must have, and that the papers' folders keep to the public API."""

import ast
import re
from importlib import import_module
from pathlib import Path

import pytest

from glassgauge import claims, plots
from glassgauge.claims.catalogue import PAPERS, chosen
from glassgauge.report.ledger import TOLERANCE_SOURCES

CLAIMS = chosen([])


def test_ids_and_experiments_have_one_meaning_each():
    ids = [claim.id for claim in CLAIMS]
    assert len(set(ids)) == len(ids)
    for paper, own in PAPERS.items():
        assert own
        assert all(re.fullmatch(rf"{paper}-[a-z0-9.-]+", claim.id) for claim in own)
    experiments = {needed for claim in CLAIMS for needed in claim.needs}
    assert len({needed.name for needed in experiments}) == len(experiments)
    assert all(needed.name.isidentifier() for needed in experiments)


def test_every_claim_is_worded_and_drawn_from_what_it_needs():
    for claim in CLAIMS:
        assert all([claim.where, claim.says, claim.test, claim.drawings]), claim.id
        assert claim.tolerance_source in TOLERANCE_SOURCES, claim.id
        for drawing in claim.drawings:
            assert drawing.plot in plots.__all__
            drawn = {drawing.experiment, *drawing.overlays.values()}
            assert drawn <= {needed.name for needed in claim.needs}, claim.id


def private_uses(source):
    """Our names that are in no `__all__`, whether imported or reached through a module."""
    tree, modules, found = ast.parse(source), {}, []

    def reach(module, name):
        if name in getattr(import_module(module), "__all__", ()):
            return None
        try:
            if hasattr(import_module(f"{module}.{name}"), "__all__"):
                return f"{module}.{name}"
        except ImportError:
            pass
        found.append(f"{module}.{name}")
        return None

    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            ours = [alias for alias in node.names if alias.name.startswith("glassgauge")]
            modules |= {alias.asname or alias.name: alias.name for alias in ours}
            found += [alias.name for alias in ours if alias.name != "glassgauge"]
        elif isinstance(node, ast.ImportFrom) and re.match(r"glassgauge(?!\.claims)", node.module):
            modules |= {a.asname or a.name: reach(node.module, a.name) for a in node.names}
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            if re.match("_[^_]", node.attr):
                found.append(node.attr)
            elif module := modules.get(getattr(node.value, "id", None)):
                reach(module, node.attr)
    return found


@pytest.mark.parametrize(
    "source",
    [
        "from glassgauge.memory.delay.linear_readout import terms_per_step",
        "from glassgauge import memory\nmemory.linear.terms_per_step",
        "import glassgauge.memory.delay.linear_readout",
        "result._files",
    ],
)
def test_a_private_name_would_be_noticed(source):
    assert private_uses(source)


def test_claims_use_the_public_api_alone():
    files = [
        path for paper in PAPERS for path in (Path(claims.__file__).parent / paper).glob("*.py")
    ]
    assert len(files) > len(PAPERS)
    assert {path.name: used for path in files if (used := private_uses(path.read_text()))} == {}
