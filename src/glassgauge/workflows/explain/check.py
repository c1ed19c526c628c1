"""`--check`: run the user's inputs, and compare with what their own code made of them."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import log_softmax, softmax

from glassgauge.core import InputError
from glassgauge.core.limits import MAX_POSITIONS, MAX_UNPACKED_BYTES, require_within
from glassgauge.core.notices import Remark
from glassgauge.core.typing import Array, Floats
from glassgauge.data.series import Series
from glassgauge.data.tokens import Tokens
from glassgauge.io.checkpoint import read_checkpoint
from glassgauge.io.layouts import likely_options
from glassgauge.models import RecurrentStack
from glassgauge.models.cells import APPLIED_BEFORE, FUNCTIONS
from glassgauge.sources.base import Source
from glassgauge.sources.cells import CellSource, site_name

#: The largest gap that passes, as a share of the largest value. It allows for float32's rounding.
TOLERANCE = 1e-4
HALF_TOLERANCE = 1e-2
_FEW_SEQUENCES, _FEW_STEPS = 4, 8
_HOW_TO_SAVE = "np.savez(path, inputs=x, outputs=y), or with states=h"


@dataclass(frozen=True)
class Checked:
    """Notes of what agreed, and the order of axes in which it did."""

    notes: list[str]
    #: None where the inputs were one sequence, with no axis for trials.
    time_first: bool | None
    steps: int


@dataclass(frozen=True, eq=False)
class _Batch:
    """One way to read the inputs as (sequences, time, ...)."""

    inputs: Array
    time_first: bool | None


@dataclass(frozen=True)
class _Comparison:
    """The user's array beside one thing that it could be."""

    meaning: str
    gap: float
    batch: _Batch
    #: The largest gap at each step, where the array has every step.
    by_step: Floats | None


def check_network(source: Source, check: object, name: str, time_first: bool | None) -> Checked:
    """A mismatch is an `InputError`. Without `time_first`, either order of axes will do."""
    arrays = checked_arrays(check)
    every = _batches(source, arrays.pop("inputs"))
    batches = [b for b in every if time_first is None or b.time_first in (None, time_first)]
    notes: list[str] = []
    if source.output_site is None and len(arrays) == 2:
        del arrays["outputs"]
        notes.append(Remark("--check left out the outputs, because no head was read."))
    for key, theirs in arrays.items():
        tolerance = HALF_TOLERANCE if theirs.dtype == np.float16 else TOLERANCE
        allowed = tolerance * float(np.abs(theirs).max())
        best = _closest(source, batches, key, theirs)
        if best is None or best.gap > allowed:
            other = _closest(source, [b for b in every if b not in batches], key, theirs)
            if other and other.gap <= allowed:
                order = "time first" if other.batch.time_first else "trials first"
                raise InputError(
                    f"Its {key} match only with {order}, and the other order was asked for. Save "
                    "it and the data in one order, and set --time-first only if time is first."
                )
        if best is None:
            raise InputError(_misfit(source, batches[0].inputs, key, theirs))
        if best.gap > allowed:
            raise InputError(
                f"Its {key} differ from those of {name} by up to {best.gap:.3g}, where "
                f"{allowed:.3g} is allowed, so nothing was analysed. "
                + (_remedy(source, batches, key, theirs, allowed) or _causes(best, key, allowed))
            )
        batches = [best.batch]
        notes.append(Remark(f"--check passed: its {key} match {best.meaning} to {best.gap:.1e}."))
        if best.batch.inputs.shape[1] == 1:
            notes.append("--check had sequences of one step, which leave W_h untested.")
    return Checked(notes, batches[0].time_first, batches[0].inputs.shape[1])


def checked_arrays(source: object, how_to_save: str = _HOW_TO_SAVE) -> dict[str, Array]:
    found = read_checkpoint(source)
    found.require_unpickled(("inputs", "states", "outputs"))
    entries = found.settings | found.tensors
    arrays: dict[str, Array] = {}
    for key in ("inputs", "states", "outputs"):
        if key not in entries:
            continue
        try:
            array = arrays[key] = np.asarray(entries[key])
        except ValueError:
            raise InputError(f"The rows of its {key} differ in length. Give one array.") from None
        kinds = "biufc" if key == "states" else "biuf"
        if array.dtype.kind not in kinds or not array.size or not np.isfinite(array).all():
            raise InputError(f"Its {key} must be finite numbers. Save them again: {how_to_save}.")
    if "inputs" not in arrays or len(arrays) < 2:
        raise InputError(
            f"--check needs inputs, and outputs or states: {how_to_save}. "
            f"Found: {found.contents() or 'nothing'}."
        )
    return arrays


def _batches(source: Source, inputs: Array) -> list[_Batch]:
    intake, shape = source.intake, inputs.shape
    width = None if intake.needs_tokens else intake.input_size
    positions = inputs.size // (width if width and shape[-1:] == (width,) else 1)
    require_within("The number of positions", positions, MAX_POSITIONS)
    need = 8 * positions * (sum(source.sites.values()) + (width or 0))
    require_within("The number of bytes that the check needs", need, MAX_UNPACKED_BYTES)
    readings: list[tuple[Array, bool]] = []  # With whether each has an axis for sequences.
    if inputs.ndim in (2, 3) and shape[-1] == width:
        readings.append((inputs.astype(np.float64), inputs.ndim == 3))
    if inputs.ndim in (1, 2) and width == 1:
        readings.append((inputs[..., None].astype(np.float64), inputs.ndim == 2))
    elif inputs.ndim in (1, 2) and inputs.dtype.kind in "iu":
        known = inputs.min() >= 0 and inputs.max() < (intake.vocabulary_size or np.inf)
        if known or not readings:
            intake.require(Tokens.of(inputs))
            readings.append((inputs, inputs.ndim == 2))
    if not readings:
        numbers = f"numbers of shape (sequences, time, {width}) or " * bool(width)
        raise InputError(
            f"Its inputs are {inputs.dtype} of shape {shape}, but the network takes {numbers}"
            "integer token ids of shape (sequences, time). The first axis may be left out."
        )
    # Time comes first in PyTorch, unless batch_first is set.
    swapped = [_Batch(batch.swapaxes(0, 1), True) for batch, several in readings if several]
    plain = [_Batch(b, False) if several else _Batch(b[None], None) for b, several in readings]
    return plain + swapped


def _meanings(source: Source, batch: Array, key: str) -> Iterator[tuple[str, Floats]]:
    """What the user's outputs or states could be, each (sequences, time, width)."""
    sites = {source.site: f"the site {source.site}"}
    if key == "outputs" and source.output_site:
        sites = {source.output_site: "ours"}
    elif isinstance(source, CellSource):
        # A layer below the studied one would vouch for too little.
        layers = source.stack.layers
        sites = {
            site_name(number, state): f"{state} of layer {number}"
            for number in range(
                len(layers) - 1 if key == "outputs" else source.stack.studied, len(layers)
            )
            for state in layers[number].parts
        }
    data = Tokens.of(batch) if batch.ndim == 2 else Series.of(batch)
    with suppress(InputError):  # A user's code may not run with the axes the wrong way round.
        for site, recording in source.record(data, list(sites)).items():
            values = recording.states.reshape(*batch.shape[:2], -1)
            yield sites[site], values
            # The softmax of one score is 1, whatever the network.
            if site == source.output_site and source.output_size > 1:
                yield "the softmax of ours", softmax(values, axis=-1)
                yield "the log-softmax of ours", log_softmax(values, axis=-1)


def _closest(
    source: Source,
    batches: list[_Batch],
    key: str,
    theirs: Array,
    after: Callable[[Array], Array] = FUNCTIONS["linear"],
) -> _Comparison | None:
    """The best fit among all that have the shape of `theirs`, axes of length 1 aside."""
    is_complex, found = np.iscomplexobj(theirs), []
    if is_complex:
        theirs = np.concatenate([np.atleast_1d(theirs.real), np.atleast_1d(theirs.imag)], axis=-1)
    with np.errstate(all="ignore"):
        for batch in batches:
            for meaning, values in _meanings(source, batch.inputs, key):
                # A complex recurrence's last units carry its skip term, and are no part of it.
                ours = after(values[..., : theirs.shape[-1]] if is_complex else values)
                every = ours.swapaxes(0, 1) if batch.time_first else ours
                if every.squeeze().shape == theirs.squeeze().shape:
                    gaps = _gaps(every, theirs).max(axis=(1 if batch.time_first else 0, 2))
                    found.append(_Comparison(meaning, float(gaps.max()), batch, gaps))
                elif ours[:, -1].squeeze().shape == theirs.squeeze().shape:
                    gap = float(_gaps(ours[:, -1], theirs).max())
                    found.append(_Comparison(f"{meaning} at the last step", gap, batch, None))
    return min(found, key=lambda comparison: comparison.gap, default=None)


def _gaps(ours: Floats, theirs: Array) -> Floats:
    gaps = np.abs(ours - theirs.reshape(ours.shape))
    return np.where(np.isnan(gaps), np.inf, gaps)


def _misfit(source: Source, batch: Array, key: str, theirs: Array) -> str:
    if key == "outputs" and source.output_site is None:
        return (
            f"Its outputs have shape {theirs.shape}, and no head was read that could give them. "
            "Save the top layer's states as states=h, or name the head with --map."
        )
    width = source.output_size if key == "outputs" else source.units
    return (
        f"Its {key} have shape {theirs.shape}, but its inputs give {(*batch.shape[:2], width)}, or "
        f"{(len(batch), width)} at the last step. Save one of those, and check --layer and --map."
    )


def _remedy(
    source: Source, batches: list[_Batch], key: str, theirs: Array, most: float
) -> str | None:
    """A change that closes the gap, if there is one. It is named, and never made."""
    if not isinstance(source, CellSource):
        return "Likely causes: another --site, dropout left on, or another first state."
    stack = source.stack

    def agrees(other: RecurrentStack, after: str = "linear") -> bool:
        best = _closest(CellSource(other), batches, key, theirs, FUNCTIONS[after])
        return best is not None and best.gap <= most

    for number in reversed(range(stack.studied * (key == "states"))):
        if agrees(replace(stack, studied=number, state="h")):
            return f"They match with --layer {number}, below the one to be studied."
    for function in ("relu", "sigmoid", "tanh") * (key == "outputs"):
        if agrees(stack, function):
            return f"They match the {function} of ours. Save the outputs from before that function."
    rate = APPLIED_BEFORE.get(getattr(stack.layer, "activation", ""))
    if key == "states" and rate and agrees(stack, rate):
        return f"They match our rates, the {rate} of the state. Save the state from before that."
    if source.network is None:  # Options can't change a layer that has code of its own.
        return None
    from_zero = tuple(replace(layer, initial_state=None) for layer in stack.layers)
    if stack.initial_state.any() and agrees(replace(stack, layers=from_zero)):
        return "They match from a first state of 0, and not from the one that was read."

    def gap(these: list[_Batch], values: Array, other: RecurrentStack) -> float:
        best = _closest(CellSource(other), these, key, values)
        return np.inf if best is None else best.gap / (most or 1e-300)

    fits = filter(None, (_closest(source, [batch], key, theirs) for batch in batches))
    quick = [partial(gap, [few], values) for few, values in (_opening(f, theirs) for f in fits)]
    return likely_options.advice(stack, partial(gap, batches, theirs), quick, key == "outputs")


def _opening(fit: _Comparison, theirs: Array) -> tuple[_Batch, Array]:
    """The start of the few sequences that move most, with the user's values for it."""
    inputs, time_first = fit.batch.inputs, fit.batch.time_first
    count, steps = inputs.shape[:2]
    if fit.by_step is None:
        last = theirs.reshape(count, -1)
        return _Batch(inputs[:_FEW_SEQUENCES], False), last[:_FEW_SEQUENCES]
    values = theirs.reshape(*((steps, count) if time_first else (count, steps)), -1) * 1.0
    values = values.swapaxes(0, 1) if time_first else values
    moved = np.abs(values - values[:, :1]).max(axis=2)
    few = np.argsort(-moved.max(axis=1))[:_FEW_SEQUENCES]
    # Trials often open in silence, which shows nothing.
    steps = int(np.argmax(moved[few].max(axis=0) > 0.05 * moved.max())) + _FEW_STEPS
    return _Batch(inputs[few, :steps], False), values[few, :steps]


def _causes(best: _Comparison, key: str, allowed: float) -> str:
    causes = (
        "a starting state other than 0 or the file's, dropout left on (call model.eval()), noise, "
        "inputs that are scaled or pass through another layer first, or a wrong --map"
    )
    if best.gap < 300 * allowed:
        causes = (
            "half precision or TF32 in the run that made them (use float32 on a CPU), " + causes
        )
    if best.by_step is not None and best.by_step[0] <= allowed:
        step = int(np.argmax(best.by_step > allowed))
        return (
            f"They agree until step {step}. Likely causes: a transposed W_h, another gate order, "
            "a leak that differs between units, padding or masking, or rounding that a chaotic "
            "network amplifies (use fewer steps)."
        )
    head = " A head that is more than one linear layer can also do it: check states instead."
    return f"Likely causes: another gate order, {causes}.{head * (key == 'outputs')}"
