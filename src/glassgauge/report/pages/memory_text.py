"""The finding of the `memory` report."""

from glassgauge.core import Result
from glassgauge.report.text import capitalised, count, with_and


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
    listed = with_and(clauses)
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
    data = "your data" if str(inputs.get("data")).startswith("<") else inputs.get("data")
    settings = {"data": f"On {data}, ", "random tokens": "On random tokens, "}
    return capitalised(settings.get(inputs.get("driven_by", ""), "") + subject)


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
    total, curve = result.value("capacity_total"), result.value("capacity_per_lag")
    if total and curve and (curve[0] or 0) > 0.95 * total > 0:
        sentences.append("That is the present input, at lag 0: it keeps next to nothing earlier.")
    elif share is not None and share > 0.5:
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
