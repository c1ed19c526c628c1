"""Draw the README's picture: the best two-unit network on dense inputs, and on sparse ones.

python examples/readme_picture.py docs/figures/features.png
"""

import argparse

from matplotlib.figure import Figure

import glassgauge

SPARSITIES = {"Dense inputs": 0.0, "Sparse inputs": 0.9}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("path", help="where to write the picture")
path = parser.parse_args().path

figure = Figure(figsize=(9, 4), layout="constrained")
for ax, (name, sparsity) in zip(figure.subplots(1, 2), SPARSITIES.items(), strict=True):
    trained = glassgauge.train_delay(delay=7, sparsity=sparsity)
    result = glassgauge.explain_memory(trained.model)
    glassgauge.plots.plot_features(result, ax)
    for label in ax.texts[8:]:  # Only lags 0 to 7 keep theirs, so that none overlap.
        label.set_text("")
    title = f"{name}: seven steps turn {result.value('k_theta_degrees'):.0f}°"
    ax.set_title(title, fontsize=11, pad=28)
    print(title)
figure.savefig(path, dpi=130)
