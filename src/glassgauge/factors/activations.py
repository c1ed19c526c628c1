"""The factor map of given activations, beside the controls that need no model."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.checks import switch
from glassgauge.core.docstrings import sharing
from glassgauge.core.notices import Remark
from glassgauge.core.parameters import FACTOR_MAP, RUNNING
from glassgauge.core.result import combined
from glassgauge.core.scratch import scratch_array
from glassgauge.core.threads import thread_count
from glassgauge.core.typing import Array, Progress
from glassgauge.data.tokens import Tokens
from glassgauge.factors.contexts import strongest_contexts
from glassgauge.factors.mapping import Mapper, share_measures
from glassgauge.factors.sample import Sample, make_sample
from glassgauge.factors.search import LEAST_GAIN
from glassgauge.factors.settings import MapSettings, Offsets
from glassgauge.factors.tables import Workers
from glassgauge.sources.arrays import as_matrix, length_mismatch, require_sequence_first

#: A control is near the result from this share of it up.
NEAR = 0.8
_EXCERPT_TOKENS = 1500
_EXCERPT_NUMBERS = 2**19


@sharing(FACTOR_MAP, RUNNING)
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
    """Which past tokens each unit depends on, from its recorded values alone.

    Args:
        activations: The values (positions, units). Row t is from after token t was read.

    Returns:
        A result with each unit's best `offsets`, the `r2` of their table, and its `dependence`,
        which says whether the unit is unexplained, follows one token, adds tokens or needs their
        conjunction. `mean_r2` stands beside the control `mean_r2_future`.

    Example:
        >>> import numpy as np
        >>> from glassgauge import factors
        >>> tokens = np.random.default_rng(0).integers(0, 2, 2000)
        >>> parity = (np.roll(tokens, 1) ^ np.roll(tokens, 4))[:, None]
        >>> result = factors.factor_map(parity, tokens, offsets="0-7")
        >>> result.value("offsets"), result.value("dependence"), round(result.value("mean_r2"), 2)
        ([[1, 4]], ['conjunction'], 1.0)
    """
    return map_activations(
        np.asarray(activations),
        Tokens.of(tokens),
        MapSettings.of(protocol, order, offsets, washout),
        Workers(thread_count(threads), progress),
        controls=switch("controls", controls),
    )


def map_activations(
    activations: Array,
    tokens: Tokens,
    protocol: MapSettings,
    work: Workers,
    *,
    controls: bool,
    rows: Array | None = None,
    sees_future: bool = False,
) -> Result:
    """Token i has row `rows[i]` of the activations, or else row i."""
    require_sequence_first(activations, tokens)
    activations = as_matrix(activations)
    if rows is None and len(activations) != len(tokens):
        raise length_mismatch(activations, tokens, len(tokens))
    tokens.require_vocabulary(None)
    offsets, washout, warnings = protocol.fitted(tokens)
    mapper = Mapper(offsets, protocol.order, protocol.in_sample, work)
    sample = make_sample(_for_kernels(activations), tokens, washout, rows)
    parts = [mapper.map(sample, tokens), _excerpt(sample, tokens, rows)]
    parts.append(strongest_contexts(sample, tokens))
    measures = dict.fromkeys(
        ("mean_r2_future", "mean_r2_untrained", "margin", "bits_per_token"),
        Measure(None, "estimate"),
    )
    if controls and sees_future:
        cause = "this network sees the future, so later tokens are no control."
        warnings.append(Remark(f"mean_r2_future is null: {cause}"))
    elif controls:
        measures |= share_measures("r2_future", mapper.future(sample, tokens), sample)
    in_windows = tokens.washout is not None and len(tokens.starts) > 1
    if controls and (position := mapper.position(sample, in_windows=in_windows)):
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
    return judged(
        combined("factors", *parts, Result("factors", measures, inputs, warnings=warnings))
    )


def _for_kernels(activations: Array) -> Array:
    if activations.dtype in (np.float32, np.float64) and activations.flags.c_contiguous:
        return activations
    exact = np.float32 if np.can_cast(activations.dtype, np.float32) else np.float64
    copy = scratch_array((len(activations), activations.shape[1]), exact)
    copy[:] = activations
    return copy


def _excerpt(sample: Sample, tokens: Tokens, rows: Array | None) -> Result:
    """The start of the text with every unit's values, which the report colours."""
    length = min(len(tokens), _EXCERPT_TOKENS, max(_EXCERPT_NUMBERS // len(sample.std), 100))
    values = sample.activations[np.arange(length) if rows is None else rows[:length]]
    labels = np.array(tokens.labels(0, length))
    starts = np.isin(np.arange(length), tokens.starts).astype(np.int8)
    arrays = {
        "excerpt_values": LabelledArray(values, ("excerpt_position", "unit"), "exact"),
        "excerpt_labels": LabelledArray(labels, ("excerpt_position",), "exact"),
        "excerpt_starts": LabelledArray(starts, ("excerpt_position",), "exact"),
    }
    return Result("factors", {}, arrays=arrays)


def judged(result: Result) -> Result:
    """The result, with the names of the controls that come near it."""
    r2 = result.value("mean_r2") or 0
    scores = {name: result.value(f"mean_r2_{name}") for name in ("future", "untrained", "position")}
    if result.inputs["washout"] >= result.inputs["candidate_offsets"][-1]:
        del scores["position"]  # No offset crosses a start, so no table can have seen the place.
    near = [name for name, score in scores.items() if r2 > LEAST_GAIN and (score or 0) >= NEAR * r2]
    verdict = Measure(near, "estimate", dims=("control",))
    return replace(result, measures=result.measures | {"controls_near": verdict})
