"""Transformers as TransformerLens saves them, or as Nanda et al. and Zhong et al. do.

The last two share their names and shapes. Nanda's have a causal mask and an "=" token.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from glassgauge.core.checks import whole_number
from glassgauge.core.errors import InputError
from glassgauge.core.notices import Assumption
from glassgauge.core.typing import Floats
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.layouts.modadd.config import Facts
from glassgauge.io.layouts.modadd.state import state_dict
from glassgauge.models import ModaddTransformer
from glassgauge.models.modadd import MAX_MODULUS, checked_weights, shape_of
from glassgauge.models.modadd_task import Training
from glassgauge.models.transformer_shapes import depth_of

PARTS = ("embed", "pos_embed", "blocks", "ln_final", "unembed")
_BUFFERS = (".mask", ".IGNORE")
# Weight decay leaves W_Q and W_K far below this share of W_V where no gradient reaches them.
_VANISHED = 1e-6
_PLAIN_BLOCKS = Assumption(
    "The model comes without its config; assumed causal attention scaled by √d_head, with no local "
    "window, ALiBi, shortformer positions or clipping, and the MLP after it and not in parallel. "
    "Give --config the run's settings, or confirm this with --check."
)


def matches(checkpoint: Checkpoint) -> bool:
    return bool(checkpoint.prefixes("embed.W_E"))


def build(checkpoint: Checkpoint, facts: Facts) -> ModaddTransformer:
    found = state_dict(checkpoint, checkpoint.prefixes("embed.W_E"), PARTS, facts)
    weights = checked_weights({n: w for n, w in found.items() if not n.endswith(_BUFFERS)})
    # TransformerLens gives W_O an axis for the heads, and the others flatten it.
    flat = np.ndim(weights.get("blocks.0.attn.W_O", 0)) == 2
    return assembled(_transposed(weights) if flat else weights, facts, flat=flat)


def assembled(weights: Mapping[str, Floats], facts: Facts, *, flat: bool) -> ModaddTransformer:
    """From weights in the shapes of TransformerLens. `flat` ones were saved by other code."""
    if not (flat or facts.known.get("ours") or facts.known.get("lens")):
        facts.warnings.append(_PLAIN_BLOCKS)
    _, width = shape_of(weights, "embed.W_E", "tokens", "width")
    for name, size in {"width": width, "layers": depth_of(weights)}.items():
        if facts.known.get(name, size) != size:
            raise InputError(
                f"Its config gives {name} {facts.known[name]}, but its weights have {size}. "
                "Give --config the file from the same run."
            )
    settings = _tokens(weights, facts)
    settings |= _attention(weights, facts, flat, has_equals=settings["equals_token"] is not None)
    if (record := facts.known.get("training")) and facts.known.get("ours"):
        p = whole_number("modulus", settings["modulus"], 2, MAX_MODULUS)
        settings["training"] = Training.from_record(record, p)
    return ModaddTransformer(
        weights,
        **settings,
        activation=facts.get("activation", "relu"),
        normalisation=_normalisation(weights, facts, flat),
        epsilon=facts.known.get("epsilon", 1e-5),
    )


def _transposed(weights: Mapping[str, Floats]) -> dict[str, Floats]:
    """The shapes of Nanda et al. and Zhong et al. as those of TransformerLens."""
    converted = dict(weights)
    for name, array in weights.items():
        if name.endswith(("W_E", "W_Q", "W_K", "W_V", "W_in", "W_out")) and array.ndim > 1:
            converted[name] = array.mT
        elif name.endswith("W_O"):
            values = name.removesuffix("O") + "V"
            heads, size, width = shape_of(weights, values, "heads", "head size", "width")
            if array.shape != (width, heads * size):
                raise InputError(
                    f"The shapes disagree. {name} has shape {array.shape} but, to fit {values}, "
                    f"should have {(width, heads * size)}."
                )
            converted[name] = array.T.reshape(heads, size, width)
    return converted


def _tokens(weights: Mapping[str, Floats], facts: Facts) -> dict[str, Any]:
    """The modulus, and which tokens stand for y and for "="."""
    known, tokens = facts.known, len(weights["embed.W_E"])
    if known.get("ours"):
        return {name: known.get(name) for name in ("modulus", "equals_token", "y_offset")}
    positions, _ = shape_of(weights, "pos_embed.W_pos", "positions", "width")
    _, answers = shape_of(weights, "unembed.W_U", "width", "answers")
    equals = known.get("equals", positions > 2)
    guess = (tokens - equals) // (2 if known.get("second_vocabulary") else 1)
    p = facts.get("modulus", min(answers, guess))
    equals = known.get("equals", positions > 2 and tokens > p)
    second = known.get("second_vocabulary", tokens - equals == 2 * p)
    if "equals" not in known and (equals or second):
        sequence = ["x", f"y + {p}" if second else "y", *[f'{tokens - 1} for "="'] * equals]
        facts.warnings.append(
            Assumption(
                f"The model does not record its input tokens; assumed {', '.join(sequence)}. "
                "Set eqn_sign and diff_vocab in --config to change that."
            )
        )
    return {"modulus": p, "equals_token": tokens - 1 if equals else None, "y_offset": p * second}


def _attention(
    weights: Mapping[str, Floats], facts: Facts, flat: bool, *, has_equals: bool
) -> dict[str, Any]:
    known = facts.known
    # Only their configs have attn_coeff. eqn_sign proves nothing, as we ask users to write it.
    zhong = flat and (not has_equals or "zhong" in known)
    constant = 0.0 if zhong else "uniform"
    largest = {
        part: max((np.abs(w).max(initial=0) for n, w in weights.items() if part in n), default=0)
        for part in ("_Q", "_K", "_V")
    }
    if max(largest["_Q"], largest["_K"]) <= _VANISHED * largest["_V"]:
        pattern = "all ones" if zhong else "uniform"
        attention = facts.get("attention", constant, f"constant ({pattern}), as W_Q and W_K vanish")
    else:
        attention = facts.get("attention", "learned")
    attention = constant if attention == "constant" else attention
    causal = known.get("causal", True)
    if flat:
        # Zhong's code saves a mask, and its config says "casual", but neither is ever applied.
        causal = not zhong and isinstance(attention, str)
        if causal and depth_of(weights) > 1:
            facts.warnings.append(
                Assumption(
                    "Assumed a causal mask, as Nanda et al. use. For a model of Zhong et al., "
                    "which has none, give --config its own file or set --attention to its "
                    "attn_coeff."
                )
            )
    return {"attention": attention, "causal": causal}


def _normalisation(weights: Mapping[str, Floats], facts: Facts, flat: bool) -> Any:
    has = {part: any(n.endswith(f".{part}") for n in weights) for part in "wb"}
    shown = "layer" if has["b"] else "rms" if has["w"] else None
    stated = facts.known.get("normalisation")
    if shown and stated == "none":
        raise InputError(
            "It has LayerNorm weights, but its config says that it has no normalisation. "
            "Give --config the file from the same run."
        )
    if not (shown or stated or flat):
        facts.warnings.append(
            Assumption(
                "The model has no LayerNorm weights; assumed that it has no LayerNorm. If they "
                'were folded away, give --config a file with {"normalization_type": "LNPre"}.'
            )
        )
    return stated or shown or "none"
