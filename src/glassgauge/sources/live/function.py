"""A function from inputs to states as a source."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from glassgauge.core.checks import whole_number
from glassgauge.core.errors import InputError, OwnCodeError
from glassgauge.core.typing import Array
from glassgauge.sources.base import OUTPUT, Intake
from glassgauge.sources.live.network import LiveNetwork, Setting, UserNetwork, numbers, tokens
from glassgauge.sources.live.probe import Probe, Runner, Trace
from glassgauge.sources.live.user_code import array_forms, arrays_in, calling, name_of, to_numpy

_STATES = "states"
_OF_STATES = (_STATES, "state", "hidden", "h", "rates", "activations")
_OF_OUTPUTS = (OUTPUT, "outputs", "out", "y", "logits")


def from_function(run: Callable[[Any], Any], *, input_size: int | None = None) -> UserNetwork:
    """A network that is a function, to give to `explain`, `explain_memory` or `explain_factors`.

    Args:
        run: A function that takes numbers (sequences, time, inputs), or token ids (sequences,
            time), as a NumPy array or, if it can't take that, as a torch tensor. It returns the
            states (sequences, time, units), or a dict or tuple of such, whose keys or places are
            its sites. Each sequence must start afresh.
        input_size: The number of inputs, or of kinds of token. It is needed only without data.

    Returns:
        A network to give to an instrument as its `model`. Nothing is run until then.

    Example:
        >>> import numpy as np
        >>> from glassgauge import explain_memory, from_function
        >>> def last_two(x):
        ...     return np.concatenate([x, np.pad(x, ((0, 0), (1, 0), (0, 0)))[:, :-1]], axis=2)
        >>> series = np.random.default_rng(0).standard_normal((2000, 1))
        >>> result = explain_memory(from_function(last_two), data=series, influence=False)
        >>> round(result.value("capacity_total"), 2)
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

    def guesses(self, setting: Setting) -> list[Intake]:
        size = self.declared.input_size
        return [numbers(size), tokens(size)] if size and setting.example is None else []

    def runners(self, intake: Intake) -> Iterable[Runner]:
        return (partial(self._run, form) for form in array_forms())

    def usual_site(self, found: Probe) -> tuple[str, bool]:
        """By its name, or else by its memory and its width."""

        def rank(site: str) -> tuple[bool, bool, bool, int]:
            name, width = site.lower(), found.values[site].shape[2]
            return name in _OF_STATES, name not in _OF_OUTPUTS, site in found.remembering, width

        best = max(reversed(found.values), key=rank)
        return best, rank(best)[0] or sum(rank(site)[1] for site in found.values) == 1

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
            found = {path or _STATES: array for path, array in arrays_in(returned)}
        arrays = {site: array for site, array in found.items() if array is not None}
        fitting = {s: [array] for s, array in arrays.items() if array.shape[:2] == inputs.shape[:2]}
        if not fitting or (_STATES in arrays and _STATES not in fitting):
            shapes = ", ".join(str(array.shape) for array in arrays.values())
            what = f"the shape {shapes}" if arrays else f"a {type(returned).__name__}"
            raise OwnCodeError(f"{self.name} returned {what} for inputs of shape {inputs.shape}.")
        return fitting
