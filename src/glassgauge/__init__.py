"""Explain small neural networks, and measure how good each explanation is."""

from importlib import import_module
from typing import TYPE_CHECKING

from glassgauge.core import InputError, Measure, Result
from glassgauge.core.version import __version__ as __version__

if TYPE_CHECKING:
    from glassgauge.claims.reproduce import reproduce
    from glassgauge.io import load_model, save_model
    from glassgauge.sources.live.function import from_function
    from glassgauge.sources.live.module import from_module
    from glassgauge.sources.live.step import from_step
    from glassgauge.workflows.command_result import load_result
    from glassgauge.workflows.compare.run import compare
    from glassgauge.workflows.demo.tour import demo
    from glassgauge.workflows.explain.any_model import explain
    from glassgauge.workflows.explain.dynamics.command import explain_dynamics
    from glassgauge.workflows.explain.factors import explain_factors
    from glassgauge.workflows.explain.memory import explain_memory
    from glassgauge.workflows.explain.modadd import explain_modadd
    from glassgauge.workflows.sweep.run import sweep
    from glassgauge.workflows.train.bytes import train_bytes
    from glassgauge.workflows.train.delay import train_delay
    from glassgauge.workflows.train.modadd import train_modadd
    from glassgauge.workflows.train.toy import train_toy

__all__ = [
    "InputError",
    "Measure",
    "Result",
    "compare",
    "demo",
    "explain",
    "explain_dynamics",
    "explain_factors",
    "explain_memory",
    "explain_modadd",
    "from_function",
    "from_module",
    "from_step",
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
    "compare": "workflows.compare.run",
    "demo": "workflows.demo.tour",
    "explain": "workflows.explain.any_model",
    "explain_dynamics": "workflows.explain.dynamics.command",
    "explain_factors": "workflows.explain.factors",
    "explain_memory": "workflows.explain.memory",
    "explain_modadd": "workflows.explain.modadd",
    "from_function": "sources.live.function",
    "from_module": "sources.live.module",
    "from_step": "sources.live.step",
    "load_model": "io",
    "load_result": "workflows.command_result",
    "reproduce": "claims.reproduce",
    "save_model": "io",
    "sweep": "workflows.sweep.run",
    "train_bytes": "workflows.train.bytes",
    "train_delay": "workflows.train.delay",
    "train_modadd": "workflows.train.modadd",
    "train_toy": "workflows.train.toy",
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
