"""`glassgauge demo`."""

import itertools
import os
from pathlib import Path

from glassgauge.cli import options
from glassgauge.cli.forwarding import forward

_FOLDER = "glassgauge-demo"


def command(
    seed: options.Seed = 0,
    threads: options.Threads = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Train a dense and a sparse population, explain the best of each, and write the report.

    It also explains the two models that ship with glassgauge.
    Without --out, the report goes to a new folder called glassgauge-demo.
    """
    forward("demo", locals() | {"out": out or _new_folder(force)})


def _new_folder(force: bool) -> Path:
    names = itertools.chain([_FOLDER], (f"{_FOLDER}-{number}" for number in itertools.count(2)))
    return next(Path(name) for name in names if force or not os.path.lexists(name))
