"""Plain weights that have no W_x, as those of a network that runs by itself."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from glassgauge.core.typing import Floats
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.layouts.key_map import NONE, parse_map, pick
from glassgauge.workflows.explain.given import GivenModel
from glassgauge.workflows.explain.options import NetworkOptions


def with_an_input(given: GivenModel, options: NetworkOptions) -> tuple[GivenModel, NetworkOptions]:
    """The model with input weights of 0 if it has none, since a layer must have some."""
    key_map = dict(parse_map(options.map))
    if given.runnable or key_map.pop("W_x", NONE) != NONE or hasattr(given.model, "step"):
        return given, options
    own, prefixes = given.checkpoint, given.checkpoint.prefixes("W_h")
    if "W_h" in key_map:
        prefixes = ["".join(key_map["W_h"].removesuffix(".T").rpartition(".")[:2])]
    if len(prefixes) != 1:
        return given, options
    found = pick(own, ("W_h", "W_x"), prefixes[0], parse_map(options.map)).values
    if "W_x" in found or "W_h" not in found:
        return given, options
    rows = (
        len(found["W_h"]) if hasattr(found["W_h"], "__len__") and np.size(found["W_h"]) > 1 else 1
    )
    zeros: dict[str, Floats] = {f"{prefixes[0]}W_x": np.zeros((rows, 1))}

    class Filled(GivenModel):
        @cached_property
        def checkpoint(self) -> Checkpoint:
            return replace(own, tensors=own.tensors | zeros)

    return Filled(given.model, given.name, given.origin), replace(options, map=key_map or None)
