import json
from decimal import Decimal, localcontext

import numpy as np
import pytest
import scipy.linalg
from scipy.stats import ortho_group

from glassgauge import memory
from glassgauge.memory.linear import exact_rank
from glassgauge.models import Rnn, SparseInput
from hard_networks import jordan
from oracles import precise_capacity
from support import cli_json, random_rnn, reference_file


def rotated(W_h, W_x):
    turn = ortho_group.rvs(len(W_h), random_state=0)
    return Rnn(turn @ W_h @ turn.T, turn @ np.asarray(W_x, dtype=float))


def test_the_100_unit_reservoir_matches_900_bit_arithmetic():
    expected = json.loads(reference_file("rnn/expected.json").read_text())["reservoir100.npz"]
    measures = cli_json("memory", reference_file("rnn/reservoir100.npz"))["measures"]
    curve = measures["capacity_per_lag"]["value"]
    assert measures["capacity_total"]["value"] == expected["capacity_total"]
    np.testing.assert_allclose(
        curve, expected["capacity_per_lag"][: len(curve)], atol=1e-11, rtol=0
    )
    assert sum(curve) == pytest.approx(100, abs=1e-9)


NETWORKS = {
    "gaussian": random_rnn(0, 24),
    "two inputs": random_rnn(1, 24, 2),
    "more inputs than units": random_rnn(2, 3, 5),
    "clustered poles": Rnn(np.diag(np.linspace(0.8, 0.9, 12)), np.ones(12)),
    "clustered poles, two inputs": Rnn(
        np.diag(np.linspace(0.8, 0.9, 12)), random_rnn(0, 12, 2).W_x
    ),
    "defective": Rnn(jordan(8, 0.7), np.eye(8)[0]),
    "defective, rotated": rotated(jordan(5, 0.6), np.ones(5)),
    "defective, two inputs": Rnn(jordan(8, 0.5), random_rnn(0, 8, 2).W_x),
    "faint chain": Rnn(
        np.diag(np.linspace(-0.8, 0.8, 14)) + 0.01 * np.eye(14, k=-1), np.eye(14)[0]
    ),
}


@pytest.mark.parametrize(
    ("name", "noise"),
    [(name, 0) for name in NETWORKS]
    + [("gaussian", 1e-8), ("two inputs", 0.1), ("defective", 0.01)],
)
def test_each_inputs_curve_matches_the_definition_in_long_floats(name, noise):
    model = NETWORKS[name]
    result = memory.memory_capacity(model, noise=noise, max_lag=29)
    expected = precise_capacity(model.W_h, model.W_x, 30, noise)
    np.testing.assert_allclose(result.value("capacity_per_lag"), expected.sum(1), atol=1e-9, rtol=0)
    if model.input_size > 1:
        np.testing.assert_allclose(result.arrays["capacity_curves"].values, expected, atol=1e-9)
    whole = memory.memory_capacity(model, noise=noise)
    assert sum(whole.value("capacity_per_lag")) == pytest.approx(result.value("capacity_total"))
    assert (result.value("capacity_total") == model.hidden_size) == (noise == 0)


def test_a_large_reservoir_keeps_all_its_capacity_to_rounding():
    for inputs in (1, 3):
        result = memory.memory_capacity(random_rnn(0, 150, inputs, radius=0.9))
        assert sum(result.value("capacity_per_lag")) == pytest.approx(150, abs=1e-8)
        assert result.measures["capacity_per_lag"].error < 1e-9


def test_a_rotated_delay_line_remembers_exactly_its_length():
    result = memory.memory_capacity(rotated(jordan(30, 0), np.eye(30)[0]), max_lag=39)
    np.testing.assert_allclose(result.value("capacity_per_lag"), [1] * 30 + [0] * 10, atol=1e-10)


def test_a_multiple_of_the_identity_holds_one_input():
    result = memory.memory_capacity(Rnn(0.5 * np.eye(40), np.arange(40)), max_lag=5)
    assert result.value("capacity_total") == 1
    np.testing.assert_allclose(result.value("capacity_per_lag"), 0.75 * 0.25 ** np.arange(6))


@pytest.mark.parametrize("inputs", [1, 2])
@pytest.mark.parametrize("size", [3, 30])
@pytest.mark.parametrize("rest", ["unreached", "unreached and unstable", "a copy"])
def test_states_that_no_input_reaches_add_nothing(size, inputs, rest):
    core = random_rnn(0, size, inputs, radius=0.6)
    other = random_rnn(1, size, radius=1.5 if "unstable" in rest else 0.95).W_h
    W_h = scipy.linalg.block_diag(core.W_h, core.W_h if rest == "a copy" else other)
    model = rotated(W_h, np.vstack([core.W_x, core.W_x * (rest == "a copy")]))
    got, expected = (memory.memory_capacity(each, max_lag=50) for each in (model, core))
    assert got.value("capacity_total") == size
    np.testing.assert_allclose(
        got.value("capacity_per_lag"), expected.value("capacity_per_lag"), atol=1e-9
    )


def test_the_scale_of_the_input_does_not_matter_unless_it_is_zero():
    model = random_rnn(0, 4)
    totals = [
        memory.memory_capacity(Rnn(model.W_h, scale * model.W_x)).value("capacity_total")
        for scale in (1e-30, 1e30, 0)
    ]
    assert totals == [4, 4, 0]


def test_a_short_curve_says_that_it_is_short():
    result = memory.memory_capacity(random_rnn(0, 10), max_lag=3)
    assert (len(result.value("capacity_per_lag")), result.value("capacity_total")) == (4, 10)
    assert "Raise --max-lag" in result.warnings[0]


@pytest.mark.parametrize(("features", "noise"), [(1, 0), (2, 0), (1, 0.3)])
def test_measuring_a_linear_network_finds_its_exact_values(features, noise):
    model = random_rnn(4, 6, features, biases=True)
    measured = memory.measured_memory(model, SparseInput(0.5), noise=noise, max_lag=19)
    exact = memory.memory_capacity(model, noise=noise, max_lag=19)
    assert {measure.kind for measure in measured.measures.values()} == {"estimate"}
    for name in ("capacity_per_lag", "capacity_total"):
        np.testing.assert_allclose(measured.value(name), exact.value(name), atol=0.03)
    got = measured.arrays["feature_vectors"].values
    np.testing.assert_allclose(got, memory.feature_vectors(model, 25), atol=0.02 if noise else 2e-3)
    assert (measured.value("state_explained_linearly") > 0.999) == (noise == 0)


def test_a_memoryless_relu_has_its_known_curve_feature_and_share():
    model = Rnn([[0]], [1], [1], activation="relu")
    result = memory.measured_memory(model, SparseInput(distribution="gaussian"))
    share = 0.25 / (0.5 - 1 / (2 * np.pi))  # The squared correlation of x and ReLU(x).
    for name in ("capacity_total", "state_explained_linearly"):
        assert result.value(name) == pytest.approx(
            share, abs=4 * result.measures[name].error + 1e-3
        )
    np.testing.assert_allclose(result.value("impulse_response")[:3], [0.5, 0, 0], atol=0.005)


def test_measuring_reaches_as_far_back_as_the_memory_does():
    result = memory.measured_memory(Rnn([[0.98]], [1e-3], activation="tanh"))
    assert len(result.value("capacity_per_lag")) > 80
    assert result.value("capacity_total") == pytest.approx(1, abs=0.06)


def test_dead_and_exploding_networks_are_measured_as_such():
    assert (
        memory.measured_memory(Rnn([[0.5]], [-1], activation="relu")).value("capacity_total") == 0
    )
    for growth in (1.02, 3):
        result = memory.measured_memory(Rnn([[growth]], [1], activation="relu"))
        assert result.value("capacity_total") is None
        assert "unstable" in result.warnings[0]


def test_a_nonlinear_network_never_gets_the_linear_formulas():
    result = memory.analyse(random_rnn(0, activation="tanh"))
    for name in ("capacity_total", "capacity_per_lag", "impulse_response"):
        assert result.measures[name].kind == "estimate"
    assert not {"memory_window", "dynamics"} & set(result.measures)
    assert "linear formulas do not apply" in result.warnings[0]


def sparse_reservoir(seed, size, density):
    rng = np.random.default_rng(seed)
    W_h = np.round(rng.normal(size=(size, size)) * (rng.random((size, size)) < density) * 400)
    return Rnn(W_h / 1024, np.round(rng.normal(size=size) * 1024) / 1024)


def krylov_capacity(model, lags):
    """The rank and the curve, by orthogonalising the state's whole responses in long floats."""
    with localcontext(prec=250):
        columns = [[Decimal(w) for w in model.W_x[:, 0]]]
        links = [[(j, Decimal(row[j])) for j in np.flatnonzero(row)] for row in model.W_h]
        while len(columns) < 150:
            columns.append([sum(w * columns[-1][j] for j, w in row) for row in links])
        basis = []
        for response in np.array(columns, dtype=object).T:
            for earlier in basis:
                response = response - (response @ earlier) * earlier
            if (length := (response @ response).sqrt()) > 1e-150:
                basis.append(response / length)
    return len(basis), np.sum(np.array(basis, dtype=float)[:, :lags] ** 2, axis=0)


@pytest.mark.parametrize(
    ("seed", "size", "density", "rank"), [(5, 100, 0.02, 55), (1, 50, 0.04, 22)]
)
def test_a_sparse_reservoir_gets_its_true_rank_and_curve(seed, size, density, rank):
    model = sparse_reservoir(seed, size, density)
    result, (true_rank, curve) = (
        memory.memory_capacity(model, max_lag=69),
        krylov_capacity(model, 70),
    )
    assert result.value("capacity_total") == true_rank == rank
    np.testing.assert_allclose(result.value("capacity_per_lag"), curve, atol=1e-9)


def test_the_error_covers_where_float64_finds_the_right_rank_but_leaks():
    rng = np.random.default_rng(4)
    W_h = rng.normal(size=(120, 120)) * (rng.random((120, 120)) < 3 / 120)
    W_h, W_x = 0.9 * W_h / np.abs(np.linalg.eigvals(W_h)).max(), rng.normal(size=120)
    found = memory.memory_capacity(Rnn(W_h, W_x), max_lag=119).measures["capacity_per_lag"]
    basis = exact_rank.precise_basis(W_h, W_x[:, None], exact_rank.exact_rank(W_h, W_x[:, None]))
    truth = memory.memory_capacity(Rnn(basis.T @ W_h @ basis, basis.T @ W_x), max_lag=119)
    assert np.abs(found.array - truth.value("capacity_per_lag")).max() < found.error < 1e-12


def test_a_rank_too_costly_to_pin_down_is_not_called_exact(monkeypatch):
    monkeypatch.setattr(exact_rank, "_MOST_PRODUCTS", 0)
    result = memory.memory_capacity(sparse_reservoir(5, 100, 0.02))
    assert result.measures["capacity_per_lag"].kind == "approximation"
    assert "exactly 55 dimensions" in result.warnings[0]


def test_the_scales_of_the_units_hide_no_coupling():
    curves = [
        memory.memory_capacity(Rnn([[0.5, scale], [-0.1 / scale, 0.3]], [1, 0]), max_lag=5)
        for scale in (1, 1e6)
    ]
    np.testing.assert_allclose(*(curve.value("capacity_per_lag") for curve in curves))


def test_a_slow_network_is_measured_only_once_it_has_settled():
    result = memory.measured_memory(Rnn([[0.998]], [1], activation="relu"))  # Linear, here.
    assert result.value("capacity_total") == pytest.approx(1, abs=0.15)
    assert result.value("state_explained_linearly") > 0.8


def test_a_network_that_never_settles_says_so():
    result = memory.measured_memory(Rnn([[1.0]], [1], activation="relu"))
    assert "still drifting" in " ".join(result.warnings)
    assert result.value("capacity_total") >= 0
