import pickle
from fractions import Fraction

import numpy as np
import pytest

from glassgauge import InputError
from glassgauge.models import ModaddMlp, ModaddTables, ModaddTransformer
from modadd_support import all_logits, lens_state, mlp_state, token_rows, torch_logits, weights_of

P = 7
X, Y = np.divmod(np.arange(P * P), P)
Z = (3 * X + Y) % P


@pytest.mark.parametrize(
    ("layers", "norm", "options"),
    [
        (1, "", {}),
        (1, "", {"attention": "uniform"}),
        (2, "", {"attention": "uniform"}),
        (2, "", {"attention": 0.3, "causal": False, "activation": "tanh"}),
        (2, "wb", {"activation": "gelu"}),
        (3, "w", {"activation": "gelu-tanh", "causal": False}),
    ],
)
def test_transformer_and_its_gradients_match_torch(layers, norm, options):
    weights = weights_of(lens_state(0, layers=layers, norm=norm))
    normalisation = {"": "none", "w": "rms", "wb": "layer"}[norm]
    model = ModaddTransformer(
        weights, modulus=P, equals_token=P, normalisation=normalisation, **options
    )
    logits, embedded = torch_logits(weights, token_rows(P, equals=P), **options)
    logits[np.arange(P * P), Z].sum().backward()
    np.testing.assert_allclose(model.logits(X, Y), logits.detach(), atol=1e-10)
    gradients = np.stack(model.embedding_gradients(X, Y, Z), 1)
    np.testing.assert_allclose(gradients, embedded.grad[:, :2], atol=1e-10)


@pytest.mark.parametrize("options", [{}, {"concatenate": True}, {"shared": False, "layers": 2}])
def test_mlp_and_its_gradients_match_torch(options):
    torch = pytest.importorskip("torch")
    state = mlp_state(1, **options)
    w = {name: torch.tensor(array) for name, array in state.items()}
    first = w.get("embed1.weight", w.get("embed.weight"))[X].requires_grad_()
    second = w.get("embed2.weight", w.get("embed.weight"))[Y].requires_grad_()
    hidden = torch.cat([first, second], 1) if options.get("concatenate") else first + second
    for name in ("l1", "l2")[: options.get("layers", 1)]:
        hidden = torch.nn.functional.linear(hidden, w[f"{name}.weight"], w[f"{name}.bias"]).relu()
    logits = hidden @ w["unembed.weight"].T
    logits[np.arange(P * P), Z].sum().backward()
    model = ModaddMlp(state, modulus=P)
    np.testing.assert_allclose(model.logits(X, Y), logits.detach(), atol=1e-12)
    np.testing.assert_allclose(
        model.embedding_gradients(X, Y, Z), [first.grad, second.grad], atol=1e-12
    )


FOLDABLE = [
    ModaddTransformer(weights_of(lens_state(2)), modulus=P, attention="uniform", equals_token=P),
    ModaddTransformer(weights_of(lens_state(3)), modulus=P, attention=0.0, causal=False),
    ModaddTransformer(
        weights_of(lens_state(4, tokens=15)), modulus=P, attention=0.0, equals_token=14, y_offset=P
    ),
    ModaddMlp(mlp_state(5, concatenate=True) | {"unembed.bias": np.arange(P)}, modulus=P),
    ModaddMlp(mlp_state(6, shared=False), modulus=P - 1),
]


@pytest.mark.parametrize("model", FOLDABLE)
def test_tables_are_the_same_function(model):
    tables = pickle.loads(pickle.dumps(model)).tables()
    assert np.abs(all_logits(tables) - all_logits(model)).max() < tables.rounding < 1e-8


def test_rounding_covers_cancellation_in_the_folding():
    state = mlp_state(0) | {"l1.bias": np.zeros(6)}
    state["embed.weight"][:, :2] = [1e12, -1e12]
    state["l1.weight"][:, 1] = state["l1.weight"][:, 0]
    state["embed.weight"] = state["embed.weight"][:, [0, 2, 3, 4, 1]]
    state["l1.weight"] = state["l1.weight"][:, [0, 2, 3, 4, 1]]
    exact = {name: np.vectorize(Fraction)(array) for name, array in state.items()}
    inner = (exact["embed.weight"][X] + exact["embed.weight"][Y]) @ exact["l1.weight"].T
    logits = (np.maximum(inner, 0) @ exact["unembed.weight"].T).astype(float)
    tables = ModaddMlp(state, modulus=P).tables()
    assert 1e-7 < np.abs(tables.logits(X, Y) - logits).max() < tables.rounding


@pytest.mark.parametrize(
    ("layers", "options", "reason"),
    [
        (1, {"attention": "learned"}, "attention is learned"),
        (1, {"attention": 1e-9}, "partly learned"),
        (1, {"activation": "gelu"}, "gelu, not ReLU"),
        (1, {"normalisation": "layer"}, "normalises"),
        (2, {}, "2 layers"),
    ],
)
def test_what_is_not_five_tables_says_why(layers, options, reason):
    weights = weights_of(lens_state(0, layers=layers))
    model = ModaddTransformer(weights, modulus=P, **{"attention": "uniform"} | options)
    assert len(model.obstacles()) == 1
    with pytest.raises(InputError, match=reason):
        model.tables()


@pytest.mark.parametrize("operand", [-1, P, 1.5])
def test_operands_outside_the_task_are_refused(operand):
    for model in (FOLDABLE[0], FOLDABLE[0].tables(), FOLDABLE[3]):
        with pytest.raises(InputError, match="whole numbers from 0 to 6"):
            model.logits(0, operand)


def test_tables_are_checked():
    with pytest.raises(InputError, match=r"O has shape \(3, 2\).*transposed"):
        ModaddTables(*np.ones((3, 3, 2)))
    with pytest.raises(InputError, match="diverged"):
        ModaddTables(*np.full((3, 2, 2), 1e200))
