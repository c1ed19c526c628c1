"""What a claim is made of. The papers' folders use this, `checks`, `lab` and public names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from glassgauge.claims.lab import Experiment
from glassgauge.report.ledger import Check, ToleranceSource
from glassgauge.report.ledger import Drawing as Drawing


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A statement, the experiments that bear on it, and how their results are judged.

    `judge` gets the results of `needs`, in order. The wording must be true whatever they are:
    numbers that we measure belong in the checks.
    """

    id: str
    #: The place in the paper, as "Figure 4.4" or "Lemma 7". For a claim of ours, its subject.
    where: str
    #: What the paper says, in our words.
    says: str
    #: What we run.
    test: str
    needs: Sequence[Experiment]
    judge: Callable[..., Sequence[Check]]
    drawings: Sequence[Drawing]
    #: The statement that `corrected` checks test.
    correction: str = ""
    #: Context that is owed to the authors or the reader, such as what a slip leaves untouched.
    remark: str = ""
    #: Whether this goes past the paper, so that it is our claim and not theirs.
    ours: bool = False
    #: Why no measurement can decide it. Its checks are then all `noted`, and it is `not run`.
    untestable: str = ""
    #: Who set its limits. Where they differ among its checks, the last of the three counts.
    tolerance_source: ToleranceSource
    #: Whether another seed would train another network for it, so that one seed is no verdict.
    rests_on_training: bool = False


def drawing(
    title: str,
    how_to_read: str,
    plot: Callable[..., object],
    experiment: Experiment,
    *,
    wide: bool = False,
    **options: Any,
) -> Drawing:
    """One of `glassgauge.plots` on an experiment. An option is JSON, or another experiment."""
    overlays = {key: item.name for key, item in options.items() if isinstance(item, Experiment)}
    plain = {key: item for key, item in options.items() if key not in overlays}
    return Drawing(title, how_to_read, plot.__name__, experiment.name, plain, overlays, wide)
