"""Optional dependencies."""

from importlib import import_module
from types import ModuleType

from glassgauge.core.errors import InputError


def require(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import an optional module, or say how to install the extra that brings it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{purpose} needs {module}, which is not installed. "
            f'In your glassgauge checkout, run: pip install ".[{extra}]"'
        ) from error
