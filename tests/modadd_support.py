"""Networks for the modular-addition tests, and torch versions of them to check against."""

from dataclasses import replace

import numpy as np
import pytest

from glassgauge import load_model
from glassgauge.modadd import analyse
from glassgauge.models import ModaddTables
from glassgauge.workflows.demo.modadd import SHIPPED_MODEL


def shipped():
    return load_model(str(SHIPPED_MODEL))


def as_addition(model, **options):
    """The analysis of a network that may be too poor at addition to be known for an adder."""
    return analyse(model, operation="add", **options)


def all_logits(model):
    operands = np.arange(model.modulus)
    return model.logits(operands[:, None], operands)


def margins_of(logits):
    """(p, p) from (p, p, p), by a route that shares nothing with the package."""
    x, y, z = np.indices(logits.shape)
    right = (x + y) % len(logits) == z
    return logits[right].reshape(logits.shape[:2]) - np.where(right, -np.inf, logits).max(2)


def random_tables(rng, p, n):
    shapes = (p, n), (p, n), (n, p), (p, p), (p, p)
    return ModaddTables(*(rng.standard_normal(shape) for shape in shapes))


def perturbed(tables, rng, size, names=("A", "B", "O", "skip_x", "skip_y")):
    """With noise on the named tables, in proportion to each one's own spread."""
    found = {name: getattr(tables, name) for name in ("A", "B", "O", "skip_x", "skip_y")}
    for name in names:
        found[name] = found[name] + rng.normal(
            0, size * (found[name].std() or 1), found[name].shape
        )
    return ModaddTables(**found)


def waves_network(p, k, phases, output_phases, *, y_phases=None, bias=0.0, harmonic=0.0):
    """Neurons of amplitude 1 with the given frequencies and phases."""
    turn = 2 * np.pi * np.arange(p)[:, None] * k / p

    def table(phi):
        return np.cos(turn + phi) + bias / 2 - harmonic * np.cos(2 * turn + 2 * phi)

    second = phases if y_phases is None else y_phases
    return ModaddTables(table(phases), table(second), np.cos(turn + output_phases).T)


def lens_state(seed, p=7, *, layers=1, norm="", positions=3, tokens=None, answers=None):
    """A TransformerLens state dict, with its buffers. `norm` is "", "w" or "wb"."""
    d, heads, size, n = 8, 2, 3, 10
    shapes = {
        "embed.W_E": (tokens or p + 1, d),
        "pos_embed.W_pos": (positions, d),
        "unembed.W_U": (d, answers or p),
        "unembed.b_U": (answers or p,),
    } | {f"ln_final.{part}": (d,) for part in norm}
    for number in range(layers):
        block = {"attn.W_O": (heads, size, d), "attn.b_O": (d,), "attn.IGNORE": ()}
        block |= {"mlp.W_in": (d, n), "mlp.b_in": (n,), "mlp.W_out": (n, d), "mlp.b_out": (d,)}
        block |= {f"attn.W_{part}": (heads, d, size) for part in "QKV"}
        block |= {f"attn.b_{part}": (heads, size) for part in "QKV"}
        block |= {f"{name}.{part}": (d,) for name in ("ln1", "ln2") for part in norm}
        shapes |= {f"blocks.{number}.{name}": shape for name, shape in block.items()}
    rng = np.random.default_rng(seed)
    state = {name: np.array(rng.normal(0, 0.5, shape)) for name, shape in shapes.items()}
    buffers = {name: np.array(-np.inf) for name in state if name.endswith("IGNORE")}
    return state | buffers | {"blocks.0.attn.mask": np.tri(positions, dtype=bool)}


def weights_of(state):
    return {name: w for name, w in state.items() if not name.endswith(("mask", "IGNORE"))}


def without_biases(state):
    """Only the biases that Nanda et al. and Zhong et al. have."""
    return {n: w for n, w in weights_of(state).items() if ".b_" not in n or ".mlp." in n}


def zhong_state(state):
    """The same network in the shapes of Nanda et al. and Zhong et al."""
    axes = {"W_E": "vd->dv", "W_in": "dn->nd", "W_out": "nd->dn", "W_O": "hed->dhe"}
    axes |= dict.fromkeys(("W_Q", "W_K", "W_V"), "hde->hed")
    converted = {}
    for name, array in without_biases(state).items():
        moved = np.einsum(axes.get(name.rpartition(".")[2], "..."), array)
        converted[name] = moved.reshape(len(moved), -1) if name.endswith("W_O") else moved
    return converted


def torch_logits(weights, tokens, *, attention="learned", activation="relu", causal=True):
    """The plain transformer: the last position's logits, and the embeddings that gave them."""
    torch = pytest.importorskip("torch")
    F = torch.nn.functional
    w = {name: torch.as_tensor(array) for name, array in weights.items()}
    length = tokens.shape[1]
    embedded = (w["embed.W_E"][torch.as_tensor(tokens)] + 0).requires_grad_()
    stream = embedded + w["pos_embed.W_pos"][:length]

    def norm(name, values):
        if f"{name}.b" in w:
            return F.layer_norm(values, values.shape[-1:], w[f"{name}.w"], w[f"{name}.b"])
        return (
            F.rms_norm(values, values.shape[-1:], w[f"{name}.w"], 1e-5)
            if f"{name}.w" in w
            else values
        )

    functions = {"relu": F.relu, "gelu": F.gelu, "tanh": torch.tanh}
    function = functions.get(activation, lambda u: F.gelu(u, approximate="tanh"))
    for block in sorted({name[:8] for name in w if name.startswith("blocks")}):
        normed = norm(f"{block}.ln1", stream)
        q, k, v = (
            torch.einsum(
                "bpd,hde->bphe", normed, w.get(f"{block}.attn.W_{part}", w[f"{block}.attn.W_V"])
            )
            .add(w.get(f"{block}.attn.b_{part}", 0))
            .transpose(1, 2)
            for part in "QKV"
        )
        mixed = F.scaled_dot_product_attention(q * (attention != "uniform"), k, v, is_causal=causal)
        if not isinstance(attention, str):
            mixed = attention * mixed + (1 - attention) * v.sum(2, keepdim=True)
        stream = stream + torch.einsum("bhpe,hed->bpd", mixed, w[f"{block}.attn.W_O"])
        stream = stream + w.get(f"{block}.attn.b_O", 0)
        if f"{block}.mlp.W_in" in w:
            inner = norm(f"{block}.ln2", stream) @ w[f"{block}.mlp.W_in"] + w[f"{block}.mlp.b_in"]
            stream = stream + function(inner) @ w[f"{block}.mlp.W_out"] + w[f"{block}.mlp.b_out"]
    return norm("ln_final", stream)[:, -1] @ w["unembed.W_U"] + w.get("unembed.b_U", 0), embedded


def token_rows(p, *, equals=None, y_offset=0):
    x, y = np.divmod(np.arange(p * p), p)
    return np.stack([x, y + y_offset, *([] if equals is None else [np.full(p * p, equals)])], 1)


def mlp_state(seed, p=7, *, layers=1, concatenate=False, shared=True):
    shapes = dict.fromkeys(
        ["embed.weight"] if shared else ["embed1.weight", "embed2.weight"], (p, 5)
    )
    shapes |= {
        "l1.weight": (6, 10 if concatenate else 5),
        "l1.bias": (6,),
        "unembed.weight": (p, 6),
    }
    for number in range(2, layers + 1):
        shapes |= {f"l{number}.weight": (6, 6), f"l{number}.bias": (6,)}
    rng = np.random.default_rng(seed)
    return {name: rng.standard_normal(shape) for name, shape in shapes.items()}


def with_weights(model, change):
    return replace(model, weights={name: change(w) for name, w in model.weights.items()})
