"""The report of `sweep`."""

from collections.abc import Iterator
from functools import partial
from itertools import islice, product

import numpy as np

from glassgauge.core import Result
from glassgauge.report.figures import plots
from glassgauge.report.page import Page, Panel, Section, rows
from glassgauge.report.text import capitalised, count, value_text
from glassgauge.words.drawn import varying_keys
from glassgauge.words.gathered import SWEEP
from glassgauge.words.lookup import words_for
from glassgauge.words.training import OF_SWEEPS

#: The measures that get a figure, for each kind of run. sweep.nc has all the others.
_DRAWN = {
    "delay": {
        "loss": "The best run's expected squared error.",
        "top_k_theta_degrees": "The top 1% of runs' mean turn from the newest feature to the "
        "output one. A jump is a change of phase.",
        "top_spectral_radius": "The top 1% of runs' mean ρ: how slowly they forget.",
        "half_space_share": "The share of the features' length that the ReLU hides.",
    },
    "toy": {
        "loss": "The best run's expected squared error.",
        "features_represented": "Above the number of units, features are in superposition.",
        "dimensions_per_feature": "Plateaus are stable geometries.",
    },
    "modadd": {
        "test_accuracy": "The share of held-out pairs that the model gets right.",
        "generalised_epoch": "When that share first reached 99%.",
        "certified_accuracy": "The share of all pairs that the model is proved to get right.",
        "distance_irrelevance": "Low for the pizza algorithm, and high for the clock.",
    },
    "bytes": {
        "bits_per_token": "The model's loss on held-out text.",
        "mean_r2": "How much of a unit's variance its best past tokens explain.",
        "mean_r2_untrained": "What the architecture gives without training.",
        "margin": "The mean size of the pre-activations.",
    },
}
_MOST_LINES = 5
_MOST_SLICES = 4
_MOST_FEATURE_COLUMNS = 6


def page(result: Result) -> Page:
    inputs = result.inputs
    return Page(
        title=f"A sweep of train {inputs['run']} over {', '.join(inputs['grid'])}",
        finding=_forecast(result) if inputs.get("dry_run") else _finding(result),
        headline=rows(result, SWEEP),
        sections=list(_sections(result)) if result.arrays else [],
        warnings=result.warnings,
        settings={"spec": inputs["spec"], "run": inputs["run"], "seed": inputs["seed"]}
        | inputs["defaults"]
        | inputs["fixed"]
        | inputs["grid"],
    )


def _finding(result: Result) -> str:
    cells, computed, reused, failed = map(result.value, SWEEP)
    made = f"{computed:,} computed now and {reused:,} reused"
    if failed:
        return f"{failed:,} of {count(cells, 'cell')} failed, with {made}. Run again to retry."
    return f"The grid of {count(cells, 'cell')} is complete: {made}."


def _forecast(result: Result) -> str:
    cells, seconds = result.value("cells"), result.run["estimated_seconds"]
    left = cells - result.value("cells_reused")
    text = f"The spec is good. It has {count(cells, 'cell')}, with {left:,} to do"
    if not left or seconds is None:
        return f"{text}."
    units = (("day", 86_400), ("hour", 3_600), ("minute", 60))
    unit, size = next((pair for pair in units if seconds >= 2 * pair[1]), ("second", 1))
    return (
        f"{text}: roughly {count(max(1, round(seconds / size)), unit)} on "
        f"{count(result.run['workers'], 'core')} like this machine's."
    )


def _sections(result: Result) -> Iterator[Section]:
    """A section for each setting of the keys that don't fit on a figure's two axes."""
    grid, keys = result.inputs["grid"], varying_keys(result)
    slices = list(islice(product(*(range(len(grid[key])) for key in keys[2:])), _MOST_SLICES + 1))
    averaged = len(grid.get("seed", ())) > 1 and "seed" not in keys
    text = "A gap is a cell that failed, or has no such value. sweep.nc holds every measure."
    if averaged:
        text = f"Values are means over {len(grid['seed'])} seeds, which give the bars. {text}"
    if len(slices) > _MOST_SLICES:
        text += f" Only the first {_MOST_SLICES} settings of {', '.join(keys[2:])} are drawn."
    for places in slices[:_MOST_SLICES]:
        at = dict(zip(keys[2:], places, strict=True))
        held = ", ".join(f"{key} = {value_text(grid[key][place])}" for key, place in at.items())
        if panels := list(_panels(result, keys, at)):
            yield Section(f"At {held}" if held else "Over the grid", text, panels)


def _panels(result: Result, keys: list[str], at: dict[str, int]) -> Iterator[Panel]:
    across, *others = (len(result.inputs["grid"][key]) for key in keys[:2])
    run, has_lines = result.inputs["run"], sum(others) <= _MOST_LINES
    draw = plots.plot_sweep_curves if has_lines else plots.plot_sweep_map
    for place, (name, meaning) in enumerate(_DRAWN[run].items()):
        if name in result.arrays and np.isfinite(result.arrays[name].values).any():
            title = (
                f"{capitalised(words_for(name, OF_SWEEPS[run]).label)} ({result.arrays[name].kind})"
            )
            yield Panel(title, meaning, partial(draw, result, measure=name, at=at), name=name)
            if not place and others and has_lines:
                as_map = partial(plots.plot_sweep_map, result, measure=name, at=at)
                yield Panel(
                    title, "The same as a map. Its axes are not to scale.", as_map, name=name
                )
    if "feature_plane" in result.arrays and across <= _MOST_FEATURE_COLUMNS:
        reading = (
            "The best run's features, by lag. The read-out points up, the star is the feature to "
            "output, and a ReLU hides what lies in the shade."
        )
        reading += " These are for the first seed." * (
            "seed" in result.inputs["grid"].keys() - keys
        )
        title = f"The solutions ({result.arrays['feature_plane'].kind})"
        yield Panel(title, reading, partial(plots.plot_sweep_features, result, at=at), wide=True)
