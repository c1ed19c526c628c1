"""How long a network takes to forget the state that it started from."""

import numpy as np

from glassgauge.sources.base import Source
from glassgauge.sources.recording import Recording

_FIRST_TRY, _LONGEST_TRY, _SETTLED = 64, 8_192, 0.05


@np.errstate(all="ignore")
def settling_steps(source: Source, recording: Recording) -> int | None:
    """For one sequence. None if it takes too long, and 0 where there is no way to tell.

    Its start is run twice in a row, until the two runs agree to within a small share of each
    unit's spread.
    """
    if source.sees_future or not (source.reruns and source.deterministic):
        return 0
    data, steps = recording.data, _FIRST_TRY
    spread = recording.states[len(data) // 2 :: 8].std(axis=0)
    while steps <= min(len(data) // 4, _LONGEST_TRY):
        twice = type(data).of(np.concatenate([data.values[:steps]] * 2))
        fresh, again = np.split(source.record(twice, [source.site])[source.site].states, 2)
        # A state that drifts for ever has a spread that would excuse any gap.
        allowed = _SETTLED * np.minimum(spread, fresh.std(axis=0)) + 1e-6 * spread.max()
        apart = (np.abs(fresh - again) > allowed + 1e-12).any(axis=1)
        if not apart[-1]:
            return int(np.flatnonzero(apart).max(initial=-1)) + 1
        steps *= 2
    return None
