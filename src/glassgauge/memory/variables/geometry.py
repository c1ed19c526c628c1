"""The measures of the variables' directions: where they lie, turn and get in each other's way."""

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.typing import Floats
from glassgauge.data.variables import Variable
from glassgauge.memory.variables.directions import (
    crowding,
    direction_of,
    leading_axis,
    stands_out,
    turning,
)
from glassgauge.memory.variables.holding import Holding
from glassgauge.memory.variables.measures import estimate
from glassgauge.memory.variables.trials import (
    States,
    Trials,
    apart_from_others,
    columns_at,
    scales_of,
)


def describe_directions(
    states: States, trials: Trials, variables: list[Variable], holding: Holding
) -> tuple[Result, list[Floats]]:
    """With each variable's leading axis among its columns."""
    count, steps = holding.decodable.shape
    scales = [scales_of(variable, trials) for variable in variables]
    by_step = []
    for step in trials.steps:
        places = trials.reaching(step)[1]
        now, columns = states(places), [columns_at(variable, places) for variable in variables]
        by_step.append(
            [direction_of(now, apart_from_others(columns, v), scales[v]) for v in range(count)]
        )
    directions = [list(each) for each in zip(*by_step, strict=True)]
    is_real = holding.own & [[stands_out(one) for one in each] for each in directions]
    axes = [leading_axis(each) for each in directions]
    vectors = np.array(
        [[axis @ one.vectors for one in each] for axis, each in zip(axes, directions, strict=True)]
    )
    turns = list(map(turning, directions, is_real & holding.held))
    cosines = np.clip([each.cosines for each in turns], -1, 1)
    cosines[~(is_real[:, :, None] & is_real[:, None, :])] = np.nan
    measures = {
        "direction_stability": estimate(*np.transpose([each.stability for each in turns])),
        "direction_turn_degrees": estimate(*np.transpose([each.degrees for each in turns])),
        "direction_turns": Measure([each.turns for each in turns], "estimate", dims=("variable",)),
    }
    arrays = {
        "variable_directions": LabelledArray(vectors, ("variable", "step", "unit"), "estimate"),
        "direction_cosines": LabelledArray(cosines, ("variable", "step", "other_step"), "estimate"),
    }
    if count > 1:
        shares, errors = np.full((2, count, steps), np.nan)
        overlaps = np.full((steps, count, count), np.nan)
        for step in np.flatnonzero(is_real.any(axis=0)):
            there = np.flatnonzero(is_real[:, step])
            found = crowding([by_step[step][v] for v in there])
            shares[there, step], errors[there, step], overlaps[step][np.ix_(there, there)] = found
        measures["variable_interference"] = estimate(shares, errors)
        dims = ("step", "variable", "other_variable")
        arrays["variable_overlaps"] = LabelledArray(overlaps, dims, "estimate")
    return Result("memory", measures, arrays=arrays), axes
