"""The modular-addition part of `glassgauge demo`."""

from dataclasses import replace
from importlib.resources import as_file, files

from glassgauge.workflows.command_result import CommandResult
from glassgauge.workflows.explain.modadd import explain_modadd

#: The command whose model.safetensors is the shipped model.
MADE_BY = "glassgauge train modadd --seed 0 --threads 1 --out modadd-59"
SHIPPED_MODEL = files("glassgauge.workflows") / "shipped" / "modadd_59.safetensors"


def demo_modadd(*, seed: int = 0, threads: int | None = None) -> CommandResult:
    """Explain the transformer that ships with the package. This needs no torch."""
    with as_file(SHIPPED_MODEL) as path:
        result = explain_modadd(path, seed=seed, threads=threads)
    return replace(
        result, inputs=result.inputs | {"model": "the shipped model", "made_by": MADE_BY}
    )
