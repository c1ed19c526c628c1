"""Which `transformers` models are language models, and making one ready to run."""

import sys
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any

from glassgauge.core.errors import InputError
from glassgauge.core.notices import Remark
from glassgauge.sources.language.source import LanguageSource
from glassgauge.sources.live.network import Setting, UserNetwork
from glassgauge.sources.live.user_code import calling


def is_language_model(model: object) -> bool:
    """Whether it is a live, causal one. Any other `transformers` model is just a torch module."""
    modelling = sys.modules.get("transformers.modeling_utils")
    if modelling is None or not isinstance(model, modelling.PreTrainedModel):
        return False
    if model.main_input_name != "input_ids" or reads_both_ways(model.config):
        return False
    known = sys.modules["transformers"].MODEL_FOR_CAUSAL_LM_MAPPING
    return type(model.config) in known or bool(model.can_generate())


def reads_both_ways(config: Any) -> bool:
    """Whether the config is that of an encoder, or of a model that has one."""
    masked = sys.modules["transformers"].MODEL_FOR_MASKED_LM_MAPPING
    is_encoder = type(config) in masked and not getattr(config, "is_decoder", False)
    return is_encoder or bool(getattr(config, "is_encoder_decoder", False))


class LanguageModel(UserNetwork):
    """`load` gives a model that is ours to change, with any warnings."""

    def __init__(self, name: str, load: Callable[[], tuple[Any, list[str]]]) -> None:
        self.name, self._load = name, load

    @classmethod
    def of_live(cls, model: Any) -> "LanguageModel":
        """A copy is run: RWKV, for one, rescales its own weights when it enters eval mode."""

        def copied() -> tuple[Any, list[str]]:
            with calling(type(model).__name__, "as it was copied"):
                own = deepcopy(model)
                if all(weights.element_size() >= 4 for weights in own.parameters()):
                    return own, []
                note = Remark("The model has half precision, and a copy of it was run in float32.")
                return own.float(), [note]

        network = cls(type(model).__name__, copied)
        network.readable = model
        return network

    def source(self, setting: Setting) -> LanguageSource:
        return self.on_device(None, ())

    def on_device(self, device: object, opening: Sequence[int]) -> LanguageSource:
        """With its last block studied. Without a `device`, it runs where it is."""
        model, warnings = self._load()
        if device is not None:
            try:
                model.to(device)
                model.get_input_embeddings().weight[:1].cpu()  # Some devices hold no values.
            except (RuntimeError, AssertionError, TypeError, ImportError) as error:
                said = str(error).strip().partition("\n")[0][:200].rstrip(".")
                raise InputError(f"torch can't use --device {device}: {said}.") from error
        source = LanguageSource(model.eval(), opening)
        source.warnings = warnings
        return source
