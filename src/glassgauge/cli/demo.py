"""`glassgauge demo`."""

import itertools
import os
from pathlib import Path

import glassgauge
from glassgauge.cli import options
from glassgauge.cli.output import run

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
    names = itertools.chain([_FOLDER], (f"{_FOLDER}-{number}" for number in itertools.count(2)))
    folder = out or next(Path(name) for name in names if force or not os.path.lexists(name))
    run(
        lambda progress: glassgauge.demo(
            seed=seed, threads=threads, out=folder, force=force, progress=progress
        ),
        as_json=as_json,
        out=folder,
    )
