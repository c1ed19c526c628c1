"""Loading a Hugging Face language model, from its folder or the hub, without running its code."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import Any

from glassgauge.core.errors import InputError, listing
from glassgauge.core.extras import require
from glassgauge.core.limits import MAX_UNPACKED_BYTES, require_within
from glassgauge.core.notices import Remark
from glassgauge.io.files import sha256_of_all
from glassgauge.io.hub import SMALL_FILES, first_line, is_hub_name, local_folder
from glassgauge.sources.language.network import reads_both_ways
from glassgauge.sources.language.structure import ENCODER_REMEDY

#: For every call of `from_pretrained`, which is only ever given a folder.
SAFELY = {"trust_remote_code": False, "local_files_only": True}
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
#: A config may name a repository of kernels under these, which is code from the hub.
_KERNEL_CHOICES = ("attn_implementation", "experts_implementation")


def is_stored_model(given: object) -> bool:
    """Whether it is `hf:NAME`, or a folder that `save_pretrained` of `transformers` wrote."""
    if is_hub_name(given):
        return True
    return isinstance(given, str | os.PathLike) and "model_type" in _settings(Path(given))


def _settings(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError, RecursionError, RuntimeError):
        return {**json.loads((folder.expanduser() / "config.json").read_bytes())}
    return {}


def library() -> Any:
    require("torch", extra="hf", purpose="A Hugging Face model")
    return require("transformers", extra="hf", purpose="A Hugging Face model")


@contextmanager
def loading(what: str) -> Iterator[Any]:
    """`transformers`, without its notes and bars. What matters in them is checked here."""
    transformers = library()
    logs = transformers.logging
    level = logs.get_verbosity()
    logs.set_verbosity_error()
    hook = logs.set_tqdm_hook(lambda bar, given, named: bar(*given, **named | {"disable": True}))
    try:
        yield transformers
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Damage surfaces as almost any exception in these libraries.
        raise InputError(
            f"Its {what} can't be loaded ({first_line(error)}). Save or download it again."
        ) from error
    finally:
        logs.set_verbosity(level)
        logs.set_tqdm_hook(hook)


class StoredModel:
    """Its config is checked before any weights are fetched."""

    def __init__(self, given: Any) -> None:
        self._given = given

    @cached_property
    def folder(self) -> Path:
        """It has the config and the tokenizer, but perhaps no weights yet."""
        library()
        return local_folder(self._given, SMALL_FILES)

    def require_runnable(self) -> None:
        """Refuse what its config shows to be no causal language model, or too large."""
        _ = self._config

    @cached_property
    def _config(self) -> Any:
        settings = _settings(self.folder)
        with loading("config.json") as transformers:
            if (kind := settings.get("model_type")) not in transformers.CONFIG_MAPPING:
                raise InputError(self._unknown(settings))
            config = transformers.AutoConfig.from_pretrained(self.folder, **SAFELY)
            if reads_both_ways(config):
                raise InputError(f"It is a {kind} model, which has an encoder. {ENCODER_REMEDY}")
            if type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
                raise InputError(f"A {kind} model predicts no next token. {ENCODER_REMEDY}")
            if getattr(config, "quantization_config", None):
                raise InputError("It is quantised. Give the model in full or half precision.")
            for choice in _KERNEL_CHOICES:
                setattr(config, f"_{choice}", None)
            with require("torch", extra="hf", purpose="A Hugging Face model").device("meta"):
                shapes = transformers.AutoModelForCausalLM.from_config(
                    deepcopy(config), trust_remote_code=False
                )
        size = 4 * shapes.num_parameters()
        require_within("The number of bytes that its weights take", size, MAX_UNPACKED_BYTES)
        return config

    def _unknown(self, settings: dict[str, Any]) -> str:
        if "auto_map" in settings:
            return (
                "It needs code of its own, and glassgauge runs none from a model's files. If you "
                "trust that code, load the model yourself, in Python or through --code."
            )
        if "model_type" not in settings:
            return "It has no config.json with a model_type, so it is no model of transformers."
        weights = self.folder / "model.safetensors"
        return (
            f"transformers {library().__version__} knows no model_type {settings['model_type']!r}. "
            "Upgrade it." + f" For a network of your own, give {weights}." * weights.is_file()
        )

    @cached_property
    def _weight_files(self) -> list[Path]:
        for pattern in _WEIGHTS:
            if files := sorted(local_folder(self._pinned, [pattern]).glob(pattern)):
                return files
        raise InputError(f"It has no weights: no file is named {' or '.join(_WEIGHTS)}.")

    @property
    def _pinned(self) -> Any:
        """The cache names a folder after its commit. The weights must be of the config's own."""
        if not is_hub_name(self._given):
            return self._given
        return f"{self._given.partition('@')[0]}@{self.folder.name}"

    def load(self) -> tuple[Any, list[str]]:
        """The model in float32, whatever precision it was saved in, with any warnings."""
        config, is_safetensors = self._config, self._weight_files[0].suffix == ".safetensors"
        with loading("weights") as transformers:
            model, found = transformers.AutoModelForCausalLM.from_pretrained(
                self.folder,
                config=config,
                dtype="float32",
                use_safetensors=is_safetensors,
                weights_only=True,
                output_loading_info=True,
                ignore_mismatched_sizes=True,
                **SAFELY,
            )
        # The library would go on with random numbers in their place.
        lost = sorted([*found["missing_keys"], *(entry[0] for entry in found["mismatched_keys"])])
        warnings: list[str] = []
        if unused := sorted(found["unexpected_keys"]):
            warnings.append(f"Its config has no place for these weights: {listing(unused, 5)}.")
        of_body = [name for name in lost if name.startswith(f"{model.base_model_prefix}.")]
        if lost and not of_body and model.base_model is not model:
            note = Remark("It was saved without a head for the next token, so it has no output.")
            return model.base_model, [*warnings, note]
        if lost:
            raise InputError(
                f"These weights are missing, or not of the shape that its config gives: "
                f"{listing(lost, 5)}. Save or download it again."
            )
        return model, warnings

    def to_inputs(self) -> dict[str, Any]:
        inputs = {"sha256": sha256_of_all(self._weight_files)}
        return inputs | ({"revision": self.folder.name} if is_hub_name(self._given) else {})
