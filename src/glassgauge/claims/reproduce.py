"""`glassgauge reproduce`."""

import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from glassgauge.claims.catalogue import chosen, paper_of
from glassgauge.claims.claim import Claim
from glassgauge.claims.lab import Bench, NotRunError
from glassgauge.core import InputError, Result
from glassgauge.core.checks import switch
from glassgauge.core.typing import PathLike, Progress
from glassgauge.core.version import __version__
from glassgauge.io.files import blaming, readable_file, sha256_of
from glassgauge.report.text import count
from glassgauge.workflows.job import Job, running
from glassgauge.workflows.ledger import EXPERIMENTS, Entry, ledger_result
from glassgauge.workflows.presented import PresentedResult, check_destination
from glassgauge.workflows.resume import ResumeStore

_UNFINISHED = "unfinished-experiments"


def reproduce(
    claims: str | Sequence[str] | None = None,
    *,
    quick: bool = False,
    list: bool = False,
    data: PathLike | None = None,
    seed: int = 0,
    threads: int | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> PresentedResult:
    """Run the three papers' claims, and judge each from what it measures.

    `claims` names papers (`memory`, `modadd`, `factors`) or claims' ids; the default is all.
    `quick` shrinks the slow experiments and says so, and `list` runs none. `data` is the text for
    the `factors` paper: enwik9, or a start of it. With `out`, an interrupted run resumes.

    >>> result = reproduce("memory-eq-star")
    >>> result.value("claims"), result.value("verdicts")
    (['memory-eq-star'], ['holds'])
    """
    if not isinstance(claims, str | Sequence | None):
        raise InputError(f"claims must be a name or a list of names, not {claims!r}.")
    names = [claims] if isinstance(claims, str) else [*(claims or ())]
    selection, path = chosen(names), None
    settings: dict[str, Any] = {"claims": sorted(map(str, names)), "quick": switch("quick", quick)}
    with running("reproduce", seed=seed, threads=threads, out=out, force=force) as job:
        if data is not None:
            with blaming(data):
                path = readable_file(data)
            settings["data"] = path.name
        if switch("list", list):
            entries = [_not_run(claim, NotRunError("It was only listed.")) for claim in selection]
            return job.finish(ledger_result(entries), inputs=settings | {"list": True})
        settings["data_sha256"] = path and sha256_of(path)
        with _lasting_folder(job, settings) as folder:
            bench = Bench(folder, quick, path, job.seed, job.threads, progress)
            entries = []
            for done, claim in enumerate(selection):
                if progress:
                    progress("claims", done, len(selection))
                entries.append(judged(claim, bench))
            return job.finish(
                ledger_result(entries),
                inputs=settings,
                warnings=_warnings(entries),
                parts={EXPERIMENTS: _gathered(bench)},
            )


def judged(claim: Claim, bench: Bench) -> Entry:
    """A claim's line in the ledger, after running whatever it needs."""
    drawn = {name for item in claim.drawings for name in (item.experiment, *item.overlays.values())}
    assert drawn <= {needed.name for needed in claim.needs}, claim.id
    try:
        results = [bench.result(needed) for needed in claim.needs]
    except NotRunError as obstacle:
        return _not_run(claim, obstacle, bench.data)
    shortcuts = dict.fromkeys(how for result in results for how in result.inputs["shortcuts"])
    return replace(
        _worded(claim),
        checks=claim.judge(*results),
        drawings=claim.drawings,
        shortcuts=[*shortcuts],
    )


def _worded(claim: Claim) -> Entry:
    wording = ("where", "says", "test", "correction", "remark", "ours")
    return Entry(claim.id, paper_of(claim), **{name: getattr(claim, name) for name in wording})


def _not_run(claim: Claim, obstacle: NotRunError, data: Path | None = None) -> Entry:
    options = obstacle.options
    if data and "--data" not in options and paper_of(claim) == "factors":
        options += f" --data {shlex.quote(data.name)}"
    command = f"glassgauge reproduce {claim.id} {options.strip()}".strip()
    command = f"{obstacle.prepare} && {command}" if obstacle.prepare else command
    return replace(_worded(claim), reason=str(obstacle), command=command)


@contextmanager
def _lasting_folder(job: Job, settings: dict[str, Any]) -> Iterator[Path]:
    """Where finished experiments wait for the report. Under --out, it outlives an interruption."""
    if job.out is None:
        with TemporaryDirectory(prefix="glassgauge-") as temporary:
            yield Path(temporary)
        return
    check_destination(job.out / EXPERIMENTS, force=job.force, writes_model=False)
    folder = job.out / _UNFINISHED
    # The file's name may change between tries, so long as its content does not.
    store = ResumeStore(job, settings | {"data": None, "version": __version__})
    if store.load() is None:
        shutil.rmtree(folder, ignore_errors=True)
        store.save({"begun": np.ones(1)})
    yield folder
    store.clear()
    shutil.rmtree(folder, ignore_errors=True)


def _gathered(bench: Bench) -> PresentedResult:
    gathered = Result("experiment", {}, {"experiment": "all"}, run={"parts": [*bench.results]})
    return PresentedResult.of(gathered, parts=bench.results)


def _warnings(entries: Sequence[Entry]) -> list[str]:
    smaller = sum(bool(entry.shortcuts) for entry in entries)
    close = [entry.id for entry in entries if any(check.is_close for check in entry.checks)]
    warnings = []
    if smaller:
        warnings.append(
            f"{count(smaller, 'claim')} ran smaller than in the paper, or on a stand-in. "
            "The report says how under each."
        )
    if close:
        warnings.append(
            "These have an estimate within two standard errors of its limit, so another seed may "
            f"change their verdict: {', '.join(close)}."
        )
    return warnings
