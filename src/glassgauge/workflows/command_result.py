"""Results that can show and store themselves."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from glassgauge.core import InputError, Result
from glassgauge.core.atomic import write_files
from glassgauge.core.typing import PathLike
from glassgauge.io.models import load_model, model_bytes
from glassgauge.io.results import RESULT_FILE, part_folders, read_result, result_files
from glassgauge.report.page import Page
from glassgauge.workflows.destination import MODEL_FILE, REPORT_FILE, check_destination


@dataclass(frozen=True, repr=False, eq=False)
class CommandResult(Result):
    """What the commands return: a `Result` with its report, which a notebook shows.

    Attributes:
        model: The network that a training command made, or else None.
        parts: The results that this one gathers, by name. Each is stored in a subfolder of that
            name.
    """

    model: Any = None
    parts: dict[str, "CommandResult"] = field(default_factory=dict)

    @classmethod
    def of(cls, result: Result, **changes: Any) -> "CommandResult":
        return cls(**{item.name: getattr(result, item.name) for item in fields(result)} | changes)

    def page(self) -> Page:
        from glassgauge.report.pages import page_of

        return page_of(self)

    def to_html(self) -> str:
        """The report, as one page that needs no network.

        Returns:
            The text of `report.html`.

        Example:
            >>> from glassgauge import reproduce
            >>> result = reproduce("memory-eq-star", list=True)
            >>> "memory-eq-star" in result.to_html()
            True
        """
        from glassgauge.report.html import document

        return document(self.page())

    def _repr_html_(self) -> str:
        from glassgauge.report.html import fragment

        return fragment(self.page())

    def save(self, out: PathLike, *, force: bool = False) -> None:
        """Write the report, the measures, the arrays and any trained model to a folder.

        Args:
            out: The folder, which is made if need be. `load_result` reads it again.
            force: Whether to replace an earlier result there. Other files are never replaced.

        Returns:
            Nothing.

        Example:
            >>> from glassgauge import load_result, reproduce
            >>> result = reproduce("memory-eq-star", list=True)
            >>> result.save("ledger")
            >>> load_result("ledger").value("claims")
            ['memory-eq-star']
        """
        folder = Path(out).expanduser()
        self._check_free(folder, force)
        contents = self._files(folder)
        try:
            for path in contents:
                path.parent.mkdir(parents=True, exist_ok=True)
            write_files(contents)
        except OSError as error:
            raise OSError(
                error.errno, f"The result can't be written to {folder}: {error.strerror}"
            ) from error

    def _parts_by_folder(self) -> Iterator[tuple[str, "CommandResult"]]:
        return zip(part_folders(self.parts), self.parts.values(), strict=True)

    def _check_free(self, folder: Path, force: bool) -> None:
        check_destination(folder, force=force, writes_model=self.model is not None)
        for name, part in self._parts_by_folder():
            part._check_free(folder / name, force)

    def _files(self, folder: Path) -> dict[Path, bytes]:
        contents: dict[Path, bytes] = {}
        for name, part in self._parts_by_folder():
            contents |= part._files(folder / name)
        if self.model is not None:
            contents[folder / MODEL_FILE] = model_bytes(self.model)
        contents[folder / REPORT_FILE] = self.to_html().encode()
        return contents | {folder / name: content for name, content in result_files(self).items()}


def load_result(folder: PathLike) -> CommandResult:
    """Read the result that `out` or `save` wrote to a folder.

    Args:
        folder: The folder, or the `result.json` in it.

    Returns:
        The result, with its arrays, its `parts` and any trained `model`. It can be plotted and
        compared like a fresh one.

    Example:
        >>> from glassgauge import load_result
        >>> result = load_result("runs/delay")  # From train_delay(out="runs/delay").
        >>> result.command, result.model
        ('train delay', <Rnn: 1 in, 2 linear units, 1 relu out>)
    """
    path = Path(folder).expanduser()
    path = path.parent if path.name == RESULT_FILE else path
    result = read_result(path)
    names = result.run.get("parts", [])
    sites = result.value("sites") or ()
    if not all(isinstance(name, str) and (name.isidentifier() or name in sites) for name in names):
        raise InputError(f"{path / RESULT_FILE}: It names a part outside its own folder.")
    return CommandResult.of(
        result,
        model=load_model(path / MODEL_FILE) if result.run.get("made_model") else None,
        parts={
            name: load_result(path / own)
            for name, own in zip(names, part_folders(names), strict=True)
        },
    )
