from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from glassgauge.modadd import certify, integrator
from glassgauge.modadd.certificate import arcs
from glassgauge.modadd.certificate.pairs import prove_by_pairs
from glassgauge.models import ModaddTables
from modadd_support import all_logits, margins_of, perturbed, random_tables, shipped, waves_network

RNGS = st.integers(0, 2**32).map(np.random.default_rng)


def by_arcs(tables, misshapen=np.inf):
    """By default no neuron is summed directly, however wrong its gates are."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(arcs, "_MISSHAPEN", misshapen)
        return arcs.prove_by_arcs(tables)


def test_the_shipped_model_costs_under_a_fortieth():
    best = certify(shipped()).best
    assert (best.method, best.size, best.accuracy) == ("arcs", 3, 1)
    assert best.cost <= 1 / 40


@settings(max_examples=100)
@given(
    RNGS,
    st.integers(2, 40),
    st.floats(-6, 0.5),
    st.sets(st.sampled_from(["A", "B", "O", "skip_x", "skip_y"])),
    st.floats(-2.5, 2.5),
    st.sampled_from([0.001, 0.05, np.inf]),
)
def test_sound_whatever_the_neurons_shapes(rng, p, exponent, names, bias, misshapen):
    first, second = rng.uniform(0, 7, (2, 50))
    k = rng.choice(rng.integers(1, p // 2 + 1, 3), 50)
    ideal = waves_network(p, k, first, first + second, y_phases=second, bias=bias, harmonic=0.3)
    tables = perturbed(ideal, rng, 10**exponent, sorted(names))
    if attempt := by_arcs(tables, misshapen):
        assert (attempt.margins <= margins_of(all_logits(tables))).all()


def test_wrong_gates_are_paid_for():
    # With no residual and no box, nothing else stands between the bound and the truth.
    for seed in range(40):
        tables = random_tables(np.random.default_rng(seed), 5, 1 + seed % 3)
        assert (by_arcs(tables).margins <= margins_of(all_logits(tables))).all()


@pytest.mark.parametrize("p", [5, 6, 7, 8])
@pytest.mark.parametrize("block", [1, 2**25])
def test_prefix_sums_give_the_true_margin_where_nothing_is_left_out(monkeypatch, p, block):
    monkeypatch.setattr(arcs, "_VALUES_IN_A_BLOCK", block)
    monkeypatch.setattr(arcs, "_TOKENS_IN_A_TILE", 3)
    rng = np.random.default_rng(p)
    k, (first, second, out) = np.arange(60) % (p // 2) + 1, rng.uniform(0, 7, (3, 60))
    waves = waves_network(p, k, first, out, y_phases=second, bias=rng.normal(0, 1, 60))
    noisy = waves.A + rng.standard_normal((p, 60)) * (np.arange(60) < 9)  # These go directly.
    tables = ModaddTables(noisy, waves.B, waves.O, *rng.standard_normal((2, p, p)))
    found, true = by_arcs(tables, 1e-9).margins, margins_of(all_logits(tables))
    assert (found <= true).all()
    # A rival that wins is never ruled out by a box, so it is worked out for its pair.
    assert (true < 0).sum() > p
    np.testing.assert_allclose(found[true < 0], true[true < 0], atol=1e-8)


@pytest.mark.parametrize("scale", [1e-100, 1, 1e12])
def test_sound_in_exact_arithmetic(scale):
    phases = np.random.default_rng(0).uniform(0, 7, (2, 12))
    waves = waves_network(5, np.arange(12) % 2 + 1, *phases, bias=0.3)
    A, B, out = (scale * table for table in (waves.A, waves.B, waves.O))
    exact = np.vectorize(Fraction)
    logits = np.maximum(exact(A)[:, None] + exact(B), 0) @ exact(out)
    assert (exact(by_arcs(ModaddTables(A, B, out)).margins) <= margins_of(logits)).all()


def test_a_class_with_too_many_rivals_keeps_a_true_bound():
    ideal = integrator(151, [9, 40], 16)
    tables = ModaddTables(ideal.A, ideal.B, -ideal.O)
    assert (by_arcs(tables).margins <= margins_of(all_logits(tables))).all()


def test_a_misshapen_neuron_is_summed_directly_and_paid_for():
    ideal, rng = integrator(31, [2, 7, 11], 32), np.random.default_rng(0)
    A = np.hstack([ideal.A, 9 * rng.standard_normal((31, 1))])
    tables = ModaddTables(A, A, np.vstack([ideal.O, ideal.O[0] / 5]))
    direct, gated = arcs.prove_by_arcs(tables).best, by_arcs(tables).best
    assert direct.accuracy > gated.accuracy
    assert direct.cost > arcs.prove_by_arcs(ideal).best.cost + 7 / (31 * 97)


def test_operations_grow_as_the_square_of_the_modulus_at_most():
    small, large = (certify(integrator(p, [3, 15, 17], 32)).best for p in (101, 401))
    assert (small.method, large.method, large.accuracy) == ("arcs", "arcs", 1)
    assert large.cost * 401 < small.cost * 101


@pytest.mark.parametrize("noise", [0.003, 0.02, 0.1, 0.5])
def test_no_share_is_below_that_by_pairs(noise):
    tables = perturbed(integrator(31, [2, 7, 11]), np.random.default_rng(0), noise, ["A", "B"])
    assert certify(tables).accuracy >= prove_by_pairs(tables, 1).best.accuracy > 0
