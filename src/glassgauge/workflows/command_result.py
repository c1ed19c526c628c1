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
    """What the commands return: a `Result` with its report.

    `model` is the network that a training command made. `parts` are the results that this one
    gathers, each of which is stored in a subfolder that is named after it.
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
        """The report, as one offline HTML file."""
        from glassgauge.report.html import document

        return document(self.page())

    def _repr_html_(self) -> str:
        from glassgauge.report.html import fragment

        return fragment(self.page())

    def save(self, out: PathLike, *, force: bool = False) -> None:
        """Write the report, the measures, the arrays and any trained model to a folder."""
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
    """The result that `--out` or `save` wrote to a folder, with its arrays and model."""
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
