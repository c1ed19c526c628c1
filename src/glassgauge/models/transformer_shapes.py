"""The names and shapes of a transformer's weights, which are those of TransformerLens."""

from collections.abc import Mapping

from glassgauge.core.errors import InputError, listing
from glassgauge.core.typing import Array
from glassgauge.models.modadd import shape_of
from glassgauge.models.weights import require_shapes


def depth_of(weights: Mapping[str, Array]) -> int:
    return len({name.split(".")[1] for name in weights if name.startswith("blocks.")})


def check_shapes(weights: Mapping[str, Array], *, needs_scores: bool) -> None:
    """Raise where a weight is missing, unknown or of the wrong shape."""
    tokens, width = shape_of(weights, "embed.W_E", "tokens", "width")
    positions, _ = shape_of(weights, "pos_embed.W_pos", "positions", "width")
    _, answers = shape_of(weights, "unembed.W_U", "width", "answers")
    shapes = {
        "embed.W_E": (tokens, width),
        "pos_embed.W_pos": (positions, width),
        "unembed.W_U": (width, answers),
        "unembed.b_U": (answers,),
        "ln_final.w": (width,),
        "ln_final.b": (width,),
    }
    for number in range(max(depth_of(weights), 1)):
        shapes |= _block_shapes(weights, f"blocks.{number}", width, needs_scores)
    if unknown := [name for name in weights if name not in shapes]:
        raise InputError(
            f"These weights belong to a kind of transformer that can't be run: {listing(unknown)}. "
            "Gated MLPs, rotary positions and grouped queries are not supported."
        )
    require_shapes(weights, shapes, f"The embedding has width {width}")


def _block_shapes(
    weights: Mapping[str, Array], block: str, width: int, needs_scores: bool
) -> dict[str, tuple[int, ...]]:
    heads, _, size = shape_of(weights, f"{block}.attn.W_V", "heads", "width", "head size")
    shape_of(weights, f"{block}.attn.W_O", "heads", "head size", "width")
    for part in "QK" if needs_scores else "":
        shape_of(weights, f"{block}.attn.W_{part}", "heads", "width", "head size")
    shapes: dict[str, tuple[int, ...]] = {"attn.W_O": (heads, size, width)}
    shapes |= dict.fromkeys(("attn.b_O", "ln1.w", "ln1.b", "ln2.w", "ln2.b"), (width,))
    for part in "QKV":
        shapes |= {f"attn.W_{part}": (heads, width, size), f"attn.b_{part}": (heads, size)}
    if any(name.startswith(f"{block}.mlp.") for name in weights):
        _, neurons = shape_of(weights, f"{block}.mlp.W_in", "width", "neurons")
        shape_of(weights, f"{block}.mlp.W_out", "neurons", "width")
        shapes |= {"mlp.W_in": (width, neurons), "mlp.b_in": (neurons,)}
        shapes |= {"mlp.W_out": (neurons, width), "mlp.b_out": (width,)}
    return {f"{block}.{name}": shape for name, shape in shapes.items()}
