"""What the reports of `memory` and `factors` say of changed inputs."""

from functools import partial

import numpy as np

from glassgauge import plots
from glassgauge.core import Result
from glassgauge.report.page import Panel, Section, rows

MEANINGS = {
    "influence_per_lag": "How far replacing the input s steps back moves a unit: 1 is afresh.",
    "influence_per_lag_exact": "The same by formula, for a linear network.",
    "output_influence_per_lag": "The same for the outputs: what is used, and not only held.",
    "bits_lost_per_lag": "What replacing the token s steps back costs in predicting the next.",
    "influence_grows": "Whether a change is larger at the last lags than at earlier ones.",
}
#: Influence has faded where it stays below this share of its peak.
_FADED = 0.01


def is_measured(result: Result) -> bool:
    return bool(result.value("influence_per_lag"))


def is_told_by(instrument: str, result: Result) -> bool:
    """Where both instruments ran, the first speaks for the influence that they share."""
    return is_measured(result) and result.inputs.get("instruments", [instrument])[0] == instrument


def finding(result: Result) -> str:
    """The sentences that rest on the intervention alone."""
    noun = "token" if _on_tokens(result) else "input"
    state, last = _reach(result, "influence_per_lag"), len(result.value("influence_per_lag")) - 1
    if state is None:
        return f"Replacing one {noun} {_never(result)} the state, up to lag {last:,}."
    sentence = f"Replacing one {noun} moves the state {_span(result, 'influence_per_lag', state)}"
    if result.value("output_influence_per_lag"):
        outputs = _reach(result, "output_influence_per_lag")
        if outputs is None:
            sentence += f", and {_never(result)} the outputs"
        elif outputs == state:
            sentence += ", and so too the outputs"
        else:
            sentence += f", and the outputs {_span(result, 'output_influence_per_lag', outputs)}"
    if not result.value("influence_grows"):
        return f"{sentence}."
    described = "a factor map describes the text" if "r2" in result.measures else ""
    return (
        f"{sentence}. Its influence grows with the lag, as in a chaotic network, so "
        f"{described or 'a memory curve describes what can be read out'} and not the mechanism."
    )


def _on_tokens(result: Result) -> bool:
    return "token_kind" in result.inputs or result.inputs.get("driven_by") == "random tokens"


def _is_noisy(result: Result) -> bool:
    return bool(result.inputs["influence_repeats"] > 1)


def _never(result: Result) -> str:
    return "does not clearly move" if _is_noisy(result) else "does not move"


def _reach(result: Result, name: str) -> int | None:
    """The last lag at which a curve has not faded. Noise must not count as influence."""
    measure = result.measures.get(f"{name}_exact", result.measures[name])
    values = np.nan_to_num(measure.array)
    counts = values > _FADED * values.max()
    if _is_noisy(result):
        counts &= values > 3 * np.array(measure.error, np.float64)
    return int(np.flatnonzero(counts)[-1]) if counts.any() else None


def _span(result: Result, name: str, reach: int) -> str:
    values = result.value(name)
    if reach == len(values) - 1:
        return f"as far as was measured, to lag {reach:,}"
    if _is_noisy(result):
        return f"clearly up to lag {reach:,}"
    if not any(values[reach + 1 :]):
        return f"up to lag {reach:,} only" if reach else "at that step only"
    return f"up to lag {reach:,} (beyond that, by under {_FADED:.0%} of the most)"


def curve_panel(result: Result) -> Panel:
    held = (
        "how well the input can be read out of the state"
        if result.value("capacity_per_lag")
        else "how much of a unit one token explains"
    )
    reading = (
        f"The grey is a correlation: {held}. The colours are causes: how far the average unit "
        "and output move when that one input is replaced. Grey without colour is only correlated, "
        "or held faintly, and what moves the state but no output is held and not used. Bands are "
        "two errors."
    )
    return Panel("Held and used (estimate)", reading, partial(plots.plot_influence, result))


def section(result: Result) -> Section:
    reading = "A row for each live unit, dark where replacing that input moves it."
    if "interaction" in result.measures:
        reading += " Dots mark the two offsets that explain it best, where interaction is measured."
    draw = partial(plots.plot_unit_influence, result)
    panels = [curve_panel(result), Panel("Each unit's influence (estimate)", reading, draw)]
    if result.value("bits_lost_per_lag"):
        reading = "How much worse the prediction gets. Below 0, the true token misled the model."
        panels.append(Panel("Bits lost (estimate)", reading, partial(plots.plot_bits_lost, result)))
    noun = "token" if _on_tokens(result) else "input"
    lead = f"In each of {result.inputs['influence_stretches']:,} stretches, one "
    if "data" not in result.inputs:
        lead += f"{noun} was drawn afresh, and the network was run again."
    else:
        several = result.inputs.get("sequences", result.inputs.get("memory_sequences")) > 1
        origin = "the same step of another sequence" if several else "elsewhere in the data"
        lead += (
            f"{noun} was replaced by one from {origin}, and the network was run again. A replaced "
            f"{noun} is out of context, so the network meets inputs that the data may never hold, "
            "and can move further than it does on the data."
        )
    return Section("What it depends on", lead, panels, rows(result, MEANINGS))
