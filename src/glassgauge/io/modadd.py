"""Reading a modular-addition network in whichever layout it has, and writing our own."""

import os
from collections.abc import Mapping
from typing import Any, TypeAlias

from glassgauge.core.checks import one_of, real_number, whole_number
from glassgauge.core.errors import InputError
from glassgauge.core.notices import Remark
from glassgauge.core.typing import Array, PathLike
from glassgauge.io.checkpoint import Checkpoint
from glassgauge.io.files import blaming
from glassgauge.io.layouts.modadd import bridge as modadd_bridge
from glassgauge.io.layouts.modadd import mlp as modadd_mlp
from glassgauge.io.layouts.modadd import tables as modadd_tables
from glassgauge.io.layouts.modadd import transformer as modadd_transformer
from glassgauge.io.layouts.modadd.config import (
    ACTIVATION_KEYS,
    Facts,
    config_beside,
    config_warnings,
    facts_in,
    read_config,
)
from glassgauge.io.layouts.reading import OPTIONS, Reading, overridden
from glassgauge.io.metadata import read_record, write_record
from glassgauge.models import ModaddMlp, ModaddNetwork, ModaddTables, ModaddTransformer
from glassgauge.models.layers import NONLINEARITIES
from glassgauge.models.modadd import MAX_MODULUS
from glassgauge.models.weights import narrowed

Config: TypeAlias = PathLike | Mapping[str, Any]

_LAYOUTS = (modadd_transformer, modadd_bridge, modadd_mlp, modadd_tables)
# The recorded values that already are what each word asks for.
_SAME_ATTENTION = {"constant": (0, "uniform"), "learned": (1,)}
EXPECTED = (
    "a modular-addition transformer (embed.W_E, blocks.0.attn.W_V, …; or embed.weight, "
    "blocks.0.attn.v.weight, …), "
    "MLP (embed.weight, l1.weight and unembed.weight; mlp.W_in and mlp.W_out; or W_x, W_y, W and "
    "W_U) or tables (A, B and O)"
)


def matches(checkpoint: Checkpoint) -> bool:
    return any(layout.matches(checkpoint.dotted()) for layout in _LAYOUTS)


def build(
    checkpoint: Checkpoint,
    *,
    config: Config | None = None,
    modulus: int | None = None,
    attention: str | float | None = None,
    activation: str | None = None,
) -> Reading[ModaddNetwork]:
    """The network. Options come before a config, and a config before what the file records."""
    given = checked_options(modulus=modulus, attention=attention, activation=activation)
    checkpoint = checkpoint.dotted()
    layout = next((layout for layout in _LAYOUTS if layout.matches(checkpoint)), None)
    if layout is None:
        raise InputError(checkpoint.unknown_layout(EXPECTED))
    facts = _recorded(checkpoint, config_for(checkpoint, config))
    if layout in (modadd_mlp, modadd_tables) and given.pop("attention", None) is not None:
        facts.warnings.append(
            Remark("--attention was left unused, as this network has no attention.")
        )
    for name, value in given.items():
        recorded = facts.known.get(name)
        if recorded in _SAME_ATTENTION.get(value, ()):
            continue
        facts.warnings += overridden(name, value, recorded)
        facts.known[name] = value
    return Reading(layout.build(checkpoint, facts), facts.warnings)


def checked_options(*, modulus: object, attention: object, activation: object) -> dict[str, Any]:
    """Those of the options that were given."""
    given: dict[str, Any] = {}
    if modulus is not None:
        given["modulus"] = whole_number("modulus", modulus, 2, MAX_MODULUS)
    if activation is not None:
        given["activation"] = one_of("activation", str(activation).lower(), NONLINEARITIES)
    if isinstance(attention, str):
        try:
            attention = float(attention)
        except ValueError:
            given["attention"] = one_of("attention", attention, ("constant", "uniform", "learned"))
            return given
    if attention is not None:
        given["attention"] = real_number("attention", attention, least=0, most=1)
    return given


def config_for(checkpoint: Checkpoint, given: Config | None) -> Config | None:
    """The config that was given, or else the one beside a file that is not our own."""
    return (
        config_beside(checkpoint.path) if given is None and not read_record(checkpoint) else given
    )


def _recorded(checkpoint: Checkpoint, config: Config | None) -> Facts:
    if record := read_record(checkpoint):
        facts = Facts(record | {"ours": True})
    else:
        saved = {}
        for name, value in checkpoint.settings.items():
            *path, key = name.split(".")
            # Among a run's other options, p may be a dropout rate.
            is_activation = key in ACTIVATION_KEYS and OPTIONS.fullmatch(name.removesuffix(key))
            if is_activation or path[-1:] in (["config"], ["cfg"]):
                saved[key] = value
        if "use_local_attn" in saved:  # A file's settings leave out what is None.
            saved.setdefault("normalization_type", None)
        with blaming("the config inside it"):
            facts = Facts(facts_in(saved))
    if config is None:
        return facts
    if not isinstance(config, Mapping | str | os.PathLike):
        raise InputError(f"--config must be a path or a dict, not {config!r}.")
    with blaming("its config" if isinstance(config, Mapping) else f"its config {config}"):
        entries = config if isinstance(config, Mapping) else read_config(config)
        return Facts(facts.known | facts_in(entries), config_warnings(entries))


def export(model: ModaddNetwork) -> tuple[dict[str, Array], dict[str, str]]:
    """The tensors and metadata of our own file for this model."""
    if isinstance(model, ModaddTransformer):
        weights, settings = model.weights, model.settings()
    elif isinstance(model, ModaddMlp):
        weights, settings = (
            model.weights,
            {"modulus": model.modulus, "activation": model.activation},
        )
    else:
        tables: ModaddTables = model.tables()
        weights = {name: getattr(tables, name) for name in modadd_tables.NAMES}
        settings = {"rounding": tables.rounding}
    version = 2 if settings.get("activation") == "square" else 1
    record = write_record("modadd", version=version, **settings)
    return {name: narrowed(w) for name, w in weights.items()}, record
