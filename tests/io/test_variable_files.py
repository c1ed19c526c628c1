"""Task variables, and trials of unequal length, as people give them."""

import numpy as np
import pandas as pd
import pytest

from glassgauge import InputError
from glassgauge.io.data.series import read_series
from glassgauge.io.data.variables import read_variables

NAN, LENGTHS = np.nan, np.array([2, 1, 3])


def read(source, lengths=LENGTHS, **options):
    variables, _ = read_variables(source, lengths, **options)
    return {
        v.name: [None if np.isnan(x) else v.classes[int(x)] if v.classes else x for x in v.values]
        for v in variables
    }


def read_text(tmp_path, text):
    (path := tmp_path / "trials.csv").write_bytes(text.encode())
    return read(path, np.ones(3, int))


@pytest.mark.parametrize(
    "text",
    [
        "side,size\nleft,0.5\nnone,\n,-2\n",
        ",side,size\n0,left,0.5\n1,none,NA\n2,NA,-2\n",
        "\ufeffSession 4\r\ntrial;side;size\r\n1;left;0,5\r\n2;none;\r\n3;;-2\r\n\r\n",
    ],
)
def test_a_table_has_words_numbers_and_gaps(tmp_path, text):
    assert read_text(tmp_path, text) == {"side": ["left", "none", None], "size": [0.5, None, -2]}


def test_a_table_may_have_words_alone_or_no_header(tmp_path):
    assert read_text(tmp_path, "side\nleft\nright\nleft\n") == {"side": ["left", "right", "left"]}
    found = read_text(tmp_path, "0.5 1.5\n2.5 3.5\n4.5 5.5\n")
    assert found == {"column 0": [0.5, 2.5, 4.5], "column 1": [1.5, 3.5, 5.5]}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("size\n1.5\n2.5\n", "'size' has 2 rows, and there are 3 trials"),
        ("size\n1.5\n2.5o\n3.5\n", "Row 3, column 'size' holds '2.5o' among numbers"),
        ("left\nright\nleft\nleft\n", "Row 1 holds values"),
        ("a,a\n1.5,2\n1.5,3\n2.5,2\n", "Several variables are named 'a'"),
        ("side\n", "no rows of values"),
    ],
)
def test_a_faulty_table_is_refused(tmp_path, text, complaint):
    with pytest.raises(InputError, match=complaint):
        read_text(tmp_path, text)


def test_a_data_frame_keeps_its_classes_and_its_gaps():
    frame = pd.DataFrame(
        {"code": pd.Categorical([7, 3, None]), "n": pd.array([1, None, 2], "Int64")}
    )
    assert read(frame) == {"code": ["7", "7", "3", None, None, None], "n": [1, 1, None, 2, 2, 2]}


def test_values_for_each_step_come_listed_padded_or_with_time_first():
    padded, expected = np.array([[1, 2, NAN], [3, NAN, NAN], [4, 5, 6]]), {"x": [1, 2, 3, 4, 5, 6]}
    assert read({"x": [[1, 2], [3], [4, 5, 6]]}) == read({"x": padded}) == expected
    assert read({"x": padded.T}, time_first=True) == expected
    with pytest.raises(InputError, match="Trial 1 has 1 steps, and 2 values"):
        read({"x": [[1, 2], [3, 3], [4, 5, 6]]})


@pytest.mark.parametrize("limit", [1, 3, 4, 99])
def test_a_series_of_unequal_trials_comes_listed_or_padded(limit):
    listed = [np.array([[1.0], [2.0]]), np.array([[3.0]]), np.array([[4.0], [5.0], [6.0]])]
    for given in (listed, np.array([[1, 2, NAN], [3, NAN, NAN], [4, 5, 6]])[..., None]):
        series, _ = read_series(given, inputs=1, limit=limit)
        assert series.values[:, 0].tolist() == [1, 2, 3, 4, 5, 6][:limit]
        assert series.starts.tolist() == [start for start in (0, 2, 3) if start < limit]


@pytest.mark.parametrize("trial", [[1, NAN, 2], [NAN, NAN, NAN]])
def test_a_gap_is_not_padding(trial):
    with pytest.raises(InputError, match="nan at trial 1"):
        read_series(np.array([[1, 2, 3], trial])[..., None], inputs=1, limit=99)
