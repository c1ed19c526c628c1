"""Remake the table of published checkpoints in docs/modadd.md.

    python scripts/modadd_table.py FOLDER docs/modadd.md

FOLDER holds the `model_<id>.pt` and `config_<id>.json` files of Zhong et al.
"""

import re
import sys
from pathlib import Path

from glassgauge import Result, explain_modadd
from glassgauge.core.atomic import write_files
from glassgauge.report.shares import percent

NETWORKS = {
    "p99zdpze5l": "Model A: constant attention",
    "l8k1hzciux": "Model B: learned attention",
    "7r4zst7evs": "MLP, concatenated embeddings",
    "h9m153uuh9": "Two layers",
    "dy65ktpiij": "GeLU",
    "n9n7h3p965": "Partly learned attention",
}
COLUMNS = (
    *("id", "network", "algorithm", "accuracy", "irrelevance", "symmetricity"),
    *("certified", "by", "its cost", "margin: certified, true"),
)
_TABLE = re.compile(r"^\| id \| network \|.*?\n(?!\|)", re.MULTILINE | re.DOTALL)


def cells(result: Result) -> list[str]:
    value, symmetricity = result.value, result.measures["gradient_symmetricity"]
    found = [
        value("algorithm"),
        percent(value("accuracy")),
        f"{value('distance_irrelevance'):.3f}",
        f"{symmetricity.value:.3f}" + f" ± {symmetricity.error:.3f}" * (symmetricity.error > 5e-4),
        percent(value("certified_accuracy")),
        f"{value('certificate_method')}, K = {value('certificate_size')}",
        f"{value('certificate_cost'):.3g}",
        f"{value('certified_margin'):.2f}, {value('min_margin'):.2f}",
    ]
    return [re.sub(r"-(?=\d)", "−", cell) for cell in found]


def main(folder: str, page: str) -> None:
    text = Path(page).read_text("utf-8")
    if not _TABLE.search(text):
        sys.exit(f"{page} has no table that starts with the columns id and network.")
    rows = [COLUMNS, ["---"] * len(COLUMNS)]
    for run, network in NETWORKS.items():
        rows.append([f"`{run}`", network, *cells(explain_modadd(Path(folder, f"model_{run}.pt")))])
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    write_files({Path(page): _TABLE.sub(lambda _: table, text, count=1).encode()})
    print(table, end="")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
