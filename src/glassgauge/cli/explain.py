"""`glassgauge explain`."""

from glassgauge.cli import network_options, options
from glassgauge.cli.forwarding import forward, with_flags
from glassgauge.workflows.explain.modadd_options import ArithmeticOptions
from glassgauge.workflows.explain.options import DataOptions, NetworkOptions
from glassgauge.workflows.explain.variable_options import VariableOptions


@with_flags()
def command(
    model: options.Model,
    *,
    influence: options.Influence = True,
    trials: VariableOptions,
    data: DataOptions,
    network: NetworkOptions,
    arithmetic: ArithmeticOptions,
    raise_limits: network_options.RaiseLimits = 1.0,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Recognise a model and run the instruments that apply to it.

    With --data, a recurrent network's memory is measured on that data, and for tokens it also
    gets its factor map.
    """
    forward("explain", locals())
