"""A table in a text file, as people and spreadsheets save it."""

import io
import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from glassgauge.core.errors import InputError
from glassgauge.core.limits import MAX_FILE_BYTES, require_within
from glassgauge.core.notices import Assumption, Remark
from glassgauge.core.typing import Array, Floats
from glassgauge.io.data.decoding import as_text
from glassgauge.io.data.layout import QUOTED, SAMPLE, delimiter_of, layout_of
from glassgauge.io.data.numbers import NUMBER, TWO_WAYS, decimal_mark, values_of

_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|mean|average)\W*", re.IGNORECASE)
_LOOKALIKES = {"\u2212": "-", "\u00a0": " ", "\u202f": " ", "\u200b": "", "\ufeff": "", "\x1a": ""}
_CELLS_AT_ONCE = 2**18
#: The decimal mark that goes with a delimiter.
_USUAL_MARK = {",": ".", ";": ","}


@dataclass(frozen=True)
class Table:
    """`names` are the header's, or "" where there is none. `numeric` columns hold numbers.

    `cells` is text, (row, column), and `rows` has each row's number in the file, from 1.
    """

    names: list[str]
    numeric: list[int]
    cells: Array
    rows: Array
    delimiter: str
    warnings: list[str]

    def at(self, places: slice | Array) -> "Table":
        return replace(self, cells=self.cells[places], rows=self.rows[places])

    def label(self, column: int) -> str:
        return f"column {self.names[column]!r:.60}" if self.names[column] else f"column {column}"

    def holding(self, at: int, column: int) -> str:
        what = f"holds {cell!r:.40}" if (cell := self.cells[at, column]) else "is empty"
        return f"Row {self.rows[at]:,}, {self.label(column)} {what}"

    def values(self, column: int, rows: int | None = None) -> Floats:
        """A likely reading, with NaN for each cell that is not a number."""
        return values_of(self.cells[:rows, column], self._marks[column] or ".")

    def numbers(self, column: int, *, is_choice: bool = True) -> tuple[Floats, list[str]]:
        """The values, which must all be clear and finite, and what had to be assumed."""
        mark, warnings = self._decimal_mark(column)
        values = values_of(self.cells[:, column], mark)
        if not np.isfinite(values).all():
            at = int(np.argmin(np.isfinite(values)))
            cell, fault = self.cells[at, column], ", not a finite number"
            if NUMBER.fullmatch(cell) and np.isnan(values[at]):
                fault = f", and other rows have {mark!r} before their decimals"
            otherwise = ", remove the row, or choose other --columns" * is_choice
            raise InputError(
                f"{self.holding(at, column)}{fault * bool(cell)}. Put a number there{otherwise}."
            )
        return values, warnings

    @cached_property
    def _marks(self) -> list[str | None]:
        return [decimal_mark(cells) for cells in self.cells.T]

    def _decimal_mark(self, column: int) -> tuple[str, list[str]]:
        """Cells such as 1,234 go by the rest of their column, or else by the other columns."""
        cells, own = self.cells[:, column], self._marks[column]
        stray = re.compile("[.,]".replace(own or " ", ""))
        marked = list(filter(stray.search, cells))
        first = next(filter(TWO_WAYS.fullmatch, marked), None)
        if first is None or (own and decimal_mark(marked) == own):
            return own or ".", []
        mark, where = first[-4], self.holding(cells.tolist().index(first), column)
        others = {found for other in self.numeric if (found := self._marks[other])}
        is_usual = _USUAL_MARK.get(self.delimiter) == mark
        if not own and (others == {mark} or (is_usual and mark in (others or "."))):
            return mark, []
        if not own and len(others) == 1 and not is_usual:
            return others.pop(), [f"{where}. Going by the other columns, that marks thousands."]
        # Whoever writes 2.500 for a fraction writes 900.000, and not 900.
        whole = max((len(cell) for cell in cells if cell.lstrip("-").isdigit()), default=0)
        are_thousands = whole > 0 and any(cell[-1] == "0" for cell in marked)
        # A lone column has no delimiter to go by, unless its cells had to be quoted.
        usual = _USUAL_MARK.get(self.delimiter) if len(self.names) > 1 or mark == "," else None
        is_foreign = usual not in (None, mark)
        if is_foreign and not (own or others) and whole > (1 if are_thousands else 2):
            return str(usual), [f"{where}. Going by the whole numbers, that marks thousands."]
        has_commas = mark == "." and "," in "".join(self.cells[:SAMPLE, self.numeric].flat)
        if own or others or are_thousands or has_commas or (mark == "," and not is_usual):
            raise InputError(
                f"{where}, where the {'comma' if mark == ',' else 'dot'} may mark decimals or "
                "thousands. Save the file with decimal points and no thousands separators."
            )
        note = f"Numbers such as 1{mark}234 were read as having decimals, and not as thousands."
        return mark, [note if is_foreign or mark == "," else Assumption(note)]


def read_table(
    content: bytes,
    *,
    most_rows: int,
    columns_wanted: int,
    words: bool = False,
    is_whole: bool = True,
) -> Table:
    """The first rows of data, without any title, header, comments and empty rows.

    With `words`, it need not have a column of numbers. Unless `is_whole`, it may stop in a line.

    >>> read_table(b"Run 1\\r\\nt;x\\r\\n0;0,5\\r\\n1;-2", most_rows=9, columns_wanted=1).values(1)
    array([ 0.5, -2. ])
    """
    text, warnings = _text(content)
    text = text if is_whole else text.rpartition("\n")[0]
    lines = text.split("\n")
    delimiter = delimiter_of(lines, columns_wanted)
    cells, rows = _filled_rows(text, lines, delimiter, most_rows + SAMPLE)
    # pandas pads every row alike, and a title is told by being short.
    plain = QUOTED.sub("0", "\n".join(lines[: SAMPLE + rows[:SAMPLE].max(initial=0)])).split("\n")
    lengths = {at: _length(line, delimiter) for at, line in enumerate(plain, 1)}
    sample = [
        list(row[: max(lengths.get(at, 0), _used(row))])
        for row, at in zip(cells[:SAMPLE], rows, strict=False)
    ]
    layout = layout_of(sample, rows[:SAMPLE].tolist(), words=words)
    kept = np.flatnonzero(~_are_comments(cells))
    kept, width = kept[kept >= layout.first][:most_rows], len(layout.names)
    if not len(kept):
        raise InputError("It has a header but no rows of numbers. Check the export.")
    for at in kept[(cells[kept, width:] != "").any(axis=1)][:1]:
        raise InputError(
            f"Row {rows[at]:,} has {_used(cells[at])} cells, and the other rows have {width}. "
            "Remove the extra ones, or check for a comma within a number."
        )
    if layout.numeric and any(map(_SUMMARY.fullmatch, cells[kept[-1]])):
        raise InputError(f"Row {rows[kept[-1]]:,} is a summary, not a step. Remove it.")
    warnings += layout.warnings
    if skipped := rows[kept[-1]] - rows[kept[0]] + 1 - len(kept):
        warnings.append(
            f"Empty rows and comments among the data were skipped ({skipped:,}), and the rows "
            "around them read as consecutive steps."
        )
    return Table(layout.names, layout.numeric, cells[kept, :width], rows[kept], delimiter, warnings)


def _text(content: bytes) -> tuple[str, list[str]]:
    """Digits are the same in all the older encodings, so only names can suffer."""
    text, is_unicode = as_text(content)
    if "\0" in text:
        raise InputError("It is not UTF-8 text. Save the table as CSV in UTF-8, or as .npy.")
    for odd, plain in (_LOOKALIKES | {"\r\n": "\n", "\r": "\n"}).items():
        text = text.replace(odd, plain)
    note = Remark("The file is not UTF-8. Its column names were read as Windows-1252.")
    return text, [] if is_unicode else [note]


def _filled_rows(text: str, lines: list[str], delimiter: str, most: int) -> tuple[Array, Array]:
    """The cells of the rows that hold anything, and those rows' numbers."""
    width = max(_length(line, delimiter) for line in lines) + 1
    require_within("The table's rows times its widest row", len(lines) * width, MAX_FILE_BYTES)
    parts, rows = [np.empty((0, width), object)], [np.empty(0, int)]
    try:
        with pd.read_csv(
            io.StringIO(text),
            sep=delimiter,
            names=range(width),
            index_col=False,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            chunksize=_CELLS_AT_ONCE // width + 1,
        ) as chunks:
            for chunk in chunks:
                cells = np.frompyfunc(str.strip, 1, 1)(chunk.to_numpy())
                filled = (cells != "").any(axis=1) & (cells[:, 0].astype("U3") != "```")
                parts.append(cells[filled])
                rows.append(chunk.index.to_numpy()[filled] + 1)
                if (most := most - int(np.sum(~_are_comments(parts[-1])))) <= 0:
                    break
    except pd.errors.ParserError as error:
        start = re.search(r"starting at row (\d+)", str(error))
        raise InputError(
            f"{f'Row {int(start[1]) + 1:,}' if start else 'It'} can't be read as cells. Check its "
            "quotation marks."
        ) from error
    return np.concatenate(parts), np.concatenate(rows)


def _length(line: str, delimiter: str) -> int:
    return len(line.split()) if delimiter == " " else line.count(delimiter) + 1


def _used(row: Array) -> int:
    return int(np.flatnonzero(row)[-1]) + 1


def _are_comments(cells: Array) -> Array:
    return np.asarray(cells[:, 0].astype("U2") == "# ")
