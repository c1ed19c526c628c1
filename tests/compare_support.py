"""Small networks, and a way to compare them without starting a process."""

import numpy as np

import glassgauge
from glassgauge.models import Rnn
from sweep_support import Inline

SERIES = np.random.default_rng(0).standard_normal(1_200)


def compare(models, **options):
    return glassgauge.compare(models, **{"executor": Inline()} | options)


def tanh_rnn(gain=0.8, hidden=4, inputs=1, outputs=1):
    rng = np.random.default_rng(1)
    W_h = gain * np.linalg.qr(rng.standard_normal((hidden, hidden)))[0]
    W_x, W_y = rng.standard_normal((hidden, inputs)), rng.standard_normal((outputs, hidden))
    return Rnn(W_h, 0.7 * W_x, W_y, activation="tanh")


def save_units(folder, gains, name="step_{}.npz"):
    """One linear unit for each step, whose results are exact and quick."""
    folder.mkdir(exist_ok=True)
    for step, gain in gains.items():
        np.savez(folder / name.format(step), W_h=[[gain]], W_x=[1.0])
    return folder


def column(result, part):
    return dict(zip(result.value("compared"), result.value(f"compared_{part}"), strict=True))
