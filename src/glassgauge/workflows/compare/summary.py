"""The stored analyses as one result, and as a CSV. They are read one at a time."""

import io
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from glassgauge.core import InputError, LabelledArray, Measure, Result
from glassgauge.core.errors import listing
from glassgauge.core.notices import Alarm
from glassgauge.core.result import combined
from glassgauge.sweeps.export import write_csv
from glassgauge.sweeps.grid import Grid
from glassgauge.sweeps.outcome import Outcome
from glassgauge.sweeps.table import Table
from glassgauge.workflows.compare.cell import unpacked
from glassgauge.workflows.compare.changes import Changes
from glassgauge.workflows.compare.lineup import Lineup
from glassgauge.workflows.gather import Gathering

CSV_FILE = "compare.csv"
_MODEL = ("model",)
_OF_ONE_MODEL = ("model", "sha256", "config")
_DIVERGED = "Training may have diverged"
#: No working network comes near these. One past them would flatten every figure of the others.
_BLOWN_UP = {"bits_per_token": 1e3, "recurrent_weight_std": 1e6, "spectral_radius": 1e6}


def summarise(lineup: Lineup, outcomes: Iterable[Outcome], scratch: Path) -> Result:
    labels = lineup.labels
    gathering, changes = Gathering("model", labels), Changes(labels, is_series=bool(lineup.series))
    statuses, sources, instruments = list[str](), list[object](), dict[str, None]()
    failures: dict[str, list[str]] = {}
    with Table(Grid({"model": labels}), scratch) as table:
        for place, outcome in enumerate(outcomes):
            if (error := _why_left_out(outcome)) is not None:
                failures.setdefault(error, []).append(labels[place])
                statuses.append("diverged" if _DIVERGED in error else "failed")
                sources.append(None)
                continue
            result, pulls = unpacked(outcome)
            table.add(place, outcome.measures)
            gathering.add(place, result)
            changes.add(place, result, pulls)
            statuses.append("diverged" if _has_diverged(result) else "ok")
            sources.append(result.inputs.get("sha256"))
            instruments |= dict.fromkeys(result.inputs["instruments"])
        if not instruments:
            raise InputError(f"None of the models could be analysed. {next(iter(failures))}")
        arrays = dict(table.variables())
    measures = {
        "models": Measure(labels, "exact", dims=_MODEL),
        "model_status": Measure(statuses, "exact", dims=_MODEL),
        "models_failed": Measure(sum(map(len, failures.values())), "exact"),
    }
    inputs = {n: item for n, item in gathering.inputs.items() if n not in _OF_ONE_MODEL}
    inputs |= {"models": labels, "models_sha256": sources, "instruments": list(instruments)}
    if series := lineup.series:
        measures["steps"] = Measure(series.steps, "exact", dims=_MODEL)
        inputs |= {"series": series.name, "series_steps": series.steps}
    measures |= {f"{name}_per_model": gathering.stacked(name) for name in gathering.measures}
    warnings = [f"Left out {listing(names)}. {error}" for error, names in failures.items()]
    if changes.other_data:
        inputs["differing_settings"] = list(changes.other_data)
        others = dict.fromkeys(name for names in changes.other_data.values() for name in names)
        warnings.append(
            f"The data or the task differs from the first model's at {listing(others)}, in "
            f"{listing(changes.other_data)}. So differences in their estimates are not judged. "
            "Give the models themselves, to have all run on the same."
        )
    # An alarm opens the report, which one about a single model among many should not.
    own = gathering.warnings(briefly=True)
    warnings += [str(w) if isinstance(w, Alarm) and w.startswith("At ") else w for w in own]
    judged = changes.result()
    arrays |= {name: _padded(array, arrays) for name, array in judged.arrays.items()}
    warnings += [note.partition(" so ")[0] + " so it is left out." for note in table.warnings]
    gathered = Result("compare", measures, inputs, arrays, warnings)
    return combined("compare", gathered, replace(judged, arrays={}))


def _why_left_out(outcome: Outcome) -> str | None:
    if outcome.error is not None:
        # The lines of code that this advice goes on to are not stored.
        error, advice, _ = outcome.error.partition(" run your own code on it")
        if advice and _DIVERGED in error:
            return error.removesuffix(" To")
        return f"{error}{advice}, add --code FILE.py:NAME." if advice else error
    for name, most in _BLOWN_UP.items():
        if (value := outcome.measures.get(name, {}).get("value") or 0) > most:
            return f"Its {name} is {value:.2g}. {_DIVERGED}."
    return None


def _has_diverged(result: Result) -> bool:
    return "capacity_total" in result.measures and result.value("capacity_total") is None


def _padded(array: LabelledArray, others: dict[str, LabelledArray]) -> LabelledArray:
    """A curve of differences, as long as the axis that it shares."""
    dim, size = array.dims[-1], array.values.shape[-1]
    whole = max((a.values.shape[-1] for a in others.values() if a.dims[-1] == dim), default=size)
    widths = [(0, 0)] * (array.values.ndim - 1) + [(0, whole - size)]
    return replace(array, values=np.pad(array.values, widths, constant_values=np.nan))


def csv_of(result: Result) -> bytes:
    """A row for each model, and a column for each single value, error and change."""
    leading = {"step": result.value("steps"), "status": result.value("model_status")}
    columns = {
        name: LabelledArray(np.array(values, object), _MODEL, "exact")
        for name, values in leading.items()
        if values
    }
    columns |= dict(sorted(result.arrays.items()))
    # Steps as labels would only repeat their column, each behind an apostrophe.
    labels = result.value("models")
    is_step = labels == list(map(str, leading["step"] or ()))
    file = io.BytesIO()
    write_csv(file, Grid({"model": leading["step"] if is_step else labels}), columns)
    return file.getvalue()


def is_our_csv(path: Path) -> bool:
    """Whether it opens with the columns that `csv_of` writes."""
    if not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(32).startswith(("model,status,", "model,step,status,"))
