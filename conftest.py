"""Runs the examples in public docstrings as a reader would."""

import shutil
from pathlib import Path

import pytest

RUNS = Path(__file__).parent / "tests" / "fixtures" / "runs"


@pytest.fixture(autouse=True)
def examples_stand_alone(request):
    """They get none of their module's names, and a new folder with stored results in runs/."""
    if isinstance(request.node, pytest.DoctestItem) and "Example:" in request.node.dtest.docstring:
        request.node.dtest.globs.clear()
        folder = request.getfixturevalue("tmp_path")
        request.getfixturevalue("monkeypatch").chdir(folder)
        if "runs/" in request.node.dtest.docstring:
            shutil.copytree(RUNS, folder / "runs")
