"""The places in the whole text at which each unit is highest and lowest, with their tokens."""

from itertools import pairwise

import numpy as np

from glassgauge.core import LabelledArray, Result
from glassgauge.core.typing import Array
from glassgauge.data.tokens import Tokens
from glassgauge.factors.sample import BLOCKS, Sample, fold_edges

CONTEXTS = 5
#: Tokens shown before and after the place, where they are letters, and where they are longer.
_AROUND_A_LETTER, _AROUND_A_WORD = (40, 8), (16, 4)
_NUMBERS_AT_A_TIME = 2**20


def strongest_contexts(sample: Sample, tokens: Tokens) -> Result:
    """Each comes from another stretch of the text, so that one long peak can't fill the list.

    `context_tokens` index `context_labels`, and are −1 outside the sequence. `extreme` is the
    highest and then the lowest.
    """
    scored = _peaks(sample)
    places = sample.text.where[scored].astype(np.int64)
    values = sample.activations[sample.rows[scored], np.arange(len(scored))[:, None, None]]
    before, after = _AROUND_A_LETTER if tokens.kind in ("bytes", "characters") else _AROUND_A_WORD
    around = places[..., None] + np.arange(-before, after + 1)
    edges = np.append(tokens.starts, len(tokens))
    sequence = np.searchsorted(edges, places, side="right")[..., None]
    inside = (edges[sequence - 1] <= around) & (around < edges[sequence])
    shown = np.unique(around[inside])
    runs = np.split(shown, np.flatnonzero(np.diff(shown) > 1) + 1)
    numbers: dict[str, int] = {}
    label_of_place = np.array(
        [
            numbers.setdefault(label, len(numbers))
            for run in runs
            for label in tokens.labels(run[0], run[-1] + 1)
        ]
    )
    indices = np.full(around.shape, -1, np.int32)
    indices[inside] = label_of_place[np.searchsorted(shown, around[inside])]
    dims = ("unit", "extreme", "context")
    arrays = {
        "context_positions": LabelledArray(places, dims, "exact"),
        "context_values": LabelledArray(values, dims, "exact"),
        "context_tokens": LabelledArray(indices, (*dims, "context_step"), "exact"),
        "context_offsets": LabelledArray(
            np.arange(before, -after - 1, -1), ("context_step",), "exact"
        ),
        "context_labels": LabelledArray(np.array(list(numbers)), ("context_label",), "exact"),
    }
    return Result("factors", {}, arrays=arrays)


def _peaks(sample: Sample) -> Array:
    """(unit, extreme, context): indices among the scored positions."""
    units, edges = len(sample.std), np.unique(fold_edges(sample.size, BLOCKS))
    tops = np.full((len(edges) - 1, 2, units), -np.inf)
    step = max(_NUMBERS_AT_A_TIME // units, 1)
    for top, (start, stop) in zip(tops, pairwise(edges), strict=True):
        for first in range(start, stop, step):
            some = sample.activations[sample.rows[first : min(first + step, stop)]]
            np.maximum(top, [some.max(axis=0), -some.min(axis=0)], out=top)
    best = np.argsort(-tops, axis=0, kind="stable")[:CONTEXTS].T
    # Finding where a maximum lies is far slower than finding it, so only the best are looked for.
    peaks = np.empty_like(best)
    for stretch, (start, stop) in enumerate(pairwise(edges)):
        unit, extreme, rank = np.nonzero(best == stretch)
        signed = sample.activations[sample.rows[start:stop], unit[:, None]] * (
            1 - 2 * extreme[:, None]
        )
        peaks[unit, extreme, rank] = start + signed.argmax(axis=1)
    return peaks
