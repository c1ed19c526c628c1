"""Seeded families of linear networks that float64 gets wrong, and their true values."""

import warnings

import mpmath
import numpy as np
import scipy.linalg
import scipy.optimize
import scipy.signal
from scipy.stats import ortho_group

from glassgauge.models import Rnn

DIGITS = 120


def butterworth(order, cutoff):
    with warnings.catch_warnings(action="ignore", category=scipy.signal.BadCoefficients):
        W_h, W_x, W_y, _ = scipy.signal.tf2ss(*scipy.signal.butter(order, cutoff))
    return Rnn(W_h, W_x, W_y)


def with_recurrence(W_h):
    return Rnn(W_h, np.ones(len(W_h)))


def turned(matrix, seed=0):
    turn = ortho_group.rvs(len(matrix), random_state=seed)
    return turn @ matrix @ turn.T


def jordan(size, value, coupling=1.0):
    return value * np.eye(size) + coupling * np.eye(size, k=-1)


def _companion(rng):
    return butterworth(int(rng.integers(5, 8)), rng.uniform(0.08, 0.14)).W_h


def _jordan(rng):
    block = jordan(int(rng.integers(3, 7)), rng.uniform(-0.7, 0.7))
    return turned(scipy.linalg.block_diag(block, rng.uniform(0.1, 0.8)), rng)


def _non_normal(rng):
    size = int(rng.integers(3, 5))
    couplings = np.tril(rng.normal(size=(size, size)), -1) * 10 ** rng.uniform(1.5, 12 / size)
    return turned(np.diag(rng.uniform(-0.8, 0.8, size)) + couplings, rng)


def _badly_scaled(rng):
    matrix, scales = rng.normal(size=(4, 4)), 10 ** rng.uniform(-9, 9, 4)
    return 0.8 * matrix / np.abs(np.linalg.eigvals(matrix)).max() * scales / scales[:, None]


def _near_tie(rng):
    """Modes of almost one size: two that nearly merge, and one opposite them."""
    size, gaps = rng.uniform(0.5, 0.8), rng.choice([-1, 1], 2) * 10 ** rng.uniform(-18, [-10, -6])
    pair = [[size, 1], [gaps[0], size]]
    return turned(scipy.linalg.block_diag(pair, -size * (1 + gaps[1])), rng)


FAMILIES = {
    "companion": _companion,
    "jordan": _jordan,
    "non-normal": _non_normal,
    "badly scaled": _badly_scaled,
    "near tie": _near_tie,
}


def hard_network(family, seed):
    """With one input or two, biases, and a read-out scaled so that the response is about 1."""
    rng = np.random.default_rng(seed)
    W_h, inputs = FAMILIES[family](rng), 1 + seed % 2
    W_x, W_y = rng.normal(size=(len(W_h), inputs)), rng.normal(size=(inputs, len(W_h)))
    W_y /= max(np.abs(W_y @ np.linalg.matrix_power(W_h, s) @ W_x).max() for s in range(8))
    return Rnn(W_h, W_x, W_y, rng.normal(size=len(W_h)), rng.normal(size=inputs))


def long(values):
    return np.frompyfunc(mpmath.mpf, 1, 1)(values)


@mpmath.workdps(DIGITS)
def true_eigenvalues(matrix):
    values = mpmath.eig(mpmath.matrix(matrix.tolist()), right=False)
    return np.array([complex(value) for value in sorted(values, key=abs, reverse=True)])


@mpmath.workdps(DIGITS)
def true_powers(W_h, negligible=1e-14):
    """Every power (lag, hidden, hidden) in long floats, until they are negligible."""
    matrix, powers = long(W_h), [long(np.eye(len(W_h)))]
    while np.abs(powers[-1]).max() > negligible:
        powers.append(matrix @ powers[-1])
    return np.array(powers)


def window_of(powers, epsilon=0.01):
    return np.flatnonzero(np.linalg.norm(powers.astype(float), 2, axis=(1, 2)) > epsilon)[-1] + 1


@mpmath.workdps(DIGITS)
def true_trajectory(model, powers):
    """The features, the response and the biases' offsets, each rounded once."""
    features = powers @ long(model.W_x)
    offsets = np.cumsum(powers @ long(model.b_h) @ long(model.W_y).T, axis=0) + model.b_y
    return [part.astype(float) for part in (features, long(model.W_y) @ features, offsets)]


def loss_at_the_end(response, offset, task):
    """E[(y − target)²] at the last step, straight from the inputs' covariance matrix."""
    miss = response.copy()
    miss[task.delay : task.delay + 1] -= np.eye(response.shape[1])
    covariance = scipy.linalg.toeplitz(task.inputs.covariances(len(miss)))
    means = task.inputs.mean * miss.sum(axis=(0, 2)) + offset
    return np.einsum("roi,rs,soi->", miss, covariance, miss) + means @ means


def assert_covers(measure, truth, scale=None):
    """Exact means right to 1e-9 or within its error. Anything else needs an error that covers."""
    slack = 1e-9 * (max(np.abs(truth).max(), 1) if scale is None else scale)
    allowed = np.array(measure.error or 0) + slack * (measure.kind == "exact")
    assert (np.abs(measure.array - truth) <= allowed).all(), (measure, truth)


def assert_eigenvalues_cover(result, truth):
    """Each true eigenvalue can be paired with one of ours whose error reaches it."""
    real, imag = (result.measures[f"eigenvalues_{part}"] for part in ("real", "imag"))
    gaps = np.abs((real.array + 1j * imag.array)[:, None] - truth)
    missed = gaps > np.array(real.error)[:, None] + 1e-15
    assert not missed[scipy.optimize.linear_sum_assignment(missed)].any(), (real, imag, truth)
    assert real.kind != "exact" or max(real.error) <= 1e-9 * max(abs(truth[0]), 1)
