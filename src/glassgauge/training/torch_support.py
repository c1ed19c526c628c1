"""What the trainers that use torch share: the device, the threads, and resumable state."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.extras import require
from glassgauge.core.threads import thread_count
from glassgauge.core.typing import Array

if TYPE_CHECKING:
    import torch


@contextmanager
def torch_device(name: str, threads: int | None) -> Iterator["torch.device"]:
    """The device, checked to work, with torch held to the thread count meanwhile."""
    library = require("torch", extra="torch", purpose="This trainer")
    try:
        device = library.device(name)
        library.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        cause = str(error).partition("\n")[0][:160]
        raise InputError(f"--device {name} can't be used ({cause}). Try --device cpu.") from error
    before = library.get_num_threads()
    library.set_num_threads(thread_count(threads))
    try:
        yield device
    finally:
        library.set_num_threads(before)


def capture(
    weights: Mapping[str, "torch.Tensor"], optimiser: "torch.optim.Optimizer"
) -> dict[str, Array]:
    """Copies of the weights and of the optimiser's state, as plain arrays."""
    tensors = {f"weight.{name}": weight for name, weight in weights.items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser.{index}.{key}": t for key, t in state.items() if t is not None}
    return {name: np.array(tensor.numpy(force=True)) for name, tensor in tensors.items()}


def restore(
    arrays: Mapping[str, Array],
    weights: Mapping[str, "torch.Tensor"],
    optimiser: "torch.optim.Optimizer",
) -> None:
    """Undo `capture`, in place. Arrays under other names are left for the caller."""
    import torch

    with torch.no_grad():
        for name, weight in weights.items():
            weight.copy_(torch.tensor(arrays[f"weight.{name}"]))
    states: dict[int, dict[str, Any]] = {}
    for name, array in arrays.items():
        if name.startswith("optimiser."):
            _, index, key = name.split(".")
            states.setdefault(int(index), {})[key] = torch.tensor(array)
    optimiser.load_state_dict(optimiser.state_dict() | {"state": states})
