"""Some of a source's units, as a source."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array, Floats
from glassgauge.data.sequences import Sequences
from glassgauge.sources.base import Batch, Noise, Source


def unit_columns(numbers: Sequence[int], width: int, what: str) -> slice | Array:
    """The index that picks those units. For a range it is a slice, which copies nothing."""
    if numbers[-1] >= width:
        raise InputError(
            f"--units goes up to {numbers[-1]:,}, and the units of {what} run from 0 to "
            f"{width - 1:,}."
        )
    is_range = numbers[-1] - numbers[0] == len(numbers) - 1
    return slice(numbers[0], numbers[-1] + 1) if is_range else np.array(numbers)


class UnitSelection(Source):
    """The whole network still runs, and the `narrowed` sites show only the units in `numbers`.

    Formulas describe all of a layer, so it has no `network`.
    """

    def __init__(self, whole: Source, numbers: Sequence[int], narrowed: Sequence[str]) -> None:
        self.whole, self.numbers = whole, numbers
        self._columns = {
            site: unit_columns(numbers, whole.sites[site], f"the site {site}")
            for site in (*narrowed, whole.site)
        }
        self.sites = {**whole.sites, **dict.fromkeys(self._columns, len(numbers))}
        self.output_site = None if whole.output_site in self._columns else whole.output_site
        self.kind, self.site, self.intake = whole.kind, whole.site, whole.intake
        self.foreseeing, self.warnings = whole.foreseeing, whole.warnings
        self.dynamics, self.modes = whole.dynamics, whole.modes
        self.multiply_adds, self.usual_positions = whole.multiply_adds, whole.usual_positions
        self.reruns, self.deterministic = whole.reruns, whole.deterministic

    def studying(self, site: str) -> "UnitSelection":
        return UnitSelection(self.whole.studying(site), self.numbers, list(self._columns))

    def batches(
        self, data: Sequences, sites: Sequence[str], noise: Noise | None
    ) -> Iterator[Batch]:
        for places, values in self.whole.batches(data, sites, noise):
            yield places, {s: values[s][:, self._columns.get(s, slice(None))] for s in sites}

    def resolving(self, data: Sequences, sites: Sequence[str]) -> "UnitSelection":
        return UnitSelection(self.whole.resolving(data, sites), self.numbers, list(self._columns))

    def received(self, data: Sequences) -> Floats | None:
        return self.whole.received(data)

    def untrained(self, rng: np.random.Generator) -> "UnitSelection | None":
        twin = self.whole.untrained(rng)
        return UnitSelection(twin, self.numbers, list(self._columns)) if twin else None

    def to_inputs(self) -> dict[str, Any]:
        return self.whole.to_inputs() | {"unit_numbers": list(self.numbers)}


def whole_of(source: Source) -> Source:
    """The network that runs, where the source shows only some of its units."""
    return source.whole if isinstance(source, UnitSelection) else source
