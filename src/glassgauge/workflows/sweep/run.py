"""`glassgauge sweep`."""

import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from glassgauge.core import InputError, Measure, Result
from glassgauge.core.checks import switch
from glassgauge.core.docstrings import sharing
from glassgauge.core.parameters import RUNNING
from glassgauge.core.result import combined
from glassgauge.core.typing import PathLike, Progress
from glassgauge.io.checkpoint import source_name
from glassgauge.sweeps.driver import run_cells
from glassgauge.sweeps.grid import Cell
from glassgauge.sweeps.outcome import Outcome
from glassgauge.sweeps.store import MARKER, Store
from glassgauge.sweeps.workers import Workers, check_choice, workers_for
from glassgauge.training.torch_support import torch_device
from glassgauge.workflows.command_result import CommandResult
from glassgauge.workflows.destination import check_destination, not_ours, stored_record
from glassgauge.workflows.job import running
from glassgauge.workflows.sweep.cell import compute
from glassgauge.workflows.sweep.estimate import core_seconds
from glassgauge.workflows.sweep.spec import Spec, as_keys, read_spec
from glassgauge.workflows.sweep.summary import CSV_FILE, NETCDF_FILE, summarise
from glassgauge.workflows.sweep.trainers import RUNS


@sharing(RUNNING)
def sweep(
    spec: PathLike | dict[str, Any],
    *,
    executor: Executor | None = None,
    scheduler: str | None = None,
    dry_run: bool = False,
    seed: int = 0,
    threads: int | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> CommandResult:
    """Train and explain a network at every point of a grid.

    Args:
        spec: A TOML file or a dict. Its `run` is `delay`, `toy`, `modadd` or `bytes`. Its `fixed`
            has one value for each of some of that trainer's options, and its `grid` has a list for
            each of others.
        dry_run: Whether to only check the spec, count the cells and estimate the time, which is
            then `estimated_seconds` in the result's `run`.
        threads: The number of local processes. By default there is one for each core.
        out: A folder for `sweep.nc`, `sweep.csv`, the models and the report. Each cell is stored
            there as it ends, and the same call does only those that are missing or failed.

    Returns:
        A result whose `to_xarray()` has every measure of every cell, with the grid's keys as
        dimensions. `cells_computed` and `cells_reused` count the work. A failed cell does not
        raise, and is counted in `cells_failed`.

    Example:
        >>> from concurrent.futures import ThreadPoolExecutor
        >>> from glassgauge import sweep
        >>> grid = {"sparsity": [0, 0.9]}
        >>> spec = {"run": "toy", "fixed": {"models": 4, "steps": 50}, "grid": grid}
        >>> with ThreadPoolExecutor(1) as executor:
        ...     result = sweep(spec, executor=executor)
        >>> result.to_xarray()["loss"].dims
        ('sparsity',)
    """
    with running(
        "sweep", seed=seed, threads=threads, out=None, force=force, progress=progress
    ) as job:
        check_choice(executor, scheduler)
        plan = read_spec(spec, job.seed)
        folder = None if out is None else Path(out).expanduser()
        if folder is not None:
            _check_folder(folder, job.force)
            plan = plan.as_begun(Store(folder).has_record)
        if executor is None and scheduler is None:
            _check_devices(plan)
        job, inputs = replace(job, seed=plan.fixed.get("seed", job.seed)), _inputs(spec, plan)
        if switch("dry_run", dry_run):
            work = _work_left(plan, None if folder is None else Store(folder))
            with workers_for(executor, scheduler, job.threads) as workers:
                slots = workers.slots()
            return job.finish(_forecast(plan, work, slots), inputs=inputs | {"dry_run": True})
        with _store_in(folder) as store:
            work = _work_left(plan, store)
            done = Result("sweep", {})
            if work.points:
                with workers_for(executor, scheduler, job.threads) as workers:
                    done = _run(plan, work, workers, store, job.progress)
            table = summarise(plan, store, inputs | {"seed": job.seed}, kept=folder is not None)
            counts = work.counts(computed=max(len(work.points) - table.value("cells_failed"), 0))
            result = combined("sweep", counts, table, done, replacing=["cells_failed"])
            return replace(job, out=folder, force=True).finish(result, inputs=inputs)


@dataclass(frozen=True)
class _Work:
    cells: int
    #: A point of the grid for each cell that is still to do.
    points: list[int]
    warnings: list[str]

    def counts(self, computed: int) -> Result:
        counts = {
            "cells": self.cells,
            "cells_computed": computed,
            "cells_reused": self.cells - len(self.points),
            "cells_failed": 0,
        }
        measures = {name: Measure(count, "exact") for name, count in counts.items()}
        return Result("sweep", measures, warnings=self.warnings)


def _work_left(spec: Spec, store: Store | None) -> _Work:
    seen, points, damaged = set(), [], 0
    for point, key in enumerate(spec.keys):
        if key not in seen:
            seen.add(key)
            outcome = None if store is None else store.load(key)
            if outcome is None or outcome.error is not None:
                points.append(point)
            damaged += outcome is None and store is not None and store.has_record(key)
    warnings = list(spec.warnings)
    if damaged:
        warnings.append(f"Stored cells that were cut off or damaged count as missing: {damaged:,}.")
    if len(seen) < len(spec.keys):
        warnings.append("Some points of the grid come to the same settings, and share one cell.")
    return _Work(len(seen), points, warnings)


def _run(spec: Spec, work: _Work, workers: Workers, store: Store, progress: Progress) -> Result:
    def submit(to: Workers, cell: Cell) -> Future[Outcome]:
        data = spec.data_of(cell)
        return to.executor.submit(compute, cell, None if data is None else to.share(data))

    def report(stored: int, slots: int) -> None:
        progress("cells" if slots else "waiting for a worker", stored, len(work.points))
        # While the workers start, rather than when they have finished and one core does it all.
        for module in ("glassgauge.report.html", "glassgauge.report.pages.sweep", "h5netcdf"):
            import_module(module)

    warnings = run_cells(map(spec.cell, work.points), submit, workers, store, report)
    return Result("sweep", {}, warnings=warnings)


def _forecast(spec: Spec, work: _Work, slots: int) -> Result:
    warnings = [] if slots else ["The scheduler has no workers yet, so the time is for one."]
    workers = max(1, min(slots, len(work.points)))
    try:
        seconds = core_seconds(spec, work.points) / workers
    except InputError as error:
        seconds = None
        warnings.append(f"A trial of a cell failed here: {as_keys(str(error), spec.run)}")
    timing = {"estimated_seconds": seconds, "workers": workers}
    return combined("sweep", work.counts(0), Result("sweep", {}, warnings=warnings, run=timing))


def _inputs(source: object, spec: Spec) -> dict[str, Any]:
    given = {"seed", *spec.fixed, *spec.grid.axes}
    inputs = {
        "spec": source_name(source),
        "run": spec.run,
        "fixed": spec.fixed,
        "grid": dict(spec.grid.axes),
        "defaults": {
            key: item for key, item in RUNS[spec.run].defaults.items() if key not in given
        },
    }
    return inputs | ({"data_sha256": spec.digests} if spec.digests else {})


def _check_devices(spec: Spec) -> None:
    """Only for local workers: a cluster may have torch and devices that this machine lacks."""
    for device in filter(RUNS[spec.run].uses_torch, spec.values_of("device")):
        try:
            with torch_device(device, 1):
                pass
        except InputError as error:
            raise InputError(as_keys(str(error), spec.run)) from error


def _check_folder(folder: Path, force: bool) -> None:
    """A sweep may always rewrite a sweep's summary, since the cells behind it stay."""
    has_cells, command = Store(folder).exists(), stored_record(folder).get("command")
    replaces = force or (has_cells and command in (None, "sweep"))
    check_destination(folder, force=replaces, writes_model=False)
    if not has_cells and os.path.lexists(folder / MARKER):
        raise not_ours(folder / MARKER)
    for path in (folder / NETCDF_FILE, folder / CSV_FILE):
        if path.is_dir() or (os.path.lexists(path) and not (has_cells or command == "sweep")):
            raise not_ours(path)


@contextmanager
def _store_in(folder: Path | None) -> Iterator[Store]:
    if folder is None:
        with tempfile.TemporaryDirectory() as scratch, _store_in(Path(scratch)) as store:
            yield store
    else:
        store = Store(folder)
        with store.locked():
            yield store
