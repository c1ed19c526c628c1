import sys

import numpy as np
import pytest
import torch

from glassgauge import InputError
from glassgauge.io import frameworks
from glassgauge.io.checkpoint import read_checkpoint

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
node = onnx.helper.make_node

pytestmark = pytest.mark.filterwarnings(
    "ignore:::torch", "ignore::UserWarning", "ignore::DeprecationWarning", "ignore::FutureWarning"
)

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
X = np.random.default_rng(0).standard_normal((6, 2, 3)).astype(np.float32)  # Time comes first.


def read(path):
    return frameworks.build(read_checkpoint(path))


def run(path, **inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options).run(None, inputs)[0]


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=1e-5, rtol=0)


def noise(*shape):
    return (0.5 * np.random.default_rng(shape).standard_normal(shape)).astype(np.float32)


def written(folder, op, nodes, *, inputs=None, **tensors):
    """A graph from x to y, with the weights W, R and B of a layer of 3 units."""
    rows = 3 * GATES[op]
    weights = {"W": noise(1, rows, 3), "R": noise(rows, 3)[None], "B": noise(1, 2 * rows)}
    value = onnx.helper.make_tensor_value_info
    graph = onnx.helper.make_graph(
        nodes,
        "model",
        [value(name, 1, shape) for name, shape in {"x": ["t", "b", 3], **(inputs or {})}.items()],
        [value("y", 1, None)],
        [onnx.numpy_helper.from_array(np.asarray(t), n) for n, t in (weights | tensors).items()],
    )
    opsets = [onnx.helper.make_opsetid("", 17)]
    onnx.save(onnx.helper.make_model(graph, opset_imports=opsets, ir_version=9), folder / "m.onnx")
    return folder / "m.onnx"


def layer(op, *more, x="x", y="y", **attributes):
    return node(op, [x, "W", "R", "B", *more], [y], hidden_size=3, **attributes)


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("RNN", {}),
        ("RNN", {"activations": ["Relu"]}),
        ("RNN", {"activations": ["Affine"], "activation_alpha": [1.0], "activation_beta": [0.0]}),
        ("GRU", {}),
        ("GRU", {"linear_before_reset": 1}),
        ("GRU", {"activations": ["HardSigmoid", "Relu"]}),
        ("LSTM", {}),
        ("LSTM", {"activations": ["HardSigmoid", "Tanh", "Tanh"], "activation_alpha": [1 / 6]}),
    ],
)
def test_each_node_computes_what_onnxruntime_does(tmp_path, op, attributes):
    path = written(tmp_path, op, [layer(op, **attributes)])
    reading = read(path)
    assert_close(reading.model.states(X.swapaxes(0, 1)).swapaxes(0, 1), run(path, x=X)[:, 0])
    assert reading.warnings == []


def test_the_batch_first_layout_stacks(tmp_path):
    def stacked(layout):
        squeeze = node("Squeeze", ["a", "axes"], ["b"])
        nodes = [layer("GRU", y="a", layout=layout), squeeze, layer("GRU", x="b", layout=layout)]
        return written(tmp_path, "GRU", nodes, axes=[1 + layout])

    expected = run(stacked(0), x=X)[:, 0]  # onnxruntime runs only the time-first layout.
    assert_close(read(stacked(1)).model.states(X.swapaxes(0, 1)).swapaxes(0, 1), expected)


class Network(torch.nn.Module):
    def __init__(self, kind, take, **options):
        super().__init__()
        torch.manual_seed(0)
        self.embedding = torch.nn.Embedding(7, 3)
        self.core = getattr(torch.nn, kind)(3, 4, 2, batch_first=True, **options)
        self.head, self.take = torch.nn.Linear(4, 2), take

    def forward(self, ids):
        states, last = self.core(self.embedding(ids))
        taken = {"all": lambda: states, "last": lambda: states[:, -1], "final": lambda: last[-1]}
        return self.head(taken[self.take]())


@pytest.mark.parametrize(
    ("kind", "take", "options", "export"),
    [
        ("LSTM", "all", {}, {"dynamic_axes": {"ids": {0: "batch", 1: "time"}}}),
        ("LSTM", "last", {"bias": False}, {"opset_version": 11}),
        ("GRU", "final", {"dropout": 0.5}, {"dynamic_axes": {"ids": {0: "batch"}}}),
        ("GRU", "all", {}, {"do_constant_folding": False}),
        ("RNN", "last", {"nonlinearity": "relu"}, {}),
        ("LSTM", "all", {}, {"dynamo": True}),
    ],
)
def test_a_torch_export_computes_what_onnxruntime_does(tmp_path, kind, take, options, export):
    if export.get("dynamo"):
        pytest.importorskip("onnxscript")
    ids, path = np.random.default_rng(0).integers(7, size=(2, 5)), tmp_path / "m.onnx"
    settings = {"dynamo": False, "input_names": ["ids"], "verbose": False} | export
    torch.onnx.export(Network(kind, take, **options).eval(), (torch.tensor(ids),), path, **settings)
    reading = read(path)
    outputs = reading.model.outputs(reading.model.embed(ids))
    assert_close(outputs if take == "all" else outputs[:, -1], run(path, ids=ids))
    assert reading.warnings == []


def test_an_initial_state_that_is_an_input_is_assumed_zero(tmp_path):
    path = written(tmp_path, "GRU", [layer("GRU", "", "h")], inputs={"h": [1, "b", 3]})
    reading, expected = read(path), run(path, x=X, h=np.zeros((1, 2, 3), np.float32))
    assert_close(reading.model.states(X.swapaxes(0, 1)).swapaxes(0, 1), expected[:, 0])
    assert reading.warnings == ["The graph takes its initial state as an input; assumed 0."]


def test_a_head_runs_if_it_is_linear_and_is_named_if_not(tmp_path):
    def headed(*ops):
        nodes = [layer("GRU", y="0"), node("MatMul", ["0", "V"], ["1"])]
        for n, (op, *more) in enumerate(ops, 1):
            nodes.append(node(op, [str(n), *more], ["y" if n == len(ops) else str(n + 1)]))
        return written(tmp_path, "GRU", nodes, V=noise(3, 3), c=noise(3))

    path = headed(("Add", "c"), ("Sigmoid",))
    assert_close(read(path).model.outputs(X.swapaxes(0, 1)).swapaxes(0, 1), run(path, x=X)[:, 0])
    assert "logits" in read(headed(("Softmax",))).warnings[0]
    for ops in ([("Erf",)], [("Relu",), ("MatMul", "V")], [("Relu",), ("Add", "c")]):
        reading = read(headed(*ops))
        assert reading.model.output_size == 0
        assert ops[0][0] in reading.warnings[0]
        assert "left unused: V" in reading.warnings[1]


def between(*middle):
    first = [layer("LSTM", y="a"), node("Squeeze", ["a", "one"], ["b"])]
    return [*first, *middle, layer("LSTM", x="c")]


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ([layer("LSTM", direction="reverse")], "reverse LSTM"),
        ([layer("LSTM", direction="bidirectional")], "bidirectional LSTM"),
        ([layer("LSTM", clip=1.0)], "clip"),
        ([layer("LSTM", input_forget=1)], "input_forget"),
        ([layer("LSTM", "", "", "", "P")], "peepholes"),
        ([layer("LSTM", "", "", "start")], "non-zero initial state"),
        ([layer("LSTM", "one")], "sequence_lens"),
        ([layer("LSTM", activations=["Sigmoid", "Elu", "Elu"])], "Elu"),
        ([layer("LSTM", activations=["Sigmoid", "Tanh", "Relu"])], "different activations"),
        ([layer("LSTM", activations=["HardSigmoid"] * 3, activation_alpha=[0.3])], "HardSigmoid"),
        ([node("Mul", ["x", "V"], ["a"]), layer("LSTM", x="a")], "Mul"),
        ([layer("LSTM", y="a"), layer("LSTM")], "side by side"),
        ([node("Slice", ["x", "one", "far"], ["h"]), layer("LSTM", "", "h")], "computed initial"),
        (between(node("Relu", ["b"], ["c"])), "Relu"),
        (between(node("MatMul", ["b", "V"], ["c"])), "MatMul"),
        (between(node("Add", ["b", "x"], ["c"])), "Add"),
        (between(node("Transpose", ["b"], ["c"], perm=[1, 0, 2])), "Transpose"),
        (between(node("Reshape", ["b", "swapped"], ["c"])), "Reshape"),
        (between(node("Slice", ["b", "zero", "far"], ["c"])), "Slice"),
        (between(node("Dropout", ["b", "", "yes"], ["c"])), "Dropout"),
        (between(node("Identity", ["b"], ["c"], domain="mine")), "mine.Identity"),
        ([node("Relu", ["x"], ["y"])], "no RNN, GRU or LSTM node, only Relu"),
    ],
)
def test_what_would_compute_something_else_is_refused_by_name(tmp_path, nodes, cause):
    indices = {"zero": [0], "one": [1], "far": [100], "swapped": [3, -1, 3], "yes": True}
    weights = {"P": noise(1, 9), "start": noise(1, 2, 3), "V": noise(3, 3)}
    with pytest.raises(InputError, match=cause):
        read(written(tmp_path, "LSTM", nodes, **indices, **weights))


def test_external_data_is_read_only_from_beside_the_model(tmp_path):
    (folder := tmp_path / "model").mkdir()
    path = written(folder, "GRU", [layer("GRU")])
    expected = read(path).model.layer.W_h
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="w", size_threshold=0)
    np.testing.assert_array_equal(read(path).model.layer.W_h, expected)
    (folder / "w").rename(tmp_path / "w")
    with pytest.raises(InputError, match="missing"):
        read(path)
    (folder / "link").symlink_to(tmp_path / "w")
    for location in ("../w", str(tmp_path / "w"), "link"):
        model = onnx.load(path, load_external_data=False)
        model.graph.initializer[0].external_data[0].value = location
        path.write_bytes(model.SerializeToString())
        with pytest.raises(InputError, match="never followed"):
            read(path)


def test_huge_declared_shapes_are_refused(tmp_path):
    zeros = [node("ConstantOfShape", ["shape"], ["h"]), layer("GRU", "", "h")]
    for options in ({"shape": [1, 10**12, 3]}, {"inputs": {"x": [10**6, 10**5, 3]}}):
        with pytest.raises(InputError, match="--raise-limits"):
            read(written(tmp_path, "GRU", zeros, **options))


def test_a_missing_extra_is_explained(tmp_path, monkeypatch):
    path = written(tmp_path, "GRU", [layer("GRU")])
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(InputError, match='pip install "onnx>='):
        read(path)


def test_a_damaged_file_loads_or_gives_our_own_error(tmp_path):
    path, ids = tmp_path / "m.onnx", torch.zeros(2, 5, dtype=torch.long)
    torch.onnx.export(Network("LSTM", "last").eval(), (ids,), path, dynamo=False)
    content, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    for _ in range(300):
        damaged = bytearray(content)
        damaged[rng.integers(len(content))] = rng.integers(256)
        path.write_bytes(damaged[: rng.choice([len(content), rng.integers(1, len(content))])])
        try:
            read(path)
        except InputError:
            refused += 1
    assert 150 < refused < 300


def test_a_recurrent_node_inside_a_branch_is_given_as_the_cause(tmp_path):
    result = onnx.helper.make_tensor_value_info("z", 1, None)
    branch = onnx.helper.make_graph([layer("LSTM", y="z")], "branch", [], [result])
    choice = node("If", ["flag"], ["y"], then_branch=branch, else_branch=branch)
    path = written(tmp_path, "LSTM", [choice], flag=True)
    assert run(path, x=X).any()
    with pytest.raises(InputError, match="Its LSTM node lies inside its If node"):
        read(path)
