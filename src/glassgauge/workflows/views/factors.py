"""The report of `factors`."""

import base64
from collections import Counter
from functools import partial
from typing import Any

import numpy as np

from glassgauge.core import Result
from glassgauge.plots import factors as plots
from glassgauge.report.page import Page, Panel, Section, Widget, rows
from glassgauge.report.text import count

CONTROLS = {
    "mean_r2": "The share of a unit's variance that its best offsets explain, averaged.",
    "mean_r2_future": "The same from future tokens, which the unit can't have seen.",
    "mean_r2_untrained": "The same for an untrained network of this shape and weight scale.",
    "mean_r2_position": "The same from the place in the sequence alone. --washout removes it.",
    "mean_r2_in_sample": "Those offsets, scored on the text that they were fitted to: too high.",
    "mean_omega_squared": "ω²: the in-sample figure less what that many cells give by chance.",
    "units_above_80_percent": "Units with an R² of at least 0.8.",
    "dead_units": "Units that are constant on this text. The means leave them out.",
    "positions": "Positions that were scored.",
    "bits_per_token": "The model's cost of predicting the next token of this text.",
}
LADDER = {
    "mean_r2_single": "The best single token.",
    "mean_r2_additive": "The chosen tokens, with their separate effects added.",
    "mean_r2_per_order": "The best table of one token, of two, and so on.",
    "conjunction_units": "Units whose table clearly beats every sum of effects.",
    "additive_units": "Units that clearly need several tokens, with no clear interaction.",
    "one_token_units": "Units for which further tokens add nothing clear.",
    "unexplained_units": "Units that these offsets do not clearly explain.",
}
TANH = {
    "margin": "The mean size of the pre-activations.",
    "saturated_share": "The share of states of size 0.95 or more.",
    "recurrent_weight_std": "The standard deviation of W_h.",
    "dominant_share": "How often the input and the top recurrent term make over half the sum.",
    "dominant_sign_share": "How often those two terms give the sum's sign. Chance is 0.5.",
    "mean_snr": "A unit's two largest recurrent weights over the norm of the rest, averaged.",
    "gaussian_r2_claimed": "What the note says that its Gaussian model gives at this width.",
    "gaussian_r2_printed": "What its equation 7 gives.",
    "gaussian_r2_corrected": "The corrected formula.",
    "gaussian_r2_simulated": "What the model does give.",
    "fixed_point_distance": "mean_r2 less the corrected prediction.",
    "fixed_point_distance_printed": "mean_r2 less equation 7.",
    "fixed_point_distance_claimed": "mean_r2 less the claimed value.",
    "super_weight_share": "The largest share of units whose top weight comes from one unit.",
    "super_weight_unit": "That unit.",
}
MEANINGS = CONTROLS | LADDER | TANH
_HEADLINE = ("mean_r2", "mean_r2_future", "mean_r2_untrained", "mean_r2_additive", "dead_units")
_CONTROL_NAMES = {
    "future": "future tokens score",
    "untrained": "an untrained twin scores",
    "position": "the position in the sequence alone scores",
}
_TOKENS = (
    "One past token explains",
    *(f"{n} past tokens explain" for n in ("Two", "Three", "Four")),
)


def page(result: Result) -> Page:
    sections = [_controls(result), _map(result), _ladder(result), _text(result), _theory(result)]
    if result.value("mean_r2") is None:
        sections = [Section("No live units", rows=rows(result, CONTROLS))]
    headline = rows(result, MEANINGS, *_HEADLINE)
    return Page(
        title=f"The factor map of {result.inputs.get('model') or result.inputs['activations']}",
        finding=finding(result),
        headline=[row for row in headline if row.measure.value is not None],
        sections=[
            section for section in sections if section.rows or section.widgets or section.panels
        ],
        warnings=result.warnings,
        settings=result.inputs,
    )


def finding(result: Result) -> str:
    r2, order = result.value("mean_r2"), result.inputs["order"]
    if r2 is None:
        return "Every unit is constant on this text, so there is nothing to explain."
    near = result.value("controls_near")
    scores = {
        name: f"{words} {score:.2f}"
        for name, words in _CONTROL_NAMES.items()
        if (score := result.value(f"mean_r2_{name}")) is not None
    }
    sentences = []
    if near:
        sentences.append(
            f"Caution, a control comes near this result: {' and '.join(scores[n] for n in near)} "
            f"against its {r2:.2f}, so the figure alone does not show "
            + ("what was learnt." if near == ["untrained"] else "that units depend on the past.")
        )
    how = "held out" if result.inputs["protocol"] == "heldout" else "in sample"
    share = f"{r2:.0%}" if r2 >= 0.005 else "none"
    rest = ", and ".join(text for name, text in scores.items() if name not in near)
    sentences.append(
        f"{_TOKENS[order - 1]} {share} of the average unit's variance, {how}"
        + (f"; {rest.replace('-0.00', '0.00')}." if rest else ".")
    )
    if not result.inputs["controls"]:
        sentences.append("No controls were run.")
    if order > 1 and (found := result.value("conjunction_units")) is not None:
        live = result.inputs["units"] - result.value("dead_units")
        verb = "is a true conjunction" if found == 1 else "are true conjunctions"
        sentences.append(f"Of {count(live, 'live unit')}, {found or 'none'} {verb}.")
    return " ".join(sentences)


def controls_panel(result: Result) -> Panel:
    return Panel(
        "The result beside its controls (estimate)",
        "Bars are means and dots are units. Future tokens show what the text's own regularity "
        "gives, and the twin what the architecture gives. A control turns red from 80% of the "
        "result.",
        partial(plots.plot_controls, result),
    )


def _controls(result: Result) -> Section:
    panels = [controls_panel(result)]
    if result.inputs["order"] > 1:
        reading = "A conjunction must beat addition, so only the last step can be interaction."
        if result.inputs["protocol"] == "original":
            reading = "In sample, a table always beats a sum, because it has more cells to fit."
        panels.append(Panel("The ladder (estimate)", reading, partial(plots.plot_ladder, result)))
    return Section("How much the past explains", panels=panels, rows=rows(result, CONTROLS))


def map_panels(result: Result) -> list[Panel]:
    reading = "A row for each live unit. Dots mark the offsets that explain it best together."
    panels = [Panel("Single offsets (estimate)", reading, partial(plots.plot_factor_map, result))]
    if result.inputs["order"] > 1:
        reading = "The same rows. An offset that matters only beside another shows up here."
        draw = partial(plots.plot_pair_gain_map, result)
        panels.append(Panel("What a second offset adds (estimate)", reading, draw))
    return panels


def _map(result: Result) -> Section:
    chosen = Counter(tuple(offsets) for offsets in result.value("offsets") if offsets)
    common = "; ".join(
        f"{' & '.join(map(str, offsets))} ({count(units, 'unit')})"
        for offsets, units in chosen.most_common(5)
    )
    return Section("Which offsets", f"The commonest choices: {common}.", map_panels(result))


def _ladder(result: Result) -> Section:
    if result.inputs["order"] == 1:
        return Section("")
    panel = Panel(
        "Joint against added effects (estimate)",
        "A dot for each unit. Held out, a unit is called a conjunction if it is clearly above the "
        "line, and stays there once the added effects of other offsets are removed.",
        partial(plots.plot_conjunctions, result),
    )
    return Section("Conjunctions", panels=[panel], rows=rows(result, LADDER))


def text_widget(result: Result) -> Widget:
    return Widget(
        "The text, coloured by a unit (exact), and what drives that unit (estimate)",
        "Each token is coloured by the unit's value just after reading it: orange above its mean "
        "here and blue below. Point at a token to outline those that its offsets reach. "
        "∅ stands for a place before the start of a sequence.",
        "unit_text",
        partial(_widget_data, result),
    )


def _text(result: Result) -> Section:
    return Section("One unit at a time", widgets=[text_widget(result)])


def _widget_data(result: Result) -> dict[str, Any]:
    arrays, errors = result.arrays, result.measures["r2"].error
    values = np.nan_to_num(arrays["excerpt_values"].values.astype(np.float64), posinf=0, neginf=0)
    dependence, units = result.value("dependence"), []
    for unit, r2 in enumerate(result.value("r2")):
        if r2 is None:
            continue
        mean = values[:, unit].mean()
        reach = np.abs(values[:, unit] - mean).max() or 1.0
        levels = np.rint(127 * (values[:, unit] - mean) / reach).astype(np.int8)
        drivers = (arrays[f"combination_{n}"].values[unit] for n in ("mean", "count", "share"))
        units.append(
            {
                "unit": unit,
                "r2": r2,
                "error": errors[unit] if errors else None,
                "offsets": result.value("offsets")[unit],
                "dependence": dependence[unit] if dependence else None,
                "mean": mean,
                "reach": reach,
                "levels": base64.b64encode(levels.tobytes()).decode(),
                "drivers": list(
                    zip(result.value("top_combinations")[unit], *drivers, strict=False)
                ),
            }
        )
    return {
        "labels": arrays["excerpt_labels"].values,
        "starts": np.flatnonzero(arrays["excerpt_starts"].values),
        "units": sorted(units, key=lambda entry: -entry["r2"]),
    }


def _theory(result: Result) -> Section:
    panels = []
    if result.value("mean_snr") is not None:
        reading = (
            "If the theory described this network, the measured dots would lie on the model's. "
            "The model conditions on two hidden units, and the measurement on tokens."
        )
        draw = partial(plots.plot_gaussian_prediction, result)
        panels.append(Panel("The Gaussian model (approximation)", reading, draw))
    return Section(
        "Saturation and the “fixed point”",
        "These are the quantities of the note “The Conjunction Invariant”, by Claude and MJC.",
        panels,
        rows(result, TANH) if "saturated_share" in result.measures else [],
    )
