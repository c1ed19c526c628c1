"""The proof for any network, and the bound on its forward pass."""

from dataclasses import replace

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from glassgauge import InputError, load_model
from glassgauge.modadd import certify, integrator
from glassgauge.modadd.certificate import features
from glassgauge.modadd.certificate.balls import Affine, Arithmetic, Ball
from glassgauge.modadd.certificate.forward import forward_of
from glassgauge.modadd.fourier import wave_basis
from glassgauge.modadd.proofs import describe_proofs
from glassgauge.models import ModaddMlp, ModaddTransformer
from glassgauge.models.layers import NONLINEARITIES, activate, attend, normalise
from modadd_support import all_logits, lens_state, margins_of, mlp_state, weights_of, with_weights
from support import reference_file

P = 11
KINDS = {
    "learned attention": {},
    "part learned": {"attention": 0.5, "causal": False},
    "gelu": {"activation": "gelu", "attention": "uniform"},
    "gelu-tanh": {"activation": "gelu-tanh"},
    "square": {"activation": "square"},
    "layer norm": {"normalisation": "layer"},
    "rms norm": {"normalisation": "rms"},
    "two layers": {"layers": 2},
    "three normalised layers": {"layers": 3, "normalisation": "layer", "activation": "gelu"},
}


def adding_transformer(layers=1, **settings):
    """Its last MLP is an integrator on the waves that attention brings. All else is small noise."""
    ks, n, d, rng = np.array([1, 3, 4]), 16, 16, np.random.default_rng(0)
    basis, ideal = wave_basis(ks, P).reshape(6, P), integrator(P, ks, n)

    def noise(*shape):
        return rng.normal(0, 0.01, shape)

    w = {"embed.W_E": noise(P + 1, d), "pos_embed.W_pos": noise(3, d), "unembed.W_U": noise(d, P)}
    for number in range(layers):
        block = {f"attn.W_{part}": 12 * noise(2, d, 8) for part in "QK"}
        block |= {"attn.W_V": noise(2, d, 8), "attn.W_O": noise(2, 8, d), "attn.b_O": noise(d)}
        block |= {"mlp.W_in": noise(d, 3 * n), "mlp.W_out": noise(3 * n, d) / 9}
        block |= {"mlp.b_in": noise(3 * n), "mlp.b_out": noise(d)}
        w |= {f"blocks.{number}.{name}": array for name, array in block.items()}
    last = f"blocks.{layers - 1}"
    w["embed.W_E"][:P, :6] += basis.T
    w["embed.W_E"][P, 12:14] += 1, -1
    w[f"{last}.attn.W_V"][0] += np.eye(d, 8)
    w[f"{last}.attn.W_O"][0] += np.eye(8, d)
    w[f"{last}.mlp.W_in"][:6] += 6 * basis @ ideal.A / P
    w[f"{last}.mlp.W_out"][:, 6:12] += 2 * ideal.O @ basis.T / P
    w["unembed.W_U"][6:12] += basis
    return ModaddTransformer(w, modulus=P, equals_token=P, **settings)


def adding_mlp(activation, layers):
    ideal = integrator(P, [1, 2, 3, 4, 5], 8)
    w = {"embed.weight": np.eye(P), "l1.weight": ideal.A.T, "unembed.weight": ideal.O.T}
    if layers == 2:
        w["l2.weight"] = np.eye(40)
    return ModaddMlp(w, modulus=P, activation=activation)


NETWORKS = {kind: adding_transformer(**settings) for kind, settings in KINDS.items()}
NETWORKS |= {"square mlp": adding_mlp("square", 1), "deep mlp": adding_mlp("relu", 2)}


def assert_sound(model):
    """Returns the certificate and the true accuracy."""
    true, proof = margins_of(all_logits(model)), certify(model, every_method=True)
    assert (proof.margins <= true).all()
    assert max(tried.accuracy for tried in proof.proofs) == proof.accuracy <= (true > 0).mean()
    return proof, (true > 0).mean()


def shaken(model, rng, size):
    return with_weights(model, lambda w: w + rng.normal(0, size * w.std(), w.shape))


@pytest.mark.parametrize("kind", NETWORKS)
def test_sound_up_to_and_past_where_accuracy_breaks(kind):
    rng = np.random.default_rng(0)
    sizes = (0, 0.1, 0.2, 0.35, 0.6, 3)
    proofs, true = zip(*(assert_sound(shaken(NETWORKS[kind], rng, s)) for s in sizes), strict=True)
    assert (
        max(tried.accuracy for tried in proofs[0].proofs if tried.size <= 3) > 0.7 * true[0] > 0.4
    )
    assert any(0.25 < share < 0.95 for share in true)
    assert true[-1] < 0.25


@settings(max_examples=30)
@given(st.sampled_from(sorted(NETWORKS)), st.integers(0, 2**32), st.floats(-2, 0.3))
def test_sound_with_noise_on_one_weight(kind, seed, exponent):
    model, rng = NETWORKS[kind], np.random.default_rng(seed)
    name = rng.choice(sorted(model.weights))
    noise = 10**exponent * rng.standard_normal(model.weights[name].shape)
    assert_sound(replace(model, weights=model.weights | {name: model.weights[name] + noise}))


@settings(max_examples=25)
@given(
    st.integers(0, 2**32),
    st.integers(2, 12),
    st.integers(1, 2),
    st.sampled_from(NONLINEARITIES),
    st.sampled_from([("", "none"), ("w", "rms"), ("wb", "layer"), ("", "layer")]),
    st.sampled_from(["learned", "uniform", 0.0, 0.3]),
    st.booleans(),
    st.booleans(),
)
def test_sound_on_random_networks(seed, p, layers, activation, norm, attention, equals, mlp):
    weights = weights_of(lens_state(seed, p, layers=layers, norm=norm[0], tokens=2 * p + 1))
    last = f"blocks.{layers - 1}.mlp"
    weights = {name: w / 2 for name, w in weights.items() if mlp or not name.startswith(last)}
    settings = {"attention": attention, "activation": activation, "normalisation": norm[1]}
    tokens = {"equals_token": 2 * p} if equals else {"y_offset": p, "causal": False}
    assert_sound(ModaddTransformer(weights, modulus=p, **settings, **tokens))
    weights = mlp_state(seed, p, layers=layers, concatenate=equals, shared=mlp)
    assert_sound(ModaddMlp(weights, modulus=p, activation=activation))


def exact_logits(model, x, y):
    """A transformer with LayerNorm, learned attention and GeLU, in 60 digits."""
    w = {name: np.vectorize(mpmath.mpf)(array) for name, array in model.weights.items()}

    def norm(name, v):
        v = v - v.sum() / len(v)
        return v / mpmath.sqrt(v @ v / len(v) + model.epsilon) * w[f"{name}.w"] + w[f"{name}.b"]

    stream = w["embed.W_E"][[x, y, model.equals_token]] + w["pos_embed.W_pos"]
    for b in ("blocks.0", "blocks.1"):
        normed = np.array([norm(f"{b}.ln1", row) for row in stream])
        q, k, v = (normed @ w[f"{b}.attn.W_{n}"] + w[f"{b}.attn.b_{n}"][:, None] for n in "QKV")
        scores = np.vectorize(mpmath.exp)(q @ k.mT / mpmath.sqrt(3)) * np.tri(3, dtype=int)
        heads = scores / scores.sum(2, keepdims=True) @ v @ w[f"{b}.attn.W_O"]
        stream = stream + heads.sum(0) + w[f"{b}.attn.b_O"]
        normed = np.array([norm(f"{b}.ln2", row) for row in stream])
        u = normed @ w[f"{b}.mlp.W_in"] + w[f"{b}.mlp.b_in"]
        hidden = u * np.vectorize(mpmath.ncdf)(u)
        stream = stream + hidden @ w[f"{b}.mlp.W_out"] + w[f"{b}.mlp.b_out"]
    return norm("ln_final", stream[-1]) @ w["unembed.W_U"] + w["unembed.b_U"]


@pytest.mark.parametrize("offset", [0, 1e3])
def test_rounding_is_allowed_for(offset):
    # With p = 3 there is no residual. LayerNorm takes the offset away, and three digits with it.
    w = weights_of(lens_state(1, 3, layers=2, norm="wb"))
    w["embed.W_E"] = w["embed.W_E"] + offset
    model = ModaddTransformer(
        w, modulus=3, equals_token=3, normalisation="layer", activation="gelu"
    )
    with mpmath.workdps(60):
        exact = np.array([[exact_logits(model, x, y) for y in range(3)] for x in range(3)])
        room = (margins_of(exact) - certify(model).margins).astype(float)
    assert 0 < room.min() < room.max() < (1 if offset else 1e-5)


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.floats(-4, 1), st.floats(-2, 1))
def test_each_layer_keeps_every_point_of_a_ball_inside_the_next(seed, log_radius, log_size):
    rng, maths = np.random.default_rng(seed), Arithmetic()

    def drawn():
        """A ball, and a point on its surface."""
        centre, step = rng.standard_normal((2, 300, 3, 2))
        step *= 10**log_radius / np.linalg.norm(step, axis=2, keepdims=True)
        ball = Ball(10**log_size * centre, np.full((300, 3), 10**log_radius * (1 + 1e-9)))
        return ball, ball.centre + step

    (a, u), (b, v), (c, w) = drawn(), drawn(), drawn()
    layer, gain = Affine(rng.standard_normal((2, 5)), np.ones(5)), rng.standard_normal(2)
    visible, by_head = np.tri(3), [np.moveaxis(part, 2, 1)[..., None] for part in (u, v, w)]
    pattern, doubt = maths.softmax_pattern(a, b, 2, visible)
    heads = np.moveaxis(attend(*by_head, visible, 1, 0 * visible)[0][..., 0], 1, 2)
    images = [(maths.activate(a, name), activate(name, u)[0]) for name in NONLINEARITIES] + [
        (maths.add(a, b), u + v),
        (maths.affine(a, layer), u @ layer.matrix + 1),
        (maths.scale(a, gain, gain), u * gain + gain),
        (maths.centred(a), u - u.mean(2, keepdims=True)),
        (maths.divided(a, a, 1e-3), normalise(1, 0, 1e-3, False, u)[0]),
        (maths.divided(a, b, 1e-3), u / np.sqrt(np.mean(v**2, 2, keepdims=True) + 1e-3)),
        (maths.joined([a, b]), np.concatenate([u, v], 2)),
        (maths.mixed(c, 2, pattern, doubt), heads),
    ]
    for ball, point in images:
        assert (np.linalg.norm(point - ball.centre, axis=2) <= ball.radius).all()


@pytest.mark.parametrize("scale", [0, 1e-200, 1e-100, 1, 1e15])
def test_the_stretch_is_a_little_above_the_spectral_norm(scale):
    matrix = scale * np.random.default_rng(0).standard_normal((9, 20))
    assert (
        0 <= Affine(matrix, np.zeros(20)).stretch - np.linalg.norm(matrix, 2) < 2 * scale + 1e-140
    )


def test_own_frequencies_prove_what_as_many_shared_ones_cannot():
    proof = certify(NETWORKS["deep mlp"], every_method=True)
    first = {tried.method: tried.accuracy for tried in proof.proofs if tried.size == 1}
    assert first["own frequencies"] == 1 > first["shared frequencies"]


def test_the_cost_holds_the_forward_pass():
    model, maths = NETWORKS["two layers"], Arithmetic()
    forward_of(model).features(np.array([0]), np.array([0]), maths)
    # Block 0 at 3 positions: O and the MLP. Block 1: K and V at 3, and Q, O and W_in at 1.
    products = 3 * (16 * 16 + 2 * 16 * 48) + 8 * 16 * 16 + 16 * 48
    assert products < maths.on_centres < 1.2 * products
    assert min(tried.cost for tried in certify(model).proofs) > 1


def test_features_that_are_too_many_to_keep_give_the_same_bounds(monkeypatch):
    model = shaken(NETWORKS["layer norm"], np.random.default_rng(0), 0.3)
    kept = certify(model, every_method=True)
    monkeypatch.setattr(features, "MOST_KEPT", 0)
    monkeypatch.setattr(features, "_VALUES_IN_A_BLOCK", 1)
    again = certify(model, every_method=True)
    np.testing.assert_allclose(again.margins, kept.margins, atol=1e-7)
    assert again.best.cost > 1.2 * kept.best.cost


def test_a_forward_pass_of_its_own_is_refused():
    class Negated(ModaddMlp):
        def logits(self, x, y):
            return -super().logits(x, y)

    with pytest.raises(InputError, match="forward pass of its own"):
        certify(Negated(NETWORKS["square mlp"].weights, modulus=P, activation="square"))


def test_the_result_says_why_a_proof_is_missing_or_weak():
    weights = {name: 3 * w for name, w in weights_of(lens_state(0, layers=6)).items()}
    deep = describe_proofs(ModaddTransformer(weights, modulus=7))
    assert not deep.measures
    assert "rounding" in deep.warnings[0]
    assert "--exhaustive" in describe_proofs(NETWORKS["gelu"], enumerated=False).warnings[0]
    untrained = ModaddTransformer(weights_of(lens_state(0, 23)), modulus=23)
    assert "explains little" in describe_proofs(untrained).warnings[0]
    assert not describe_proofs(NETWORKS["gelu"]).warnings


@pytest.mark.parametrize(
    ("path", "most"),
    [("modadd/model_l8k1hzciux.pt", 3), ("modadd/model_h9m153uuh9.pt", 2)],
)
def test_published_transformers_are_proved_from_a_few_frequencies(path, most):
    pytest.importorskip("torch")
    model = load_model(reference_file(path))
    proof, _ = assert_sound(model)
    assert proof.curve[most - 1] == 1


def test_a_one_hot_mlp_is_proved_from_one_frequency_a_neuron():
    pytest.importorskip("torch")
    model = load_model(reference_file("grokking/run/40000.pth"), modulus=23, activation="relu")
    proof, true = assert_sound(model)
    assert next(p for p in proof.proofs if p.method == "own frequencies").accuracy == true > 0.99
