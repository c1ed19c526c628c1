"""The token combinations that drive each unit most."""

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.typing import Array
from glassgauge.data.tokens import Tokens
from glassgauge.factors.sample import NO_TOKEN, Sample
from glassgauge.factors.table_cells import Cells, OffsetSet
from glassgauge.factors.tables import Workers, pieces

PLACES = 5
BEFORE_THE_START = "∅"
_NUMBERS_AT_A_TIME = 2**21
#: Positions at the unit's mean that each cell is given, so that a rare one can't lead by luck.
_PADDING = 2.0


def top_combinations(
    sample: Sample, users: dict[OffsetSet, Array], tokens: Tokens, in_sample: bool, work: Workers
) -> Result:
    """The cells of each set of offsets, ranked by their share of the variance of its `users`.

    Only the original protocol takes ∅ for a token.
    """
    labels: list[list[list[str]] | None] = [[] if std else None for std in sample.std]
    mean, share = np.full((2, len(labels), PLACES), np.nan)
    count = np.zeros((len(labels), PLACES), np.int64)

    def label(symbol: int) -> str:
        token = int(sample.token_of_symbol[symbol])
        return BEFORE_THE_START if symbol == NO_TOKEN else tokens.label(token)

    def rank(offsets: OffsetSet) -> None:
        cells = Cells.at(sample, offsets)
        kept = np.flatnonzero(in_sample | (cells.symbols[:, -1] != NO_TOKEN))
        counts, symbols = np.bincount(cells.of_position)[kept], cells.symbols[kept]
        for units in pieces(users[offsets], max(_NUMBERS_AT_A_TIME // len(cells), 1)):
            for unit, sums in zip(units, cells.sums(sample, units)[kept].T, strict=True):
                centre = 0 if len(kept) == len(cells) else sums.sum() / counts.sum()
                shares = (
                    counts * ((sums - counts * centre) / (counts + _PADDING)) ** 2 / sample.size
                )
                places = min(PLACES, len(kept))
                top = np.argpartition(-shares, places - 1)[:places]
                top = top[np.lexsort((top, -shares[top]))]
                labels[unit] = [list(map(label, cell)) for cell in symbols[top]]
                mean[unit, :places] = sample.mean[unit] + sample.std[unit] * sums[top] / counts[top]
                share[unit, :places], count[unit, :places] = shares[top], counts[top]

    for _ in work.each(rank, list(users), sample, "token combinations"):
        pass
    dims = ("unit", "place")
    return Result(
        "factors",
        {
            "top_combinations": Measure(
                labels if users else None, "estimate", dims=(*dims, "factor")
            )
        },
        arrays={
            "combination_mean": LabelledArray(mean, dims, "estimate"),
            "combination_share": LabelledArray(share, dims, "estimate"),
            "combination_count": LabelledArray(count, dims, "exact"),
        },
    )
