"""The report of `memory`."""

from functools import partial

from glassgauge import plots
from glassgauge.core import Result
from glassgauge.plots.features import MOST_INPUTS
from glassgauge.report.page import Page, Panel, Section, rows
from glassgauge.report.text import count
from glassgauge.workflows.views import measured

GEOMETRY = {
    "dynamics": "The class of the dynamics, from the eigenvalues of W_h.",
    "spectral_radius": "ρ, the size of the largest eigenvalue of W_h.",
    "theta_degrees": "θ, that eigenvalue's angle: the turn from one lag to the next.",
    "k_theta_degrees": "kθ, the turn from the newest feature to the output feature.",
    "memory_window": "The first s from which ‖W_h^s‖ stays at most 0.01.",
    "impulse_response": "a_s, the read-out's response to the input s steps back.",
    "feature_norms": "The length of w_s at each lag.",
    "feature_dimensionality": "Each feature's share of a dimension: 1 if it has its own.",
    "feature_interference": "Of the variance along a feature, the share that others put there.",
    "dimensionality_per_input": "The dimensions that each input takes, over all its lags.",
    "half_space_share": "The share of a lone input's features, by length, that the ReLU hides.",
    "positive_orthant_share": "The share of them that the ReLU recurrence leaves untouched.",
    "forgetting_lag": "The lag at which nothing at all is left of a lone input, if there is one.",
    "state_explained_linearly": "The share of the state's variance that the features explain.",
}
CAPACITY = {
    "capacity_total": "The capacity summed over all lags and inputs.",
    "capacity_per_lag": "The R² of the best linear read-out of lag s, summed over inputs.",
    "capacity_per_input": "Each input's capacity, summed over lags.",
    "baseline_per_lag": "The R² for that input from the present input alone, with no memory.",
    "baseline_share": "The share of the capacity from lag 1 on that the baseline accounts for.",
    "capacity_beyond_baseline": "The capacity from lag 1 on that it does not account for.",
    "capacity_per_degree": "The capacity for polynomials of the inputs of degree 1, 2 and 3.",
    "controllable_rank": "The dimensions that the inputs reach: the total without noise.",
}
LOSS = {
    "loss": "The expected squared error, averaged over the sequence.",
    "loss_sampled": "The same from running the network on random sequences.",
    "loss_zero_predictor": "The loss of always answering 0.",
    "loss_sparse_approximation": "The loss if no two inputs were ever in the state together.",
    "overlap_probability": "The chance that two or more are within the memory window.",
    "sparse_enough_from": "From this sparsity on, that chance is at most 1%.",
    "loss_task": "From the output feature missing its target of 1.",
    "loss_projection": "From other features leaking into the read-out.",
    "loss_mean_correction": "From other features standing in for the input's mean.",
    "loss_composition": "From features that are active together.",
    "loss_bias": "What the biases add.",
    "interference_temporal": "Projection from an output's own input, at other lags.",
    "interference_spatial": "Projection from other inputs, at the target's lag.",
    "interference_mixed": "Projection from other inputs, at other lags.",
    "loss_limit": "The loss for very long sequences.",
    "optimal_bias": "The output bias that gives the least loss.",
    "loss_at_optimal_bias": "The loss with that bias.",
}
MEANINGS = GEOMETRY | CAPACITY | LOSS | measured.DYNAMICS
_HEADLINE = (
    "loss",
    "capacity_total",
    "capacity_beyond_baseline",
    "memory_window",
    "spectral_radius",
    "k_theta_degrees",
    "state_explained_linearly",
    "lyapunov_exponent",
)


def page(result: Result) -> Page:
    sections = [_geometry(result), _loss(result), _capacity(result)]
    if "baseline_per_lag" in result.measures:  # On a user's data, the curve is the main thing.
        sections.reverse()
    sections.append(measured.dynamics_section(result))
    return Page(
        title=f"The memory of {result.inputs['model']}",
        finding=finding(result),
        headline=rows(result, MEANINGS, *_HEADLINE),
        sections=[section for section in sections if section.rows],
        warnings=result.warnings,
        settings=result.inputs,
    )


def finding(result: Result) -> str:
    inputs, dynamics = result.inputs, result.value("dynamics")
    total, window = result.value("capacity_total"), result.value("memory_window")
    clauses = []
    if dynamics:
        article = "" if dynamics in ("nilpotent", "marginal") else "a "
        clauses.append(f"is {article}{dynamics}")
    if total is None:
        clauses.append("is unstable, so its inputs never fade")
    else:
        about = "about " if result.measures["capacity_total"].kind == "estimate" else ""
        noise = f" at noise {inputs['noise']:g}" if inputs.get("noise") else ""
        unit = "input components" if "input_components" in inputs else "inputs"
        clauses.append(f"holds {about}{max(total, 0):.3g} {unit}' worth of its past{noise}")
    if window is not None:
        clauses.append(f"forgets within {count(window, 'step')}")
    listed = f"{', '.join(clauses[:-1])} and {clauses[-1]}" if len(clauses) > 1 else clauses[0]
    return f"{_subject(result)} {listed}{_cost(result)}.{measured.caveats(result)}"


def _subject(result: Result) -> str:
    inputs = result.inputs
    subject = f"this {inputs['hidden']}-unit {inputs.get('cell', inputs['activation'])} network"
    if inputs.get("layers", 1) > 1:
        subject = f"layer {inputs['studied_layer']} of {subject}"
    if inputs.get("studied_state") == "c":
        subject = f"the cell state of {subject}"
    settings = {"data": f"On {inputs.get('data')}, ", "random tokens": "On random tokens, "}
    subject = settings.get(inputs.get("driven_by", ""), "") + subject
    return subject[0].upper() + subject[1:]


def _cost(result: Result) -> str:
    loss, zero = result.value("loss"), result.value("loss_zero_predictor")
    if loss is None or not zero:
        return ""
    share = f"{loss / zero:.0%} of" if loss < 2 * zero else f"{loss / zero:.3g} times"
    task = f"the {result.inputs['delay']}-delay task"
    if loss < 1e-9 * zero:
        return f"; it solves {task}"
    return f"; on {task} its loss is {loss:.3g}, {share} that of always answering 0"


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
        reading += " Ideally the star is at height 1 and the rest at 0"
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
        panels.append(Panel("The privileged basis (exact)", reading, draw))
    return panels


def _relu(result: Result) -> bool:
    return bool(result.inputs["readout"] == "relu")


def _geometry(result: Result) -> Section:
    return Section(
        "How the past is laid out",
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
        panels.append(Panel("Loss terms (exact)", reading, partial(plots.plot_loss_terms, result)))
    reading = (
        f"The target is 0 up to step {result.inputs['delay']}. After that the loss settles, "
        "if old features fade."
    )
    title = f"Loss along the sequence ({result.measures['loss'].kind})"
    return [*panels, Panel(title, reading, partial(plots.plot_loss_per_step, result))]


def _loss(result: Result) -> Section:
    return Section("What the crowding costs", panels=loss_panels(result), rows=rows(result, LOSS))


def capacity_panels(result: Result) -> list[Panel]:
    reading = "Each dot is a mode of W_h. Near the circle it fades slowly; its angle is its turn."
    if result.inputs["activation"] != "linear":
        reading = "These describe W_h alone. The activation changes the network's own dynamics."
    panels = measured.degree_panels(result)
    if "eigenvalues_real" in result.measures or "eigenvalues_real" in result.arrays:
        draw = partial(plots.plot_eigenvalues, result)
        panels.append(Panel("Eigenvalues (exact)", reading, draw))
    if result.value("capacity_per_lag") is not None:
        title = f"Memory curve ({result.measures['capacity_per_lag'].kind})"
        reading = (
            "How well the best linear read-out could recover the input s steps back: 1 is "
            "perfectly. The area is the capacity"
        )
        if "baseline_per_lag" in result.measures:
            reading += ". Correlated inputs give the dashed part for free: only the rest is memory."
        else:
            reading += ", which can't exceed the number of units."
        panels.insert(0, Panel(title, reading, partial(plots.plot_capacity, result)))
    return panels


def _capacity(result: Result) -> Section:
    return Section(
        "How much it remembers", panels=capacity_panels(result), rows=rows(result, CAPACITY)
    )
