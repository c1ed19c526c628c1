"""The `glassgauge` command. Commands import their workflow when run, so `--help` is quick."""

import io
import os
import sys
from typing import Annotated

import typer

from glassgauge.cli import (
    compare,
    demo,
    dynamics,
    explain,
    factors,
    memory,
    modadd,
    reproduce,
    sweep,
    train_bytes,
    train_delay,
    train_modadd,
    train_toy,
)
from glassgauge.core.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
    epilog="Start with: glassgauge demo, or glassgauge explain MODEL --out report",
)
train = typer.Typer(no_args_is_help=True, help="Train networks to study.")

app.command("demo")(demo.command)
app.command("explain")(explain.command)
app.command("memory")(memory.command)
app.command("dynamics")(dynamics.command)
app.command("modadd")(modadd.command)
app.command("factors")(factors.command)
app.command("compare")(compare.command)
app.command("sweep")(sweep.command)
app.command("reproduce")(reproduce.command)
app.add_typer(train, name="train")
train.command("delay")(train_delay.command)
train.command("toy")(train_toy.command)
train.command("modadd")(train_modadd.command)
train.command("bytes")(train_bytes.command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"glassgauge {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Explain small neural networks, and measure how good each explanation is."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal has ρ and θ.
    try:
        try:
            app(prog_name="glassgauge")
        finally:
            if sys.stdout is not None:
                sys.stdout.flush()
    except OSError as error:  # A command reports its own errors, so this one came from printing.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Or Python would try again as it exits.
        is_unread = isinstance(error, BrokenPipeError)
        sys.exit(1 if is_unread else f"error: The output can't be written: {error.strerror}.")
