import csv
import json

import numpy as np
import pytest

import glassgauge
from compare_support import SERIES, column, compare, save_units, tanh_rnn
from glassgauge import InputError, modadd, plots
from glassgauge.workflows.command_result import CommandResult
from support import reference_file, run_cli
from sweep_support import Inline


@pytest.fixture
def without_figures(monkeypatch):
    monkeypatch.setattr(CommandResult, "to_html", lambda _: "<!doctype html> · glassgauge</title>")


def titles(result):
    return [panel.title for section in result.page().sections for panel in section.panels]


def counts(result):
    return [result.value(f"models_{what}") for what in ("computed", "reused", "failed")]


def test_the_grokking_run_matches_its_expected_values():
    expected = json.loads(reference_file("grokking/expected.json").read_text())["run"]
    pairs = reference_file("grokking/train_pairs.npy")
    result = compare(reference_file("grokking/run"), train_pairs=pairs)
    assert result.value("steps") == expected.pop("steps")
    assert (result.to_xarray()["progress_frequencies"] == expected.pop("frequencies")).all()
    for name, values in expected.items():
        assert result.value(f"{name}_per_model") == pytest.approx(values, abs=1e-6)
    story = ["Accuracy", "Cross-entropy", "Share proved right", "Mean error of the output phase"]
    assert [title.partition(" (")[0] for title in titles(result)[:4]] == story


def test_the_command_writes_a_report_a_table_and_a_result_that_opens(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_units(tmp_path / "run", {1000: 0.9, 400: 0.5, 2000: 0.7})
    (tmp_path / "run" / "step_600.npz").write_bytes(b"PK cut off")
    ran = run_cli("compare", "run", "--no-influence", "--threads", 1, "--out", "out")
    assert ran.exit_code == 0
    assert "Could not be analysed: 600" in " ".join(ran.stdout.split())
    result = glassgauge.load_result("out")
    assert result.value("model_status") == ["ok", "failed", "ok", "ok"]
    assert any("step_600.npz" in caution for caution in result.page().cautions)
    curves = result.to_xarray()["capacity_per_lag"]
    assert curves["training_step"].values.tolist() == [400, 600, 1000, 2000]
    assert curves.sel(model="1000", lag=3) == pytest.approx((1 - 0.9**2) * 0.9**6)
    assert curves.sel(model="600").isnull().all()
    with (tmp_path / "out" / "compare.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [(row["step"], row["spectral_radius"]) for row in rows][:3] == [
        ("400", "0.5"),
        ("600", ""),
        ("1000", "0.9"),
    ]
    assert "Memory capacity, by lag (exact)" in (tmp_path / "out" / "report.html").read_text(
        "utf-8"
    )


def test_only_what_is_new_or_altered_is_analysed_again(tmp_path, without_figures):
    run, options = (
        save_units(tmp_path / "run", {1: 0.1, 2: 0.2, 3: 0.3, 4: 0.4}),
        {"influence": False},
    )
    options["out"] = run / "compared"

    def interrupt(stage, done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        compare(run, progress=interrupt, threads=1, **options)
    assert counts(compare(run, **options)) == [2, 2, 0]
    assert counts(compare(run, executor=Inline(pytest.fail), **options)) == [0, 4, 0]
    result = compare(save_units(run, {2: 0.25, 5: 0.5}), **options)
    assert counts(result) == [2, 3, 0]
    assert result.value("spectral_radius_per_model") == [0.1, 0.25, 0.3, 0.4, 0.5]
    assert counts(compare(run, seed=1, **options)) == [5, 0, 0]


def test_altered_data_is_not_taken_for_the_old(tmp_path, without_figures):
    run, totals = save_units(tmp_path / "run", {1: 0.1, 2: 0.5}), []
    for series in (SERIES, SERIES.cumsum()):
        np.save(run / "data.npy", series)
        result = compare(run, data=run / "data.npy", influence=False, out=tmp_path / "out")
        totals.append(result.value("capacity_total_per_model")[0])
    assert totals[1] > 2 * totals[0]


@pytest.mark.parametrize("name", ["compare.csv", "report.html", "analyses/sweep.json"])
def test_a_file_of_the_user_is_left_alone(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="--out another folder"):
        compare(save_units(tmp_path / "run", {1: 0.1, 2: 0.2}), out=tmp_path, force=True)
    assert (tmp_path / name).read_text() == "mine"


def test_a_table_of_the_user_is_left_alone_beside_stored_analyses(tmp_path, without_figures):
    run = save_units(tmp_path / "run", {1: 0.1, 2: 0.2})
    compare(run, influence=False, out=tmp_path)
    (tmp_path / "compare.csv").write_text("model,my notes")
    with pytest.raises(InputError, match="never replaced"):
        compare(run, influence=False, out=tmp_path)


def test_models_of_other_sizes_and_kinds_and_one_that_diverged():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    models = [{"W_h": [[1.5]], "W_x": [1.0]}, tanh_rnn(), torch.nn.GRU(1, 3)]
    models.append({"W_h": [[np.nan]], "W_x": [1.0]})
    result = compare(models, labels=["=wild", "tanh", "<b>gru", "nan"], data=SERIES)
    assert result.value("model_status") == ["diverged", "ok", "ok", "diverged"]
    assert result.page().finding.endswith("Diverged: =wild, nan.")
    assert any(warning.endswith("try an earlier checkpoint.") for warning in result.warnings)
    assert column(result, "from")["capacity_total"] == "tanh"
    assert column(result, "basis")["capacity_total"] == "paired"
    alone = glassgauge.explain(tanh_rnn(), data=SERIES, influence=False).measures["capacity_total"]
    assert result.value("capacity_total_per_model")[1] == pytest.approx(
        alone.value, abs=alone.error
    )
    legend = plots.plot_comparison_curves(result, of="capacity_per_lag").get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["tanh", "<b>gru"]


def test_progress_losses_are_at_the_last_frequencies_and_cost_no_new_analysis(
    tmp_path, without_figures
):
    networks = [modadd.integrator(7, kept, 8) for kept in ([3], [1], [2])]
    options = {"train_pairs": [(1, 2), (3, 4), (0, 6)], "out": tmp_path}
    compare(networks[:2], labels=[0, 1], **options)
    result = compare(networks, labels=[0, 1, 2], **options)
    assert counts(result) == [1, 2, 0]
    for name in ("restricted_cross_entropy", "excluded_cross_entropy"):
        each = [
            modadd.analyse(network, train_pairs=options["train_pairs"], progress_frequencies=[2])
            for network in networks
        ]
        assert result.value(f"{name}_per_model") == pytest.approx([x.value(name) for x in each])
    rivals = compare(networks[1:], labels=["one", "two"], **options)
    assert rivals.arrays["progress_frequencies"].values.tolist() == [[1], [2]]


def test_an_untrained_checkpoint_is_scored_on_the_operation_of_the_last():
    subtracting = np.eye(5)[(np.arange(5)[:, None] - np.arange(5)) % 5]
    noise = np.random.default_rng(0).standard_normal((5, 5, 5))
    models = [lambda x, y, table=table: table[x, y] for table in (noise, subtracting)]
    result = compare(models, labels=[0, 10], modulus=5)
    assert result.value("operation_per_model") == ["subtract", "subtract"]
    right = np.mean(noise.argmax(axis=2) == subtracting.argmax(axis=2))
    assert result.value("accuracy_per_model") == pytest.approx([right, 1])


def test_a_trainer_folder_and_stored_results(tmp_path, without_figures):
    pytest.importorskip("torch")
    sizes = {"modulus": 5, "width": 4, "neurons": 4, "epochs": 2, "checkpoint_every": 1}
    trained = glassgauge.train_modadd(**sizes, out=tmp_path / "run")
    result = compare(tmp_path / "run")
    assert (result.inputs["series"], result.value("steps")) == ("epoch", [1, 2])
    loss = result.value("train_cross_entropy_per_model")[-1]
    assert loss == pytest.approx(trained.value("train_cross_entropy"), rel=1e-4)
    glassgauge.explain(trained.model, out=tmp_path / "stored")
    same = compare([tmp_path / "run", tmp_path / "stored", trained])
    assert same.value("models") == ["run", "stored", "model 2"]
    assert set(same.value("compared_verdict")) == {"same"}


def test_one_network_does_not_change_because_its_curve_was_cut_short():
    rng = np.random.default_rng(0)
    model = {"W_h": 0.99 * np.linalg.qr(rng.standard_normal((30, 30)))[0], "W_x": np.ones(30)}
    options = {"data": rng.standard_normal(6_000), "influence": False}
    whole, cut = (glassgauge.explain_memory(model, washout=w, **options) for w in (0, 4_500))
    assert whole.value("capacity_total") > 1.5 * cut.value("capacity_total")
    assert not compare([whole, cut]).value("changed")


def test_every_layer_of_every_model():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    models = [torch.nn.RNN(1, 2, num_layers=2).state_dict() for _ in range(2)]
    result = compare(models, data=SERIES, layer="all", activation="tanh", influence=False)
    found = result.to_xarray()
    assert found["site_capacity"].dims == ("model", "site", "capacity_lag")
    assert found["lyapunov_exponent_per_site"].sel(site="layer1").shape == (2,)
    assert column(result, "basis")["capacity_per_site"] == "paired"
    assert "Memory capacity, by site (estimate)" in titles(result)


def test_own_code_opens_each_file(tmp_path):
    (tmp_path / "load.py").write_text(
        "def network(path):\n    return {'W_h': [[float(open(path).read())]], 'W_x': [1.0]}\n"
    )
    for step in (2, 10):
        (tmp_path / f"gain{step}.txt").write_text(str(step / 20))
    result = compare(tmp_path, code=f"{tmp_path / 'load.py'}:network", influence=False)
    assert result.value("spectral_radius_per_model") == [0.1, 0.5]


def test_a_change_that_is_undone_by_the_last_checkpoint_is_still_found(tmp_path):
    result = compare(save_units(tmp_path, {1: 0.5, 2: 0.9, 3: 0.5}), influence=False)
    assert column(result, "to")["spectral_radius"] == "2"
    assert "Memory window (steps) goes from 7 at step 1 to 44 at 2" in result.page().finding


def test_a_long_series_is_drawn_with_few_marks_and_labels():
    one = glassgauge.explain({"W_h": [[0.5]], "W_x": [1.0]}, influence=False)
    result = compare([one] * 45, labels=range(45))
    assert plots.plot_comparison(result, of="memory_window").lines[0].get_marker() == "None"
    assert len(plots.plot_comparison_curves(result, of="capacity_per_lag").lines) == 8
    assert len(plots.plot_comparison_map(result, of="capacity_per_lag").get_yticks()) == 15


def test_onnx_files_that_differ_only_in_the_weights_beside_them(tmp_path, without_figures):
    onnx = pytest.importorskip("onnx")
    make = onnx.helper

    def export(name, gain):
        weights = {"W": 1.0, "R": gain}
        tensors = [
            onnx.numpy_helper.from_array(np.full((1, 1, 1), x), n) for n, x in weights.items()
        ]
        ends = [[make.make_tensor_value_info(n, onnx.TensorProto.DOUBLE, [9, 1, 1])] for n in "XY"]
        nodes = [make.make_node("RNN", ["X", "W", "R"], ["Y"], hidden_size=1)]
        path = tmp_path / name / "net.onnx"
        path.parent.mkdir(exist_ok=True)
        path.with_name("weights").unlink(missing_ok=True)
        model = make.make_model(make.make_graph(nodes, "net", *ends, tensors))
        onnx.save(model, path, save_as_external_data=True, location="weights", size_threshold=0)
        return path

    options = {"data": SERIES, "instrument": "memory", "influence": False, "out": tmp_path / "out"}
    for gain in (0.5, 0.75):
        result = compare([export("a", 0.25), export("b", gain)], **options)
        assert result.value("spectral_radius_per_model") == [0.25, gain]
    assert counts(result) == [1, 1, 0]


def test_models_in_shards(tmp_path):
    for gain in (0.25, 0.5):
        np.savez(tmp_path / f"g{gain}-00001-of-00002.npz", W_x=[1.0])
        np.savez(tmp_path / f"g{gain}-00002-of-00002.npz", W_h=[[gain]])
    result = compare(sorted(tmp_path.glob("*-00001-*")), influence=False)
    assert result.value("spectral_radius_per_model") == [0.25, 0.5]


def test_own_code_may_make_other_networks_of_equal_files(tmp_path):
    (tmp_path / "load.py").write_text(
        "def network(path):\n    return {'W_h': [[int(str(path)[-5]) / 10]], 'W_x': [1.0]}\n"
    )
    for step in (2, 5):
        (tmp_path / f"config{step}.txt").write_text("the same")
    result = compare(tmp_path, code=f"{tmp_path / 'load.py'}:network", influence=False)
    assert result.value("spectral_radius_per_model") == [0.2, 0.5]


def test_a_checkpoint_that_blew_up_does_not_become_the_story(tmp_path):
    result = compare(save_units(tmp_path, {1: 0.5, 2: 0.9, 3: 1e9}), influence=False)
    assert result.value("model_status") == ["ok", "ok", "diverged"]
    assert result.value("spectral_radius_per_model") == [0.5, 0.9, None]
    assert set(result.value("compared_to")) == {"2"}
