"""Comparing our reading of a modular-arithmetic network with logits from the user's own code."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import log_softmax, softmax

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
_HOW_TO_SAVE = "np.savez(path, inputs=pairs, outputs=logits), with a row (x, y) for each pair"


@dataclass(frozen=True, eq=False)
class Answers:
    """What the user's own code gave for some pairs."""

    x: Array
    y: Array
    logits: Floats
    tolerance: float = TOLERANCE

    @property
    def allowed(self) -> float:
        return self.tolerance * float(np.abs(self.logits).max())

    @np.errstate(all="ignore")
    def gap(self, model: ModaddNetwork) -> float:
        """The largest difference from the model's logits, or from their softmax or its log."""
        theirs, size = self.logits[:, : model.modulus], pairs_in_a_chunk(model)
        parts = (slice(at, at + size) for at in range(0, len(theirs), size))
        ours = np.concatenate([model.logits(self.x[part], self.y[part]) for part in parts])
        forms = [ours, log_softmax(ours, 1), softmax(ours, 1)]
        gaps = np.array([np.abs(form - theirs).max() for form in forms])
        return float(np.nan_to_num(gaps, nan=np.inf).min())

    def match(self, model: ModaddNetwork) -> bool:
        return self.gap(model) <= self.allowed


def other_readings(read: Reader, model: ModaddNetwork) -> Iterator[tuple[str, Reading[Any]]]:
    """Each with the option that would ask for it."""
    changes: list[dict[str, Any]] = [{"activation": name} for name in NONLINEARITIES]
    if "attention" in model.architecture():
        changes += [{"attention": name} for name in ("learned", "constant", "uniform")]
    for change in changes:
        with suppress(InputError):
            yield " ".join(f"--{key} {value}" for key, value in change.items()), read(**change)


def check_answers(model: ModaddNetwork, check: object, name: str, read: Reader | None) -> Remark:
    """A mismatch is an `InputError`, which names an option that mends it if there is one."""
    answers = _read(check, model)
    if (gap := answers.gap(model)) <= answers.allowed:
        return Remark(f"--check passed: its outputs match ours to {gap:.1e}.")
    others = other_readings(read, model) if read else ()
    mend = next((option for option, other in others if answers.match(other.model)), None)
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
    has_rows = inputs.ndim == 2 and inputs.shape[1] in (2, 3) and logits.ndim == 2
    if not has_rows or len(logits) != len(inputs) or logits.shape[1] < p:
        raise InputError(
            f"Its inputs have shape {inputs.shape} and its outputs {outputs.shape}, where modulus "
            f"{p} needs (pairs, 2) and (pairs, {p}). Save them again: {_HOW_TO_SAVE}."
        )
    require_within("The number of pairs", len(inputs), MAX_POSITIONS)
    x, y = inputs[:, :2].T.astype(np.float64)
    offset = getattr(model, "y_offset", 0)
    y = y - offset * (y.min() >= offset)  # They may be the tokens themselves.
    if not np.isin([x, y], np.arange(p)).all():
        raise InputError(f"Its inputs must start with x and y, whole numbers from 0 to {p - 1}.")
    tolerance = HALF_TOLERANCE if outputs.dtype == np.float16 else TOLERANCE
    return Answers(x.astype(np.intp), y.astype(np.intp), logits.astype(np.float64), tolerance)
