"""The part of the `factors` report that shows one unit at a time."""

import base64
from functools import partial
from typing import Any

import numpy as np

from glassgauge.core import Result
from glassgauge.plots.factors import shown_offsets
from glassgauge.report.page import Widget


def text_widget(result: Result) -> Widget:
    listed = result.value("top_combinations") or []
    shows_start = any("∅" in labels for unit in listed for labels in unit or [])
    return Widget(
        "The text, coloured by a unit (exact), and what drives that unit (estimate)",
        "Each token is coloured by the unit's value just after reading it: orange above its mean "
        "here and blue below. Point at a token to outline those that its offsets reach."
        + (" ∅ stands for a place before the start of a sequence." if shows_start else ""),
        "unit_text",
        partial(_widget_data, result),
    )


def _widget_data(result: Result) -> dict[str, Any]:
    arrays, errors = result.arrays, result.measures["r2"].error
    values = np.nan_to_num(arrays["excerpt_values"].values.astype(np.float64), posinf=0, neginf=0)
    dependence, combinations, units = (
        result.value("dependence"),
        result.value("top_combinations"),
        [],
    )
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
                "offsets": shown_offsets(result)[unit],
                "dependence": dependence[unit] if dependence else None,
                "mean": mean,
                "reach": reach,
                "levels": base64.b64encode(levels.tobytes()).decode(),
                "drivers": list(
                    zip(combinations[unit] if combinations else [], *drivers, strict=False)
                ),
            }
        )
    return {
        "labels": arrays["excerpt_labels"].values,
        "starts": np.flatnonzero(arrays["excerpt_starts"].values),
        "units": sorted(units, key=lambda entry: -entry["r2"]),
    }
