"""The JSON config of a modular-addition run: that of Zhong et al., or a TransformerLens one.

A config is only ever data. The Python source that some hold in `funcs` is never evaluated.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from glassgauge.core.errors import InputError, listing
from glassgauge.core.typing import PathLike
from glassgauge.io.files import readable_file
from glassgauge.io.formats import json
from glassgauge.io.layouts.reading import assumed
from glassgauge.models.modadd import MAX_MODULUS

MAX_CONFIG_BYTES = 2**20
ACTIVATION_KEYS = ("act_fn", "act_type", "activation")
_ACTIVATIONS = {
    "relu": "relu",
    "gelu": "gelu",
    "gelu_new": "gelu-tanh",
    "gelu_fast": "gelu-tanh",
    "gelu_pytorch_tanh": "gelu-tanh",
    "gelu-tanh": "gelu-tanh",
    "tanh": "tanh",
    "square": "square",
    "quad": "square",
    "quadratic": "square",
}
_NORMALISATIONS = {"ln": "layer", "lnpre": "layer", "rms": "rms", "rmspre": "rms", "none": "none"}
# The configs of Zhong et al. spell it "casual".
_IS_CAUSAL = {"causal": True, "casual": True, "bidirectional": False}
# Settings that change the function without showing in the weights, and the value that we run.
_REQUIRED = {
    "use_attn_scale": True,
    "parallel_attn_mlp": False,
    "scale_attn_by_inverse_layer_idx": False,
    "use_local_attn": False,
    "final_rms": False,
    "positional_embedding_type": "standard",
    "output_logits_soft_cap": -1,
    "attn_scores_soft_cap": -1,
    "clip_qkv": None,
}


@dataclass
class Facts:
    """What flags, a config or the file itself say about a model, and warnings about the rest."""

    known: dict[str, Any]
    warnings: list[str] = field(default_factory=list)

    def get(self, name: str, usual: Any, words: str = "") -> Any:
        """The named fact, or else the usual one, with a warning that names its flag."""
        if name not in self.known:
            self.warnings.append(assumed(name, words or usual))
        return self.known.get(name, usual)


def config_beside(model: Path | None) -> Path | None:
    """`config_<id>.json`, where the model is `model_<id>.pt` and that file is there."""
    if model is None or not model.stem.startswith("model_"):
        return None
    path = model.with_name(f"config_{model.stem.removeprefix('model_')}.json")
    return path if path.exists() else None


def read_config(given: PathLike) -> dict[str, Any]:
    """The file's one JSON object."""
    path = readable_file(given)
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise InputError("It is too large to be a config. Give --config the run's JSON file.")
    config = json.parsed(path)
    if not isinstance(config, dict):
        raise InputError('It should hold one JSON object, such as {"C": 59, "act_fn": "ReLU"}.')
    return config


def facts_in(config: Mapping[str, Any]) -> dict[str, Any]:
    """What the config records, checked and under our names. Other keys are ignored."""
    for key, value in _REQUIRED.items():
        if config.get(key) not in (None, value):
            raise InputError(
                f"It sets {key} to {config[key]!r}, and only models with {value!r} can be run."
            )
    scale, head = config.get("attn_scale"), config.get("d_head")
    usual = (
        isinstance(scale, int | float)
        and isinstance(head, int | float)
        and abs(scale * scale - head) < 1e-4
    )
    if scale not in (None, -1) and not usual:
        raise InputError(
            f"It sets attn_scale to {scale!r}, and only models with √d_head can be run."
        )
    facts: dict[str, Any] = {"zhong": True} if config.get("attn_coeff") is not None else {}
    for key, (name, wanted, parse) in _KEYS.items():
        if config.get(key) is None:
            continue
        try:
            value = parse(config[key])
        except (KeyError, ValueError, TypeError, OverflowError):
            raise InputError(f"{key} must be {wanted}, not {config[key]!r:.60}.") from None
        if facts.setdefault(name, value) != value:
            raise InputError(f"It gives the {name} as both {facts[name]} and {value}. Keep one.")
    if "use_local_attn" in config:  # A whole config, and not a few keys written by hand.
        facts["lens"] = True
    if "normalization_type" in config:
        facts.setdefault("normalisation", "none")
    return facts


def config_warnings(config: Mapping[str, Any]) -> list[str]:
    if not any(key in config for key in _KEYS):
        return [f"The config was left unused, as it has none of these keys: {listing(_KEYS)}."]
    return []


def _number(least: float, most: float, *, whole: bool = False) -> Callable[[Any], float]:
    def parse(given: Any) -> float:
        number = float(given)
        if isinstance(given, bool) or not least <= number <= most or (whole and number % 1):
            raise ValueError
        return int(number) if whole else number

    return parse


def _word(meanings: Mapping[str, Any]) -> Callable[[Any], Any]:
    return lambda given: meanings[str(given).strip().lower()]


_SWITCH = (
    "true or false",
    _word(dict.fromkeys(("true", "1", "1.0"), True) | dict.fromkeys(("false", "0", "0.0"), False)),
)
_SIZE = "a whole number", _number(1, 1e9, whole=True)
_MODULUS = f"a whole number from 2 to {MAX_MODULUS:,}", _number(2, MAX_MODULUS, whole=True)
_ACTIVATION = f"one of {listing(_ACTIVATIONS)}", _word(_ACTIVATIONS)
# Each key, with our name for it, what it must be, and how to read it.
_KEYS: dict[str, tuple[str, str, Callable[[Any], Any]]] = {
    **dict.fromkeys(("C", "p", "modulus"), ("modulus", *_MODULUS)),
    **dict.fromkeys(ACTIVATION_KEYS, ("activation", *_ACTIVATION)),
    "attn_coeff": ("attention", "a number from 0 to 1", _number(0, 1)),
    "diff_vocab": ("second_vocabulary", *_SWITCH),
    "eqn_sign": ("equals", *_SWITCH),
    "model_type": ("model_type", "text", lambda given: str(given).strip().upper()),
    "normalization_type": ("normalisation", "LN, LNPre, RMS or null", _word(_NORMALISATIONS)),
    "eps": ("epsilon", "a number from 1e-30 to 1", _number(1e-30, 1)),
    "attention_dir": ("causal", "causal or bidirectional", _word(_IS_CAUSAL)),
    "n_layers": ("layers", *_SIZE),
    "d_model": ("width", *_SIZE),
    **dict.fromkeys(("n_heads", "num_heads"), ("heads", *_SIZE)),
}
