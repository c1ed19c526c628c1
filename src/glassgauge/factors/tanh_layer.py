"""What the note's theory looks at in a tanh layer: saturation, and its largest weights."""

import math
from dataclasses import replace

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.notices import Remark
from glassgauge.core.typing import Array, Floats
from glassgauge.data.tokens import Tokens
from glassgauge.factors.gaussian_model import (
    CLAIMED_R2,
    LEAST_HIDDEN,
    corrected_r2,
    gaussian_predictions,
    top_two_and_rest,
)
from glassgauge.models import RecurrentStack, Rnn
from glassgauge.sources.base import Source

#: A unit is saturated where the size of its state is at least this.
SATURATED = 0.95
#: Products of a weight and a state that the search for dominant terms may form.
DOMINANCE_BUDGET = 2**24
_TERMS_AT_A_TIME = 2**16


def tanh_layer_of(source: Source) -> Rnn | None:
    """The studied layer on its own, if it is a tanh Elman layer with no leak."""
    if source.network is None:
        return None
    cell = replace(RecurrentStack.of(source.network).layer, initial_state=None)
    layer = RecurrentStack((cell,)).simplest()
    return layer if isinstance(layer, Rnn) and layer.activation == "tanh" else None


def describe_weights(layer: Rnn, mean_r2: Measure, seed: int) -> Result:
    sizes, hidden = np.abs(layer.W_h), layer.hidden_size
    sources = np.argsort(-sizes, axis=1, kind="stable")[:, :2]
    followers = np.bincount(sources[sizes.any(axis=1), 0], minlength=hidden)
    measures = {
        "recurrent_weight_std": Measure(layer.W_h.std(), "exact"),
        "dominant_pair": Measure(sources, "exact", dims=("unit", "dominant")),
        "dominant_input": Measure(np.abs(layer.W_x).argmax(axis=1), "exact", dims=("unit",)),
        "super_weight_share": Measure(followers.max() / hidden, "exact"),
        "super_weight_unit": Measure(followers.argmax() if followers.any() else None, "exact"),
    }
    if hidden < LEAST_HIDDEN:
        return Result("factors", measures)
    first, second, rest = top_two_and_rest(layer.W_h)
    snr = np.divide(first + second, rest, out=np.full(hidden, np.nan), where=rest > 0)
    measures["snr"] = Measure(snr, "exact", dims=("unit",))
    measures["mean_snr"] = Measure(snr[rest > 0].mean() if rest.any() else None, "exact")
    measures |= gaussian_predictions(hidden, seed=seed)
    truth = measures["gaussian_r2_simulated"].value
    if hidden in CLAIMED_R2:
        claim = CLAIMED_R2[hidden]
        measures["gaussian_r2_claimed"] = Measure(claim, "approximation", abs(claim - truth))
    for name, suffix in (("corrected", ""), ("printed", "_printed"), ("claimed", "_claimed")):
        if (point := measures.get(f"gaussian_r2_{name}")) and mean_r2.value is not None:
            distance = mean_r2.value - point.value
            measures[f"fixed_point_distance{suffix}"] = Measure(distance, "estimate", mean_r2.error)
    own = LabelledArray(corrected_r2(layer.W_h), ("unit",), "approximation")
    notes: list[str] = [Remark("snr is null for a unit that has at most two recurrent weights.")]
    return Result(
        "factors", measures, arrays={"gaussian_r2_of_unit": own}, warnings=notes * (not rest.all())
    )


def dominance(W_h: Floats, before: Floats, input_drive: Floats, drive: Floats) -> Floats:
    """For positions (time, units): how often the note's Definition 1 holds, and how often it works.

    The dominant terms are the input's and the largest recurrent one. The columns (time, 2) are the
    share of units where they make up over half of the pre-activation, and where they give its sign.
    """
    shares = np.empty((len(before), 2))
    step = max(_TERMS_AT_A_TIME // W_h.size, 1)
    for span in (slice(start, start + step) for start in range(0, len(before), step)):
        terms = W_h * before[span, None]
        largest = np.take_along_axis(terms, np.abs(terms).argmax(axis=2)[..., None], axis=2)
        pair = largest[..., 0] + input_drive[span]
        agrees = np.sign(pair) == np.sign(drive[span])
        shares[span, 0] = np.mean(agrees & (np.abs(pair) > np.abs(drive[span]) / 2), axis=1)
        shares[span, 1] = agrees.mean(axis=1)
    return shares


def positions_to_inspect(tokens: Tokens, hidden: int) -> Array:
    """Evenly spaced positions, as many as the budget allows."""
    count = min(max(DOMINANCE_BUDGET // hidden**2, 16), 4096)
    return np.arange(0, len(tokens), math.ceil(len(tokens) / count))
