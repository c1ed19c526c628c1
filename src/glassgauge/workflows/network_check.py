"""`--check`: run the user's inputs, and compare with what their own code made of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_softmax, softmax

from glassgauge.core import InputError
from glassgauge.core.allowance import MAX_POSITIONS, MAX_UNPACKED_BYTES, require_within
from glassgauge.core.typing import Array, Floats
from glassgauge.io.checkpoint import read_checkpoint
from glassgauge.models import ElmanCell, LstmCell, RecurrentStack
from glassgauge.models.cells import FUNCTIONS
from glassgauge.models.rnn import ACTIVATIONS
from glassgauge.models.tokens import Tokens

#: The largest gap that passes, as a share of the largest value. It allows for float32's rounding.
TOLERANCE = 1e-4
HALF_TOLERANCE = 1e-2
_HOW_TO_SAVE = "np.savez(path, inputs=x, outputs=y), or with states=h"


@dataclass(frozen=True)
class _Comparison:
    """The user's array beside one thing that it could be."""

    meaning: str
    gap: float
    steps: int
    #: The largest gap at each step, where the array has every step.
    by_step: Floats | None


def check_network(stack: RecurrentStack, source: object, name: str) -> list[str]:
    """Notes of what agreed. A mismatch is an `InputError`."""
    arrays = _read(source)
    batches = _batches(stack, arrays.pop("inputs"))
    notes = []
    if stack.W_y is None and len(arrays) == 2:
        del arrays["outputs"]
        notes.append("--check left out the outputs, because no head was read.")
    for key, theirs in arrays.items():
        tolerance = HALF_TOLERANCE if theirs.dtype == np.float16 else TOLERANCE
        allowed = tolerance * float(np.abs(theirs).max())
        best = _closest(stack, batches, key, theirs)
        if best is None:
            raise InputError(_misfit(stack, batches[0][1], key, theirs))
        if best.gap > allowed:
            raise InputError(
                f"Its {key} differ from those of {name} by up to {best.gap:.3g}, where "
                f"{allowed:.3g} is allowed, so nothing was analysed. "
                + (_remedy(stack, batches, key, theirs, allowed) or _causes(best, key, allowed))
            )
        notes.append(f"--check passed: its {key} match {best.meaning} to {best.gap:.1e}.")
        if best.steps == 1:
            notes.append("--check had sequences of one step, which leave W_h untested.")
    return notes


def _read(source: object) -> dict[str, Array]:
    found = read_checkpoint(source)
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
            raise InputError(f"Its {key} must be finite numbers. Save them again: {_HOW_TO_SAVE}.")
    if "inputs" not in arrays or len(arrays) < 2:
        raise InputError(
            f"--check needs inputs, and outputs or states: {_HOW_TO_SAVE}. "
            f"Found: {found.contents() or 'nothing'}."
        )
    return arrays


def _batches(stack: RecurrentStack, inputs: Array) -> list[tuple[bool, Floats]]:
    """Each way to read the inputs as (sequences, time, inputs), and whether time came first."""
    width, shape = stack.input_size, inputs.shape
    positions = inputs.size // (width if shape[-1:] == (width,) else 1)
    require_within("The number of positions", positions, MAX_POSITIONS)
    need = 8 * positions * (stack.state_size + width + stack.output_size)
    require_within("The number of bytes that the check needs", need, MAX_UNPACKED_BYTES)
    readings: list[Floats] = []  # Each is (time, inputs) or (sequences, time, inputs).
    if stack.embedding is None and inputs.ndim in (2, 3) and shape[-1] == width:
        readings.append(inputs.astype(np.float64))
    if stack.embedding is None and inputs.ndim in (1, 2) and width == 1:
        readings.append(inputs[..., None].astype(np.float64))
    elif inputs.ndim in (1, 2) and inputs.dtype.kind in "iu":
        known = inputs.min() >= 0 and inputs.max() < stack.vocabulary_size
        if known or not readings:
            Tokens.of(inputs).require_vocabulary(stack.vocabulary_size)
            readings.append(stack.embed(inputs))
    if not readings:
        numbers = f"numbers of shape (sequences, time, {width}) or " * (stack.embedding is None)
        raise InputError(
            f"Its inputs are {inputs.dtype} of shape {shape}, but the network takes {numbers}"
            "integer token ids of shape (sequences, time). The first axis may be left out."
        )
    # Time comes first in PyTorch, unless batch_first is set.
    swapped = [(True, batch.swapaxes(0, 1)) for batch in readings if batch.ndim == 3]
    return [(False, batch.reshape(-1, *batch.shape[-2:])) for batch in readings] + swapped


def _meanings(stack: RecurrentStack, batch: Floats, key: str) -> Iterator[tuple[str, Floats]]:
    """What the user's outputs or states could be, each (sequences, time, width)."""
    whole, depth = stack.whole_states(batch), len(stack.layers)
    if key == "outputs" and stack.W_y is not None:
        outputs = stack.read(whole)
        yield "ours", outputs
        if stack.output_size > 1:  # The softmax of one score is 1, whatever the network.
            yield "the softmax of ours", softmax(outputs, axis=-1)
            yield "the log-softmax of ours", log_softmax(outputs, axis=-1)
        return
    # A layer below the studied one would vouch for too little.
    for number in range(depth - 1 if key == "outputs" else stack.studied, depth):
        for state in "hc" if isinstance(stack.layers[number], LstmCell) else "h":
            part = replace(stack, studied=number, state=state)
            yield f"{state} of layer {number}", part.observe(whole)


def _closest(
    stack: RecurrentStack,
    batches: list[tuple[bool, Floats]],
    key: str,
    theirs: Array,
    after: Callable[[Array], Array] = FUNCTIONS["linear"],
) -> _Comparison | None:
    """The best fit among all that have the shape of `theirs`, axes of length 1 aside."""
    is_complex, found = np.iscomplexobj(theirs), []
    if is_complex:
        theirs = np.concatenate([np.atleast_1d(theirs.real), np.atleast_1d(theirs.imag)], axis=-1)
    with np.errstate(all="ignore"):
        for time_first, batch in batches:
            for meaning, values in _meanings(stack, batch, key):
                # A complex recurrence's last units carry its skip term, and are no part of it.
                ours = after(values[..., : theirs.shape[-1]] if is_complex else values)
                every = ours.swapaxes(0, 1) if time_first else ours
                if every.squeeze().shape == theirs.squeeze().shape:
                    gaps = _gaps(every, theirs).max(axis=(1 if time_first else 0, 2))
                    found.append(_Comparison(meaning, float(gaps.max()), batch.shape[1], gaps))
                elif ours[:, -1].squeeze().shape == theirs.squeeze().shape:
                    gap = float(_gaps(ours[:, -1], theirs).max())
                    found.append(
                        _Comparison(f"{meaning} at the last step", gap, batch.shape[1], None)
                    )
    return min(found, key=lambda comparison: comparison.gap, default=None)


def _gaps(ours: Floats, theirs: Array) -> Floats:
    gaps = np.abs(ours - theirs.reshape(ours.shape))
    return np.where(np.isnan(gaps), np.inf, gaps)


def _misfit(stack: RecurrentStack, batch: Floats, key: str, theirs: Array) -> str:
    if key == "outputs" and stack.W_y is None:
        return (
            f"Its outputs have shape {theirs.shape}, and no head was read that could give them. "
            "Save the top layer's states as states=h, or name the head with --map."
        )
    width = stack.output_size if key == "outputs" else stack.hidden_size
    return (
        f"Its {key} have shape {theirs.shape}, but its inputs give {(*batch.shape[:2], width)}, or "
        f"{(len(batch), width)} at the last step. Save one of those, and check --layer and --map."
    )


def _remedy(
    stack: RecurrentStack, batches: list[tuple[bool, Floats]], key: str, theirs: Array, most: float
) -> str | None:
    """One change that closes the gap, if there is one."""

    def agrees(other: RecurrentStack, after: str = "linear") -> bool:
        best = _closest(other, batches, key, theirs, FUNCTIONS[after])
        return best is not None and best.gap <= most

    for activation in ACTIVATIONS * any(isinstance(layer, ElmanCell) for layer in stack.layers):
        layers = tuple(
            replace(layer, activation=activation) if isinstance(layer, ElmanCell) else layer
            for layer in stack.layers
        )
        if agrees(replace(stack, layers=layers)):
            return f"They match with --activation {activation}."
    for number in reversed(range(stack.studied * (key == "states"))):
        if agrees(replace(stack, studied=number, state="h")):
            return f"They match with --layer {number}, below the one to be studied."
    for function in ("relu", "sigmoid", "tanh") * (key == "outputs"):
        if agrees(stack, function):
            return f"They match the {function} of ours. Save the outputs from before that function."
    return None


def _causes(best: _Comparison, key: str, allowed: float) -> str:
    causes = (
        "a starting state other than 0, dropout left on (call model.eval()), inputs that are "
        "scaled or pass through another layer first, or a wrong --map"
    )
    if best.gap < 300 * allowed:
        causes = (
            "half precision or TF32 in the run that made them (use float32 on a CPU), " + causes
        )
    if best.by_step is not None and best.by_step[0] <= allowed:
        step = int(np.argmax(best.by_step > allowed))
        return (
            f"They agree until step {step}. Likely causes: a transposed W_h, another gate order, "
            "padding or masking, or rounding that a chaotic network amplifies (use fewer steps)."
        )
    head = " A head that is more than one linear layer can also do it: check states instead."
    return f"Likely causes: another gate order, {causes}.{head * (key == 'outputs')}"
