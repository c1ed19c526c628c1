"""Accuracy and cross-entropy on the network's own tokens, and the progress measures.

The restricted and excluded losses are those of Nanda et al. With P the part of the logits along
the cosine and sine of 2πk(x + y)/p, the first keeps only P and the mean, and the second removes P.
"""

from dataclasses import dataclass

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.notices import Remark
from glassgauge.core.pairing import pulls_of, with_pulls
from glassgauge.core.rounding import kind_for
from glassgauge.core.typing import Array, Floats
from glassgauge.modadd.survey import Survey, margins, pairs_in_a_chunk
from glassgauge.models import ModaddNetwork
from glassgauge.models.modadd_task import NO_ANSWER, Labels, right_answers


def cross_entropies(logits: Floats, answers: Array) -> Floats:
    """−ln P(answer) for each row, with all its digits even where it is far below rounding."""
    rows, top = np.arange(len(logits)), logits.argmax(1)
    below = logits - logits[rows, top, None]
    others = np.exp(below)
    others[rows, top] = 0
    losses: Floats = np.log1p(others.sum(1)) - below[rows, answers]
    return losses


@dataclass(eq=False)
class Scores:
    """Watches a survey of the network as it was given, before any relabelling."""

    model: ModaddNetwork
    operation: str
    labels: Labels | None
    #: (p, p): the training pairs, if they are known.
    seen: Array | None
    #: Those of the restricted and excluded losses, or None to leave both out.
    frequencies: Array | None

    def __post_init__(self) -> None:
        p = self.model.modulus
        self._totals = np.zeros((p, p) if self.frequencies is not None else 0)

    def observe(self, x: Array, y: Array, logits: Floats) -> dict[str, Array]:
        answers = right_answers(self.operation, x, y, self.model.modulus)
        if self._totals.size:
            np.add.at(self._totals, answers[answers != NO_ANSWER], logits[answers != NO_ANSWER])
        found = {"loss": cross_entropies(logits, answers)}
        if self.operation != "add":  # Else `observe_answers` has the margins.
            found["margin"] = margins(logits, answers, np.abs(logits).max(1))
        return found

    def _asked(self, pairs: Survey) -> Array:
        answers = right_answers(self.operation, pairs.x, pairs.y, self.model.modulus)
        asked: Array = answers != NO_ANSWER
        return asked

    def describe_answers(self, pairs: Survey) -> Result:
        """The measures of behaviour that must count 0 and its logit, which relabelling drops."""
        asked, margin = self._asked(pairs), pairs.seen["margin"]
        least = pairs.least(np.where(asked, margin, np.inf))
        measures = {"accuracy": _accuracy(pairs, asked), "min_margin": least}
        if self.operation in ("multiply", "divide"):
            measures["nonzero_accuracy"] = _accuracy(pairs, pairs.x * pairs.y > 0)
        if not pairs.complete:
            return Result("modadd", measures)
        by_pair = pairs.by_pair(np.where(asked, margin, np.nan))
        arrays = {"pair_margin": LabelledArray(by_pair, ("x", "y"), least.kind)}
        return Result("modadd", measures, arrays=arrays)

    def describe(self, pairs: Survey) -> Result:
        asked, warnings = self._asked(pairs), list[str]()
        measures = {"cross_entropy": _loss(pairs, asked)}
        if self.seen is not None:
            trained = self.seen[pairs.x, pairs.y]
            for part, among in {"train": asked & trained, "test": asked & ~trained}.items():
                measures[f"{part}_accuracy"] = _accuracy(pairs, among)
                measures[f"{part}_cross_entropy"] = _loss(pairs, among)
            if not (asked & ~trained).any():
                warnings.append(Remark("No pair was held out, so the test measures are null."))
        progress = self.describe_progress(pairs)
        return Result("modadd", measures | progress.measures, warnings=warnings + progress.warnings)

    def describe_progress(self, pairs: Survey) -> Result:
        if self.frequencies is not None and not pairs.complete:
            note = Remark("The restricted and excluded losses need --exhaustive here.")
            return Result("modadd", {}, warnings=[note])
        if self.frequencies is None or not self.labels:
            return Result("modadd", {})
        return Result("modadd", self._progress(self.labels, self.frequencies, pairs.noise))

    def _progress(self, labels: Labels, frequencies: Array, noise: float) -> dict[str, Measure]:
        tokens, q = labels.x, labels.period
        # A wave in x + y sees only the mean logits of the pairs that share an answer.
        means = self._totals[tokens] / q
        kept = np.isin(np.arange(q // 2 + 1), frequencies)
        along = np.fft.irfft(np.fft.rfft(means, axis=0) * kept[:, None], q, axis=0)
        losses = {"restricted": cross_entropies(along + means.mean(0), tokens)}
        if self.seen is not None:
            i, j = np.nonzero(self.seen[np.ix_(tokens, labels.y)])
            size, losses["excluded"] = pairs_in_a_chunk(self.model), np.empty(len(i))
            for part in (slice(at, at + size) for at in range(0, len(i), size)):
                logits = self.model.logits(tokens[i[part]], labels.y[j[part]])
                total = (i[part] + j[part]) % q
                losses["excluded"][part] = cross_entropies(logits - along[total], tokens[total])
        return {"progress_frequencies": Measure(frequencies, "exact", dims=("kept_frequency",))} | {
            f"{name}_cross_entropy": _rounded(each.mean() if each.size else None, noise)
            for name, each in losses.items()
        }


def _rounded(loss: float | None, noise: float) -> Measure:
    # A loss moves by no more than the margins do, and a small one only in proportion to itself.
    error = noise * min(loss or 0.0, 1.0)
    return Measure(loss, kind_for(error, max(loss or 0.0, 1.0)), error)


def _mean(pairs: Survey, values: Array, among: Array) -> Measure:
    if not among.any():
        return Measure(None, pairs.kind)
    mean = values[among].mean()
    # To first order, the error of a ratio of two means is that of this one mean.
    linear = pairs.mean(np.where(among, values - mean, 0) / among.mean())
    return with_pulls(Measure(mean, pairs.kind, linear.error), pulls_of(linear))


def _loss(pairs: Survey, among: Array) -> Measure:
    mean = _mean(pairs, pairs.seen["loss"], among)
    return _rounded(mean.value, pairs.noise) if pairs.complete else mean


def _accuracy(pairs: Survey, among: Array) -> Measure:
    margin = pairs.seen["margin"]
    share, unsure = _mean(pairs, margin > 0, among), np.abs(margin[among]) < pairs.noise
    if not unsure.any():
        return share
    kind = "approximation" if pairs.complete else share.kind
    return Measure(share.value, kind, unsure.mean() + (share.error or 0))
