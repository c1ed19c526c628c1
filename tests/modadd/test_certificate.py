from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from glassgauge.modadd import certify, integrator
from glassgauge.modadd.certificate import pairs
from glassgauge.models import ModaddTables
from modadd_support import (
    all_logits,
    margins_of,
    perturbed,
    random_tables,
    shipped,
    waves_network,
    with_weights,
)

RNGS = st.integers(0, 2**32).map(np.random.default_rng)
MODULI = st.integers(2, 40)


def assert_sound(model):
    """Of every method. Returns the certified accuracy and the true one."""
    proof, margins = certify(model, every_method=True), margins_of(all_logits(model))
    assert (proof.margins <= margins).all()
    assert proof.accuracy == proof.best.accuracy <= (margins > 0).mean()
    assert (np.diff(proof.curve) >= 0).all()
    return proof.accuracy, (margins > 0).mean()


@settings(max_examples=25)
@given(RNGS, MODULI, st.integers(1, 70))
def test_sound_on_random_networks(rng, p, n):
    assert_sound(random_tables(rng, p, n))


@settings(max_examples=50)
@given(
    RNGS, MODULI, st.floats(-6, 1), st.sets(st.sampled_from(["A", "B", "O", "skip_x", "skip_y"]))
)
def test_sound_on_perturbed_integrators(rng, p, exponent, names):
    ideal = integrator(p, rng.integers(1, p // 2 + 1, 3), int(rng.integers(1, 30)))
    assert_sound(perturbed(ideal, rng, 10**exponent, sorted(names)))


@settings(max_examples=25)
@given(RNGS, MODULI, st.integers(1, 9), st.floats(0, 0.5))
def test_sound_on_clustered_phases(rng, p, clusters, spread):
    phases = rng.choice(rng.uniform(0, 7, clusters), 60) + rng.normal(0, spread, 60)
    k = rng.choice(rng.integers(1, p // 2 + 1, 3), 60)
    assert_sound(waves_network(p, k, phases, 2 * phases, bias=0.2, harmonic=0.1))


def test_sound_up_to_and_past_where_a_trained_network_breaks():
    model, rng = shipped(), np.random.default_rng(0)
    scores = [
        assert_sound(with_weights(model, lambda w, s=size: w + rng.normal(0, s * w.std(), w.shape)))
        for size in (0, 0.01, 0.1, 0.3, 0.6, 1, 3)
    ]
    assert scores[0] == scores[1] == (1, 1)
    assert any(0.1 < true < 0.99 for _, true in scores)
    assert scores[-1][1] < 0.05


def test_one_wrong_pair_is_found_among_right_ones():
    p, ideal = 31, integrator(31, [2, 7, 11], 32)
    trigger = np.eye(p)[:, [4, 9]] - 0.5
    trap = ModaddTables(
        np.hstack([ideal.A, trigger[:, :1]]),
        np.hstack([ideal.B, trigger[:, 1:]]),
        np.vstack([ideal.O, 6 * np.eye(p)[0]]),
    )
    assert assert_sound(trap) == (1 - 1 / p**2, 1 - 1 / p**2)
    assert certify(trap).margins[4, 9] < 0


@pytest.mark.parametrize("model", [integrator(12, [3]), ModaddTables(*np.zeros((3, 5, 5)))])
def test_ties_are_not_certified(model):
    assert certify(model).accuracy == 0


@pytest.mark.parametrize("scale", [1e-160, 1, 1e12])
def test_sound_in_exact_arithmetic_where_rounding_is_all_that_is_left(scale):
    # With both frequencies of p = 5 there is no residual, so only the allowance separates the two.
    rng = np.random.default_rng(0)
    A, B, out = (scale * rng.standard_normal(shape) for shape in ((5, 9), (5, 9), (9, 5)))
    exact = np.vectorize(Fraction)
    logits = np.maximum(exact(A)[:, None] + exact(B), 0) @ exact(out)
    assert (
        exact(certify(ModaddTables(A, B, out), every_method=True).margins) <= margins_of(logits)
    ).all()


def test_it_is_the_stated_bound():
    p, rng = 23, np.random.default_rng(1)
    tables = perturbed(integrator(p, [2, 5, 7], 21), rng, 1e-3)
    proof, keep = pairs.prove_by_pairs(tables, 1), np.isin(np.arange(p // 2 + 1), [2, 5, 7])
    rows = tables.O, tables.skip_x, tables.skip_y
    key = [np.fft.irfft(np.fft.rfft(table) * keep, p) for table in rows]
    out, of_x, of_y = (np.ptp(table - part, axis=1) for table, part in zip(rows, key, strict=True))
    slack = np.maximum(tables.A[:, None] + tables.B, 0) @ out + of_x[:, None] + of_y
    expected = margins_of(all_logits(ModaddTables(tables.A, tables.B, *key))) - slack
    np.testing.assert_allclose(proof.margins, expected, atol=1e-9)


def test_it_never_runs_the_network(monkeypatch):
    model = shipped()
    for kind in (ModaddTables, type(model)):
        monkeypatch.setattr(kind, "logits", lambda *_: pytest.fail("The logits were formed."))
    assert certify(model).accuracy == 1


def with_a_skip_wave():
    """Needs frequency 13, which is in no key position: two large waves there cancel."""
    ideal, wave = integrator(59, [3, 15, 17], 32), np.cos(2 * np.pi * 13 * np.arange(59) / 59)
    skip = np.tile(5 * wave, (59, 1))
    return ModaddTables(ideal.A, ideal.B, ideal.O + 1e-6 * wave, skip, -skip)


def test_frequencies_are_added_while_that_helps():
    proof = certify(with_a_skip_wave())
    assert proof.frequencies[3] == 13
    assert proof.curve[2:4].tolist() == [0, 1]
    assert proof.costs[3] < 1


def test_the_search_keeps_to_its_budget(monkeypatch):
    monkeypatch.setattr(pairs, "_ALWAYS_AFFORDABLE", 0)
    assert len(pairs.prove_by_pairs(with_a_skip_wave(), 1).frequencies) == 3


def test_an_untrained_network_is_not_enumerated_under_another_name():
    proof = certify(random_tables(np.random.default_rng(0), 59, 512))
    assert max(tried.size for tried in proof.proofs) < 59 // 2


def test_threads_change_no_bit():
    model = perturbed(integrator(131, [9, 40, 57], 16), np.random.default_rng(0), 1e-3)
    proofs = (pairs.prove_by_pairs(model, threads) for threads in (1, 3))
    np.testing.assert_array_equal(*(proof.margins for proof in proofs))
