"""Options that describe a task. Each command gives its own type and default."""

from functools import partial

from typer import Option

option = partial(Option, rich_help_panel="The task")

delay = partial(option, metavar="K", help="Repeat the input K steps later.")
sparsity = partial(option, metavar="S", help="The chance that an input is 0, from 0 to below 1.")
length = partial(option, metavar="T", help="Steps in a sequence.")
persistence = partial(
    option, help="Correlation between neighbouring inputs being on: 0 is independent, else Markov."
)
features = partial(option, help="The number of inputs, and of outputs.")
importance = partial(
    option, help="Each feature's weight in the loss, as 1,0.5,0.1; or one ratio r for 1, r, r², …"
)
