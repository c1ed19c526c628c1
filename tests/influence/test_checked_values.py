"""Units and models whose influence is known beforehand."""

from importlib.resources import files

import numpy as np
import pytest
import torch

from glassgauge import explain_factors, from_function, load_model
from glassgauge.workflows.demo.factors import MODEL_FILE, pydoc_text
from influence_support import back, errors_off, measured, three_units
from support import reference_file

IDS = np.random.default_rng(0).integers(0, 4, 20_000)


@pytest.fixture(scope="module")
def shipped():
    return load_model(str(files("glassgauge.workflows") / "shipped" / MODEL_FILE))


def test_a_table_a_sum_and_a_parity():
    result = explain_factors(from_function(three_units), data=IDS, offsets="0-5", controls=False)
    truth = np.array([[0, 0, 1, 0, 0, 0], [0, 0.5, 0, 0, 0.5, 0], [1, 0, 0, 1, 0, 0]])
    found = result.arrays["unit_influence"].values
    assert found == pytest.approx(truth, abs=0.08)
    assert not found[truth == 0].any()
    assert errors_off(result, "influence_per_lag", truth.mean(axis=0)).max() < 3
    assert result.value("interaction_offsets")[1:] == [[1, 4], [0, 3]]
    assert result.value("interaction") == [0, 0, pytest.approx(1, abs=0.12)]
    assert result.value("causal_conjunction_units") == 1
    assert result.measures["causal_conjunction_units"].error == 0


@pytest.mark.parametrize("order", [1, 3])
def test_other_orders_find_a_pair_too(order):
    def units(ids):
        return (ids * back(ids, 2))[..., None] * 1.0

    result = explain_factors(
        from_function(units), data=IDS[:4_000], offsets="0-3", order=order, controls=False
    )
    assert result.value("interaction_offsets") == [[0, 2]]
    # For a product of two like inputs, it is σ⁴ / (σ⁴ + 2·σ²·μ²).
    assert errors_off(result, "interaction", 1.25 / (1.25 + 2 * 1.5**2))[0] < 3


def test_the_shipped_model_on_enwik6(shipped):
    text = reference_file("text/enwik6").read_bytes()
    result = measured(shipped, text, 16, pairs=(0, 1), washout=64, work=3e9)
    found = np.array(result.value("influence_per_lag"))
    assert found[:5] == pytest.approx([0.48, 0.47, 0.28, 0.14, 0.08], abs=0.015)
    assert found[7] == pytest.approx(0.017, abs=0.003)
    assert found[15] == pytest.approx(0.001, abs=0.001)
    assert np.mean(result.value("interaction")) == pytest.approx(0.115, abs=0.006)


def test_the_shipped_model_against_torch(shipped):
    """The definitions themselves, on windows of the model's own kind of text."""
    ids, rng = np.frombuffer(pydoc_text()[:40_000], np.uint8), np.random.default_rng(1)
    layer = torch.nn.RNN(256, 64, batch_first=True).double().requires_grad_(False)
    layer.bias_hh_l0.zero_()
    for own, ours in ("weight_ih_l0", "W_x"), ("weight_hh_l0", "W_h"), ("bias_ih_l0", "b_h"):
        getattr(layer, own).copy_(torch.tensor(getattr(shipped, ours)))
    windows = ids[rng.integers(0, len(ids) - 29, 3_000)[:, None] + np.arange(29)].astype(int)
    one_hot = torch.eye(256, dtype=torch.float64)
    start = layer(one_hot[windows[:, :24]])[1]
    donors = rng.choice(ids, (len(windows), 2))

    def run(*changed):
        given = windows[:, 24:28].copy()
        given[:, changed] = donors[:, changed]
        states = layer(one_hot[given], start)[0].numpy()
        scores = torch.tensor(states @ shipped.W_y.T + shipped.b_y).log_softmax(2).numpy()
        bits = -np.take_along_axis(scores, windows[:, 25:, None], 2)[..., 0] / np.log(2)
        return states, scores - scores.mean(axis=2, keepdims=True), bits

    plain, first, second, both = run(), run(0), run(1), run(0, 1)
    result = measured(shipped, ids, 4, pairs=(0, 1), washout=24, work=5e8)
    for place, name in enumerate(["influence_per_lag", "output_influence_per_lag"]):
        each = np.mean((plain[place] - first[place]) ** 2, 0) / (2 * plain[place].var(axis=(0, 1)))
        assert result.value(name) == pytest.approx(each.mean(axis=1), abs=0.025)
    assert result.value("bits_lost_per_lag") == pytest.approx(
        (first[2] - plain[2]).mean(0), abs=0.3
    )
    bend = (plain[0] - first[0] - second[0] + both[0])[:, 1]
    interaction = np.mean(np.mean(bend**2, axis=0) / (4 * plain[0].var(axis=(0, 1))))
    assert np.mean(result.value("interaction")) == pytest.approx(interaction, abs=0.008)


@pytest.mark.parametrize("as_chances", [False, True])
def test_the_bits_that_a_copying_head_loses(as_chances):
    """The text repeats every three tokens, and the head copies the token two steps back."""
    ids = np.tile(np.random.default_rng(0).integers(0, 4, (600, 3)), 4)

    def network(ids):
        scores = 3.0 * np.eye(4)[back(ids, 2)] + 50 * ids[..., None]  # The shift means nothing.
        chances = torch.tensor(scores).softmax(2).numpy()
        return {"states": np.eye(4)[ids], "output": chances if as_chances else scores}

    result = measured(from_function(network, input_size=4), ids, 4, washout=3)
    assert errors_off(result, "bits_lost_per_lag", [0, 0, 0.75 * 3 / np.log(2), 0]).max() < 3
    assert result.value("output_influence_per_lag") == pytest.approx([0, 0, 1, 0], abs=0.06)
    assert result.value("influence_per_lag") == [pytest.approx(1, abs=0.06), 0, 0, 0]


def test_a_wide_head_is_sampled_and_its_error_says_so():
    size, rng = 3_000, np.random.default_rng(0)
    now, earlier = rng.standard_normal((2, 8, size)).astype(np.float32)
    now[:, : size // 3] = earlier[:, size // 3 :] = 0

    def network(ids):
        return {"states": ids[..., None] * 1.0, "output": now[ids] + earlier[back(ids, 1)]}

    result = measured(network, rng.integers(0, 8, (400, 4)), 3, washout=1, work=4e8)
    assert errors_off(result, "output_influence_per_lag", [2 / 3, 1 / 3, 0]).max() < 3
    assert result.inputs["influence_output_stretches"] < result.inputs["influence_stretches"]
