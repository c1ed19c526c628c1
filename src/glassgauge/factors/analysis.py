"""The whole instrument: a factor map, its controls, and what the theory says of the network."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from glassgauge.core import InputError, LabelledArray, Measure, Result
from glassgauge.core.checks import switch
from glassgauge.core.result import combined
from glassgauge.core.seeds import generator
from glassgauge.core.threads import thread_count
from glassgauge.core.typing import Array, Progress
from glassgauge.factors.ladder import LEAST_GAIN
from glassgauge.factors.mapping import Mapper, mean_measure, share_measures
from glassgauge.factors.protocol import Offsets, Protocol
from glassgauge.factors.recording import UnstableError, record
from glassgauge.factors.sample import Sample, make_sample
from glassgauge.factors.tables import Work
from glassgauge.factors.tanh_layer import describe_weights
from glassgauge.models.token_network import TokenNetwork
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
    return _judged(*parts, Result("factors", measures, inputs, warnings=warnings))


def map_network(
    network: TokenNetwork,
    tokens: Tokens,
    protocol: Protocol,
    work: Work,
    *,
    controls: bool,
    seed: int,
    allocate: Allocate = np.empty,
) -> Result:
    """The map of the network's studied layer, beside that of an untrained twin."""
    tokens.require_vocabulary(network.vocabulary_size)
    offsets, washout, _ = protocol.fitted(tokens)
    states = allocate((len(tokens), network.units), np.float32)
    report = work.reporter("running the network")
    measures = record(network, tokens, states, washout=washout, report=report)
    parts = [map_activations(states, tokens, protocol, work, controls=controls)]
    warnings = []
    if measures["bits_per_token"].value is None:
        warnings.append("bits_per_token is null: it needs a head with an output for each token.")
    if controls:
        twin = network.untrained(generator(seed, "untrained twin"))
        try:  # The twin's states take the place of the model's, to halve the memory.
            record(twin, tokens, states, measured=False, report=work.reporter("running its twin"))
        except UnstableError:
            warnings.append("mean_r2_untrained is null, because the untrained twin blows up.")
        else:
            sample = make_sample(states, tokens, washout, None)
            mapper = Mapper(offsets, protocol.order, protocol.in_sample, work)
            untrained = mapper.control(sample, "untrained twin")
            measures["mean_r2_untrained"] = mean_measure(untrained, sample.live)
            each = np.where(sample.std > 0, untrained.value, np.nan)
            arrays = {"r2_untrained": LabelledArray(each, ("unit",), "estimate")}
            parts.append(Result("factors", {}, arrays=arrays))
    if network.tanh_layer:
        parts.append(describe_weights(network.tanh_layer, parts[0].measures["mean_r2"], seed))
    return _judged(*parts, Result("factors", measures, warnings=warnings))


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


def _judged(*parts: Result) -> Result:
    """The parts as one result, which names the controls that come near it."""
    result = combined("factors", *parts)
    r2 = result.value("mean_r2") or 0
    scores = {name: result.value(f"mean_r2_{name}") for name in ("future", "untrained")}
    near = [name for name, score in scores.items() if r2 > LEAST_GAIN and (score or 0) >= NEAR * r2]
    verdict = Measure(near, "estimate", dims=("control",))
    return combined("factors", result, Result("factors", {"controls_near": verdict}))
