import numpy as np
import pytest
import xarray

from glassgauge import Measure, Result, explain_memory
from glassgauge.core.result import combined
from support import random_rnn


def test_measures_are_selected_by_lag_and_input_name_and_joined(tmp_path):
    rows = np.random.default_rng(0).standard_normal((900, 2))
    np.savetxt(tmp_path / "x.csv", rows, delimiter=",", header="flow,level", comments="")
    results = [
        explain_memory(random_rnn(0, 3, 2), data=tmp_path / "x.csv", max_lag=n) for n in (9, 28)
    ]
    one, other = (result.to_xarray() for result in results)
    curve, per_input = (results[1].measures[f"capacity_per_{axis}"] for axis in ("lag", "input"))
    assert other["capacity_per_lag"].sel(capacity_lag=28) == curve.value[28]
    assert other["capacity_per_input_error"].sel(input="level") == per_input.error[1]
    assert other["feature_norms"].sel(lag=3) == results[1].value("feature_norms")[3]
    assert other["dynamics"].item() == results[1].value("dynamics")
    assert other["capacity_total"].attrs["kind"] == "estimate"
    for name, array in results[1].arrays.items():
        assert other[name].dims == array.dims
        np.testing.assert_array_equal(other[name], array.values)
    joined = xarray.concat([one, other], "run", join="outer", data_vars="all")
    assert joined["capacity_per_lag"].notnull().sum("capacity_lag").values.tolist() == [10, 29]
    other.to_netcdf(tmp_path / "all.nc", engine="h5netcdf")


def test_nulls_words_and_ragged_lists_are_padded():
    measures = {
        "offsets": Measure([[0, 1], None, [2]], "estimate", dims=("unit", "factor")),
        "dependence": Measure(["additive", None, "one token"], "estimate", dims=("unit",)),
        "absent": Measure(None, "estimate", dims=("unit",)),
        "near": Measure([], "estimate", dims=("control",)),
        "longer": Measure([1, 2, 3, 4], "exact", 0.5, ("unit",)),
        "claim/check": Measure(True, "exact"),
    }
    found = Result("factors", measures).to_xarray()
    np.testing.assert_array_equal(found["offsets"], [[0, 1], [np.nan, np.nan], [2, np.nan]])
    assert found["dependence"].values.tolist() == ["additive", "", "one token"]
    assert found["absent"].isnull().values.tolist() == [True] * 3
    assert found["longer_error"].to_series().to_dict() == dict.fromkeys(range(4), 0.5)
    assert (found["near"].size, found["claim.check"].item()) == (0, True)


def test_parts_do_not_overwrite_each_other_in_silence():
    one, other = (Result("", {"loss": Measure(n, "exact")}) for n in (1, 2))
    with pytest.raises(ValueError, match="measure loss different"):
        combined("", one, other)
    assert combined("", one, one).value("loss") == 1
    assert combined("", one, other, replacing=["loss"]).value("loss") == 2
    one, other = (Result("", {}, {"seed": n}) for n in (1, 2))
    with pytest.raises(ValueError, match="input seed different"):
        combined("", one, other)
    assert combined("", one, other, inputs={"seed": 3}).inputs == {"seed": 3}
