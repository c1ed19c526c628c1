"""Each variable's decoding at each step, with its controls."""

from dataclasses import dataclass

import numpy as np

from glassgauge.core.typing import Array, Floats
from glassgauge.data.variables import Variable
from glassgauge.memory.variables.controls import shuffled
from glassgauge.memory.variables.decoding import CrossDecoder, Score, Target, decode
from glassgauge.memory.variables.order import Order
from glassgauge.memory.variables.ridge import Readout
from glassgauge.memory.variables.trials import States, Trials, apart_from_others, columns_at

#: The most that may be left to luck, over all variables and steps together.
_FALSE_ALARMS = 0.02


@dataclass(frozen=True, eq=False)
class Curve:
    """The parts of a `Score`, each (variable, step)."""

    value: Floats
    error: Floats
    luck: Floats

    @classmethod
    def of(cls, by_step: list[list[Score]]) -> "Curve":
        return cls(*np.array(by_step, np.float64).T)

    def or_better(self, other: "Curve") -> "Curve":
        wins = other.value > self.value
        pairs = zip(vars(other).values(), vars(self).values(), strict=True)
        return Curve(*(np.where(wins, theirs, ours) for theirs, ours in pairs))


@dataclass(frozen=True, eq=False)
class Findings:
    """What comes of the studied states themselves."""

    decoding: Curve
    shuffled: Curve
    #: The decoding of what the other variables leave of each, and the share that they account for.
    beyond_others: Curve
    shares: Floats  # (variable, step)
    cross: Floats  # (variable, step of fitting, step of scoring)


@dataclass(frozen=True, eq=False)
class Decoder:
    """The variables and their folds, to be decoded from any states."""

    trials: Trials
    variables: list[Variable]
    orders: list[Order]

    @property
    def _surprise(self) -> float:
        return float(np.log(len(self.variables) * len(self.trials.steps) / _FALSE_ALARMS))

    def _targets(self, step: int) -> tuple[Array, Array, list[Target]]:
        """The trials that have the step, its places in those, and each variable there."""
        rows, places = self.trials.reaching(step)
        targets = [
            Target(
                columns_at(each, places), bool(each.classes), order.folds[rows], order.is_blocked
            )
            for each, order in zip(self.variables, self.orders, strict=True)
        ]
        return rows, places, targets

    def curve(self, states: States) -> Curve:
        scores = []
        for step in self.trials.steps:
            _, places, targets = self._targets(step)
            scores.append(
                [found.score for found in decode(states(places), targets, self._surprise)]
            )
        return Curve.of(scores)

    def findings(self, states: States) -> Findings:
        count = len(self.variables)
        own, blind, beyond, shares = [], [], [], []
        readouts: list[list[dict[int, Readout]]] = []
        for step in self.trials.steps:
            rows, places, targets = self._targets(step)
            columns = [target.columns for target in targets]
            aparts = [apart_from_others(columns, index) for index in range(count)]
            rests = [
                Target(apart.rest, False, target.folds, target.is_blocked)
                for apart, target in zip(aparts, targets, strict=True)
            ]
            dealt = [
                Target(shuffled(target.columns, keys[rows]), target.is_class, target.folds)
                for target, order in zip(targets, self.orders, strict=True)
                for keys in order.keys
            ]
            found = decode(states(places), [*targets, *rests, *dealt], self._surprise)
            scores = [each.score for each in found]
            edges = np.cumsum([len(order.keys) for order in self.orders])[:-1]
            by_luck = np.split(np.array([score.value for score in scores[2 * count :]]), edges)
            own.append(list(map(_under_drift, scores[:count], by_luck, self.orders)))
            blind.append([Score(each.mean(), _error_of_mean(each)) for each in by_luck])
            beyond.append(scores[count : 2 * count])
            shares.append([apart.share for apart in aparts])
            readouts.append([each.readouts for each in found[:count]])
        cross = self._cross(
            states, [CrossDecoder(list(each)) for each in zip(*readouts, strict=True)]
        )
        return Findings(
            Curve.of(own), Curve.of(blind), Curve.of(beyond), np.transpose(shares), cross
        )

    def _cross(self, states: States, decoders: list[CrossDecoder]) -> Floats:
        scores = []
        for step in self.trials.steps:
            _, places, targets = self._targets(step)
            now = states(places)
            scores.append([d.scores(now, t) for d, t in zip(decoders, targets, strict=True)])
        return np.transpose(scores, (1, 2, 0))


def _error_of_mean(values: Floats) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))


def _under_drift(score: Score, by_luck: Floats, order: Order) -> Score:
    """Luck goes further where the states drift. Shuffles that come in blocks show how far."""
    if not order.is_blocked:
        return score
    middle, best = np.median(by_luck), by_luck.max()
    # Drift spans the folds, so they vary less than sessions do. It acts on what is not decoded.
    wandering = by_luck.std(ddof=1) * (1 - score.value) / max(1 - by_luck.mean(), 0.1)
    luck = max(score.luck, best + (best - middle) / 2)
    return Score(score.value, max(score.error, float(wandering)), luck)
