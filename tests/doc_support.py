"""What the examples in the manual take for granted: the reader's own files and variables."""

import json
import re
import textwrap
from pathlib import Path

import numpy as np
import torch

from glassgauge.workflows.demo.factors import pydoc_text

TEXT = pydoc_text().decode().encode("ascii", "ignore")[:4_000]
CHARACTERS = sorted(set(TEXT.decode()))
#: The end-of-text token of GPT-2, which the manual gives as a separator.
SEPARATOR = 50256


class Network(torch.nn.Module):
    """A recurrent layer and a head, on one number a step or on tokens."""

    def __init__(self, layer, tokens=None):
        super().__init__()
        torch.manual_seed(0)
        self.embedding = torch.nn.Embedding(tokens, 3) if tokens else None
        self.rnn = layer(3 if tokens else 1, 4, batch_first=True)
        self.head = torch.nn.Linear(4, tokens or 1)

    def forward(self, x):
        return self.head(self.rnn(self.embedding(x) if self.embedding else x)[0])


def numbers(*shape):
    return np.random.default_rng(0).uniform(-0.5, 0.5, shape).astype(np.float32)


def token_ids():
    return np.array([SEPARATOR if byte == ord(".") else byte for byte in TEXT])


def save_network(layer, tokens=None):
    return lambda path: torch.save(Network(layer, tokens).state_dict(), path)


def save_text(path):
    path.write_bytes(TEXT)


def save_check(path):
    """A run of the network in lstm.pt."""
    ids = torch.arange(24).reshape(2, 12)
    outputs = Network(torch.nn.LSTM, len(CHARACTERS))(ids)
    np.savez(path, inputs=ids.numpy(), outputs=outputs.detach().numpy())


def save_encoder(path):
    """A GRU under names of its own."""
    shapes = {"w_hh": (12, 4), "w_ih": (12, 3), "b_hh": (12,), "b_ih": (12,)}
    shapes["emb"] = (SEPARATOR + 1, 3)
    np.savez(path, **{f"enc_{name}": numbers(*shape) for name, shape in shapes.items()})


def save_ctrnn(path):
    shapes = {"rnn.input2h": (4, 1), "rnn.h2h": (4, 4), "fc": (1, 4)}
    torch.save({f"{name}.weight": torch.tensor(numbers(*s)) for name, s in shapes.items()}, path)


def save_sensors(path):
    np.savetxt(path, numbers(1_000, 3), delimiter=",", header="flow,heat,level", comments="")


def save_trial_table(path):
    cues = numbers(40, 6, 1)[:, 1]
    np.savetxt(path, cues, header="cue", comments="")


FILES = {
    "model.pt": save_network(torch.nn.RNN),
    "rnn.pt": save_network(torch.nn.RNN),
    "lstm.pt": save_network(torch.nn.LSTM, len(CHARACTERS)),
    "speller.pt": save_network(torch.nn.GRU, len(CHARACTERS)),
    "ctrnn.pt": save_ctrnn,
    "g2p.npz": save_encoder,
    "reservoir.npz": lambda path: np.savez(path, W_h=numbers(4, 4), W_x=numbers(4, 2)),
    "check.npz": save_check,
    "book.txt": save_text,
    "text.txt": save_text,
    "tinyshakespeare.txt": save_text,
    "words.txt": save_text,
    "enwik6": save_text,
    "enwik9": save_text,
    "linux-6.1-c.txt": save_text,
    "vocab.json": lambda path: path.write_text(json.dumps(CHARACTERS)),
    "ids.npy": lambda path: np.save(path, token_ids()),
    "layer6.npy": lambda path: np.save(path, numbers(len(TEXT), 4)),
    "sensors.csv": save_sensors,
    "task.npy": lambda path: np.save(path, numbers(40, 6, 1)),
    "spikes.npy": lambda path: np.save(path, numbers(40, 6, 1).cumsum(axis=1)),
    "trials.csv": save_trial_table,
}


def supply_files(code):
    """Write each file that the code names, unless an earlier example has made it."""
    for name in set(re.findall(r"[\w./-]+", code)) & FILES.keys():
        if not Path(name).exists():
            FILES[name](Path(name))


def variables():
    return {
        "model": Network(torch.nn.RNN),
        "trials": numbers(40, 50, 1),
        "module": Network(torch.nn.GRU, 256),
        "ids": np.array(list(TEXT)),
    }


def blocks_of(text):
    found = re.findall(r"^ *```(.*)\n((?s:.*?))^ *```$", text, re.M)
    return [(language, textwrap.dedent(code)) for language, code in found]
