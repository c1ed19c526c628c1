"""The factor map of some activations, without controls."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.result import combined
from glassgauge.core.typing import Array
from glassgauge.data.tokens import Tokens
from glassgauge.factors.ladder import RUNGS, additive_shares, climb
from glassgauge.factors.sample import Sample
from glassgauge.factors.search import FINAL, Choice, Shares, search
from glassgauge.factors.table_cells import OffsetSet
from glassgauge.factors.tables import Workers
from glassgauge.factors.top_combinations import top_combinations

#: With fewer positions a cell, the held-out figure falls visibly short of the truth.
_ENOUGH_PER_CELL = 20


@dataclass(frozen=True)
class Mapper:
    """One protocol, which a result and its controls all go through."""

    offsets: OffsetSet
    order: int
    in_sample: bool
    work: Workers

    def choices(self, sample: Sample) -> list[Choice]:
        return search(sample, self.offsets, self.order, self.in_sample, self.work)

    def control(self, sample: Sample, label: str) -> Shares:
        """Each unit's R², and nothing else."""
        labelled = replace(self, work=replace(self.work, label=f"{label}: "))
        return Shares.of(labelled.choices(sample)[-1], sample, self.in_sample)

    def future(self, sample: Sample, tokens: Tokens) -> Shares:
        """The offsets' mirror image. Offset 0 is the present, so with it all move one step on."""
        offsets = tuple(offset + (self.offsets[0] == 0) for offset in self.offsets)
        return replace(self, offsets=offsets).control(
            sample.looking_forward(tokens), "future tokens"
        )

    def position(self, sample: Sample) -> Shares | None:
        """What the place in the sequence explains, where offsets cross its start and show it."""
        if sample.text.room.min() >= self.offsets[-1]:
            return None
        alone = replace(self, offsets=(0,), order=1)
        return alone.control(sample.by_position(self.offsets[-1]), "position")

    def map(self, sample: Sample, tokens: Tokens) -> Result:
        choices = self.choices(sample)
        best, live = choices[-1], sample.live
        tables = [Shares.of(choice, sample, self.in_sample) for choice in choices]
        added = [additive_shares(sample, c, self.in_sample, self.work) for c in choices]
        # ω² is undefined where every position has a cell of its own.
        within = (sample.size - best.between) / np.maximum(sample.size - best.cells, 1)
        omega = (best.between - (best.cells - 1) * within) / (sample.size + within)
        rungs = {
            "r2": tables[-1],
            "r2_single": tables[0],
            "r2_additive": added[-1],
            "r2_in_sample": Shares(best.between / sample.size),
            "omega_squared": Shares(np.where(best.cells < sample.size, omega, 0)),
        }
        measures: dict[str, Measure] = {}
        for name, shares in rungs.items():
            measures |= share_measures(name, shares, sample)
        means = [mean_measure(shares, live) for shares in tables]
        errors = None if self.in_sample else [mean.error for mean in means]
        measures |= {
            "mean_r2_per_order": Measure([m.value for m in means], "estimate", errors, ("order",)),
            "offsets": _per_unit(best.offsets[:, FINAL].T, sample, ("unit", "factor")),
            "table_cells": replace(_per_unit(best.cells, sample), kind="exact"),
            "units_above_80_percent": Measure((tables[-1].value[live] >= 0.8).sum(), "estimate"),
            "dead_units": Measure(len(sample.std) - len(live), "exact"),
            "positions": Measure(sample.size, "exact"),
        }
        if not self.in_sample:  # In sample a table always beats a sum, so no verdict is possible.
            reached = climb(sample, choices, added, self.work)
            counts = np.bincount(reached[live], minlength=len(RUNGS))
            measures["dependence"] = _per_unit(np.array(RUNGS)[reached], sample)
            for rung, number in zip(RUNGS, counts, strict=True):
                measures[f"{rung.replace(' ', '_')}_units"] = Measure(number, "estimate")
        own = Result(
            "factors", measures, arrays=_maps(choices), warnings=self._warnings(sample, best)
        )
        return combined("factors", own, top_combinations(sample, best, tokens, self.work))

    def _warnings(self, sample: Sample, best: Choice) -> list[str]:
        if not sample.live.size:
            return ["Every unit is constant on this text, so no unit has an R²."]
        cells = int(np.median(best.cells[sample.live]))
        if sample.size >= _ENOUGH_PER_CELL * cells:
            return []
        effect = "the in-sample R² is far too high" if self.in_sample else "r2 is too low"
        return [
            f"The text is short for its number of cells ({sample.size:,} positions for about "
            f"{cells:,}), so {effect}. Compare omega_squared, and use more text or a lower --order."
        ]


def share_measures(name: str, shares: Shares, sample: Sample) -> dict[str, Measure]:
    """A measure with a value for each unit, and one for the mean over live units."""
    error = None if shares.error is None else _unless_dead(shares.error, sample)
    each = Measure(_unless_dead(shares.value, sample), "estimate", error, ("unit",))
    return {name: each, f"mean_{name}": mean_measure(shares, sample.live)}


def mean_measure(shares: Shares, units: Array) -> Measure:
    if not units.size:
        return Measure(None, "estimate")
    mean = shares.mean(units)
    return Measure(mean.value[0], "estimate", None if mean.error is None else mean.error[0])


def _per_unit(values: Array, sample: Sample, dims: tuple[str, ...] = ("unit",)) -> Measure:
    return Measure(
        _unless_dead(values, sample), "estimate", dims=dims if sample.live.size else dims[:1]
    )


def _unless_dead(values: Array, sample: Sample) -> list[Any]:
    return [value if std else None for value, std in zip(values.tolist(), sample.std, strict=True)]


def _maps(choices: list[Choice]) -> dict[str, LabelledArray]:
    names = ("r2_of_offset", "r2_of_best_pair_with_offset")
    return {
        name: LabelledArray(choice.best_with.T.copy(), ("unit", "offset"), "estimate")
        for name, choice in zip(names, choices, strict=False)
    }
