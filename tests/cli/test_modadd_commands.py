import inspect
import json
import subprocess
import sys

import numpy as np
import pytest

import glassgauge
from glassgauge.modadd import integrator
from glassgauge.modadd.survey import MAX_ENUMERATED_MODULUS
from glassgauge.training.modadd_settings import ModaddSettings
from modadd_support import lens_state, waves_network, zhong_state
from support import cli_error, cli_json, run_cli


@pytest.fixture
def model(tmp_path):
    glassgauge.save_model(integrator(13, [1, 3, 4], 16), tmp_path / "pizza.safetensors")
    return tmp_path / "pizza.safetensors"


def defaults(function):
    parameters = inspect.signature(function).parameters
    return {name: item.default for name, item in parameters.items()}


def test_defaults_and_help_follow_the_instrument():
    options = defaults(glassgauge.train_modadd)
    assert defaults(ModaddSettings).items() <= options.items()
    assert f"{MAX_ENUMERATED_MODULUS}." in run_cli("modadd", "--help").stdout


def test_explain_runs_the_same_instrument(model):
    measures = cli_json("modadd", model)["measures"]
    assert measures["certified_accuracy"] == {"value": 1, "kind": "bound", "error": None}
    assert cli_json("explain", model)["measures"] == measures
    assert "This network is a pizza" in run_cli("explain", model).stdout


def test_the_limit_on_a_files_size_can_be_raised(model, monkeypatch):
    monkeypatch.setattr("glassgauge.io.checkpoint.MAX_FILE_BYTES", model.stat().st_size - 1)
    assert "--raise-limits FACTOR to 2" in cli_error("modadd", model)
    assert cli_json("modadd", model, "--raise-limits", 2)["measures"]["accuracy"]["value"] == 1


def test_the_finding_claims_the_integral_only_where_it_is_close():
    phases = np.append(2 * np.pi * np.arange(32) / 32, np.zeros(8))
    clustered = waves_network(23, np.repeat([2, 5], [32, 8]), phases, 2 * phases)
    assert "except at k = 5." in glassgauge.explain_modadd(clustered).page().finding
    coarse = glassgauge.explain_modadd(integrator(23, [2], 2), operation="add")
    assert "do not add up" in coarse.page().finding


def test_a_configs_source_is_never_run(tmp_path):
    np.savez(tmp_path / "m.npz", **zhong_state(lens_state(0, positions=2, tokens=7)))
    source = f"open({str(tmp_path / 'ran')!r}, 'w')"
    (tmp_path / "c.json").write_text(json.dumps({"C": 7, "attn_coeff": 0, "funcs": source}))
    record = cli_json("modadd", tmp_path / "m.npz", "--config", tmp_path / "c.json")
    assert (record["inputs"]["attention"], record["inputs"]["config"]) == (
        0,
        str(tmp_path / "c.json"),
    )
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--config", "nowhere.json"], "nowhere.json: No such file"),
        (["--modulus", "1"], "--modulus must be"),
        (["--activation", "swish"], "--activation must be one of"),
        (["--attention", "nan"], "--attention must be"),
    ],
)
def test_bad_options(model, arguments, message):
    assert message in cli_error("modadd", model, *arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--modulus", "1"], "--modulus must be"),
        (["--modulus", "4000"], "Lower --modulus"),
        (["--width", "30"], "multiple of --heads"),
        (["--attention", "fixed"], "constant, learned"),
        (["--train-fraction", "0"], "--train-fraction must be"),
        (["--checkpoint-every", "-1"], "--checkpoint-every must be"),
    ],
)
def test_bad_training_options_leave_nothing_behind(tmp_path, arguments, message):
    assert message in cli_error("train", "modadd", *arguments, "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_trained_model_is_read_with_nothing_assumed(tmp_path):
    pytest.importorskip("torch")
    small = ["--modulus", 6, "--width", 8, "--neurons", 8, "--epochs", 5]
    cli_json("train", "modadd", *small, "--attention", "learned", "--out", tmp_path)
    record = cli_json("modadd", tmp_path / "model.safetensors")
    assert (record["inputs"]["modulus"], record["inputs"]["attention"]) == (6, "learned")
    assert not any("assumed" in warning for warning in record["warnings"])


def test_without_torch_the_shipped_model_is_certified_and_training_says_what_to_install():
    script = (
        "import sys\n"
        "class NoTorch:\n"
        "    def find_spec(self, name, *_):\n"
        "        if name == 'torch': raise ModuleNotFoundError(name)\n"
        "sys.meta_path.insert(0, NoTorch())\n"
        "from glassgauge.workflows.demo.modadd import demo_modadd\n"
        "print(demo_modadd().value('certified_accuracy'))\n"
        "from glassgauge.workflows.demo.flipflop import demo_flipflop\n"
        "print(demo_flipflop().value('fixed_point_count'))\n"
        "from glassgauge.cli.main import app\n"
        "app(['train', 'modadd'])"
    )
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (ran.stdout, ran.returncode) == ("1.0\n27\n", 2), ran.stderr
    assert 'pip install "torch>=2.10"' in ran.stderr
