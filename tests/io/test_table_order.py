"""Which way time runs in a table, and numbers that could be read two ways."""

import logging

import numpy as np
import pandas as pd
import pytest

from glassgauge import InputError, explain_memory
from glassgauge.core.notices import of_level
from glassgauge.io.data.series import read_series
from support import random_rnn

VALUES = np.random.default_rng(0).standard_normal(40).round(4).tolist()
DAYS = pd.date_range("2019-12-10", periods=40)
MINUTES = pd.date_range("2019-12-31 23:40", periods=40, freq="min")
MONTHS = pd.date_range("2018-01-01", periods=40, freq="MS")
SPELLINGS = {
    **dict.fromkeys(
        [
            "%Y-%m-%d",
            "%Y/%m/%d",
            "%d/%m/%Y",
            "%m/%d/%Y",
            "%d.%m.%Y",
            "%d.%m.%y",
            "%m/%d/%y",
            "%d-%b-%y",
            "%b %d, %Y",
            "%a %d %B %Y",
            "%Y%m%d",
            "%d%b%Y",
            "%Y年%m月%d日",
            "%Y_%m_%d",
        ],
        DAYS,
    ),
    **dict.fromkeys(
        ("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M+01:00", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M"),
        MINUTES,
    ),
    **dict.fromkeys(("%Y-%m", "%b %Y", "%m/%Y", "%d/%m/%Y ", "%b-%y"), MONTHS),
    **dict.fromkeys(("%b %y", "%y-%b", "%Y %b", "%YM%m", "%m/%y", "%G-W%V"), MONTHS),
}


def csv(backwards=False, **columns):
    frame = pd.DataFrame(columns | {"flow": VALUES})
    return frame[:: -1 if backwards else 1].to_csv(index=False).encode()


def read(content, inputs=1, limit=1000, **options):
    """The values, and the cautions."""
    content = content.encode() if isinstance(content, str) else content
    series, warnings = read_series(content, inputs=inputs, limit=limit, **options)
    return series.values.squeeze().tolist(), " ".join(of_level(warnings, "caution", "assumption"))


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_newest_first_is_turned_round_however_the_dates_are_spelt(spelling):
    dates = SPELLINGS[spelling].strftime(spelling)
    assert read(csv(date=dates)) == (VALUES, "")
    values, warnings = read(csv(date=dates, backwards=True))
    assert values == VALUES
    assert warnings.endswith("from the newest row to the oldest. It was turned round.")


@pytest.mark.parametrize(
    "columns",
    [
        {"time": MINUTES.strftime("%H:%M"), "day": MINUTES.strftime("%d/%m/%Y")},
        {"year": MONTHS.year, "month": MONTHS.month},
        {"index": range(40, 0, -1), "when": DAYS},
        {"timestamp": 1_600_000_000 + np.arange(40) ** 2},
        {"quarter": pd.period_range("2001", periods=40, freq="Q")},
        {"period": pd.period_range("2001", periods=40, freq="Q").strftime("%Y Q%q")},
        {"period": pd.period_range("2001", periods=40, freq="Q").strftime("Q%q %Y")},
        {"year": 2020, "month": 1 + np.arange(40) // 31, "day": 1 + np.arange(40) % 31},
        {"trade_date": DAYS.strftime("%Y%m%d")},
        {"when": DAYS.where(DAYS.day != 15)},
    ],
    ids=" and ".join,
)
def test_the_time_may_be_in_several_columns_or_have_gaps(columns):
    values, warnings = read(csv(backwards=True, **columns), columns="flow")
    assert (values, warnings.count(". ")) == (VALUES, 1)


def test_the_first_steps_of_a_long_table_that_runs_backwards_are_its_last_rows():
    rows = "".join(f"{1e5 - n},{n % 2}.5,{'x' * 500}\n" for n in range(3_000))
    assert read(f"time,x,note\n{rows}", limit=3)[0] == [1.5, 0.5, 1.5]


@pytest.mark.parametrize(
    ("dates", "said"),
    [
        (DAYS.insert(3, DAYS[2])[:-1], "Row 5, column 'date' holds '2019-12-12', which repeats"),
        (DAYS[:20].repeat(2), "repeats the time before it (20 rows do so)"),
        (DAYS[:20].append(DAYS[:20]), "Row 22, column 'date' holds '2019-12-10', which is out of"),
        (MINUTES.strftime("%H:%M"), "holds '00:00', which is out of order"),
        ([f"{n % 28 + 1}. März 2020" for n in range(40)], "could not be read as dates"),
    ],
)
def test_dates_that_do_not_rise_are_named(dates, said):
    values, warnings = read(csv(date=dates))
    assert values == VALUES
    assert said in warnings


@pytest.mark.parametrize(
    "words", [["2020-01-01"], ["1-2", "10-20"], ["Mon", "May"], ["5 m", "1 h"]]
)
def test_words_and_a_constant_date_say_nothing_of_the_order(words):
    assert read(csv(label=np.resize(words, 40))) == (VALUES, "")


def test_a_step_that_rises_outweighs_dates_that_are_not_named_as_the_time():
    values, warnings = read(csv(step=range(40), expiry=DAYS[::-1]))
    assert values == VALUES
    assert "column 'expiry' fall, while column 'step' rises" in warnings
    assert read(csv(step=range(40), date=DAYS[::-1]))[0] == VALUES[::-1]


def test_dates_that_run_either_way_are_refused():
    with pytest.raises(InputError, match="if the day comes first"):
        read("date,x\n01/12/2020,0.5\n02/11/2020,0.1\n03/10/2020,0.7")


def test_a_network_sees_the_same_series_either_way_round(tmp_path):
    model, frame = random_rnn(0), pd.DataFrame({"x": np.random.default_rng(0).random(600)})
    frame.index = pd.date_range("2020", periods=600)
    frame.to_csv(tmp_path / "old.csv")
    frame[::-1].to_csv(tmp_path / "new.csv")
    old, new = (
        explain_memory(model, data=tmp_path / name, influence=False)
        for name in ("old.csv", "new.csv")
    )
    assert new.measures == old.measures
    # Recorded states may follow either the file or the clock.
    with pytest.raises(InputError, match="Sort both"):
        explain_memory(activations=np.ones((600, 2)), data=tmp_path / "new.csv")


@pytest.mark.parametrize(
    ("text", "values", "said"),
    [
        ('Day,Volume\nd0,"1,773,909"\nd1,"3,675"\nd2,900', [1773909, 3675, 900], ""),
        ("Volume\n1,773,909\n3,675,375\n2,142", [1773909, 3675375, 2142], ""),
        ("a;b\nx;1.773.909\ny;3.675", [1773909, 3675], ""),
        ("a;b\nx;1'773.5\ny;12,34,567", [1773.5, 1234567], ""),
        ("Run 7\n2020-01-05 0.5\n2020-01-06 0.25", [0.5, 0.25], ""),
        ("date v\n2020-01-05 1,5\n2020-01-06 27,25", [1.5, 27.25], ""),
        ('a,b\n0.5,"1,234"\n0.1,900', [[0.5, 1234], [0.1, 900]], "that marks thousands"),
        ("a;b\n0,5;1.350\n0,1;2.475", [[0.5, 1350], [0.1, 2475]], "that marks thousands"),
        ("a;b\nx;1.234\ny;987", [1234, 987], "that marks thousands"),
        ('a,b\nx,"1,234"\ny,987', [1234, 987], "that marks thousands"),
        ("a;b\nx;1.234\ny;2", [1.234, 2], "as having decimals"),
        ("a;b\n0,5;1,350\n0,1;2,475", [[0.5, 1.35], [0.1, 2.475]], ""),
        ("a;b\nx;1,350\ny;2,475", [1.35, 2.475], "as having decimals"),
        ("a;b\nx;1.350\ny;2.475", [1.35, 2.475], "as having decimals"),
        ("a,b\nx,1.350\ny,2.475", [1.35, 2.475], ""),
        ("x\nabout 0.3\n0.5\n0.1\n0.7", [0.5, 0.1, 0.7], "Row 2, 'about 0.3', was taken for"),
    ],
)
def test_thousands_are_read_and_any_guess_is_stated(text, values, said):
    found, warnings = read(text, np.ndim(values))
    assert (found, bool(warnings)) == (values, bool(said))
    assert said in warnings


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('x\n"1,234"\n"2,567"', "Row 2, column 'x' holds '1,234', where the comma may mark"),
        ("x\n1.234\n900\n2.500", "where the dot may mark"),
        ("a;x\nu;0.5\nv;1,234\nw;0.7", "Row 3, column 'x' holds '1,234', where the comma"),
        ("a;x\nu;0.5\nv;1,2\nw;0.7", "Row 3, column 'x' holds '1,2', and other rows have '.'"),
        ('a,x\nu,"1,773,909"\nv,"1,77,9"\nw,"2,000,000"\nz,5', "Row 3, column 'x' holds '1,77,9'"),
        ("x\n#DIV/0!\n0.5\n0.1\n0.7", "Row 2, column 'x' holds '#DIV/0!'"),
        ('a,x\nu,0.5\n"v,0.1\nw,0.7', "Row 3 can't be read"),
    ],
)
def test_a_number_in_doubt_is_named_by_row_and_column(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_dot_that_may_mark_thousands_between_semicolons_is_a_caution():
    _, warnings = read_series(b"a;b\nx;1.234\ny;2.475", inputs=1, limit=9)
    assert "not as thousands" in of_level(warnings, "caution")[0]


def test_a_lone_byte_order_mark_prints_nothing(monkeypatch, capsys):
    monkeypatch.setattr(logging.root, "handlers", [])  # As outside pytest.
    with pytest.raises(InputError, match="no column of plain numbers"):
        read(b"\xef\xbb\xbf")
    assert capsys.readouterr().err == ""


def test_every_bit_of_a_number_is_kept():
    values = np.random.default_rng(0).standard_normal(500).tolist()
    assert read("\n".join(map(repr, values)))[0] == values
