"""`train bytes` as people write it in torch: `nn.RNN` on one-hot inputs. It needs no glassgauge.

Run as `peer_bytes.py TEXT START.npz`, it is the whole default command, and prints its bits.
"""

import math
import sys

import numpy as np
import torch
from torch.nn.functional import cross_entropy

SCORED, WINDOW = 2**16, 50
ONE_HOT = torch.eye(256)


def trained(text, start, rule, rate, batch, epochs=1):
    layer, head = torch.nn.RNN(256, len(start["b_h"])), torch.nn.Linear(len(start["b_h"]), 256)
    layer.bias_hh_l0.requires_grad_(False).zero_()
    weights = [layer.weight_hh_l0, layer.weight_ih_l0, layer.bias_ih_l0, head.weight, head.bias]
    for weight, name in zip(weights, ("W_h", "W_x", "b_h", "W_y", "b_y"), strict=True):
        weight.data.copy_(torch.tensor(start[name]))
    optimiser = rule(weights, lr=rate, fused=True)
    ids, stretch = torch.tensor(text).long(), (len(text) - 1) // batch
    streams = ids.unfold(0, stretch + 1, stretch)[:batch].T
    for _ in range(epochs):
        state = None
        for first in range(0, stretch, WINDOW):
            tokens = streams[first : first + WINDOW + 1]
            states, state = layer(ONE_HOT[tokens[:-1]], state)
            loss = cross_entropy(head(states).flatten(0, 1), tokens[1:].flatten(), reduction="sum")
            optimiser.zero_grad()
            (loss / batch).backward()
            torch.nn.utils.clip_grad_norm_(weights, 5.0)
            optimiser.step()
            state = state.detach()
    return layer, head


@torch.inference_mode()
def bits(layer, head, text):
    ids, state, nats = torch.tensor(text).long(), None, 0.0
    for first in range(0, len(ids) - 1, 1024):
        tokens = ids[first : first + 1025]
        states, state = layer(ONE_HOT[tokens[:-1]], state)
        nats += cross_entropy(head(states), tokens[1:], reduction="sum").item()
    return nats / (len(ids) - 1) / math.log(2)


if __name__ == "__main__":
    whole = np.fromfile(sys.argv[1], np.uint8)
    network = trained(whole[:-SCORED], np.load(sys.argv[2]), torch.optim.Adam, 0.002, batch=16)
    print(bits(*network, whole[:SCORED]), bits(*network, whole[-SCORED:]))
