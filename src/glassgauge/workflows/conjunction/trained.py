"""The note's claims about training. Further keyword options go to `train_bytes`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from glassgauge.core import InputError, Measure, Result
from glassgauge.core.checks import whole_number
from glassgauge.core.docstrings import sharing
from glassgauge.core.parameters import ON_TEXT, RUNNING
from glassgauge.core.typing import Progress
from glassgauge.io.checkpoint import source_name
from glassgauge.workflows.train.byte_scores import TRACKED
from glassgauge.workflows.train.bytes import train_bytes

_OPTIMISER_RUNS = {
    "sgd": {"optimizer": "sgd"},
    "adam": {"preset": "adam"},
    "adamw": {"preset": "xavier"},
}
#: A weak recurrence leaves a function of the latest bytes, and a strong one gives chaos.
STARTS = {
    "high start": {"recurrent_std": 0.05, "input_std": 1.0},
    "middle start": {"recurrent_std": 0.1, "input_std": 1.0},
    "low start": {"recurrent_std": 0.5, "input_std": 1.0},
}


@sharing(ON_TEXT, RUNNING)
def r2_over_training(
    data: object,
    *,
    optimizers: Sequence[str] = tuple(_OPTIMISER_RUNS),
    track: int = 8,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Result:
    """Table 1 says that R² stays in [0.82, 0.89] for every optimiser. This follows it.

    Args:
        optimizers: Those to train with, of `sgd`, `adam` and `adamw`. AdamW starts from Xavier's
            weights.

    Returns:
        A result with `bytes_seen` and the scores that `train_bytes` tracks, such as
        `bits_per_token`, `mean_r2` and `mean_r2_original`. Each has a row for each run and a column
        for each time that it was scored.

    Example:
        >>> from glassgauge.workflows import conjunction
        >>> text = b"to be or not to be, that is the question. " * 10
        >>> result = conjunction.r2_over_training(text, optimizers=["sgd"], track=1, hidden=3)
        >>> result.measures["mean_r2"].dims
        ('condition', 'checkpoint')
    """
    runs = {name: _OPTIMISER_RUNS.get(name, {"optimizer": name}) for name in optimizers}
    options |= {"seed": seed, "threads": threads, "progress": progress}
    return _tracked("r2_over_training", data, runs, track, options)


@sharing(ON_TEXT, RUNNING)
def r2_from_extreme_starts(
    data: object,
    *,
    starts: Mapping[str, Mapping[str, Any]] = STARTS,
    track: int = 8,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Result:
    """Proposition 12 says that training pulls R² into [0.83, 0.89] from above and from below.

    Args:
        starts: For each run's name, the keywords of `train_bytes` that set its starting weights.

    Returns:
        A result with `bytes_seen` and the scores that `train_bytes` tracks, such as
        `bits_per_token`, `mean_r2` and `mean_r2_original`. Each has a row for each run and a column
        for each time that it was scored.

    Example:
        >>> from glassgauge.workflows import conjunction
        >>> text = b"to be or not to be, that is the question. " * 10
        >>> starts = {"weak": {"recurrent_std": 0.05}}
        >>> result = conjunction.r2_from_extreme_starts(text, starts=starts, track=1, hidden=3)
        >>> result.inputs["condition"]
        ['weak']
    """
    options |= {"seed": seed, "threads": threads, "progress": progress}
    return _tracked("r2_from_extreme_starts", data, starts, track, options)


def _tracked(
    name: str,
    data: object,
    runs: Mapping[str, Mapping[str, Any]],
    track: int,
    options: dict[str, Any],
) -> Result:
    whole_number("track", track, 1)
    if not runs:
        raise InputError(f"{name} needs at least one run.")
    results = [train_bytes(data=data, track=track, **options | dict(own)) for own in runs.values()]
    measures = {}
    for key, kind in ({"bytes_seen": "exact"} | TRACKED).items():
        values, errors = (
            [result.arrays.get(f"tracked_{key}{suffix}") for result in results]
            for suffix in ("", "_error")
        )
        measures[key] = Measure(
            [found.values for found in values if found],
            kind,  # type: ignore[arg-type]
            np.array([found.values for found in errors if found]) if all(errors) else None,
            ("condition", "checkpoint"),
        )
    settings = [result.inputs for result in results]
    inputs = {"condition": list(runs), "data": source_name(data), "settings": settings}
    return Result(name, measures, inputs, warnings=[w for r in results for w in r.warnings])
