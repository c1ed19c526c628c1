"""Settings that each model would choose for itself, and that a comparison needs all to share."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from glassgauge.core.errors import listing
from glassgauge.core.notices import Assumption, Remark
from glassgauge.models.modadd_task import UNKNOWN
from glassgauge.sweeps.outcome import Outcome
from glassgauge.workflows.compare.analyses import Analyses
from glassgauge.workflows.compare.cell import is_result
from glassgauge.workflows.compare.lineup import Lineup

_MEASURES = ("operation", "frequencies", "progress_frequencies")
_AMOUNTS = ("tokens", "memory_steps")
_ARCHITECTURE = ("network", "modulus", "layers", "neurons")
_OF_PROGRESS = ("progress_frequencies", "restricted_cross_entropy", "excluded_cross_entropy")


@dataclass(frozen=True)
class Agreed:
    """Where each model's analysis is stored, and any progress losses that replace its own."""

    analyses: Analyses
    keys: dict[int, str]
    progress_keys: dict[int, str]
    notes: list[str]

    def outcomes(self) -> Iterator[Outcome]:
        for place, key in self.keys.items():
            outcome = self.analyses.outcome(key)
            if outcome.error is None and place in self.progress_keys:
                losses = self.analyses.outcome(self.progress_keys[place])
                kept = {n: item for n, item in outcome.measures.items() if n not in _OF_PROGRESS}
                outcome = replace(outcome, measures=kept | losses.measures, error=losses.error)
            yield outcome


def analyse_alike(analyses: Analyses, lineup: Lineup) -> Agreed:
    """Each model is first analysed on its own, so that the store serves any later line-up."""
    keys = analyses.run({place: {} for place in range(len(lineup.models))}, "models")
    facts = _facts(analyses, keys)
    free = [place for place in facts if not is_result(analyses.subjects[place].model)]
    amended, notes = _same_amount({place: facts[place] for place in free})
    last = max(facts, default=0)
    operation = facts.get(last, {}).get("operation")
    is_one_run = len({tuple(map(own.get, _ARCHITECTURE)) for own in facts.values()}) == 1
    follows = bool(lineup.series) and is_one_run and operation not in (None, UNKNOWN)
    if follows and (unsure := [at for at in free if facts[at]["operation"] != operation]):
        amended |= {place: {"operation": operation} for place in unsure}
        where = listing(lineup.labels[place] for place in unsure)
        notes.append(Assumption(f"At {where}, the operation was taken as the last one's."))
    keys |= (again := analyses.run(amended, "models, on shared settings"))
    if not (follows and (frequencies := facts[last]["frequencies"])):
        return Agreed(analyses, keys, {}, notes)
    facts = {at: own for at, own in facts.items() if at not in again} | _facts(analyses, again)
    others = [at for at, own in facts.items() if own["progress_frequencies"] != frequencies]
    more = {"operation": operation, "progress_frequencies": frequencies}
    progress = analyses.run({at: more for at in others if at in free}, "progress measures")
    note = f"The restricted and excluded losses are at the key frequencies of {lineup.labels[last]}"
    stored = [lineup.labels[at] for at in others if at not in free and facts[at][_OF_PROGRESS[0]]]
    if stored:
        notes.append(f"{note}, but the stored results {listing(stored)} keep their own.")
    elif free:
        notes.append(Remark(f"{note}: {listing(map(str, frequencies))}."))
    return Agreed(analyses, keys, progress, notes)


def _facts(analyses: Analyses, keys: dict[int, str]) -> dict[int, dict[str, Any]]:
    """The little that is needed of each analysis that did not fail."""
    facts = {}
    for place, key in keys.items():
        if (outcome := analyses.outcome(key)).error is None:
            inputs = outcome.details["inputs"]
            facts[place] = {name: inputs.get(name) for name in (*_AMOUNTS, *_ARCHITECTURE)}
            facts[place] |= {n: outcome.measures.get(n, {}).get("value") for n in _MEASURES}
    return facts


def _same_amount(facts: dict[int, dict[str, Any]]) -> tuple[dict[int, dict[str, Any]], list[str]]:
    """A costly model reads less of long data. Then the others must read as little."""
    amounts = [{own[name] for own in facts.values()} - {None} for name in _AMOUNTS]
    if all(len(each) < 2 for each in amounts):
        return {}, []
    least = min(min(each) for each in amounts if each)
    longer = [at for at, own in facts.items() if any((own[n] or 0) > least for n in _AMOUNTS)]
    note = (
        f"The costliest model reads only the first {least:,} positions, so all do. Set --limit to "
        "choose, which also spares the others a second analysis."
    )
    return {place: {"limit": least} for place in longer}, [Remark(note)]
