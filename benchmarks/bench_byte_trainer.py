"""The byte trainer beside `nn.RNN` on one-hot inputs, in CPU time on one core.

First the training alone, and then the whole default command, each in a process of its own.
"""

import json
import os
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
    """What a Python process prints, and its CPU seconds."""
    before = os.times()
    printed = subprocess.check_output([sys.executable, *map(str, arguments)])
    return printed, sum(os.times()[2:4]) - sum(before[2:4])


def whole_commands(folder, size, rounds):
    """The least CPU seconds of ours and of the peer's."""
    text, start = folder / "text", folder / "start.npz"
    TEXT[:size].tofile(text)
    np.savez(start, **weights_of(PRESETS["adam"].initial_model(0)))
    seconds = []
    for _ in range(rounds):
        report, own = process("-m", "glassgauge", "train", "bytes", "--data", text, "--json")
        scores, theirs = process(peer_bytes.__file__, text, start)
        found = json.loads(report)["measures"]["bits_per_token"]["value"]
        # Rounding sends two long runs apart, though not far.
        assert abs(found - float(scores.split()[1])) < 0.1, f"{found} bits against {scores}"
        seconds.append((own, theirs))
    return np.min(seconds, axis=0)


def longest_silence():
    times = [time.process_time()]
    text = TEXT[:USUAL].tobytes()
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
    print(
        f"A large product in BLAS does {product_rate(np.float32) / 1e9:.0f}e9 multiply-adds a second.\n"
    )
    with tempfile.TemporaryDirectory() as folder:
        seconds = {
            size: whole_commands(Path(folder), size, rounds)
            for size, rounds in ((USUAL, 3), (10 * USUAL, 1))
        }
    print_table(
        ["the whole command, CPU seconds", "glassgauge", "nn.RNN"],
        [[f"{size:,} bytes", *(f"{each:.1f}" for each in row)] for size, row in seconds.items()],
    )
    met = [verdict(f"Training alone, {name}", row[0] / row[1], 3) for name, row in rates.items()]
    met += [
        verdict(f"The whole command on {size:,} bytes", theirs / own, 3)
        for size, (own, theirs) in seconds.items()
    ]
    met.append(verdict("Longest silence with --track, s", longest_silence(), 5, at_least=False))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
