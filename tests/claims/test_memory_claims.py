import numpy as np
import pytest

import glassgauge
from glassgauge import memory
from glassgauge.claims.memory import learning
from glassgauge.models import DelayTask, SparseInput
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
    "memory-fig-5.1",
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
    assert learning._losses(stack, task) == pytest.approx(exact)


def test_only_a_real_pause_counts_as_one():
    steady, paused = (
        np.linspace(0, 1, 900),
        np.interp(np.arange(900), [0, 200, 700, 900], [0, 0.5, 0.5, 1]),
    )
    assert learning._longest_pause(steady) == pytest.approx(1 / 8, abs=0.01)
    assert learning._longest_pause(paused) > 0.6
    assert learning._longest_pause(np.append(np.zeros(500), steady)) < 0.2  # A slow start.
