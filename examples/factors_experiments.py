"""Run the conjunction note's experiments on a text, and write a figure and a JSON file for each.

python examples/factors_experiments.py enwik6 figures --model memoriser/model.safetensors
"""

import argparse
from functools import partial
from pathlib import Path

import glassgauge
from glassgauge.plots import conjunction as plots
from glassgauge.workflows import conjunction

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", help="a text of about 10^6 bytes")
parser.add_argument("out", type=Path, help="a folder for the results")
parser.add_argument("--model", help="a trained byte model, to try beside the untrained ones")
parser.add_argument("--only", nargs="+", choices=conjunction.__all__, default=conjunction.__all__)
parser.add_argument("--epochs", type=int, default=3, help="passes in each training run")
parser.add_argument("--threads", type=int)
options = parser.parse_args()

model = options.model and glassgauge.load_model(options.model)
extra = {
    "r2_against_length": {"model": model},
    "latest_byte_share": {"models": {"trained": model} if model else {}},
    "r2_over_training": {"epochs": options.epochs, "track": 6},
    "r2_from_extreme_starts": {"epochs": options.epochs, "track": 6},
}
options.out.mkdir(parents=True, exist_ok=True)
for name in options.only:
    experiment, figures = getattr(conjunction, name), [name]
    if name == "order_statistics":
        figures.append("gaussian_equations")
    else:
        experiment = partial(experiment, options.data, threads=options.threads)
    result = experiment(**extra.get(name, {}))
    (options.out / f"{name}.json").write_text(result.to_json())
    for figure in figures:
        axes = getattr(plots, f"plot_{figure}")(result)
        axes.figure.savefig(options.out / f"{figure}.png", dpi=110)
    print(name, flush=True)
