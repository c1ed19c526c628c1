"""The token combinations that drive each unit most."""

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.typing import Array
from glassgauge.data.tokens import Tokens
from glassgauge.factors.sample import BACK_OFF, FOLDS, NO_TOKEN, Sample
from glassgauge.factors.search import FINAL, Choice
from glassgauge.factors.table_cells import Cells, OffsetSet
from glassgauge.factors.tables import Workers, pieces

PLACES = 5
BEFORE_THE_START = "∅"
_NUMBERS_AT_A_TIME = 2**21


def top_combinations(sample: Sample, choice: Choice, tokens: Tokens, work: Workers) -> Result:
    """Cells ranked by their share of the unit's variance, with a rare cell's mean drawn to 0."""
    users = choice.users(sample.live, slice(FINAL, None))
    labels: list[list[list[str]] | None] = [None] * len(sample.std)
    mean, share = np.full((2, len(labels), PLACES), np.nan)
    count = np.zeros((len(labels), PLACES), np.int64)

    def label(symbol: int) -> str:
        token = int(sample.token_of_symbol[symbol])
        return BEFORE_THE_START if symbol == NO_TOKEN else tokens.label(token)

    def rank(offsets: OffsetSet) -> None:
        cells = Cells.at(sample, offsets)
        counts = np.bincount(cells.of_position)
        for units in pieces(users[offsets], max(_NUMBERS_AT_A_TIME // len(cells), 1)):
            all_sums: Array = cells.sums(sample, units, 0)
            for fold in range(1, FOLDS):
                all_sums += cells.sums(sample, units, fold)
            for unit, sums in zip(units, all_sums.T, strict=True):
                shares = counts * (sums / (counts + BACK_OFF)) ** 2 / sample.size
                places = min(PLACES, len(cells))
                top = np.argpartition(-shares, places - 1)[:places]
                top = top[np.lexsort((top, -shares[top]))]
                labels[unit] = [list(map(label, symbols)) for symbols in cells.symbols[top]]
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
