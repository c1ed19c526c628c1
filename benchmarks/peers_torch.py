"""The delay trainer in torch: one model as people write it, and a batch written for speed."""

import torch

from setting import BETAS, DELAY, DENSITY, EPSILON, LENGTH, LR, WEIGHT_DECAY


def draw(models):
    stretched = torch.rand(LENGTH, models) / DENSITY
    return torch.where(stretched < 1, stretched, 0)


def delayed(inputs):
    return torch.cat([torch.zeros_like(inputs[:DELAY]), inputs[:-DELAY]])


def adamw(weights):
    return torch.optim.AdamW(weights, LR, BETAS, EPSILON, WEIGHT_DECAY, fused=True)


def train_one(W_h, W_x, W_y, steps, draw=draw):
    """The first model alone, with autograd. nn.RNN has no linear activation, hence the loop."""
    weights = [torch.tensor(w[0], requires_grad=True) for w in (W_h, W_x, W_y)]
    W_h, W_x, W_y = weights
    optimiser = adamw(weights)
    for _ in range(steps):
        inputs = draw(1)[:, 0]
        state, states = torch.zeros_like(W_x), []
        for drive in torch.outer(inputs, W_x):
            state = torch.addmv(drive, W_h, state)
            states.append(state)
        loss = ((torch.stack(states) @ W_y).relu() - delayed(inputs)).square().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return [w.detach().numpy()[None] for w in weights]


@torch.no_grad()
def train_batched(W_h, W_x, W_y, steps, draw=draw):
    """Models on the last axis, in place, with a hand-written backward pass."""
    W_h, W_x, W_y = (torch.tensor(w).movedim(0, -1).contiguous() for w in (W_h, W_x, W_y))
    optimiser = adamw([W_h, W_x, W_y])
    columns, rows = W_h.unbind(1), W_h.unbind(0)
    for _ in range(steps):
        inputs = draw(W_x.shape[1])
        states = inputs[:, None] * W_x  # (time, unit, model)
        at = states.unbind()
        for t in range(1, LENGTH):
            for column, unit in zip(columns, at[t - 1].unbind(), strict=True):
                at[t].addcmul_(column, unit)
        outputs = (states * W_y).sum(1)
        d_outputs = torch.where(outputs > 0, outputs - delayed(inputs), 0) * (2 / LENGTH)
        d_states = d_outputs[:, None] * W_y
        at = d_states.unbind()
        for t in range(LENGTH - 2, -1, -1):
            for row, unit in zip(rows, at[t + 1].unbind(), strict=True):
                at[t].addcmul_(row, unit)
        W_h.grad = torch.stack([(d[:, None] * states[:-1]).sum(0) for d in d_states[1:].unbind(1)])
        W_x.grad = (d_states * inputs[:, None]).sum(0)
        W_y.grad = (states * d_outputs[:, None]).sum(0)
        optimiser.step()
    return [w.movedim(-1, 0).numpy() for w in (W_h, W_x, W_y)]
