"""How long a sweep will take, from shortened trials of a few of its cells."""

import time
from collections.abc import Sequence
from statistics import fmean

from glassgauge.core.seeds import generator
from glassgauge.sweeps.grid import Cell
from glassgauge.workflows.sweep.cell import compute, trainer_options
from glassgauge.workflows.sweep.spec import Spec
from glassgauge.workflows.sweep.trainers import RUNS

_TRIED_CELLS = 3
_LONG_ENOUGH = 0.3  # Seconds of training that stand out from the noise in what surrounds them.


def core_seconds(spec: Spec, points: Sequence[int]) -> float:
    """The time that these cells would take on one core of this machine, one after another."""
    if not points:
        return 0.0
    run, rng = RUNS[spec.run], generator(0, "sweep estimate")
    tried = rng.choice(points, min(_TRIED_CELLS, len(points)), replace=False)
    fixed, rates = zip(*(_trial(spec, spec.cell(point)) for point in tried), strict=True)
    length = sum(
        run.length(trainer_options(cell, spec.data_of(cell))) for cell in map(spec.cell, points)
    )
    return fmean(fixed) * len(points) + fmean(rates) * length


def _trial(spec: Spec, cell: Cell) -> tuple[float, float]:
    """The seconds that a cell takes however briefly it trains, and for each unit of length."""
    run, data = RUNS[spec.run], spec.data_of(cell)
    options = trainer_options(cell, data)

    def timed(length: int) -> tuple[int, float]:
        short, started = run.shortened(options, length), time.perf_counter()
        run.train(**short)
        return run.length(short), time.perf_counter() - started

    brief = Cell(run.shortened(options, 1) | {"run": spec.run, "data": None})
    compute(brief, data)  # The first call loads and compiles.
    fixed, (least, base) = compute(brief, data).seconds, timed(1)
    asked, length, seconds = least, least, base
    while asked < run.length(options) and seconds - base < _LONG_ENOUGH:
        asked = min(4 * asked, run.length(options))
        length, seconds = timed(asked)
    return fixed, max(seconds - base, 0) / max(length - least, 1)
