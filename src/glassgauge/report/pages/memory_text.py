"""The words of the `memory` report: its finding, and what each measure means."""

from glassgauge.core import Result
from glassgauge.report.text import count

GEOMETRY = {
    "dynamics": "The class of the dynamics, from the eigenvalues of W_h.",
    "spectral_radius": "ρ, the size of the largest eigenvalue of W_h.",
    "theta_degrees": "θ, that eigenvalue's angle: the turn from one lag to the next.",
    "k_theta_degrees": "kθ, the turn from the newest feature to the output feature.",
    "memory_window": "The first s from which ‖W_h^s‖ stays at most 0.01.",
    "memory_window_dt": "The same in the units of --dt.",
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
    "capacity_beyond_baseline": "The capacity from lag 1 on, less what the present input predicts.",
    "clock_share": "The share of the state's variance that the step's number alone predicts.",
    "clock_share_of_inputs": "The same for the inputs. Neither part counts as memory.",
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
DYNAMICS = {
    "lyapunov_exponent": "The log growth of a small nudge at each step: above 0 is chaos.",
    "held_input": "The input that was held still in the search for fixed points.",
    "fixed_point_count": "The fixed points that a short search found. Try glassgauge dynamics.",
    "fixed_point_stable": "Whether the state returns to each after a nudge.",
    "fixed_point_radius": "The size of the largest eigenvalue of the Jacobian at each.",
    "fixed_point_time_constant": "The steps in which that mode shrinks, or grows, by a factor e.",
    "fixed_point_time_constant_dt": "The same in the units of --dt.",
}
MEANINGS = GEOMETRY | CAPACITY | LOSS | DYNAMICS


def is_inflated(result: Result) -> bool:
    """Whether correlated inputs, and not just noise, push the total past the number of units."""
    share = result.measures.get("baseline_share")
    if share is None or result.value("capacity_total") <= result.inputs["hidden"]:
        return False
    return bool(share.value > max(2 * share.error, 0.01))


def finding(result: Result) -> str:
    inputs, dynamics = result.inputs, result.value("dynamics")
    total, window = result.value("capacity_total"), result.value("memory_window")
    capacity, clauses = result.measures.get("capacity_total"), []
    is_measured = capacity is not None and capacity.kind == "estimate"
    if dynamics:
        article = "" if dynamics in ("nilpotent", "marginal") else "a "
        clauses.append(f"{_is(result, 'dynamics')} {article}{dynamics}")
    if total is None and is_measured:
        clauses.append("has no memory curve that can be measured")  # Its alarm says why.
    elif total is None:
        clauses.append(f"{_is(result, 'capacity_total')} unstable, so its inputs never fade")
    else:
        about = "about " if is_measured else ""
        noise = f" at noise {inputs['noise']:g}" if inputs.get("noise") else ""
        unit = "input components" if "input_components" in inputs else "inputs"
        beyond = " beyond what the present input predicts" * is_inflated(result)
        held = result.value("capacity_beyond_baseline") if beyond else max(total, 0)
        clauses.append(f"holds {about}{held:.3g} {unit}' worth of its past{beyond}{noise}")
    if window is not None:
        clauses.append(f"forgets within {count(window, 'step')}")
    listed = f"{', '.join(clauses[:-1])} and {clauses[-1]}" if len(clauses) > 1 else clauses[0]
    return f"{subject(result)} {listed}{_cost(result)}.{_caveats(result)}"


def _is(result: Result, name: str) -> str:
    """The verb for a verdict that rounding may have tipped."""
    measure = result.measures.get(name)
    return "may be" if measure and measure.kind == "approximation" else "is"


def subject(result: Result) -> str:
    inputs = result.inputs
    subject = f"this {inputs['hidden']}-unit {inputs.get('cell', inputs['activation'])} network"
    if inputs.get("source") == "recording":
        subject = f"this recording of {count(inputs['hidden'], 'unit')}"
    elif inputs["activation"] is None and "site" in inputs:
        units = count(inputs["hidden"], "unit")
        subject = f"the site {inputs['site']} ({units}) of this {inputs['source']}"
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


def _caveats(result: Result) -> str:
    """Sentences for the finding, on what would make the capacity misleading."""
    sentences = []
    if result.inputs.get("sees_future"):
        sentences.append("It also sees the future, which this curve does not show.")
    share, beyond = result.value("baseline_share"), result.value("capacity_beyond_baseline")
    if is_inflated(result):
        sentences.append(
            f"Correlated inputs push the raw total to {result.value('capacity_total'):.3g}, past "
            "the number of units."
        )
    if share is not None and share > 0.5:
        sentences.append(
            f"Most of that is not memory: the present input alone predicts {share:.0%} of what the "
            f"state says about earlier ones, which leaves {beyond:.3g}."
        )
    if (clock := result.value("clock_share") or 0) > 0.5:
        sentences.append(
            f"The step's number alone predicts {clock:.0%} of the state's variance, and that part "
            "is not counted."
        )
    exponent = result.measures.get("lyapunov_exponent")
    if exponent and exponent.value and exponent.value > 3 * (exponent.error or 0):
        sentences.append(
            "A small nudge to its state grows along these inputs: if that lasts, it is chaotic."
        )
    return "".join(f" {sentence}" for sentence in sentences)
