import json
from dataclasses import make_dataclass

import numpy as np
import pytest

from glassgauge import InputError, load_model, save_model
from glassgauge.io import modadd
from glassgauge.io.models import as_checkpoint
from modadd_support import (
    all_logits,
    lens_state,
    mlp_state,
    random_tables,
    token_rows,
    torch_logits,
    weights_of,
    without_biases,
    zhong_state,
)

P = 7
ZHONG = {"C": P, "act_fn": "ReLU", "attn_coeff": 0, "diff_vocab": 0, "eqn_sign": False}


def read(source, **options):
    reading = modadd.build(as_checkpoint(source), **options)
    return reading.model, " ".join(reading.warnings)


def assert_runs_as(model, weights, tokens, **options):
    expected = torch_logits(weights, tokens, **options)[0].detach()[:, : model.modulus]
    np.testing.assert_allclose(all_logits(model).reshape(expected.shape), expected, atol=1e-10)


@pytest.mark.parametrize("norm", ["", "w", "wb"])
def test_transformer_lens(norm):
    state = lens_state(0, 8, layers=2, norm=norm)
    model, warnings = read(state)
    assert_runs_as(model, weights_of(state), token_rows(8, equals=8))
    for assumed in ("modulus; assumed 8", "assumed learned", "assumed relu", '8 for "="'):
        assert assumed in warnings
    assert "unused" not in warnings
    assert ("no LayerNorm" in warnings) == (not norm)


def test_folded_layer_norm_comes_from_the_config():
    state = lens_state(0, layers=2)
    config = {"normalization_type": "LNPre", "act_fn": "gelu_new", "attention_dir": "bidirectional"}
    norms = {
        name: np.full(8, 1.0 * name.endswith("w"))
        for name in lens_state(0, layers=2, norm="wb")
        if "ln" in name
    }
    model, tokens = read(state, config=config)[0], token_rows(P, equals=P)
    assert_runs_as(model, weights_of(state) | norms, tokens, activation="gelu-tanh", causal=False)


def test_a_live_model_brings_its_own_config():
    torch = pytest.importorskip("torch")
    module = torch.nn.Module()
    module.state_dict = lambda: lens_state(0)
    module.cfg = make_dataclass("Config", ["act_fn", "normalization_type"])("gelu", "LNPre")
    model, warnings = read(module)
    assert (model.activation, model.normalisation) == ("gelu", "layer")
    assert "activation" not in warnings


def test_attention_only_transformer():
    state = {name: w for name, w in weights_of(lens_state(0)).items() if "mlp" not in name}
    model, _ = read(state, attention="constant")
    assert_runs_as(model, state, token_rows(P, equals=P), attention="uniform")
    assert model.obstacles() == ["it has no MLP"]


def test_grokking_run_with_optimiser_and_curves(tmp_path):
    torch = pytest.importorskip("torch")
    state = lens_state(1, layers=2, answers=P + 1)
    weights = {name: torch.tensor(w) for name, w in zhong_state(state).items()}
    optimiser = {"state": {0: {"exp_avg": torch.ones(8, 8)}}, "param_groups": [{"lr": 1e-3}]}
    run = {"model": weights, "optimizer": optimiser, "train_losses": [1.0], "epoch": 5}
    torch.save(run | {"test_losses": torch.ones(5)}, tmp_path / "final.pth")
    model, warnings = read(tmp_path / "final.pth")
    assert_runs_as(model, without_biases(state), token_rows(P, equals=P))
    assert "unused" not in warnings


@pytest.mark.parametrize(("second", "equals"), [(0, 0), (1, 0), (0, 1), (1, 1)])
@pytest.mark.parametrize("alpha", [0, 0.4, 1])
def test_zhong_transformer_with_its_config_beside_it(tmp_path, second, equals, alpha):
    tokens = P * (1 + second) + equals
    state = lens_state(2, layers=2, positions=2 + equals, tokens=tokens, answers=tokens)
    np.savez(tmp_path / "model_a1.npz", **zhong_state(state))
    config = {"diff_vocab": second, "eqn_sign": equals, "attn_coeff": alpha, "act_fn": "GeLU"}
    (tmp_path / "config_a1.json").write_text(json.dumps(ZHONG | config))
    model, warnings = read(tmp_path / "model_a1.npz")
    rows = token_rows(P, equals=tokens - 1 if equals else None, y_offset=P * second)
    assert_runs_as(
        model, without_biases(state), rows, attention=alpha, activation="gelu", causal=False
    )
    assert warnings == ""


def test_vanished_scores_are_taken_for_constant_attention():
    state = zhong_state(lens_state(0, positions=2, tokens=P))
    assert read(state)[0].attention == "learned"
    state |= {name: 1e-18 * w for name, w in state.items() if name.endswith(("W_Q", "W_K"))}
    model, warnings = read(state)
    assert model.attention == 0
    assert "assumed constant (all ones)" in warnings


def test_flags_come_before_the_config_and_say_so():
    state = zhong_state(lens_state(0, positions=2, tokens=P))
    model, warnings = read(state, config=ZHONG, activation="GeLU", modulus=6, attention="0.5")
    assert (model.activation, model.modulus, model.attention) == ("gelu", 6, 0.5)
    assert warnings.count("The model records its") == 3
    assert read(state, config=ZHONG, attention="constant", modulus=P)[1] == ""


def test_type_c_mlp_applies_its_first_layer_to_each_operand():
    w = mlp_state(0, layers=2)
    first = w["embed.weight"] @ w["l1.weight"].T + w["l1.bias"]
    hidden = np.maximum(np.maximum(first[:, None] + first, 0) @ w["l2.weight"].T + w["l2.bias"], 0)
    model, warnings = read(w, config={"C": P, "model_type": "C"})
    np.testing.assert_allclose(all_logits(model), hidden @ w["unembed.weight"].T, atol=1e-12)
    assert warnings == ""
    assert "model_type" in read(w)[1]


@pytest.mark.parametrize(
    "model",
    [
        read(lens_state(0, layers=2, norm="wb"), activation="gelu")[0],
        read(zhong_state(lens_state(0, positions=2, tokens=P)), config=ZHONG)[0],
        read(mlp_state(0, layers=2), config={"model_type": "C"})[0],
        read(mlp_state(0))[0].tables(),
        random_tables(np.random.default_rng(0), 4, 3),
    ],
)
@pytest.mark.filterwarnings("error")
def test_our_own_files_give_the_same_model_and_assume_nothing(tmp_path, model):
    save_model(model, tmp_path / "model_a.safetensors")
    (tmp_path / "config_a.json").write_text('{"C": 3}')
    loaded = load_model(tmp_path / "model_a.safetensors")
    np.testing.assert_array_equal(all_logits(loaded), all_logits(model))
    assert loaded.architecture() == model.architecture()
    assert getattr(loaded, "rounding", None) == getattr(model, "rounding", None)


def test_stray_weights_are_named():
    assert "left unused: probe.weight" in read(lens_state(0) | {"probe.weight": np.ones(3)})[1]


def broken(name, value):
    state = lens_state(0) | {name: value}
    return {name: array for name, array in state.items() if array is not None}


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (broken("blocks.0.mlp.W_out", None), {}, "blocks.0.mlp.W_out is missing"),
        (broken("blocks.0.attn.W_K", None), {}, "W_K is missing"),
        (broken("blocks.0.mlp.b_in", np.ones(3)), {}, r"b_in has shape \(3,\)"),
        (broken("blocks.0.mlp.W_gate", np.ones((8, 10))), {}, "W_gate.*not supported"),
        (broken("embed.W_E", np.full((8, 8), np.nan)), {}, "NaN"),
        (broken("embed.W_E", np.ones(8)), {}, r"should have \(tokens, width\)"),
        (lens_state(0), {"modulus": 9}, "--modulus must be a whole number from 2 to 7"),
        (lens_state(0), {"attention": "lerned"}, "Did you mean 'learned'"),
        (lens_state(0), {"attention": "1.5"}, "at most 1"),
        (lens_state(0), {"config": {"C": 7, "diff_vocab": 1}}, "needs 15 tokens"),
        (lens_state(0), {"config": {"n_layers": 2}}, "from the same run"),
        (lens_state(0, norm="wb"), {"config": {"normalization_type": None}}, "from the same run"),
        ({"a": lens_state(0), "b": lens_state(1)}, {}, "several networks"),
        (mlp_state(0) | {"l1.weight": np.ones((6, 4))}, {}, "l1.weight has shape"),
        (mlp_state(0) | {"l3.weight": np.ones((6, 6))}, {}, "no place for l3.weight"),
        ({"A": [[0], [1]], "B": [[0], [1]], "O": [[1, 0]]}, {"modulus": 3}, "modulus 2, not 3"),
        ({"W_h": np.eye(2)}, {}, "layout is unknown"),
    ],
)
def test_bad_models_are_refused_with_the_cause(source, options, message):
    with pytest.raises(InputError, match=message):
        read(source, **options)
