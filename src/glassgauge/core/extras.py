"""Optional dependencies."""

from importlib import import_module
from types import ModuleType

from glassgauge.core.errors import InputError

#: What each extra brings. Naming that works however glassgauge itself was installed.
REQUIREMENTS = {
    "torch": "torch>=2.10",
    "onnx": "onnx>=1.17",
    "dask": "dask[distributed]>=2024.10",
    "hf": "torch>=2.10 transformers>=5.27",
}


def require(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import an optional module, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        quoted = " ".join(f'"{requirement}"' for requirement in REQUIREMENTS[extra].split())
        raise InputError(
            f"{purpose} needs {module}, which is not installed. Run: pip install {quoted}"
        ) from error
