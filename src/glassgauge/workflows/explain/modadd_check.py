"""Comparing our reading of a modular-arithmetic network with logits from the user's own code."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import log_softmax, logsumexp

from glassgauge.core import InputError
from glassgauge.core.limits import MAX_POSITIONS, require_within
from glassgauge.core.notices import Remark
from glassgauge.core.typing import Array, Floats
from glassgauge.io.layouts.reading import Reading
from glassgauge.modadd.survey import pairs_in_a_chunk
from glassgauge.models import ModaddNetwork
from glassgauge.models.layers import NONLINEARITIES
from glassgauge.workflows.explain.check import HALF_TOLERANCE, TOLERANCE, checked_arrays

#: From options, as `io.modadd.build` takes them, to the reading that they give.
Reader = Callable[..., Reading[ModaddNetwork]]
_Option = tuple[str, Reading[Any]]
# A gap of this share of the largest logit is float32's rounding, and no other reading is sought.
_CONVINCING = 2e-6
_CLEARLY_CLOSER = 4
_HOW_TO_SAVE = "np.savez(path, inputs=pairs, outputs=logits), with a row (x, y) for each pair"


@dataclass(frozen=True, eq=False)
class Answers:
    """What the user's own code gave for some pairs."""

    x: Array
    y: Array
    logits: Floats
    tolerance: float = TOLERANCE

    @cached_property
    def are_probabilities(self) -> bool:
        """They may have lost a share to tokens that are no answers."""
        sums = self.logits.sum(1)
        return bool(self.logits.min() >= 0 and sums.min() > 0.5 and sums.max() < 1 + HALF_TOLERANCE)

    @property
    def _floor(self) -> float:
        """A probability below this has lost its digits."""
        return 1e-30 if self.tolerance <= TOLERANCE else 1e-4

    @property
    def are_saturated(self) -> bool:
        """Whether they show little but the answers, which other readings would give too."""
        runner_up = float(np.median(np.sort(self.logits)[:, -2]))
        return self.are_probabilities and runner_up <= self._floor

    @cached_property
    def _scores(self) -> Floats:
        # Any two confident networks give the same probabilities to 1e-4, but not the same logs.
        if not self.are_probabilities:
            return self.logits
        return np.log(np.maximum(self.logits, self._floor))

    @property
    def scale(self) -> float:
        return float(np.abs(self._scores).max())

    @property
    def allowed(self) -> float:
        return self.tolerance * self.scale

    @np.errstate(all="ignore")
    def gap(self, model: ModaddNetwork) -> float:
        """The largest difference from the model's logits, or from the logs of their softmax."""
        if self.are_saturated:
            return np.inf
        theirs, size = self._scores[:, : model.modulus], pairs_in_a_chunk(model)
        parts = (slice(at, at + size) for at in range(0, len(theirs), size))
        ours = np.concatenate([model.logits(self.x[part], self.y[part]) for part in parts])
        logs = log_softmax(ours, 1) + logsumexp(theirs, 1, keepdims=True)
        if self.are_probabilities:
            forms = [np.maximum(logs, np.log(self._floor))]
        else:
            forms = [ours, logs] if theirs.max() <= 0 else [ours]
        gaps = np.array([np.abs(form - theirs).max() for form in forms])
        return float(np.nan_to_num(gaps, nan=np.inf).min())

    def match(self, model: ModaddNetwork) -> bool:
        return self.gap(model) <= self.allowed


def other_readings(read: Reader, model: ModaddNetwork) -> Iterator[_Option]:
    """Each with the option that would ask for it."""
    changes: list[dict[str, Any]] = [{"activation": name} for name in NONLINEARITIES]
    if "attention" in model.architecture():
        changes += [{"attention": name} for name in ("learned", "constant", "uniform")]
    for change in changes:
        with suppress(InputError):
            yield " ".join(f"--{key} {value}" for key, value in change.items()), read(**change)


def closer_reading(answers: Answers, gap: float, others: Iterable[_Option]) -> _Option | None:
    """The best of the others, if it matches and is clearly better than a reading with this `gap`.

    Half precision is allowed so much that a wrong activation can pass.
    """
    if gap <= _CONVINCING * answers.scale:
        return None
    most = answers.allowed if gap > answers.allowed else gap / _CLEARLY_CLOSER
    gaps = ((answers.gap(other[1].model), other) for other in others)
    least, best = min(gaps, key=lambda each: each[0], default=(np.inf, None))
    return best if least <= most else None


def check_answers(model: ModaddNetwork, check: object, name: str, read: Reader | None) -> Remark:
    """A mismatch is an `InputError`, which names an option that mends it if there is one."""
    answers = _read(check, model)
    if answers.are_saturated:
        raise InputError(
            "Its outputs are probabilities so near 0 and 1 that a misread network would match them "
            f"too. Save logits: {_HOW_TO_SAVE}."
        )
    gap = answers.gap(model)
    closer = closer_reading(answers, gap, other_readings(read, model) if read else ())
    mend = closer[0] if closer else None
    if gap <= answers.allowed and mend:
        raise InputError(
            f"Its outputs differ from those of {name} by up to {gap:.3g}, and match far better "
            f"with {mend}, so nothing was analysed. Set that."
        )
    if gap <= answers.allowed:
        return Remark(f"--check passed: its outputs match ours to {gap:.1e}.")
    if mend is None and replace(answers, x=answers.y, y=answers.x).match(model):
        mend = "x and y exchanged"
    causes = (
        "Likely causes: dropout left on, half precision, other input tokens, or settings that "
        "only --config can give. To study your own forward pass, use --code."
    )
    raise InputError(
        f"Its outputs differ from those of {name} by up to {gap:.3g}, where {answers.allowed:.3g} "
        f"is allowed, so nothing was analysed. {f'They match with {mend}.' if mend else causes}"
    )


def _read(check: object, model: ModaddNetwork) -> Answers:
    arrays, p = checked_arrays(check, _HOW_TO_SAVE), model.modulus
    inputs, outputs = arrays["inputs"], arrays.get("outputs", np.zeros(0))
    logits = outputs[:, -1] if outputs.ndim == 3 else outputs
    has_rows = inputs.ndim == 2 and inputs.shape[1] in (2, 3, 4) and logits.ndim == 2
    if not has_rows or len(logits) != len(inputs) or logits.shape[1] < p:
        raise InputError(
            f"Its inputs have shape {inputs.shape} and its outputs {outputs.shape}, where modulus "
            f"{p} needs (pairs, 2) and (pairs, {p}). Save them again: {_HOW_TO_SAVE}."
        )
    require_within("The number of pairs", len(inputs), MAX_POSITIONS)
    # Of four tokens, the second is the operator.
    x, y = inputs[:, [0, 2 if inputs.shape[1] == 4 else 1]].T.astype(np.float64)
    offset = getattr(model, "y_offset", 0)
    y = y - offset * (y.min() >= offset)  # They may be the tokens themselves.
    if not np.isin([x, y], np.arange(p)).all():
        raise InputError(f"Its inputs must hold x and y, whole numbers from 0 to {p - 1}.")
    tolerance = HALF_TOLERANCE if outputs.dtype == np.float16 else TOLERANCE
    return Answers(x.astype(np.intp), y.astype(np.intp), logits.astype(np.float64), tolerance)
