"""From what a user names to the models of a comparison, labelled and in order."""

import math
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any

from glassgauge.core import InputError, Result
from glassgauge.core.errors import listing
from glassgauge.core.notices import Remark
from glassgauge.io.files import blaming, readable_file
from glassgauge.io.hub import is_hub_name
from glassgauge.io.language_models import is_stored_model
from glassgauge.io.results import RESULT_FILE
from glassgauge.workflows.compare import names
from glassgauge.workflows.compare.names import Series
from glassgauge.workflows.destination import MODEL_FILE

_CHECKPOINTS = "checkpoints"
#: What trainers save beside their weights.
_NO_WEIGHTS = re.compile(r"(?<![a-z])(optim(i[sz]er)?|scheduler|scaler|rng|resume|args)(?![a-z])")


@dataclass(frozen=True)
class Lineup:
    models: list[object]
    labels: list[str]
    #: Where they are the checkpoints of one run, or lie along some other axis.
    series: Series | None
    notes: list[str] = field(default_factory=list)


def lineup_of(
    given: object, labels: object, *, not_models: Collection[Path], any_suffix: bool
) -> Lineup:
    """`not_models` are the files that options name. `any_suffix` is for the user's own loader."""
    if isinstance(given, Mapping) or not isinstance(given, Iterable | os.PathLike):
        raise InputError("models must be a folder, or a list of models. To name them, set labels.")
    items: list[Any] = [given] if isinstance(given, str | os.PathLike) else list(given)
    models, passed = list[object](), list[str]()
    for item in items:
        path = Path(item).expanduser() if _is_path(item) else None
        if path and _holds_models(path, len(items), any_suffix):
            found, others = _in_folder(path, not_models, any_suffix)
            models, passed = [*models, *found], [*passed, *others]
            continue
        if path and not (any_suffix or os.path.lexists(path)):
            with blaming(item):  # A slip in a name is no damaged checkpoint.
                readable_file(path)
        models.append(item)
    note = f"Passed over by their names: {listing(passed)}. Name a file to have it compared."
    if len(models) < 2:
        advice = note if passed else "Give several, or a folder of them."
        raise InputError(f"A comparison needs at least two models, not {len(models)}. {advice}")
    if labels is None:
        shown, series, order = _by_names(models)
    else:
        shown, series, order = _by_labels(labels, len(models))
    if series:
        series = Series([series.steps[place] for place in order], series.name)
    notes: list[str] = [Remark(note)] * bool(passed)
    return Lineup([models[at] for at in order], [shown[at] for at in order], series, notes)


def _is_path(item: object) -> bool:
    return isinstance(item, str | os.PathLike) and not is_hub_name(item)


def _is_one_model(folder: Path) -> bool:
    return is_stored_model(folder) or any((folder / n).is_file() for n in (RESULT_FILE, MODEL_FILE))


def _holds_models(path: Path, among: int, any_suffix: bool) -> bool:
    """A trainer's folder stands for its checkpoints when alone, and else for its last model."""
    return path.is_dir() and (among == 1 or not (any_suffix or _is_one_model(path)))


def _in_folder(
    folder: Path, not_models: Collection[Path], any_suffix: bool
) -> tuple[list[Path], list[str]]:
    """The models in natural order, and the names of all else."""
    folder = folder / _CHECKPOINTS if (folder / _CHECKPOINTS).is_dir() else folder
    try:
        listed = [path for path in folder.iterdir() if not path.name.startswith(".")]
    except OSError as error:
        raise InputError(f"{folder}: It can't be read: {error.strerror}.") from error
    paths = {path.name: path for path in sorted(listed, key=lambda p: (names.natural(p.name), p))}

    def is_model(path: Path) -> bool:
        if path.is_dir():
            return _is_one_model(path)
        return path.suffix.lower() in names.SUFFIXES

    others = [
        name
        for name, path in paths.items()
        if path.resolve() not in not_models and not _NO_WEIGHTS.search(name.lower())
    ]
    found = [name for name in others if is_model(paths[name])]
    if any_suffix and not found:
        found = names.numbered_majority(others) or others
    # best.pt and last.ckpt have no place on the axis of a run.
    if (numbered := names.numbered_majority(found)) and names.series_of(numbered):
        found = numbered
    return [paths[name] for name in found], [name for name in paths if name not in found]


def _by_names(models: Sequence[Any]) -> tuple[list[str], Series | None, Sequence[int]]:
    order: Sequence[int] = range(len(models))
    named = {at: name for at, model in enumerate(models) if (name := _name(model))}
    short = names.telling_parts(list(named.values())) if named else []
    shown = dict(zip(named, short, strict=True))
    labels = [shown.get(at, f"model {at}") for at in order]
    is_local = len(named) == len(models) and not any(map(is_hub_name, models))
    if is_local and (series := names.series_of(labels)):
        return list(map(str, series.steps)), series, sorted(order, key=series.steps.__getitem__)
    if is_local and names.numbered_majority(labels) == labels:
        order = sorted(order, key=lambda at: names.natural(labels[at]))
    counts = Counter(labels)
    return [f"{n} ({at})" if counts[n] > 1 else n for at, n in enumerate(labels)], None, order


def _name(model: object) -> str | None:
    if isinstance(model, Result):
        name = str(model.inputs.get("model", "<>"))
        return None if name.startswith("<") else name
    return os.fspath(model) if isinstance(model, str | os.PathLike) else None


def _by_labels(given: Any, count: int) -> tuple[list[str], Series | None, Sequence[int]]:
    if not isinstance(given, Iterable):
        raise InputError(f"--labels must be a list, with a label for each model, not {given!r}.")
    labels = [text.strip() for text in given.split(",")] if isinstance(given, str) else list(given)
    shown = list(map(str, labels))
    if len(labels) != count:
        raise InputError(f"--labels has {len(labels):,} labels, for {count:,} models.")
    if len(set(shown)) < count or "" in shown:
        raise InputError(f"--labels must all differ, and none may be empty: {listing(shown)}.")
    if not all(isinstance(x, Real) or re.fullmatch(r"-?\d+(\.\d+)?", str(x)) for x in labels):
        return shown, None, range(count)
    values = [float(label) for label in labels]
    if not all(map(math.isfinite, values)) or len(set(values)) < count:
        raise InputError(f"--labels that are numbers must be finite and differ: {listing(shown)}.")
    steps = [int(value) if value.is_integer() else value for value in values]
    return shown, Series(steps), sorted(range(count), key=steps.__getitem__)
