"""Running a command's work: progress and errors on stderr, and the result on stdout."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import typer
from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from glassgauge.cli.progress import shown_progress
from glassgauge.core import InputError
from glassgauge.core.typing import Progress
from glassgauge.report.page import Cell, Page, Table
from glassgauge.report.text import measure_text, printable

if TYPE_CHECKING:
    from glassgauge.workflows.command_result import CommandResult

_COLOURS = {
    "exact": "green",
    "bound": "blue",
    "estimate": "yellow",
    "approximation": "magenta",
    "good": "green",
    "mended": "blue",
    "bad": "red",
    "name": "dim",
}
_WIDEST = 200  # Characters.


def run(
    work: Callable[[Progress], "CommandResult"],
    *,
    as_json: bool,
    out: Path | None,
    closing: str | None = None,
) -> "CommandResult":
    """Do the work and print its result, or exit with 2 for bad input and 1 for other failures.

    `closing` ends the summary, in place of the line that says where the report is.
    """
    try:
        # What a user's own code prints must not land in the result.
        with redirect_stdout(sys.stderr), shown_progress() as progress:
            result = work(progress)
    except InputError as error:
        _fail(error, status=2)
    except OSError as error:
        _fail(error, status=1)
    except MemoryError:
        _fail("There is not enough memory. Try smaller options.", status=1)
    except KeyboardInterrupt:
        from glassgauge.workflows.train.resume import RESUME_FILE

        resumes = out is not None and (out / RESUME_FILE).exists()
        _fail("Interrupted." + " The same command goes on from here." * resumes, status=1)
    if as_json:
        print(result.to_json())
    else:
        _summarise(result, closing or _where_the_report_is(out))
    return result


@contextmanager
def refusing_bad_input() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        _fail(error, status=2)


def _fail(message: object, status: int) -> NoReturn:
    print(f"error: {printable(message)}", file=sys.stderr)
    for line in getattr(message, "__notes__", ()):
        print(printable(line), file=sys.stderr)
    raise typer.Exit(status)


def _where_the_report_is(out: Path | None) -> str:
    return "Add --out DIR for the report." if out is None else f"Report: {out / 'report.html'}"


def _summarise(result: "CommandResult", closing: str) -> None:
    page, console = result.page(), Console(highlight=False)
    console.print(Text(printable(page.finding), style="bold"))
    for caution in page.cautions:
        console.print(Text.assemble(("warning: ", "yellow"), printable(caution)), soft_wrap=True)
    summary = page.summary or _single_numbers(result, page)
    _print_table(console, summary)
    for line in summary.notes:
        console.print(Text(printable(line)), soft_wrap=True)
    for level, notes in page.notes.items():
        for note in notes:
            console.print(Text(f"{level}: {printable(note)}", style="dim"), soft_wrap=True)
    console.print(Text(printable(closing)), soft_wrap=True)


def _print_table(console: Console, table: Table) -> None:
    """Measures' names get the last column: always in a file, and in a terminal if there is room."""
    if not any(row[0].name for row in table.rows):
        plain = _grid(table)
        plain.columns[0].no_wrap = True  # Such names are there to be copied.
        console.print(plain)
        return
    named = _grid(
        Table((*table.columns, "name"), [(*row, Cell(row[0].name, "name")) for row in table.rows])
    )
    width = console.measure(named, options=console.options.update_width(_WIDEST)).maximum
    if width <= console.width or not console.is_terminal:
        named.width = width
        console.print(named, crop=False)
    else:
        console.print(_grid(table))


def _grid(table: Table) -> Grid:
    headings = (each if isinstance(each, str) else each.text for each in table.columns)
    grid = Grid(*headings, box=box.SIMPLE_HEAD)
    for row in table.rows:
        grid.add_row(*(Text(printable(c.text), style=_COLOURS.get(c.style, "")) for c in row))
    return grid


def _single_numbers(result: "CommandResult", page: Page) -> Table:
    own = (row for section in page.sections for row in section.rows if row.name in result.measures)
    details = [row for row in own if not row.measure.dims]
    measures = {row.heading: row.measure for row in [*page.headline, *details]}
    return Table(
        ("measure", "value", "kind"),
        [(words, Cell(measure_text(m)), Cell(m.kind, m.kind)) for words, m in measures.items()],
    )
