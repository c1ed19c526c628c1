"""The record that our own model files carry, with all that is needed to run the model."""

import json
from typing import Any

from glassgauge.core.errors import InputError
from glassgauge.io.checkpoint import Checkpoint

#: The version of the record. Raise it only together with a migration in `read_record`.
FORMAT = 1
# One key, because safetensors writes several in a random order, and files should repeat exactly.
KEY = "glassgauge"


def write_record(model: str, **fields: Any) -> dict[str, str]:
    """The safetensors metadata for a model of the named family."""
    return {KEY: json.dumps({"format": FORMAT, "model": model, **fields}, allow_nan=False)}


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
