"""Telling a state that blows up from one that only counts or integrates.

The first grows by the same factor in equal times. The second grows as a power of the time.
"""

import numpy as np

from glassgauge.core import Measure, Result
from glassgauge.core.notices import Alarm
from glassgauge.core.typing import Array, Floats
from glassgauge.data.sequences import Sequences
from glassgauge.data.series import Series
from glassgauge.data.tokens import Tokens
from glassgauge.sources.base import Source
from glassgauge.sources.recording import Recorder, Recording

_OVERFLOW = 1e100
_ABSURD = 1e15  # Times the inputs and the first state, which are then lost in its rounding.
_SUSPECT = 1.5  # From the first half of a run to the second.
_EXPONENTIAL = 40  # The same, and more than the fifth power of the time would give.
_RUN_ON, _SHORTEST_RUN, _LONG_RUN = 16, 1_024, 2**16


@np.errstate(all="ignore")
def growth_rate(
    source: Source, recording: Recording, *, skipped: int = 0, drifts: bool = False
) -> float:
    """The state's log growth in a step if that is exponential, and else 0.

    A network that is seen to grow, or that `drifts`, is run on for longer to see how. `skipped`
    steps of each sequence were not recorded, as for random inputs, which any source can run on.
    """
    data, sizes = recording.data, _sizes(recording.states)
    if not sizes.max() < _OVERFLOW:
        return np.inf
    worst = int(data.sequence_of(sizes.argmax()))
    own = slice(data.starts[worst], data.starts[worst] + data.lengths[worst])
    early = sizes[data.depth < (skipped + data.lengths[worst] + 1) // 2].max()
    if not (drifts or sizes.max() > _SUSPECT * early):
        return 0.0
    if source.dynamics is not None or skipped:
        return _rate_when_run_on(source, data, own)
    # With no way to run on, the growth must be plain to see, and not that of the inputs.
    inputs = np.ones(len(data)) if data.is_tokens else _sizes(data.values).clip(1)
    if sizes.max() > _ABSURD * max(inputs.max(), sizes[data.starts].max()):
        return np.inf
    return _steady_rate(sizes[own] / np.maximum.accumulate(inputs[own]))


def exploded() -> Result:
    measures = {
        "capacity_total": Measure(None, "estimate"),
        "capacity_per_lag": Measure(None, "estimate", dims=("lag",)),
    }
    alarm = Alarm(
        "The network is unstable: its state grows without bound on these inputs. So "
        "capacity_total and capacity_per_lag are null, and no features were measured."
    )
    return Result("memory", measures, warnings=[alarm])


def _sizes(values: Array) -> Floats:
    return np.asarray(np.maximum(values.max(axis=1), -values.min(axis=1)))


def _rate_when_run_on(source: Source, data: Sequences, own: slice) -> float:
    """On one sequence over and over, which also bounds inputs that themselves grow."""
    length = own.stop - own.start
    steps = int(np.clip(_RUN_ON * length, _SHORTEST_RUN, max(_LONG_RUN, 4 * length)))
    values = data.values[own.start + np.arange(steps) % length]
    longer = Tokens(values) if data.is_tokens else Series(values)
    recorder = Recorder(longer, source.site, summary=lambda _, states: _sizes(states)[:, None])
    source.run(longer, [recorder])
    sizes = np.maximum.accumulate(recorder.finish().states[:, 0])
    sizes = sizes[sizes < _OVERFLOW]
    if len(sizes) < 2:
        return np.inf
    half = len(sizes) // 2
    growth = sizes[-1] / sizes[-1 - half]
    return float(np.log(growth) / half) if growth > _EXPONENTIAL else 0.0


def _steady_rate(sizes: Floats) -> float:
    """A state within ±1 may be squashed, and so only on its way from one place to another."""
    if len(sizes) < 8 or sizes.max() <= 1:
        return 0.0
    rises = np.diff(np.log([eighth.max() for eighth in np.array_split(sizes, 8)]))[-4:]
    steady = rises.sum() > np.log(_EXPONENTIAL) and rises.min() > rises.mean() / 2
    return float(2 * rises.sum() / len(sizes)) if steady else 0.0
