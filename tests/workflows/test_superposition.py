import numpy as np
import pytest
from matplotlib.figure import Figure

import glassgauge
from glassgauge import memory, plots
from glassgauge.models import DelayTask, SparseInput
from glassgauge.models.toy import ToyTask
from glassgauge.workflows import superposition
from support import cli_error, cli_json


def assert_draws(plot, result, **options):
    """It must use the axes that it is given, and put something on them."""
    ax = Figure().add_subplot()
    assert plot(result, ax, **options) is ax
    assert any(part.has_data() for part in (ax, *ax.child_axes))
    ax.figure.draw_without_rendering()


def test_the_trained_landscape_approaches_the_exact_one_from_above():
    task, grid = (
        DelayTask(2, 20, SparseInput(0.7)),
        {"traces": [-1, 0.6, 1.1], "determinants": [0.3, 0.5]},
    )
    exact = memory.loss_landscape(task, **grid)
    trained = superposition.trained_landscape(task, models=8, steps=3000, **grid)
    ratios = trained.arrays["landscape_loss"].values / exact.arrays["landscape_loss"].values
    assert 1 - 1e-9 <= ratios.min() <= ratios.max() < 1.01
    assert (trained.value("trace"), trained.value("determinant")) == (1.1, 0.5)
    assert_draws(plots.plot_landscape, trained, term="moving_average")
    for term in ("loss", "loss_task", "loss_mean_correction"):
        assert_draws(plots.plot_landscape, exact, term=term)


def test_sparse_inputs_move_features_into_the_half_space():
    grid = superposition.solution_grid(delays=[2], sparsities=[0, 0.99], models=128)
    (dense, sparse), (_, leaking) = (
        grid.value("half_space_share")[0],
        grid.value("leaking_features")[0],
    )
    assert dense < 0.5 < sparse
    assert leaking == 0
    assert_draws(plots.plot_solution_grid, grid)


def test_a_relu_recurrence_forgets_a_short_delay_at_once():
    grid = superposition.solution_grid(delays=[2], sparsities=[0.9], activation="relu-pre")
    assert grid.value("forgetting_lag") == [[3]]
    assert_draws(plots.plot_solution_grid, grid, on_neurons=True)


def test_the_other_figures_of_the_relu_readout():
    change = superposition.phase_change(delay=2, sparsities=[0, 0.8], models=200, steps=3000)
    assert np.array(change.value("top_k_theta_degrees"))[:, 0] == pytest.approx([80, 272], abs=8)
    assert_draws(plots.plot_phase_change, change, quantity="spectral_radius")
    assert_draws(plots.plot_approximation_error, memory.approximation_error(models=4))
    assert_draws(plots.plot_vectors, memory.interference([[1, 0], [1, 1]], [0, 1], target=1))


def test_every_split_that_fits_its_units_costs_nothing_and_a_crowded_one_does():
    settings = {
        "features": 2,
        "sparsities": [0],
        "activations": ["linear"],
        "models": 16,
        "steps": 2000,
    }
    roomy = superposition.temporal_versus_spatial(hidden=2, **settings)
    assert roomy.value("split_inputs") == [1, 2]
    assert roomy.measures["relative_loss"].array.max() < 1e-3
    crowded = superposition.temporal_versus_spatial(hidden=1, **settings)
    temporal, spatial = crowded.value("relative_loss")[0][0]
    assert spatial == pytest.approx((1 / 12) / (2 / 3), rel=0.01)  # One feature's variance is lost.
    assert crowded.value("temporal_minus_spatial")[0][0] == pytest.approx(temporal - spatial)
    assert crowded.value("cheaper") == [["spatial"]]
    assert_draws(plots.plot_temporal_versus_spatial, crowded)


def test_the_map_finds_the_known_cost_of_two_features_in_one_unit():
    found = superposition.temporal_spatial_map(
        sizes=[(1, 2)], biases=[True], sparsities=[0, 0.9], activation="linear", steps=1000
    )
    (dense, sparse), errors = (
        found.value("relative_loss")[0][0],
        found.measures["relative_loss"].error,
    )
    # Dense inputs lose one feature's variance. An antipodal pair with no bias loses p/2.
    lost, pair = (1 / 12) / (2 / 3), 0.1 / 2
    assert np.all(np.abs(np.array(dense[1:]) - lost) < 4 * np.array(errors[0][0][0][1:]))
    assert max(sparse[1:]) < 1.5 * pair
    assert found.value("cheaper_than_untied")[0][0][0] == "spatial"
    assert_draws(plots.plot_temporal_spatial_map, found, against="untied")
    with pytest.raises(glassgauge.InputError, match="against"):
        plots.plot_temporal_spatial_map(found, against="temporal")


@pytest.mark.parametrize(
    "bad",
    [
        {"sizes": (2, 5)},
        {"sizes": []},
        {"sizes": [(2, 1)]},
        {"sizes": [(2, 5), (3,)]},
        {"biases": True},
        {"biases": ["no"]},
        {"sparsities": [0.5, 1]},
        {"activation": "tanh"},
    ],
)
def test_the_map_refuses_a_bad_setting_before_it_trains(bad):
    with pytest.raises(glassgauge.InputError, match=next(iter(bad))[:4]):
        superposition.temporal_spatial_map(**bad)


def test_dense_features_are_kept_by_importance_and_sparser_ones_in_antipodal_pairs():
    sweep = superposition.toy_sweep(ToyTask(importance=0.7), [0, 0.8], models=16, steps=1500)
    shares = sweep.measures["feature_dimensionality"].array
    np.testing.assert_allclose(shares, [[1, 1, 0, 0, 0], [0.5, 0.5, 0.5, 0.5, 0]], atol=0.03)
    assert sweep.value("features_represented") == [2, 4]
    assert_draws(plots.plot_dimensionality, sweep)


def test_trained_pairs_follow_the_free_boundary_not_the_fixed_one():
    result = superposition.two_feature_phases(importances=[0.5, 2], densities=[0.2, 0.46, 0.7])
    assert result.value("boundary_fixed")[0] < 0.46 < result.value("boundary_free")[0]
    assert result.value("phase") == [["antipodal"] * 2] * 2 + [["first only", "second only"]]
    assert_draws(plots.plot_two_feature_phases, result)


@pytest.mark.parametrize(("correlation", "cosine"), [("correlated", 0), ("anticorrelated", -1)])
def test_correlated_features_are_orthogonal_and_anticorrelated_ones_opposite(correlation, cosine):
    W = glassgauge.train_toy(features=4, correlation=correlation, steps=1500).model.W
    units = W / np.linalg.norm(W, axis=0)
    assert [units[:, 0] @ units[:, 1], units[:, 2] @ units[:, 3]] == pytest.approx(
        [cosine] * 2, abs=0.1
    )


def test_absolute_value_takes_two_neurons_a_feature_until_inputs_are_sparse():
    task = ToyTask("absolute", features=6, importance=0.8)
    sweep = superposition.toy_sweep(task, [0, 0.99], hidden=6, models=32, steps=2000)
    dense, sparse = sweep.value("features_represented")
    assert dense == 3 < sparse
    assert sweep.value("polysemantic_neurons")[0] == 0 < sweep.value("polysemantic_neurons")[1]


@pytest.mark.parametrize("task", ["autoencoder", "absolute"])
def test_a_saved_toy_model_is_explained_as_it_was_trained(tmp_path, task):
    trained = cli_json("train", "toy", "--task", task, "--steps", 200, "--out", tmp_path)
    explained = cli_json("explain", tmp_path / "model.safetensors", "--out", tmp_path / "again")
    assert explained["measures"].items() <= trained["measures"].items()
    assert explained["measures"]["loss"]["kind"] == (
        "exact" if task == "autoencoder" else "estimate"
    )
    assert "layout is unknown" in cli_error("memory", tmp_path / "model.safetensors")
