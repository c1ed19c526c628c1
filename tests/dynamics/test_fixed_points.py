"""The files in flipflops/ were made by `python benchmarks/flipflops.py GRU 16 FILE`, and LSTM."""

from collections import Counter
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import brentq, root
from scipy.spatial.distance import cdist
from scipy.special import expit

from glassgauge import explain_dynamics, explain_memory, load_model
from glassgauge.dynamics.search import portrait
from glassgauge.dynamics.search.rounds import Effort
from glassgauge.dynamics.spectrum import with_vectors
from glassgauge.models import Rnn
from glassgauge.workflows.demo.flipflop import SHIPPED_MODEL, demo_flipflop, flipflop_trials
from support import random_rnn, reference_file

CUBE = {0: 8, 1: 12, 2: 6, 3: 1}
shown = cache(demo_flipflop)


def modes(result):
    return Counter(result.value("fixed_point_unstable_modes"))


def test_the_flip_flop_of_the_cases():
    model, data = (reference_file(f"../cases/flipflop{end}") for end in (".pt", "_trials.npz"))
    for result in (explain_dynamics(model, data=data), explain_dynamics(model)):
        assert (modes(result), result.value("held_input")) == (CUBE, ["0"])


def test_the_data_visits_the_corners_of_the_shipped_flip_flop():
    result = shown()
    assert (modes(result), result.value("index_sum")) == (CUBE, [1])
    assert (
        result.value("fixed_point_visited")[:8]
        == result.value("fixed_point_stable")[:8]
        == [True] * 8
    )
    assert not result.value("fixed_point_visited")[-1]
    outputs = result.arrays["fixed_point_outputs"].values.round()
    assert set(map(tuple, outputs)) == set(product((-1, 0, 1), repeat=3))
    assert (outputs == 0).sum(axis=1).tolist() == result.value("fixed_point_unstable_modes")
    assert [result.value(f"{n}_count") for n in ("slow_point", "line_attractor", "cycle")] == [
        0
    ] * 3


def test_memory_makes_a_short_search_and_says_which_input_it_held():
    pulses = flipflop_trials(64, 32, np.random.default_rng(0))[0]
    result = explain_memory(str(SHIPPED_MODEL), data=pulses, influence=False)
    assert result.value("held_input") == ["0 (where the input rests)"]
    assert result.value("fixed_point_count") > 20
    points = (each.arrays["fixed_points"].values for each in (result, shown()))
    assert cdist(*points).min(axis=1).max() < 1e-9


def gru_step(cell, h):
    (r, z, n), (b_r, b_z, b_n) = np.split(cell.W_h @ h + cell.b_h, 3), np.split(cell.b, 3)
    return h + (1 - expit(z + b_z)) * (np.tanh(b_n + expit(r + b_r) * n) - h)


def lstm_step(cell, state):
    h, c = np.split(state, 2)
    i, f, g, o = np.split(cell.W_h @ h + cell.b, 4)
    c = expit(f) * c + expit(i) * np.tanh(g)
    return np.concatenate([expit(o) * np.tanh(c), c])


@pytest.mark.parametrize(("name", "step"), [("gru", gru_step), ("lstm", lstm_step)])
def test_gated_flip_flops_against_minpack(name, step):
    model = load_model(Path(__file__).parent / "flipflops" / f"{name}.safetensors")
    result, signs = explain_dynamics(model), np.array(list(product((-1.0, 1.0), repeat=3)))
    corners = model.whole_states(np.pad(signs[:, None], ((0, 0), (0, 20), (0, 0))))[:, -1]
    grid = np.array(list(product((-1, 0, 1), repeat=3)))
    starts = np.prod((1 + grid[:, None] * signs) / 2, axis=2) @ corners
    roots = [root(lambda h: step(model.layer, h) - h, start, tol=1e-12).x for start in starts]
    gaps = cdist(roots, result.arrays["fixed_points"].values)
    assert max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < 1e-8
    assert modes(result) == CUBE
    assert result.value("line_attractor_count") == 0
    for point, number in zip(roots, gaps.argmin(axis=1), strict=True):
        nudges = 1e-6 * np.eye(len(point))
        slope = [
            (step(model.layer, point + d) - step(model.layer, point - d)) / 2e-6 for d in nudges
        ]
        radius = np.abs(np.linalg.eigvals(slope)).max()
        assert result.value("fixed_point_radius")[number] == pytest.approx(radius, abs=1e-6)


def test_there_is_no_cap_on_the_points():
    result = explain_dynamics({"W_h": 2 * np.eye(4)}, activation="tanh")
    assert modes(result) == {0: 16, 1: 32, 2: 24, 3: 8, 4: 1}


def test_the_index_sum_tells_of_a_missed_point(monkeypatch):
    monkeypatch.setattr(portrait, "usual_effort", lambda _: Effort(starts=2, rounds=1, work=1))
    result = explain_dynamics({"W_h": 2 * np.eye(4)}, activation="tanh")
    assert result.value("fixed_point_count") < 81
    assert (
        result.value("index_sum") == [sum((-1) ** n * m for n, m in modes(result).items())] != [1]
    )
    assert any("must have been missed" in warning for warning in result.warnings)


def test_each_held_input_has_its_own_points():
    result = explain_dynamics(Rnn([[2]], [1], activation="tanh"), hold=[0.1, "1"], dt=10)
    assert result.value("held_input") == ["0.1", "1"]
    assert result.value("fixed_point_hold") == [0, 0, 0, 1]
    last = brentq(lambda h: np.tanh(2 * h + 1) - h, 0, 1)
    assert result.arrays["fixed_points"].values[-1] == pytest.approx([last])
    time = -10 / np.log(2 * (1 - last**2))
    assert result.value("fixed_point_time_constant_dt")[-1] == pytest.approx(time)


def test_it_holds_zero_and_the_levels_at_which_noisy_data_rests():
    rng = np.random.default_rng(0)
    trials = 0.01 * rng.standard_normal((40, 60, 2))
    trials[:25, :, 0] += 1
    trials[25:, :, 1] += 1
    model = random_rnn(0, 3, 2, activation="tanh")
    held = explain_dynamics(model, data=trials).arrays["held_inputs"].values
    np.testing.assert_allclose(held, [[0, 0], [1, 0], [0, 1]], atol=2e-3)
    assert explain_dynamics(model, data=rng.random((40, 60, 2))).value("held_input") == ["0"]


def test_a_large_network_with_one_strong_mode_is_a_latch():
    rng = np.random.default_rng(0)
    ways = np.linalg.qr(rng.standard_normal((100, 100)))[0]
    W_h = ways @ np.diag([2, *np.linspace(-0.5, 0.5, 99)]) @ ways.T
    result = explain_dynamics({"W_h": W_h}, activation="tanh")
    assert modes(result) == {0: 2, 1: 1}
    assert result.measures["fixed_point_radius"].kind == "exact"
    assert result.value("fixed_point_radius")[-1] == pytest.approx(2, abs=1e-12)
    unstable = result.arrays["jacobian_eigenvectors_real"].values[-1, 0]
    assert abs(unstable @ ways[:, 0]) == pytest.approx(1)


def test_errors_from_condition_numbers_cover_or_are_withheld():
    rng, values = np.random.default_rng(0), np.linspace(0.9, 0.1, 100)
    ways = np.linalg.qr(rng.standard_normal((100, 100)))[0]
    mild, wild = (ways @ (np.diag(values) + c * np.eye(100, k=1)) @ ways.T for c in (0.01, 0.5))
    found = with_vectors(mild)[0]
    assert (np.abs(found.eigenvalues - values) <= found.errors).all()
    assert with_vectors(wild) is None
