"""A table of numbers in a text file, as people and spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.notices import Assumption, Remark
from glassgauge.core.typing import Floats
from glassgauge.io.data.decoding import decoded

#: A row's line in the file, from 1, and its cells.
Row = tuple[int, list[str]]

_SAMPLE = 200  # Rows from which the layout is worked out.
_NUMBER = re.compile(r"[-+]?(\d([\d.,]| (?=\d{3}\b))*|[.,]\d+)([eE][-+]?\d+)?")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_GROUPED = re.compile(r"[-+]?\d{1,3}([, ]\d{3})+(\.\d*)?")
_SWAPPED_MARKS = str.maketrans(",.", ".,")
_UNIT = re.compile(r"-|[(\[].*")
_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "inf", "-inf", "?"}
_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|mean|average)\W*", re.IGNORECASE)
_LOOKALIKES = {"\u2212": "-", "\u00a0": " ", "\u202f": " ", "\u200b": "", "\ufeff": "", "\x1a": ""}


@dataclass(frozen=True)
class Table:
    """`names` are the header's, or "" where there is none. `numeric` columns hold numbers."""

    names: list[str]
    numeric: list[int]
    rows: list[Row]
    delimiter: str
    warnings: list[str]

    def label(self, column: int) -> str:
        return f"column {self.names[column]!r:.60}" if self.names[column] else f"column {column}"

    def numbers(self, column: int) -> Floats:
        cells = [row[column] for _, row in self.rows]
        decimal_comma = self._has_decimal_commas(column, cells)
        values = np.array([_number(cell, decimal_comma) for cell in cells])
        if not np.isfinite(values).all():
            line, row = self.rows[np.argmin(np.isfinite(values))]
            fault = f"holds {row[column]!r:.40}, not a finite number" if row[column] else "is empty"
            raise InputError(
                f"Row {line:,}, {self.label(column)} {fault}. Put a number there, remove the row, "
                "or choose other --columns."
            )
        return values

    def _has_decimal_commas(self, column: int, cells: list[str]) -> bool:
        """One cell that can be read only one way settles it for the column."""
        marked = [cell for cell in cells if "," in cell and _NUMBER.fullmatch(cell)]
        if not marked:
            self._require_no_thousands_dots(column, cells)
            return False
        both = next((cell for cell in marked if "." in cell), None)
        if both:
            return both.rfind(",") > both.rfind(".")
        grouped = self.delimiter != ";" and all(map(_THOUSANDS.fullmatch, marked))
        if grouped or any("." in cell for cell in cells):
            line = self.rows[cells.index(marked[0])][0]
            raise InputError(
                f"Row {line:,}, {self.label(column)} holds {marked[0]!r:.40}, where the comma "
                "may mark decimals or thousands. Save the file with decimal points and no "
                "thousands separators."
            )
        return True

    def _require_no_thousands_dots(self, column: int, cells: list[str]) -> None:
        """Beside decimal commas, 1.350 is probably 1350."""
        dotted = [cell for cell in cells if "." in cell]
        others = (row[other] for _, row in self.rows[:_SAMPLE] for other in self.numeric)
        ambiguous = dotted and all(_THOUSANDS.fullmatch(c.replace(".", ",")) for c in dotted)
        if ambiguous and any("," in cell for cell in others):
            raise InputError(
                f"Row {self.rows[cells.index(dotted[0])][0]:,}, {self.label(column)} holds "
                f"{dotted[0]!r:.40}, where the dot may mark decimals or thousands. Save the file "
                "with decimal points and no thousands separators."
            )


def read_table(content: bytes, *, most_rows: int, columns_wanted: int) -> Table:
    """The first rows of data, without any title, header, comments and empty rows.

    >>> read_table(b"Run 1\\r\\nt;x\\r\\n0;0,5\\r\\n1;-2", most_rows=9, columns_wanted=1).numbers(1)
    array([ 0.5, -2. ])
    """
    text, warnings = _text(content)
    delimiter = _delimiter(text, columns_wanted)
    rows = _rows(text, delimiter)
    sample = list(islice(rows, _SAMPLE))
    body = [cells for _, cells in sample[len(sample) // 2 :]]
    width = Counter(map(len, body)).most_common(1)[0][0] if body else 0
    numeric = [column for column in range(width) if _is_numeric(body, column)]
    if not numeric:
        raise InputError(
            "It has no column of plain numbers. Give a table with a row for each step and no "
            "units or other text in its cells, or a .npy file."
        )
    first = _first_data_row(sample, numeric)
    if _is_numbered_header(sample[first:], width):
        warnings.append(
            Assumption(f"Row {sample[first][0]} counts up from 0, and was taken for a header.")
        )
        first += 1
    elif width == 1 and first == 0 and sample[0][1] == ["0"] and "." in sample[-1][1][0]:
        warnings.append(
            Assumption("The first row, 0, was read as data. If it is pandas's header, name it.")
        )
    headers = [cells for _, cells in sample[:first] if len(cells) > numeric[-1]]
    headers = [cells for cells in headers if not any(map(_UNIT.fullmatch, cells))] or headers
    header = max(reversed(headers), key=lambda cells: sum(map(bool, cells[:width])), default=[])
    names = [name.lstrip("# ") for name in [*header, *[""] * width][:width]]
    data = (row for row in chain(sample[first:], rows) if not row[1][0].startswith("# "))
    kept = [_of_width(row, width) for row in islice(data, most_rows)]
    if not kept:
        raise InputError("It has a header but no rows of numbers. Check the export.")
    if any(map(_SUMMARY.fullmatch, kept[-1][1])):
        raise InputError(f"Row {kept[-1][0]:,} is a summary, not a step. Remove it.")
    if skipped := kept[-1][0] - kept[0][0] + 1 - len(kept):
        warnings.append(
            f"Empty rows and comments among the data were skipped ({skipped:,}), and the rows "
            "around them read as consecutive steps."
        )
    return Table(names, numeric, kept, delimiter, warnings)


def _text(content: bytes) -> tuple[str, list[str]]:
    warnings: list[str] = []
    try:
        text = decoded(content)
    except InputError:  # Digits are the same in all the older encodings; only names can suffer.
        text = content.decode("cp1252", errors="replace")
        warnings.append(
            Remark("The file is not UTF-8. Its column names were read as Windows-1252.")
        )
    if "\0" in text:
        raise InputError("It is not UTF-8 text. Save the table as CSV in UTF-8, or as .npy.")
    for odd, plain in _LOOKALIKES.items():
        text = text.replace(odd, plain)
    return text, warnings


def _delimiter(text: str, columns_wanted: int) -> str:
    lines = list(islice(filter(None, map(str.strip, io.StringIO(text, None))), _SAMPLE))
    body = [re.sub(r'"[^"]*"', "0", line) for line in lines[len(lines) // 2 :]]
    found = next((mark for mark in "\t;|," if 2 * sum(mark in x for x in body) > len(body)), None)
    if found in (None, ",") and body and all(map(_DECIMAL_COMMA.fullmatch, body)):
        return "," if _commas_divide(lines, body, columns_wanted) else ";"
    spaced = (len(x.split()) > 1 and all(map(_NUMBER.fullmatch, x.split())) for x in body)
    if found in (None, ",") and 2 * sum(spaced) > len(body) and ", " not in "".join(body):
        return " "
    return found or ("," if "," in text and not any("," in line for line in body) else ";")


def _commas_divide(lines: list[str], body: list[str], columns_wanted: int) -> bool:
    """Whether rows such as 3,25 are two whole numbers, and not one with a decimal comma."""
    if not any("," in line for line in body):
        return False
    if any(re.search(r",0\d|^-0,", line) for line in body):
        return False
    above = [line for line in lines[: len(lines) // 2] if not _DECIMAL_COMMA.fullmatch(line)]
    if columns_wanted > 1 or (above and "," in above[-1]):
        return True
    if above:
        return False
    raise InputError(
        f"A row such as {body[0]!r:.40} may be two columns, or one number with a decimal comma. "
        "Add a header that names each column."
    )


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    lines = io.StringIO(text, None)
    trimmed = map(str.strip, lines) if delimiter == " " else lines
    reader = csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            stripped = [cell.strip() for cell in cells]
            if any(stripped) and not stripped[0].startswith("```"):
                yield reader.line_num, stripped
    except csv.Error as error:
        raise InputError(
            f"Row {reader.line_num:,} can't be read ({error}). Check its quotation marks."
        ) from error


def _is_numeric(body: list[list[str]], column: int) -> bool:
    cells = [row[column] for row in body if column < len(row)]
    filled = [cell for cell in cells if cell.lower() not in _MISSING]
    return 2 * sum(_NUMBER.fullmatch(cell) is not None for cell in filled) > len(filled)


def _first_data_row(sample: list[Row], numeric: list[int]) -> int:
    """A row with a gap or a slip in it is still data, so that it is refused and not skipped."""
    first, below_header = 0, False
    for index, (_, row) in enumerate(sample):
        cells = [row[column] if column < len(row) else "" for column in numeric]
        numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
        if len(numbers) == len(cells):
            break
        words = [cell for cell in cells if cell.lower() not in _MISSING and cell not in numbers]
        # With no header yet, words beside whole numbers are a title, or names such as 2024.
        names = words and (not numbers or (not below_header and all(map(str.isdigit, numbers))))
        if names or (not below_header and len(row) <= numeric[-1]):
            first, below_header = index + 1, len(words) >= len(cells) - (not row[0])
    return first


def _is_numbered_header(rows: list[Row], width: int) -> bool:
    """pandas heads unnamed columns 0, 1, 2, and the index with nothing."""
    if len(rows) < 2 or width < 2:
        return False
    top = rows[0][1]
    counted = top[1:] if not top[0] else top
    fractions = not any(cell.lstrip("-").isdigit() for cell in rows[1][1][-len(counted) :])
    return counted == [str(n) for n in range(len(counted))] and (fractions or not top[0])


def _of_width(row: Row, width: int) -> Row:
    line, cells = row
    if any(cells[width:]):
        raise InputError(
            f"Row {line:,} has {len(cells)} cells, and the other rows have {width}. Remove the "
            "extra ones, or check for a decimal comma."
        )
    return row if len(cells) >= width else (line, [*cells, *[""] * (width - len(cells))])


def _number(cell: str, decimal_comma: bool) -> float:
    """NaN for anything but a number, with or without marks between its thousands."""
    if decimal_comma:
        cell = cell.translate(_SWAPPED_MARKS)
    if _GROUPED.fullmatch(cell):
        cell = cell.replace(",", "").replace(" ", "")
    try:
        return float(cell)
    except ValueError:
        return np.nan
