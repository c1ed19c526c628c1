"""Trials that differ in length: a list of arrays, or one array with NaN after each trial's end."""

from typing import Any

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array


def is_ragged(source: Any) -> bool:
    """Whether it lists arrays of several lengths."""
    is_list = isinstance(source, list | tuple) or str(getattr(source, "dtype", "")) == "object"
    if not is_list or getattr(source, "ndim", 1) != 1:
        return False
    are_arrays = all(isinstance(each, list | tuple) or getattr(each, "ndim", 0) for each in source)
    return are_arrays and len(set(map(len, source))) > 1


def padded(trials: list[Array]) -> Array:
    """Trials (time,) or (time, columns) as one array (trials, time, columns).

    >>> padded([np.array([1.0, 2.0]), np.array([3.0])])[..., 0].tolist()
    [[1.0, 2.0], [3.0, nan]]
    """
    if all(trial.ndim == 1 and trial.dtype.kind in "iu" for trial in trials):
        raise InputError(
            "Its rows differ in length. If they are token ids, join them into one array and set "
            "--separator. If they are numbers, give them as floats."
        )
    for number, trial in enumerate(trials):
        fits = trial.ndim <= 2 and trial.shape[1:] == trials[0].shape[1:] and trial.size
        if not fits or trial.dtype.kind not in "fiub":
            raise InputError(
                f"Trial {number} is {trial.dtype} of shape {trial.shape}. Give each as numbers "
                "(time, columns), with at least one step and the same columns."
            )
    shape = len(trials), max(map(len, trials)), trials[0][0].size
    whole = np.full(shape, np.nan, np.result_type(np.float32, *{trial.dtype for trial in trials}))
    for row, trial in zip(whole, trials, strict=True):
        row[: len(trial)] = trial.reshape(len(trial), -1)
    return whole


def trial_lengths(trials: Array) -> Array:
    """The steps of each of (trials, time, columns), up to where it is NaN for good.

    A lone sequence has no padding, and nor has a trial with no number at all: those NaN are gaps.
    """
    lengths = np.full(len(trials), trials.shape[1])
    if len(trials) > 1 and trials.dtype.kind == "f":
        for trial in np.flatnonzero(np.isnan(trials[:, -1]).all(axis=1)):
            lengths[trial] -= np.isnan(trials[trial]).all(axis=1)[::-1].argmin()
    return lengths


def within(lengths: Array, steps: int) -> Array:
    """(trials, steps): whether each trial has each step."""
    return np.asarray(np.arange(steps) < lengths[:, None])
