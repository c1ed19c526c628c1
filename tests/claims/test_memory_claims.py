import numpy as np
import pytest

import glassgauge
from glassgauge import Measure, Result, memory
from glassgauge.claims.memory import generality, hypothesis, odd_readouts, phases, stages
from glassgauge.core import LabelledArray
from glassgauge.models import DelayTask, SparseInput
from glassgauge.report.ledger import verdict_of
from glassgauge.workflows.superposition import spatial_map
from support import random_rnn

ERRATA = [
    "memory-eq-star-sign",
    "memory-eq-dagger",
    "memory-trace-map",
    "memory-optimal-bias",
    "memory-fig-3.8",
    "memory-relu-product",
    "memory-window",
    "memory-safe-density",
    "memory-sparse-loss",
]
SOUND = [
    "memory-eq-star",
    "memory-eq-double-star",
    "memory-bias-limit",
    "memory-overlap",
    "memory-sparse-terms",
    "memory-fig-5.1",
    "memory-odd-readout",
]


def test_the_theses_slips_are_shown_and_mended_and_its_sound_formulas_hold():
    result = glassgauge.reproduce(ERRATA + SOUND, seed=1)
    verdicts = dict(zip(result.value("claims"), result.value("verdicts"), strict=True))
    assert verdicts == dict.fromkeys(ERRATA, "holds with correction") | dict.fromkeys(
        SOUND, "holds"
    )
    assert result.value("memory-window/windows")[-1] == 112
    assert result.value("memory-optimal-bias/printed") == pytest.approx(0.15 * 3 / 5)  # m·k/T


def test_the_stacked_loss_is_the_exact_one():
    models, task = [random_rnn(seed, 2) for seed in range(3)], DelayTask(3, 20, SparseInput(0.9))
    stack = {name: np.array([getattr(m, name) for m in models]) for name in ("W_h", "W_x", "W_y")}
    exact = [memory.linear_loss(model, task).value("loss") for model in models]
    assert stages.stacked_losses(stack, task) == pytest.approx(exact)


def test_only_a_real_pause_counts_as_one():
    steady, paused = (
        np.linspace(0, 1, 900),
        np.interp(np.arange(900), [0, 200, 700, 900], [0, 0.5, 0.5, 1]),
    )
    assert stages.longest_pause(steady)[0] == pytest.approx(1 / 8, abs=0.01)
    share, start, end = stages.longest_pause(paused)
    assert share > 0.6
    assert 150 < start <= 200 < 700 <= end < 750
    assert stages.longest_pause(np.append(np.zeros(500), steady))[0] < 0.2  # A slow start.


def test_a_run_shows_the_regimes_only_in_their_order():
    def weights(trace, determinant, a_0, a_1):
        model = memory.two_unit_network(trace, determinant, a_0, a_1)
        return np.concatenate([model.W_h.T.ravel(), model.W_x.ravel(), model.W_y.ravel()])

    silent, aligned = weights(0, 0.1, -0.01, 0), weights(1, 0.16, 0.17, 0.17)
    parting, spiral = weights(1.1, 0.24, 0.05, 0.17), weights(1.4, 0.657, -0.113, 0.16)
    assert all(stages._traits([silent, aligned, aligned, parting, spiral, spiral]).values())
    backwards = stages._traits([spiral, spiral, spiral, parting, aligned, spiral])
    assert [name for name, seen in backwards.items() if seen] in ([], ["a_0_leads"])


def test_composition_behind_a_linear_readout_is_the_theses_term():
    response, inputs = np.array([0.6, 0.8, -0.3]), SparseInput(0.6, "constant")
    terms = memory.interference(response[:, None], [1], inputs=inputs)
    share, shift = odd_readouts.composition(np.positive, response, np.ones(1), inputs.density)
    assert share == pytest.approx(
        terms.value("composition_interference") / terms.value("projection_interference")
    )
    assert shift == pytest.approx(0, abs=1e-15)


def test_bisection_keeps_a_jump_and_loses_a_smooth_rise():
    place, jump = generality.bisected(lambda s: 0.1 * s + 0.5 * (s > 0.743), 0.7, 0.8)
    assert (place, jump) == pytest.approx((0.743, 0.5), abs=0.01)
    assert generality.bisected(lambda s: 5 * s, 0.7, 0.8)[1] < 0.1


def test_a_dead_network_does_not_count_as_using_the_half_space(monkeypatch):
    def dead(models, **_):
        values = {"dead_runs": models, "diverged_runs": 0, "impulse_response": -1e-6}
        return Result("", {k: Measure(v, "exact") for k, v in values.items()}, {"models": models})

    monkeypatch.setattr(glassgauge, "train_delay", dead)
    result = glassgauge.reproduce(["memory-wide-half-space", "memory-markov-phase-change"])
    assert result.value("verdicts") == ["does not hold"] * 2


@pytest.mark.parametrize(("temporal", "holds"), [(0.995, False), (0.5, True)])
def test_a_tie_between_the_codes_confirms_no_hypothesis(monkeypatch, temporal, holds):
    noise = 0.02 * np.resize([1, -1], spatial_map._SETS)
    codes = [temporal + noise, 1 + noise, 1 + noise]
    monkeypatch.setattr(spatial_map, "_three_codes", lambda biases, *_: [codes] * len(biases))
    pentagon = spatial_map.temporal_spatial_map(
        sizes=[(2, 5)], biases=[False], sparsities=[0.99, 0.999]
    )
    gaps = Measure([[0.0]], "estimate", dims=("activation", "sparsity"))
    biased = Result("", {"cheaper": Measure("neither", "estimate"), "temporal_minus_spatial": gaps})
    checks = hypothesis._hypothesis(pentagon, pentagon, biased, biased)
    assert (verdict_of(checks) == "holds") == holds
    by_name = {check.name: check for check in hypothesis._map(spatial_map.temporal_spatial_map())}
    assert (by_name["sparse"].passes, by_name["dense"].passes) == (holds, not holds)


def test_one_lucky_run_in_ten_moves_figure_4_4s_mean_out_of_its_range():
    angles = np.array([90.0, 90, 270, 270])[:, None, None] * np.ones((4, 2, 10))
    angles[1:3, 1, 0] = 1158  # By the moving average, at sparsities 0.7 and 0.9.
    axes, radii = ("sparsity", "ranking"), np.array([[0.8], [0.9], [0.85], [0.8]]).repeat(2, 1)
    measures = {
        "sparsities": Measure([0, 0.7, 0.9, 0.99], "exact", dims=axes[:1]),
        "top_k_theta_degrees": Measure(angles.mean(axis=-1), "estimate", dims=axes),
        "top_spectral_radius": Measure(radii, "estimate", dims=axes),
    }
    arrays = {"each_top_k_theta_degrees": LabelledArray(angles, (*axes, "place"), "exact")}
    checks = phases._figure_4_4(Result("", measures, arrays=arrays))
    assert [check.name for check in checks if check.judges and not check.passes] == ["mean"]
