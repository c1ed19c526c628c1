"""The forward and backward pass of an RNN on the delay task, for a vector of models.

Weights lie in the order W_h (by columns, as both passes read it), W_x, W_y and, with a bias, b_y.
Settings are the input scale at the first step, after an input that was off and after one that was
on, and then each feature's importance.
"""

from glassgauge.core.jit import helper
from glassgauge.training.lanes import generator, vector
from glassgauge.training.lanes.family import Gradient
from glassgauge.training.lanes.vector import Lanes, Rows

# Up to this many gradients are summed on the stack, where LLVM can keep them in registers.
_MOST_LOCAL_SUMS = 64


def weight_count(hidden: int, features: int, bias: bool) -> int:
    return hidden * (hidden + 2 * features) + features * bias


def scratch_rows(hidden: int, features: int, length: int, delay: int) -> int:
    return (2 * length + delay) * features + length * hidden


def make_gradient(
    H: int, N: int, relu_state: bool, relu_output: bool, bias: bool, markov: bool, weighted: bool
) -> Gradient:
    """The pass for H units and N features. Every flag is settled at compile time."""
    X, Y, B = H * H, H * H + H * N, H * H + 2 * H * N  # Where W_x, W_y and b_y start.
    count = weight_count(H, N, bias)
    local_count = count if count <= _MOST_LOCAL_SUMS else 0

    @helper
    def forward(
        w: Rows,
        stream: Rows,
        settings: Rows,
        targets: Rows,
        states: Rows,
        d_y: Rows,
        T: int,
        k: int,
    ) -> Lanes:
        """Draw a sequence and run it. Keep the inputs, the states, and half of dL/dy."""
        h, carried, scales = vector.local_rows(H), vector.local_rows(H), vector.local_rows(N)
        random, loss = generator.load(stream), vector.full(0.0)
        for i in range(H):
            carried[i] = 0.0
        for n in range(N):
            scales[n] = settings[0]
        for t in range(T):
            for n in range(N):
                x, random = generator.sparse_uniform(random, scales[n])
                targets[(t + k) * N + n] = x
                if markov:
                    scales[n] = vector.where(x > 0.0, settings[2], settings[1])
                for i in range(H):
                    h[i] = vector.fma(w[X + i * N + n], x, h[i]) if n else w[X + i * N] * x
            for j in range(H):
                for i in range(H):
                    h[i] = vector.fma(w[j * H + i], carried[j], h[i])
            for i in range(H):
                states[t * H + i] = h[i]
                carried[i] = vector.relu(h[i]) if relu_state else h[i]
        # In a loop of its own, since the one above already has the CPU waiting on a long chain.
        for t in range(T):
            for n in range(N):
                y = w[Y + n * H] * states[t * H]
                for i in range(1, H):
                    y = vector.fma(w[Y + n * H + i], states[t * H + i], y)
                if bias:
                    y += w[B + n]
                error = (vector.relu(y) if relu_output else y) - targets[t * N + n]
                slope = error * settings[3 + n] if weighted else error
                loss = vector.fma(slope, error, loss)
                d_y[t * N + n] = vector.where(y > 0.0, slope, 0.0) if relu_output else slope
        generator.store(random, stream)
        return loss

    @helper
    def backward(w: Rows, dw: Rows, inputs: Rows, states: Rows, d_y: Rows, T: int) -> None:
        """One sweep back in time. Summing dw here fills the waits of the chain through d_h."""
        d_h, d_next = vector.local_rows(H), vector.local_rows(H)
        for i in range(H):
            d_next[i] = 0.0
        for t in range(T - 1, -1, -1):
            for j in range(H):
                state = states[t * H + j]
                direct = w[Y + j] * d_y[t * N]
                for n in range(N):
                    if n:
                        direct = vector.fma(w[Y + n * H + j], d_y[t * N + n], direct)
                    dw[Y + n * H + j] = vector.fma(d_y[t * N + n], state, dw[Y + n * H + j])
                total, passed_on = direct, vector.relu(state) if relu_state else state
                for i in range(H):
                    total = vector.fma(w[j * H + i], d_next[i], total)
                    dw[j * H + i] = vector.fma(d_next[i], passed_on, dw[j * H + i])
                d_h[j] = vector.where(state > 0.0, total, direct) if relu_state else total
            for i in range(H):
                d_next[i] = d_h[i]
                for n in range(N):
                    dw[X + i * N + n] = vector.fma(d_h[i], inputs[t * N + n], dw[X + i * N + n])
            if bias:
                for n in range(N):
                    dw[B + n] += d_y[t * N + n]

    @helper
    def gradient(
        w: Rows,
        dw: Rows,
        stream: Rows,
        settings: Rows,
        scratch: Rows,
        sizes: tuple[int, int],
        batch: int,
    ) -> Lanes:
        T, k = sizes
        # The inputs follow k steps of zeros, so the targets are the same rows, read from earlier.
        targets = scratch  # (k + T, N)
        states = targets + (k + T) * N  # (T, H)
        d_y = states + T * H  # (T, N)
        sums = vector.local_rows(local_count) if local_count else dw
        for index in range(count):
            sums[index] = 0.0
        loss = vector.full(0.0)
        for _ in range(batch):
            loss += forward(w, stream, settings, targets, states, d_y, T, k)
            backward(w, sums, targets + k * N, states, d_y, T)
        for index in range(count):
            dw[index] = sums[index] * (2.0 / (T * batch))
        return loss * (1.0 / (T * batch))

    return gradient
