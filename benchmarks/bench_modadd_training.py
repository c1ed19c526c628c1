"""An epoch through the tables beside an epoch of the plain transformer, on one core.

The peer has the same weights, loss and fused AdamW, sees the training pairs only, and skips the
scores where attention is constant. A second peer also computes only the last position's output.
"""

import sys

import numpy as np
import torch
from safetensors.torch import load_file
from threadpoolctl import threadpool_limits
from torch.utils.flop_counter import FlopCounterMode

from glassgauge.training.modadd import ModaddRun
from glassgauge.training.modadd_settings import ModaddSettings
from glassgauge.workflows.demo.modadd import SHIPPED_MODEL
from harness import best_times, machine, print_table, product_rate, use_cores, verdict

EPOCHS = 4


class PlainRun:
    def __init__(self, settings, *, last_only):
        weights = settings.initial_weights(0).items()
        self.w = {n.rpartition(".")[2]: torch.tensor(w, requires_grad=True) for n, w in weights}
        self.optimiser = torch.optim.AdamW(
            self.w.values(), betas=(0.9, 0.98), weight_decay=settings.weight_decay, fused=True
        )
        p, pairs = settings.modulus, torch.tensor(settings.split(0)[0])
        self.tokens = torch.stack([pairs // p, pairs % p, torch.full_like(pairs, p)], 1)
        self.answers = (pairs // p + pairs % p) % p
        self.kept = slice(2, None) if last_only else slice(None)

    def loss(self):
        w, kept = self.w, self.kept
        stream = torch.nn.functional.embedding(self.tokens, w["W_E"]) + w["W_pos"]
        values = torch.einsum("bpd,hde->bhpe", stream, w["W_V"])
        visible = torch.ones(3, 3).tril()[kept]
        if "W_Q" in w:
            queries = torch.einsum("bpd,hde->bhpe", stream[:, kept], w["W_Q"])
            keys = torch.einsum("bpd,hde->bhpe", stream, w["W_K"])
            scores = queries @ keys.mT / keys.shape[-1] ** 0.5
            mixed = (scores + visible.log()).softmax(-1) @ values
        else:
            mixed = torch.einsum("qp,bhpe->bhqe", visible / visible.sum(1, keepdim=True), values)
        stream = stream[:, kept] + torch.einsum("bhpe,hed->bpd", mixed, w["W_O"])
        stream = stream + (stream @ w["W_in"] + w["b_in"]).relu_() @ w["W_out"] + w["b_out"]
        logits = stream[:, -1] @ w["W_U"]
        return torch.nn.functional.cross_entropy(logits.double(), self.answers)

    def step(self):
        self.optimiser.zero_grad()
        self.loss().backward()
        self.optimiser.step()


def compare(attention):
    settings = ModaddSettings(attention=attention)
    runs = {
        "tables": ModaddRun(settings, 0, torch.device("cpu")),
        "plain": PlainRun(settings, last_only=False),
        "last": PlainRun(settings, last_only=True),
    }
    with FlopCounterMode(display=False) as products, threadpool_limits(1):
        runs["tables"].backward()
        limit = {"limit": products.get_total_flops() / 2 / product_rate(np.float32)}
    for peer in runs["plain"], runs["last"]:
        peer.loss().backward()
        for ours, theirs in zip(runs["tables"].weights.values(), peer.w.values(), strict=True):
            assert (ours.grad - theirs.grad).norm() < 1e-2 * theirs.grad.norm()
    jobs = {name: lambda run=run: [run.step() for _ in range(EPOCHS)] for name, run in runs.items()}
    return limit | {name: seconds / EPOCHS for name, seconds in best_times(jobs).items()}


def slowing_once_grokked():
    """Denormals appear only late in a run, so a fresh network does not show what they cost."""
    runs = {
        name: ModaddRun(ModaddSettings(), 0, torch.device("cpu")) for name in ("new", "grokked")
    }
    shipped = load_file(SHIPPED_MODEL)
    with torch.no_grad():
        for name, weight in runs["grokked"].weights.items():
            weight.copy_(shipped[name])
    times = best_times({name: run.backward for name, run in runs.items()})
    return times["grokked"] / times["new"]


def main():
    print(machine(), end="\n\n")
    use_cores(1)
    torch.set_num_threads(1)
    times = {attention: compare(attention) for attention in ("constant", "learned")}
    peers = ["plain (ms)", "speed-up", "last position (ms)", "speed-up"]
    print_table(
        ["attention", "tables (ms)", "÷ the limit", *peers],
        [
            [attention, f"{t['tables'] * 1e3:.1f}", f"{t['tables'] / t['limit']:.1f}"]
            + [
                figure
                for peer in ("plain", "last")
                for figure in (f"{t[peer] * 1e3:.1f}", f"{t[peer] / t['tables']:.1f}")
            ]
            for attention, t in times.items()
        ],
    )
    met = [
        verdict(f"Speed-up with {attention} attention", t["plain"] / t["tables"], 4)
        for attention, t in times.items()
    ]
    slowing = slowing_once_grokked()
    met.append(verdict("A grokked network's time over a new one's", slowing, 1.25, at_least=False))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
