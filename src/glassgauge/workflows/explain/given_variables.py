"""`--variables`, matched trial by trial to the part of the data that is used."""

from glassgauge.core import InputError
from glassgauge.core.limits import MAX_POSITIONS
from glassgauge.data.variables import Variable
from glassgauge.io.data.variables import read_variables
from glassgauge.sources.base import Intake
from glassgauge.workflows.explain.sequences import Excerpt, GivenData


def variables_beside(
    given: object, data: GivenData, intake: Intake, excerpt: Excerpt
) -> tuple[list[Variable], list[str]]:
    """A value at each place of the excerpt. The rows are for all trials, however many are used."""
    if not data.is_given:
        raise InputError("--variables describes trials. Add --data, with the inputs of those.")
    whole = excerpt.sequences
    if excerpt.is_cut or data.limit is not None:
        whole = data.first(intake, MAX_POSITIONS - 1).sequences
    variables, warnings = read_variables(given, whole.lengths, time_first=data.time_first)
    return [variable.first(len(excerpt.sequences)) for variable in variables], warnings
