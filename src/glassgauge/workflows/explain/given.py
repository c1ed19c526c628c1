"""The model that a user names, and what a result records of it."""

import os
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any

from glassgauge.core import InputError
from glassgauge.io.checkpoint import Checkpoint, source_name
from glassgauge.io.files import blaming, sha256_of
from glassgauge.io.hub import is_hub_name
from glassgauge.io.language_models import StoredModel, is_stored_model
from glassgauge.io.models import as_checkpoint
from glassgauge.sources.language.network import LanguageModel, is_language_model
from glassgauge.sources.live.keras import KerasModel, is_keras_model
from glassgauge.sources.live.module import from_module, is_module
from glassgauge.sources.live.network import UserNetwork
from glassgauge.sources.live.user_code import name_of
from glassgauge.workflows.explain.code import made_by_code


@dataclass(frozen=True, eq=False)
class GivenModel:
    model: object
    name: str
    #: What is known of the files that it was made from, where the user's code made it.
    origin: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, model: object, code: str | None = None, *, of_pairs: bool = False) -> "GivenModel":
        """A plain function is known to take two operands where `of_pairs` says so."""
        if isinstance(model, FunctionType | MethodType | partial):
            if of_pairs and code is None:
                return cls(model, f"<{name_of(model)}>")
            raise InputError(
                "The model is a function. Say which kind, with glassgauge.from_function for one "
                "that takes whole sequences, or from_step for one that takes a step. For "
                "modular arithmetic, give modulus."
            )
        if code is None:
            return cls(
                model, f"<{model.name}>" if isinstance(model, UserNetwork) else source_name(model)
            )
        if not isinstance(model, str | os.PathLike):
            raise InputError("--code is called with MODEL's path. Give a path, or leave it out.")
        path = Path(model).expanduser()
        made, digest = made_by_code(code, os.path.expanduser(model), of_pairs)  # noqa: PTH111
        sha256 = sha256_of(path) if path.is_file() else None
        return cls(made, os.fspath(model), {"sha256": sha256, "code": code, "code_sha256": digest})

    @cached_property
    def stored(self) -> StoredModel | None:
        """Its files, if it is a Hugging Face model's name or folder."""
        return StoredModel(self.model) if is_stored_model(self.model) else None

    @cached_property
    def runnable(self) -> UserNetwork | None:
        """Its own code, where it has any."""
        if isinstance(self.model, UserNetwork):
            return self.model
        if self.stored:
            return LanguageModel(self.name, self.stored.load)
        if is_language_model(self.model):
            return LanguageModel.of_live(self.model)
        # Keras comes first, since on its torch back end a model is also a torch module.
        if is_keras_model(self.model):
            return KerasModel(self.model)
        return from_module(self.model) if is_module(self.model) else None

    @cached_property
    def checkpoint(self) -> Checkpoint:
        """Its weights."""
        with blaming(self.name):
            if is_hub_name(self.model):
                raise InputError("Only memory, factors and explain take a model from the hub.")
            if self.stored:
                return as_checkpoint(self.model)
            if self.runnable and self.runnable.readable is None:
                raise InputError("It is a function, and this needs the network's weights.")
            return as_checkpoint(self.runnable.readable if self.runnable else self.model)

    def to_inputs(self) -> dict[str, Any]:
        if self.stored:
            return {"model": self.name} | self.stored.to_inputs() | self.origin
        is_file = isinstance(self.model, str | os.PathLike)
        return {
            "model": self.name,
            "sha256": self.checkpoint.sha256 if is_file else None,
        } | self.origin
