import numpy as np
import pytest
from scipy.optimize import minimize

from glassgauge import memory
from glassgauge.memory.two_unit.branches import Search
from glassgauge.memory.two_unit.parameters import two_unit_responses
from glassgauge.models import DelayTask, SparseInput
from glassgauge.plots import plot_phase_diagram
from glassgauge.workflows.superposition import phase_change


@pytest.fixture(scope="module")
def diagram():
    return memory.phase_diagram(delay=7, length=25, max_sparsity=0.8)


def test_delay_7_passes_through_a_narrow_third_phase(diagram):
    assert diagram.value("transition_sparsities") == pytest.approx([0.7435, 0.7479], abs=5e-4)
    turns = diagram.measures["transition_k_theta_degrees"].array
    np.testing.assert_allclose(turns, [[107, 1158], [1158, 276]], atol=1.5)
    assert len(set(diagram.value("phase_branches"))) == 3


def test_the_best_changes_across_each_transition_by_another_optimiser(diagram):
    parameters = diagram.arrays["branch_parameters"].values[
        :, diagram.value("sparsities").index(0.75)
    ]

    def least_loss(branch, sparsity):
        def loss(point):
            network = memory.two_unit_network(*point, readout="relu")
            return memory.relu_loss(network, DelayTask(7, 25, SparseInput(sparsity))).value("loss")

        options = {"xatol": 1e-3, "fatol": 1e-8}
        return minimize(loss, parameters[branch], method="Nelder-Mead", options=options).fun

    phases = diagram.value("phase_branches")
    for index, edge in enumerate(diagram.value("transition_sparsities")):
        before, after = phases[index : index + 2]
        assert least_loss(before, edge - 0.001) < least_loss(after, edge - 0.001)
        assert least_loss(before, edge + 0.001) > least_loss(after, edge + 0.001)


def test_training_comes_close_to_the_exact_optimum_and_never_beats_it(diagram):
    trained = phase_change(sparsities=[0.5, 0.8])
    for row, sparsity in enumerate(trained.value("sparsities")):
        column = diagram.value("sparsities").index(sparsity)
        optimum = np.nanmin(diagram.arrays["branch_relative_loss"].values[:, column])
        exact, lucky = trained.arrays["each_top_relative_loss"].values[row]
        assert optimum - 1e-6 < exact.min() < optimum + 0.002
        assert exact.mean() < lucky.mean()
    assert len(plot_phase_diagram(diagram, trained=trained).collections) == 2


def test_the_cap_holds_where_the_loss_would_keep_falling():
    tight, loose = (Search(3, 10, cap).fresh_minima(0.99)[0] for cap in (2.0, 5.0))
    assert np.abs(two_unit_responses(np.array([tight.parameters, loose.parameters]), 10)).max(
        axis=1
    ) == pytest.approx([2, 5], rel=1e-4)
    assert loose.share < tight.share


def test_no_point_of_the_landscape_can_be_improved_or_beats_the_optimum():
    task = DelayTask(2, 20, SparseInput(0.7, persistence=0.4))
    result = memory.loss_landscape(task, traces=[0.3, 1.1], determinants=[-0.4, 0.5])
    losses = result.arrays["landscape_loss"].values
    for row, determinant in enumerate([-0.4, 0.5]):
        for column, trace in enumerate([0.3, 1.1]):

            def loss(start, plane=(trace, determinant)):
                return memory.linear_loss(memory.two_unit_network(*plane, *start), task).value(
                    "loss"
                )

            assert minimize(loss, [0, 0]).fun == pytest.approx(losses[row, column], rel=1e-6)
    terms = [array.values for name, array in result.arrays.items() if "landscape_loss_" in name]
    np.testing.assert_allclose(sum(terms), losses)
    assert (
        result.value("loss") <= losses.min() <= losses.max() <= result.value("loss_zero_predictor")
    )


def test_a_delay_below_the_size_is_solved_by_a_nilpotent_network_not_a_spiral():
    best = memory.linear_optimum(DelayTask(1, 20))
    assert best.value("loss") < 1e-14
    assert [best.value("trace"), best.value("determinant")] == pytest.approx([0, 0], abs=1e-6)


@pytest.mark.parametrize(
    ("length", "trace", "determinant", "loss"), [(50, -1.5, -2, 0.0758), (100, 2, 0.75, 0.0997)]
)
def test_a_saddle_keeps_its_small_mode_at_long_lengths(length, trace, determinant, loss):
    """The expected losses are from 100-digit arithmetic."""
    result = memory.loss_landscape(DelayTask(3, length), traces=[trace], determinants=[determinant])
    assert result.arrays["landscape_loss"].values.item() == pytest.approx(loss, abs=5e-5)
