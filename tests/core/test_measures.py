import json

import numpy as np
import pytest

from glassgauge.core import InputError, LabelledArray, Measure, Result
from glassgauge.core.checks import number_list, one_of, real_number, switch, whole_number
from glassgauge.core.measure import stacked


def test_a_value_that_is_not_finite_is_null_with_a_warning():
    result = Result("test", {"loss": Measure(np.float32("inf"), "exact", np.nan)})
    record = json.loads(result.to_json(), parse_constant=pytest.fail)
    assert record["measures"]["loss"] == {"value": None, "kind": "exact", "error": None}
    assert "loss is null" in record["warnings"][0]


def test_a_warning_that_already_explains_a_null_is_not_doubled():
    result = Result("test", {"loss": Measure(np.nan, "exact")}, warnings=["loss overflowed."])
    assert result.warnings == ["loss overflowed."]


def test_lists_must_name_their_axes():
    assert Measure([[1, 2]], "exact", dims=("a", "b")).to_dict()["dims"] == ["a", "b"]
    with pytest.raises(ValueError, match="dims"):
        Measure([1, 2], "exact")
    with pytest.raises(ValueError, match="dims"):
        LabelledArray(np.zeros(2), (), "exact")
    with pytest.raises(ValueError, match="kind"):
        Measure(1, "roughly")


def test_stacked_measures_take_the_least_sure_kind():
    parts = [Measure([1, 2], "exact", dims=("b",)), Measure([3, 4], "estimate", [1, 1], ("b",))]
    assert stacked(parts, (2,), ("a",)) == Measure(
        [[1, 2], [3, 4]], "estimate", [None, [1, 1]], ("a", "b")
    )


def test_a_plain_result_shows_itself_as_escaped_html():
    html = Result("test", {"name": Measure("<b>", "exact")}, warnings=["<i>"])._repr_html_()
    assert "&lt;b&gt;" in html
    assert "<i>" not in html


@pytest.mark.parametrize(
    "check",
    [
        lambda: whole_number("max_lag", 1.5, 0),
        lambda: whole_number("max_lag", True, 0),
        lambda: whole_number("max_lag", 11, 0, 10),
        lambda: real_number("max_lag", float("nan")),
        lambda: real_number("max_lag", "1"),
        lambda: real_number("max_lag", 1, below=1),
        lambda: one_of("max_lag", None, ["a"]),
        lambda: switch("max_lag", "false"),
        lambda: number_list("max_lag", [1, -1], least=0),
    ],
)
def test_bad_options_are_named_by_their_flag(check):
    with pytest.raises(InputError, match="--max-lag must be"):
        check()
