"""Well-formed files whose weights are wrong: each loads and runs, or gives our own error."""

import numpy as np
import pytest
import torch
from torch import nn

from glassgauge import InputError
from glassgauge.io import rnn
from glassgauge.io.checkpoint import Checkpoint, read_checkpoint
from glassgauge.io.models import as_checkpoint
from glassgauge.models import RecurrentStack


def halves(**shapes):
    return Checkpoint({name: np.full(shape, 0.5) for name, shape in shapes.items()})


def from_torch():
    torch.manual_seed(0)
    parts = {"emb": nn.Embedding(5, 2), "r1": nn.GRU(2, 3), "r2": nn.LSTM(3, 3, 2)}
    return read_checkpoint(nn.ModuleDict(parts | {"head": nn.Linear(3, 5)}))


GOOD = {
    "torch": from_torch,
    "saved": lambda: as_checkpoint(rnn.build(from_torch()).model),
    "leaky": lambda: halves(W_h=(3, 3), W_x=(3, 2), leak=3, b_h=3, W_y=(2, 3), b_y=2),
    "gated": lambda: halves(W_h=(9, 3), W_x=(9, 2), b_x=9, b_h=9, embedding=(4, 2)),
    "diagonal": lambda: halves(W_h=3, W_x=(3, 2), W_y=(2, 3), D=2, b_h=3, b_y=2),
    "lru": lambda: halves(nu_log=3, theta_log=3, gamma_log=3, B=(3, 2), C=(2, 3), D=2),
    "s4d": lambda: halves(log_A_real=(2, 3), A_imag=(2, 3), log_dt=2, C=(2, 3, 2), D=2),
    "started": lambda: halves(W_h=(12, 3), W_x=(12, 2), W_y=(2, 3), b_h=12, h0=3, c0=3),
    "psychrnn": lambda: halves(
        W_rec=(3, 3),
        W_in=(3, 2),
        W_out=(2, 3),
        b_rec=3,
        b_out=2,
        alpha=1,
        init_state=(1, 3),
        Dale_rec=(3, 3),
        Dale_out=(3, 3),
        dale_ratio=1,
    ),
    "low rank": lambda: halves(m=(3, 1), n=(3, 1), wi=(2, 3), wo=(3, 2), si=2, h0=3, dt=1, tau=3),
    "ctrnn": lambda: halves(
        **{"input2h.weight": (3, 2), "h2h.weight": (3, 3), "h2h.bias": 3, "alpha": 3}
    ),
    "unknown": lambda: halves(w_hh=(3, 3), w_ih=(3, 2), emb=(4, 2), out=(2, 3), b=3),
}
MUTATIONS = [
    np.transpose,
    np.ravel,
    lambda w: w[:0],
    lambda w: w[..., :0],
    lambda w: w[1:],
    lambda w: w[..., :1],
    lambda w: w[None],
    lambda w: np.array(0.5),
    lambda w: w * 1j,
    lambda w: w * np.nan,
    lambda w: w * 1e6,
    lambda w: w > 0,
    lambda w: w.astype(str),
    None,
]


@pytest.mark.parametrize("layout", GOOD)
def test_any_one_wrong_weight_loads_or_gives_our_own_error(layout):
    good, refused = GOOD[layout](), 0
    for name, weights in good.tensors.items():
        for mutation in MUTATIONS:
            tensors = good.tensors | {name: mutation and mutation(weights)}
            kept = {key: tensor for key, tensor in tensors.items() if tensor is not None}
            try:
                stack = RecurrentStack.of(rnn.build(Checkpoint(kept, good.settings)).model)
            except InputError:
                refused += 1
            else:
                outputs = stack.outputs(np.zeros((1, 2, stack.input_size)))
                assert outputs.shape == (1, 2, stack.output_size)
    assert refused > 4 * len(good.tensors)
