"""Scores on trials that a read-out was not fitted to, at its own step and at others."""

from collections import defaultdict
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

import numpy as np

from glassgauge.core.typing import Array, Floats
from glassgauge.data.folds import widening
from glassgauge.memory.variables.ridge import Readout, Ridge
from glassgauge.memory.variables.trials import is_known

# Two trials each help to predict the other, so their hits are not independent.
_SHARED_TRAINING = 1.5
_CHOICE = 0.25  # The freedom that choosing the ridge adds to a read-out's own.
_REACH = 2  # How far past a unit's range in training it is believed, in such ranges.


@dataclass(frozen=True, eq=False)
class Target:
    """Something to decode at one step."""

    columns: Floats  # (trials, columns), with rows of NaN where it is not known
    is_class: bool
    folds: Array  # (trials,)
    #: Whether neighbouring trials are alike, so that only whole folds are independent.
    is_blocked: bool = False


class Score(NamedTuple):
    """0 for guessing and 1 for no miss: R², or the classes' mean hit rate, rescaled."""

    value: float = np.nan
    error: float = np.nan
    #: What luck hardly ever reaches.
    luck: float = np.nan


@dataclass(eq=False)
class Decoded:
    score: Score = field(default_factory=Score)
    #: By the fold that was held out.
    readouts: dict[int, Readout] = field(default_factory=dict)


def decode(states: Floats, targets: list[Target], surprise: float) -> list[Decoded]:
    """For states (trials, units). Luck reaches `Score.luck` with a chance under e^−surprise."""
    alike: dict[bytes, list[int]] = defaultdict(list)
    for index, target in enumerate(targets):
        if (known := is_known(target.columns)).any():
            alike[np.where(known, target.folds, -1).tobytes()].append(index)
    found = [Decoded() for _ in targets]
    for group in alike.values():
        known = is_known(targets[group[0]].columns)
        seen, folds = states[known], targets[group[0]].folds[known]
        if len(folds) - np.bincount(folds).max() < 3:
            continue
        truths = [targets[index].columns[known] for index in group]
        guesses, varying = ([np.empty(truth.shape) for truth in truths] for _ in range(2))
        for fold in np.unique(folds).tolist():
            test = folds == fold
            ridge = Ridge(seen[~test])
            kinds = [targets[index].is_class for index in group]
            readouts = ridge.fit([truth[~test] for truth in truths], kinds)
            centred = _as_trained(seen[test], seen[~test])
            for at, readout in enumerate(readouts):
                found[group[at]].readouts[fold] = readout
                guesses[at][test] = centred @ readout.weights + readout.offsets
                varying[at][test] = truths[at][test] - truths[at][~test].mean(axis=0)
        for at, index in enumerate(group):
            blocks = folds if targets[index].is_blocked else None
            if targets[index].is_class:
                named, truth = guesses[at].argmax(axis=1), truths[at].argmax(axis=1)
                found[index].score = _of_classes(named, truth, blocks, surprise)
            else:
                freedom = fmean(readout.freedom for readout in found[index].readouts.values())
                found[index].score = _of_numbers(
                    guesses[at], varying[at], freedom, blocks, surprise
                )
    return found


def _as_trained(states: Floats, training: Floats) -> Floats:
    """Centred, and held near the training range.

    A ReLU that hardly fired in training gets a huge weight, and one trial would then sink a score.
    """
    low, high = training.min(axis=0), training.max(axis=0)
    reach = _REACH * (high - low)
    return np.asarray(states.clip(low - reach, high + reach) - training.mean(axis=0))


def _of_numbers(
    guesses: Floats, truth: Floats, freedom: float, blocks: Array | None, surprise: float
) -> Score:
    count, scale = len(truth), np.abs(truth).max()
    misses, wholes = (np.sum((part / scale) ** 2, axis=1) for part in (truth - guesses, truth))
    lost = misses.sum() / wholes.sum()
    shares = (misses - lost * wholes) / wholes.sum()
    # The trials' own spread misses half of what the fitted noise does: it acts on pairs of them.
    pairs = 4 * min(lost, 1) ** 2 * (freedom + _CHOICE) / count**2
    error = np.sqrt(max(np.sum(shares**2) + pairs, _between(shares, blocks)))
    # What is lost is uncertain by a factor, so its interval is lopsided. Reach the further end.
    ratio = float(np.clip(error / max(lost, 1e-300), 1e-9, 0.5))
    luck = -np.expm1(-2 * surprise / (count - 2))
    return Score(float(1 - lost), float(error * np.expm1(2 * ratio) / (2 * ratio)), float(luck))


def _of_classes(named: Array, truth: Array, blocks: Array | None, surprise: float) -> Score:
    classes, place, counts = np.unique(truth, return_inverse=True, return_counts=True)
    hits, spare = np.bincount(place, named == truth), len(classes) - 1
    value = float((np.sum(hits / counts) - 1) / spare)
    # A class with no miss has not shown that there are none.
    rates = (hits + 1) / (counts + 2)
    shared = 1 + (_SHARED_TRAINING - 1) * (1 - np.clip(value, 0, 1))
    shares = ((named == truth) - (hits / counts)[place]) / counts[place] / spare
    variance = max(
        shared * np.sum(rates * (1 - rates) / counts) / spare**2, _between(shares, blocks)
    )
    # Chernoff's bound, for names that are given out as often as these were, but blindly.
    often = np.mean(named[:, None] == classes, axis=0).clip(1e-9, 1 - 1e-9)
    tilts = np.geomspace(1, 30 * len(truth), 64)[:, None]
    growth = np.logaddexp(np.log1p(-often), np.log(often) + tilts / counts) @ counts
    luck = (np.min((_SHARED_TRAINING * surprise + growth) / tilts[:, 0]) - 1) / spare
    return Score(value, float(np.sqrt(variance)), float(luck))


def _between(shares: Floats, blocks: Array | None) -> float:
    """The variance of a sum, if only whole blocks of its terms are independent."""
    if blocks is None:
        return 0.0
    count = len(np.unique(blocks))
    widened = widening(count, np.array(count)) ** 2 * count / (count - 1)
    return float(widened * np.sum(np.bincount(blocks, shares) ** 2))


class CrossDecoder:
    """Every step's read-outs of one variable, to be scored at any step."""

    def __init__(self, by_step: list[dict[int, Readout]]) -> None:
        self._steps = len(by_step)
        self._folds: dict[int, tuple[Array, Floats, Floats]] = {}
        for fold in {fold for readouts in by_step for fold in readouts}:
            steps = np.flatnonzero([fold in readouts for readouts in by_step])
            weights = np.hstack([by_step[step][fold].weights for step in steps])
            offsets = np.hstack([by_step[step][fold].offsets for step in steps])
            self._folds[fold] = steps, weights, offsets

    @np.errstate(all="ignore")
    def scores(self, states: Floats, target: Target) -> Floats:
        """By the step of fitting. This step's own means are taken out, so the clock stays out."""
        known, width = is_known(target.columns), target.columns.shape[1]
        parts, wholes = np.zeros((2, self._steps, width))
        for fold, (steps, weights, offsets) in self._folds.items():
            test, train = (known & side for side in (target.folds == fold, target.folds != fold))
            if not (test.any() and train.any()):
                continue
            truth = target.columns[test]
            guesses = _as_trained(states[test], states[train]) @ weights + offsets
            guesses = guesses.reshape(len(truth), len(steps), width)
            if target.is_class:
                parts[steps] += (guesses.argmax(axis=2) == truth.argmax(axis=1)[:, None]).T @ truth
                wholes[steps] += truth.sum(axis=0)
            else:
                truth = truth - target.columns[train].mean(axis=0)
                parts[steps] += np.sum((guesses - truth[:, None]) ** 2, axis=0)
                wholes[steps] += np.sum(truth**2, axis=0)
        if not target.is_class:
            return np.asarray(1 - parts[:, 0] / wholes[:, 0])
        present = np.sum(wholes > 0, axis=1)
        rates = np.nansum(parts / wholes, axis=1)
        return np.where(present > 1, (rates - 1) / (present - 1), np.nan)
