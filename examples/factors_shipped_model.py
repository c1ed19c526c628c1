"""Train the byte model that the demo explains. It takes some seconds.

python examples/factors_shipped_model.py src/glassgauge/workflows/shipped/pydoc_bytes.safetensors
"""

import argparse

import glassgauge
from glassgauge.workflows.demo.factors import pydoc_text

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("path", help="where to write the model")
path = parser.parse_args().path

result = glassgauge.train_bytes(
    data=pydoc_text(), preset="xavier", hidden=64, epochs=12, lr=0.005, schedule="cosine", threads=1
)
glassgauge.save_model(result.model, path)
print(result.measures["bits_per_token"])
