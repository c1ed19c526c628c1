import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from glassgauge import InputError
from glassgauge.modadd import Quadrature

SEEDS = st.integers(0, 2**32)


def random_rule(seed, n, layout, noise):
    rng = np.random.default_rng(seed)
    even = 2 * np.pi * np.arange(n) / n
    phases = {
        "even": even,
        "jittered": even + rng.normal(0, 0.1, n),
        "random": rng.uniform(-10, 10, n),
        "clustered": rng.choice(rng.uniform(0, 7, 3), n) + rng.normal(0, 0.01, n),
        "quarter": even / 4,
        "axes": np.pi / 2 * rng.integers(-4, 5, n),
    }[layout]
    widths = np.ones(n) if layout == "even" else rng.exponential(1, n) ** 2
    return Quadrature(widths, phases, 2 * phases + rng.normal(0, noise, n))


def rules(noise):
    layouts = st.sampled_from(["even", "jittered", "random", "clustered", "quarter", "axes"])
    return st.builds(random_rule, SEEDS, st.integers(1, 80), layouts, noise)


def errors_at(rule, s, t):
    """The two sums' largest errors, written out as they are defined."""
    inward = np.cos(s[:, None] + rule.phases)
    outward = (rule.widths * np.cos(t[:, None] + rule.output_phases)).T
    target = 4 / 3 * np.cos(2 * s[:, None] - t)
    return [np.abs(e).max() * 3 / 4 for e in (np.abs(inward) @ outward - target, inward @ outward)]


def suprema(rule):
    kinks = np.pi / 2 - rule.phases
    return errors_at(rule, np.append(np.linspace(0, 6.29, 1500), kinks), np.linspace(0, 3.15, 200))


@settings(max_examples=120)
@given(rules(st.sampled_from([0, 0.01, 0.3, 3])))
def test_no_bound_is_below_the_true_error_and_ours_are_tight(rule):
    absolute, linear = suprema(rule)
    assert absolute <= rule.quadrature_bound() <= 1.01 * absolute + 1e-4
    assert linear <= rule.id_bound() <= 1.01 * linear + 1e-9
    assert absolute <= rule.lipschitz_bound() + rule.angle_error()


@settings(max_examples=60)
@given(rules(st.just(0)))
def test_the_posters_bound_holds_alone_where_its_assumption_does(rule):
    assert suprema(rule)[0] <= rule.lipschitz_bound()
    assert rule.angle_error() < 1e-9


@given(rules(st.just(0.2)), st.integers(2, 40), SEEDS)
def test_errors_are_those_over_all_tokens(rule, p, seed):
    k = 1 + seed % (p // 2)
    expected = errors_at(
        rule, np.pi * k * np.arange(2 * p - 1) / p, 2 * np.pi * k * np.arange(p) / p
    )
    assert [rule.abs_error(p, k), rule.id_error(p, k)] == pytest.approx(expected, abs=1e-12)


def test_even_boxes_give_the_lipschitz_bound_in_closed_form():
    phases = 0.3 + np.pi * np.arange(20) / 20
    area = (np.pi / 20) ** 2 / 4
    bound = Quadrature(np.ones(20), phases, 2 * phases).lipschitz_bound()
    assert bound == pytest.approx(4 * 20 * area / (4 / 3))


def test_the_quarter_period_figure_is_no_bound():
    phases = np.pi / 2 * (np.arange(200) + 0.5) / 200
    rule = Quadrature(np.ones(200), phases, 2 * phases)
    assert rule.lipschitz_quarter() < 0.02
    assert 1 < rule.abs_error(59, 1) <= rule.lipschitz_bound()


@pytest.mark.parametrize("widths", [[0, 0], [1, -1], [1], [1, np.nan]])
def test_bad_widths_are_refused(widths):
    with pytest.raises(InputError):
        Quadrature(widths, [0, 1], [0, 2])
