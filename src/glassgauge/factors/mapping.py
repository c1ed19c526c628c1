"""The factor map of some activations, without controls."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.notices import Alarm
from glassgauge.core.result import combined
from glassgauge.core.typing import Array, Floats
from glassgauge.data.tokens import Tokens
from glassgauge.factors.ladder import RUNGS, additive_shares, climb
from glassgauge.factors.sample import Sample
from glassgauge.factors.search import FINAL, Choice, search, table_shares
from glassgauge.factors.shares import Shares, too_short
from glassgauge.factors.table_cells import OffsetSet, units_by_set
from glassgauge.factors.tables import Workers
from glassgauge.factors.top_combinations import top_combinations

#: With fewer positions a cell, the held-out figure falls visibly short of the truth.
_ENOUGH_PER_CELL = 20
_MOST_PLACES = 4_096
_TOO_SHORT = (
    "The text is too short to tell the errors: the scores drift over long stretches of it, so the "
    "true errors may be larger than the stated ones. Use more text."
)


@dataclass(frozen=True, eq=False)
class _Listed:
    """The table that the reader is shown for each unit, with the fields of its `Choice`."""

    users: dict[OffsetSet, Array]
    between: Floats
    cells: Array
    freedom: Array

    @classmethod
    def of(cls, choices: list[Choice], reached: Array | None, live: Array) -> "_Listed":
        """A one-token unit has one offset, and an unexplained one has none."""
        single, best = choices[0], choices[-1]
        rungs = np.full(len(best.cells), len(RUNGS)) if reached is None else reached
        several = np.where(rungs == 2, best.summed, best.offsets)
        users = units_by_set(several[:, FINAL:], live[rungs[live] > 1])
        users |= units_by_set(single.offsets[:, FINAL:], live[rungs[live] == 1])
        return cls(
            users,
            np.where(rungs == 1, single.between, best.between),
            np.where(rungs == 1, single.cells, best.cells),
            np.where(rungs == 1, single.freedom, best.freedom),
        )

    def offsets(self, units: int) -> Array:
        found = {unit: offsets for offsets, own in self.users.items() for unit in own.tolist()}
        return np.fromiter((found.get(unit, ()) for unit in range(units)), object)

    def filled_up(self, best: Choice) -> Array:
        """As many offsets for each unit as the order, the missing ones from its best table."""
        tables = best.offsets[:, FINAL].T.tolist()
        return np.array(
            [
                sorted([*needed, *(o for o in table if o not in needed)][: len(table)])
                for needed, table in zip(self.offsets(len(tables)), tables, strict=True)
            ]
        )


@dataclass(frozen=True)
class Mapper:
    """One protocol, which a result and its controls all go through."""

    offsets: OffsetSet
    order: int
    in_sample: bool
    work: Workers

    def choices(self, sample: Sample) -> list[Choice]:
        return search(sample, self.offsets, self.order, self.in_sample, self.work)

    def tables(self, sample: Sample, choices: list[Choice]) -> list[Shares]:
        return table_shares(sample, choices, self.in_sample, self.work)

    def control(self, sample: Sample, label: str) -> Shares:
        """Each unit's R², and nothing else."""
        labelled = replace(self, work=replace(self.work, label=f"{self.work.label}{label}: "))
        return labelled.tables(sample, labelled.choices(sample))[-1]

    def future(self, sample: Sample, tokens: Tokens) -> Shares:
        """The offsets' mirror image. Offset 0 is the present, so with it all move one step on."""
        offsets = tuple(offset + (self.offsets[0] == 0) for offset in self.offsets)
        return replace(self, offsets=offsets).control(
            sample.looking_forward(tokens), "future tokens"
        )

    def position(self, sample: Sample, *, in_windows: bool = False) -> Shares | None:
        """What the place in the sequence explains, where offsets cross its start and show it.

        In windows, each place counts: a model with learnt positions tells them all apart.
        """
        room, most = sample.text.room, self.offsets[-1]
        if in_windows:
            most = max(most, min(int(room.max()), _MOST_PLACES))
        elif room.min() >= most:
            return None
        alone = replace(self, offsets=(0,), order=1)
        return alone.control(sample.by_position(most), "position")

    def map(self, sample: Sample, tokens: Tokens) -> Result:
        choices, live = self.choices(sample), sample.live
        tables = self.tables(sample, choices)
        added = tables[:1]
        added += [additive_shares(sample, c, self.in_sample, self.work) for c in choices[1:]]
        # In sample a table always beats a sum, so no verdict is possible.
        reached = None if self.in_sample else climb(sample, choices, tables, added, self.work)
        listed = _Listed.of(choices, reached, live)
        # ω² is undefined where every position has a cell of its own.
        means_fitted = listed.cells if self.in_sample else listed.freedom + 1
        within = (sample.size - listed.between) / np.maximum(sample.size - means_fitted, 1)
        omega = (listed.between - (means_fitted - 1) * within) / (sample.size + within)
        rungs = {
            "r2": tables[-1],
            "r2_single": tables[0],
            "r2_additive": added[-1],
            "r2_in_sample": Shares(listed.between / sample.size),
            "omega_squared": Shares(np.where(means_fitted < sample.size, omega, 0)),
        }
        measures: dict[str, Measure] = {}
        for name, shares in rungs.items():
            measures |= share_measures(name, shares, sample)
        means = [mean_measure(shares, live) for shares in tables]
        errors = None if self.in_sample else [mean.error for mean in means]
        measures |= {
            "mean_r2_per_order": Measure([m.value for m in means], "estimate", errors, ("order",)),
            "offsets": _per_unit(listed.filled_up(choices[-1]), sample, ("unit", "factor")),
            "needed_offsets": _per_unit(
                listed.offsets(len(sample.std)), sample, ("unit", "factor")
            ),
            "table_cells": replace(_per_unit(listed.cells, sample), kind="exact"),
            "units_above_80_percent": Measure((tables[-1].value[live] >= 0.8).sum(), "estimate"),
            "dead_units": Measure(len(sample.std) - len(live), "exact"),
            "positions": Measure(sample.size, "exact"),
        }
        if reached is not None:
            measures["unseen_token_share"] = Measure(sample.unseen_share, "exact")
            counts = np.bincount(reached[live], minlength=len(RUNGS))
            measures["dependence"] = _per_unit(np.array(RUNGS)[reached], sample)
            for rung, number in zip(RUNGS, counts, strict=True):
                measures[f"{rung.replace(' ', '_')}_units"] = Measure(number, "estimate")
        warnings = self._warnings(sample, listed.cells)
        if too_short(tables[-1], sample):
            warnings.append(_TOO_SHORT)
        own = Result("factors", measures, arrays=_maps(choices), warnings=warnings)
        top = top_combinations(sample, listed.users, tokens, self.in_sample, self.work)
        return combined("factors", own, top)

    def _warnings(self, sample: Sample, each: Array) -> list[str]:
        if not sample.live.size:
            return [Alarm("Every unit is constant on this text, so no unit has an R².")]
        cells = int(np.median(each[sample.live]))
        if sample.size >= _ENOUGH_PER_CELL * cells:
            return []
        effect = "the in-sample R² is far too high" if self.in_sample else "r2 is too low"
        return [
            f"The text is short for its number of cells ({sample.size:,} positions for about "
            f"{cells:,}), so {effect}. Compare omega_squared, and use more text or a lower --order."
        ]


def share_measures(name: str, shares: Shares, sample: Sample) -> dict[str, Measure]:
    """A measure with a value for each unit, and one for the mean over live units."""
    error = None if (errors := shares.error) is None else _unless_dead(errors, sample)
    each = Measure(_unless_dead(shares.value, sample), "estimate", error, ("unit",))
    return {name: each, f"mean_{name}": mean_measure(shares, sample.live)}


def mean_measure(shares: Shares, units: Array) -> Measure:
    return shares.mean(units).measure() if units.size else Measure(None, "estimate")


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
