"""Task variables in states whose answer is known."""

import numpy as np
import pytest
import torch
from scipy.signal import lfilter

from glassgauge import explain_memory, load_model
from glassgauge.data.series import Series
from glassgauge.io.data.variables import read_variables
from glassgauge.memory.variables.curves import Decoder
from glassgauge.memory.variables.order import free_order
from glassgauge.memory.variables.ridge import PENALTIES, Ridge
from glassgauge.memory.variables.trials import Trials
from glassgauge.sources.cells import source_of
from support import reference_file
from variable_support import SUMS, cued, decoded, errors, recorded, scores


@pytest.mark.parametrize("units", [4, 30])
def test_the_ridge_is_chosen_by_leaving_out_each_trial(units):
    rng = np.random.default_rng(0)
    states, target = rng.standard_normal((15, units)), rng.standard_normal(15)
    largest = np.linalg.norm(states - states.mean(axis=0), 2) ** 2
    found = Ridge(states).leave_one_out((target - target.mean())[:, None])[:, 0]
    for at in (0, 6, 11):
        misses = []
        for trial in range(15):
            x, y = np.delete(states, trial, 0), np.delete(target, trial)
            gram = (x - x.mean(0)).T @ (x - x.mean(0)) + PENALTIES[at] * largest * np.eye(units)
            weights = np.linalg.solve(gram, (x - x.mean(0)).T @ y)
            misses.append(target[trial] - y.mean() - (states[trial] - x.mean(0)) @ weights)
        assert found[at] == pytest.approx(np.sum(np.square(misses)), rel=1e-6)


def test_an_integrator_fills_the_square_and_an_unconnected_variable_scores_nothing():
    inputs, variables = cued(100, names=("used", "unused", "unconnected"))
    result = decoded(SUMS | {"W_x": np.eye(2, 3)}, inputs, variables)
    cross = result.arrays["cross_decoding"].values
    assert cross[:2, 1:, 1:].min() > 0.99
    assert np.abs(cross[:2, 1:, 0]).max() < 0.1
    assert np.abs(scores(result)[2]).max() < 0.1
    assert np.abs(scores(result, "decoding_shuffled")).max() < 0.1
    assert np.diagonal(cross, axis1=1, axis2=2) == pytest.approx(scores(result))
    assert result.value("variable_verdict") == ["held", "held", "not found"]
    assert result.value("decodable_from") == [1, 1, None]
    assert result.value("held_for") == [4, 4, 0]  # At step 1 the input gives as much.
    assert result.value("direction_turns") == [False, False, None]
    assert result.value("variable_used") == [True, False, None]
    assert result.arrays["nudge_response"].values[:2, 3, 0] == pytest.approx(
        [variables["used"].std(), 0], abs=0.02
    )


def test_a_delay_line_gives_a_band_and_turns():
    inputs, variables = cued(steps=7, names=("cue",))
    line = {"W_h": np.eye(4, k=-1), "W_x": [1, 0, 0, 0], "W_y": [0, 0, 0, 1]}
    result = decoded(line, inputs, variables)
    band = np.eye(4, 7, k=1)
    assert result.arrays["cross_decoding"].values[0, 1:5].clip(0) == pytest.approx(band, abs=0.2)
    times = [result.value(name)[0] for name in ("decodable_from", "decodable_until", "held_for")]
    assert times == [1, 4, 3]
    assert result.value("direction_turn_degrees") == pytest.approx([90], abs=1)
    assert result.value("direction_turns") == result.value("variable_used") == [True]
    assert scores(result, "nudge_effect")[0, 1:5] == pytest.approx(1, abs=0.15)


def test_one_brief_use_in_a_long_and_busy_trial_counts():
    inputs, variables = cued(40, steps=3, names=("cue",))
    inputs = np.concatenate([inputs, np.random.default_rng(1).standard_normal((40, 60, 1))], axis=1)
    variables["cue"] = np.where(np.arange(63) < 3, variables["cue"][:, None], np.nan)
    result = decoded({"W_h": np.eye(2, k=-1), "W_x": [1, 0], "W_y": [0, 1]}, inputs, variables)
    assert scores(result, "nudge_effect")[0, 1] > 0.3


def test_a_vanishing_trace_is_lost_in_noise():
    inputs, variables = cued(steps=8, names=("cue",), noise=0)
    result = decoded({"W_h": [[0.2]], "W_x": [1.0]}, inputs, variables)
    assert result.value("held_for") == [6]
    assert result.value("held_for_at_noise")[0] <= 3


def test_what_is_still_shown_is_not_held():
    shown = np.random.default_rng(0).standard_normal(60)
    result = decoded(
        {"W_h": [[0.0]], "W_x": [1.0]}, np.tile(shown[:, None, None], (3, 1)), {"a": shown}
    )
    assert result.value("variable_verdict") == ["in the input"]


def test_a_bystander_is_read_only_through_the_variable_that_it_follows():
    inputs, variables = cued(200, steps=3, names=("cue",))
    variables["echo"] = variables["cue"] + np.random.default_rng(5).standard_normal(200)
    result = decoded({"W_h": [[1.0]], "W_x": [1.0]}, inputs, variables)
    assert scores(result)[1, 2] == pytest.approx(0.5, abs=0.15)
    assert result.value("variable_verdict") == ["held", "through others"]


def test_interference_is_that_of_the_angle_between_two_directions():
    inputs, variables = cued(steps=3)
    variables = {name: values / values.std() for name, values in variables.items()}
    inputs[:, 1] = np.column_stack(list(variables.values()))
    result = decoded({"W_h": np.eye(2), "W_x": [[1, 0.5], [0, 0.75**0.5]]}, inputs, variables)
    assert result.arrays["variable_overlaps"].values[2, 0, 1] == pytest.approx(0.25, abs=0.01)
    assert scores(result, "variable_interference")[:, 2] == pytest.approx(0.25 / 1.25, abs=0.01)


def test_classes_in_a_row_are_all_named_and_a_common_class_earns_nothing():
    rng = np.random.default_rng(0)
    place, rare = rng.integers(3, size=120), rng.permutation(120) < 12
    states = 0.1 * rng.standard_normal((120, 2, 5))
    states[..., 0] += place[:, None]
    result = recorded(states, {"place": np.array(["a", "b", "c"])[place], "rare": rare})
    assert scores(result)[0].min() > 0.95
    assert (np.abs(scores(result)[1]) < 2.5 * errors(result)[1]).all()
    assert result.value("variable_verdict") == ["held", "not found"]


@pytest.mark.parametrize("seed", range(2))
def test_drift_in_a_session_passes_for_no_variable(seed):
    rng = np.random.default_rng(seed)
    rates = np.exp(0.5 + 0.06 * rng.standard_normal((180, 1, 12)).cumsum(axis=0))
    variables = {
        "sorted": np.arange(180) >= 90,
        "blocks": np.arange(180) // 20 % 2 == 0,
        "smooth": lfilter([1], [1, -0.9], rng.standard_normal(180)),
    }
    result = recorded(rng.poisson(rates, (180, 2, 12)), variables)
    assert scores(result)[0].min() > 0.3  # The trap is there to fall into.
    assert result.value("variable_verdict") == ["may be drift", "not found", "not found"]
    assert any("sorted by 'sorted'" in warning for warning in result.warnings)


def curve_of(states, variables, rng):
    """The decoding alone, which is quick."""
    data = Series.of(np.zeros((*states.shape[:2], 1)))
    read = read_variables(variables, data.lengths)[0]
    decoder = Decoder(Trials.of(data, 0, 256), read, [free_order(len(states), rng)] * len(read))
    return decoder.curve(states.reshape(len(data), -1).__getitem__)


@pytest.mark.parametrize("are_classes", [False, True])
def test_two_errors_cover_the_mean(are_classes):
    """Each step is an experiment of its own, with a variable that is there and one that is not."""
    rng = np.random.default_rng(0)
    values = rng.standard_normal((2, 100, 120))
    values = values > 0.5 if are_classes else values
    states = rng.standard_normal((100, 120, 6))
    states[..., 0] += 1.5 * values[0]
    curve = curve_of(states, {"there": values[0], "absent": values[1]}, rng)
    truths = np.array([[curve.value[0].mean()], [0]])
    there, absent = np.mean(np.abs(curve.value - truths) < 2 * curve.error, axis=1)
    assert 0.9 <= there <= 0.98
    assert absent >= 0.9
    assert not (curve.value[1] > curve.luck[1]).any()


def states_of(model, trials):
    source = source_of(model)
    found = source.record(Series.of(trials), [source.site])[source.site]
    return found.states.reshape(*trials.shape[:2], -1)


def test_a_unit_that_seldom_fires_does_not_sink_a_score():
    rng = np.random.default_rng(0)
    value, miss = rng.standard_normal(60), 0.01 * rng.standard_normal(60)
    seldom = 1e-4 * miss
    seldom[7] = 1e-2
    states = np.column_stack([value + miss, seldom])[:, None] * [1, 100]
    assert curve_of(states, {"value": value}, rng).value[0, 0] > 0.99


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_rate_network_holds_each_stimulus_from_when_it_is_shown():
    model = load_model(reference_file("../cases/ctrnn.pt"), leak=0.2)
    states = states_of(model, np.load(reference_file("../cases/ctrnn_trials.npz"))["inputs"])
    table = reference_file("../cases/ctrnn_variables.csv")
    f1, f2 = curve_of(states, table, np.random.default_rng(0)).value
    assert max(f1[:5].max(), f2[:50].max()) < 0.005
    assert f1[5] == pytest.approx(0.99, abs=0.001)
    assert f1[6:].min() >= 0.99


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_flip_flop_holds_its_bits():
    model = load_model(reference_file("../cases/flipflop.pt"))
    states = states_of(model, np.load(reference_file("../cases/flipflop_trials.npz"))["inputs"])
    curve = curve_of(
        states, reference_file("../cases/flipflop_targets.npz"), np.random.default_rng(0)
    )
    assert curve.value.mean() == pytest.approx(0.9997, abs=2e-4)


@pytest.mark.parametrize("trend", [0.45, 1.5])
def test_a_trend_under_the_scatter_of_trials_is_not_held_by_drift(trend):
    rng, session = np.random.default_rng(0), np.linspace(-1.7, 1.7, 300)
    absent, there = trend * session + rng.standard_normal((2, 300))
    states = rng.standard_normal((300, 2, 10)) + session[:, None, None] * rng.standard_normal(10)
    result = recorded(states, {"absent": absent})
    assert scores(result).min() > 0.05
    assert result.value("variable_verdict") == ["may be drift"]
    assert result.value("held_for") == [0]
    states[..., 0] += there[:, None]
    assert recorded(states, {"there": there}).value("variable_verdict") == ["held"]


class Answering(torch.nn.Module):
    """Keeps the first input for good. The second reaches the head for one step, and is gone."""

    def __init__(self, steps):
        super().__init__()
        self.steps, self.head = steps, torch.nn.Linear(2, 1)
        self.rnn = torch.nn.RNN(2, 2, batch_first=True, bias=False)
        self.rnn.weight_ih_l0.data = 0.1 * torch.eye(2)
        self.rnn.weight_hh_l0.data = torch.diag(torch.tensor([1.0, 0.0]))
        self.head.weight.data = torch.ones(1, 2)

    def forward(self, inputs):
        return self.head(self.rnn(inputs)[0][:, self.steps])


@pytest.mark.parametrize("ragged", [False, True])
def test_a_module_that_answers_at_its_last_step_is_judged_there(ragged):
    inputs, variables = cued(100, names=("kept", "passing"))
    if ragged:
        inputs = [trial[: 4 + number % 3] for number, trial in enumerate(inputs)]
    last, always = (
        explain_memory(Answering(steps), data=inputs, variables=variables, influence=False)
        for steps in (-1, slice(None))
    )
    assert last.value("variable_used") == [True, False]
    assert always.value("variable_used") == [True, True]
    remarks = [[w for w in r.warnings if "before the last step" in w] for r in (last, always)]
    assert not remarks[0]
    assert remarks[1][0].startswith("Nudging passing moves")
