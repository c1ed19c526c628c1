"""What a worker does for one model: run the instruments, and send back plain data."""

import os
import pickle
import time
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from glassgauge.core import InputError, Measure, Result
from glassgauge.core.limits import raised_limits
from glassgauge.core.notices import level_of, with_levels
from glassgauge.core.pairing import Pulls, pulls_of, sharing_samples
from glassgauge.io.results import RESULT_FILE
from glassgauge.sweeps.grid import Cell
from glassgauge.sweeps.outcome import Outcome
from glassgauge.workflows.command_result import load_result
from glassgauge.workflows.gather import Gathering

INSTRUMENTS = ("memory", "dynamics", "factors", "modadd")
_MODULES = {None: "any_model", "dynamics": "dynamics.command"}
#: Curves that are no measures only because they are large.
_KEPT_ARRAYS = (
    "capacity_curves",
    "capacity_curves_error",
    "site_capacity",
    "site_r2",
    "site_influence",
)


def function_for(instrument: str | None) -> Any:
    """Loaded only here, since a comparison whose analyses are all stored has no need of it."""
    module = import_module(f"glassgauge.workflows.explain.{_MODULES.get(instrument, instrument)}")
    return getattr(module, "explain" if instrument is None else f"explain_{instrument}")


def compute(cell: Cell, model: object, options: bytes | Mapping[str, Any], threads: int) -> Outcome:
    """`options` are the user's. As bytes, they are the driver's own pickle of them."""
    started, settings = time.perf_counter(), cell.settings
    given = pickle.loads(options) if isinstance(options, bytes) else options
    keywords = {**given, **settings["amended"]}
    frequencies = keywords.pop("progress_frequencies", None)
    with sharing_samples(keywords["seed"]):
        if frequencies is not None:
            result = _progress_losses(model, frequencies, keywords)
        elif is_result(model):
            result = _stored(model)
        else:
            result = function_for(settings["instrument"])(model, **keywords, threads=threads)
        digest = result.inputs.get("sha256")
        if settings.get("sha256") and digest and digest != settings["sha256"]:
            raise InputError("The file changed while it was being read. Run the command again.")
        return replace(packed(result), seconds=time.perf_counter() - started)


def is_result(model: object) -> bool:
    is_path = isinstance(model, str | os.PathLike)
    return (Path(model) / RESULT_FILE).is_file() if is_path else isinstance(model, Result)  # type: ignore[arg-type]


def _stored(model: Any) -> Result:
    result = model if isinstance(model, Result) else load_result(model)
    if result.command not in ("explain", *INSTRUMENTS):
        raise InputError(f"It is a result of {result.command}, which does not explain one model.")
    return result


def _progress_losses(model: object, frequencies: list[int], keywords: dict[str, Any]) -> Result:
    """A small part of the whole analysis, so that a new last checkpoint costs the others little."""
    from glassgauge.io.data.pairs import read_pairs
    from glassgauge.io.modadd import checked_options
    from glassgauge.modadd.analysis import progress_losses
    from glassgauge.workflows.explain.given import GivenModel
    from glassgauge.workflows.explain.modadd_network import open_arithmetic

    with raised_limits(keywords["raise_limits"]):
        given = GivenModel.of(model, keywords.get("code"), of_pairs=True)
        read = {name: keywords.get(name) for name in ("modulus", "attention", "activation")}
        network = open_arithmetic(given, None, checked_options(**read), keywords.get("site"), None)
        pairs = keywords.get("train_pairs")
        seen = None if pairs is None else read_pairs(pairs, network.model.modulus)[0]
        operation, seed = keywords["operation"], keywords["seed"]
        found = progress_losses(network.model, operation, seen, frequencies, seed)
        return replace(found, inputs=given.to_inputs())


def packed(result: Result) -> Outcome:
    """Its measures, with their pulls, and each single value of its sites as NAME_per_site."""
    measures, inputs, parts = dict(result.measures), result.inputs, getattr(result, "parts", {})
    if parts:
        sites = Gathering("site", list(parts))
        for place, part in enumerate(parts.values()):
            sites.add(place, part)
        names = [name for name in sites.measures if name not in (*measures, "capacity_total")]
        measures = {f"{name}_per_site": sites.stacked(name) for name in names} | measures
    for name in filter(result.arrays.__contains__, _KEPT_ARRAYS):
        array = result.arrays[name]
        measures[name] = Measure(array.values, array.kind, dims=array.dims)
    pulls = {
        name: [np.nan_to_num(own.values).tolist(), own.freedom, np.nan_to_num(own.apart).tolist()]
        for name, measure in measures.items()
        if (own := pulls_of(measure))
    }
    details = {
        "inputs": {"instruments": [result.command]} | inputs,
        "levels": [level_of(warning) for warning in result.warnings],
        "pulls": pulls,
    }
    entries = {name: measure.to_dict() for name, measure in measures.items()}
    return Outcome(entries, list(map(str, result.warnings)), details=details)


def unpacked(outcome: Outcome) -> tuple[Result, dict[str, Pulls]]:
    details = outcome.details
    measures = {name: Measure(**entry) for name, entry in outcome.measures.items()}
    warnings = with_levels(outcome.warnings, details["levels"])
    pulls = {
        name: Pulls(np.array(values), freedom, np.array(apart))
        for name, (values, freedom, apart) in details["pulls"].items()
    }
    return Result("explain", measures, details["inputs"], warnings=warnings), pulls
