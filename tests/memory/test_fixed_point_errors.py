"""Fixed points at which the Jacobian is undefined, or turns on exactly where the point is."""

import itertools

import mpmath
import numpy as np
import pytest

from glassgauge.dynamics.exploring.holds import hold_of
from glassgauge.dynamics.fixed_points import fixed_points
from glassgauge.models import Rnn
from glassgauge.sources.cells import CellSource
from hard_networks import assert_covers, jordan, true_eigenvalues, turned
from support import random_rnn


def at_rest(model, held):
    starts = np.full((1, model.hidden_size), 0.3)
    return fixed_points(CellSource(model).dynamics, hold_of(np.array([held])), starts)


def test_an_ordinary_fixed_point_is_exact():
    result = at_rest(random_rnn(0, 6, activation="tanh"), 0.3)
    assert result.warnings == []
    for name in ("stable", "radius", "time_constant"):
        assert result.measures[f"fixed_point_{name}"].kind == "exact"
    for name in ("fixed_points", "jacobian_eigenvalues_real", "time_constants"):
        assert result.arrays[name].kind == "exact"


@pytest.mark.parametrize(
    ("gain", "held"), [(1, 1e-12), (1, 1e-15), (1 - 1e-7, 1e-11), (0.999, 1e-6)]
)
def test_errors_cover_where_the_state_barely_moves(gain, held):
    result = at_rest(Rnn([[gain]], [1], activation="tanh"), held)
    with mpmath.workdps(60):
        root = mpmath.findroot(
            lambda h: mpmath.tanh(gain * h + held) - h, (0, 0.1), "bisect", maxsteps=250
        )
        radius = gain * (1 - root**2)
        truths = {"radius": float(radius), "time_constant": float(-1 / mpmath.log(radius))}
    for name, truth in truths.items():
        measure = result.measures[f"fixed_point_{name}"]
        if measure.error == [None]:
            assert (name, measure.kind) == ("time_constant", "approximation")
        else:
            assert_covers(measure, np.array([truth]))
    point = result.arrays["fixed_points"]
    assert point.kind != "exact" or point.values[0, 0] == pytest.approx(float(root), abs=1e-9)


@pytest.mark.parametrize("W_h", [[[0.5]], [[0.9, -0.8], [0.8, -0.6]], [[1.2, -1.1], [1.1, -1.0]]])
def test_on_a_kink_the_error_covers_every_side(W_h):
    result = at_rest(Rnn(W_h, np.ones(len(W_h)), activation="relu"), 0.0)
    assert "kink" in " ".join(result.warnings)
    assert result.measures["fixed_point_stable"].kind == "approximation"
    radius, origin = (
        result.measures["fixed_point_radius"],
        np.abs(result.arrays["fixed_points"].values).sum(1).argmin(),
    )
    for on in itertools.product((0, 1), repeat=len(W_h)):
        side = np.abs(np.linalg.eigvals(np.diag(on) @ W_h)).max()
        assert abs(radius.value[origin] - side) <= radius.error[origin]


def test_a_relu_network_off_its_kinks_is_exact():
    result = at_rest(Rnn([[0.5, 0], [-1, 0.9]], [1, 1], activation="relu"), 1.0)
    assert result.value("fixed_point_radius") == [pytest.approx(0.5)]
    assert result.measures["fixed_point_radius"].kind == "exact"


def test_a_defective_jacobian_gets_an_error_that_covers():
    W_h = turned(jordan(6, 0.5))
    radius = at_rest(Rnn(W_h, np.ones(6), activation="tanh"), 0.0).measures["fixed_point_radius"]
    assert radius.kind == "approximation"
    assert abs(radius.value[0] - abs(true_eigenvalues(W_h)[0])) <= radius.error[0]


def test_on_a_line_of_fixed_points_stability_is_undecided():
    result = at_rest(Rnn(np.diag([1, 0.5]), [0, 1]), 0.2)
    assert result.measures["fixed_point_stable"].kind == "approximation"
    assert "undecided" in " ".join(result.warnings)
