"""Numbers are labelled in words first, and by their measures' names second."""

import pkgutil
import subprocess
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from rich.console import Console

import glassgauge
from contract import record
from glassgauge import plots, words
from glassgauge.cli.output import _print_table
from glassgauge.core import LabelledArray, Measure
from glassgauge.report.page import Cell, Table, labelled
from glassgauge.words.lookup import words_for

STORED = Path(__file__).parents[1] / "fixtures" / "format_1"


def test_every_recorded_measure_of_a_command_has_words():
    recorded = record.read()["measures"]
    commands = [owner for owner in recorded if owner.partition(":")[0].count(".") == 1]
    names = {name for owner in commands for name in recorded[owner]}
    assert len(names) > 250
    assert {name for name in names if not words_for(name).meaning} == set()


def test_every_group_can_be_looked_up_and_tells_its_measures_apart():
    modules = [m.name for m in pkgutil.iter_modules(words.__path__, "glassgauge.words.")]
    groups = [
        group
        for module in map(import_module, modules)
        for name, group in vars(module).items()
        if isinstance(group, dict) and name[0].isupper() and name != "OF_SWEEPS"
    ]
    assert len(groups) > 30
    for group in groups:
        assert all(words_for(name).meaning for name in group)
        assert len({each.title for each in group.values()}) == len(group)


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("memory_window_dt", "memory window (units of --dt)"),
        ("memory_window_per_site_per_model", "memory window, by model (steps)"),
        ("capacity_per_lag_change", "change in memory capacity, by lag (R², summed over inputs)"),
        ("loss_bias_limit", "loss from the biases, in the long run"),
        ("memory_loss", "loss, from the instrument (squared error)"),
        ("sparse_enough_from", "sparsity at which overlaps are rare"),
        ("sparse_novelty_per_site", "sparse_novelty_per_site"),
    ],
)
def test_a_name_that_is_built_from_another_gets_its_words(name, title):
    assert words_for(name).title == title


@pytest.fixture(scope="module")
def compared():
    runs = [
        glassgauge.explain({"W_h": [[gain]], "W_x": [1.0]}, influence=False) for gain in (0.5, 0.9)
    ]
    return glassgauge.compare(runs, labels=[0, 9])


def test_a_comparisons_axes_are_in_words(compared):
    assert plots.plot_comparison(compared, of="memory_window_change").get_ylabel() == (
        "change in memory window (steps)"
    )
    curves = plots.plot_comparison_curves(compared, of="capacity_per_lag")
    bar = plots.plot_comparison_map(compared, of="capacity_per_lag").images[0].colorbar.ax
    assert curves.get_ylabel() == bar.get_ylabel() == "memory capacity (R², summed over inputs)"


def test_a_measure_without_words_is_drawn_and_listed_under_its_name(compared, unrendered):
    def renamed(items):
        return {name.replace("memory_window", "new_$x^$"): item for name, item in items.items()}

    names = list(renamed(dict.fromkeys(compared.value("compared"))))
    measures = renamed(compared.measures) | {"compared": Measure(names, "exact", dims=("c",))}
    later = replace(compared, measures=measures, arrays=renamed(compared.arrays))
    ax = plots.plot_comparison(later, of="new_$x^$")
    assert ax.get_ylabel() == r"new_\$x^\$"
    ax.figure.draw_without_rendering()
    assert "<td><span>new_$x^$</span></td>" in later.to_html()


@pytest.mark.parametrize(
    ("shares", "least_spread"), [([0.32, 0.33, 0.35], 0.99), ([0.001, 0.009, 0.99], 0.9)]
)
def test_the_map_of_a_spectrum_is_not_flat(compared, shares, least_spread):
    def colours(shares):
        spectrum = LabelledArray(np.array([shares] * 2), ("model", "frequency_from_1"), "exact")
        result = replace(compared, arrays={"output_spectrum": spectrum})
        image = plots.plot_comparison_map(result, of="output_spectrum").images[0]
        return image.norm(image.get_array())

    assert np.ptp(colours(shares)) > least_spread
    assert np.ptp(colours(1 / 3 + 1e-16 * np.array(shares))) < 1e-9, "Rounding is no pattern."


@pytest.mark.parametrize(
    ("is_terminal", "width", "is_named"), [(True, 40, False), (True, 60, True), (False, 40, True)]
)
def test_only_a_narrow_terminal_leaves_the_names_out(is_terminal, width, is_named):
    console = Console(width=width, height=24, force_terminal=is_terminal)
    with console.capture() as printed:
        _print_table(console, Table(("measure", "value"), [(labelled("memory_window"), Cell("7"))]))
    (line,) = (line for line in printed.get().splitlines() if "Memory window (steps)" in line)
    assert ("memory_window" in line) == is_named


def test_no_summary_loads_matplotlib():
    program = (
        "import importlib, pathlib, pkgutil, sys, glassgauge\n"
        "from glassgauge.report import pages\n"
        "for page in pkgutil.iter_modules(pages.__path__, 'glassgauge.report.pages.'):\n"
        "    if not page.name.endswith('state_space'):\n"
        "        importlib.import_module(page.name)\n"
        "for path in pathlib.Path(sys.argv[1]).glob('[rs]*/**/result.json'):\n"
        "    print(glassgauge.load_result(path).page().title)\n"
        "assert 'matplotlib' not in sys.modules"
    )
    printed = subprocess.check_output([sys.executable, "-X", "utf8", "-c", program, STORED])
    assert len(printed.splitlines()) == 7


def test_advice_on_the_read_out_names_no_other_command():
    result = glassgauge.explain_dynamics({"W_h": [[0.5]], "W_x": [1], "W_y": [1]})
    assert any("assumed linear. Set --readout to change it." in w for w in result.warnings)
