"""The states that the search starts from: those that the data leads to, or inputs of our own."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glassgauge.core import InputError
from glassgauge.core.checks import whole_number
from glassgauge.core.notices import Assumption, Remark
from glassgauge.data.sequences import Sequences
from glassgauge.data.variables import Variable
from glassgauge.dynamics.exploring import visits
from glassgauge.io.checkpoint import source_name
from glassgauge.io.files import blaming
from glassgauge.memory.analysis import looks_one_hot
from glassgauge.sources.stepping import SteppedSource
from glassgauge.workflows.explain.given_variables import variables_beside
from glassgauge.workflows.explain.sequences import GivenData


@dataclass(frozen=True)
class Explored:
    visits: visits.Visits
    #: What it was run on. None for a network that no input moves.
    sequences: Sequences | None
    inputs: dict[str, Any]
    warnings: list[str] = field(default_factory=list)
    variables: list[Variable] = field(default_factory=list)


def explore(
    source: SteppedSource, data: GivenData, variables: object, pace: int, rng: np.random.Generator
) -> Explored:
    dynamics = visits.whole_dynamics(source)
    if visits.is_deaf(dynamics, rng):
        deaf = "The network has no input that moves it"
        remedy = " If it has input weights, name them with --map W_x=NAME." * bool(source.network)
        if data.is_given:
            raise InputError(f"{deaf}, so it can't be run on --data. Leave that out.{remedy}")
        notes: list[str] = [Assumption(f"{deaf}, so it was run from random states.{remedy}")]
        return Explored(
            visits.free_visits(dynamics, pace, rng), None, {"explored_by": "free runs"}, notes
        )
    if data.is_given:
        return _on_data(source, data, variables)
    sequences: Sequences
    if source.intake.needs_tokens or looks_one_hot(source):
        sequences = visits.random_tokens(source.intake.vocabulary_size or 1, rng)
        how, pace = "random tokens", 1
    else:
        sequences, how = visits.pulses(dynamics, pace, rng), "pulses"
    sequences = sequences.first(pace * visits.usual_positions(dynamics))
    return Explored(
        visits.visits_on(source, sequences, every=pace), sequences, {"explored_by": how}
    )


def _on_data(source: SteppedSource, data: GivenData, given_variables: object) -> Explored:
    count = data.limit or visits.usual_positions(visits.whole_dynamics(source))
    excerpt = data.first(source.intake, count)
    sequences = excerpt.sequences
    washout = whole_number("washout", data.options.washout or 0, 0)
    with blaming(data.name):
        source.intake.require(sequences)
        if washout >= sequences.lengths.max():
            raise InputError(f"--washout leaves none of its {sequences.lengths.max():,} steps.")
    warnings = excerpt.warnings_for(source)
    if excerpt.is_cut and data.limit is None:
        note = f"The network was run on the first {count:,} steps. Set --limit for more."
        warnings.append(Remark(note))
    inputs = excerpt.inputs | {"explored_by": "data", "washout": washout}
    variables: list[Variable] = []
    if given_variables is not None:
        variables, notes = variables_beside(given_variables, data, source.intake, excerpt)
        warnings, inputs = warnings + notes, inputs | {"variables": source_name(given_variables)}
    found = visits.visits_on(source, sequences, washout=washout)
    return Explored(found, sequences, inputs, warnings, variables)
