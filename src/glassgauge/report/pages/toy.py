"""The report on a feed-forward toy model."""

from functools import partial

from glassgauge.core import Result
from glassgauge.report.figures import plots
from glassgauge.report.page import Page, Panel, Section, picked, rows
from glassgauge.report.text import count
from glassgauge.words.training import TOY

_HEADLINE = ("loss", "features_represented", "dimensions_per_feature", "polysemantic_neurons")


def page(result: Result) -> Page:
    inputs = result.inputs
    return Page(
        title=f"A toy model ({inputs['task']}) at sparsity {inputs['sparsity']:g}",
        finding=_finding(result),
        headline=picked(result, *_HEADLINE, own=TOY),
        sections=[Section("The features", panels=_panels(result), rows=rows(result, TOY))],
        warnings=result.warnings,
        settings=inputs,
    )


def _finding(result: Result) -> str:
    loss, inputs = result.value("loss"), result.inputs
    if loss is None:
        return "There is no model with a finite loss."
    share = loss / result.value("loss_zero_predictor")
    return (
        f"With {count(inputs['hidden'], 'unit')}, this model represents "
        f"{result.value('features_represented')} of {count(inputs['features'], 'feature')}; "
        f"its loss is {loss:.3g}, {share:.1%} of that of always answering 0."
    )


def _panels(result: Result) -> list[Panel]:
    if result.value("loss") is None:
        return []
    if result.inputs["task"] == "absolute":
        reading = (
            "A row with one mark is a monosemantic neuron. Without superposition, each feature "
            "needs two neurons: one for each sign."
        )
        return [
            Panel("What each neuron reads (exact)", reading, partial(plots.plot_neurons, result))
        ]
    panels = [
        Panel(
            "Overlaps (exact)",
            "The diagonal shows which features are kept. Anything off it is interference.",
            partial(plots.plot_overlaps, result),
        ),
        Panel(
            "Dimensionality (exact)",
            "Each dot is a feature. The lines are the shares that regular shapes would give.",
            partial(plots.plot_dimensionality, result),
        ),
    ]
    if result.inputs["hidden"] <= 2:
        reading = "Each arrow is a feature. More arrows than dimensions is superposition."
        panels.insert(
            0, Panel("Feature vectors (exact)", reading, partial(plots.plot_vectors, result))
        )
    return panels
