"""What a sweep can run: each trainer, with its checks and its instrument."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from importlib import import_module
from typing import Any, cast

from glassgauge.core import Result
from glassgauge.core.checks import whole_number
from glassgauge.io.data.text import read_bytes
from glassgauge.models import DelayTask
from glassgauge.models.toy import ToyTask
from glassgauge.training import AdamW, DelayNetworks
from glassgauge.training.byte_recipe import ByteRecipe, recipe_from
from glassgauge.training.lanes.population import steps_to_record
from glassgauge.training.modadd_settings import ModaddSettings
from glassgauge.training.toy import ToyNetworks
from glassgauge.workflows.command_result import CommandResult

Options = dict[str, Any]
#: Options of the trainers that say how to run or where to write, which the sweep decides.
NOT_SETTINGS = ("threads", "out", "force", "progress", "on_track", "checkpoint_every")
_SHORTEST_TRIAL = 1_024  # Bytes.


def _calling(command: str) -> Callable[..., Result]:
    """Loaded on first use, so that the driver and each worker import one kind of run, not four."""
    return lambda model, **options: getattr(import_module("glassgauge"), command)(model, **options)


explain_memory, explain_modadd, explain_factors = map(
    _calling, ("explain_memory", "explain_modadd", "explain_factors")
)


@dataclass(frozen=True)
class Run:
    #: The name of its public function.
    trainer: str
    #: Puts options through the trainer's own checks, and settles what "auto" and presets mean.
    settle: Callable[[Options], Options]
    #: How long training is, in a unit that its time grows in step with.
    length: Callable[[Options], int]
    #: The same options, but for a training of about this length.
    shortened: Callable[[Options, int], Options]
    #: Given the model and the trainer's options. None where the trainer explains its own model.
    explain: Callable[[Any, Options], Result] | None = None
    #: Whether it trains with torch even on the CPU.
    needs_torch: bool = False

    def uses_torch(self, device: str) -> bool:
        return self.needs_torch or device != "cpu"

    @cached_property
    def defaults(self) -> Options:
        """Every setting, with None for one that must be given."""
        return {
            name: None if parameter.default is parameter.empty else parameter.default
            for name, parameter in inspect.signature(self.train).parameters.items()
            if name not in NOT_SETTINGS
        }

    @cached_property
    def train(self) -> Callable[..., CommandResult]:
        module = import_module(f"glassgauge.workflows.train.{self.trainer.removeprefix('train_')}")
        return cast(Callable[..., CommandResult], getattr(module, self.trainer))


def _pick(options: Options, *names: str) -> Options:
    return {name: options[name] for name in names}


def _fields_of(settings: type, options: Options) -> Options:
    return {item.name: options[item.name] for item in fields(settings) if item.name in options}


def _settle_delay(options: Options) -> Options:
    from glassgauge.workflows.train.delay import checked_population

    task = DelayTask.from_options(
        **_pick(options, "delay", "length", "sparsity", "persistence", "importance")
    )
    networks = DelayNetworks(task, **_fields_of(DelayNetworks, options))
    optimiser = AdamW(**_fields_of(AdamW, options))
    _, rank = checked_population(
        networks, optimiser, **_pick(options, "models", "rank", "record_every")
    )
    return options | {"rank": rank, "bias": networks.bias}


def _settle_toy(options: Options) -> Options:
    task = ToyTask(**_fields_of(ToyTask, options))
    networks = ToyNetworks([task], options["hidden"], options["models"])
    optimiser = AdamW(**_fields_of(AdamW, options))
    steps_to_record(optimiser.steps, None, networks.runs * networks.family.weight_count)
    return options


def _settle_modadd(options: Options) -> Options:
    settled = options | asdict(ModaddSettings(**_fields_of(ModaddSettings, options)))
    # Addition goes unsaid, so that the cells which an earlier release stored keep their keys.
    return {name: value for name, value in settled.items() if (name, value) != ("operation", "add")}


def _settle_bytes(options: Options) -> Options:
    from glassgauge.workflows.train.bytes import MAX_TRACK, divide_text

    recipe = recipe_from(options["preset"], **_fields_of(ByteRecipe, options))
    whole_number("track", options["track"], 0, MAX_TRACK)
    divide_text(read_bytes(options["data"]), recipe.bytes)
    # With all of its values spelt out, the preset's name no longer matters.
    return {name: value for name, value in options.items() if name != "preset"} | recipe.spelt_out()


def _bytes_an_epoch(options: Options) -> int:
    from glassgauge.workflows.train.bytes import divide_text

    return len(divide_text(read_bytes(options["data"]), options["bytes"])[0])


def _shortened_bytes(options: Options, length: int) -> Options:
    read = min(_bytes_an_epoch(options), max(length, _SHORTEST_TRIAL))
    return options | {"bytes": read, "epochs": max(1, length // read)}


def _counted_in(name: str) -> dict[str, Any]:
    return {
        "length": lambda options: options[name],
        "shortened": lambda options, length: options | {name: length},
    }


def _common(options: Options) -> Options:
    return _pick(options, "seed", "threads")


def _explain_bytes(model: Any, options: Options) -> Result:
    from glassgauge.workflows.train.bytes import MOST_HELD_OUT

    held_out = options["data"][-MOST_HELD_OUT:]
    return explain_factors(model, data=held_out, influence=False, **_common(options))


RUNS = {
    "delay": Run(
        "train_delay",
        _settle_delay,
        explain=lambda model, options: explain_memory(model, influence=False, **_common(options)),
        **_counted_in("steps"),
    ),
    "toy": Run("train_toy", _settle_toy, **_counted_in("steps")),
    "modadd": Run(
        "train_modadd",
        _settle_modadd,
        explain=lambda model, options: explain_modadd(model, **_common(options)),
        needs_torch=True,
        **_counted_in("epochs"),
    ),
    "bytes": Run(
        "train_bytes",
        _settle_bytes,
        length=lambda options: _bytes_an_epoch(options) * options["epochs"],
        shortened=_shortened_bytes,
        explain=_explain_bytes,
    ),
}
