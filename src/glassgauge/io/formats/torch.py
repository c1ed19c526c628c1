"""PyTorch checkpoints and live tensors."""

import pickle
import re
import warnings
from pathlib import Path
from typing import Any, BinaryIO

from glassgauge.core.errors import InputError, listing
from glassgauge.core.extras import require
from glassgauge.core.limits import require_within
from glassgauge.core.typing import Array
from glassgauge.io.formats.stand_ins import as_tree, stand_in

# Earlier releases can run a file's code even with weights_only=True (CVE-2026-24747).
_FIRST_SAFE_RELEASE = (2, 10)
_OLD_MAGIC = (0x1950A86A20F9469CFC6C).to_bytes(10, "little")
_MOST_CLASSES = 1000
# What torch's safe reader says, and the cause.
_CAUSES = {
    r"GLOBAL (\S+) whose module": "It is a pickle that names {}, and so could run code.",
    r"operand (149)": "It was saved with pickle_protocol 4 or 5, and only 2 can be read safely.",
    r"operand (6[67])\b": "It was saved with pickle_protocol 3, and only 2 can be read safely.",
    r"storage is allowed": "It is a pickled whole module in the format before torch 1.6.",
    r"Can only (\w+)": "It pickles an object, such as a subclass of list, that needs its code.",
}


def refusal(cause: str, weights: str = "model.state_dict()") -> InputError:
    return InputError(
        f"{cause} If you trust it, load it yourself and save the weights alone, as with "
        f'torch.save({weights}, "weights.pt"), or run it in a function of your own, with '
        "--code FILE.py:NAME."
    )


def read(path: Path) -> Any:
    """The checkpoint's tensors and plain values, from inside any objects that hold them."""
    torch = require("torch", extra="torch", purpose="Reading a PyTorch checkpoint")
    release = tuple(int(part) for part in re.findall(r"\d+", torch.__version__)[:2])
    if release < _FIRST_SAFE_RELEASE:
        raise InputError(
            f"torch {torch.__version__} can run code from a checkpoint while loading it. "
            'Upgrade it: pip install "torch>=2.10"'
        )
    names: list[str] = []
    try:
        # An open file, since torch would choose a reader by a path's extension.
        with (
            path.open("rb") as file,
            warnings.catch_warnings(action="ignore"),
            # Filling in a sparse tensor would write wherever its indices point.
            torch.sparse.check_sparse_tensor_invariants(),
        ):
            names = _classes_named(torch, file)
            require_within("The number of classes that it names", len(names), _MOST_CLASSES)
            file.seek(0)
            with torch.serialization.safe_globals([(stand_in(name), name) for name in names]):
                loaded = torch.load(file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        for words, cause in _CAUSES.items():
            if found := re.search(words, str(error)):
                raise refusal(cause.format(*found.groups())) from error
        raise refusal(
            "It is a pickle that is cut off or damaged, or has parts that torch can't read safely."
        ) from error
    except (TypeError, AttributeError, RuntimeError, UnicodeError) as error:
        if not names:
            raise
        raise refusal(
            f"It is damaged, or needs the code of what it pickles ({listing(sorted(names), 6)})."
        ) from error
    return as_tree(dict(enumerate(loaded)) if type(loaded) in (list, tuple) else loaded, {})


def _classes_named(torch: Any, file: BinaryIO) -> list[str]:
    start = file.read(32)
    file.seek(0)
    if start.startswith(b"PK"):
        return list(torch.serialization.get_unsafe_globals_in_checkpoint(file))
    if _OLD_MAGIC not in start:
        raise refusal(
            "It is a pickle that is not from torch.save, or is cut off, and opening one can run "
            "code.",
            "pickle.load(open(path, 'rb'))",
        )
    # The format before torch 1.6 opens with four pickles, and has no public way to list them.
    named = torch._weights_only_unpickler.get_globals_in_pkl
    return [name for _ in range(4) for name in named(file)]


def to_array(tensor: Any) -> Array:
    """A tensor's values, from any device and in any precision."""
    if tensor.is_meta or tensor.is_quantized:
        raise InputError("Quantised and meta tensors can't be read. Export float weights.")
    dense = tensor.detach().cpu().to_dense()
    # NumPy has no bfloat16 or float8 of its own, and float32 holds them exactly.
    narrow = dense.is_floating_point() and dense.element_size() < 4
    array: Array = (dense.float() if narrow else dense).numpy(force=True)
    return array
