"""What every instrument and command returns."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from html import escape
from textwrap import shorten
from typing import TYPE_CHECKING, Any

from glassgauge.core.measure import Kind, Measure, plain
from glassgauge.core.notices import Remark, level_of
from glassgauge.core.typing import Array
from glassgauge.core.version import __version__

if TYPE_CHECKING:
    import xarray

#: The version of `result.json`. Raise it only together with a migration in `io/results.py`.
SCHEMA = 1


@dataclass(frozen=True, eq=False)
class LabelledArray:
    """Values too many for `result.json`, with the names of their axes and their kind.

    Args:
        values: A NumPy array.
        dims: A name for each of its axes.
        kind: How far it can be trusted, as for a `Measure`.

    Example:
        >>> import numpy as np
        >>> from glassgauge.core import LabelledArray
        >>> LabelledArray(np.zeros((3, 2)), ("lag", "unit"), "exact").dims
        ('lag', 'unit')
    """

    values: Array
    dims: tuple[str, ...]
    kind: Kind

    def __post_init__(self) -> None:
        if self.values.ndim != len(self.dims):
            raise ValueError(f"An array of shape {self.values.shape} can't have dims {self.dims}.")


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """Named measures, with the inputs that gave them and any warnings.

    Both a result's figures and its report are drawn from these fields alone, so a stored result can
    be redrawn. The result of a command also has a report, and can be saved.

    Args:
        command: The name of what made it.
        measures: A `Measure` for each name.
        inputs: The settings that it was made with, as plain values.
        arrays: A `LabelledArray` for each name, with what figures need beyond the measures.
        warnings: Sentences on what was assumed, what was left out and what is in doubt.
        run: Facts about the run itself, such as its `seconds`.
        version: The release of glassgauge that made it.

    Example:
        >>> from glassgauge import Measure, Result
        >>> result = Result("memory", {"loss": Measure(0.25, "exact")})
        >>> result.measures["loss"].kind
        'exact'
    """

    command: str
    measures: dict[str, Measure]
    inputs: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, LabelledArray] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    run: dict[str, Any] = field(default_factory=dict)
    version: str = __version__

    def __post_init__(self) -> None:
        unexplained = [
            Remark(f"{name} is null where its value is infinite or undefined in float64.")
            for name, measure in self.measures.items()
            if measure.lost_values and not any(name in warning for warning in self.warnings)
        ]
        object.__setattr__(self, "warnings", list(dict.fromkeys([*self.warnings, *unexplained])))
        object.__setattr__(self, "inputs", plain(self.inputs))
        object.__setattr__(self, "run", plain(self.run))

    def value(self, name: str) -> Any:
        """A measure's value, without its kind and its error.

        Args:
            name: The measure's name.

        Returns:
            The value, or None where the result has no such measure.

        Example:
            >>> from glassgauge import Measure, Result
            >>> result = Result("memory", {"loss": Measure(0.25, "exact")})
            >>> result.value("loss"), result.value("accuracy")
            (0.25, None)
        """
        return self.measures[name].value if name in self.measures else None

    def to_dict(self) -> dict[str, Any]:
        """The content of `result.json`.

        Returns:
            A dict of plain values. It has everything but the arrays.

        Example:
            >>> from glassgauge import Measure, Result
            >>> result = Result("memory", {"loss": Measure(0.25, "exact")})
            >>> result.to_dict()["measures"]
            {'loss': {'value': 0.25, 'kind': 'exact', 'error': None}}
        """
        levels = [level_of(warning) for warning in self.warnings]
        return {
            "schema": SCHEMA,
            "command": self.command,
            "version": self.version,
            "inputs": self.inputs,
            "measures": {name: measure.to_dict() for name, measure in self.measures.items()},
            "run": self.run,
            "warnings": [str(warning) for warning in self.warnings],
            **({"warning_levels": levels} if set(levels) - {"caution"} else {}),
        }

    def to_json(self) -> str:
        """The text of `result.json`.

        Returns:
            `to_dict` as strict JSON, in ASCII.

        Example:
            >>> from glassgauge import Measure, Result
            >>> result = Result("memory", {"loss": Measure(0.25, "exact")})
            >>> result.to_json().splitlines()[2]
            ' "command": "memory",'
        """
        return json.dumps(self.to_dict(), indent=1, allow_nan=False)

    def to_xarray(self) -> "xarray.Dataset":
        """The arrays and the measures as one dataset, with coordinates to select and join by.

        Returns:
            An `xarray.Dataset`. Each variable has its kind as an attribute, and a measure's error
            is `NAME_error`.

        Example:
            >>> from glassgauge import Measure, Result
            >>> norms = Measure([2, 1], "exact", dims=("lag",))
            >>> result = Result("memory", {"feature_norms": norms})
            >>> float(result.to_xarray()["feature_norms"].sel(lag=1))
            1.0
        """
        from glassgauge.core.dataset import array_dataset, whole_dataset

        # A sweep's arrays are already its cells' measures, and must equal its sweep.nc.
        return (array_dataset if self.command == "sweep" else whole_dataset)(self)

    def _repr_html_(self) -> str:
        """The measures as a table. A command's result shows its whole report instead."""
        rows = (
            (name, shorten(str(measure.value), 200, placeholder=" …"), measure.kind)
            for name, measure in self.measures.items()
        )
        cells = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in rows)
        return (
            f"<table><caption>{escape(self.command)}</caption>"
            + "".join(f"<tr>{row}</tr>" for row in cells)
            + "</table>"
            + "".join(f"<p>Warning: {escape(warning)}</p>" for warning in self.warnings)
        )

    def __repr__(self) -> str:
        return f"<Result of {self.command}: {', '.join(self.measures)}>"


def dataset_attributes(result: Result) -> dict[str, Any]:
    """What `arrays.nc`, and a result's xarray dataset, say of where they came from."""
    return {"schema": SCHEMA, "command": result.command, "inputs": json.dumps(result.inputs)}


def combined(
    command: str,
    *parts: Result,
    inputs: dict[str, Any] | None = None,
    replacing: Collection[str] = (),
) -> Result:
    """One result with the measures, arrays, warnings and settings of all the parts.

    Parts may share a name only for equal values, for a setting that `inputs` decides, or for a
    measure in `replacing`, of which the last stands.
    """
    decided = inputs or {}
    own = [{name: decided.get(name, item) for name, item in part.inputs.items()} for part in parts]
    return Result(
        command,
        measures=_merged("measure", [part.measures for part in parts], replacing),
        inputs=_merged("input", own) | decided,
        arrays=_merged("array", [part.arrays for part in parts]),
        warnings=[warning for part in parts for warning in part.warnings],
        run=_merged("run entry", [part.run for part in parts]),
    )


def _merged(
    what: str, mappings: list[dict[str, Any]], replacing: Collection[str] = ()
) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for mapping in mappings:
        for name, item in mapping.items():
            known, merged[name] = merged.get(name, item), item
            if name not in replacing and known is not item and known != item:
                raise ValueError(f"Two parts of a result give the {what} {name} different values.")
    return merged
