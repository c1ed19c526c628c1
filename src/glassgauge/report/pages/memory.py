"""The report of `memory`."""

from functools import partial

from glassgauge.core import Result
from glassgauge.report.figures import plots
from glassgauge.report.page import Page, Panel, Section, picked, rows
from glassgauge.report.pages import influence, measured, memory_variables
from glassgauge.report.pages import memory_text as text
from glassgauge.report.pages.modes import modes_section
from glassgauge.words.drawn import MOST_INPUTS
from glassgauge.words.memory import CAPACITY, GEOMETRY, LOSS

_HEADLINE = (
    "loss",
    "capacity_total",
    "capacity_beyond_baseline",
    "clock_share",
    "memory_window",
    "spectral_radius",
    "k_theta_degrees",
    "state_explained_linearly",
    "lyapunov_exponent",
)


def page(result: Result) -> Page:
    if "variables" not in result.measures:
        return _of_the_past(result)
    # With variables, the data may not have served for a memory curve.
    rest = Page(_title(result), "", [], [], result.warnings, result.inputs)
    rest = _of_the_past(result) if "capacity_total" in result.measures else rest
    return memory_variables.leading(rest, result, text.subject(result))


def _title(result: Result) -> str:
    return f"The memory of {result.inputs.get('model') or result.inputs['activations']}"


def _of_the_past(result: Result) -> Page:
    sections = [_geometry(result), _loss(result), _capacity(result)]
    if "baseline_per_lag" in result.measures:  # On a user's data, the curve is the main thing.
        sections.reverse()
    finding = text.finding(result)
    if influence.is_told_by("memory", result):
        # A network with a task, or with formulas, has more to show than an estimate.
        is_first = "baseline_per_lag" in result.measures
        sections.insert(0 if is_first else len(sections), influence.section(result))
        finding = f"{influence.finding(result)} {finding}"
    sections += [measured.dynamics_section(result), modes_section(result)]
    cards = [name for name in _HEADLINE if name != "capacity_total" or not text.is_inflated(result)]
    return Page(
        title=_title(result),
        finding=finding,
        headline=picked(result, *cards),
        sections=[section for section in sections if section.rows],
        warnings=result.warnings,
        settings=result.inputs,
    )


def feature_panels(result: Result) -> list[Panel]:
    """The features and the impulse response, for any result that has them."""
    if "feature_plane" not in result.arrays:
        return []
    kind = result.arrays["feature_plane"].kind
    has_readout = "impulse_response" in result.arrays
    reading = "Each point is the direction wₛ that the input s steps back takes in the state."
    if "input_components" in result.inputs:
        reading += " The inputs here are the leading components of what the network receives."
    if has_readout:
        reading += " The arrow is the read-out, so a point's height is its effect on the output."
    if has_readout and result.inputs["delay"] is not None:
        reading += " The star is the input that is due. Intermediate ones are still to be output,"
        reading += (
            " and historical ones are done with. Ideally the star is at height 1 and the rest at 0"
        )
        reading += ", or in the shade, which the ReLU hides." if _relu(result) else "."
    if result.inputs["hidden"] > 2:
        share = result.value("feature_plane_share")
        reading += f" This plane holds {share:.0%} of the features' squared length."
    if (inputs := result.arrays["feature_plane"].values.shape[1]) > MOST_INPUTS:
        reading += f" Only the first {MOST_INPUTS} of {inputs} inputs are drawn."
    panels = [Panel(f"Feature vectors ({kind})", reading, partial(plots.plot_features, result))]
    if has_readout:
        reading = "How much of the input s steps back reaches the output"
        reading += ", before its ReLU." if _relu(result) else "."
        if result.inputs["delay"] is not None:
            reading += " Whatever reaches it from a lag other than the target's is interference."
        draw = partial(plots.plot_impulse_response, result)
        panels.append(Panel(f"Impulse response ({kind})", reading, draw))
    if "forgetting_lag" in result.measures and result.inputs["hidden"] == 2:
        reading = (
            "A lone input on the neurons' own axes. The ReLU leaves the green quadrant alone, and "
            "erases whatever reaches the red one. The dashes are the read-out."
        )
        draw = partial(plots.plot_privileged_basis, result)
        title = f"The privileged basis ({result.arrays['lone_input_features'].kind})"
        panels.append(Panel(title, reading, draw))
    return panels


def _relu(result: Result) -> bool:
    return bool(result.inputs["readout"] == "relu")


def _geometry(result: Result) -> Section:
    return Section(
        "How the past is laid out",
        "An input's lag s is how many steps ago it came. Its feature is the direction that it "
        "takes in the state. Features that share directions interfere with each other.",
        panels=[*feature_panels(result), *measured.overlap_panels(result)],
        rows=rows(result, GEOMETRY),
    )


def loss_panels(result: Result) -> list[Panel]:
    if result.value("loss") is None:
        return []
    panels = []
    if all(result.value(name) is not None for name in ("loss_task", "loss_composition")):
        reading = (
            "Each bar starts where the last one ended, and they add up to the loss. The dot is an "
            "independent check, from running the network."
        )
        title = f"Loss terms ({result.measures['loss'].kind})"
        panels.append(Panel(title, reading, partial(plots.plot_loss_terms, result)))
    reading = (
        f"The target is 0 up to step {result.inputs['delay']}. After that the loss settles, "
        "if old features fade."
    )
    title = f"Loss along the sequence ({result.measures['loss'].kind})"
    return [*panels, Panel(title, reading, partial(plots.plot_loss_per_step, result))]


def _loss(result: Result) -> Section:
    return Section(
        "What the interference costs", panels=loss_panels(result), rows=rows(result, LOSS)
    )


def capacity_panels(result: Result) -> list[Panel]:
    reading = (
        "Each dot is a mode of the recurrent weights. Near the circle it fades slowly; its angle "
        "is its turn."
    )
    if result.inputs["activation"] != "linear":
        reading = "These are of the recurrent weights alone. The activation changes the dynamics."
    panels = measured.degree_panels(result)
    if "eigenvalues_real" in result.measures or "eigenvalues_real" in result.arrays:
        draw = partial(plots.plot_eigenvalues, result)
        found = result.measures.get("eigenvalues_real") or result.arrays["eigenvalues_real"]
        panels.append(Panel(f"Eigenvalues ({found.kind})", reading, draw))
    if result.value("capacity_per_lag") is not None:
        title = f"Memory curve ({result.measures['capacity_per_lag'].kind})"
        reading = (
            "How well the best linear read-out could recover the input s steps back: 1 is "
            "perfectly. The area, times the number of inputs, is the capacity"
        )
        if "baseline_per_lag" in result.measures:
            reading += ". Correlated inputs give the dashed part for free: only the rest is memory."
        else:
            reading += ", which can't exceed the number of units."
        if "clock_share" in result.measures:
            reading += " What the step's number alone predicts is already out of both."
        panels.insert(0, Panel(title, reading, partial(plots.plot_capacity, result)))
    return panels


def _capacity(result: Result) -> Section:
    return Section(
        "How much it remembers", panels=capacity_panels(result), rows=rows(result, CAPACITY)
    )
