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
from glassgauge.claims.lab import Bench, NotRunError, depends_on_seed
from glassgauge.core import InputError, Result
from glassgauge.core.checks import switch, whole_number
from glassgauge.core.docstrings import sharing
from glassgauge.core.limits import MAX_LEDGER_SEEDS, MAX_SEED
from glassgauge.core.parameters import RUNNING
from glassgauge.core.progress import forecast
from glassgauge.core.typing import PathLike, Progress
from glassgauge.io.files import blaming, readable_file, sha256_of
from glassgauge.report.ledger import EXPERIMENTS, Entry, Rerun, ledger_result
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
    long_text: PathLike | None = None,
    seeds: int = 1,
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
        long_text: The path of over 500 million bytes, for the claims that stream a stand-in for
            enwik9.
        seeds: How many seeds, counted up from `seed`, judge a claim that rests on training. It gets
            the best verdict that more than half of them reach, and `seed_verdicts` has each one's.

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
        most = min(MAX_LEDGER_SEEDS, MAX_SEED - job.seed + 1)
        settings["seeds"] = seed_count = whole_number("seeds", seeds, 1, most)
        if data is not None:
            with blaming(data):
                path = readable_file(data)
            settings["data"] = path.name
        long_path = None
        if long_text is not None:
            with blaming(long_text):
                long_path = readable_file(long_text)
            settings["long_text"] = long_path.name
        if switch("list", list):
            entries = [_not_run(claim, NotRunError("It was only listed.")) for claim in selection]
            return job.finish(ledger_result(entries, [job.seed]), inputs=settings | {"list": True})
        settings["data_sha256"] = path and sha256_of(path)
        settings["long_text_sha256"] = long_path and sha256_of(long_path)
        with _lasting_folder(job, settings) as folder:
            bench = Bench(
                folder, quick, path, job.seed, job.threads, job.progress, seed_count, long_path
            )
            forecast(seconds=60 * _minutes_left(selection, bench))
            entries, broken = [], set[str]()
            for done, claim in enumerate(selection):
                job.progress("claims", done, len(selection))
                entries.append(_at_every_seed(claim, bench, broken))
            result = job.finish(
                replace(ledger_result(entries, bench.seeds), run={"broken_claims": sorted(broken)}),
                inputs=settings,
                warnings=_warnings(entries, sorted(broken)),
                parts={EXPERIMENTS: _gathered(bench)},
            )
            for name in () if broken else bench.results:
                shutil.rmtree(folder / name)
            return result


def _minutes_left(claims: Sequence[Claim], bench: Bench) -> float:
    """Claims differ too much in length for the pace of the first few to tell."""
    needed = {each for claim in claims for each in claim.needs}
    repeated = {each for claim in claims if claim.rests_on_training for each in claim.needs}
    return sum(
        bench.minutes_left(each, bench.seeds if each in repeated else [bench.seed])
        for each in needed
    )


def _at_every_seed(claim: Claim, bench: Bench, broken: set[str]) -> Entry:
    """The claim's id is added to `broken` if it stops with an error at any seed."""

    def at(seed: int) -> Entry:
        try:
            return judged(claim, bench, seed)
        except (OSError, MemoryError):
            raise
        except Exception as error:  # One claim must not cost the report of all the others.
            broken.add(claim.id)
            obstacle = NotRunError(f"It stopped with {type(error).__name__}: {error}")
            return _not_run(claim, obstacle, bench)

    first = at(bench.seed)
    others = {seed: at(seed) for seed in bench.seeds[1:] if first.seed is not None}
    shortcuts = dict.fromkeys(how for each in (first, *others.values()) for how in each.shortcuts)
    return replace(
        first,
        reruns=[Rerun(seed, e.checks, e.drawings, e.reason) for seed, e in others.items()],
        shortcuts=[*shortcuts],
        command=first.command or next((e.command for e in others.values() if e.command), ""),
    )


def judged(claim: Claim, bench: Bench, seed: int | None = None) -> Entry:
    """A claim's line in the ledger at one seed, after running whatever it needs."""
    seed = bench.seed if seed is None else seed
    try:
        results = [bench.result(needed, seed) for needed in claim.needs]
    except NotRunError as obstacle:
        return _not_run(claim, obstacle, bench)
    shortcuts = dict.fromkeys(how for result in results for how in result.inputs["shortcuts"])
    names = {needed.name: bench.name_at(needed, seed) for needed in claim.needs}
    # Where no experiment saw the seed, more seeds would only seem to agree.
    varies = claim.rests_on_training and any(map(depends_on_seed, results))
    return replace(
        _worded(claim),
        checks=claim.judge(*results),
        drawings=[drawing.drawn_from(names) for drawing in claim.drawings],
        shortcuts=[*shortcuts],
        reason=claim.untestable,
        seed=seed if varies else None,
    )


def _worded(claim: Claim) -> Entry:
    wording = ("where", "says", "test", "correction", "remark", "ours", "tolerance_source")
    return Entry(claim.id, paper_of(claim), **{name: getattr(claim, name) for name in wording})


def _not_run(claim: Claim, obstacle: NotRunError, bench: Bench | None = None) -> Entry:
    options, data = obstacle.options, bench and bench.data
    if data and "--data" not in options and paper_of(claim) == "factors":
        options += f" --data {shlex.quote(data.name)}"
    if bench and bench.seed:
        options += f" --seed {bench.seed}"
    if bench and bench.seed_count > 1 and claim.rests_on_training:
        options += f" --seeds {bench.seed_count}"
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
    # No experiment depends on the choice of claims, the count of seeds or a text's file name.
    own = dict.fromkeys(("claims", "seeds", "data", "long_text"))
    own |= {"glassgauge's source": _source_digest()}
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
    close = [entry.id for entry in entries if entry.is_close]
    split = [entry.id for entry in entries if entry.is_split]
    warnings = []
    if broken:
        names = ", ".join(broken)
        warnings.append(f"These stopped with an error, which the report gives: {names}.")
    if split:
        warnings.append(
            "The seeds disagree on these, so each has the best verdict that more than half of its "
            f"seeds reach: {', '.join(split)}."
        )
    if fewer := sum(entry.seeds_judged < len(entry.seed_verdicts) for entry in entries):
        warnings.append(
            f"{count(fewer, 'claim')} could not be judged at every seed. The report says why "
            "under each."
        )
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
