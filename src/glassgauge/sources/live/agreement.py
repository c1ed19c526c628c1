"""Whether our reading of a live model's weights computes what the model itself does."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.special import log_softmax, softmax

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array, Floats
from glassgauge.models import RecurrentStack
from glassgauge.sources.base import OUTPUT
from glassgauge.sources.live.source import LiveSource

_LONG_TRIAL = 257
#: Inputs of these sizes find a threshold, or a clip, that ordinary ones would miss.
_SCALES = (1.0, 100.0, 0.03)
_READOUTS = ("linear", "relu", "tanh", "sigmoid")
_LEAST_TOLERANCE, _MOST_TOLERANCE = 1e-7, 0.05


def confirmed_reading(source: LiveSource, stack: RecurrentStack) -> RecurrentStack | None:
    """The stack, if it reproduces the model's states or its outputs. Otherwise None.

    Its read-out is the one that gives those outputs, and it loses its head if none does.
    """
    short = source.probe.inputs
    if source.intake.needs_tokens:
        if (source.intake.vocabulary_size or short.max() + 1) > stack.vocabulary_size:
            return None
    elif stack.embedding is not None or short.shape[2] != stack.input_size:
        return None
    rng, trials = np.random.default_rng(0), [_Trial(source, stack, short)]
    for steps in (_LONG_TRIAL, short.shape[1]):
        shape = (len(short), steps)
        if source.intake.needs_tokens:
            inputs: Array = rng.integers(stack.vocabulary_size, size=shape)
        else:
            scales = np.resize(_SCALES, len(short))[:, None, None]
            inputs = scales * rng.standard_normal((*shape, stack.input_size))
        with suppress(InputError):  # It may take sequences of one length only.
            trials.append(_Trial(source, stack, inputs))
            break
    for readout in dict.fromkeys([stack.readout, *_READOUTS * bool(stack.output_size)]):
        candidate = replace(stack, readout=readout)
        if all(trial.outputs_agree(candidate) for trial in trials):
            return candidate
    if source.site and all(trial.states_agree() for trial in trials):
        return replace(stack, W_y=None, b_y=None)
    return None


class _Trial:
    """One run of the model, beside two of ours: as it is, and shaken by the model's rounding.

    A chaotic network amplifies rounding, and the gap between ours shows by how much.
    """

    @np.errstate(all="ignore")
    def __init__(self, source: LiveSource, stack: RecurrentStack, inputs: Array) -> None:
        self._source, self._inputs = source, inputs
        self._top = replace(stack, studied=-1, state="h")
        self._trace = source.probe.run(inputs, [site for site in (source.site, OUTPUT) if site], 0)
        self._rounding = source.live.rounding
        given = stack.embed(inputs) if inputs.ndim == 2 else inputs
        rng, state = np.random.default_rng(0), np.tile(stack.initial_state, (len(given), 1))
        self._ours = stack.whole_states(given)
        self._shaken = np.empty_like(self._ours)
        for t in range(given.shape[1]):
            shaken = [
                v * (1 + self._rounding * rng.standard_normal(v.shape))
                for v in (state, given[:, t])
            ]
            self._shaken[:, t] = state = stack.step(*shaken)

    def states_agree(self) -> bool:
        theirs = self._source.probe.arranged(self._trace, self._source.site, self._inputs)
        return self._agree(theirs, self._top.observe(self._ours), self._top.observe(self._shaken))

    @np.errstate(all="ignore")
    def outputs_agree(self, stack: RecurrentStack) -> bool:
        read = stack.read if stack.output_size else self._top.observe
        ours, shaken = read(self._ours), read(self._shaken)
        if OUTPUT in self._source.probe.layouts:
            theirs = self._source.probe.arranged(self._trace, OUTPUT, self._inputs)
        else:  # Perhaps the last step alone.
            ours, shaken, last = (
                ours[:, -1:],
                shaken[:, -1:],
                self._trace.get(OUTPUT, [ours[:0]])[0],
            )
            theirs = last.reshape(ours.shape) if last.size == ours.size else None
        forms = [softmax, log_softmax] * (stack.output_size > 1)
        return self._agree(theirs, ours, shaken) or any(
            self._agree(theirs, form(ours, axis=-1), form(shaken, axis=-1)) for form in forms
        )

    @np.errstate(all="ignore")
    def _agree(self, theirs: Array | None, ours: Floats, shaken: Floats) -> bool:
        if theirs is None or theirs.shape != ours.shape:
            return False

        def most_so_far(values: Floats) -> Floats:
            return np.maximum.accumulate(np.abs(values).max(axis=2), axis=1)

        share = np.clip(100 * self._rounding, _LEAST_TOLERANCE, _MOST_TOLERANCE)
        # In half precision a wide margin would be as large as the values themselves.
        size, spare = most_so_far(ours), 30 if self._rounding < 1e-4 else 4
        allowed = share * np.maximum(size, np.median(size[:, 0])) + spare * most_so_far(
            ours - shaken
        )
        counts = size < 1e30  # Past that, float32 gives out.
        gaps = np.abs(theirs - ours).max(axis=2)
        # Values that hardly move would agree whatever lay behind them.
        telling = np.abs(ours - ours[:1, :1]).max(axis=2) > 3 * allowed
        return bool((gaps <= allowed)[counts].all() and (telling & counts).any())
