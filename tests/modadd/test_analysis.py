import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from glassgauge import InputError
from glassgauge.core.notices import of_level
from glassgauge.modadd import integrator, survey
from glassgauge.models import ModaddTables, ModaddTransformer
from modadd_support import (
    all_logits,
    as_addition,
    lens_state,
    margins_of,
    perturbed,
    random_tables,
    waves_network,
    weights_of,
)

EVEN = 2 * np.pi * (np.arange(48) + 0.5) / 48


def bounds_in(result):
    return {name for name, measure in result.measures.items() if measure.kind == "bound"}


def test_the_integrator_is_a_pizza_that_meets_every_claim():
    result = as_addition(integrator(31, [11, 4, 7], 48))
    expected = {"algorithm": "pizza", "frequencies": [4, 7, 11], "neurons": [48] * 3}
    expected |= {"accuracy": 1, "certified_accuracy": 1, "same_frequency_share": 1}
    assert {name: result.value(name) for name in expected} == expected
    for name in ("input_purity", "output_purity", "pizza_r2"):
        assert result.value(name) == pytest.approx(1, abs=1e-4)
    for name in (
        "phase_error_degrees",
        "bias_ratio",
        "second_harmonic_ratio",
        "operand_difference",
    ):
        assert result.value(name) == pytest.approx(0, abs=1e-9)
    assert result.value("phase_unevenness") == pytest.approx([1 / 48] * 3)
    assert result.value("clock_r2") == pytest.approx(8 / np.pi**2, abs=0.01)
    assert result.value("second_harmonic_phase_degrees") is None
    assert of_level(result.warnings, "alarm", "caution", "assumption") == []


@pytest.mark.parametrize("k", [3, 13])
def test_planted_phases_bias_and_harmonic_are_recovered(k):
    result = as_addition(waves_network(31, k, EVEN, 2 * EVEN + 0.1, bias=0.2, harmonic=0.11))
    expected = {
        "bias_ratio": 0.2,
        "second_harmonic_ratio": 0.11,
        "second_harmonic_phase_degrees": 180,
        "phase_error_degrees": np.degrees(0.1),
        "input_purity": 1 / (1 + 0.11**2),
    }
    assert {name: result.value(name) for name in expected} == pytest.approx(expected)
    assert result.value("angle_error") == pytest.approx([2 * np.pi * 0.1 * 3 / 4])
    np.testing.assert_allclose(result.arrays["neuron_phase"].values % (2 * np.pi), EVEN)
    np.testing.assert_allclose(result.arrays["neuron_amplitude"].values, 1)


@given(st.integers(0, 2**32), st.integers(5, 32), st.floats(0, 0.4), st.integers(1, 40))
def test_reported_bounds_hold_on_clustered_and_perturbed_networks(seed, p, noise, clusters):
    rng = np.random.default_rng(seed)
    phases = rng.choice(rng.uniform(0, 7, clusters), 50)
    k = rng.choice(rng.integers(1, (p + 1) // 2, 2), 50)
    model = perturbed(waves_network(p, k, phases, 2 * phases), rng, noise / 3)
    m = {name: item.value for name, item in as_addition(model).measures.items()}
    assert np.less_equal(m["abs_error"], m["quadrature_bound"]).all()
    assert np.less_equal(m["abs_error"], np.add(m["lipschitz_bound"], m["angle_error"])).all()
    assert np.less_equal(m["id_error"], m["id_bound"]).all()
    assert m["certified_accuracy"] <= m["accuracy"]
    assert m["certified_margin"] <= m["min_margin"]


@pytest.mark.parametrize("p", [19, 20])
def test_measures_of_the_logits_match_their_definitions(monkeypatch, p):
    monkeypatch.setattr(survey, "_VALUES_IN_A_CHUNK", 1)
    ks = [3, 7, p // 2]
    model = perturbed(integrator(p, ks, 12), np.random.default_rng(0), 0.2)
    result, logits = as_addition(model), all_logits(model)
    x, y, z = np.indices(logits.shape)
    margins, right = margins_of(logits), logits[(x + y) % p == z].reshape(p, p)
    spreads = [right[(x - y)[:, :, 0] % p == distance].std() for distance in range(p)]
    assert result.value("frequencies") == ks
    assert 0 < result.value("accuracy") == (margins > 0).mean() < 1
    assert result.value("min_margin") == pytest.approx(margins.min())
    np.testing.assert_allclose(result.arrays["pair_margin"].values, margins, atol=1e-12)
    assert result.value("distance_irrelevance") == pytest.approx(np.mean(spreads) / right.std())
    centred = (logits - logits.mean(2, keepdims=True)).ravel()
    for name, power in {"clock_r2": 0, "pizza_r2": 1}.items():
        terms = [
            np.abs(np.cos(np.pi * k * (x - y) / p)) ** power
            * np.cos(2 * np.pi * k * (x + y - z) / p)
            for k in ks
        ]
        left = np.linalg.lstsq(np.reshape(terms, (3, -1)).T, centred)[1][0]
        assert result.value(name) == pytest.approx(1 - left / (centred @ centred))
    for index, k in enumerate(ks[:2]):
        alone = np.fft.irfft(np.fft.rfft(logits) * (np.arange(p // 2 + 1) == k), p)
        for edit, edited in {"alone": alone, "removed": logits - alone}.items():
            assert result.value(f"accuracy_{edit}")[index] == (margins_of(edited) > 0).mean()
            assert result.value(f"min_margin_{edit}")[index] == pytest.approx(
                margins_of(edited).min()
            )


def test_the_integral_is_what_many_neurons_would_give():
    coarse, fine = integrator(23, [2, 5], 3), integrator(23, [2], 2000)
    mixed = all_logits(fine) + all_logits(integrator(23, [5], 3))
    result = as_addition(coarse)
    assert result.value("min_margin_integral")[0] == pytest.approx(
        margins_of(mixed).min(), abs=1e-4
    )
    assert result.value("accuracy") < result.value("accuracy_all_integrals") == 1


def test_a_frequency_that_shares_a_factor_with_the_modulus_only_ties_alone():
    assert as_addition(integrator(12, [3, 5])).value("accuracy_alone")[0] == 0


def test_dead_neurons_are_left_out():
    live, dead = integrator(23, [2, 5], 16), integrator(23, [9], 16)
    inward = np.hstack([live.A, dead.A - 1])
    result = as_addition(ModaddTables(inward, inward, np.vstack([live.O, dead.O])))
    assert (result.value("frequencies"), result.value("dead_neurons")) == ([2, 5], 16)


def test_unequal_operands_get_both_phases_and_a_certificate_but_no_integral():
    first, second = (grid.ravel() for grid in np.meshgrid(EVEN[::4], EVEN[::4] + 0.1))
    result = as_addition(waves_network(11, 2, first, first + second, y_phases=second))
    assert result.value("phase_error_degrees") == pytest.approx(0, abs=1e-9)
    assert result.value("operand_phase_gap_degrees") == pytest.approx(90, abs=7)
    assert "treat x and y differently" in " ".join(result.warnings)
    assert bounds_in(result) == {
        "certified_accuracy",
        "certified_margin",
        "certified_accuracy_curve",
        "proof_accuracy",
    }


def test_an_untrained_network_gets_no_integral():
    result = as_addition(random_tables(np.random.default_rng(0), 29, 40))
    assert (result.value("algorithm"), result.value("integral_applies")) == ("unclear", False)
    assert "not single waves" in " ".join(result.warnings)
    assert not {"abs_error", "quadrature_bound", "accuracy_integral"} & set(result.measures)


def test_a_large_modulus_is_sampled_unless_asked(monkeypatch):
    monkeypatch.setattr(survey, "MAX_ENUMERATED_MODULUS", 128)
    model = perturbed(integrator(131, [9, 40, 57], 8), np.random.default_rng(0), 0.3)
    sampled, exact = as_addition(model), as_addition(model, exhaustive=True)
    accuracy = sampled.measures["accuracy"]
    assert (accuracy.kind, exact.measures["accuracy"].kind) == ("estimate", "exact")
    assert 0 < abs(accuracy.value - exact.value("accuracy")) < 4 * accuracy.error
    assert sampled.value("min_margin") is None
    assert "--exhaustive" in " ".join(sampled.warnings)
    assert sampled.value("certified_margin") == exact.value("certified_margin")


def test_overflowing_logits_are_refused():
    weights = {name: 1e14 * w for name, w in weights_of(lens_state(0, layers=6)).items()}
    with pytest.raises(InputError, match="overflow"):
        as_addition(ModaddTransformer(weights, modulus=7))
