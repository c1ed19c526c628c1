"""What a report says, apart from how it is shown. All text here is plain text."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from glassgauge.core import Measure, Result
from glassgauge.core.notices import of_level
from glassgauge.report.text import capitalised
from glassgauge.words.entry import Words
from glassgauge.words.lookup import words_for

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Panel:
    """A figure, which is drawn only when the page is rendered, and a line on how to read it."""

    title: str
    how_to_read: str
    draw: Callable[[], "Axes"]
    wide: bool = False
    #: The measure that it draws, where the title is that measure's words.
    name: str = ""


@dataclass(frozen=True)
class Widget:
    """An interactive figure, built in the browser by `templates/widgets/<name>.js`.

    That script defines `mount(root, data)`. It must put users' text in with `textContent` only.
    """

    title: str
    how_to_read: str
    name: str
    #: Gives what the script gets as `data`, in the types of JSON.
    data: Callable[[], Any]


@dataclass(frozen=True)
class Row:
    """A measure, and what it means in a few words."""

    name: str
    meaning: str
    measure: Measure
    #: What stands before its name, where the name's usual words would not do.
    label: str = ""

    @property
    def heading(self) -> "Cell":
        return labelled(self.name, self.label)


@dataclass(frozen=True)
class Cell:
    """Text with a `style` from style.css, and perhaps a `link` to an anchor or a part's file."""

    text: str
    style: str = ""
    link: str = ""
    #: The measure's name, which comes second where the text is its words.
    name: str = ""


@dataclass(frozen=True)
class Table:
    columns: Sequence[str | Cell]
    rows: Sequence[Sequence[Cell]]
    #: Lines that follow it in a terminal, unbroken, so that they can be copied.
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    panels: Sequence[Panel] = ()
    rows: Sequence[Row] = ()
    widgets: Sequence[Widget] = ()
    #: Paragraphs by their labels.
    facts: Mapping[str, Cell] = field(default_factory=dict)
    table: Table | None = None
    anchor: str = ""


@dataclass(frozen=True)
class Page:
    """`finding` is the result in a sentence, and `headline` holds the numbers behind it."""

    title: str
    finding: str
    headline: Sequence[Row]
    sections: Sequence[Section]
    warnings: Sequence[str] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    #: What a terminal shows, where the page's single numbers would not do.
    summary: Table | None = None

    @property
    def cautions(self) -> list[str]:
        """The warnings that may change the conclusion. Alarms are in the finding itself."""
        return of_level(self.warnings, "caution")

    @property
    def notes(self) -> dict[str, list[str]]:
        """The quiet warnings, under their headings."""
        quiet = {level: of_level(self.warnings, level) for level in ("assumption", "remark")}
        return {level: found for level, found in quiet.items() if found}


def labelled(name: str, label: str = "") -> Cell:
    """A measure in words, and then by name. One that has no words is named once."""
    text = capitalised(label or words_for(name).title)
    return Cell(text, name=name * (text != name))


def item_of(measure: Measure, index: int) -> Measure:
    """One value of a list, with its own error."""
    error = measure.error[index] if measure.error else None
    return Measure(measure.value[index], measure.kind, error)


def rows(result: Result, group: Mapping[str, Words]) -> list[Row]:
    """A row for each measure of the group that the result has, and for its twin in `--dt`."""
    return picked(result, *(name + end for name in group for end in ("", "_dt")), own=group)


def picked(result: Result, *names: str, own: Mapping[str, Words] | None = None) -> list[Row]:
    """A row for each of `names` that the result has, in its `own` words or else the usual ones."""
    found = {name: words_for(name, own) for name in names if name in result.measures}
    return [Row(name, w.meaning, result.measures[name], w.title) for name, w in found.items()]
