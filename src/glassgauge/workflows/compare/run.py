"""`glassgauge compare`."""

import inspect
import os
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from glassgauge.core import InputError, Measure, Result
from glassgauge.core.atomic import write_files
from glassgauge.core.checks import flag, one_of, switch
from glassgauge.core.docstrings import sharing
from glassgauge.core.errors import listing
from glassgauge.core.options import Options, expanding
from glassgauge.core.parameters import MEMORY, RUNNING
from glassgauge.core.result import combined
from glassgauge.core.typing import PathLike, Progress
from glassgauge.io.checkpoint import source_name
from glassgauge.sweeps.store import Store
from glassgauge.sweeps.workers import Workers, check_choice, workers_for
from glassgauge.workflows.command_result import CommandResult
from glassgauge.workflows.compare.agreement import analyse_alike
from glassgauge.workflows.compare.analyses import Analyses, Subject, files_in
from glassgauge.workflows.compare.cell import INSTRUMENTS, function_for
from glassgauge.workflows.compare.lineup import lineup_of
from glassgauge.workflows.compare.summary import CSV_FILE, csv_of, is_our_csv, summarise
from glassgauge.workflows.destination import check_destination, not_ours, stored_record
from glassgauge.workflows.explain.modadd_options import ArithmeticOptions
from glassgauge.workflows.explain.options import READING, DataOptions, NetworkOptions
from glassgauge.workflows.explain.variable_options import VariableOptions
from glassgauge.workflows.job import running

_STORE = "analyses"


@sharing(VariableOptions.meanings(), READING, ArithmeticOptions.meanings(), MEMORY, RUNNING)
@expanding()
def compare(
    models: PathLike | Iterable[object],
    *,
    labels: str | Iterable[object] | None = None,
    instrument: str | None = None,
    influence: bool = True,
    trials: VariableOptions,
    data: DataOptions,
    network: NetworkOptions,
    arithmetic: ArithmeticOptions,
    executor: Executor | None = None,
    scheduler: str | None = None,
    raise_limits: float = 1.0,
    seed: int = 0,
    threads: int | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> CommandResult:
    """Explain several models on the same samples, and say what differs by more than its error.

    Args:
        models: A folder of checkpoints, or a list of whatever `explain` takes and of results,
            stored or not. Files sort by the number in their names, which becomes the axis.
        labels: A name for each model, in the order given. Numbers become the axis.
        instrument: `memory`, `dynamics`, `factors` or `modadd`. Without it, each model gets those
            that `explain` would run.
        threads: The number of local processes. By default there is one for each core.
        out: A folder for the report and a CSV. Each analysis is stored there as it ends, and the
            same call does only those that are missing.

    Returns:
        A result with `models` for the labels, `NAME_per_model` for each single value, and `changed`
        for the measures that differ from the first model's. `to_xarray()` has every measure along
        `model`, with `NAME_change` and `NAME_change_error`.

        A model that can't be analysed does not raise. It is named in the warnings, and counted in
        `models_failed`.

    Example:
        >>> from glassgauge import compare, explain
        >>> units = [explain({"W_h": [[gain]], "W_x": [1.0]}) for gain in (0.5, 0.9)]
        >>> result = compare(units, labels=["fast", "slow"])
        >>> result.value("memory_window_per_model"), "memory_window" in result.value("changed")
        ([7, 44], True)
    """
    with running(
        "compare",
        seed=seed,
        threads=threads,
        out=None,
        force=force,
        progress=progress,
        raise_limits=raise_limits,
    ) as job:
        check_choice(executor, scheduler)
        groups = (trials, data, network, arithmetic)
        options = _options(instrument, switch("influence", influence), *groups)
        folder = None if out is None else Path(out).expanduser()
        if folder is not None:
            _check_folder(folder, job.force)
        taken = [*files_in(options).values(), *([folder] if folder else [])]
        has_code = network.code is not None
        lineup = lineup_of(
            models, labels, not_models={path.resolve() for path in taken}, any_suffix=has_code
        )
        with _in_our_words(), ExitStack() as stack:
            home = folder or Path(stack.enter_context(tempfile.TemporaryDirectory()))
            stack.enter_context((store := Store(home / _STORE)).locked())
            with ExitStack() as running_workers:

                @cache
                def workers() -> Workers:
                    if executor is not None:  # Its threads would each put back another's limit.
                        running_workers.enter_context(threadpool_limits(1, user_api="blas"))
                    started = workers_for(executor, scheduler, job.threads)
                    return running_workers.enter_context(started)

                analyses = Analyses(
                    [Subject.of(model, as_named=has_code) for model in lineup.models],
                    instrument,
                    options | {"seed": job.seed, "raise_limits": raise_limits},
                    store,
                    workers,
                    job.threads if executor is None and scheduler is None else 1,
                    job.progress,
                )
                agreed = analyse_alike(analyses, lineup)
            found = summarise(lineup, agreed.outcomes(), store.folder)
            computed = len(analyses.computed)
            counts = {"models_computed": computed, "models_reused": len(lineup.models) - computed}
            measures = {name: Measure(count, "exact") for name, count in counts.items()}
            notes = [*analyses.warnings, *lineup.notes, *agreed.notes]
            given = {name: source_name(options[name]) for name in files_in(options)}
            rest = Result("compare", measures, warnings=notes)
            result = combined("compare", found, rest, inputs=given | {"instrument": instrument})
            if folder is not None:
                with store.writing(CSV_FILE):
                    write_files({folder / CSV_FILE: csv_of(result)})
            return replace(job, out=folder, force=True).finish(result)


def _options(instrument: str | None, influence: bool, *groups: Options) -> dict[str, Any]:
    """Those that were set, as keywords of the instrument's function."""
    given = {name: item for group in groups for name, item in group.keywords().items()}
    if instrument is None:
        return given | {"influence": influence}
    one_of("instrument", instrument, INSTRUMENTS)
    known = inspect.signature(function_for(instrument)).parameters
    if stray := [flag(name) for name in given if name not in known]:
        raise InputError(f"--instrument {instrument} has no use for {listing(stray)}. Drop that.")
    if instrument == "factors" and "data" not in given:
        raise InputError("A factor map needs --data: a text, or token ids.")
    return given | ({"influence": influence} if "influence" in known else {})


def _check_folder(folder: Path, force: bool) -> None:
    """A comparison may always rewrite a comparison, since the analyses behind it stay."""
    store, command = Store(folder / _STORE), stored_record(folder).get("command")
    is_ours = store.exists()
    replaces = force or (is_ours and command in (None, "compare"))
    check_destination(folder, force=replaces, writes_model=False)
    if not is_ours and store.folder.is_dir() and any(store.folder.glob("*.json")):
        raise InputError(f"{store.folder} holds other files. Give --out another folder.")
    table = folder / CSV_FILE
    if os.path.lexists(table) and not ((is_ours or command == "compare") and is_our_csv(table)):
        raise not_ours(table)


@contextmanager
def _in_our_words() -> Iterator[None]:
    """The store and the workers speak of sweeps."""

    def reworded(text: str) -> str:
        text = text.replace("Another sweep is", "Another comparison is")
        return text.replace("the sweep again", "the command again").replace("d cells", "d analyses")

    try:
        yield
    except (InputError, OSError) as error:
        error.args = tuple(reworded(arg) if isinstance(arg, str) else arg for arg in error.args)
        if isinstance(error, OSError) and error.strerror:
            error.strerror = reworded(error.strerror)
        raise
