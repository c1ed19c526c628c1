"""Train several seeds with the default settings and certify each: the table in docs/modadd.md.

Each seed takes about three minutes. Give other seeds as arguments. Needs the torch extra.
"""

import sys

import glassgauge

COLUMNS = (
    "algorithm",
    "frequencies",
    "abs_error",
    "accuracy",
    "min_margin",
    "certified_accuracy",
    "certified_margin",
    "certificate_size",
)


def cell(value):
    if isinstance(value, list):
        return ", ".join(map(cell, value))
    return f"{value:.3g}" if isinstance(value, float) else str(value)


print("| seed | " + " | ".join(COLUMNS) + " |")
for seed in map(int, sys.argv[1:] or range(6)):
    trained = glassgauge.train_modadd(seed=seed, threads=1)
    result = glassgauge.explain_modadd(trained.model)
    print(
        f"| {seed} | " + " | ".join(cell(result.value(name)) for name in COLUMNS) + " |", flush=True
    )
