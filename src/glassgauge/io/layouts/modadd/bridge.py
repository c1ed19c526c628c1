"""Transformers as TransformerLens 4 saves them: torch's layers, with all heads in one matrix."""

from collections.abc import Mapping

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Floats
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.layouts.modadd.config import Facts
from glassgauge.io.layouts.modadd.state import state_dict
from glassgauge.io.layouts.modadd.transformer import PARTS, assembled
from glassgauge.models import ModaddTransformer
from glassgauge.models.modadd import checked_weights, shape_of
from glassgauge.models.modadd_answers import agreement

_VALUES = "blocks.0.attn.v.weight"
_USUAL_HEADS, _MOST_HEADS = 4, 32
_NAMES = {
    "embed.weight": "embed.W_E",
    "pos_embed.weight": "pos_embed.W_pos",
    "unembed.weight": "unembed.W_U",
    "unembed.bias": "unembed.b_U",
}


def matches(checkpoint: Checkpoint) -> bool:
    return bool(checkpoint.prefixes("embed.weight", _VALUES))


def build(checkpoint: Checkpoint, facts: Facts) -> ModaddTransformer:
    found = state_dict(checkpoint, checkpoint.prefixes("embed.weight", _VALUES), PARTS, facts)
    weights = checked_weights(found)
    size, _ = shape_of(weights, _VALUES, "heads × head size", "width")
    if "heads" not in facts.known:
        facts.known["heads"] = _likeliest_heads(weights, size, facts)
    if size % facts.known["heads"]:
        raise InputError(
            f"Its config gives {facts.known['heads']} heads, which can't share {size} values. "
            "Give --config the file from the same run."
        )
    return assembled(_renamed(weights, facts.known["heads"]), facts, flat=False)


def _likeliest_heads(weights: Mapping[str, Floats], size: int, facts: Facts) -> int:
    """No shape shows the number, but a trained network does best with its own."""
    counts = [n for n in range(1, _MOST_HEADS + 1) if size % n == 0]
    losses = {
        n: agreement(assembled(_renamed(weights, n), Facts(dict(facts.known)), flat=False)).loss
        for n in sorted(counts, key=lambda n: abs(n - _USUAL_HEADS))
    }
    heads = min(losses, key=losses.__getitem__)
    why = ", with which its loss is least" if len(set(losses.values())) > 1 else ""
    facts.warnings.append(
        f"The model does not record its number of heads; assumed {heads}{why}. Give --config a "
        'file with {"n_heads": N}, or confirm it with --check.'
    )
    return heads


def _renamed(weights: Mapping[str, Floats], heads: int) -> dict[str, Floats]:
    """Under the names and shapes of earlier releases. What has no place there keeps its name."""
    renamed = {}
    for name, array in weights.items():
        owner, _, kind = name.rpartition(".")
        parent, _, part = owner.rpartition(".")
        letter, is_matrix = ("W", True) if kind == "weight" else ("b", False)
        if name in _NAMES:
            renamed[_NAMES[name]] = array.T if owner == "unembed" else array
        elif kind not in ("weight", "bias"):
            renamed[name] = array
        elif part in ("ln1", "ln2", "ln_final"):
            renamed[f"{owner}.{letter.lower()}"] = array
        elif parent.endswith(".mlp") and part in ("in", "out"):
            renamed[f"{parent}.{letter}_{part}"] = array.T
        elif parent.endswith(".attn") and part in set("qkvo") and array.ndim == 1 + is_matrix:
            renamed[f"{parent}.{letter}_{part.upper()}"] = _by_head(name, array, part, heads)
        else:
            renamed[name] = array
    return renamed


def _by_head(name: str, array: Floats, part: str, heads: int) -> Floats:
    if part == "o" and array.ndim == 1:
        return array
    rows = array.T if part == "o" else array
    if len(rows) % heads or not rows.size:
        raise InputError(f"{name} has shape {array.shape}, which {heads} heads can't share.")
    split = rows.reshape(heads, -1, *rows.shape[1:])
    return split if part == "o" or array.ndim == 1 else split.mT
