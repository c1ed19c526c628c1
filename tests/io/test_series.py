import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from glassgauge.core import InputError
from glassgauge.io.data.series import holds_numbers, read_series

VALUES = np.random.default_rng(0).standard_normal((12, 2)).round(4)
ROWS = [f"{a},{b}" for a, b in VALUES]
CLEAN = "\n".join(["left,right", *ROWS]) + "\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def with_column(name, cell):
    return "\n".join([f"{name},left,right", *(f"{cell(n)},{row}" for n, row in enumerate(ROWS))])


@pytest.fixture
def read(tmp_path):
    def reading(content, inputs=2, limit=1000, **options):
        path = tmp_path / "series.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_series(path, inputs=inputs, limit=limit, **options)

    return reading


SAVED = {
    "clean": CLEAN,
    "no header": "\n".join(ROWS),
    "title": "Run 7, left and right\nExported,2024\n\n" + CLEAN,
    "padded title": "Run 7,\n,\n" + CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "savetxt": "# " + CLEAN.replace(",", "  "),
    "semicolons and decimal commas": EUROPEAN,
    "excel's hint": "sep=;\n" + EUROPEAN,
    "quoted decimal commas": "\n".join(f'"{x}"'.replace(";", '","') for x in EUROPEAN.split()),
    "byte-order mark": "\ufeff" + "\n".join(ROWS),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.replace("left", "°C").encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "empty rows": CLEAN.replace("\n", "\n\n,\n"),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "units": CLEAN.replace("right", "right\n-,[m]"),
    "pasted from markdown": f"```csv\n{CLEAN}```",
    "index": with_column("", int),
    "uneven time": with_column("Time (s)", lambda n: n**2 / 10),
    "dates": with_column("day", lambda n: f"2024-01-{n + 1:02}"),
    "unnamed clock": with_column("", lambda n: n / 4).partition("\n")[2],
    "pandas' own header": CLEAN.replace("left,right", "0,1"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, form):
    np.testing.assert_array_equal(read(SAVED[form])[0].values, VALUES)


def test_one_column_may_have_decimal_commas(read):
    assert read("level\n1,5\n-2,25\n3\n0,5", 1)[0].values.ravel().tolist() == [1.5, -2.25, 3, 0.5]
    assert read("1,5\n7,25\n2,3")[0].values.tolist() == [[1, 5], [7, 25], [2, 3]]
    with pytest.raises(InputError, match="two columns, or one number"):
        read("1,5\n7,25\n2,3", 1)


@pytest.mark.parametrize("cells", ["1,234.5\n-2.5", "1.234,5\n-2,5", "1\u00a0234,5\n-2,5"])
def test_marks_between_thousands_are_read_where_a_cell_settles_them(read, cells):
    table = "\n".join(f"{cell};0" for cell in cells.split("\n"))
    assert read(table)[0].values[:, 0].tolist() == [1234.5, -2.5]


def test_columns_choose_by_name_or_number_and_the_rest_is_named(read):
    timed = with_column("t", int)
    for columns in ("right,left", "2, 1", ["right", 1]):
        series, _ = read(timed, columns=columns)
        assert (series.values.tolist(), series.names) == (
            VALUES[:, ::-1].tolist(),
            ("right", "left"),
        )
    assert "column 't'" in read(timed)[1][0]
    assert len(read(timed, limit=5)[0]) == 5


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (CLEAN.replace(ROWS[3], "0.5,"), {}, "Row 5, column 'right' is empty"),
        (CLEAN.replace(ROWS[0], ",0.5"), {}, "Row 2, column 'left' is empty"),
        (CLEAN.replace(ROWS[0], "oops,0.5"), {}, "Row 2, column 'left' holds 'oops'"),
        ("\n".join(["0.5,", *ROWS]), {}, "Row 1, column 1 is empty"),
        (CLEAN.replace(ROWS[3], "NaN,1"), {}, "Row 5, column 'left' holds 'NaN'"),
        (CLEAN.replace(ROWS[3], "1,2,3"), {}, "Row 5 has 3 cells"),
        ("a\tb\n1,234\t1\n2,500\t7\n900\t2", {}, "decimals or thousands"),
        (with_column("day", lambda n: "Mon") + "\nTotal,1,2", {}, "Row 14 is a summary"),
        ("a,b\n1.5,(2)\n0.5,(7)", {}, r"Row 2, column 'b' holds '\(2\)'"),
        (CLEAN, {"inputs": 1}, "Choose with --columns"),
        (with_column("t", int), {"inputs": 3}, "time or index aside"),
        (CLEAN, {"columns": "left,rihgt"}, "Did you mean 'right'"),
        ("just some words\nand more", {}, "no column of plain numbers"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(read, content, options, cause):
    with pytest.raises(InputError, match=cause):
        read(content, **options)


@given(st.integers(0, len(CLEAN)), st.integers(0, 200), st.binary(max_size=4))
def test_a_damaged_table_loads_or_gives_our_own_error(at, cut, inserted):
    damaged = CLEAN.encode()[:at] + inserted + CLEAN.encode()[at + cut :]
    try:
        series, _ = read_series(damaged, inputs=2, limit=100)
    except InputError:
        return
    assert np.isfinite(series.values).all()


def test_arrays_keep_their_trials(tmp_path):
    trials = VALUES.reshape(3, 4, 2)
    np.save(tmp_path / "x.npy", trials)
    np.savez(tmp_path / "x.npz", inputs=trials, targets=trials[..., 0])
    for source in (trials, tmp_path / "x.npy", tmp_path / "x.npz"):
        series, _ = read_series(source, inputs=1, limit=10, columns="1")
        assert holds_numbers(source)
        assert series.starts.tolist() == [0, 4, 8]
        np.testing.assert_array_equal(series.values, VALUES[:10, 1:])
    with pytest.raises(InputError, match="nan at trial 0, row 0, column 0"):
        read_series(trials * np.nan, inputs=2, limit=99)
    with pytest.raises(InputError, match=r"\(trials, time, 1\)"):
        read_series(VALUES, inputs=1, limit=99)


def test_a_text_file_is_told_apart_by_its_content(tmp_path):
    for text, expected in [(CLEAN, True), ("To be, or not\n" * 9, False), ("314159\n" * 9, False)]:
        (tmp_path / "data.txt").write_text(text)
        assert holds_numbers(tmp_path / "data.txt") == expected
