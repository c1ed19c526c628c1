"""The record that our own model files carry, with all that is needed to run the model."""

import json
from typing import Any

from glassgauge.core.errors import InputError
from glassgauge.io.checkpoint import Checkpoint

#: The latest version of the record. Format 2 adds to stacks: named layers, first states,
#: `tanh-pre`, and heads that read the rate.
FORMAT = 2
# One key, because safetensors writes several in a random order, and files should repeat exactly.
KEY = "glassgauge"
#: How a file with the record starts.
OPENING = rb'(?s).{8}\{"__metadata__":\{"%b":' % KEY.encode()


def write_record(model: str, *, version: int = 1, **fields: Any) -> dict[str, str]:
    """The safetensors metadata for a model of the named family.

    `version` is the earliest that holds the model, so that as many releases as can will open it.
    """
    return {KEY: json.dumps({"format": version, "model": model, **fields}, allow_nan=False)}


def read_record(checkpoint: Checkpoint) -> dict[str, Any]:
    """The checkpoint's record, which is empty where the file is not ours."""
    if KEY not in checkpoint.settings:
        return {}
    try:
        record = dict(json.loads(checkpoint.settings[KEY]))
        version = int(record["format"])
    except (ValueError, TypeError, KeyError) as error:
        raise InputError("Its glassgauge metadata is damaged. Save the model again.") from error
    if version > FORMAT:
        raise InputError(
            f"It is in model format {version}, and this release reads up to {FORMAT}. "
            "Upgrade glassgauge."
        )
    return record
