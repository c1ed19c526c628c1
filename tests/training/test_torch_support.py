import numpy as np
import pytest

from glassgauge import InputError
from glassgauge.training.torch_support import capture, restore, torch_device

torch = pytest.importorskip("torch")


def test_threads_are_held_and_given_back_even_after_an_error():
    before, seen = torch.get_num_threads(), []

    def fail():
        with torch_device("cpu", before + 1) as device:
            seen.append((device.type, torch.get_num_threads()))
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    assert (seen, torch.get_num_threads()) == ([("cpu", before + 1)], before)


@pytest.mark.parametrize("name", ["gpu", "cuda:99", "meta", "", "xla"])
def test_a_device_that_does_not_work_is_refused(name):
    with pytest.raises(InputError, match="Try --device cpu"), torch_device(name, 1):
        pass


def test_a_restored_optimiser_goes_on_exactly_as_the_captured_one():
    def start():
        weights = {"a.b": torch.ones(3, requires_grad=True)}
        return weights, torch.optim.AdamW(weights.values(), lr=0.1)

    def advance(weights, optimiser):
        for _ in range(3):
            optimiser.zero_grad()
            (weights["a.b"] ** 3 * torch.arange(3)).sum().backward()
            optimiser.step()
        return weights["a.b"].detach().numpy().copy()

    first, second = start(), start()
    advance(*first)
    state = capture(*first) | {"epoch": np.array(3)}
    expected = advance(*first)  # This must not change what was captured.
    restore(state, *second)
    np.testing.assert_array_equal(advance(*second), expected)
