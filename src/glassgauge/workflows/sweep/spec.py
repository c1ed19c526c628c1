"""Reading a sweep's spec, and checking every one of its cells before any work."""

import hashlib
import os
import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from glassgauge.core import InputError
from glassgauge.core.checks import whole_number
from glassgauge.core.errors import listing, suggestion
from glassgauge.core.limits import MAX_SEED
from glassgauge.io.data.decoding import decoded
from glassgauge.io.data.text import read_bytes
from glassgauge.io.files import blaming, readable_file
from glassgauge.sweeps.grid import Cell, Grid, label, normalised
from glassgauge.training.byte_recipe import EARLIER_PRESET, with_first_preset
from glassgauge.workflows.sweep.trainers import NOT_SETTINGS, RUNS, Options

MAX_CELLS = 100_000
_LARGEST_SPEC = 2**24  # Bytes.
_PARTS = ("run", "fixed", "grid")


@dataclass
class Spec:
    """A checked spec. Cells are made when asked for, so that a large grid takes little memory."""

    run: str
    fixed: Options
    grid: Grid
    seed: int
    warnings: list[str]
    #: The SHA-256 of each data file, by its name in the spec.
    digests: dict[str, str] = field(default_factory=dict)
    #: Each data file's content, by its SHA-256. An edit in mid-sweep can't reach the cells.
    contents: dict[str, bytes] = field(default_factory=dict)
    #: The key of the cell at each point of the grid. Two points may mean the same cell.
    keys: list[str] = field(default_factory=list)
    #: Whether a preset means what it meant in the first release.
    first_presets: bool = False

    def as_begun(self, is_stored: Callable[[str], bool]) -> "Spec":
        """This spec, or the same by the first release's presets if only such cells are stored."""
        if "memoriser" not in self.values_of("preset"):
            return self
        old = replace(self, first_presets=True, warnings=[*self.warnings, EARLIER_PRESET])
        old.keys = [old.cell(point).key for point in range(self.grid.size)]
        only_old, only_new = {*old.keys} - {*self.keys}, {*self.keys} - {*old.keys}
        return old if any(map(is_stored, only_old)) and not any(map(is_stored, only_new)) else self

    def values_of(self, name: str) -> list[Any]:
        """Every value that a setting takes, and none if the trainer has no such setting."""
        given = RUNS[self.run].defaults | self.fixed
        return list(self.grid.axes.get(name, [given[name]] if name in given else []))

    def cell(self, point: int) -> Cell:
        run = RUNS[self.run]
        options: Options = run.defaults | {"seed": self.seed} | self.fixed | self.grid.point(point)
        whole_number("seed", options["seed"], 0, MAX_SEED)
        if not isinstance(options.get("device", ""), str):
            raise InputError(f'device must be text, as "cpu", not {options["device"]!r}.')
        if "data" not in options:
            return Cell({"run": self.run} | run.settle(options))
        if self.first_presets:
            options = with_first_preset(options["preset"], options)
        digest = self.digests[options["data"]]
        settled = run.settle(options | {"data": self.contents[digest]})
        return Cell({"run": self.run} | settled | {"data": digest})

    def data_of(self, cell: Cell) -> bytes | None:
        return self.contents.get(cell.settings.get("data", ""))


def read_spec(source: object, seed: int) -> Spec:
    """The spec in a TOML file or a dict. A file's `data` paths start from its own folder."""
    if isinstance(source, Mapping):
        return _checked(source, Path(), seed)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A spec is a path or a dict, not a {type(source).__name__}.")
    with blaming(os.fspath(source)):
        path = readable_file(source)
        return _checked(_read_toml(path), path.parent, seed)


def _read_toml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > _LARGEST_SPEC:
        raise InputError("It is far too large for a spec. Give the path of a TOML file.")
    text = decoded(path.read_bytes())
    try:
        return tomllib.loads(re.sub(r"\r\n?", "\n", text))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f'It is not valid TOML: {error}. Write settings as readout = "relu", bias = true or '
            "sparsity = [0, 0.5], with straight quotes, and with / in paths."
        ) from None


def _checked(given: Mapping[Any, Any], folder: Path, seed: int) -> Spec:
    for part in given:
        if part not in _PARTS:
            remedy = suggestion(str(part).lower(), _PARTS) or " Put settings in [fixed] or [grid]."
            raise InputError(f"A spec has run, [fixed] and [grid], and no {part!r}.{remedy}")
    run = given.get("run")
    if not isinstance(run, str) or run not in RUNS:
        found = "It must come before any [table]." if run is None else f"It is {run!r}."
        raise InputError(
            f'The spec needs run = "NAME", with one of {", ".join(RUNS)}. {found}'
            + suggestion(str(run).lower(), RUNS)
        )
    fixed, axes = (_settings(given, part, run) for part in ("fixed", "grid"))
    for name in fixed.keys() & axes.keys():
        raise InputError(f"{name} is in both [fixed] and [grid]. Take it out of one.")
    if seed and "seed" in fixed | axes:
        raise InputError("The spec sets seed, and so does --seed. Leave one of them out.")
    for name, value in fixed.items():
        if isinstance(value, list) and name != "importance":
            raise InputError(f"{name} in [fixed] is a list. Move it to [grid], or give one value.")
    if not axes:
        raise InputError("The spec has no grid. Add [grid], and under it as seed = [0, 1, 2].")
    for name, values in axes.items():
        if not isinstance(values, list) or not values:
            raise InputError(
                f"{name} in [grid] must be a list of one or more values, not {values!r}. "
                "Put it in brackets, or move it to [fixed]."
            )
    spec = Spec(run, fixed, Grid(axes), seed, [])
    if "data" in RUNS[run].defaults:
        _read_data(spec, axes, folder)
    for name, values in axes.items():
        axes[name] = list({repr(value): value for value in values}.values())
        if len(axes[name]) < len(values):
            spec.warnings.append(f"{name} in [grid] repeats a value, which is run only once.")
    if spec.grid.size > MAX_CELLS:
        raise InputError(
            f"The grid has {spec.grid.size:,} cells, and the most is {MAX_CELLS:,}. Split it."
        )
    spec.keys = [_checked_cell(spec, point).key for point in range(spec.grid.size)]
    return spec


def _settings(given: Mapping[Any, Any], part: str, run: str) -> Options:
    """One table of the spec, with keys spelt as in Python."""
    table, known, settings = given.get(part, {}), RUNS[run].defaults, {}
    if not isinstance(table, Mapping):
        raise InputError(f"{part} must be a table: write [{part}], and its settings under it.")
    for key, value in table.items():
        name = str(key).removeprefix("--").replace("-", "_")
        if name in NOT_SETTINGS:
            raise InputError(f"{key} can't be set for a cell of a sweep. Take it out of [{part}].")
        if name not in known:
            raise InputError(
                f"[{part}] has {key!r}, which is not an option of train {run}."
                + (suggestion(name.lower(), known) or f" Its options are {listing(known, 30)}.")
            )
        if name in settings:
            raise InputError(f"[{part}] has {name} twice. Take one out.")
        settings[name] = normalised(value)
    return settings


def _read_data(spec: Spec, axes: Options, folder: Path) -> None:
    def named(source: object) -> str:
        if isinstance(source, str | os.PathLike):
            name, source = os.fspath(source), folder / Path(source).expanduser()
        elif isinstance(source, bytes):
            name = f"<bytes {hashlib.sha256(source).hexdigest()[:12]}>"
        else:
            raise InputError('A bytes sweep needs data = "PATH", the text to train on.')
        with blaming(f"data = {name}"):
            content = read_bytes(source).tobytes()
        spec.digests[name] = hashlib.sha256(content).hexdigest()
        spec.contents[spec.digests[name]] = content
        return name

    if "data" in axes:
        axes["data"] = [named(source) for source in axes["data"]]
    else:
        spec.fixed["data"] = named(spec.fixed.get("data"))


def _checked_cell(spec: Spec, point: int) -> Cell:
    try:
        return spec.cell(point)
    except InputError as error:
        message = as_keys(str(error), spec.run)
        at_fault = [
            f"{name} = {label(value)}"
            for name, value in spec.grid.point(point).items()
            if name == "data" or re.search(rf"\b{name}\b", message)
        ]
        if not at_fault and point:  # The first cell passed, so the grid has a part in this.
            at_fault = [spec.grid.describe(point)]
        where = f"At {', '.join(at_fault)}: " if at_fault else ""
        raise InputError(where + message) from None


def as_keys(message: str, run: str) -> str:
    """A trainer's message, with its flags spelt as the keys of a spec.

    >>> as_keys("Lower --weight-decay or --threads.", "toy")
    'Lower weight_decay or --threads.'
    """

    def key(flag: re.Match[str]) -> str:
        name = flag[1].replace("-", "_")
        return name if name in RUNS[run].defaults else flag[0]

    return re.sub(r"--([a-z]+(?:-[a-z]+)*)", key, message)
