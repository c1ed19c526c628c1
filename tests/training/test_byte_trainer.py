import itertools
from dataclasses import replace

import numba
import numpy as np
import pytest

from factor_support import words
from glassgauge import InputError
from glassgauge.core import exponential
from glassgauge.models import Rnn
from glassgauge.training.byte_recipe import PRESETS, WEIGHT_NAMES, ByteRecipe
from glassgauge.training.byte_steps import kernels
from glassgauge.training.byte_steps.product import product
from glassgauge.training.byte_trainer import ByteTrainer, weights_of

TEXT = np.frombuffer(words(0, 200), np.uint8)


@pytest.fixture
def device():
    return pytest.importorskip("torch").device("cpu")


def with_biases(recipe):
    rng, drawn = np.random.default_rng(0), recipe.initial_model(0)
    biases = rng.standard_normal(recipe.hidden), rng.standard_normal(256)
    return Rnn(drawn.W_h, drawn.W_x, drawn.W_y, *biases, activation="tanh")


def advanced(trainer, steps):
    for _ in range(steps):
        trainer.advance()
    return trainer


def nats(model, inputs, targets):
    logits = model.outputs(np.eye(256)[inputs]).reshape(-1, 256)
    return (np.log(np.exp(logits).sum(axis=1)) - logits[np.arange(len(logits)), targets]).sum()


def assert_close(found, expected, share):
    """Each array, to within a share of its largest entry."""
    assert found.keys() == expected.keys()
    for name, array in expected.items():
        assert (found[name].shape, found[name].dtype) == (array.shape, array.dtype), name
        assert np.abs(found[name] - array).max() <= share * np.abs(array).max(), name


def test_a_step_of_sgd_follows_the_numerical_gradient():
    text = TEXT[:21]
    recipe = ByteRecipe(hidden=3, optimizer="sgd", batch=2, window=10, lr=0.1, clip=1e6)
    start = recipe.initial_model(0)
    trainer = advanced(ByteTrainer(text, recipe, start), 1)

    def loss(W_h):
        model = Rnn(W_h, start.W_x, start.W_y, activation="tanh")
        return nats(model, text[:20].reshape(2, 10), text[1:]) / 2

    nudges = 1e-5 * np.eye(9).reshape(9, 3, 3)
    slope = np.array([loss(start.W_h + d) - loss(start.W_h - d) for d in nudges]) / 2e-5
    np.testing.assert_allclose((start.W_h - trainer.model().W_h).ravel(), 0.1 * slope, atol=1e-6)
    assert (trainer.steps, trainer.bytes_seen) == (1, 20)


@pytest.mark.parametrize(
    ("hidden", "batch", "window"), [(1, 1, 1), (1, 3, 7), (19, 1, 50), (37, 5, 9), (128, 16, 50)]
)
def test_every_gradient_is_torchs(device, hidden, batch, window):
    """At this rate, the step is the gradient to float32's last digits."""
    recipe = ByteRecipe(hidden, "sgd", batch=batch, window=window, lr=1e4, clip=1e6, input_std=1)
    start = with_biases(recipe)
    ours, theirs = (advanced(ByteTrainer(TEXT, recipe, start, on), 1) for on in (None, device))
    assert_close(ours.capture(), theirs.capture(), 1e-5)


@pytest.mark.parametrize("clip", [0.5, 1e6])
@pytest.mark.parametrize("optimizer", ["sgd", "adam", "adamw"])
def test_each_optimiser_is_torchs_and_either_resumes_the_other(device, optimizer, clip):
    """Three epochs of five windows, the last of which is short."""
    recipe = ByteRecipe(9, optimizer, epochs=3, batch=4, window=11, schedule="cosine", clip=clip)
    recipe = replace(recipe, lr=0.01, min_lr=0.003, weight_decay=0.3)
    start = with_biases(recipe)
    halves = [advanced(ByteTrainer(TEXT, recipe, start, on), 7) for on in (None, device)]
    swapped = [ByteTrainer(TEXT, recipe, start, on) for on in (device, None)]
    for trainer, half in zip(swapped, halves, strict=True):
        trainer.restore(half.capture())
    ours, theirs, *mixed = (advanced(trainer, 8).capture() for trainer in (*halves, *swapped))
    for state in (ours, *mixed):
        assert_close(state, theirs, 1e-4)


def test_a_state_that_torch_saved_before_its_first_step_is_resumed(device):
    recipe = ByteRecipe(hidden=2)
    resumed, whole = (ByteTrainer(TEXT, recipe, recipe.initial_model(0)) for _ in range(2))
    resumed.restore(ByteTrainer(TEXT, recipe, recipe.initial_model(0), device).capture())
    np.testing.assert_equal(advanced(resumed, 1).capture(), advanced(whole, 1).capture())


def test_exp_and_tanh_are_right_to_a_few_roundings():
    both = numba.njit(lambda xs: [(exponential.exp(x), exponential.tanh(x)) for x in xs])
    sizes = np.geomspace(1e-30, 60, 20_000)
    x = np.r_[-sizes, 0, sizes].astype(np.float32)
    wanted = np.c_[np.exp(x.astype(float)), np.tanh(x.astype(float))]
    np.testing.assert_allclose(both(x), wanted, rtol=3e-7)
    exp, tanh = np.transpose(both(np.float32([-np.inf, -1e30, 1e30, np.inf, np.nan])))
    np.testing.assert_array_equal(tanh, [-1, -1, 1, 1, np.nan])
    np.testing.assert_allclose(exp[[0, 1, 4]], [0, 0, np.nan], atol=1e-26)


@pytest.mark.parametrize("level", [-1e4, 0, 1e4])
def test_logits_of_any_size_and_sign_give_the_right_cost(level):
    logits = (level + 50 * np.random.default_rng(0).standard_normal(256)).astype(np.float32)
    slopes, costs = np.empty((256, 256), np.float32), np.empty(256, np.float32)
    nothing, targets = np.zeros((256, 1), np.float32), np.arange(256, dtype=np.uint8)
    kernels.predict(nothing.reshape(1, -1), logits, nothing, targets, 1.0, slopes, costs)
    wanted = np.logaddexp.reduce(logits.astype(float)) - logits
    np.testing.assert_allclose(costs, wanted, rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(slopes, np.exp(-wanted) - np.eye(256), atol=1e-6)


@pytest.mark.parametrize("columns", [5, 64, 192, 320])
def test_products_of_every_shape_and_layout_are_numpys(columns):
    rng = np.random.default_rng(0)
    for rows, depth in itertools.product([0, 1, 3, 4, 11, 16, 71], [1, 128, 129, 300]):
        left, right = (
            rng.standard_normal(s, np.float32) for s in ((rows, depth), (depth, columns))
        )
        for laid in (left, np.asfortranarray(left)):
            out = np.full((rows + 1, columns), np.nan, np.float32)
            product(laid, right, out[:rows])
            np.testing.assert_allclose(out[:rows], left.astype(float) @ right, atol=1e-4)
            assert np.isnan(out[rows]).all()


def test_an_overflowing_gradient_is_named_and_moves_nothing():
    # The states stay at 0, so each step back in time multiplies the gradient by W_h.
    recipe = ByteRecipe(hidden=4, batch=1, recurrent_std=1e3, input_std=0)
    trainer = ByteTrainer(TEXT, recipe, recipe.initial_model(0))
    before = weights_of(trainer.model())
    with pytest.raises(InputError, match="overflowed at step 0"):
        trainer.advance()
    np.testing.assert_equal(weights_of(trainer.model()), before)


def test_the_best_epoch_is_kept_through_an_interruption():
    recipe = ByteRecipe(hidden=8, optimizer="sgd", epochs=30, batch=1, lr=1.0, keep="best")
    trainer, ends = ByteTrainer(TEXT, recipe, recipe.initial_model(0)), []
    for _ in range(recipe.epochs):
        ends.append(advanced(trainer, 4).model())
        saved, trainer = trainer.capture(), ByteTrainer(TEXT, recipe, recipe.initial_model(0))
        trainer.restore(saved)
    best = np.argmin([nats(model, TEXT[None, :-1], TEXT[1:]) for model in ends])
    assert 0 < best < recipe.epochs - 1
    assert trainer.best.number == best + 1
    np.testing.assert_equal(weights_of(trainer.kept_model()), weights_of(ends[best]))


def test_the_memoriser_has_its_authors_start_and_floor():
    recipe = PRESETS["memoriser"]
    largest = [np.abs(getattr(recipe.initial_model(0), name)).max() for name in WEIGHT_NAMES]
    assert largest == pytest.approx([0.5 / 128, 0.5 / 128, 0, 0.5 / 128, 0], rel=1e-3)
    assert [recipe.rate_at(share) for share in (0, 0.5, 1)] == pytest.approx([0.01, 0.005, 1e-4])
    assert replace(recipe, lr=1e-5).rate_at(0) == 1e-5


@pytest.mark.parametrize(
    ("init", "std"), [("xavier", 1 / 8), ("gaussian", 0.1), ("uniform", 0.072)]
)
def test_starting_scales(init, std):
    model = ByteRecipe(hidden=64, init=init, input_std=2.0).initial_model(0)
    assert (model.W_h.std(), model.W_x.std()) == pytest.approx((std, 2), rel=0.04)
