"""The delay trainer in JAX, written for speed.

Both versions compile the whole run, draw inputs inside it, and carry a hand-written AdamW. They
use the xoshiro128++ that glassgauge does, which needs far fewer operations than JAX's Threefry.
The scans over time are not unrolled: that makes XLA repeat work, and is up to eight times slower.
"""

from functools import partial

import jax
import jax.numpy as jnp
from jax import lax

from setting import BETAS, DELAY, DENSITY, EPSILON, LENGTH, LR, WEIGHT_DECAY


def draw(stream):
    """One sparse uniform input for each stream."""
    a, b, c, d = stream
    total = a + d
    bits = ((total << 7) | (total >> 25)) + a
    c, d = c ^ a, d ^ b
    stretched = (bits >> 1).astype(jnp.int32).astype(jnp.float32) * (1 / (DENSITY * 2.0**31))
    stream = (a ^ d, b ^ c, c ^ (b << 9), (d << 11) | (d >> 21))
    return stream, jnp.where(stretched < 1, stretched, 0)


def delayed(inputs):
    return jnp.concatenate([jnp.zeros_like(inputs[:DELAY]), inputs[:-DELAY]])


def adamw(weights, gradients, means, squares, step):
    means = jax.tree.map(lambda m, g: m + (1 - BETAS[0]) * (g - m), means, gradients)
    squares = jax.tree.map(lambda v, g: BETAS[1] * v + (1 - BETAS[1]) * g * g, squares, gradients)
    step_size, correction = LR / (1 - BETAS[0] ** step), lax.rsqrt(1 - BETAS[1] ** step)

    def moved(w, m, v):
        return w * (1 - LR * WEIGHT_DECAY) - step_size * m / (jnp.sqrt(v) * correction + EPSILON)

    return jax.tree.map(moved, weights, means, squares), means, squares


def train(gradient, weights, stream, steps):
    def one_step(carry, step):
        weights, means, squares, stream = carry
        stream, inputs = lax.scan(lambda s, _: draw(s), stream, length=LENGTH)
        return (*adamw(weights, gradient(weights, inputs), means, squares, step), stream), None

    zeros = jax.tree.map(jnp.zeros_like, weights)
    start = (weights, zeros, zeros, tuple(stream))
    return lax.scan(one_step, start, jnp.arange(1.0, steps + 1))[0][0]


@partial(jax.jit, static_argnames="steps")
def train_vmap(W_h, W_x, W_y, streams, *, steps):
    """One model's code, mapped over the first axis."""

    def loss(weights, inputs):
        W_h, W_x, W_y = weights

        def advance(state, x):
            state = W_x * x + (W_h * state).sum(axis=1)
            return state, state

        states = lax.scan(advance, jnp.zeros_like(W_x), inputs)[1]
        return jnp.mean((jax.nn.relu((states * W_y).sum(axis=1)) - delayed(inputs)) ** 2)

    def one_model(weights, stream):
        return train(jax.grad(loss), weights, stream, steps)

    return jax.vmap(one_model)((W_h, W_x, W_y), streams)


@partial(jax.jit, static_argnames=("steps", "unpack"))
def train_last_axis(W_h, W_x, W_y, streams, *, steps, unpack):
    """Models on the last axis, with a hand-written backward pass.

    With `unpack`, each weight and unit is an array of its own, which spares XLA all reductions.
    """
    weights = (W_h.transpose(1, 2, 0), W_x.T, W_y.T)
    if unpack:
        weights = ([list(row) for row in weights[0]], list(weights[1]), list(weights[2]))
    gradient = _unpacked_gradient if unpack else _packed_gradient
    W_h, W_x, W_y = map(jnp.array, train(gradient, weights, streams.T, steps))
    return W_h.transpose(2, 0, 1), W_x.T, W_y.T


def _output_slope(y, target):
    return jnp.where(y > 0, y - target, 0) * (2 / LENGTH)


def _unpacked_gradient(weights, inputs):
    W_h, W_x, W_y = weights
    units = range(len(W_x))
    zeros = [jnp.zeros_like(W_x[0]) for _ in units]

    def forward(h, x):
        h = [W_x[i] * x + sum(W_h[i][j] * h[j] for j in units) for i in units]
        return h, h

    def backward(carry, step):
        d_next, (dW_h, dW_x, dW_y) = carry
        h, x, target = step
        d_y = _output_slope(sum(W_y[i] * h[i] for i in units), target)
        d_h = [W_y[j] * d_y + sum(W_h[i][j] * d_next[i] for i in units) for j in units]
        dW_h = [[dW_h[i][j] + d_next[i] * h[j] for j in units] for i in units]
        dW_x = [dW_x[i] + d_h[i] * x for i in units]
        return (d_h, (dW_h, dW_x, [dW_y[i] + d_y * h[i] for i in units])), None

    states = lax.scan(forward, zeros, inputs)[1]
    start = (zeros, jax.tree.map(jnp.zeros_like, weights))
    steps = (states, inputs, delayed(inputs))
    return lax.scan(backward, start, steps, reverse=True)[0][1]


def _packed_gradient(weights, inputs):
    W_h, W_x, W_y = weights
    units = range(len(W_x))

    def forward(h, x):
        h = W_x * x + sum(W_h[:, j] * h[j] for j in units)
        return h, h

    def backward(carry, step):
        d_next, (dW_h, dW_x, dW_y) = carry
        h, x, target = step
        d_y = _output_slope(sum(W_y[i] * h[i] for i in units), target)
        d_h = W_y * d_y + sum(W_h[i] * d_next[i] for i in units)
        return (d_h, (dW_h + d_next[:, None] * h, dW_x + d_h * x, dW_y + d_y * h)), None

    states = lax.scan(forward, jnp.zeros_like(W_x), inputs)[1]
    start = (jnp.zeros_like(W_x), jax.tree.map(jnp.zeros_like, weights))
    steps = (states, inputs, delayed(inputs))
    return lax.scan(backward, start, steps, reverse=True)[0][1]
