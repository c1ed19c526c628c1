"""What the files in fixtures/ were made from, and how their content is summed up."""

import hashlib
import json
import math
from dataclasses import fields, is_dataclass

import numpy as np

from glassgauge.models import (
    DelayTask,
    ElmanCell,
    GruCell,
    LstmCell,
    ModaddMlp,
    ModaddNetwork,
    ModaddTables,
    ModaddTransformer,
    RecurrentStack,
    Rnn,
    SparseInput,
    ToyModel,
    ToyTask,
)

SWEEP = {
    "run": "toy",
    "fixed": {"models": 4, "steps": 60},
    "grid": {"features": [2, 3], "task": ["autoencoder"]},
}


def weights(start, *shape, over=16):
    """Fractions from −8 to 8 over 16, which float32 holds, or over 17, which it does not."""
    return ((np.arange(start, start + math.prod(shape)) ** 3 * 7 % 17 - 8) / over).reshape(shape)


def named(shapes, over=16):
    return {name: weights(n, *shape, over=over) for n, (name, shape) in enumerate(shapes.items())}


def layer(gates, inputs):
    return weights(1, 2 * gates, 2), weights(2, 2 * gates, inputs), weights(3, 2 * gates)


def transformer(tokens, *, scores=False, norms=False):
    block = {"attn.W_V": (2, 4, 2), "attn.W_O": (2, 2, 4), "attn.b_O": (4,)}
    block |= {"mlp.W_in": (4, 5), "mlp.b_in": (5,), "mlp.W_out": (5, 4), "mlp.b_out": (4,)}
    if scores:
        block |= {"attn.W_Q": (2, 4, 2), "attn.W_K": (2, 4, 2), "attn.b_Q": (2, 2)}
    if norms:
        block |= dict.fromkeys(("ln1.w", "ln1.b", "ln2.w", "ln2.b"), (4,))
    shapes = {"embed.W_E": (tokens, 4), "pos_embed.W_pos": (3, 4), "unembed.W_U": (4, 3)}
    return named(shapes | {f"blocks.0.{name}": shape for name, shape in block.items()})


#: Between them they have every class, and every stored setting at other than its default.
MODELS = {
    "rnn": Rnn(
        **named({"W_h": (3, 3), "W_x": (3, 2), "W_y": (2, 3), "b_h": (3,), "b_y": (2,)}, over=17),
        activation="relu-pre",
        readout="relu",
        task=DelayTask(2, 9, SparseInput(0.5, "gaussian", 0.25), importance=(1.0, 0.5)),
    ),
    "rnn_bare": Rnn(weights(1, 2, 2), weights(2, 2), activation="tanh"),
    "stack": RecurrentStack(
        (
            ElmanCell(*layer(1, 3), "sigmoid", leak=[0.25, 0.75]),
            LstmCell(*layer(4, 2), "relu", "hard-sigmoid-5"),
            GruCell(*layer(3, 2), weights(4, 6), False, "linear", "hard-sigmoid-6"),
        ),
        W_y=weights(5, 2, 2),
        readout="tanh",
        studied=1,
        state="c",
    ),
    "stack_on_tokens": RecurrentStack(
        (GruCell(*layer(3, 3), weights(4, 6)),), weights(5, 4, 3), weights(6, 4, 2), weights(7, 4)
    ),
    "toy": ToyModel(ToyTask(features=3, importance=0.5), weights(1, 2, 3), weights(4, 3)),
    "toy_absolute": ToyModel(
        ToyTask("absolute", 3, 0.75, (1.0, 0.5, 0.25), "anticorrelated", 3),
        **named({"W": (2, 3), "b": (3,), "W_out": (3, 2)}),
    ),
    "modadd_tables": ModaddTables(
        **named({"A": (3, 4), "B": (3, 4), "O": (4, 3), "skip_x": (3, 3), "skip_y": (3, 3)}, 17),
        rounding=1e-12,
    ),
    "modadd_mlp": ModaddMlp(
        named(
            {"embed.weight": (4, 2), "l1.weight": (5, 4), "l1.bias": (5,)}
            | {"l2.weight": (3, 5), "unembed.weight": (4, 3)}
        ),
        modulus=3,
        activation="gelu",
    ),
    "modadd_transformer": ModaddTransformer(
        transformer(4), modulus=3, attention="uniform", equals_token=3
    ),
    "modadd_transformer_normed": ModaddTransformer(
        transformer(6, scores=True, norms=True),
        modulus=3,
        attention=0.25,
        activation="gelu-tanh",
        normalisation="layer",
        epsilon=1e-3,
        causal=False,
        y_offset=3,
    ),
}


#: Each needs format 2, and the last three for one reason alone.
MODELS_2 = {
    "rate": RecurrentStack(
        (ElmanCell(*layer(1, 3), "tanh-pre", [0.25, 0.75], initial_state=weights(4, 2)),),
        W_y=weights(5, 2, 2),
        head_reads="rate",
    ),
    "first_states": RecurrentStack(
        (
            LstmCell(*layer(4, 3), initial_state=weights(4, 4)),
            GruCell(*layer(3, 2), weights(4, 6), initial_state=weights(5, 2)),
        )
    ),
    "head_on_rate": RecurrentStack(
        (ElmanCell(*layer(1, 3), "relu-pre"),), W_y=weights(5, 2, 2), head_reads="rate"
    ),
    "head_on_state": RecurrentStack((ElmanCell(*layer(1, 3), "tanh-pre"),), W_y=weights(5, 2, 2)),
}


def assert_same(loaded, made):
    """Field by field, all the way down."""
    assert type(loaded) is type(made)
    if is_dataclass(made):
        for item in fields(made):
            assert_same(getattr(loaded, item.name), getattr(made, item.name))
    elif isinstance(made, tuple):
        for pair in zip(loaded, made, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_equal(loaded, made)


def forward(model):
    """What a model makes of some fixed inputs, as one flat list."""
    if isinstance(model, ModaddNetwork):
        return model.logits([0, 1, 2], [2, 2, 1]).ravel().tolist()
    if isinstance(model, ToyModel):
        return model.outputs(weights(0, 5, 3, over=1)).ravel().tolist()
    inputs = weights(0, 1, 3, model.input_size, over=4)
    if getattr(model, "embedding", None) is not None:
        inputs = model.embed(np.array([[3, 0, 2]]))
    return [*model.states(inputs).ravel().tolist(), *model.outputs(inputs).ravel().tolist()]


def summary(array):
    """A labelled array's kind, its axes, and a digest of every value and its type."""
    digest = hashlib.sha256(json.dumps(array.values.tolist()).encode()).hexdigest()[:16]
    return f"{array.kind} {dict(zip(array.dims, array.values.shape, strict=True))} {digest}"
