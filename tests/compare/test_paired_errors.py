import numpy as np
import pytest

import glassgauge
from compare_support import SERIES, column, compare, tanh_rnn
from glassgauge import Measure, Result, memory
from glassgauge.core.pairing import of_folds, pulls_of, sharing_samples
from glassgauge.core.seeds import generator
from glassgauge.data.folds import folds_of, widened, widening
from glassgauge.data.series import Series
from glassgauge.influence.stretches import Ground, Stretches
from glassgauge.memory.measured.on_random import random_data
from glassgauge.models import DelayTask, Rnn, SparseInput
from glassgauge.sources.base import Intake
from glassgauge.workflows.compare.changes import Changes
from glassgauge.workflows.compare.differences import Side, difference
from support import random_rnn


def shuffled(rnn):
    order = np.roll(np.arange(rnn.hidden_size), 1)
    W_h = rnn.W_h[np.ix_(order, order)]
    return Rnn(W_h, rnn.W_x[order], rnn.W_y[:, order], activation=rnn.activation)


@pytest.mark.parametrize(
    ("rnn", "data"),
    [
        (tanh_rnn(), SERIES),
        (tanh_rnn(inputs=3, outputs=3), np.random.default_rng(0).integers(3, size=1_200)),
        (random_rnn(0), None),
    ],
    ids=["numbers", "tokens", "linear"],
)
def test_a_network_and_its_shuffled_copy_differ_by_nothing(rnn, data):
    result = compare([rnn, shuffled(rnn)], data=data)
    assert set(column(result, "verdict").values()) == {"same"}
    assert {"capacity_total", "influence_per_lag"} <= set(result.value("compared"))
    assert result.page().finding.startswith("The models differ by nothing")


def test_shuffled_neurons_of_modular_addition_differ_by_nothing():
    rng, p = np.random.default_rng(0), 7
    A, B, O = rng.standard_normal((3, p, 12))  # noqa: E741
    order = rng.permutation(12)
    models = [{"A": A, "B": B, "O": O.T}, {"A": A[:, order], "B": B[:, order], "O": O.T[order]}]
    result = compare(models, operation="add", modulus=p)
    assert set(column(result, "verdict").values()) == {"same"}
    assert {"certified_margin", "phase_error_degrees"} <= set(result.value("compared"))


@pytest.fixture(scope="module")
def near_twins():
    ids = np.random.default_rng(0).integers(3, size=1_500)
    return compare([tanh_rnn(gain, inputs=3, outputs=3) for gain in (0.8, 0.81)], data=ids)


@pytest.mark.parametrize(
    "name",
    [
        *("capacity_total", "capacity_per_lag", "state_explained_linearly", "lyapunov_exponent"),
        *("feature_interference", "mean_r2", "margin", "bits_per_token"),
        *("influence_per_lag", "output_influence_per_lag", "bits_lost_per_lag"),
    ],
)
def test_pairing_leaves_little_of_the_error_of_near_twins(near_twins, name):
    own, paired = (near_twins.arrays[f"{name}{x}_error"].values[1].flat[0] for x in ("", "_change"))
    assert column(near_twins, "basis")[name] == "paired"
    assert 0 < paired < own / 3


def test_an_estimate_with_no_error_is_never_called_changed(near_twins):
    assert column(near_twins, "basis")["feature_plane_share"] == "no error"
    assert column(near_twins, "verdict")["feature_plane_share"] == "not judged"
    assert np.isnan(near_twins.arrays["feature_plane_share_change_error"].values[1])
    for name in ("causal_conjunction_units", "mean_r2_untrained"):
        assert column(near_twins, "basis")[name] == "no error"
    assert "for want of an error" in near_twins.page().finding


def test_the_paired_error_of_a_loss_is_its_spread_over_repeated_draws():
    task, changes, errors = DelayTask(1, 4, SparseInput()), [], []
    for seed in range(100):
        with sharing_samples(seed):
            runs = [
                memory.sampled_loss(tanh_rnn(gain), task, samples=400, seed=seed)
                for gain in (0.8, 0.85)
            ]
        losses = [run.measures["loss_sampled"] for run in runs]
        found = difference(
            "loss", *(Side(0, loss, pulls_of(loss), {}, np.zeros((0, 1))) for loss in losses)
        )
        changes.append(found.value[0])
        errors.append(found.error[0])
    assert np.mean(errors) == pytest.approx(np.std(changes), rel=0.25)
    assert np.mean(errors) < losses[0].error / 3


def judged(by_fold):
    """The verdicts on scores (model, measure, fold)."""
    changes = Changes([str(at) for at in range(len(by_fold))], is_series=True)
    for place, own in enumerate(by_fold):
        pulls = {
            f"m{at}": of_folds(widened(folds, widening(10, np.array(10))))
            for at, folds in enumerate(own)
        }
        measures = {
            name: Measure(folds.mean(), "estimate", np.linalg.norm(each.values))
            for (name, each), folds in zip(pulls.items(), own, strict=True)
        }
        changes.add(place, Result("", measures), pulls)
    return changes.result().value("changed")


def test_chance_among_many_measures_and_models_is_seldom_announced():
    rng = np.random.default_rng(0)
    draws = 5 * rng.standard_normal((60, 1, 12, 10)) + rng.standard_normal((60, 4, 12, 10))
    # At two errors each, four reports in five would announce something.
    assert sum(bool(judged(draw)) for draw in draws) <= 6
    draws[:, -1, 3] += 4
    assert all("m3" in judged(draw) for draw in draws[:10])


def test_units_that_hold_nothing_more_are_no_loss_of_capacity():
    """Each further unit costs a held-out score a little, which a paired error would show."""

    def with_spare_units(count):
        def states(x):
            spare = np.random.default_rng(0).standard_normal((*x.shape[:2], count))
            return np.concatenate([tanh_rnn().states(x), spare], axis=2)

        return states(SERIES[None, :, None])[0]

    with sharing_samples(0):
        runs = [
            glassgauge.explain_memory(activations=with_spare_units(n), data=SERIES) for n in (0, 40)
        ]
    result = compare(runs)
    assert column(result, "basis")["capacity_total"] == "paired"
    assert result.arrays["capacity_total_change"].values[1] < -0.05
    assert not {"capacity_total", "capacity_per_lag"} & set(result.value("changed"))


def test_memory_spread_over_two_like_inputs_is_no_loss_of_capacity():
    rnn, data = tanh_rnn(), np.random.default_rng(0).standard_normal((3_000, 2))
    mixtures = ([[1, 0]], [[np.cos(0.15), np.sin(0.15)]])
    models = [Rnn(rnn.W_h, rnn.W_x @ each, activation="tanh") for each in mixtures]
    changed = compare(models, data=data, influence=False).value("changed")
    assert not [name for name in changed if name.startswith("capacity")]


def test_results_from_elsewhere_say_that_they_are_not_paired():
    def explained(gain, data):
        return glassgauge.explain(tanh_rnn(gain), data=data, influence=False)

    first, second, other = (
        explained(0.8, SERIES),
        explained(0.5, SERIES),
        explained(0.8, 3 * SERIES),
    )
    result = compare([first, second])
    errors = [each.measures["lyapunov_exponent"].error for each in (first, second)]
    assert column(result, "basis")["capacity_total"] == "unpaired"
    assert result.arrays["lyapunov_exponent_change_error"].values[1] == pytest.approx(sum(errors))
    result = compare([first, other])
    assert column(result, "verdict")["capacity_total"] == "not judged"
    assert any("series_sha256" in warning for warning in result.page().cautions)


def test_shared_samples_do_not_follow_the_washout_or_the_budget():
    data, numbers = Series.of(SERIES), SparseInput(0.5)
    with sharing_samples(0):
        folds = [folds_of(data.depth, 10, gap=gap, washout=gap) for gap in (8, 40)]
        few, many = (
            Stretches.shared(Ground(data, lags, lags - 1), count, generator(0, "x"))
            for lags, count in ((41, 64), (9, 256))
        )
        short, long = (
            random_data(Intake(input_size=1), numbers, (2, steps), generator(0, "x"))
            for steps in (100, 333)
        )
    assert [fold[-1] for fold in folds[0]] == [fold[-1] for fold in folds[1]]
    assert folds[1][0][0] == 40
    assert (few.places == many.places[:64]).all()
    assert (few.donors == many.donors[:64]).all()
    assert (short.values.reshape(2, -1) == long.values.reshape(2, -1)[:, -100:]).all()


def test_all_read_as_little_as_the_costliest(monkeypatch):
    usual = "glassgauge.workflows.explain.memory.usual_positions"
    monkeypatch.setattr(usual, lambda source: 3_000 // source.units)
    result = compare([tanh_rnn(hidden=3), tanh_rnn(hidden=5)], data=SERIES, influence=False)
    assert result.inputs["memory_steps"] == 600
    assert column(result, "basis")["capacity_total"] == "paired"


def test_one_network_with_and_without_data_has_not_changed():
    unit = {"W_h": [[0.5]], "W_x": [1.0]}
    both = [glassgauge.explain(unit, data=x, influence=False) for x in (None, SERIES.cumsum())]
    result = compare(both)
    assert result.value("changed") == []
    assert column(result, "basis")["capacity_total"] == "other data"
    assert result.page().finding.startswith("The data or the task differs")


def test_an_exact_difference_under_another_task_is_said_to_be_one():
    unit = {"W_h": [[0.5]], "W_x": [1.0]}
    both = [glassgauge.explain_memory(unit, noise=x, influence=False) for x in (0, 0.5)]
    assert (
        compare(both).page().finding.startswith("The data or the task differs between the models.")
    )
