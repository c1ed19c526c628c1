"""One pass over the pairs, in chunks, that gathers all that the logits have to tell."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from glassgauge.core import Measure
from glassgauge.core.measure import Kind
from glassgauge.core.pairing import of_folds, with_pulls
from glassgauge.core.rounding import kind_for
from glassgauge.core.seeds import generator
from glassgauge.core.typing import Array, Floats, Progress
from glassgauge.modadd.ties import logit_noise
from glassgauge.models import ModaddNetwork
from glassgauge.models.modadd import require_workable

#: Above this modulus, all pairs are enumerated only on request.
MAX_ENUMERATED_MODULUS = 512
#: Otherwise this many distances x − y are drawn, and this many pairs at each.
SAMPLED = 128
_VALUES_IN_A_CHUNK = 2**18
# A margin this small beside the logits is a tie that rounding has broken.
_TIE = 2e-14

#: From a chunk's x, y and logits, to arrays with a row for each of its pairs.
Observer: TypeAlias = Callable[[Array, Array, Floats], dict[str, Array]]


@dataclass(frozen=True, eq=False)
class Survey:
    """Arrays whose first two axes run over distances x − y, and over the pairs at each."""

    x: Array
    y: Array
    seen: dict[str, Array]
    complete: bool
    #: More than rounding moves any margin.
    noise: float
    #: The size of the largest logit.
    scale: float

    @property
    def kind(self) -> Kind:
        return "exact" if self.complete else "estimate"

    def mean(self, values: Array, dims: tuple[str, ...] = ()) -> Measure:
        """The mean over pairs. Those at one distance are alike, so distances give its error."""
        means = values.mean(1)
        error = None if self.complete else means.std(0, ddof=1) / np.sqrt(len(means))
        found = Measure(values.mean((0, 1)), self.kind, error, dims)
        return found if self.complete else with_pulls(found, of_folds(means))

    def share_right(self, margins: Floats, unsure: Array, dims: tuple[str, ...] = ()) -> Measure:
        """The share of margins above 0. Its error lets the `unsure` ones go either way."""
        share, doubt = self.mean(margins > 0, dims), unsure.mean((0, 1))
        if not doubt.any():
            return share
        if self.complete:
            return Measure(share.value, "approximation", doubt, dims)
        return Measure(share.value, share.kind, doubt + share.error, dims)

    def by_pair(self, values: Floats) -> Floats:
        """A complete survey's values, as (x, y)."""
        table = np.empty_like(values)
        table[self.x, self.y] = values
        return table

    def least(self, margins: Floats, dims: tuple[str, ...] = ()) -> Measure:
        least = margins.min((0, 1)) if self.complete else None
        kind = kind_for(self.noise, self.scale) if self.complete else "exact"
        return Measure(least, kind, self.noise, dims)


def runner_of(model: ModaddNetwork) -> ModaddNetwork:
    """The network as five tables, if it is that, since those are the fastest to run."""
    return model if model.obstacles() else model.tables()


def pairs_in_a_chunk(model: ModaddNetwork) -> int:
    return max(
        16, _VALUES_IN_A_CHUNK // max(model.modulus, model.architecture().get("neurons", 256))
    )


def survey(
    model: ModaddNetwork,
    observers: list[Observer],
    *,
    exhaustive: bool,
    seed: int,
    progress: Progress | None,
) -> Survey:
    """Show every pair's logits to the observers, or a sample's where the modulus is large."""
    p, runner = model.modulus, runner_of(model)
    noise = logit_noise(model, runner)
    complete = exhaustive or p <= MAX_ENUMERATED_MODULUS
    if complete:
        distances, y = np.arange(p), np.tile(np.arange(p), (p, 1))
    else:
        rng = generator(seed, "modadd pairs")
        distances = np.sort(rng.choice(p, SAMPLED, replace=False))
        y = rng.integers(p, size=(SAMPLED, SAMPLED))
    x = (y + distances[:, None]) % p
    size = pairs_in_a_chunk(runner)
    seen: dict[str, Array] = {}
    scale = 0.0
    for start in range(0, x.size, size):
        part = slice(start, start + size)
        pairs = x.ravel()[part], y.ravel()[part]
        with np.errstate(all="ignore"):
            logits = runner.logits(*pairs)
        scale = float(np.abs(logits).max(initial=scale))
        require_workable(scale)
        for observer in observers:
            for name, rows in observer(*pairs, logits).items():
                if name not in seen:
                    seen[name] = np.empty((x.size, *rows.shape[1:]), rows.dtype)
                seen[name][part] = rows
        if progress is not None:
            progress("enumerating", min(start + size, x.size), x.size)
    shaped = {name: rows.reshape(x.shape + rows.shape[1:]) for name, rows in seen.items()}
    return Survey(x, y, shaped, complete, noise + 2 * _TIE * scale, scale)


def margins(logits: Floats, answers: Array, scale: Floats) -> Floats:
    """Each row's right logit less its largest wrong one. A tie, at this scale, comes out as 0."""
    place = np.arange(len(logits)), answers
    right = logits[place]
    # Masking in place spares a copy of the chunk.
    logits[place] = -np.inf
    margin = right - logits.max(1)
    logits[place] = right
    return np.where(np.abs(margin) > _TIE * scale, margin, 0)
