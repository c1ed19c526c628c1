"""Reports that keep coming, and forecasts, on a clock that the test moves."""

import threading
import time
from concurrent.futures import Future
from types import SimpleNamespace

import numpy as np
import pytest

from glassgauge import explain_dynamics, explain_memory, memory, train_bytes, train_modadd
from glassgauge.cli import progress as shown
from glassgauge.core import jit, progress
from glassgauge.core.progress import forecast, pulsing, still_working
from glassgauge.data.series import Series
from glassgauge.models import Rnn
from glassgauge.sources.cells import CellSource


@pytest.fixture
def clock(monkeypatch):
    now = SimpleNamespace(seconds=0.0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: now.seconds))
    monkeypatch.setattr(progress, "LONGEST_SILENCE", 1.0)
    return now


def test_the_last_report_is_repeated_once_a_second_even_from_a_command_inside(clock):
    heard = []
    with pulsing(lambda *report: heard.append(report), "outer", "") as report:
        report("stage", 1, 3)
        with pulsing(None, "inner", "") as quiet:
            for _ in range(5):
                clock.seconds += 0.5
                still_working()
                quiet("its own stage", 1, 2)
    clock.seconds += 9
    still_working()
    assert heard == [("stage", 1, 3)] * 3


@pytest.mark.parametrize(
    ("steps", "said"), [(500, []), (1_205, ["note: This will take about 20 minutes. Do less."])]
)
def test_a_long_stage_is_announced_once_and_a_slow_start_is_not_counted(clock, caplog, steps, said):
    with pulsing(None, "job", "Do less") as report:
        report("stage", 0, steps)
        clock.seconds += 60
        for done in range(1, 10):
            report("stage", done, steps)
            clock.seconds += 1
    assert caplog.messages == said


def test_a_stage_that_comes_again_is_paced_afresh(clock, caplog):
    with pulsing(None, "job", "Do less"):
        for total in (10, 1_000, 1_000):
            for done in (1, 2, 5, total):
                progress.paced("stage", done, total)
            clock.seconds += 100
    assert not caplog.messages


def test_a_network_that_is_slow_for_its_size_is_announced_from_its_pace(clock, caplog):
    class Slow(CellSource):
        def observe(self, site, states):
            clock.seconds += 200
            return super().observe(site, states)

    source, trials = Slow(Rnn(0.5 * np.eye(64), np.ones(64))), Series.of(np.ones((4_096, 10, 1)))
    with pulsing(None, "job", "Do less"):
        source.record(trials, [source.site])
    assert caplog.messages == ["note: This will take about 27 minutes. Do less."]


def test_a_long_factorisation_is_reported_through_from_the_callers_thread(monkeypatch):
    monkeypatch.setattr(progress, "LONGEST_SILENCE", 0)
    heard, threads = threading.Event(), set()

    def listen(*_):
        threads.add(threading.current_thread())
        heard.set()

    with pulsing(listen, "job", ""):
        assert progress.waited_for(lambda _: heard.wait(30), np.empty((1_000, 1_000)))
    assert threads == {threading.current_thread()}


def test_many_short_waits_do_not_add_up_to_a_silence(clock):
    heard, finished = [], Future()
    finished.set_result(None)
    with pulsing(lambda *news: heard.append(news), "job", ""):
        for _ in range(8):
            clock.seconds += 0.5
            progress.result_of(finished)
    assert len(heard) == 4


def test_reports_go_on_while_a_kernel_compiles(monkeypatch):
    monkeypatch.setattr(progress, "LONGEST_SILENCE", 0)
    heard = []
    with pulsing(lambda *news: heard.append(news), "job", ""):
        assert jit.numba.njit(lambda x: x + 1)(1) == 2
    assert len(heard) > 10


def test_a_forecast_speaks_only_past_the_limits(caplog):
    with pulsing(None, "job", "Do less"):
        forecast(seconds=590, size=7e9)
        forecast(seconds=10, size=2e10, shrink="Lower --size")
    assert caplog.messages == ["note: This will need about 20 GB of memory. Lower --size."]


def test_a_command_forecasts_before_its_work(monkeypatch, caplog):
    monkeypatch.setattr(progress, "LARGE_BYTES", 0)
    said_by_then = []

    def stop(stage, done, total):
        said_by_then.extend(caplog.messages)
        if done:
            raise KeyboardInterrupt

    monkeypatch.setattr(progress, "LONGEST_SILENCE", 0)
    with pytest.raises(KeyboardInterrupt):
        explain_memory(Rnn(0.5 * np.eye(3), np.ones(3), activation="tanh"), progress=stop)
    assert "GB of memory. Set --units" in said_by_then[0]


def test_a_wide_byte_model_is_forecast_before_its_first_step(caplog):
    def stop(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_bytes(data=bytes(range(256)) * 999, hidden=1024, epochs=99, progress=stop)
    assert "minutes. Lower --hidden" in caplog.text


def test_dynamics_is_forecast_from_the_points_that_it_found(monkeypatch, caplog):
    """Two bistable units have nine fixed points, and two that fade have one."""
    monkeypatch.setattr(progress, "LONG_SECONDS", 5 * (2 / 512) ** 3)
    monkeypatch.setattr(progress, "_PACED_OVER", np.inf)
    for gain, is_long in ((0.5, False), (2.0, True)):
        explain_dynamics(Rnn(gain * np.eye(2), np.eye(2), activation="tanh"))
        assert ("a shorter search" in caplog.text) == is_long


def test_very_many_exact_lags_are_forecast_from_their_pace(monkeypatch, caplog):
    monkeypatch.setattr(progress, "_PACED_OVER", 0)
    monkeypatch.setattr(progress, "LONG_SECONDS", 0)
    with pulsing(None, "memory", ""):
        memory.memory_capacity(Rnn(np.diag([0.99, -0.99, 0.9]), np.ones(3)), max_lag=50)
    assert "Lower --max-lag" in caplog.text


def test_a_trainer_names_its_own_options(monkeypatch, caplog):
    pytest.importorskip("torch")
    monkeypatch.setattr(progress, "_PACED_OVER", 0)
    monkeypatch.setattr(progress, "LONG_SECONDS", 0)
    train_modadd(modulus=5, width=8, neurons=8, epochs=3)
    assert caplog.messages == ["note: This will take about 0 minutes. Lower --epochs or --modulus."]


def test_a_log_gets_lines_while_nothing_reports(monkeypatch, capsys):
    monkeypatch.setattr(shown, "SECONDS_BETWEEN_LOG_LINES", 0.001)
    written, deadline = "", time.monotonic() + 30
    with shown.shown_progress() as report:
        report("solving", 1, 4)
        while written.count("solving: 25%") < 2 and time.monotonic() < deadline:
            written += capsys.readouterr().err
    assert written.count("solving: 25%") >= 2
