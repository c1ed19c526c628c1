"""One result for several sites of a network, with each site's whole result as a part."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.typing import Progress
from glassgauge.workflows.command_result import CommandResult
from glassgauge.workflows.gather import Gathering
from glassgauge.workflows.job import Job

_PER_SITE = {
    "capacity_total": "capacity_per_site",
    "mean_r2": "mean_r2_per_site",
    "variable_verdict": "variable_verdict_per_site",
    "held_for": "held_for_per_site",
    "held_for_dt": "held_for_per_site_dt",
}
#: Each map's curve, and the axis that it lies along.
_MAPS = {
    "site_capacity": ("capacity_per_lag", "capacity_lag"),
    "site_r2": ("mean_r2_of_offset", "offset"),
    "site_influence": ("influence_per_lag", "influence_lag"),
}
#: These belong to the network's outputs, and so are the same in every part.
_OF_OUTPUTS = ("bits_per_token", "output_influence_per_lag", "bits_lost_per_lag")


def progress_at(site: str, sites: Sequence[str], progress: Progress) -> Progress:
    """Among several sites, each stage says which one it is for."""
    if len(sites) == 1:
        return progress
    return lambda stage, done, total: progress(f"{site}: {stage}", done, total)


def finish_sites(job: Job, results: Mapping[str, Result], inputs: dict[str, Any]) -> CommandResult:
    """A lone site's result stays as it is."""
    if len(results) == 1:
        return job.finish(next(iter(results.values())), inputs=inputs)
    unsaved = replace(job, out=None)
    parts = {site: unsaved.finish(result, inputs=inputs) for site, result in results.items()}
    return job.finish(_gathered(results), inputs=inputs, parts=parts)


def _gathered(results: Mapping[str, Result]) -> Result:
    sites, each = list(results), list(results.values())
    gathering = Gathering("site", sites, {*_PER_SITE, *(curve for curve, _ in _MAPS.values())})
    for place, result in enumerate(each):
        by_offset = _mean_r2_of_offset(result)
        more = {"mean_r2_of_offset": by_offset} if by_offset else {}
        gathering.add(place, replace(result, measures=result.measures | more))
    measures = {"sites": Measure(sites, "exact", dims=("site",))}
    measures |= {
        joint: gathering.stacked(name)
        for name, joint in _PER_SITE.items()
        if name in gathering.measures
    }
    for result in each:
        measures |= {name: result.measures[name] for name in _OF_OUTPUTS if name in result.measures}
    arrays = {name: found for name, of in _MAPS.items() if (found := gathering.padded(*of))}
    if names := each[0].measures.get("variables"):
        measures["variables"] = names
        scores = np.array([result.measures["decoding"].array for result in each])
        arrays["site_decoding"] = LabelledArray(scores, ("site", "variable", "step"), "estimate")
    return Result("", measures, gathering.inputs | {"sites": sites}, arrays, gathering.warnings())


def _mean_r2_of_offset(result: Result) -> Measure | None:
    if result.value("mean_r2") is None:
        return None
    live = [r2 is not None for r2 in result.value("r2")]
    means = result.arrays["r2_of_offset"].values[live].mean(axis=0)
    return Measure(means, "estimate", dims=("offset",))
