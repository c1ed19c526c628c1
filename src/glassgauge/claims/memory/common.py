"""Hand-built networks that several of the thesis's claims use."""

import numpy as np
from numpy.typing import ArrayLike

from glassgauge.models import Rnn


def delay_line(response: ArrayLike, readout: str = "linear") -> Rnn:
    """The network whose impulse response is exactly this."""
    size = np.size(response)
    return Rnn(np.eye(size, k=-1), np.eye(size)[0], response, readout=readout)


def random_network(
    rng: np.random.Generator,
    radius: float,
    hidden: int = 2,
    *,
    activation: str = "linear",
    readout: str = "linear",
) -> Rnn:
    W_h = rng.standard_normal((hidden, hidden))
    W_h *= radius / np.abs(np.linalg.eigvals(W_h)).max()
    W_x, W_y = rng.standard_normal((2, hidden))
    return Rnn(W_h, W_x, W_y, activation=activation, readout=readout)
