"""The ledger: claims beside their measurements, and the verdict that follows from the two.

A result keeps each claim's wording and tolerances, so its report can be drawn again by a release
whose claims have changed. It is judged afresh each time.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, get_args

import numpy as np

from glassgauge.core import InputError, Measure, Result
from glassgauge.core.measure import Kind

Verdict = Literal["holds", "holds with correction", "does not hold", "not run"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
#: The measure that counts each verdict.
COUNTS = dict(
    zip(
        VERDICTS,
        ("claims_holding", "claims_corrected", "claims_failing", "claims_not_run"),
        strict=True,
    )
)
ToleranceSource = Literal["the paper's words", "ours before the result", "ours after the result"]
TOLERANCE_SOURCES: tuple[ToleranceSource, ...] = get_args(ToleranceSource)
#: The part that holds every experiment's own result.
EXPERIMENTS = "experiments"


@dataclass(frozen=True)
class Check:
    """A measured number, or list of numbers, and the range in which each must lie.

    It tests the claim as printed, or else its correction. Without a range it only informs.
    """

    name: str
    what: str
    measure: Measure
    least: float | None = None
    most: float | None = None
    of_correction: bool = False

    @property
    def judges(self) -> bool:
        return self.least is not None or self.most is not None

    @property
    def passes(self) -> bool:
        """A missing value, or an empty list, confirms nothing."""
        return bool(self.measure.array.size and (self._room() >= 0).all())

    @property
    def is_close(self) -> bool:
        """Whether moving an estimate by two standard errors could change the outcome."""
        if not self.judges or self.measure.kind != "estimate" or self.measure.error is None:
            return False
        slack = 2 * np.nan_to_num(np.array(self.measure.error, dtype=np.float64))
        return bool((self._room() + slack >= 0).all() and not (self._room() - slack >= 0).all())

    def _room(self) -> Any:
        """How far inside the range each value lies."""
        least = -math.inf if self.least is None else self.least
        most = math.inf if self.most is None else self.most
        return np.minimum(self.measure.array - least, most - self.measure.array)


@dataclass(frozen=True)
class Drawing:
    """A call of one of `glassgauge.plots` on an experiment's result, as plain data.

    `overlays` names the experiments whose results go to other keywords of the plot.
    """

    title: str
    how_to_read: str
    plot: str
    experiment: str
    options: Mapping[str, Any] = field(default_factory=dict)
    overlays: Mapping[str, str] = field(default_factory=dict)
    wide: bool = False

    def drawn_from(self, names: Mapping[str, str]) -> "Drawing":
        """The same figure of other results. `names` maps each experiment to its replacement."""
        overlays = {key: names.get(name, name) for key, name in self.overlays.items()}
        experiment = names.get(self.experiment, self.experiment)
        return replace(self, experiment=experiment, overlays=overlays)


@dataclass(frozen=True)
class Rerun:
    """A claim at a further seed. Without checks it was not run there, and has a `reason`."""

    seed: int
    checks: Sequence[Check] = ()
    drawings: Sequence[Drawing] = ()
    reason: str = ""


def verdict_of(checks: Sequence[Check]) -> Verdict:
    printed = [c.passes for c in checks if c.judges and not c.of_correction]
    corrected = [c.passes for c in checks if c.judges and c.of_correction]
    if not printed:
        return "not run"
    if all(printed):
        return "holds"
    return "holds with correction" if corrected and all(corrected) else "does not hold"


@dataclass(frozen=True)
class Entry:
    """One line of the ledger, with the checks and drawings of its first seed.

    Without a check that judges, it has a `reason`, and a `command` if any would run it.
    """

    id: str
    paper: str
    where: str
    says: str
    test: str
    correction: str = ""
    remark: str = ""
    ours: bool = False
    checks: Sequence[Check] = ()
    drawings: Sequence[Drawing] = ()
    #: Each way in which the run was smaller than the paper's, or stood in for it.
    shortcuts: Sequence[str] = ()
    reason: str = ""
    command: str = ""
    #: None in a ledger from before sources were recorded.
    tolerance_source: ToleranceSource | None = None
    #: The first seed, where the claim rests on training and was run.
    seed: int | None = None
    reruns: Sequence[Rerun] = ()

    @property
    def runs(self) -> Sequence["Entry | Rerun"]:
        """The checks and drawings at each seed."""
        return [self, *self.reruns]

    @property
    def seed_verdicts(self) -> dict[int, Verdict]:
        """Empty unless the claim rests on training."""
        first = {} if self.seed is None else {self.seed: verdict_of(self.checks)}
        return first | {rerun.seed: verdict_of(rerun.checks) for rerun in self.reruns}

    @property
    def _reached(self) -> list[Verdict]:
        """The verdict of each seed that could be judged, from the best to the worst."""
        verdicts = (verdict_of(each.checks) for each in self.runs)
        return sorted((verdict for verdict in verdicts if verdict != "not run"), key=VERDICTS.index)

    @property
    def verdict(self) -> Verdict:
        """The best that more than half of the judged seeds reach, so a tie goes to the worse."""
        reached = self._reached
        return reached[len(reached) // 2] if reached else "not run"

    @property
    def seeds_judged(self) -> int:
        return len(self._reached)

    @property
    def seeds_agreeing(self) -> int:
        return self._reached.count(self.verdict)

    @property
    def is_split(self) -> bool:
        return self.seeds_agreeing < self.seeds_judged

    @property
    def is_close(self) -> bool:
        """Whether any check is a close call, at any seed."""
        return any(check.is_close for run in self.runs for check in run.checks)


def _measure_name(claim: str, check: str, further_seed: int | None) -> str:
    return f"{claim}/{check}" + ("" if further_seed is None else f"@{further_seed}")


def ledger_result(entries: Sequence[Entry], seeds: Sequence[int]) -> Result:
    """Each check's measurement is a measure, and the rest is `inputs["ledger"]`.

    That measure is `claim/check` at the first of `seeds`, and `claim/check@seed` at the others.
    """

    def by_claim(field: str, kind: Kind = "exact") -> Measure:
        return Measure([getattr(entry, field) for entry in entries], kind, dims=("claim",))

    verdicts = [entry.verdict for entry in entries]
    at_seeds = [{seeds[0]: verdict_of(entry.checks)} | entry.seed_verdicts for entry in entries]
    measures = {
        "claims": by_claim("id"),
        "verdicts": by_claim("verdict", "estimate"),
        **{name: Measure(verdicts.count(verdict), "exact") for verdict, name in COUNTS.items()},
        "tolerance_sources": by_claim("tolerance_source"),
        "seed_verdicts": Measure(
            [[*map(each.get, seeds)] for each in at_seeds], "estimate", dims=("claim", "seed")
        ),
        "seeds_judged": by_claim("seeds_judged"),
        "seeds_agreeing": by_claim("seeds_agreeing"),
    }
    records = [asdict(entry) for entry in entries]
    for entry, record in zip(entries, records, strict=True):
        for seed, checks in [(None, entry.checks), *((r.seed, r.checks) for r in entry.reruns)]:
            measures |= {_measure_name(entry.id, c.name, seed): c.measure for c in checks}
        for run in (record, *record["reruns"]):
            for check in run["checks"]:
                del check["measure"]
    return Result("reproduce", measures, {"ledger": records})


def entries_of(result: Result) -> list[Entry]:
    """The inverse of `ledger_result`, which does not look at the verdicts."""

    def filled(run: dict[str, Any], claim: str, further_seed: int | None) -> dict[str, Any]:
        checks = [
            Check(**c, measure=result.measures[_measure_name(claim, c["name"], further_seed)])
            for c in run["checks"]
        ]
        return run | {"checks": checks, "drawings": [Drawing(**each) for each in run["drawings"]]}

    def entry(record: dict[str, Any]) -> Entry:
        claim = record["id"]
        reruns = [Rerun(**filled(run, claim, run["seed"])) for run in record.get("reruns", ())]
        return replace(Entry(**filled(record, claim, None)), reruns=reruns)

    try:
        return [entry(record) for record in result.inputs["ledger"]]
    except (KeyError, TypeError) as error:
        raise InputError(
            f"This result's ledger is damaged ({error!r}). Run glassgauge reproduce again."
        ) from error
