import csv
import io
import subprocess
import sys

import numpy as np
import pytest
import xarray
from numpy import nan
from numpy.testing import assert_array_equal

from glassgauge import Measure
from glassgauge.sweeps.export import field, write_csv, write_netcdf
from glassgauge.sweeps.grid import Grid
from glassgauge.sweeps.table import Table


def written(folder, grid, *cells):
    """The dataset and the CSV rows that these cells' measures give."""
    netcdf, text = folder / "sweep.nc", io.BytesIO()
    with Table(grid, folder) as table:
        for point, cell in enumerate(cells):
            table.add(point, {name: measure.to_dict() for name, measure in cell.items()})
        variables = dict(table.variables())
    with netcdf.open("w+b") as file:
        write_netcdf(file, variables.items(), {})
    write_csv(text, grid, variables)
    rows = list(csv.DictReader(io.StringIO(text.getvalue().decode("utf-8-sig"))))
    return xarray.load_dataset(netcdf, engine="h5netcdf"), rows


def test_lists_are_padded_and_keep_their_kinds_and_errors(tmp_path):
    data, rows = written(
        tmp_path,
        Grid({"k": [1, 2, 3]}),
        {
            "a": Measure([1, None], "exact", 0.5, ("lag",)),
            "roles": Measure(["x"], "exact", dims=("lag",)),
            "ragged": Measure([[1], [2, 3]], "bound", dims=("unit", "place")),
            "loss": Measure(0.25, "exact"),
        },
        {
            "a": Measure([3, 4, 5], "estimate", [0.1, 0.2, None], ("lag",)),
            "ragged": Measure(None, "bound"),
            "loss": Measure(0.5, "estimate", 0.01),
        },
        {},
    )
    assert data["a"].dims == ("k", "lag")
    assert_array_equal(data["a"], [[1, nan, nan], [3, 4, 5], [nan] * 3])
    assert_array_equal(data["a_error"][1], [0.1, 0.2, nan])
    assert_array_equal(data["ragged"][0], [[1, nan], [2, 3]])
    assert data["roles"][0].values.tolist() == ["x", "", ""]
    assert (data["loss"].kind, data["ragged"].kind) == ("estimate", "bound")
    assert [(row["loss"], row["loss_error"], row["loss_kind"]) for row in rows] == [
        ("0.25", "", "exact"),
        ("0.5", "0.01", "estimate"),
        ("", "", ""),
    ]


def test_names_and_axes_that_clash_are_all_kept(tmp_path):
    data, _ = written(
        tmp_path,
        Grid({"neurons": [1, 2]}),
        {"neurons": Measure(7, "exact"), "a": Measure([1], "exact", dims=("neurons",))},
        {"a": Measure([[2]], "exact", dims=("lag", "input"))},
    )
    assert {name: item.dims[1:] for name, item in data.items()} == {
        "measured_neurons": (),
        "a": ("neurons_index",),
        "a_by_lag_input": ("lag", "input"),
    }


@pytest.mark.parametrize("text", ["=A1", "+1", "-x", "@a", "\t1", " =1", "007", "1-2", "TRUE"])
def test_text_that_a_spreadsheet_would_change_is_marked(text):
    assert field(text) == f"'{text}"


def test_csv_keeps_every_digit_and_any_text(tmp_path):
    note, number = 'ρ, "quoted"\nand more', -np.pi / 3
    cell = {"note": Measure(note, "exact"), "x": Measure(number, "exact")}
    _, (row,) = written(tmp_path, Grid({"bias": [True]}), cell)
    assert (row["bias"], row["note"], float(row["x"])) == ("true", note, number)


def test_a_write_that_the_system_refuses_is_an_error_and_not_a_crash(tmp_path):
    program = """
import resource, sys, numpy
from glassgauge.core import LabelledArray
from glassgauge.sweeps.export import write_netcdf
resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))
array = LabelledArray(numpy.ones(900), ("k",), "exact")
try:
    write_netcdf(open("sweep.nc", "w+b"), ((f"v{n}", array) for n in range(50)), {})
except OSError:
    sys.exit(3)
"""
    assert subprocess.run([sys.executable, "-B", "-c", program], cwd=tmp_path).returncode == 3
