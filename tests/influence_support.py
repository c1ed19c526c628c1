"""Networks whose influence is known, and the measuring of it without an instrument before it."""

import numpy as np

from glassgauge import from_function
from glassgauge.data.series import Series
from glassgauge.data.tokens import Tokens
from glassgauge.influence.analysis import measure_influence
from glassgauge.sources.base import Source
from glassgauge.workflows.explain.given import GivenModel
from glassgauge.workflows.explain.networks import open_network
from glassgauge.workflows.explain.options import DataOptions, NetworkOptions
from glassgauge.workflows.explain.sequences import GivenData


def back(values, steps):
    """Of values (sequences, time, ...), those so many steps earlier, or 0 before the start."""
    return np.concatenate([np.zeros_like(values[:, :steps]), values], axis=1)[:, : values.shape[1]]


def three_units(ids):
    """On four equally likely tokens: a table, a sum of two tables, and a parity."""
    table, other = np.array([3.0, -1, 0, 2]), np.array([0.0, 2, -1, 3])
    added = table[back(ids, 1)] + other[back(ids, 4)]
    return np.stack([table[back(ids, 2)], added, (ids + back(ids, 3)) % 2], axis=2)


def source_for(model, data, **options):
    model = from_function(model) if callable(model) else model
    given = GivenData(DataOptions(data))
    return open_network(GivenModel.of(model), NetworkOptions(**options), given).source


def sequences_of(data):
    if not isinstance(data, np.ndarray):
        return Tokens.of(data) if isinstance(data, bytes) else data
    return Tokens.of(data) if data.dtype.kind in "iu" else Series.of(data)


def measured(model, data, lags, *, pairs=None, work=2e8, **options):
    """The influence at the studied site, with each unit's interaction at its `pairs`."""
    source = model if isinstance(model, Source) else source_for(model, data)
    offsets = None if pairs is None else {source.site: np.broadcast_to(pairs, (source.units, 2))}
    found = measure_influence(
        source, sequences_of(data), [source.site], lags=lags, work=work, offsets=offsets, **options
    )
    return found[source.site]


def errors_off(result, name, truth):
    """How many of its own errors an estimate lies from the truth, at each place."""
    if name in result.arrays:
        value, error = result.arrays[name].values, result.arrays[f"{name}_error"].values
    else:
        value, error = result.measures[name].array, np.array(result.measures[name].error, float)
    return np.abs(value - truth) / (error + 1e-12)
