"""The part of the `factors` report that shows one unit at a time."""

import base64
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from glassgauge.core import Result
from glassgauge.core.typing import Array
from glassgauge.report.page import Widget
from glassgauge.words.drawn import shown_offsets


def text_widget(result: Result) -> Widget:
    listed = result.value("top_combinations") or []
    shows_start = any("∅" in labels for unit in listed for labels in unit or [])
    contexts = (
        " Its highest and lowest values come from all the scored text, each from another stretch, "
        "with the tokens at its offsets underlined. It has not yet read the grey ones."
    )
    return Widget(
        "The text, coloured by a unit (exact), and what drives that unit (estimate)",
        "Each token is coloured by the unit's value just after reading it: orange above its mean "
        "here and blue below. Point at a token to outline those that its offsets reach."
        + (contexts if "context_tokens" in result.arrays else "")
        + (" ∅ stands for a place before the start of a sequence." if shows_start else ""),
        "unit_text",
        partial(_widget_data, result),
    )


def _widget_data(result: Result) -> dict[str, Any]:
    arrays, errors = result.arrays, result.measures["r2"].error
    values = np.nan_to_num(arrays["excerpt_values"].values.astype(np.float64), posinf=0, neginf=0)
    dependence, combinations = result.value("dependence"), result.value("top_combinations")
    numbers = result.inputs.get("unit_numbers") or range(values.shape[1])
    scored, offsets, units = _scored(result), shown_offsets(result), []
    for unit, r2 in enumerate(result.value("r2")):
        if r2 is None:
            continue
        mean = values[scored, unit].mean()
        reach = np.abs(values[scored, unit] - mean).max() or 1.0
        levels = np.rint(127 * np.clip((values[:, unit] - mean) / reach, -1, 1)).astype(np.int8)
        drivers = (arrays[f"combination_{n}"].values[unit] for n in ("mean", "count", "share"))
        units.append(
            {
                "unit": numbers[unit],
                "r2": r2,
                "error": errors[unit] if errors else None,
                "offsets": offsets[unit],
                "dependence": dependence[unit] if dependence else None,
                "mean": mean,
                "reach": reach,
                "levels": base64.b64encode(levels.tobytes()).decode(),
                "drivers": list(
                    zip(combinations[unit] if combinations else [], *drivers, strict=False)
                ),
                "contexts": _contexts(result, unit) if "context_tokens" in arrays else [],
            }
        )
    return {
        "labels": arrays["excerpt_labels"].values,
        "starts": np.flatnonzero(arrays["excerpt_starts"].values),
        "scored": base64.b64encode(scored.tobytes()).decode(),
        "units": sorted(units, key=lambda entry: -entry["r2"]),
    }


def _scored(result: Result) -> Array:
    """The places that set the colours. A transformer's first token would outshine all others."""
    starts = result.arrays["excerpt_starts"].values
    places = np.arange(len(starts))
    depth = places - np.maximum.accumulate(places * starts)
    scored = depth >= (result.inputs["washout"] if result.inputs.get("context") else 0)
    return np.asarray(scored if scored.any() else ~scored)


def _contexts(result: Result, unit: int) -> list[list[Any]]:
    """For each extreme and context: its value, its position, and its text as (role, text)."""
    labels, offsets = (result.arrays[f"context_{n}"].values for n in ("labels", "offsets"))
    reached = set(result.value("offsets")[unit])
    roles = [
        "later" if offset < 0 else "now" if offset == 0 else "reached" if offset in reached else ""
        for offset in offsets.tolist()
    ]

    def stretches(indices: Array) -> list[tuple[str, str]]:
        found: list[tuple[str, str]] = []
        owed = ""  # A character of several tokens is written at its last, and has any one's role.
        for role, index in zip(roles, indices.tolist(), strict=True):
            owed = "now" if "now" in (owed, role) else owed or role
            if index < 0 or labels[index]:
                found += [(owed, str(labels[index]))] * (index >= 0)
                owed = ""
        joined = groupby(found, key=itemgetter(0))
        return [(role, "".join(text for _, text in own)) for role, own in joined]

    values, positions, tokens = (
        result.arrays[f"context_{name}"].values[unit] for name in ("values", "positions", "tokens")
    )
    return [
        [
            (float(f"{value:.3g}"), at, stretches(own))
            for value, at, own in zip(*extreme, strict=True)
        ]
        for extreme in zip(values, positions, tokens, strict=True)
    ]
