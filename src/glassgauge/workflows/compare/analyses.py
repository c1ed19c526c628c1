"""Getting each model's analysis: from the store if it is there, and else from the workers."""

import hashlib
import json
import os
import pickle
import re
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from glassgauge.core.typing import Progress
from glassgauge.core.version import __version__
from glassgauge.io.files import sha256_of
from glassgauge.io.formats.onnx import external_files
from glassgauge.io.hub import is_hub_name
from glassgauge.io.layouts.modadd.config import config_beside
from glassgauge.io.results import RESULT_FILE
from glassgauge.models import ModaddNetwork, RecurrentStack, Rnn, ToyModel
from glassgauge.models.modadd_function import ModaddFunction
from glassgauge.sources.cells import is_subclassed
from glassgauge.sweeps.driver import run_cells
from glassgauge.sweeps.grid import Cell
from glassgauge.sweeps.outcome import Outcome
from glassgauge.sweeps.store import Store
from glassgauge.sweeps.workers import Workers
from glassgauge.workflows.compare.cell import compute, is_result
from glassgauge.workflows.destination import MODEL_FILE

#: The options that may name a file.
_OF_FILES = ("data", "vocab", "tokenizer", "variables", "train_pairs", "check", "code")
_OF_SHARDS = re.compile(r"-\d{5}-of-\d{5}\.|\.index\.json$")


def files_in(options: Mapping[str, Any]) -> dict[str, Path]:
    """The whole path of each file that the options name, since a worker may run elsewhere."""
    files = {}
    for name in filter(options.__contains__, _OF_FILES):
        if isinstance(given := options[name], str | os.PathLike):
            path = os.fspath(given).rpartition(":")[0] if name == "code" else given
            if path and os.path.exists(whole := Path(path).expanduser()):  # noqa: PTH110  Path's raises on a long name.
                files[name] = whole.absolute()
    return files


@dataclass(frozen=True)
class Subject:
    """A model as a worker takes it."""

    model: object
    #: Digests of all that it is made of. None if there are none, as for a live module.
    identity: dict[str, Any] | None

    @classmethod
    def of(cls, model: Any, *, as_named: bool) -> "Subject":
        """A trainer's result stands for its model, unless a path is to be taken `as_named`."""
        if is_result(model) and getattr(model, "model", None) is not None:
            model = model.model
        if is_hub_name(model):  # The name may stand for other weights tomorrow.
            return cls(model, None)
        if not isinstance(model, str | os.PathLike):
            content = _pickled(model) if _is_plain(model) else None
            return cls(model, None if content is None else {"model": _digest(content)})
        path = Path(model).expanduser().absolute()
        if _holds_only_a_model(path) and not as_named:
            path /= MODEL_FILE
        path = path.parent if path.name == RESULT_FILE else path
        with suppress(OSError):  # Its analysis will name the cause.
            # A loader may go by the file's name, or by what lies beside it.
            name = {"path": str(path)} if as_named else {}
            if path.is_file() and (beside := _read_with(path)) is not None:
                own = {"sha256": sha256_of(path), "beside": list(map(_of_path, beside))}
                return cls(str(path), own | name)
            if path.is_dir() and not is_result(path):
                return cls(str(path), {"model": _of_path(path)} | name)
        return cls(str(path), None)


def _read_with(path: Path) -> list[Path | None] | None:
    """The other files that a model's is read with. None where that takes reading them all."""
    if _OF_SHARDS.search(path.name):
        return None
    try:
        weights = external_files(path) if path.suffix.lower() == ".onnx" else []
    except Exception:  # Its analysis will name the cause.
        return None
    return [config_beside(path), *weights]


def _holds_only_a_model(folder: Path) -> bool:
    return (folder / MODEL_FILE).is_file() and not (folder / "config.json").exists()


def _is_plain(model: object) -> bool:
    """Whether it is weights alone, with no code that another process might lack."""
    if isinstance(model, Rnn | RecurrentStack):
        return not is_subclassed(model)
    is_ours = type(model).__module__.startswith("glassgauge.")
    is_network = isinstance(model, ModaddNetwork | ToyModel) and is_ours
    return isinstance(model, dict) or (is_network and not isinstance(model, ModaddFunction))


def _pickled(item: object) -> bytes | None:
    with suppress(pickle.PicklingError, TypeError, AttributeError, RuntimeError):
        return pickle.dumps(item)
    return None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _of_path(path: Path | None) -> str | None:
    if path is None or not path.is_dir():
        return sha256_of(path) if path and path.is_file() else None
    files = sorted(each for each in path.rglob("*") if each.is_file())
    return _digest(json.dumps([(str(f.relative_to(path)), sha256_of(f)) for f in files]).encode())


@dataclass
class Analyses:
    """Each is stored under a key of all that it depends on, so none is ever done twice."""

    subjects: list[Subject]
    instrument: str | None
    options: dict[str, Any]
    store: Store
    #: Starts the workers when they are first needed.
    workers: Callable[[], Workers]
    #: The threads that the analyses may share out, which are none of a cluster's.
    threads: int
    progress: Progress
    #: The places of the models whose instruments had to be run.
    computed: set[int] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        files = files_in(self.options)
        named = {name: str(path) for name, path in files.items()}
        digests = {name: _of_path(path) for name, path in files.items()}
        if "code" in files:
            function = self.options["code"].rpartition(":")[2]
            named["code"], digests["function"] = f"{files['code']}:{function}", function
        self.options = self.options | named
        self._content = _pickled(self.options)
        rest = {n: _pickled(item) for n, item in self.options.items() if n not in files}
        self._digests = digests | {name: _digest(item or b"") for name, item in rest.items()}

    def _is_portable(self, place: int) -> bool:
        return self._content is not None and self.subjects[place].identity is not None

    def run(self, amended: Mapping[int, Mapping[str, Any]], stage: str) -> dict[int, str]:
        """Analyse the models at these places, with these options more. Gives their keys."""
        keys, waiting = {}, dict[str, tuple[Cell, int]]()
        for place, more in amended.items():
            identity = self.subjects[place].identity if self._is_portable(place) else None
            common = {"run": "compare", "version": __version__, "instrument": self.instrument}
            own = {"options": self._digests, "amended": more, **(identity or {"place": place})}
            cell = Cell(common | own)
            keys[place], stored = cell.key, identity and self.store.load(cell.key)
            if not stored or stored.error is not None:
                waiting.setdefault(cell.key, (cell, place))
                if "progress_frequencies" not in more:
                    self.computed.add(place)
        sent = {key: own for key, own in waiting.items() if self._is_portable(own[1])}

        def report(done: int, slots: int = 1) -> None:
            self.progress(stage if slots else "waiting for a worker", done, len(waiting))

        def submit(to: Workers, cell: Cell) -> Future[Outcome]:
            model, options = self.subjects[sent[cell.key][1]].model, to.share(self._content or b"")
            threads = max(self.threads // len(sent), 1)
            return to.executor.submit(compute, cell, model, options, threads)

        if sent:
            cells = (cell for cell, _ in sent.values())
            self.warnings += run_cells(cells, submit, self.workers(), self.store, report)
        kept = (own for key, own in waiting.items() if key not in sent)
        for done, (cell, place) in enumerate(kept, len(sent)):
            report(done)
            self.store.save(cell, self._here(cell, self.subjects[place].model))
            report(done + 1)
        return keys

    def _here(self, cell: Cell, model: object) -> Outcome:
        try:
            return compute(cell, model, self.options, max(self.threads, 1))
        except Exception as error:  # As in a worker: it is named, and the rest go on.
            return Outcome.failure(error)

    def outcome(self, key: str) -> Outcome:
        return self.store.load(key) or Outcome(error="Its stored analysis was removed or damaged.")
