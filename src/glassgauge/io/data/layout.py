"""Where the data lies in a table's file: its delimiter, its header and its columns of numbers."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from glassgauge.core.errors import InputError
from glassgauge.core.notices import Assumption
from glassgauge.io.data.numbers import NUMBER

SAMPLE = 200  # Rows from which the layout is worked out.
QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*+"')
_DIGITS = re.compile(rf"[-+]?\d[\d.,]*|{NUMBER.pattern}")  # A number, perhaps mistyped.
_DECIMAL_COMMA = re.compile(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?")
_LEADING_DATE = re.compile(r"^\d+[-/]\w+[-/]\d+([ T][\d:]+:[\d.]+)? ")
_DIGITS_OR_DATE = re.compile(rf"{_DIGITS.pattern}|\d+[-/]\w+[-/]\d+([ T][\d:.]+)?")
_UNIT = re.compile(r"-|[(\[].*")
_MISSING = {"", "nan", "na", "n/a", "null", "none", "inf", "-inf", "?"}
_MISSING |= {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}


@dataclass(frozen=True)
class Layout:
    """`names` are "" where there is no header. The data starts at the sample's row `first`."""

    names: list[str]
    numeric: list[int]
    first: int
    warnings: list[str]


def delimiter_of(every_line: list[str], columns_wanted: int) -> str:
    """pandas and `csv.Sniffer` would split a title, or a lone column at its decimal commas."""
    lines = list(islice(filter(None, map(str.strip, every_line)), SAMPLE))
    top, bottom = lines[: len(lines) // 2], lines[len(lines) // 2 :]
    body = [QUOTED.sub("0", line) for line in bottom]
    found = next((mark for mark in "\t;|," if 2 * sum(mark in x for x in body) > len(body)), None)
    if found not in (None, ","):
        return found
    if any("," in line for line in body) and all(map(NUMBER.fullmatch, body)):
        # Rows such as 3,25 are one number or two.
        above = [line for line in top if not NUMBER.fullmatch(line)]
        are_plain = all(map(_DECIMAL_COMMA.fullmatch, body))
        if are_plain and any(re.search(r",0\d|^-0,", line) for line in body):
            return ";"
        if columns_wanted == 1 and above and "," not in above[-1]:
            return ";"
        if columns_wanted == 1 and are_plain and not above:
            raise InputError(
                f"A row such as {body[0]!r:.40} may be two columns, or one number with a decimal "
                "comma. Add a header that names each column."
            )
    # A header with a comma shows that 2020-01-05 10,5 is an hour and a value.
    named = [line for line in top if not (line[0].isdigit() or line.startswith("#"))]
    undated = body if "," in "".join(named[-1:]) else [_LEADING_DATE.sub("0 ", x) for x in body]
    spaced = (len(x.split()) > 1 and all(map(_DIGITS.fullmatch, x.split())) for x in undated)
    if 2 * sum(spaced) > len(body) and ", " not in "".join(body):
        return " "
    # A lone column. Quotation marks around commas show that commas would divide it.
    has_commas = any("," in line for line in (lines if "." in "".join(body) else bottom))
    return found or ("," if has_commas and "," not in "".join(body) else ";")


def layout_of(sample: list[list[str]], rows: list[int], *, words: bool) -> Layout:
    """From the first rows that hold anything. With `words`, no column need hold numbers."""
    body = sample[len(sample) // 2 :]
    width = Counter(map(len, body)).most_common(1)[0][0] if body else 0
    numeric = [column for column in range(width) if _holds(NUMBER, body, column)]
    if not numeric and words:
        return _of_words(sample, rows, width)
    if not numeric:
        raise InputError(
            "It has no column of plain numbers. Give a table with a row for each step and no "
            "units or other text in its cells, or a .npy file."
        )
    digits = [column for column in range(width) if _holds(_DIGITS_OR_DATE, body, column)]
    first, notes = _first_data_row(sample, digits), []
    if _is_numbered_header(sample[first:], width):
        notes.append(f"Row {rows[first]} counts up from 0, and was taken for a header.")
        first += 1
    elif width == 1 and first == 0 and sample[0] == ["0"] and "." in sample[-1][0]:
        notes.append("The first row, 0, was read as data. If it is pandas's header, name it.")
    elif len(numeric) == 1 and first > 1:
        slips = [cell for cell in sample[first - 1][numeric[0] :][:1] if re.search(r"\b\d", cell)]
        notes += [f"Row {rows[first - 1]}, {cell!r:.40}, was taken for a header." for cell in slips]
    headers = [cells for cells in sample[:first] if len(cells) > numeric[-1]]
    headers = [cells for cells in headers if not any(map(_UNIT.fullmatch, cells))] or headers
    header = max(reversed(headers), key=lambda cells: sum(map(bool, cells[:width])), default=[])
    names = [name.lstrip("# ") for name in [*header, *[""] * width][:width]]
    return Layout(names, numeric, first, list(map(Assumption, notes)))


def _of_words(sample: list[list[str]], rows: list[int], width: int) -> Layout:
    """With words alone, the header is the first row that fills the columns."""
    kept = [at for at, row in enumerate(sample) if not row[0].startswith("# ")]
    used = sum(
        any(row[at : at + 1] > [""] for row in sample[len(sample) // 2 :]) for at in range(width)
    )
    first = next((at for at in kept if sum(map(bool, sample[at])) >= used), 0)
    if len(sample) < first + 2:
        raise InputError("It has no rows of values. Give a header, and a row for each trial.")
    names, below = [*sample[first], *[""] * width][:width], sample[first + 1 :]
    if all(
        any(row[at : at + 1] == [name] for row in below) for at, name in enumerate(names) if name
    ):
        raise InputError(
            f"Row {rows[first]:,} holds values. Put a row above it that names each column."
        )
    return Layout(names, [], first + 1, [])


def _holds(pattern: re.Pattern[str], body: list[list[str]], column: int) -> bool:
    cells = [row[column] for row in body if column < len(row)]
    filled = [cell for cell in cells if cell.lower() not in _MISSING]
    return 2 * sum(pattern.fullmatch(cell) is not None for cell in filled) > len(filled)


def _first_data_row(sample: list[list[str]], numeric: list[int]) -> int:
    """A row with a gap or a slip in it is still data, so that it is refused and not skipped."""
    first, below_header = 0, False
    for index, row in enumerate(sample):
        cells = [row[column] if column < len(row) else "" for column in numeric]
        numbers = [cell for cell in cells if _DIGITS_OR_DATE.fullmatch(cell)]
        if len(numbers) == len(cells):
            break
        words = [cell for cell in cells if cell.lower() not in _MISSING and cell not in numbers]
        # With no header yet, words beside whole numbers are a title, or names such as 2024.
        names = words and (not numbers or (not below_header and all(map(str.isdigit, numbers))))
        if names or (not below_header and len(row) <= numeric[-1]):
            first, below_header = index + 1, len(words) >= len(cells) - (not row[0])
    return first


def _is_numbered_header(rows: list[list[str]], width: int) -> bool:
    """pandas heads unnamed columns 0, 1, 2, and the index with nothing."""
    if len(rows) < 2 or width < 2:
        return False
    top = rows[0]
    counted = top[1:] if not top[0] else top
    fractions = not any(cell.lstrip("-").isdigit() for cell in rows[1][-len(counted) :])
    return counted == [str(n) for n in range(len(counted))] and (fractions or not top[0])
