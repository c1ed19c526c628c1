"""A small torch network to save in many ways, and the comparison of what is read with it."""

import numpy as np
import torch
from torch import nn

from glassgauge.io import rnn
from glassgauge.io.models import as_checkpoint
from glassgauge.models import RecurrentStack


class Net(nn.Module):
    def __init__(self, kind=nn.RNN, **options):
        super().__init__()
        torch.manual_seed(0)
        self.rnn, self.fc = kind(2, 5, batch_first=True, **options), nn.Linear(5, 3)

    def forward(self, x):
        return self.fc(self.rnn(x)[0])


def read(source, **options):
    reading = rnn.build(as_checkpoint(source), **options)
    return RecurrentStack.of(reading.model), reading.warnings


def assert_computes(stack, module):
    x = np.random.default_rng(0).standard_normal((2, 7, 2)).astype(np.float32)
    ours = stack.outputs(x) if stack.output_size else stack.states(x)
    np.testing.assert_allclose(ours, module.eval()(torch.tensor(x)).detach(), atol=1e-5)
