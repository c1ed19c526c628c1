"""Options that the trainers share. Each command gives its own type and default."""

from functools import partial

from typer import Option

network = partial(Option, rich_help_panel="The network")
option = partial(Option, rich_help_panel="Training")

hidden = partial(network, help="Hidden units.")
models = partial(option, help="Runs in the population.")
steps = partial(option, help="AdamW steps.")
epochs = partial(option, help="Passes over the training data.")
batch = partial(option, help="Examples in each step.")
lr = partial(option, help="Learning rate.")
weight_decay = partial(option, help="Weight decay.")
device = partial(option, help="A torch device, such as cpu or cuda.")
