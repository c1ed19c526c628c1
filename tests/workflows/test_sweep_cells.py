import numpy as np

from support import cli_error
from sweep_support import sweep_inline


def test_tracking_does_not_change_what_a_name_means(tmp_path):
    (tmp_path / "text").write_bytes(b"hello world, " * 600)
    fixed = {"data": str(tmp_path / "text"), "hidden": 4}
    table = sweep_inline({"run": "bytes", "fixed": fixed, "grid": {"track": [0, 1]}}).to_xarray()
    assert np.isfinite(table["train_mean_r2"]).values.tolist() == [False, True]
    for name in (name for name in table if name.startswith("factors_") or name == "mean_r2"):
        assert len(set(np.isfinite(table[name]).values.tolist())) == 1, name


def test_a_long_curve_is_thinned_and_the_specs_seed_is_recorded():
    fixed = {"models": 2, "steps": 4200, "delay": 1, "length": 3, "readout": "linear", "seed": 5}
    result = sweep_inline({"run": "delay", "fixed": fixed, "grid": {"record_every": [1]}})
    steps = result.to_xarray()["recorded_step"].values[0]
    assert (len(steps), steps[0], steps[-1]) == (4096, 0, 4200)
    assert result.inputs["seed"] == 5


def test_the_command_will_not_run_a_grid_only_to_drop_it(tmp_path):
    (tmp_path / "spec.toml").write_text('run = "toy"\n[grid]\nseed = [0]')
    assert "Give --out DIR" in cli_error("sweep", tmp_path / "spec.toml")
