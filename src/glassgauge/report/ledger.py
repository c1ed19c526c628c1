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


@dataclass(frozen=True)
class Entry:
    """One line of the ledger. Without checks it was not run, and has a `reason` and a `command`."""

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

    @property
    def verdict(self) -> Verdict:
        printed = [c.passes for c in self.checks if c.judges and not c.of_correction]
        corrected = [c.passes for c in self.checks if c.judges and c.of_correction]
        if not printed:
            return "not run"
        if all(printed):
            return "holds"
        return "holds with correction" if corrected and all(corrected) else "does not hold"


def ledger_result(entries: Sequence[Entry]) -> Result:
    """Each check's measurement is the measure `claim/check`, and the rest is `inputs["ledger"]`."""
    verdicts = [entry.verdict for entry in entries]
    measures = {
        "claims": Measure([entry.id for entry in entries], "exact", dims=("claim",)),
        "verdicts": Measure(verdicts, "estimate", dims=("claim",)),
        **{name: Measure(verdicts.count(verdict), "exact") for verdict, name in COUNTS.items()},
    }
    records = [asdict(entry) for entry in entries]
    for entry, record in zip(entries, records, strict=True):
        measures |= {f"{entry.id}/{check.name}": check.measure for check in entry.checks}
        for check in record["checks"]:
            del check["measure"]
    return Result("reproduce", measures, {"ledger": records})


def entries_of(result: Result) -> list[Entry]:
    """The inverse of `ledger_result`, which does not look at the verdicts."""

    def entry(record: dict[str, Any]) -> Entry:
        checks = [
            Check(**check, measure=result.measures[f"{record['id']}/{check['name']}"])
            for check in record["checks"]
        ]
        drawings = [Drawing(**drawing) for drawing in record["drawings"]]
        return replace(Entry(**record), checks=checks, drawings=drawings)

    try:
        return [entry(record) for record in result.inputs["ledger"]]
    except (KeyError, TypeError) as error:
        raise InputError(
            f"This result's ledger is damaged ({error!r}). Run glassgauge reproduce again."
        ) from error
