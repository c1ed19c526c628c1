"""The factor map of given activations, beside the controls that need no model."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from glassgauge.core import InputError, LabelledArray, Measure, Result
from glassgauge.core.checks import switch
from glassgauge.core.result import combined
from glassgauge.core.threads import thread_count
from glassgauge.core.typing import Array, Progress
from glassgauge.factors.ladder import LEAST_GAIN
from glassgauge.factors.mapping import Mapper, share_measures
from glassgauge.factors.protocol import Offsets, Protocol
from glassgauge.factors.sample import Sample, make_sample
from glassgauge.factors.tables import Work
from glassgauge.models.tokens import Tokens

#: Gives room for an array of a shape and type, in memory or not.
Allocate: TypeAlias = Callable[[tuple[int, int], DTypeLike], Array]

#: A control is near the result from this share of it up.
NEAR = 0.8
_EXCERPT_TOKENS = 1500
_EXCERPT_NUMBERS = 2**19


def factor_map(
    activations: ArrayLike,
    tokens: Tokens | bytes | ArrayLike,
    *,
    offsets: Offsets | None = None,
    order: int = 2,
    protocol: str = "heldout",
    washout: int | None = None,
    controls: bool = True,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """Which past tokens each column of `activations` (positions, units) depends on.

    >>> tokens = np.random.default_rng(0).integers(0, 2, 2000)
    >>> parity = (np.roll(tokens, 1) ^ np.roll(tokens, 4))[:, None]
    >>> found = factor_map(parity, tokens, offsets="0-7")
    >>> found.value("offsets"), found.value("dependence"), round(found.value("mean_r2"), 2)
    ([[1, 4]], ['conjunction'], 1.0)
    """
    return map_activations(
        np.asarray(activations),
        Tokens.of(tokens),
        Protocol.of(protocol, order, offsets, washout),
        Work(thread_count(threads), progress),
        controls=switch("controls", controls),
    )


def map_activations(
    activations: Array,
    tokens: Tokens,
    protocol: Protocol,
    work: Work,
    *,
    controls: bool,
    rows: Array | None = None,
    allocate: Allocate = np.empty,
) -> Result:
    """Token i has row `rows[i]` of the activations, or else row i."""
    require_sequence_first(activations, tokens)
    activations = as_matrix(activations)
    if rows is None and len(activations) != len(tokens):
        raise InputError(length_mismatch(len(activations), len(tokens), activations.shape[1]))
    tokens.require_vocabulary(None)
    offsets, washout, warnings = protocol.fitted(tokens)
    mapper = Mapper(offsets, protocol.order, protocol.in_sample, work)
    sample = make_sample(_for_kernels(activations, allocate), tokens, washout, rows)
    parts = [mapper.map(sample, tokens), _excerpt(sample, tokens, rows)]
    measures = dict.fromkeys(
        ("mean_r2_future", "mean_r2_untrained", "margin", "bits_per_token"),
        Measure(None, "estimate"),
    )
    if controls:
        measures |= share_measures("r2_future", mapper.future(sample, tokens), sample)
        if position := mapper.position(sample):
            measures |= share_measures("r2_position", position, sample)
    inputs = {
        "protocol": protocol.name,
        "order": protocol.order,
        "candidate_offsets": offsets,
        "washout": washout,
        "controls": controls,
        "units": activations.shape[1],
        "tokens": len(tokens),
        "sequences": len(tokens.starts),
    }
    return judged(*parts, Result("factors", measures, inputs, warnings=warnings))


def as_matrix(activations: Array) -> Array:
    """(positions, units), from that, (positions,) or (sequences, positions, units)."""
    if (
        activations.dtype.kind not in "fiub"
        or not 1 <= activations.ndim <= 3
        or not activations.size
    ):
        raise InputError(
            "The activations must be real numbers of shape (positions, units), but these are "
            f"{activations.dtype} of shape {activations.shape}. Save one layer, as floats."
        )
    return activations.reshape(-1, 1 if activations.ndim == 1 else activations.shape[-1])


def require_sequence_first(activations: Array, tokens: Tokens) -> None:
    """Time-major activations have the right number of rows, but in the wrong order."""
    sequences, length = len(tokens.starts), int(tokens.lengths[0])
    swapped = activations.ndim == 3 and activations.shape[:2] == (length, sequences)
    if swapped and sequences != length and min(sequences, length) > 1:
        raise InputError(
            f"The activations have shape {activations.shape}, but the data has {sequences:,} "
            f"sequences of {length:,} tokens. Swap their first two axes."
        )


def length_mismatch(rows: int, tokens: int, units: int) -> str:
    remedy = "Transpose them." if units == tokens else "Save one row for each token."
    return (
        f"The activations and the data differ in length: {rows:,} rows for {tokens:,} tokens. "
        + remedy
    )


def _for_kernels(activations: Array, allocate: Allocate) -> Array:
    if activations.dtype in (np.float32, np.float64) and activations.flags.c_contiguous:
        return activations
    exact = np.float32 if np.can_cast(activations.dtype, np.float32) else np.float64
    copy = allocate((len(activations), activations.shape[1]), exact)
    copy[:] = activations
    return copy


def _excerpt(sample: Sample, tokens: Tokens, rows: Array | None) -> Result:
    """The start of the text with every unit's values, which the report colours."""
    length = min(len(tokens), _EXCERPT_TOKENS, max(_EXCERPT_NUMBERS // len(sample.std), 100))
    values = sample.activations[np.arange(length) if rows is None else rows[:length]]
    labels = np.array([tokens.label(token) for token in tokens.ids[:length].tolist()])
    starts = np.isin(np.arange(length), tokens.starts).astype(np.int8)
    arrays = {
        "excerpt_values": LabelledArray(values, ("excerpt_position", "unit"), "exact"),
        "excerpt_labels": LabelledArray(labels, ("excerpt_position",), "exact"),
        "excerpt_starts": LabelledArray(starts, ("excerpt_position",), "exact"),
    }
    return Result("factors", {}, arrays=arrays)


def judged(*parts: Result) -> Result:
    """The parts as one result, which names the controls that come near it."""
    result = combined("factors", *parts)
    r2 = result.value("mean_r2") or 0
    scores = {name: result.value(f"mean_r2_{name}") for name in ("future", "untrained", "position")}
    near = [name for name, score in scores.items() if r2 > LEAST_GAIN and (score or 0) >= NEAR * r2]
    verdict = Measure(near, "estimate", dims=("control",))
    return combined("factors", result, Result("factors", {"controls_near": verdict}))
