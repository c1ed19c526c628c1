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
    curves = {"the state": "influence_per_lag", "the outputs": "output_influence_per_lag"}
    spans = {part: _span(result, name) for part, name in curves.items() if result.value(name)}
    never = "does not clearly move" if _is_noisy(result) else "does not move"
    if len(set(spans.values())) == 1:
        spans = {(" and " if spans["the state"] else " or ").join(spans): spans["the state"]}
    clauses = [
        f"moves {part} {span}" if span else f"{never} {part}" for part, span in spans.items()
    ]
    sentence = f"Replacing one {_noun(result)} {', and '.join(clauses)}"
    if not any(spans.values()):
        sentence += f", up to lag {len(result.value('influence_per_lag')) - 1:,}"
    if any(span.startswith("mainly") for span in spans.values()):
        sentence += f" (later lags have under {_FADED:.0%} of the peak)"
    if not result.value("influence_grows"):
        return f"{sentence}."
    described = "a factor map describes the text" if "r2" in result.measures else ""
    return (
        f"{sentence}. Its influence grows with the lag, as in a chaotic network, so "
        f"{described or 'a memory curve describes what can be read out'} and not the mechanism."
    )


def _noun(result: Result) -> str:
    on_tokens = "token_kind" in result.inputs or result.inputs.get("driven_by") == "random tokens"
    return "token" if on_tokens else "input"


def _is_noisy(result: Result) -> bool:
    return bool(result.inputs["influence_repeats"] > 1)


def _span(result: Result, name: str) -> str:
    """The lags over which a curve lasts, or nothing where it is 0 throughout."""
    measure = result.measures.get(f"{name}_exact", result.measures[name])
    values = np.nan_to_num(measure.array)
    errors = np.nan_to_num(np.array(measure.error or 0, np.float64))
    # Without noise any movement is real, and the doubt is whether it has faded.
    lasts = (
        values > 3 * errors if _is_noisy(result) else values + 2 * errors > _FADED * values.max()
    )
    if not lasts.any():
        return ""
    reach = int(np.flatnonzero(lasts)[-1])
    if reach == np.flatnonzero(np.isfinite(measure.array))[-1]:
        return f"as far as was measured, to lag {reach:,}"
    within = f"up to lag {reach:,}" if reach else "at that step"
    if _is_noisy(result):
        return f"clearly {within}"
    return f"mainly {within}" if values[reach + 1 :].any() else f"{within} only"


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
    noun = _noun(result)
    lead = f"In each of {result.inputs['influence_stretches']:,} stretches, one "
    if "data" not in result.inputs:
        lead += f"{noun} was drawn afresh, and the network was run again."
    else:
        several = result.inputs.get("sequences", result.inputs.get("memory_sequences", 1)) > 1
        origin = "the same step of another sequence" if several else "elsewhere in the data"
        lead += (
            f"{noun} was replaced by one from {origin}, and the network was run again. A replaced "
            f"{noun} is out of context, so the network meets inputs that the data may never hold, "
            "and can move further than it does on the data."
        )
    return Section("What it depends on", lead, panels, rows(result, MEANINGS))
