"""A function from inputs to states as a source."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from glassgauge.core.checks import whole_number
from glassgauge.core.errors import InputError
from glassgauge.core.notices import Assumption
from glassgauge.core.typing import Array
from glassgauge.sources.base import OUTPUT, Intake
from glassgauge.sources.live.network import (
    LiveNetwork,
    Setting,
    UserNetwork,
    numbers,
    tokens,
)
from glassgauge.sources.live.probe import Probe, Runner, Trace
from glassgauge.sources.live.source import LiveSource
from glassgauge.sources.live.user_code import array_forms, calling, name_of, named_arrays, to_numpy

_STATES = "states"
_NOT_STATES = (OUTPUT, "outputs", "logits")


def from_function(run: Callable[[Any], Any], *, input_size: int | None = None) -> UserNetwork:
    """A network that is a function, to give to `explain`, `explain_memory` or `explain_factors`.

    `run` takes numbers (sequences, time, inputs), or token ids (sequences, time), as a NumPy array
    or, if it can't take that, as a torch tensor. It returns the states (sequences, time, units), or
    a dict of such arrays, whose keys are then its sites. Each sequence must start afresh.
    `input_size` is the number of inputs, or of kinds of token. It is needed only without data.

    >>> from glassgauge import explain_memory
    >>> def last_two(x):
    ...     return np.concatenate([x, np.pad(x, ((0, 0), (1, 0), (0, 0)))[:, :-1]], axis=2)
    >>> round(explain_memory(from_function(last_two, input_size=1)).value("capacity_total"), 2)
    2.0
    """
    if not callable(run):
        raise InputError(f"from_function takes a function, not a {type(run).__name__}.")
    return _Function(run, None if input_size is None else whole_number("input_size", input_size, 1))


class _Function(LiveNetwork):
    kind = "function"
    remedy = (
        "It must take numbers (sequences, time, inputs) or token ids (sequences, time), and return "
        "(sequences, time, units)."
    )

    def __init__(self, function: Callable[[Any], Any], input_size: int | None) -> None:
        self._function, self.name = function, name_of(function)
        self.declared = numbers(input_size) if input_size else Intake()

    def source(self, setting: Setting) -> LiveSource:
        source = super().source(setting)
        if not source.chosen and (others := source.other_sites()):
            note = Assumption(f"Studied the site {source.site}. Set --site for one of: {others}.")
            source.warnings = [*source.warnings, note]
        return source

    def guesses(self, setting: Setting) -> list[Intake]:
        size = self.declared.input_size
        return [numbers(size), tokens(size)] if size and setting.example is None else []

    def runners(self, intake: Intake) -> Iterable[Runner]:
        return (partial(self._run, form) for form in array_forms())

    def usual_site(self, found: Probe) -> str:
        ranked = sorted(
            found.values, key=lambda s: (s == _STATES, ":" not in s, s not in _NOT_STATES)
        )
        return ranked[-1]

    def _run(
        self, form: Callable[[Array], Any], inputs: Array, sites: Collection[str] | None, seed: int
    ) -> Trace:
        with calling(self.name, f"on inputs of shape {inputs.shape}"):
            returned = self._function(form(inputs))
        if isinstance(returned, Mapping):
            found = {str(key): to_numpy(value) for key, value in returned.items()}
        elif isinstance(returned, list):  # One array for each sequence.
            with calling(self.name, "as the list that it returned was joined"):
                found = {
                    _STATES: np.stack([np.asarray(to_numpy(item), float) for item in returned])
                }
        else:
            found = dict(named_arrays(_STATES, returned))
        arrays = {site: array for site, array in found.items() if array is not None}
        fitting = {s: [array] for s, array in arrays.items() if array.shape[:2] == inputs.shape[:2]}
        if not fitting or (_STATES in arrays and _STATES not in fitting):
            shapes = ", ".join(str(array.shape) for array in arrays.values())
            what = f"the shape {shapes}" if arrays else f"a {type(returned).__name__}"
            raise InputError(f"{self.name} returned {what} for inputs of shape {inputs.shape}.")
        return fitting
