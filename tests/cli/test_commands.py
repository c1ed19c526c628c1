import inspect
import subprocess
import sys
import typing

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import glassgauge
from glassgauge import save_model
from glassgauge.cli import main
from glassgauge.core.threads import thread_count
from glassgauge.modadd import integrator
from glassgauge.workflows.job import running
from support import cli_error, random_rnn, run_cli

HEAVY = ("numba", "xarray", "matplotlib", "torch", "distributed")


def modules_loaded_by(*arguments):
    program = (
        "import sys\nfrom glassgauge.cli.main import main\n"
        "try:\n    main()\nexcept SystemExit as done:\n    assert not done.code\n"
        f"print('loaded', *(name for name in {HEAVY} if name in sys.modules))"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", program, *map(str, arguments)], text=True
    )
    return printed.splitlines()[-1].split()[1:]


def test_help_and_a_plain_analysis_load_nothing_heavy(tmp_path):
    save_model(random_rnn(0), tmp_path / "model")
    assert modules_loaded_by("train", "delay", "--help") == []
    assert modules_loaded_by("memory", tmp_path / "model", "--delay", 2) == []


def test_h_is_short_for_help():
    assert "--models" in run_cli("train", "delay", "-h").stdout


def test_help_survives_a_terminal_that_has_only_ascii(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    printed = subprocess.check_output([sys.executable, "-m", "glassgauge", "memory", "--help"])
    assert rb"r\xb2" in printed


def test_blas_keeps_the_users_thread_count_unless_threads_is_given():
    def blas_threads(threads):
        with running("memory", seed=0, threads=threads, out=None, force=False):
            return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(1):
        assert (blas_threads(None), blas_threads(2)) == ({1}, {min(2, thread_count(None))})


def commands():
    for command in main.app.registered_commands:
        name = command.name
        yield command.callback, name if name in glassgauge.__all__ else f"explain_{name}"
    for command in main.train.registered_commands:
        yield command.callback, f"train_{command.name}"


@pytest.mark.parametrize(("command", "function"), list(commands()))
def test_each_command_has_the_options_and_defaults_of_its_function(command, function):
    def options(callable_):
        parameters = inspect.signature(callable_).parameters
        one_sided = ("as_json", "progress", "executor", "on_track")
        return {n: p.default for n, p in parameters.items() if n not in one_sided}

    flags, arguments = options(command), options(getattr(glassgauge, function))
    assert list(flags) == list(arguments)
    for name, default in arguments.items():
        assert flags[name] == default or (name == "importance" and float(flags[name]) == default)


def test_a_flag_has_one_meaning_in_every_command():
    """Only what the flag accepts may differ, and then the help has to say so."""
    accepts_other_things = {"activation", "attention", "data", "out"}
    accepts_other_things |= {"check", "code", "device", "models", "operation", "site"}
    seen = {}
    for command, _ in commands():
        for name, hint in typing.get_type_hints(command, include_extras=True).items():
            if name != "return" and name not in accepts_other_things:
                option = hint.__metadata__[0]
                described = (option.help, option.metavar)
                assert seen.setdefault(name, described) == described, name


@pytest.mark.parametrize(
    ("function", "model", "options"),
    [
        ("explain_memory", random_rnn(0), {"delay": 1}),
        ("explain_memory", random_rnn(0), {"data": np.sin(np.arange(300) ** 2)}),
        ("explain", random_rnn(0), {}),
        ("explain", integrator(5, [1], 8), {}),
    ],
)
def test_instruments_report_their_progress(function, model, options):
    calls = []
    getattr(glassgauge, function)(model, progress=lambda *call: calls.append(call), **options)
    assert calls
    for stage in {call[0] for call in calls}:
        _, done, totals = zip(*(call for call in calls if call[0] == stage), strict=True)
        assert list(done) == sorted(done)
        assert done[-1] == totals[-1] > 0


@pytest.mark.parametrize(
    "option",
    [
        "--delay -1",
        "--delay 25",
        "--sparsity 1",
        "--sparsity -0.1",
        "--sparsity nan",
        "--length 0",
        "--noise -1",
        "--noise inf",
        "--max-lag -1",
        "--samples 1",
        "--activation softplus",
        "--readout tanh",
        "--distribution normal",
        "--persistence 1",
        "--importance x",
        "--importance -1",
        "--seed -1",
        "--threads 0",
    ],
)
def test_memory_names_an_option_that_is_out_of_range(tmp_path, option):
    save_model(random_rnn(0), tmp_path / "model")
    assert option.split()[0] in cli_error("memory", tmp_path / "model", *option.split())


@pytest.mark.parametrize(
    "line",
    [
        "delay --hidden 0",
        "delay --hidden 65",
        "delay --models 0",
        "delay --steps -1",
        "delay --batch 0",
        "delay --lr 0",
        "delay --lr nan",
        "delay --sparsity 0.9999999",
        "delay --activation tanh",
        "delay --rank best",
        "delay --record-every 0",
        "delay --importance 1,2",
        "delay --features 0",
        "delay --length 100000 --features 512",
        "toy --task square",
        "toy --group-size 2 --correlation correlated",
        "toy --models 0",
    ],
)
def test_training_names_an_option_that_is_out_of_range(line):
    assert line.split()[1] in cli_error("train", *line.split())


def test_a_delay_needs_an_output_for_each_input(tmp_path):
    save_model(glassgauge.models.Rnn([[0.5]], [[1, 2]], [1]), tmp_path / "model")
    assert "2 in and 1 out" in cli_error("memory", tmp_path / "model", "--delay", 1)
