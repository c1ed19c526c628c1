"""`glassgauge reproduce`."""

import hashlib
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
from glassgauge.core.docstrings import sharing
from glassgauge.core.parameters import RUNNING
from glassgauge.core.typing import PathLike, Progress
from glassgauge.io.files import blaming, readable_file, sha256_of
from glassgauge.report.ledger import EXPERIMENTS, Entry, ledger_result
from glassgauge.report.text import count
from glassgauge.workflows.command_result import CommandResult
from glassgauge.workflows.destination import check_destination
from glassgauge.workflows.job import Job, running
from glassgauge.workflows.train.resume import RESUME_FILE, ResumeStore

_UNFINISHED = "unfinished-experiments"


@sharing(RUNNING)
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
) -> CommandResult:
    """Run the three papers' claims, and judge each from what it measures.

    With `out`, an interrupted run resumes.

    Args:
        claims: A paper (`memory`, `modadd` or `factors`), a claim's id, or a list of those. By
            default it is all of them.
        quick: Whether to shrink the slow experiments. The report says how each was shrunk.
        list: Whether to only list the claims, and run none.
        data: The path of the text for the `factors` paper: enwik9, or a start of it.

    Returns:
        A result with the ids in `claims` and a verdict for each in `verdicts`. `claims_holding`,
        `claims_corrected`, `claims_failing` and `claims_not_run` count those. What the experiments
        measured is in `parts`.

    Example:
        >>> from glassgauge import reproduce
        >>> result = reproduce("memory-eq-star")
        >>> result.value("claims"), result.value("verdicts")
        (['memory-eq-star'], ['holds'])
    """
    if not isinstance(claims, str | Sequence | None):
        raise InputError(f"claims must be a name or a list of names, not {claims!r}.")
    names = [claims] if isinstance(claims, str) else [*(claims or ())]
    selection, path = chosen(names), None
    settings: dict[str, Any] = {"claims": sorted(map(str, names)), "quick": switch("quick", quick)}
    with running(
        "reproduce", seed=seed, threads=threads, out=out, force=force, progress=progress
    ) as job:
        if data is not None:
            with blaming(data):
                path = readable_file(data)
            settings["data"] = path.name
        if switch("list", list):
            entries = [_not_run(claim, NotRunError("It was only listed.")) for claim in selection]
            return job.finish(ledger_result(entries), inputs=settings | {"list": True})
        settings["data_sha256"] = path and sha256_of(path)
        with _lasting_folder(job, settings) as folder:
            bench = Bench(folder, quick, path, job.seed, job.threads, job.progress)
            entries, broken = [], []
            for done, claim in enumerate(selection):
                job.progress("claims", done, len(selection))
                try:
                    entries.append(judged(claim, bench))
                except (OSError, MemoryError):
                    raise
                except Exception as error:  # One claim must not cost the report of all the others.
                    obstacle = NotRunError(f"It stopped with {type(error).__name__}: {error}")
                    entries.append(_not_run(claim, obstacle, path))
                    broken.append(claim.id)
            result = job.finish(
                replace(ledger_result(entries), run={"broken_claims": broken}),
                inputs=settings,
                warnings=_warnings(entries, broken),
                parts={EXPERIMENTS: _gathered(bench)},
            )
            for name in () if broken else bench.results:
                shutil.rmtree(folder / name)
            return result


def judged(claim: Claim, bench: Bench) -> Entry:
    """A claim's line in the ledger, after running whatever it needs."""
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
    # Experiments depend on neither the choice of claims nor the name of the text's file.
    own = {"claims": None, "data": None, "glassgauge's source": _source_digest()}
    store = ResumeStore(job, settings | own)
    if any(folder.glob("*")) and not (job.out / RESUME_FILE).exists():
        raise InputError(f"{folder} is not from an earlier run. Move it, or give another --out.")
    if store.load() is None:
        shutil.rmtree(folder, ignore_errors=True)
        store.save({"begun": np.ones(1)})
    yield folder
    if not any(folder.glob("*")):  # Otherwise a larger run is still unfinished.
        store.clear()
        shutil.rmtree(folder, ignore_errors=True)


def _source_digest() -> str:
    """Changes with any edit, so that one ledger never mixes the results of two codes."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


def _gathered(bench: Bench) -> CommandResult:
    gathered = Result("experiment", {}, {"experiment": "all"}, run={"parts": [*bench.results]})
    return CommandResult.of(gathered, parts=bench.results)


def _warnings(entries: Sequence[Entry], broken: Sequence[str]) -> list[str]:
    smaller = sum(bool(entry.shortcuts) for entry in entries)
    close = [entry.id for entry in entries if any(check.is_close for check in entry.checks)]
    warnings = []
    if broken:
        names = ", ".join(broken)
        warnings.append(f"These stopped with an error, which the report gives: {names}.")
    if smaller:
        warnings.append(
            f"{count(smaller, 'claim')} ran smaller than the paper or the full run, or with a "
            "stand-in. The report says how under each."
        )
    if close:
        warnings.append(
            "These have an estimate within two standard errors of its limit, so another seed may "
            f"change their verdict: {', '.join(close)}."
        )
    return warnings
