import numpy as np
import pytest

from glassgauge import InputError, explain_memory, load_model

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(12, 2))
LRU = {name: RNG.normal(-1, 0.5, 3) for name in ("nu_log", "theta_log", "gamma_log")}
LRU |= {name: RNG.normal(size=(3, 2)) for name in ("B_re", "B_im")}
LRU |= {name: RNG.normal(size=(2, 3)) for name in ("C_re", "C_im")} | {"D": np.array([0.5, -2])}
POLES = np.exp(-np.exp(LRU["nu_log"]) + 1j * np.exp(LRU["theta_log"]))
B = (LRU["B_re"] + 1j * LRU["B_im"]) * np.exp(LRU["gamma_log"])[:, None]
C = LRU["C_re"] + 1j * LRU["C_im"]
PLAIN = {"W_h": POLES, "W_x": B, "W_y": C, "D": np.diag(LRU["D"])}
STATES = np.array([sum(POLES ** (t - s) * (B @ X[s]) for s in range(t + 1)) for t in range(12)])
OUTPUTS = (STATES @ C.T).real + LRU["D"] * X


@pytest.mark.parametrize("source", [LRU, {"block": LRU}, PLAIN, PLAIN | {"W_h": np.diag(POLES)}])
def test_an_lru_computes_its_complex_recurrence_and_skip_term(source):
    with pytest.warns(UserWarning, match="last 2 of the 8 units hold the current input"):
        model = load_model(source)
    np.testing.assert_allclose(model.outputs(X[None])[0], OUTPUTS, atol=1e-12)


def test_s4d_computes_the_convolution_with_its_kernel():
    log_dt, real, imaginary = np.array([-1.0, -2]), *RNG.normal(size=(2, 2, 3))
    pairs = RNG.normal(size=(2, 3, 2))
    kernel = {"log_dt": log_dt, "log_A_real": real, "A_imag": imaginary, "C": pairs}
    A = -np.exp(real) + 1j * imaginary
    dtA = A * np.exp(log_dt)[:, None]
    scaled = (pairs[..., 0] + 1j * pairs[..., 1]) * (np.exp(dtA) - 1) / A
    K = 2 * np.einsum("hn,hnl->hl", scaled, np.exp(dtA[..., None] * np.arange(12))).real
    expected = np.stack([np.convolve(K[h], X[:, h])[:12] for h in range(2)], 1) + LRU["D"] * X
    model = load_model({"s4": {"kernel": kernel, "D": LRU["D"]}})
    np.testing.assert_allclose(model.outputs(X[None])[0], expected, atol=1e-12)


@pytest.mark.parametrize(("poles", "units"), [(POLES, 6), ([0.2, 0.5, -0.7], 3)])
def test_a_diagonal_recurrence_gets_the_exact_theory(poles, units):
    total = explain_memory({"W_h": poles, "W_x": np.ones(3)}).measures["capacity_total"]
    assert (total.kind, total.value) == ("exact", pytest.approx(units))


def test_one_of_several_layers_is_chosen_and_its_skip_term_left_out():
    model = load_model({"a": LRU, "b": LRU | {"B_re": np.ones((3, 2))}}, map="layers=a,D=none")
    np.testing.assert_allclose(model.states(X[None])[0], np.hstack([STATES.real, STATES.imag]))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"a": LRU, "b": LRU}, "several diagonal layers.*--map layers=a"),
        (LRU | {"theta_log": np.ones(2)}, "theta_log has shape"),
        (LRU | {"D": np.ones(3)}, "D has shape"),
        (LRU | {"theta_log": np.full(3, 1e3)}, "NaN or infinite"),
        ({"nu_log": np.ones(3)}, "no theta_log"),
        (PLAIN | {"activation": "tanh"}, "must be linear"),
        (PLAIN | {"leak": 0.5}, "can't have leak"),
    ],
)
def test_what_does_not_fit_is_explained(source, message):
    with pytest.raises(InputError, match=message):
        load_model(source)
