"""`glassgauge explain`."""

from typing import Annotated

from glassgauge.cli import data_options, network_options, options
from glassgauge.cli.forwarding import forward


def command(
    model: options.Model,
    data: data_options.Data = None,
    columns: data_options.Columns = None,
    vocab: data_options.Vocab = None,
    separator: data_options.Separator = None,
    limit: Annotated[
        int | None,
        data_options.limit(show_default="all for the factor map, some seconds' worth for memory"),
    ] = None,
    washout: data_options.Washout = None,
    activation: Annotated[
        str | None, network_options.recorded(help="As for the memory or the modadd command.")
    ] = None,
    layer: network_options.Layer = None,
    state: network_options.State = "h",
    map: network_options.Map = None,
    check: network_options.Check = None,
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
