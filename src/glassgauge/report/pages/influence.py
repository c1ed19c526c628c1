"""What the reports of `memory` and `factors` say of changed inputs."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from glassgauge.core import Measure, Result
from glassgauge.report.figures import plots
from glassgauge.report.page import Panel, Section, rows
from glassgauge.report.text import count
from glassgauge.words.influence import INFLUENCE

#: Influence has faded where it stays below this share of its peak.
_FADED = 0.01
#: Many faint lags add up, so "mainly" also covers this share of the curve's sum.
_MAINLY = 0.9
#: A unit with this much influence, after the mean has faded, is worth a mention.
_STRONG = 0.1
_LOW_COVERAGE = 0.8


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
    # The aside at the end is about the shorter span.
    ordered = sorted(spans.items(), key=lambda item: not item[1].startswith("as far"))
    clauses = [f"moves {part} {span}" if span else f"{never} {part}" for part, span in ordered]
    sentence = f"Replacing one {_noun(result)} {', and '.join(clauses)}"
    asides = []
    if not any(span.startswith("as far") for span in spans.values()):
        asides.append(f"measured to lag {_last_lag(result.measures['influence_per_lag']):,}")
    if any(span.startswith("mainly") for span in spans.values()):
        asides.append(f"later lags have under {_FADED:.0%} of the peak")
    sentence += f" ({'; '.join(asides)})." if asides else "."
    sentence = " ".join([sentence, *_exceptions(result)])
    if not result.value("influence_grows"):
        return sentence
    if (result.value("lyapunov_exponent") or 0) < 0 or "influence_per_lag_exact" in result.measures:
        return f"{sentence} Its influence grows with the lag, though the network is not chaotic."
    described = "a factor map describes the text" if "r2" in result.measures else ""
    return (
        f"{sentence} Its influence grows with the lag, as in a chaotic network, so "
        f"{described or 'a memory curve describes what can be read out'} and not the mechanism."
    )


def of_past_by_site(result: Result, parts: Mapping[str, Result]) -> tuple[str, Measure] | None:
    """Among several sites, each one's influence summed over the lags from 1, and its name."""
    if "site_influence" not in result.arrays:
        return None
    curves = result.arrays["site_influence"].values
    # Sites are compared on the same lags: those that all the measured ones have.
    measured = np.isfinite(curves).any(axis=1)
    lags = np.flatnonzero(np.isfinite(curves[measured]).all(axis=0))
    if not len(lags := lags[lags > 0]):
        return None
    errors = np.zeros(len(curves))
    for place, part in enumerate(parts.values()):
        if is_measured(part):  # The lags share their changes, so their errors may all add up.
            errors[place] = np.array(part.measures["influence_per_lag"].error, float)[lags].sum()
    what = f"The influence of earlier inputs, summed over lags 1 to {lags[-1]:,},"
    return what, Measure(curves[:, lags].sum(axis=1), "estimate", errors, ("site",))


def growth_by_site(parts: Mapping[str, Result]) -> list[str]:
    growing = [site for site, part in parts.items() if part.value("influence_grows")]
    where = "every site" if len(growing) == len(parts) else ", ".join(growing)
    return [f"Influence grows with the lag at {where}."] * bool(growing)


def _noun(result: Result) -> str:
    on_tokens = "token_kind" in result.inputs or result.inputs.get("driven_by") == "random tokens"
    return "token" if on_tokens else "input"


def _is_noisy(result: Result) -> bool:
    return bool(result.inputs["influence_repeats"] > 1)


def _exceptions(result: Result) -> list[str]:
    """What the mean hides: units that reach further than it does, and units that nothing moved."""
    values, errors = (result.arrays[f"unit_influence{end}"].values for end in ("", "_error"))
    live, sentences = np.isfinite(values).any(axis=1), []
    of_live = f"of {count(int(live.sum()), 'live unit')}"
    reach = _reach(result, "influence_per_lag")
    late = (values - 2 * errors > _STRONG) & (np.arange(values.shape[1]) > reach)
    if units := int(late.any(axis=1).sum()):
        furthest = np.flatnonzero(late.any(axis=0))[-1]
        sentences.append(
            f"It still moves {units:,} {of_live} strongly, as late as lag {furthest:,}."
        )
    unmoved = []
    if units := int(np.sum(live & ~(values > 0).any(axis=1))):
        unmoved.append(f"{units:,} {of_live}")
    if (curve := result.value("output_influence_per_lag")) and not any(curve):
        unmoved.append("the outputs")
    if unmoved and not _is_noisy(result):
        sentences.append(f"Something that was not changed drives {' and '.join(unmoved)}.")
    return sentences


def _curve(result: Result, name: str) -> Measure:
    return result.measures.get(f"{name}_exact", result.measures[name])


def _last_lag(curve: Measure) -> int:
    return int(np.flatnonzero(np.isfinite(curve.array)).max(initial=0))


def _reach(result: Result, name: str) -> int:
    """The last lag at which a curve has not faded, or −1 where it is 0 throughout."""
    measure = _curve(result, name)
    # The start of a short sequence cuts a curve down, and that is no fading.
    coverage = result.arrays.get("influence_coverage")
    share = coverage.values if coverage is not None else 1.0
    values = np.nan_to_num(measure.array) / share
    errors = np.nan_to_num(np.array(measure.error or 0, np.float64)) / share
    if _is_noisy(result):
        lasts = values > 3 * errors
    else:  # Without noise any movement is real, and the doubt is whether it has faded.
        # What is left at the last lag may go on for as long again.
        last = _last_lag(measure)
        onward = np.cumsum(values[::-1])[::-1]
        onward[: last + 1] += last * values[last]
        lasts = (values + 2 * errors > _FADED * values.max()) | (onward > (1 - _MAINLY) * onward[0])
    return int(np.flatnonzero(lasts).max(initial=-1))


def _span(result: Result, name: str) -> str:
    """The lags over which a curve lasts, or nothing where it is 0 throughout."""
    measure, reach = _curve(result, name), _reach(result, name)
    if reach < 0:
        return ""
    if reach == _last_lag(measure):
        return f"as far as was measured, to lag {reach:,}"
    within = f"up to lag {reach:,}" if reach else "at that step"
    if _is_noisy(result):
        return f"clearly {within}"
    return f"mainly {within}" if any(measure.value[reach + 1 :]) else f"{within} only"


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
    coverage = result.arrays.get("influence_coverage")
    if coverage is not None and coverage.values[-1] < _LOW_COVERAGE:
        reading += " The colours also fall because few steps have so long a past in their sequence."
    return Panel("Held and used (estimate)", reading, partial(plots.plot_influence, result))


def bits_panels(result: Result) -> list[Panel]:
    if not result.value("bits_lost_per_lag"):
        return []
    reading = (
        "How much worse the prediction gets. Below 0, the true token misled the model. The band "
        "is two errors."
    )
    return [Panel("Bits lost (estimate)", reading, partial(plots.plot_bits_lost, result))]


def section(result: Result) -> Section:
    reading = "A row for each live unit, dark where replacing that input moves it."
    if "interaction" in result.measures:
        reading += " Dots mark the two offsets that explain it best, where interaction is measured."
    draw = partial(plots.plot_unit_influence, result)
    panels = [curve_panel(result), Panel("Each unit's influence (estimate)", reading, draw)]
    panels += bits_panels(result)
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
    return Section("What it depends on", lead, panels, rows(result, INFLUENCE))
