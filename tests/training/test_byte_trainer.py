import numpy as np
import pytest

from factor_support import words
from glassgauge.training.byte_recipe import ByteRecipe
from glassgauge.training.byte_trainer import ByteTrainer

torch = pytest.importorskip("torch")


def test_a_step_of_sgd_follows_the_numerical_gradient():
    text = np.frombuffer(words(0, 21), np.uint8)
    recipe = ByteRecipe(hidden=3, optimizer="sgd", batch=2, window=10, lr=0.1, clip=1e6)
    start = recipe.initial_model(0)
    trainer = ByteTrainer(text, recipe, start, torch.device("cpu"))
    trainer.advance()

    def loss(W_h):
        model = type(start)(W_h, start.W_x, start.W_y, activation="tanh")
        logits = model.outputs(np.eye(256)[text[:20].reshape(2, 10)]).reshape(20, 256)
        return (np.log(np.exp(logits).sum(axis=1)) - logits[np.arange(20), text[1:]]).sum() / 2

    nudges = 1e-5 * np.eye(9).reshape(9, 3, 3)
    slope = np.array([loss(start.W_h + d) - loss(start.W_h - d) for d in nudges]) / 2e-5
    np.testing.assert_allclose((start.W_h - trainer.model().W_h).ravel(), 0.1 * slope, atol=1e-6)
    assert (trainer.steps, trainer.bytes_seen) == (1, 20)


@pytest.mark.parametrize(
    ("init", "std"), [("xavier", 1 / 8), ("gaussian", 0.1), ("uniform", 0.072)]
)
def test_starting_scales(init, std):
    model = ByteRecipe(hidden=64, init=init, input_std=2.0).initial_model(0)
    assert (model.W_h.std(), model.W_x.std()) == pytest.approx((std, 2), rel=0.04)
