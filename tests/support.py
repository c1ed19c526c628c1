"""Helpers that tests in several folders share."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from glassgauge.cli.main import app
from glassgauge.models import Rnn
from glassgauge.workflows.explain.given import GivenModel
from glassgauge.workflows.explain.networks import open_network
from glassgauge.workflows.explain.options import DataOptions, NetworkOptions
from glassgauge.workflows.explain.sequences import GivenData

_BESIDE_THE_CHECKOUT = Path(__file__).parents[2] / "shared" / "data"
REFERENCE_DATA = Path(os.environ.get("GLASSGAUGE_TEST_DATA", _BESIDE_THE_CHECKOUT))


def reference_file(name):
    """A real checkpoint or text. They are not part of the repository, so the test may skip."""
    path = REFERENCE_DATA / name
    if not path.exists():
        pytest.skip(f"needs the reference data file {name}")
    return path


def run_cli(*arguments):
    return CliRunner().invoke(app, [str(part) for part in arguments], catch_exceptions=False)


def cli_json(*arguments):
    """What the command prints with --json, which must be strict JSON and nothing else."""
    ran = run_cli(*arguments, "--json")
    assert ran.exit_code == 0, ran.stderr
    return json.loads(ran.stdout, parse_constant=pytest.fail)


def cli_error(*arguments):
    """The one line that a command prints for bad input, before any lines of code to copy."""
    ran = run_cli(*arguments)
    assert (ran.exit_code, ran.stdout) == (2, "")
    said = ran.stderr.removeprefix("note: Without --out, the trained model will not be kept.\n")
    assert len(said.splitlines()) == (4 if "--code load.py" in said else 1)
    return said


def opened(model, **options):
    """The network that the instruments would get."""
    return open_network(GivenModel.of(model), NetworkOptions(**options), GivenData(DataOptions()))


def recorded(source, data, site=None):
    """One site's values (positions, units)."""
    return source.record(data, [site or source.site])[site or source.site].states


def random_rnn(seed, hidden=3, features=1, *, radius=0.8, biases=False, **options):
    rng = np.random.default_rng(seed)
    W_h = rng.standard_normal((hidden, hidden))
    return Rnn(
        W_h * radius / np.abs(np.linalg.eigvals(W_h)).max(),
        rng.standard_normal((hidden, features)),
        rng.standard_normal((features, hidden)) / np.sqrt(hidden),
        0.2 * rng.standard_normal(hidden) if biases else None,
        0.3 * rng.standard_normal(features) if biases else None,
        **options,
    )


def rnn_with_response(response, **options):
    """A delay line whose impulse response is exactly `response`."""
    size = len(response)
    return Rnn(np.eye(size, k=-1), np.eye(size)[0], response, **options)
