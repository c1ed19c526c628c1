"""Explain small neural networks, and measure how good each explanation is."""

from importlib import import_module
from typing import TYPE_CHECKING

from glassgauge.core import InputError, Measure, Result
from glassgauge.core.version import __version__ as __version__

if TYPE_CHECKING:
    from glassgauge.claims.reproduce import reproduce
    from glassgauge.io import load_model, save_model
    from glassgauge.workflows.demo import demo
    from glassgauge.workflows.explain import explain
    from glassgauge.workflows.explain_factors import explain_factors
    from glassgauge.workflows.explain_memory import explain_memory
    from glassgauge.workflows.explain_modadd import explain_modadd
    from glassgauge.workflows.presented import load_result
    from glassgauge.workflows.sweep import sweep
    from glassgauge.workflows.train_bytes import train_bytes
    from glassgauge.workflows.train_delay import train_delay
    from glassgauge.workflows.train_modadd import train_modadd
    from glassgauge.workflows.train_toy import train_toy

__all__ = [
    "InputError",
    "Measure",
    "Result",
    "demo",
    "explain",
    "explain_factors",
    "explain_memory",
    "explain_modadd",
    "load_model",
    "load_result",
    "reproduce",
    "save_model",
    "sweep",
    "train_bytes",
    "train_delay",
    "train_modadd",
    "train_toy",
]

# Loaded on first use, so that importing the package pays for none of the heavy dependencies.
_HOME_OF = {
    "demo": "workflows.demo",
    "explain": "workflows.explain",
    "explain_factors": "workflows.explain_factors",
    "explain_memory": "workflows.explain_memory",
    "explain_modadd": "workflows.explain_modadd",
    "load_model": "io",
    "load_result": "workflows.presented",
    "reproduce": "claims.reproduce",
    "save_model": "io",
    "sweep": "workflows.sweep",
    "train_bytes": "workflows.train_bytes",
    "train_delay": "workflows.train_delay",
    "train_modadd": "workflows.train_modadd",
    "train_toy": "workflows.train_toy",
}
_FOLDERS = ("factors", "io", "memory", "modadd", "models", "plots", "training", "workflows")


def __getattr__(name: str) -> object:
    if name in _HOME_OF:
        return getattr(import_module(f"glassgauge.{_HOME_OF[name]}"), name)
    if name in _FOLDERS:
        return import_module(f"glassgauge.{name}")
    raise AttributeError(f"module 'glassgauge' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOME_OF, *_FOLDERS})
