"""The report of `train delay`."""

from functools import partial

from glassgauge.core import Result
from glassgauge.report.figures import plots
from glassgauge.report.page import Page, Panel, Section, picked, rows
from glassgauge.report.pages import memory
from glassgauge.report.text import count
from glassgauge.words.training import DELAY

_HEADLINE = ("loss", "top_k_theta_degrees", "top_spectral_radius", "dead_runs", "diverged_runs")


def page(result: Result) -> Page:
    sections = [Section("The population", panels=_panels(result), rows=rows(result, DELAY))]
    if best := memory.feature_panels(result):
        text = "For its loss terms and capacity, run glassgauge memory on model.safetensors."
        sections.append(Section("The best run", text, best))
    if "recorded_step" in result.arrays:
        sections.append(Section("How the best run learnt", panels=_learning_panels(result)))
    inputs = result.inputs
    return Page(
        title=f"Training on the {inputs['delay']}-delay task at sparsity {inputs['sparsity']:g}",
        finding=_finding(result),
        headline=picked(result, *_HEADLINE, own=DELAY),
        sections=sections,
        warnings=result.warnings,
        settings=inputs,
    )


def _finding(result: Result) -> str:
    runs, loss = count(result.inputs["models"], "run"), result.value("loss")
    if loss is None:
        return f"Of {runs}, none ended with a finite loss."
    return (
        f"The best of {runs} has loss {loss:.3g}, "
        f"{loss / result.value('loss_zero_predictor'):.0%} of that of always answering 0; "
        f"in the top 1%, the delay spans kθ = {result.value('top_k_theta_degrees'):.0f}° "
        f"and the spectral radius is ρ = {result.value('top_spectral_radius'):.3f}."
    )


def _panels(result: Result) -> list[Panel]:
    if result.value("loss") is None:
        return []
    return [losses_panel(result), solutions_panel(result)]


def _learning_panels(result: Result) -> list[Panel]:
    panels = [
        Panel(
            "Loss along the run",
            "Solid lines are exact, and the dots are sampled. The loss tends to fall in stages, "
            "each a change of geometry.",
            partial(plots.plot_learning_loss, result),
        ),
        Panel(
            "Impulse response along the run",
            "Each line is one lag's effect on the output. Only the red one is wanted.",
            partial(plots.plot_learning_response, result),
        ),
        Panel(
            "Features along the run",
            "The read-out points up in each frame, and each has its own scale.",
            partial(plots.plot_learning_geometry, result),
        ),
    ]
    if result.inputs["bias"] and "recorded_optimal_bias" in result.arrays:
        reading = "The best bias is exact, for the other weights as they are at that step."
        panels.append(
            Panel("Bias along the run", reading, partial(plots.plot_learning_bias, result))
        )
    return panels


def losses_panel(result: Result) -> Panel:
    return Panel(
        f"Where the runs ended ({result.arrays['run_loss'].kind})",
        "Each plateau is a solution that many runs found. Runs on or above the dashes are dead.",
        partial(plots.plot_population_losses, result),
    )


def solutions_panel(result: Result) -> Panel:
    return Panel(
        f"The solutions that {count(result.inputs['models'], 'run')} found",
        "Each dot is a run, and each column of dots is one way to lay out the past. "
        "The lowest column wins.",
        partial(plots.plot_population_geometry, result),
    )
