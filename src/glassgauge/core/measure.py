"""A value together with how far it can be trusted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import numpy as np

from glassgauge.core.typing import Floats

Kind = Literal["exact", "bound", "estimate", "approximation"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True)
class Measure:
    """A number, string, boolean or None, or nested lists of them, with its kind.

    The kind says how far the value can be trusted, and what its `error` is:

    - `exact` is a closed form, an enumeration or a quadrature. Any error is a numerical tolerance.
    - `bound` is proved, with rounding allowed for. It has no error.
    - `estimate` comes from samples. Any error is a standard error.
    - `approximation` holds only in a limit. Its error is its distance from the true value.

    Args:
        value: The value. It is held as it appears in JSON, so arrays become lists, and anything
            that is not finite becomes None.
        kind: One of the four kinds.
        error: One number, one for each entry of the value, or None.
        dims: A name for each axis of the value.

    Example:
        >>> import numpy as np
        >>> from glassgauge import Measure
        >>> Measure(np.array([0.5, np.inf]), "exact", dims=("lag",))
        Measure(value=[0.5, None], kind='exact', error=None, dims=('lag',))
    """

    value: Any
    kind: Kind
    error: Any = None
    dims: tuple[str, ...] = ()
    #: Whether a value that was not finite became None, which a result must warn about.
    lost_values: bool = field(default=False, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ValueError(f"A measure's kind is one of {KINDS}, not {self.kind!r}.")
        lost: list[float] = []
        value = plain(self.value, lost)
        if value is not None and _depth(value) != len(self.dims) and value != []:
            raise ValueError(f"A value with {_depth(value)} axes can't have dims {self.dims}.")
        object.__setattr__(self, "value", value)
        object.__setattr__(self, "error", None if value is None else plain(self.error))
        object.__setattr__(self, "dims", tuple(self.dims))
        object.__setattr__(self, "lost_values", bool(lost))

    @property
    def array(self) -> Floats:
        """A numeric value as an array, with NaN for None."""
        return np.array(self.value, dtype=np.float64)

    def to_dict(self) -> dict[str, Any]:
        """The measure's entry in `result.json`.

        Returns:
            A dict of `value`, `kind` and `error`, and of `dims` where the value has axes.

        Example:
            >>> from glassgauge import Measure
            >>> Measure(0.5, "estimate", 0.01).to_dict()
            {'value': 0.5, 'kind': 'estimate', 'error': 0.01}
        """
        entry = {"value": self.value, "kind": self.kind, "error": self.error}
        return {**entry, "dims": list(self.dims)} if self.dims else entry


def stacked(measures: Sequence[Measure], shape: tuple[int, ...], dims: tuple[str, ...]) -> Measure:
    """Like measures as one, with new leading axes. It is only as sure as the least sure of them."""

    def nested(items: list[Any]) -> Any:
        return np.fromiter(items, dtype=object).reshape(shape).tolist()

    errors = [measure.error for measure in measures]
    return Measure(
        nested([measure.value for measure in measures]),
        max((measure.kind for measure in measures), key=KINDS.index),
        None if errors.count(None) == len(errors) else nested(errors),
        dims + measures[0].dims,
    )


def plain(value: Any, lost: list[float] | None = None) -> Any:
    """`value` in the types of strict JSON. Numbers that are not finite go to `lost`."""
    if isinstance(value, np.ndarray) and value.dtype == np.float64 and np.isfinite(value).all():
        return value.tolist()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [plain(item, lost) for item in value]
    if isinstance(value, dict):
        return {str(key): plain(item, lost) for key, item in value.items()}
    if isinstance(value, float) and not math.isfinite(value):
        if lost is not None:
            lost.append(value)
        return None
    if value is None or isinstance(value, bool | int | float | str):
        return value
    raise TypeError(f"A result can't hold a {type(value).__name__}.")


def _depth(value: Any) -> int:
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0
