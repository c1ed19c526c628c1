import numpy as np
import pytest

from glassgauge import InputError, explain_modadd
from glassgauge.modadd import integrator, survey
from glassgauge.models import ModaddTables
from glassgauge.plots.modadd_neurons import boxes, plot_error_bounds, plot_integral
from modadd_support import lens_state, random_tables


@pytest.fixture(scope="module")
def result():
    return explain_modadd(integrator(23, [2, 5, 7], 40))


def test_the_rectangles_tile_a_turn_and_add_up_to_the_integral(result):
    box = boxes(result, 5)
    np.testing.assert_allclose(box["left"] + box["width"] / 2, box["phase"], atol=1e-9)
    shapes = plot_integral(result, frequency=5, total=30, z=4).collections[0].get_paths()[1::3]
    area = sum((s.vertices[2, 0] - s.vertices[0, 0]) * s.vertices[1, 1] for s in shapes)
    assert len(shapes) == 40
    assert area == pytest.approx(2 / 3 * np.cos(2 * np.pi * 5 * 26 / 23), abs=0.01)
    with pytest.raises(InputError, match="one of 2, 5, 7"):
        plot_integral(result, frequency=3)


def test_the_bars_are_the_measures(result):
    heights = [bar.get_height() for bar in plot_error_bounds(result).patches]
    assert heights[:6] == pytest.approx(
        result.value("abs_error") + result.value("quadrature_bound")
    )


def stray_output():
    """Frequency 9 is key in the output, and no neuron's input has it."""
    ideal = integrator(23, [2], 8)
    return ModaddTables(ideal.A, ideal.B, ideal.O + 0.3 * integrator(23, [9], 8).O)


@pytest.mark.parametrize(
    "model",
    [
        ModaddTables(*np.zeros((3, 4, 4))),
        integrator(2, [1], 3),
        stray_output(),
        random_tables(np.random.default_rng(0), 131, 3),
        lens_state(0),
    ],
    ids=["zeros", "modulus 2", "stray output", "sampled", "learned attention"],
)
def test_every_figure_of_an_odd_network_can_be_built(monkeypatch, model):
    monkeypatch.setattr(survey, "MAX_ENUMERATED_MODULUS", 128)
    monkeypatch.setattr(survey, "SAMPLED", 16)
    page = explain_modadd(model, operation="add").page()
    drawn = [panel.draw() for section in page.sections for panel in section.panels]
    assert len(drawn) >= 4
    assert all(ax.get_xlabel() and ax.get_ylabel() for ax in drawn)
