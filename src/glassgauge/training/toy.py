"""Populations of the feed-forward toy models."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glassgauge.core.checks import whole_number
from glassgauge.core.errors import InputError
from glassgauge.core.limits import MAX_LANE_FEATURES, MAX_LANE_HIDDEN, MAX_POPULATION
from glassgauge.core.typing import Array
from glassgauge.models.toy import ToyModel, ToyTask
from glassgauge.training import toy_kernel
from glassgauge.training.lanes import generator
from glassgauge.training.lanes.family import Family


@dataclass(frozen=True)
class ToyNetworks:
    """`runs` models for each task, one task after another.

    Tasks may differ in sparsity and importance, so a whole sweep trains as one population.
    """

    tasks: Sequence[ToyTask]
    hidden: int
    runs: int

    def __post_init__(self) -> None:
        whole_number("hidden", self.hidden, 1, MAX_LANE_HIDDEN)
        whole_number("models", self.runs, 1, MAX_POPULATION // max(len(self.tasks), 1))
        if len({(t.task, t.features, t.correlation, t.group) for t in self.tasks}) != 1:
            raise InputError("Give one or more tasks that differ only in sparsity and importance.")
        for task in self.tasks:
            whole_number("features", task.features, 1, MAX_LANE_FEATURES)
            generator.require_drawable(1 - task.sparsity)

    @cached_property
    def family(self) -> Family:
        first, hidden = self.tasks[0], int(self.hidden)
        features, absolute = first.features, first.task == "absolute"
        settings = np.array([[generator.scale_for(1 - t.sparsity), *t.weights] for t in self.tasks])
        # As PyTorch's linear layers start, but with no bias, so that no output starts dead.
        bounds = [np.full(features * hidden, features**-0.5), np.zeros(features)]
        bounds += [np.full(features * hidden, hidden**-0.5)] * absolute
        return Family(
            toy_kernel.make_gradient,
            shape=(hidden, features, absolute, first.group, first.correlation == "anticorrelated"),
            sizes=(0, 0),
            settings=settings[0] if len(settings) == 1 else settings.repeat(self.runs, axis=0),
            initial_bounds=np.concatenate(bounds),
            scratch_rows=features,
            cost=features * (10 * hidden + 30),
        )

    def model(self, weights: Array, run: int) -> ToyModel:
        """Row `run` of a population's weights, as a model that knows its task."""
        task = self.tasks[run // self.runs]
        W, b, W_out = np.split(
            weights[run], np.cumsum([task.features * self.hidden, task.features])
        )
        shape = (task.features, self.hidden)
        return ToyModel(task, W.reshape(shape).T, b, W_out.reshape(shape) if W_out.size else None)
