"""Install the lowest version of each dependency that we declare, and run each command once.

First comes the package alone. The extras follow, and may raise what they themselves need to.
torch stays at the version of constraints.txt, since its default builds run to gigabytes.
"""

import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from check_install import ROOT, pip, require, run, step

SHIPPED = ROOT / "src" / "glassgauge" / "workflows" / "shipped"
MAKE_FILES = """
import h5py, ml_dtypes, numpy as np, pandas as pd, safetensors.numpy, scipy.io, tokenizers
rng = np.random.default_rng(0)
line = {"W_h": np.eye(3, k=-1), "W_x": np.eye(3)[0]}
np.savez("line.npz", **line)
scipy.io.savemat("line.mat", line)
safetensors.numpy.save_file({k: v.astype(ml_dtypes.bfloat16) for k, v in line.items()}, "line.st")
with h5py.File("line.h5", "w") as file:
    file.update(line)
days = pd.date_range("2020", periods=900).strftime("%d.%m.%Y")[::-1]
table = pd.DataFrame({"date": days, "°C": rng.normal(size=900)})
table.to_csv("series.csv", sep=";", decimal=",", index=False, encoding="cp1252")
open("text.txt", "wb").write("".join(rng.choice(list("café "), 6000)).encode())
splitter = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
ids = {spelt: at for at, spelt in enumerate(sorted(splitter.alphabet()))}
tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(ids, []))
tokenizer.pre_tokenizer = splitter
tokenizer.save("tokenizer.json")
np.savez("reader.npz", W_h=np.eye(4) / 2, W_x=rng.normal(size=(4, 256)), activation="tanh")
open("spec.toml", "w").write('run = "toy"\\n[fixed]\\nsteps = 50\\n[grid]\\nseed = [0, 1]')
"""
COMMANDS = """
demo
explain line.mat
explain line.st
dynamics line.h5
memory line.npz --data series.csv
factors reader.npz --data text.txt --vocab tokenizer.json --offsets 0-2
modadd {shipped}/modadd_59.safetensors
train delay --models 16 --steps 50
train toy --steps 50
sweep spec.toml --threads 1
reproduce memory-toy-superposition --quick
"""
OPEN_RESULTS = """
import glassgauge, pathlib
for path in pathlib.Path().glob("*/result.json"):
    glassgauge.load_result(path).to_xarray()
assert glassgauge.load_result("memory-4").inputs["input_names"] == ["°C"]
"""
WITH_EXTRAS = """
import distributed, glassgauge, onnx.helper as h, onnx.numpy_helper as n, numpy as np, transformers
weights = [n.from_array(np.full((1, 2, k), 0.3, "f"), name) for name, k in (("W", 1), ("R", 2))]
x, y = (h.make_tensor_value_info(*v) for v in (("X", 1, [5, 1, 1]), ("Y", 1, [5, 1, 1, 2])))
node = h.make_node("RNN", ["X", "W", "R"], ["Y"], hidden_size=2)
with open("rnn.onnx", "wb") as file:
    file.write(h.make_model(h.make_graph([node], "rnn", [x], [y], weights)).SerializeToString())
config = transformers.GPT2Config(vocab_size=256, n_embd=8, n_layer=1, n_head=2, n_positions=32)
transformers.GPT2LMHeadModel(config).save_pretrained("gpt")
local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
with distributed.LocalCluster(n_workers=1, processes=False, **local) as cluster:
    result = glassgauge.sweep("spec.toml", scheduler=cluster.scheduler_address)
assert result.value("cells_computed") == 2
"""
COMMANDS_WITH_EXTRAS = """
train modadd --modulus 7 --epochs 5
train bytes --data text.txt --hidden 4
explain rnn.onnx
factors gpt --data text.txt --offsets 0-1
"""


def main():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [
        line for name in ("dask", "hf", "onnx") for line in project["optional-dependencies"][name]
    ]
    torch = re.findall(r"^torch==.*", (ROOT / "constraints.txt").read_text("utf-8"), re.MULTILINE)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        venv, python = folder / "venv", folder / "venv" / "bin" / "python"
        command = venv / "bin" / "glassgauge"

        def run_each(commands, first):
            for number, line in enumerate(commands.strip().splitlines(), first):
                step(f"glassgauge {line}")
                words = [word.format(shipped=SHIPPED) for word in line.split()]
                run(command, *words, "--out", f"{words[0]}-{number}", cwd=folder)

        step("Installing the lowest versions")
        run(sys.executable, "-m", "venv", venv)
        pip(venv, "install", "--no-compile", ROOT, *lowest(project["dependencies"]))
        run(python, "-c", MAKE_FILES, cwd=folder)
        run_each(COMMANDS, 0)
        run(python, "-c", OPEN_RESULTS, cwd=folder)
        require("Missing" in refusal(command, "train", "bytes"), "A required option was ignored.")

        step("Adding the extras")
        pins = [pin for pin in lowest(extras) if not pin.startswith("torch=")]
        pip(venv, "install", "--no-compile", *pins, *torch)
        run(python, "-c", WITH_EXTRAS, cwd=folder)
        run_each(COMMANDS_WITH_EXTRAS, 100)
    step("The lower bounds hold")


def lowest(requirements):
    for requirement in requirements:
        require(">=" in requirement, f"{requirement} has no lower bound.")
    return [requirement.replace(">=", "==") for requirement in requirements]


def refusal(*command):
    return subprocess.run(command, capture_output=True, text=True).stderr


if __name__ == "__main__":
    main()
