"""One result for several sites of a network, with each site's whole result as a part."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.measure import KINDS, Kind, stacked
from glassgauge.core.typing import Floats, Progress
from glassgauge.workflows.command_result import CommandResult
from glassgauge.workflows.job import Job

_PER_SITE = {"capacity_total": "capacity_per_site", "mean_r2": "mean_r2_per_site"}
#: These belong to the network's outputs, and so are the same in every part.
_OF_OUTPUTS = ("bits_per_token", "output_influence_per_lag", "bits_lost_per_lag")


def progress_at(site: str, sites: Sequence[str], progress: Progress | None) -> Progress | None:
    """Among several sites, each stage says which one it is for."""
    if progress is None or len(sites) == 1:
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
    measures = {"sites": Measure(sites, "exact", dims=("site",))}
    for name, joint in _PER_SITE.items():
        if any(name in result.measures for result in each):
            own = [result.measures.get(name, Measure(None, "estimate")) for result in each]
            measures[joint] = stacked(own, (len(sites),), ("site",))
    for result in each:
        measures |= {name: result.measures[name] for name in _OF_OUTPUTS if name in result.measures}
    inputs = {
        name: value
        for name, value in each[-1].inputs.items()
        if all(name in result.inputs and result.inputs[name] == value for result in each)
    }
    arrays = _maps(each)
    if names := each[0].measures.get("variables"):
        measures["variables"] = names
        for name in ("variable_verdict", "held_for"):
            own = [result.measures[name] for result in each]
            measures[f"{name}_per_site"] = stacked(own, (len(sites),), ("site",))
        if "held_for_dt" in each[0].measures:
            own = [result.measures["held_for_dt"] for result in each]
            measures["held_for_per_site_dt"] = stacked(own, (len(sites),), ("site",))
        scores = np.array([result.measures["decoding"].array for result in each])
        arrays["site_decoding"] = LabelledArray(scores, ("site", "variable", "step"), "estimate")
    return Result("", measures, inputs | {"sites": sites}, arrays, _warnings(results))


def _maps(each: Sequence[Result]) -> dict[str, LabelledArray]:
    curves = {
        ("site_capacity", "capacity_lag"): [r.measures.get("capacity_per_lag") for r in each],
        ("site_r2", "offset"): list(map(_mean_r2_of_offset, each)),
        ("site_influence", "influence_lag"): [r.measures.get("influence_per_lag") for r in each],
    }
    maps = {}
    for (name, axis), rows in curves.items():
        if known := [row for row in rows if row and row.value]:
            values: Floats = np.full((len(each), max(len(row.value) for row in known)), np.nan)
            for place, row in enumerate(rows):
                if row and row.value:
                    values[place, : len(row.value)] = row.array
            kind: Kind = max((row.kind for row in known), key=KINDS.index)
            maps[name] = LabelledArray(values, ("site", axis), kind)
    return maps


def _mean_r2_of_offset(result: Result) -> Measure | None:
    if result.value("mean_r2") is None:
        return None
    live = [r2 is not None for r2 in result.value("r2")]
    means = result.arrays["r2_of_offset"].values[live].mean(axis=0)
    return Measure(means, "estimate", dims=("offset",))


def _warnings(results: Mapping[str, Result]) -> list[str]:
    """Each warning once, at its own level, naming its sites unless it is for all."""
    places: dict[str, list[str]] = {}
    for site, result in results.items():
        for warning in result.warnings:
            places.setdefault(warning, []).append(site)
    return [
        warning
        if len(sites) == len(results)
        else type(warning)(f"At {', '.join(sites)}: {warning}")
        for warning, sites in places.items()
    ]
