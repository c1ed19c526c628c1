"""The factor-map part of `glassgauge demo`: a shipped byte model of Python's own help texts.

examples/factors_shipped_model.py trains that model.
"""

from dataclasses import replace
from importlib.resources import as_file, files

from glassgauge.core import InputError
from glassgauge.workflows.command_result import CommandResult
from glassgauge.workflows.explain.factors import explain_factors

MODEL_FILE = "pydoc_bytes.safetensors"
_EXPLAINED_BYTES = 40_000


def pydoc_text() -> bytes:
    """The topics of `help()`, each once, in the order of their names."""
    try:
        from pydoc_data.topics import topics
    except ImportError as error:
        raise InputError(
            "This Python was installed without pydoc_data, whose text the demo reads. "
            "Install its full standard library."
        ) from error
    return "\n".join(dict.fromkeys(topics[name] for name in sorted(topics))).encode()


def demo_factors(*, seed: int = 0, threads: int | None = None) -> CommandResult:
    """The shipped model's factor map on the end of the text, which its training held out."""
    with as_file(files("glassgauge.workflows") / "shipped" / MODEL_FILE) as path:
        result = explain_factors(
            path, data=pydoc_text()[-_EXPLAINED_BYTES:], offsets="0-15", seed=seed, threads=threads
        )
    names = {"model": "a byte model of Python's help texts", "data": "the end of pydoc_data.topics"}
    return replace(result, inputs=result.inputs | names)
