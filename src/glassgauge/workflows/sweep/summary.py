"""Gathering a sweep's stored cells into sweep.nc, sweep.csv and a result."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.errors import listing
from glassgauge.sweeps.export import write_csv, write_netcdf
from glassgauge.sweeps.outcome import Outcome
from glassgauge.sweeps.store import FORMAT, Store, model_name
from glassgauge.sweeps.table import Table
from glassgauge.workflows.sweep.spec import Spec, as_keys

NETCDF_FILE, CSV_FILE = "sweep.nc", "sweep.csv"
#: Past this many cells, lists stay in sweep.nc and out of memory.
_MOST_CELLS_WITH_LISTS = 100
_MOST_MESSAGES = 5


def summarise(spec: Spec, store: Store, inputs: dict[str, Any], *, kept: bool) -> Result:
    """The table over the grid. `kept` says whether the store outlives this call."""
    failures, cautions = _Messages(spec, "failed"), _Messages(spec, "warned")
    versions, seen = set(), set()
    arrays = {
        name: LabelledArray(values, (name,), "exact")
        for name, values in spec.grid.coordinates().items()
    }
    with store.writing("The table"), Table(spec.grid, store.folder) as table:
        for point, key in enumerate(spec.keys):
            outcome = store.load(key) or Outcome(error="Its file was changed as the sweep ran.")
            errors = [] if outcome.error is None else [as_keys(outcome.error, spec.run)]
            warnings = [as_keys(warning, spec.run) for warning in outcome.warnings]
            about = {
                "cell_status": "failed" if errors else "done",
                "cell_error": "".join(errors),
                "cell_warnings": " ".join(warnings),
                "cell_seed": spec.cell(point).seed,
                "cell_model": model_name(key) if kept and outcome.model else "",
            }
            table.add(point, {name: Measure(v, "exact").to_dict() for name, v in about.items()})
            table.add(point, outcome.measures)
            if key not in seen:
                seen.add(key)
                versions.add(outcome.version)
                failures.add(point, errors)
                cautions.add(point, warnings)

        def variables() -> Iterator[tuple[str, LabelledArray]]:
            yield from list(arrays.items())
            for name, array in table.variables():
                if array.dims == tuple(spec.grid.axes) or spec.grid.size <= _MOST_CELLS_WITH_LISTS:
                    arrays[name] = array
                yield name, array

        if kept:
            attributes = {"sweep_format": FORMAT, "command": "sweep", "inputs": json.dumps(inputs)}
            with store.replacing(NETCDF_FILE) as file:
                write_netcdf(file, variables(), attributes)
            with store.replacing(CSV_FILE) as file:
                write_csv(file, spec.grid, arrays)
        else:
            arrays.update(table.variables())
    warnings = [*failures.lines("cell_error"), *cautions.lines("cell_warnings"), *table.warnings]
    if len(versions) > 1:
        warnings.append(
            f"The cells come from glassgauge {listing(sorted(versions))}. "
            "Use a new folder, and one release on all workers, to have them alike."
        )
    failed = {"cells_failed": Measure(failures.cells, "exact")}
    return Result("sweep", failed, arrays=arrays, warnings=warnings)


class _Messages:
    """The first few distinct messages, each with how many cells gave it and where it first came."""

    def __init__(self, spec: Spec, verb: str) -> None:
        self._grid, self._verb = spec.grid, verb
        self._counts: Counter[str] = Counter()
        self._first: dict[str, int] = {}
        self._has_others, self.cells = False, 0

    def add(self, point: int, messages: list[str]) -> None:
        self.cells += bool(messages)
        for message in messages:
            if message in self._first or len(self._first) < _MOST_MESSAGES:
                self._first.setdefault(message, point)
                self._counts[message] += 1
            else:
                self._has_others = True

    def lines(self, variable: str) -> Iterator[str]:
        for message, point in self._first.items():
            others = f" and {self._counts[message] - 1:,} more" * (self._counts[message] > 1)
            yield f"The cell at {self._grid.describe(point)}{others} {self._verb}: {message}"
        if self._has_others:
            yield f"In all, {self.cells:,} cells {self._verb}. See {variable} for each."
