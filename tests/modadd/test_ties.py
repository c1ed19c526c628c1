"""Margins that only rounding decides, and a test that can't fail."""

from fractions import Fraction

import numpy as np
import pytest

from glassgauge import Measure, explain_modadd
from glassgauge.modadd import integrator, ties
from glassgauge.models import ModaddMlp, ModaddTables, ModaddTransformer
from glassgauge.report.pages.modadd import page
from modadd_support import as_addition, lens_state, margins_of, mlp_state, waves_network, weights_of


def true_margins(tables):
    A, B, out, skip_x, skip_y = (
        np.frompyfunc(Fraction, 1, 1)(getattr(tables, name))
        for name in ("A", "B", "O", "skip_x", "skip_y")
    )
    return margins_of(np.maximum(A[:, None] + B, 0) @ out + skip_x[:, None] + skip_y)


def test_tied_margins_are_decided_in_exact_arithmetic():
    model = integrator(4, [1, 2], 6)
    result, truth = as_addition(model), true_margins(model)
    assert result.measures["accuracy"] == Measure((truth > 0).mean(), "exact")
    assert result.value("min_margin") == float(truth.min())
    assert result.value("certified_accuracy") == 0.75
    assert "On 4 of 16 pairs the margin is within rounding of 0" in " ".join(result.warnings)


@pytest.mark.parametrize("seed", range(3))
def test_cancellation_between_neurons_hides_no_margin(seed):
    rng = np.random.default_rng(seed)
    inward, large = np.tile(rng.normal(size=(7, 3)), 3), 1e14 * rng.normal(size=(3, 7))
    out = np.vstack([large, 0.01 * rng.normal(size=(3, 7)), -large])
    model = ModaddTables(inward, inward, out, *0.01 * rng.normal(size=(2, 7, 7)))
    result, truth = as_addition(model), true_margins(model)
    assert result.measures["accuracy"] == Measure((truth > 0).mean(), "exact")
    least = result.measures["min_margin"]
    assert least.kind == "approximation"
    assert abs(least.value - truth.min()) <= least.error


def test_ties_that_cannot_be_redone_are_in_the_error(monkeypatch):
    tables = integrator(4, [1, 2], 6)
    weights = {"embed.weight": tables.A, "l1.weight": np.eye(12), "unembed.weight": tables.O.T}
    monkeypatch.setattr(ties, "_MOST_PRODUCTS", 0)
    for model in (tables, ModaddMlp(weights, modulus=4)):
        result = explain_modadd(model, operation="add")
        assert result.measures["accuracy"] == Measure(0.75, "approximation", 0.25)
    edits = next(s for s in page(result).sections if s.title == "Interventions").panels[0]
    assert edits.title == "Accuracy after each edit (approximation)"


def test_a_tie_that_is_exact_is_wrong_beyond_doubt():
    alone = as_addition(integrator(15, [3])).measures["accuracy_alone"]
    assert (alone.value, alone.kind) == ([0], "exact")
    same = ModaddTables(np.ones((3, 1)), np.ones((3, 1)), np.ones((1, 3)))
    assert as_addition(same).measures["accuracy"] == Measure(0, "exact")


def transformer(**options):
    return ModaddTransformer(weights_of(lens_state(0)), modulus=7, **options)


@pytest.mark.parametrize(
    ("model", "applies"),
    [
        (integrator(7, [1]), False),
        (ModaddMlp(mlp_state(0, layers=2), modulus=7), False),
        (ModaddMlp(mlp_state(0, concatenate=True), modulus=7), True),
        (transformer(attention="uniform", equals_token=7), False),
        (transformer(attention="uniform"), True),
        (transformer(equals_token=7), True),
    ],
)
def test_symmetricity_is_null_wherever_it_is_1_by_construction(model, applies):
    result = as_addition(model)
    assert (result.value("gradient_symmetricity") is not None) == applies
    assert ("only through their sum" in " ".join(result.warnings)) != applies


def test_a_clock_given_as_tables_is_named_a_clock():
    first, second = (grid.ravel() for grid in np.meshgrid(*[np.arange(12) * np.pi / 6] * 2))
    result = as_addition(waves_network(11, 2, first, first + second, y_phases=second))
    assert (result.value("accuracy"), result.value("algorithm")) == (1, "clock")
