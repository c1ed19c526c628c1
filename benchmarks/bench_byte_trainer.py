"""The byte trainer beside `nn.RNN` on one-hot inputs, in CPU time on one core.

First the training alone, and then the whole default command, each in a process of its own.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from harness import best_times, machine, print_table, product_rate, use_cores, verdict

use_cores(1)  # Before BLAS and torch size their thread pools.

import numpy as np  # noqa: E402
import torch  # noqa: E402

import peer_bytes  # noqa: E402
from glassgauge import train_bytes  # noqa: E402
from glassgauge.training.byte_recipe import BYTE_VALUES, PRESETS  # noqa: E402
from glassgauge.training.byte_trainer import ByteTrainer, weights_of  # noqa: E402
from glassgauge.workflows.demo.factors import pydoc_text  # noqa: E402
from peak import multiply_adds_job  # noqa: E402

USUAL = 10**6
TEXT = np.resize(np.frombuffer(pydoc_text(), np.uint8), 10 * USUAL)
#: Short runs of each preset, with its optimiser in torch. The peer keeps no best epoch.
SHORT = {
    "adam": (replace(PRESETS["adam"], bytes=40_001), torch.optim.Adam),
    "memoriser": (replace(PRESETS["memoriser"], epochs=10, schedule="constant"), torch.optim.SGD),
}


def ours(text, recipe, start):
    trainer = ByteTrainer(text, recipe, start)
    while trainer.step < trainer.steps:
        trainer.advance()
    return trainer


def bytes_a_second(recipe, rule):
    """Ours, the peer's, and the rate at which the core could do the products' multiply-adds."""
    text, start = TEXT[: recipe.bytes], recipe.initial_model(0)
    peer = partial(peer_bytes.trained, text, weights_of(start), rule, recipe.rate, recipe.batch)
    limit, multiply_adds = multiply_adds_job()
    jobs = {"ours": partial(ours, text, recipe, start), "peer": partial(peer, recipe.epochs)}
    trainer, (layer, _) = jobs["ours"](), jobs["peer"]()
    gap = np.abs(trainer.model().W_h - layer.weight_hh_l0.numpy(force=True)).max()
    assert gap < 1e-3, f"The peer trains something else: weights differ by {gap}"
    times = best_times(jobs | {"limit": limit}, rounds=7, clock=time.process_time)
    # W_h and W_y each take part in three products: forward, backward and their own gradient.
    needed = 3 * recipe.hidden * (recipe.hidden + BYTE_VALUES)
    rates = [trainer.bytes_seen / times[name] for name in jobs]
    return [*rates, multiply_adds / times["limit"] / needed]


def process(*arguments):
    """What a Python process prints, and its CPU seconds. As for a user, bytecode is cached."""
    before, command = os.times(), [sys.executable, *map(str, arguments)]
    cached = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    printed = subprocess.check_output(command, env=cached, text=True)
    return printed, sum(os.times()[2:4]) - sum(before[2:4])


def whole_commands(text):
    """The least CPU seconds of ours and of the peer's."""
    start, seconds = text.with_name("start.npz"), []
    np.savez(start, **weights_of(PRESETS["adam"].initial_model(0)))
    for _ in range(3):
        summary, own = process("-m", "glassgauge", "train", "bytes", "--data", text)
        scores, theirs = process(peer_bytes.__file__, text, start)
        found = re.search(r"and\s+([\d.]+)\s+on\s+text", summary)[1]
        # Rounding sends two long runs apart, though not far.
        assert abs(float(found) - float(scores.split()[1])) < 0.1, f"{found} bits against {scores}"
        seconds.append((own, theirs))
    return np.min(seconds, axis=0)


def cost(text):
    """The CPU seconds and the peak MB of the function, in a process of its own."""
    program = (
        f"import glassgauge; glassgauge.train_bytes(data={str(text)!r})\n"
        "print(open('/proc/self/status').read())"
    )
    status, seconds = process("-c", program)
    return seconds, int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


def longest_silence():
    text = TEXT[:USUAL].tobytes()
    train_bytes(data=text, bytes=1_000, track=1)  # The factor map's kernels compile on first use.
    times = [time.process_time()]
    train_bytes(data=text, track=1, progress=lambda *_: times.append(time.process_time()))
    return np.diff([*times, time.process_time()]).max()


def main():
    print(f"{machine()}; torch {torch.__version__}\n")
    rates = {name: bytes_a_second(*run) for name, run in SHORT.items()}
    print_table(
        ["bytes a second", "glassgauge", "nn.RNN", "multiply-add limit", "share of the limit"],
        [
            [name, *(f"{rate:,.0f}" for rate in row), f"{row[0] / row[2]:.0%}"]
            for name, row in rates.items()
        ],
    )
    print(f"A large product in BLAS does {product_rate(np.float32):.2g} multiply-adds a second.")
    met = [verdict(f"Training alone, {name}", row[0] / row[1], 3) for name, row in rates.items()]
    with tempfile.TemporaryDirectory() as folder:
        TEXT[:USUAL].tofile(text := Path(folder, "text"))
        own, theirs = whole_commands(text)
        claim = f"The whole command on {USUAL:,} bytes, {own:.1f} s against {theirs:.1f}"
        met.append(verdict(claim, theirs / own, 3))
        for size in (USUAL, 10 * USUAL) if sys.platform == "linux" else ():
            TEXT[:size].tofile(text)
            print("On {:,} bytes: {:.1f} s, and {:.0f} MB at peak".format(size, *cost(text)))
    met.append(verdict("Longest silence with --track, s", longest_silence(), 5, at_least=False))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
