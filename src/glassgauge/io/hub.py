"""Files from the Hugging Face hub. Nothing else in glassgauge uses the network."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TypeGuard

from glassgauge.core.errors import InputError
from glassgauge.core.extras import require

_PREFIX = "hf:"
#: Configs and tokenizers. No pattern here or for the weights lets a file of code through.
SMALL_FILES = ("*.json", "*.txt", "*.model", "*.tiktoken")


def is_hub_name(given: object) -> TypeGuard[str]:
    return isinstance(given, str) and given.startswith(_PREFIX)


def local_folder(given: str | os.PathLike[str], patterns: Sequence[str]) -> Path:
    """The folder itself, or for `hf:NAME[@REVISION]` the cache's, with the files that match."""
    if not is_hub_name(given):
        return Path(given).expanduser()
    hub = require("huggingface_hub", extra="hf", purpose="A model from the hub")
    errors = require("huggingface_hub.errors", extra="hf", purpose="A model from the hub")
    name, _, revision = given.removeprefix(_PREFIX).partition("@")
    try:
        # Only weights take long enough to deserve a bar.
        with hub.utils.disable_progress_bars() if patterns == SMALL_FILES else nullcontext():
            found = hub.snapshot_download(
                name,
                revision=revision or None,
                allow_patterns=list(patterns),
                ignore_patterns="*/*",
            )
        return Path(found)
    except errors.HFValidationError as error:
        raise InputError(
            "It is not a model's name. Write hf:OWNER/NAME, as in hf:EleutherAI/pythia-70m, or "
            "give a folder without hf:."
        ) from error
    except errors.GatedRepoError as error:
        raise InputError(
            "The model is gated. Ask for access on its page of the hub, and then run: hf auth login"
        ) from error
    except errors.RepositoryNotFoundError as error:
        raise InputError(
            "The hub has no such model, or it is private. Check the name, as OWNER/NAME. For a "
            "private model, run: hf auth login"
        ) from error
    except errors.RevisionNotFoundError as error:
        raise InputError(f"The model has no revision {revision!r}. Check its branches.") from error
    except Exception as error:  # The hub's HTTP library has errors of its own.
        cause = error.__cause__ or error
        if isinstance(cause, errors.HfHubHTTPError):
            raise InputError(
                f"The hub would not give it (HTTP {cause.response.status_code}). Check the name "
                "and your access, try again later, or give a folder that holds the model."
            ) from error
        raise InputError(
            f"It could not be fetched from the hub, and the cache lacks it ({first_line(cause)}). "
            "Check the network and HF_HUB_OFFLINE, or give a folder that holds the model."
        ) from error


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:200].rstrip(".") or type(error).__name__
