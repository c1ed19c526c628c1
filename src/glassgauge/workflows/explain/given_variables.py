"""`--variables`, matched trial by trial to the part of the data that is used."""

from glassgauge.core import InputError
from glassgauge.core.limits import MAX_POSITIONS
from glassgauge.core.notices import Remark
from glassgauge.data.variables import Variable
from glassgauge.io.data.variables import read_variables
from glassgauge.sources.base import Intake
from glassgauge.workflows.explain.sequences import Excerpt, GivenData


def require_trials(given: object, data: GivenData) -> None:
    if given is not None and not data.is_given:
        raise InputError("--variables describes trials. Add --data, with the inputs of those.")


def variables_beside(
    given: object, data: GivenData, intake: Intake, excerpt: Excerpt
) -> tuple[list[Variable], list[str]]:
    """A value at each place of the excerpt. The rows are for all trials, however many are used."""
    used = whole = excerpt.sequences
    if excerpt.is_cut or data.limit is not None:
        whole = data.first(intake, MAX_POSITIONS - 1).sequences
    try:
        variables, warnings = read_variables(given, whole.lengths, time_first=data.time_first)
    except InputError as error:
        if data.context is None or whole.lengths.max() < data.context:
            raise
        raise InputError(f"{error} Each window of --context {data.context} is a trial.") from None
    if len(used.starts) < len(whole.starts):
        note = (
            f"Only the first {len(used.starts):,} of {len(whole.starts):,} trials were used for "
            "the variables. Raise --limit for more."
        )
        warnings.append(Remark(note))
    return [variable.first(len(used)) for variable in variables], warnings
