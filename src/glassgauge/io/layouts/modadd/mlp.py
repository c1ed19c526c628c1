"""MLPs on two operands, each read into the names of Zhong et al.

Theirs are `embed`, then `l1`, `l2`, …, then `unembed`. A one-hot MLP has `mlp.W_in` and
`mlp.W_out`, and one with two embeddings has `W_x`, `W_y`, `W` and `W_U`.
"""

from collections.abc import Callable, Mapping

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.notices import Assumption
from glassgauge.core.typing import Floats
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.layouts.modadd.config import Facts
from glassgauge.io.layouts.modadd.state import state_dict
from glassgauge.models import ModaddMlp
from glassgauge.models.modadd import MAX_MODULUS, checked_weights, shape_of
from glassgauge.models.weights import require_shapes

_Reader = Callable[[Checkpoint, list[str], Facts], Mapping[str, Floats]]


def matches(checkpoint: Checkpoint) -> bool:
    return any(_prefixes(checkpoint, landmarks) for landmarks in _READERS)


def build(checkpoint: Checkpoint, facts: Facts) -> ModaddMlp:
    landmarks = next(names for names in _READERS if _prefixes(checkpoint, names))
    weights = _READERS[landmarks](checkpoint, _prefixes(checkpoint, landmarks), facts)
    answers, _ = shape_of(weights, "unembed.weight", "answers", "neurons")
    return ModaddMlp(
        weights, modulus=facts.get("modulus", answers), activation=facts.get("activation", "relu")
    )


def _prefixes(checkpoint: Checkpoint, landmarks: tuple[str, ...]) -> list[str]:
    """An MLP that has attention beside it is one block of a transformer."""
    return [
        prefix
        for prefix in checkpoint.prefixes(*landmarks)
        if not any(name.startswith(f"{prefix}attn.") for name in checkpoint.tensors)
    ]


def _layered(checkpoint: Checkpoint, prefixes: list[str], facts: Facts) -> Mapping[str, Floats]:
    layers = [f"l{number}" for number in range(1, len(checkpoint.tensors) + 2)]
    parts = {"embed", "embed1", "embed2", "unembed", *layers}
    weights = dict(checked_weights(state_dict(checkpoint, prefixes, parts, facts)))
    model_type = facts.known.get("model_type")
    if model_type == "C" and "l1.bias" in weights:
        # This type applies l1 to each operand and adds the results, so its bias counts twice.
        weights["l1.bias"] = 2 * weights["l1.bias"]
    elif model_type is None and "l2.weight" in weights and not facts.known.get("ours"):
        facts.warnings.append(
            Assumption(
                "The model does not record its model_type; assumed that l1 is applied once, as in "
                "type B, and not to each operand, as in type C. Give --config to change it."
            )
        )
    if model_type is not None:
        facts.known.setdefault("activation", "relu")  # All their types use it.
    return weights


def _one_hot(checkpoint: Checkpoint, prefixes: list[str], facts: Facts) -> Mapping[str, Floats]:
    """W_out·f(W_in[:, x] + W_in[:, y]), or W_in[:, p + y] where W_in has 2p columns."""
    # `basis` is a Fourier basis that its authors keep for their plots.
    parts = [f"mlp.{name}" for name in ("W_in", "W_out", "b_in", "b_out", "basis")]
    found = state_dict(checkpoint, prefixes, parts, facts)
    w = checked_weights({name: found[name] for name in found if name != "mlp.basis"})
    neurons, inputs = shape_of(w, "mlp.W_in", "neurons", "tokens")
    answers, _ = shape_of(w, "mlp.W_out", "answers", "neurons")
    shapes = {"mlp.W_out": (answers, neurons), "mlp.b_in": (neurons,), "mlp.b_out": (answers,)}
    require_shapes(w, shapes | {"mlp.W_in": (neurons, inputs)}, f"mlp.W_in has {neurons} neurons")
    tokens = answers if inputs == 2 * answers else inputs
    if tokens > MAX_MODULUS + 1 or abs(tokens - answers) > 1:
        raise InputError(
            f"mlp.W_in takes {inputs:,} inputs and mlp.W_out gives {answers:,} logits. A one-hot "
            f"MLP takes p or 2p inputs and gives p logits, for p up to {MAX_MODULUS:,}."
        )
    names = {"mlp.W_in": "l1.weight", "mlp.b_in": "l1.bias"}
    names |= {"mlp.W_out": "unembed.weight", "mlp.b_out": "unembed.bias"}
    return {"embed.weight": np.eye(tokens)} | {names[name]: array for name, array in w.items()}


def _two_embeddings(
    checkpoint: Checkpoint, prefixes: list[str], facts: Facts
) -> Mapping[str, Floats]:
    """f([W_x[x], W_y[y]]·W)·W_U."""
    w = checked_weights(state_dict(checkpoint, prefixes, ("W_x", "W_y", "W", "W_U"), facts))
    tokens, width = shape_of(w, "W_x", "tokens", "width")
    neurons, answers = shape_of(w, "W_U", "neurons", "answers")
    shapes = dict.fromkeys(("W_x", "W_y"), (tokens, width))
    shapes |= {"W": (2 * width, neurons), "W_U": (neurons, answers)}
    require_shapes(w, shapes, f"W_x has width {width}, and W_U has {neurons} neurons")
    return {
        "embed1.weight": w["W_x"],
        "embed2.weight": w["W_y"],
        "l1.weight": w["W"].T,
        "unembed.weight": w["W_U"].T,
    }


_READERS: dict[tuple[str, ...], _Reader] = {
    ("l1.weight", "unembed.weight"): _layered,
    ("mlp.W_in", "mlp.W_out"): _one_hot,
    ("W_x", "W_y", "W", "W_U"): _two_embeddings,
}
