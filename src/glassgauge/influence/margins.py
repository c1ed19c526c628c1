"""How many steps a window needs before its stretch, and after it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from glassgauge.core.typing import Floats
from glassgauge.influence.readings import Reading
from glassgauge.influence.reruns import Windows
from glassgauge.influence.stretches import Ground
from glassgauge.sources.base import Source

_SHORT = 256  # Sequences up to this length are always run from their start.
_WIDEST, _NARROWEST = 2_048, 32
_HEAVY_STEP = 10**6  # Multiply-adds, from which it pays to cut a short sequence after its stretch.
_CHECKED_STRETCHES = 8
_SETTLED = 1e-3  # Of the units' variance.


@dataclass(frozen=True)
class Margins:
    before: int
    after: int
    #: Whether they were seen to be enough.
    suffice: bool = True
    #: Whether later inputs were seen to matter, though the source does not say so.
    surprise: bool = False


def margins_for(
    source: Source, ground: Ground, readings: Sequence[Reading], rng: np.random.Generator
) -> Margins:
    """A few stretches are run with wide margins, and then with narrow ones until they agree."""
    longest = int(ground.lengths.max())
    foresees = any(reading.site in source.foreseeing for reading in readings)
    if longest <= _SHORT:
        return Margins(longest, longest * (foresees or source.multiply_adds < _HEAVY_STEP))
    # A head may have a memory of its own, but one that predicts tokens is costly to check.
    checked = [reading for reading in readings if not reading.predicts]
    places, widest = ground.spread(_CHECKED_STRETCHES, rng), min(longest, _WIDEST)
    scored = ground.scored(places)

    def values(before: int, after: int) -> Floats:
        runs = Windows(source, ground, places, before, after).run(
            np.s_[:], {}, checked, ground.lags
        )
        return np.hstack([run[scored] for run in runs])

    true = values(widest, widest)
    allowed = _SETTLED * true.var(axis=0) + 1e-10 * np.mean(true**2, axis=0)
    if not source.deterministic:
        allowed += 2 * np.mean((values(widest, widest) - true) ** 2, axis=0)

    def agrees(before: int, after: int) -> bool:
        gaps = np.mean((values(before, after) - true) ** 2, axis=0)
        return bool(np.mean(gaps / np.maximum(allowed, np.finfo(float).tiny)) <= 1)

    # A source's own trial runs are too short to show a look far ahead.
    surprise = not (foresees or agrees(widest, 0))
    foresees, margin = foresees or surprise, _NARROWEST
    while 2 * margin <= widest:
        if agrees(margin, margin * foresees):
            return Margins(margin, margin * foresees, True, surprise)
        margin *= 2
    return Margins(widest, widest * foresees, widest == longest, surprise)
