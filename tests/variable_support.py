"""Small networks whose hold on a variable is known, and the instrument without a memory curve."""

import numpy as np

from glassgauge.data.series import Series
from glassgauge.io.data.variables import read_variables
from glassgauge.memory.variables.analysis import analyse_variables
from glassgauge.models import Rnn
from glassgauge.sources.arrays import ArraySource
from glassgauge.sources.cells import source_of

#: Two sums, of which the output reads the first.
SUMS = {"W_h": np.eye(2), "W_x": np.eye(2), "W_y": [[1.0, 0.0]]}


def cued(trials=60, steps=6, names=("used", "unused"), noise=0.02, seed=0):
    """Each variable is shown at step 1, on an input of its own."""
    rng = np.random.default_rng(seed)
    variables = {name: rng.standard_normal(trials) for name in names}
    inputs = noise * rng.standard_normal((trials, steps, len(names)))
    inputs[:, 1] += np.column_stack(list(variables.values()))
    return inputs, variables


def decoded(source, inputs, variables, **options):
    source = source_of(Rnn(**source)) if isinstance(source, dict) else source
    data = Series.of(inputs)
    read = read_variables(variables, data.lengths)[0]
    return analyse_variables(source, source.record(data, [source.site]), read, **options)[
        source.site
    ]


def recorded(states, variables):
    blank = np.zeros((*states.shape[:2], 1))
    return decoded(ArraySource(states), blank, variables, has_inputs=False)


def scores(result, name="decoding"):
    return result.measures[name].array


def errors(result, name="decoding"):
    return np.array(result.measures[name].error, float)
