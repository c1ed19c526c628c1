"""PyTorch checkpoints and live tensors."""

import pickle
import re
import warnings
from pathlib import Path
from typing import Any

from glassgauge.core.errors import InputError
from glassgauge.core.extras import require
from glassgauge.core.typing import Array

# Earlier releases can run a file's code even with weights_only=True (CVE-2026-24747).
_FIRST_SAFE_RELEASE = (2, 10)
_OWN_CODE = "Or, if you trust it, load it in a function of your own: explain --code FILE.py:NAME."
_HOW_TO_EXPORT = (
    "Where you trust the file, load it yourself and export the weights alone: "
    'torch.save(model.state_dict(), "weights.pt")'
)


def read(path: Path) -> Any:
    """What the checkpoint holds, if that is only tensors and plain values."""
    torch = require("torch", extra="torch", purpose="Reading a PyTorch checkpoint")
    release = tuple(int(part) for part in re.findall(r"\d+", torch.__version__)[:2])
    if release < _FIRST_SAFE_RELEASE:
        raise InputError(
            f"torch {torch.__version__} can run code from a checkpoint while loading it. "
            'Upgrade it: pip install "torch>=2.10"'
        )
    try:
        # An open file, since torch would choose a reader by a path's extension.
        with (
            path.open("rb") as file,
            warnings.catch_warnings(action="ignore"),
            # Filling in a sparse tensor would write wherever its indices point.
            torch.sparse.check_sparse_tensor_invariants(),
        ):
            return torch.load(file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        culprit = re.search(r"GLOBAL (\S+)", str(error))
        if culprit is None:
            raise InputError(
                "It is a pickle that is damaged, cut off or not from torch.save, and it can't be "
                f"opened safely. {_HOW_TO_EXPORT}"
            ) from error
        raise InputError(
            f"It holds a pickled whole module or other Python object ({culprit[1]}), and opening "
            f"one can run code. {_HOW_TO_EXPORT} {_OWN_CODE}"
        ) from error
    except RuntimeError as error:
        if "TorchScript" not in str(error):
            raise
        raise InputError(f"It is a TorchScript program. {_HOW_TO_EXPORT} {_OWN_CODE}") from error


def to_array(tensor: Any) -> Array:
    """A tensor's values, from any device and in any precision."""
    if tensor.is_meta or tensor.is_quantized:
        raise InputError("Quantised and meta tensors can't be read. Export float weights.")
    dense = tensor.detach().cpu().to_dense()
    # NumPy has no bfloat16 or float8 of its own, and float32 holds them exactly.
    narrow = dense.is_floating_point() and dense.element_size() < 4
    array: Array = (dense.float() if narrow else dense).numpy(force=True)
    return array
