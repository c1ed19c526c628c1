"""`glassgauge demo`."""

from glassgauge.cli import options
from glassgauge.cli.forwarding import default_folder, forward


def command(
    seed: options.Seed = 0,
    threads: options.Threads = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Train a dense and a sparse population, explain the best of each, and write the report.

    It also explains the three models that ship with glassgauge.
    Without --out, the report goes to a new folder called glassgauge-demo.
    """
    forward("demo", locals() | {"out": out or default_folder("glassgauge-demo", force=force)})
