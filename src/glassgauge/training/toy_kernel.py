"""The forward and backward pass of the feed-forward toy models, for a vector of models.

Weights lie in the order W (by columns), b and, for the absolute value, W_out. Settings are the
scale of a group's on/off draw, and then each feature's importance.
"""

from glassgauge.core.jit import helper
from glassgauge.training.lanes import generator, vector
from glassgauge.training.lanes.family import Gradient
from glassgauge.training.lanes.generator import Stream
from glassgauge.training.lanes.vector import Lanes, Rows

_ALWAYS_ON = float(generator.scale_for(1.0))


def weight_count(hidden: int, features: int, absolute: bool) -> int:
    return features * (1 + hidden * (1 + absolute))


def make_gradient(H: int, N: int, absolute: bool, group: int, exclusive: bool) -> Gradient:
    """The pass for H units and N features. In an `exclusive` group only one feature is on."""
    B = N * H
    V = B + N if absolute else 0  # The autoencoder reads out through W itself.
    count = weight_count(H, N, absolute)

    @helper
    def draw(stream: Stream, scale: Lanes, x: Rows) -> Stream:
        for first in range(0, N, group):
            gate, stream = generator.sparse_uniform(stream, scale)
            for member in range(group):
                value = gate
                if group > 1:
                    value, stream = generator.sparse_uniform(stream, vector.full(_ALWAYS_ON))
                if absolute:
                    value = vector.fma(value, 2.0, -1.0)
                if exclusive:  # The gate is uniform when on, so it also picks the member.
                    value = vector.where(gate * group < member, 0.0, value)
                    value = vector.where(gate * group < member + 1, value, 0.0)
                x[first + member] = vector.where(gate > 0.0, value, 0.0)
        return stream

    @helper
    def gradient(
        w: Rows, dw: Rows, stream: Rows, settings: Rows, x: Rows, sizes: tuple[int, int], batch: int
    ) -> Lanes:
        h, d_h = vector.local_rows(H), vector.local_rows(H)
        random, loss = generator.load(stream), vector.full(0.0)
        for index in range(count):
            dw[index] = 0.0
        for _ in range(batch):
            random = draw(random, settings[0], x)
            for i in range(H):
                h[i] = d_h[i] = 0.0
            for n in range(N):
                for i in range(H):
                    h[i] = vector.fma(w[n * H + i], x[n], h[i])
            if absolute:
                for i in range(H):
                    h[i] = vector.relu(h[i])
            for n in range(N):
                y = w[B + n]
                for i in range(H):
                    y = vector.fma(w[V + n * H + i], h[i], y)
                error = vector.relu(y) - vector.where(x[n] < 0.0, 0.0 - x[n], x[n])
                slope = error * settings[1 + n]
                loss = vector.fma(slope, error, loss)
                d_y = vector.where(y > 0.0, slope * (2.0 / batch), 0.0)
                dw[B + n] += d_y
                for i in range(H):
                    d_h[i] = vector.fma(w[V + n * H + i], d_y, d_h[i])
                    dw[V + n * H + i] = vector.fma(d_y, h[i], dw[V + n * H + i])
            if absolute:
                for i in range(H):
                    d_h[i] = vector.where(h[i] > 0.0, d_h[i], 0.0)
            for n in range(N):
                for i in range(H):
                    dw[n * H + i] = vector.fma(d_h[i], x[n], dw[n * H + i])
        generator.store(random, stream)
        return loss * (1.0 / batch)

    return gradient
