import json
import os
import zipfile

import h5py
import numpy as np
import pytest

from glassgauge import InputError
from glassgauge.core.notices import level_of
from glassgauge.io import frameworks
from glassgauge.io.checkpoint import read_checkpoint
from support import reference_file

os.environ["KERAS_BACKEND"] = "torch"
keras = pytest.importorskip("keras")
layers = keras.layers

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")

WHOLE = ("m.keras", "m.h5", "live")
WEIGHTS = ("m.weights.h5", "m.hdf5")
X = np.random.default_rng(0).standard_normal((2, 6, 3)).astype(np.float32)
IDS = np.random.default_rng(0).integers(1, 7, (2, 6))


def read(source, **options):
    return frameworks.build(read_checkpoint(source), **options)


def randomised(model):
    """Keras starts its biases at 0, which would hide a mistake in reading them."""
    rng = np.random.default_rng(1)
    model.set_weights([0.5 * rng.standard_normal(w.shape) for w in model.get_weights()])
    return model


def chain(*stack, shape=(None, 3)):
    return randomised(keras.Sequential([keras.Input(shape), *stack]))


def saved(model, folder, name):
    path = folder / name
    if name == "m.weights.h5":
        model.save_weights(path)
    elif name == "m.hdf5":  # What save_weights wrote in Keras 2.
        model.save(folder / "whole.h5")
        with h5py.File(folder / "whole.h5") as whole, h5py.File(path, "w") as file:
            file.attrs.update(whole["model_weights"].attrs)
            for key, group in whole["model_weights"].items():
                whole.copy(group, file, key)
    elif name != "live":
        model.save(path)
    return model if name == "live" else path


def assert_same(ours, model, x=X):
    np.testing.assert_allclose(ours, model(x).detach().numpy(), atol=1e-5, rtol=0)


def every_step(kind, units=4, **options):
    return getattr(layers, kind)(units, return_sequences=True, **options)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("SimpleRNN", {}),
        ("GRU", {"reset_after": True}),
        ("GRU", {"reset_after": False}),
        ("GRU", {"use_bias": False}),
        ("LSTM", {}),
        ("LSTM", {"use_bias": False}),
    ],
)
def test_each_layer_computes_what_keras_does_from_each_kind_of_file(tmp_path, kind, options):
    model = chain(every_step(kind, **options), layers.Dropout(0.5), layers.Dense(2))
    for name in (*WHOLE, *WEIGHTS):
        reading = read(saved(model, tmp_path, name))
        assert_same(reading.model.outputs(X), model)
        assert bool(reading.warnings) == (name in WEIGHTS)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("SimpleRNN", {"activation": "relu"}),
        ("SimpleRNN", {"activation": None}),
        ("GRU", {"recurrent_activation": "hard_sigmoid", "reset_after": False, "use_bias": False}),
        ("LSTM", {"recurrent_activation": "hard_sigmoid", "activation": "sigmoid"}),
    ],
)
def test_recorded_activations_are_used(tmp_path, kind, options):
    model = chain(every_step(kind, **options), layers.Dense(2), layers.Activation("sigmoid"))
    for name in WHOLE:
        assert_same(read(saved(model, tmp_path, name)).model.outputs(X), model)


def test_an_embedding_and_a_mixed_stack_are_put_in_order(tmp_path):
    x = ids = keras.Input((None,), dtype="int32")
    stack = [every_step("LSTM", 5), every_step("GRU", 4), every_step("LSTM", 6, name="top")]
    for layer in (layers.Embedding(7, 3), *stack, layers.TimeDistributed(layers.Dense(2))):
        x = layer(x)
    model = randomised(keras.Model(ids, x))
    for name in (*WHOLE, *WEIGHTS):
        ours = read(saved(model, tmp_path, name)).model
        assert_same(ours.outputs(ours.embed(IDS)), model, IDS)


def test_a_generic_layer_of_stacked_cells_is_read(tmp_path):
    cells = [layers.LSTMCell(4), layers.GRUCell(4), layers.SimpleRNNCell(4), layers.LSTMCell(4)]
    model = chain(layers.RNN(cells, return_sequences=True))
    for name in WHOLE:
        assert_same(read(saved(model, tmp_path, name)).model.states(X), model)


@pytest.mark.parametrize("name", ["m.h5", "m.hdf5"])
def test_hard_sigmoid_has_the_slope_of_the_keras_that_wrote_the_file(tmp_path, name):
    path = saved(chain(every_step("LSTM", recurrent_activation="hard_sigmoid")), tmp_path, name)
    with h5py.File(path, "a") as file:
        file.attrs["keras_version"] = "2.2.4"

    def keras_2(z):
        return keras.ops.clip(0.2 * z + 0.5, 0, 1)

    assert_same(read(path).model.states(X), chain(every_step("LSTM", recurrent_activation=keras_2)))


@pytest.mark.parametrize(
    ("version", "gates", "level"),
    [
        ("2.1.6-tf", "hard-sigmoid-5", "assumption"),
        ("2.2.4", "hard-sigmoid-5", "assumption"),
        ("2.2.4-tf", "sigmoid", "caution"),
        ("2.3.0-tf", "sigmoid", "assumption"),
    ],
)
def test_weights_alone_get_the_gates_of_the_release_that_wrote_them(
    tmp_path, version, gates, level
):
    function = keras.ops.sigmoid if gates == "sigmoid" else lambda z: (0.2 * z + 0.5).clip(0, 1)
    with h5py.File(path := saved(chain(every_step("LSTM")), tmp_path, "m.hdf5"), "a") as file:
        file.attrs["keras_version"] = version
    reading = read(path)
    assert_same(reading.model.states(X), chain(every_step("LSTM", recurrent_activation=function)))
    assert [level_of(w) for w in reading.warnings if "gates' activation" in w] == [level]


def test_one_shard_of_weights_is_not_taken_for_the_network(tmp_path):
    if tuple(map(int, keras.__version__.split(".")[:2])) < (3, 10):
        pytest.skip("needs a Keras that saves shards")
    model = chain(every_step("GRU"), every_step("GRU"))
    model.save_weights(tmp_path / "m.weights.json", max_shard_size=5e-7)
    files = list(tmp_path.iterdir())
    assert len(files) > 2
    for path in files:
        with pytest.raises(InputError, match="saved in shards"):
            read(path)


def test_the_wiring_is_read_as_keras_2_wrote_it(tmp_path):
    x = keras.Input((None, 3))
    model = randomised(keras.Model(x, layers.Dense(2)(every_step("GRU")(x))))
    with h5py.File(path := saved(model, tmp_path, "m.h5"), "a") as file:
        config = json.loads(file.attrs["model_config"]) | {"class_name": "Model"}
        entries = config["config"]["layers"]
        for number, entry in enumerate(entries[1:]):
            entry["inbound_nodes"] = [[[entries[number]["name"], 0, 0, {}]]]
        file.attrs.update(model_config=json.dumps(config), keras_version="2.4.0")
    assert_same(read(path).model.outputs(X), model)


@pytest.mark.parametrize(("kind", "gates"), [("LSTM", 4), ("GRU", 3)])
def test_the_cudnn_layout_is_read(tmp_path, kind, gates):
    model = chain(every_step(kind))
    kernel, recurrent, bias = model.get_weights()
    weights = {
        "r/kernel:0": np.hstack([k.T.reshape(k.shape) for k in np.hsplit(kernel, gates)]),
        "r/recurrent_kernel:0": np.hstack([k.T for k in np.hsplit(recurrent, gates)]),
        "r/bias:0": bias.ravel() if kind == "GRU" else np.concatenate([bias - 1, bias * 0 + 1]),
    }
    with h5py.File(tmp_path / "m.hdf5", "w") as file:
        file.attrs.update(layer_names=[b"r"], keras_version="2.1.5")
        file.create_group("r").update(weights)
        file["r"].attrs["weight_names"] = list(weights)
    reading = read(tmp_path / "m.hdf5")
    assert_same(reading.model.states(X), model)
    assert "cuDNN" in " ".join(reading.warnings)


def test_textgenrnn_matches_its_reference_states():
    expected = json.loads(reference_file("rnn/expected.json").read_text())[
        "textgenrnn_weights.hdf5"
    ]
    vocabulary = json.loads(reference_file("rnn/textgenrnn_vocab.json").read_text("utf-8"))
    reading = read(reference_file("rnn/textgenrnn_weights.hdf5"))
    ids = np.array([[vocabulary[character] for character in expected["input"]]])
    last = reading.model.whole_states(reading.model.embed(ids))[0, -1]
    np.testing.assert_allclose(last[:4], expected["layer_1_last_state_first_4"], atol=1e-6)
    np.testing.assert_allclose(last[256:260], expected["layer_2_last_state_first_4"], atol=1e-6)
    assert any("attention" in warning and "not run" in warning for warning in reading.warnings)


def test_softmax_is_left_out_with_a_warning(tmp_path):
    model = chain(every_step("GRU"), layers.Dense(3, activation="softmax"))
    reading = read(saved(model, tmp_path, "m.keras"))
    odds = np.exp(reading.model.outputs(X))
    assert_same(odds / odds.sum(-1, keepdims=True), model)
    assert "logits" in reading.warnings[0]


@pytest.mark.parametrize("name", [*WHOLE, *WEIGHTS])
def test_a_deeper_head_is_named_and_the_layers_still_run(tmp_path, name):
    model = chain(every_step("GRU"), layers.Dense(5, activation="relu"), layers.Dense(1))
    reading = read(saved(model, tmp_path, name))
    assert_same(reading.model.states(X), model.layers[0])
    assert reading.model.output_size == 0
    assert any("Dense" in warning and "not run" in warning for warning in reading.warnings)


def test_weights_alone_take_an_activation_and_masks_are_warned_of(tmp_path):
    model = chain(every_step("SimpleRNN", activation="relu"))
    path = saved(model, tmp_path, "m.weights.h5")
    assert "assumed tanh" in " ".join(read(path).warnings)
    assert_same(read(path, activation="relu").model.states(X), model)
    ids = keras.Input((None,), dtype="int32")
    masked = keras.Model(ids, layers.GRU(2)(layers.Embedding(7, 3, mask_zero=True)(ids)))
    assert "masked steps" in read(saved(masked, tmp_path, "m.keras")).warnings[0]


@pytest.mark.parametrize(
    ("stack", "cause", "files"),
    [
        (lambda: [layers.Bidirectional(layers.LSTM(2))], "Bidirectional", WHOLE + WEIGHTS),
        (lambda: [layers.LSTM(2, go_backwards=True)], "go_backwards", WHOLE),
        (lambda: [layers.GRU(2, activation="elu")], "elu", WHOLE),
        (lambda: [layers.Rescaling(2.0), layers.GRU(2)], "escaling", WHOLE + WEIGHTS),
        (lambda: [layers.Dense(5), layers.GRU(2)], "Dense", WHOLE + WEIGHTS),
        (lambda: [every_step("GRU"), layers.Dense(4), layers.GRU(4)], "Dense", WHOLE + WEIGHTS),
        (lambda: [every_step("GRU"), layers.ReLU(), layers.GRU(2)], "re_lu", WHOLE + WEIGHTS),
        (lambda: [layers.LayerNormalization(), layers.GRU(2)], "layer_norm", WHOLE + WEIGHTS),
        (lambda: [every_step("GRU", 3), layers.LSTM(3)], "order of gru, lstm", WEIGHTS[:1]),
        (lambda: [layers.Dense(2)], "no SimpleRNN, GRU or LSTM", WHOLE + WEIGHTS),
    ],
)
def test_what_would_compute_something_else_is_refused_by_name(tmp_path, stack, cause, files):
    model = chain(*stack())
    for name in files:
        with pytest.raises(InputError, match=cause):
            read(saved(model, tmp_path, name))


def test_wiring_that_is_not_a_chain_is_refused(tmp_path):
    x, start, shared = keras.Input((None, 3)), keras.Input((3,)), every_step("GRU", 3)
    models = {
        "initial state": keras.Model([x, start], layers.GRU(3)(x, initial_state=start)),
        "side by side": keras.Model(x, layers.GRU(2)(x) + layers.GRU(2)(x)),
        "Multiply": keras.Model(x, layers.GRU(2)(x * 2)),
        "second call": keras.Model(x, shared(shared(x))),
        "training=True": keras.Model(x, layers.GRU(2)(layers.Dropout(0.5)(x, training=True))),
    }
    for cause, model in models.items():
        with pytest.raises(InputError, match=cause):
            read(saved(model, tmp_path, "m.keras"))
    for name in WEIGHTS:
        with pytest.raises(InputError, match="several inputs"):
            read(saved(models["initial state"], tmp_path, name))


def test_a_lambda_is_refused_without_being_run(tmp_path):
    marker = str(tmp_path / "ran")
    toucher = layers.Lambda(lambda x: open(marker, "w").close() or x, output_shape=(None, 3))  # noqa: PTH123
    path = saved(chain(toucher, layers.GRU(2)), tmp_path, "m.keras")
    (tmp_path / "ran").unlink(missing_ok=True)
    with pytest.raises(InputError, match="Lambda"):
        read(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("part", ["config.json", "model.weights.h5", "m.keras", "m.h5", *WEIGHTS])
def test_a_damaged_file_loads_or_gives_our_own_error(tmp_path, monkeypatch, part):
    monkeypatch.setattr("glassgauge.io.formats.isolation.PATIENCE_SECONDS", 2)
    model = chain(layers.Embedding(7, 3), every_step("GRU"), layers.Dense(2), shape=(None,))
    path, members = saved(model, tmp_path, part if part[1] == "." else "m.keras"), {}
    if part[1] != ".":  # Damage inside an archive, under a checksum that fits it.
        with zipfile.ZipFile(path) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
    content, rng, refused = members.get(part) or path.read_bytes(), np.random.default_rng(0), 0
    for _ in range(40):
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[rng.choice(np.flatnonzero(damaged), 2)] = rng.integers(128, size=2)
        if members:
            with zipfile.ZipFile(path, "w") as archive:
                for name, member in (members | {part: damaged.tobytes()}).items():
                    archive.writestr(name, member)
        else:
            path.write_bytes(damaged.tobytes())
        try:
            read(path)
        except InputError:
            refused += 1
    assert refused > 5


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_precision_is_read_exactly(tmp_path, dtype):
    model = chain(every_step("SimpleRNN", dtype=dtype, recurrent_initializer="zeros"))
    ours = read(saved(model, tmp_path, "m.keras")).model
    np.testing.assert_array_equal(ours.layer.W_h.T, model.get_weights()[1].astype(np.float64))
