"""Networks as an outsider would write them, and the source that instruments get from each."""

import numpy as np
import torch
from torch import nn

from glassgauge.data.series import Series
from glassgauge.data.tokens import Tokens
from glassgauge.workflows.explain.given import GivenModel
from glassgauge.workflows.explain.networks import open_network
from glassgauge.workflows.explain.options import DataOptions, NetworkOptions
from glassgauge.workflows.explain.sequences import GivenData
from support import recorded


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def tensor(array):
    return torch.as_tensor(array, dtype=torch.float32 if array.dtype.kind == "f" else torch.long)


def on_data(model, data, **options):
    """The network as it is opened for that data, and its studied site (sequences, time, units)."""
    given = GivenData(DataOptions(data))
    network = open_network(GivenModel.of(model), NetworkOptions(**options), given)
    sequences = Tokens.of(data) if data.dtype.kind == "i" else Series.of(data)
    return network, recorded(network.source, sequences).reshape(*data.shape[:2], -1)


class Leaky(nn.Module):
    """A leak around a stock cell, which its weights don't show."""

    def __init__(self, returns="outputs", leak=0.1):
        super().__init__()
        self.cell, self.head = nn.RNNCell(2, 6), nn.Linear(6, 2)
        self.returns, self.leak = returns, leak

    def states(self, x):
        h, states = x.new_zeros(len(x), 6), []
        for t in range(x.shape[1]):
            h = (1 - self.leak) * h + self.leak * self.cell(x[:, t], h)
            states.append(h)
        return torch.stack(states, 1)

    def forward(self, x):
        h = self.states(x)
        if self.returns == "last":
            return self.head(h[:, -1])
        return h if self.returns == "states" else self.head(h)
