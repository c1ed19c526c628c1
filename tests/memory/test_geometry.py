import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from glassgauge import memory
from glassgauge.memory.features import readout_plane
from glassgauge.memory.linear import window
from glassgauge.models import DelayTask, Rnn, SparseInput
from hard_networks import turned, with_recurrence
from support import random_rnn, rnn_with_response

seeds = st.integers(0, 10**6)


def rotation(radius, degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return radius * np.array([[cos, -sin], [sin, cos]])


@given(seeds)
def test_the_state_is_the_sum_of_its_features(seed):
    model, x = random_rnn(seed, 4, 2), np.random.default_rng(seed).random((1, 9, 2))
    state = np.einsum("shn,sn->h", memory.feature_vectors(model, 9), x[0, ::-1])
    np.testing.assert_allclose(state, model.states(x)[0, -1], atol=1e-10)


@pytest.mark.parametrize(
    ("W_h", "dynamics", "theta"),
    [
        (rotation(0.9, 30), "spiral sink", 30),
        (rotation(1.1, 150), "spiral source", 150),
        *[(rotation(1, degrees), "centre", degrees) for degrees in (10, 33, 77)],
        (np.diag([0.5, -0.8]), "sink", 180),
        (np.diag([0.5, 2]), "saddle", 0),
        (np.diag([1.5, 2]), "source", 0),
        (np.diag([0.5, 1]), "marginal", 0),
        *[(turned(np.array([[0.9, 10], [0, 0.9]]), seed), "sink", 0) for seed in range(6)],
        (turned(np.eye(16, k=-1)), "nilpotent", 0),
        (np.zeros((2, 2)), "nilpotent", 0),
        (0.5 * np.roll(np.eye(3), 1, axis=0) @ np.diag([1, 1, 1e-9]), None, None),
    ],
)
def test_the_class_of_the_dynamics(W_h, dynamics, theta):
    result = memory.spectrum(with_recurrence(W_h))
    if dynamics is None:  # Nearly nilpotent, but truly not.
        assert result.value("spectral_radius") == pytest.approx(5e-4)
    else:
        assert result.value("dynamics") == dynamics
        assert result.value("theta_degrees") == pytest.approx(theta)


@given(seeds, st.integers(1, 5), st.sampled_from([0.3, 0.9, 0.98]), st.sampled_from([1, 30]))
def test_the_window_matches_trying_every_power(seed, hidden, radius, stretch):
    scales = np.geomspace(1, stretch, hidden)
    W_h = random_rnn(seed, hidden, radius=radius).W_h * scales / scales[:, None]
    powers = [np.eye(hidden)]
    for _ in range(900):
        powers.append(powers[-1] @ W_h)
    expected = np.flatnonzero(np.linalg.norm(powers, 2, axis=(1, 2)) > 0.01)[-1] + 1
    assert memory.memory_window(with_recurrence(W_h)).value("memory_window") == expected


@pytest.mark.parametrize(
    ("W_h", "steps"),
    [
        ([[0.9, 10], [0, 0.9]], 112),
        (np.eye(5, k=-1), 5),
        ([[0.0]], 1),
        (np.diag([0.999999, 0.1]), 4_605_168),
    ],
)
def test_known_windows(W_h, steps):
    assert memory.memory_window(with_recurrence(W_h)).value("memory_window") == steps


def test_a_window_too_long_to_scan_is_a_true_upper_bound(monkeypatch):
    scales = np.array([1, 50])
    model = with_recurrence(rotation(0.9999, 1.3) * scales / scales[:, None])
    exact = memory.memory_window(model).measures["memory_window"]
    monkeypatch.setattr(window, "_SCAN_BUDGET", 0)
    monkeypatch.setattr(window, "_LEAST_SCAN", 0)
    bound = memory.memory_window(model).measures["memory_window"]
    assert (exact.kind, bound.kind) == ("exact", "bound")
    assert exact.value <= bound.value


@pytest.mark.parametrize("hidden", [1, 2, 6])
def test_the_plane_puts_the_readout_up_and_two_units_undistorted(hidden):
    model = random_rnn(0, hidden)
    features = memory.feature_vectors(model, 10)
    points, share = readout_plane(features, model.W_y[0])
    np.testing.assert_allclose(points[:, 0, 1], memory.impulse_response(model, 10).ravel())
    assert points[0, 0, 0] >= 0
    true = np.linalg.norm(model.W_y) * pdist(features[..., 0])
    assert np.allclose(pdist(points[:, 0]), true) == (hidden <= 2) == (share > 1 - 1e-9)


def test_interference_of_temporal_features_is_the_losss_own_terms():
    model, inputs = random_rnn(5, 2), SparseInput(0.7)
    terms = memory.linear_loss(model, DelayTask(2, 6, inputs))
    vectors = memory.feature_vectors(model, 6)[..., 0]
    result = memory.interference(vectors, model.W_y[0], target=2, inputs=inputs)
    for name in ("projection", "composition"):
        expected = terms.value(f"loss_{name}_per_step")[-1]
        assert result.value(f"{name}_interference") == pytest.approx(expected)


def test_antipodal_pairs_have_no_mean_but_negative_composition():
    result = memory.interference([[1, 0], [0, 1], [-1, 0], [0, -1]], [0.6, 0.8])
    assert result.value("antipodal_pairs") == [[0, 2], [1, 3]]
    assert result.value("mean_state_norm") == 0
    assert result.value("composition_interference") == pytest.approx(-0.25 * 2)
    assert result.value("impersonation") == pytest.approx([0] * 4)
    assert result.value("feature_dimensionality") == pytest.approx([0.5] * 4)


def test_a_spatial_pentagon():
    angles = np.arange(5) * 2 * np.pi / 5
    result = memory.interference(np.column_stack([np.cos(angles), np.sin(angles)]))
    assert result.value("feature_dimensionality") == pytest.approx([0.4] * 5)
    assert result.value("projection_interference") == pytest.approx(1.5 / 3)
    assert result.value("projection_interference_relu") == pytest.approx(
        2 * np.cos(angles[1]) ** 2 / 3
    )
    assert result.value("impersonation") == pytest.approx([1] * 5)


def test_interference_splits_by_its_source():
    # Unit 0 and 1 hold the two inputs now, and 2 and 3 hold them a step later.
    W_y = [[0.1, 0.2, 1, 0.3], [0, 0, 0, 1]]
    model = Rnn(np.eye(4, k=-2), np.eye(4, 2), W_y)
    result = memory.analyse(model, DelayTask(1, 4), samples=10)
    parts = [result.value(f"interference_{name}") for name in ("temporal", "mixed", "spatial")]
    assert parts == pytest.approx([0.01 / 3, 0.04 / 3, 0.09 / 3 * 3 / 4])
    assert sum(parts) == pytest.approx(result.value("loss_projection"))
    assert result.value("dimensionality_per_input") == pytest.approx([2, 2])
    assert result.value("feature_roles") == ["intermediate", "output", "historical", "historical"]


def test_the_half_space_share_is_by_length():
    model = Rnn([[-0.5]], [1], [1], readout="relu")
    assert memory.analyse(model, length=2).value("half_space_share") == pytest.approx(1 / 3)
    assert "half_space_share" not in memory.analyse(rnn_with_response([1, -1])).measures


@given(seeds)
def test_a_lone_input_scales_the_features_of_a_relu_recurrence(seed):
    model, x = random_rnn(seed, activation="relu-pre"), np.zeros((1, 8, 1))
    x[0, 2] = 0.37
    features = memory.sparse_limit_features(model, length=6).arrays["feature_vectors"]
    assert features.kind == "approximation"
    np.testing.assert_allclose(model.states(x)[0, 2:], 0.37 * features.values[..., 0], atol=1e-12)


def test_sharp_forgetting_is_told_from_fading():
    turning = Rnn(rotation(1, 50), [1, 0], activation="relu-pre")
    assert memory.sparse_limit_features(turning).value("forgetting_lag") is None
    flipping = memory.sparse_limit_features(Rnn(-np.eye(2), [3, 4], activation="relu-pre"))
    assert (flipping.value("forgetting_lag"), flipping.value("positive_orthant_share")) == (2, 0.5)
    fading = Rnn([[0.01]], [1], activation="relu-pre")
    assert memory.sparse_limit_features(fading, length=400).value("forgetting_lag") is None


@pytest.mark.parametrize(("down", "up"), [(1.2, 0.1), (0.1, 1.2), (0.9, 0.05)])
def test_a_long_lopsided_chain_has_its_true_spectral_radius(down, up):
    result = memory.spectrum(with_recurrence(down * np.eye(200, k=-1) + up * np.eye(200, k=1)))
    true = 2 * np.sqrt(down * up) * np.cos(np.pi / 201)
    assert result.value("spectral_radius") == pytest.approx(true, abs=1e-9)
    assert result.value("dynamics") == "sink"
