"""What a decoding is set beside: shuffled trials, the present input, and noisy states."""

import numpy as np

from glassgauge.core.typing import Array, Floats
from glassgauge.data.sequences import Sequences
from glassgauge.data.tokens import commonest
from glassgauge.memory.variables.trials import States, Trials, is_known

_MOST_TOKENS, _HINGES = 256, 64
#: No unit counts for more than so many times the usual one, or it would drown the others.
_LOUDEST = 100


def shuffled(columns: Floats, keys: Floats) -> Floats:
    """The known rows, dealt out again so that they rise with the keys."""
    known = np.flatnonzero(is_known(columns))
    dealt = columns.copy()
    dealt[known[np.argsort(keys[known])]] = columns[known[np.lexsort(columns[known].T)]]
    return dealt


def present_input(data: Sequences, rng: np.random.Generator) -> list[States]:
    """What readers with no memory would have. The best of them is the control.

    For numbers these are the input itself, and hinges across it, which also fit products.
    """
    if data.is_tokens:

        def tokens(places: Array) -> Floats:
            ids = data.values[places]
            return np.asarray(ids[:, None] == commonest(ids, _MOST_TOKENS), np.float64)

        return [tokens]
    width = data.values.shape[1]
    slants, knots = rng.standard_normal((width, _HINGES)), rng.uniform(-1.5, 1.5, _HINGES)
    # Half of the hinges lie along one input each.
    slants[:, ::2] = np.arange(width)[:, None] == np.arange(_HINGES // 2) % width

    def linear(places: Array) -> Floats:
        return _standardised(data.values[places])

    def hinged(places: Array) -> Floats:
        now = linear(places)
        return np.hstack([now, np.maximum(_standardised(now @ slants) - knots, 0)])

    return [linear, hinged]


def _standardised(values: Floats) -> Floats:
    shifted = values - values[0]  # First, so that a constant comes out as 0.
    return np.asarray((shifted - shifted.mean(axis=0)) / shifted.std(axis=0).clip(1e-150))


def spreads_between_trials(states: States, trials: Trials) -> Floats:
    """Each unit's root mean square, once the clock is out."""
    seen = (states(trials.reaching(step)[1]) for step in trials.steps)
    return np.asarray(np.sqrt(np.mean([np.var(now - now[0], axis=0) for now in seen], axis=0)))


def evened(states: States, spreads: Floats) -> States:
    """With units that are on quite another scale than the rest brought nearer to it."""
    if not spreads.any():
        return states
    scales = np.maximum(spreads, _LOUDEST * np.median(spreads[spreads > 0]))
    return lambda places: states(places) / scales


def with_noise(states: States, size: float, rng: np.random.Generator) -> States:
    def noisy(places: Array) -> Floats:
        clean = states(places)
        return np.asarray(clean + size * rng.standard_normal(clean.shape))

    return noisy
