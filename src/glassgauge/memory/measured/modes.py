"""The time constants of a state whose modes each decay by themselves, as Mamba's do.

Over n tokens a mode keeps exp(−rate·ΣΔ) of what it held. So on a text it shrinks by a factor e in
1/(rate·mean Δ) tokens: the mean is that of the logarithm, which a product of decays follows.
"""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.typing import Floats
from glassgauge.data.folds import folds_of, widening
from glassgauge.data.sequences import Sequences
from glassgauge.data.tokens import Tokens
from glassgauge.sources.base import Modes, Source

_FOLDS, _POSITIONS = 10, 2**13
#: All of a network's sites have the same modes, which need not be run for again.
_last: WeakKeyDictionary[Modes, tuple[Sequences, int, Result]] = WeakKeyDictionary()


def describe_modes(source: Source, data: Sequences, washout: int) -> Result:
    """For every block, whichever site is studied. A source without such modes gets nothing."""
    if (modes := source.modes) is None or not isinstance(data, Tokens):
        return Result("memory", {})
    if modes not in _last or _last[modes][:2] != (data, washout):
        _last[modes] = data, washout, _measured(source, modes, _spread_out(data, washout), washout)
    return _last[modes][2]


def _spread_out(tokens: Tokens, washout: int) -> Tokens:
    """Whole sequences from all over the text, with about `_POSITIONS` to score."""
    useful = np.flatnonzero(tokens.lengths > washout)
    chosen = useful[:: max(int((tokens.lengths[useful] - washout).sum()) // _POSITIONS, 1)]
    kept = np.repeat(np.isin(np.arange(len(tokens.starts)), chosen), tokens.lengths)
    return replace(tokens, ids=tokens.ids[kept], starts=np.flatnonzero(tokens.depth[kept] == 0))


def _measured(source: Source, modes: Modes, tokens: Tokens, washout: int) -> Result:
    folds, member = folds_of(tokens.depth, _FOLDS, gap=0, washout=washout), np.full(len(tokens), -1)
    for fold, places in enumerate(folds):
        member[places] = fold
    sums = {site: np.zeros((_FOLDS, len(rates))) for site, rates in modes.rates.items()}
    for places, steps in source.batches(tokens, list(sums), None):
        for site, own in sums.items():
            own += (member[places] == np.arange(_FOLDS)[:, None]) @ steps[site].astype(np.float64)
    # The first row has all the folds, and each later one leaves one out.
    weights = np.vstack([np.ones(_FOLDS), 1 - np.eye(_FOLDS)])
    weights /= weights @ np.array([[len(places)] for places in folds])
    constants, medians, longest = [], [], []
    for site, rates in modes.rates.items():
        with np.errstate(divide="ignore"):
            each = 1 / ((weights @ sums[site])[:, :, None] * rates)  # (row, channel, mode)
        constants.append(each[0])
        medians.append(np.median(each, axis=(1, 2)))
        longest.append(each.max(axis=(1, 2)))
    dims = ("block", "channel", "mode")
    return Result(
        "memory",
        {
            "mode_time_constant_median": _jackknifed(medians),
            "mode_time_constant_longest": _jackknifed(longest),
        },
        {"mode_positions": np.count_nonzero(member >= 0)},
        {"mode_time_constants": LabelledArray(np.array(constants), dims, "estimate")},
    )


@np.errstate(invalid="ignore")
def _jackknifed(blocks: list[Floats]) -> Measure:
    values = np.array(blocks)
    error = values[:, 1:].std(axis=1) * np.sqrt(_FOLDS - 1) * widening(_FOLDS, np.array(_FOLDS))
    return Measure(values[:, 0], "estimate", error, ("block",))
