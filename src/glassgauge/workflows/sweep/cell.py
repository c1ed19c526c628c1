"""What a worker does for one cell: train, run the instrument, and send back plain data."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
from threadpoolctl import threadpool_limits

from glassgauge.core import InputError, Measure, Result
from glassgauge.core.typing import Array
from glassgauge.io.models import model_bytes
from glassgauge.sweeps.grid import Cell
from glassgauge.sweeps.outcome import Outcome
from glassgauge.training.torch_support import torch_device
from glassgauge.workflows.sweep.trainers import RUNS, Options

_LARGEST_KEPT_ARRAY = 4_096
# The byte trainer has this only with `track`. In every cell, the bare name is the instrument's.
_RENAMED = {"mean_r2": "train_mean_r2"}


def compute(cell: Cell, data: bytes | None = None) -> Outcome:
    """The cell's outcome. `data` is the content of its data file, so no disk need be shared."""
    started, run = time.perf_counter(), RUNS[cell.settings["run"]]
    options = trainer_options(cell, data)
    with _ONE_THREAD.held(with_torch=run.uses_torch(options.get("device", "cpu"))):
        trained = run.train(**options)
        own = {_RENAMED.get(n, n): m for n, m in trained.measures.items()}
        measures, warnings = own | _kept_arrays(trained), list(trained.warnings)
        if run.explain is not None and trained.model is not None:
            try:
                explained = run.explain(trained.model, options)
            except InputError as error:  # Another try would end alike, so keep the training.
                warnings.append(f"The instrument could not run on the trained model. {error}")
            else:
                measures = beside(measures, explained)
                warnings += explained.warnings
    return Outcome(
        {name: measure.to_dict() for name, measure in measures.items()},
        list(dict.fromkeys(warnings)),
        None if trained.model is None else model_bytes(trained.model),
        time.perf_counter() - started,
    )


def trainer_options(cell: Cell, data: bytes | None) -> Options:
    """A cell has one thread, since torch's bits depend on how many it is given."""
    options = {name: item for name, item in cell.settings.items() if name not in ("run", "data")}
    return options | {"seed": cell.seed, "threads": 1} | ({} if data is None else {"data": data})


def beside(trained: dict[str, Measure], explained: Result) -> dict[str, Measure]:
    """Both sets of measures. Where they share a name, the instrument's goes as `memory_loss`."""
    return trained | {
        f"{explained.command}_{name}" if name in trained else name: measure
        for name, measure in explained.measures.items()
    }


def _kept_arrays(trained: Result) -> dict[str, Measure]:
    """The layout of the features, and the curves along training, thinned evenly if long."""

    def thinned(values: Array) -> Array:
        kept = np.linspace(0, len(values) - 1, min(len(values), _LARGEST_KEPT_ARRAY))
        return values.take(kept.round().astype(int), axis=0)

    return {
        name: Measure(thinned(array.values), array.kind, dims=array.dims)
        for name, array in trained.arrays.items()
        if (name == "feature_plane" or array.dims in (("record",), ("checkpoint",)))
        and (array.values.ndim == 1 or array.values.size <= _LARGEST_KEPT_ARRAY)
        and name not in trained.measures
    }


class _OneThread:
    """Holds BLAS and torch to one thread from the first cell in a process until the last is out.

    Those limits belong to the whole process. Where cells share one, as on a threaded executor, a
    cell that ended would otherwise lift them under the others.
    """

    def __init__(self) -> None:
        self._lock, self._cells, self._limits = threading.Lock(), 0, ExitStack()
        self._holds_torch = False

    @contextmanager
    def held(self, *, with_torch: bool) -> Iterator[None]:
        with self._lock:
            if with_torch and not self._holds_torch:
                self._limits.enter_context(torch_device("cpu", 1))
                self._holds_torch = True
            if not self._cells:
                self._limits.enter_context(threadpool_limits(1, user_api="blas"))
            self._cells += 1
        try:
            yield
        finally:
            with self._lock:
                self._cells -= 1
                if not self._cells:
                    self._limits.close()
                    self._holds_torch = False


_ONE_THREAD = _OneThread()
