"""`memory` on a language model, at all its layers and with influence, against its forward pass.

python benchmarks/bench_language_model.py [TEXT]

The model is EleutherAI/pythia-70m, from the hub, and the text Python's help topics by default. Each
side is a process of its own on all cores. Ours is timed whole, from its start to its written
report. The peer is timed over the forward passes alone, at its best batch size.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from glassgauge.workflows.demo.factors import pydoc_text
from harness import machine, print_table, verdict

NAME, TOKENS, CONTEXT = "EleutherAI/pythia-70m", 32_768, 128
PEER = f"""
import json, sys, time, torch, transformers
model = transformers.AutoModelForCausalLM.from_pretrained("{NAME}", dtype=torch.float32).eval()
tokenizer = transformers.AutoTokenizer.from_pretrained("{NAME}")
ids = tokenizer(open(sys.argv[1], encoding="utf-8").read({8 * TOKENS}))["input_ids"][:{TOKENS}]
windows = torch.tensor(ids).reshape(-1, {CONTEXT})

def seconds(windows, batch):
    wall, cpu = time.perf_counter(), time.process_time()
    with torch.inference_mode():
        for some in windows.split(batch):
            model(some, use_cache=False)
    return time.perf_counter() - wall, time.process_time() - cpu

seconds(windows[:4], 4)
print(json.dumps(seconds(windows, min((1, 4, 16), key=lambda n: seconds(windows[:16], n)))))
"""


def ours(text, out):
    """Wall seconds, CPU seconds and peak bytes."""
    words = ["memory", f"hf:{NAME}", "--data", text, "--limit", str(TOKENS), "--out", out]
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "glassgauge", *words])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("glassgauge failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak


def main():
    with tempfile.TemporaryDirectory() as folder:
        text = Path(sys.argv[1] if sys.argv[1:] else f"{folder}/help.txt")
        if not sys.argv[1:]:
            text.write_bytes(pydoc_text())
        plain = json.loads(subprocess.check_output([sys.executable, "-c", PEER, text]))
        *whole, peak = ours(text, f"{folder}/out")
    print(machine())
    print_table(
        ["", "seconds", "CPU seconds"],
        [
            [name, *(f"{value:.1f}" for value in values)]
            for name, values in (("the forward pass", plain), ("glassgauge memory", whole))
        ],
    )
    verdict("glassgauge ÷ the forward pass", whole[0] / plain[0], 8, at_least=False)
    verdict("Peak memory in GB", peak / 1e9, 4, at_least=False)


if __name__ == "__main__":
    main()
