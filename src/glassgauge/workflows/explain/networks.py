"""From a model and a user's options to the source of states that instruments study."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from glassgauge.core.checks import one_of
from glassgauge.core.errors import InputError, listing
from glassgauge.core.notices import Alarm, Assumption, Remark
from glassgauge.io import rnn
from glassgauge.io.checkpoint import source_name
from glassgauge.io.files import blaming
from glassgauge.io.layouts.key_map import NONE, parse_map
from glassgauge.io.layouts.reading import Reading, assumed
from glassgauge.models import RecurrentStack, Rnn
from glassgauge.models.cells import ELMAN_ACTIVATIONS
from glassgauge.models.rnn import READOUTS
from glassgauge.sources.base import OUTPUT, Source, matching_sites
from glassgauge.sources.cells import CellSource, is_subclassed, site_name
from glassgauge.sources.language.network import LanguageModel
from glassgauge.sources.live.agreement import confirmed_reading
from glassgauge.sources.live.network import CannotRunError, Setting, UserNetwork
from glassgauge.sources.live.source import LiveSource
from glassgauge.sources.units import UnitSelection
from glassgauge.workflows.explain.check import check_network
from glassgauge.workflows.explain.given import GivenModel
from glassgauge.workflows.explain.language import open_language_model
from glassgauge.workflows.explain.options import ALL_LAYERS, OF_WEIGHTS, NetworkOptions
from glassgauge.workflows.explain.sequences import GivenData

LINEAR_IN_DOUBT = Alarm(
    "This network may not be linear: that was only assumed, and makes it unstable, so set "
    "--activation, and --leak for a rate network, before trusting what follows."
)
#: A reading's doubts about the wiring, which the model's own forward pass lays to rest.
_DOUBT = re.compile("[Aa]ssumed|with --check")
#: These change what network is read, where the rest only choose a part of it.
_OF_THE_NETWORK = [name for name in OF_WEIGHTS if name not in ("layer", "state")]


@dataclass(frozen=True)
class Network:
    """A source, with what a result records of how it was come by."""

    source: Source
    inputs: dict[str, Any]
    warnings: list[str]
    #: Whether it stands in for code that could not be run, with no check in place of that.
    is_unconfirmed: bool = False
    #: All the sites to study, in the network's order. `source` studies the last.
    sites: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        object.__setattr__(self, "sites", self.sites or [self.source.site])

    @property
    def may_not_be_linear(self) -> bool:
        """Whether it was taken for linear with nothing to show that it is."""
        return assumed("activation", "linear") in self.warnings and not self.inputs["check"]


def open_network(
    given: GivenModel,
    options: NetworkOptions,
    data: GivenData,
    seed: int = 0,
    *,
    needs_input: bool = True,
) -> Network:
    """The network, once it has passed the user's check. That check settles the data's axes."""
    if options.activation is not None:
        one_of("activation", options.activation, ELMAN_ACTIVATIONS)
    if options.readout is not None:
        one_of("readout", options.readout, READOUTS)
    one_of("state", options.state, ("h", "c"))
    if options.site is not None and (clash := options.given("layer", "state")):
        raise InputError(f"--site and {clash[0]} both choose what to study. Leave one out.")
    options = replace(options, layer=_checked_layer(options.layer))
    if isinstance(given.runnable, LanguageModel):
        _refuse(given, options.given(*_OF_THE_NETWORK, "state"), "is a language model")
        source, warnings = open_language_model(given, given.runnable, options, data)
    elif options.device is not None:
        raise InputError(
            f"{given.name}: --device is for Hugging Face language models. Leave it out: a live "
            "module runs on the device that it is on."
        )
    elif given.runnable is None:
        source, warnings = _of_weights(given, _read(given, options), options)
    else:
        setting = Setting(options.site, seed, data.example if data.is_given else None)
        source, warnings = _of_code(given, given.runnable, options, setting)
    if needs_input and source.intake.input_size == 0:
        raise InputError(f"{given.name}: It has no input to remember. Study it with dynamics.")
    if options.check is not None:
        with blaming(source_name(options.check)):
            checked = check_network(source, options.check, given.name, data.options.time_first)
        warnings += checked.notes + data.follow(checked.time_first, checked.steps)
    inputs = {
        "leak": options.leak,
        "head_reads": options.head_reads,
        "layer": options.layer,
        "state": options.state,
        "map": dict(parse_map(options.map)) or None,
        "check": None if options.check is None else source_name(options.check),
    }
    doubts = [warning for warning in warnings if isinstance(warning, Alarm)]
    if options.check is not None:
        warnings = [Remark(warning) if warning in doubts else warning for warning in warnings]
    sites = list(source.chosen_sites or [source.site])
    if data.units and any(data.units != tuple(range(source.sites[site])) for site in sites):
        with blaming(given.name):
            source = UnitSelection(source, data.units, sites)
    return Network(source, inputs, warnings, bool(doubts) and options.check is None, sites)


def _checked_layer(layer: int | str | None) -> int | str | None:
    """The command line gives a number as text."""
    if not isinstance(layer, str) or layer == ALL_LAYERS:
        return layer
    if not re.fullmatch(r"[-+]?[0-9]{1,18}", layer.strip()):
        raise InputError(f"--layer must be a whole number, or {ALL_LAYERS}, not {layer!r}.")
    return int(layer)


def _read(given: GivenModel, options: NetworkOptions) -> Reading[Rnn | RecurrentStack]:
    model = given.model
    layer = -1 if isinstance(options.layer, str) else options.layer
    options = replace(options, layer=layer)
    if isinstance(model, Rnn | RecurrentStack) and is_subclassed(model):
        # Its weights alone would give the parent class.
        _refuse(given, options.given(*_OF_THE_NETWORK), "has code of its own")
        if isinstance(model, RecurrentStack) and options.given("layer", "state"):
            studied = model.studied if layer is None else layer
            model = replace(model, studied=studied, state=options.state)
        return Reading(model)
    checkpoint = given.checkpoint
    with blaming(given.name):
        return rnn.build(checkpoint, **{name: getattr(options, name) for name in OF_WEIGHTS})


def _of_weights(
    given: GivenModel, reading: Reading[Rnn | RecurrentStack], options: NetworkOptions
) -> tuple[Source, list[str]]:
    with blaming(given.name):
        source, warnings = CellSource(reading.model), list(reading.warnings)
        if options.site is not None:
            sites = matching_sites(options.site, source.sites)
            # A wildcard may take in the output, which is no layer.
            sites = [site for site in sites if site != source.output_site] or sites
            source = source.studying(sites[-1])
            source.chosen_sites = sites
            return source, warnings
    studied, depth = source.stack.studied, len(source.stack.layers)
    if options.layer == ALL_LAYERS:
        layers = (site_name(number, options.state) for number in range(depth))
        source.chosen_sites = [site for site in layers if site in source.sites]
    if options.layer is None and depth > 1:
        which = "the last" if studied == depth - 1 else f"layer {studied}"
        note = f"The model has {depth} layers; studied {which}. Set --layer from 0 to {depth - 1}."
        warnings.append(Assumption(note))
    return source, warnings


def _of_code(
    given: GivenModel, code: UserNetwork, options: NetworkOptions, setting: Setting
) -> tuple[Source, list[str]]:
    """Our reading of its weights where that does what its code does, and otherwise its code."""
    reading = refusal = None
    if code.readable is not None:
        try:
            reading = _read(given, options)
            setting = replace(setting, likely=CellSource(reading.model).intake)
        except InputError as error:
            refusal = error
    key_map = parse_map(options.map)
    if reading and options.site is None and ("layers" in key_map or NONE in key_map.values()):
        note = "As --map asks, a part of the model was studied on its own inputs, from its weights."
        return _of_weights(given, Reading(reading.model, [note, *reading.warnings]), options)
    try:
        with blaming(given.name):
            source = code.source(setting)
    except CannotRunError as error:
        if reading is None or code.is_adapted:
            raise refusal if refusal and not code.has_forward else error from error.__cause__
        doubt = "The model could not be run, so this is a reading of its weights alone"
        notes = [f"{doubt}. It has no forward pass to check that against."]
        if code.has_forward:
            cause = str(error).removeprefix(f"{given.name}: ")
            notes = [Alarm(f"{doubt}, which may be another network."), cause]
        return _of_weights(given, Reading(reading.model, [*notes, *reading.warnings]), options)
    if not isinstance(source, LiveSource):
        _refuse(given, options.given(*OF_WEIGHTS), "is run by its own code")
        return source, list(source.warnings)
    if reading and not source.chosen and (confirmed := _confirmed(given, source, reading, options)):
        read, warnings = _of_weights(given, confirmed, options)
        read.answers_last = OUTPUT not in source.probe.layouts
        return read, warnings
    if reading and not source.site and not code.is_adapted:
        doubt = Alarm(
            "No part of the model shows a value at each step, so this is a reading of its weights "
            "alone, which may be another network. Confirm it with --check."
        )
        return _of_weights(given, Reading(reading.model, [doubt, *reading.warnings]), options)
    if refusal and not source.chosen and _asks_for_a_reading(given, options):
        raise refusal
    with blaming(given.name):
        source.require_site()
    sites = f" Choose with --site among: {listing(source.sites, most=24)}."
    _refuse(given, options.given(*OF_WEIGHTS), "is run by its own code", sites)
    if code.readable is None or source.chosen:
        return source, list(source.warnings)
    cause = "Our reading of its weights does not reproduce" if reading else "No known layout gives"
    note = (
        f"{cause} its forward pass, so the {source.kind} itself was run and recorded, in eval "
        f"mode, at the site {source.site}."
    )
    choice = f" --site chooses another: {others}." if (others := source.other_sites()) else ""
    return source, [Assumption(note + choice), *source.warnings]


def _asks_for_a_reading(given: GivenModel, options: NetworkOptions) -> bool:
    """Whether the options are what its reading failed on, so that recording would pass them by."""
    if options.given(*_OF_THE_NETWORK):
        return True
    with suppress(InputError):
        return bool(_read(given, NetworkOptions()))
    return False


def _confirmed(
    given: GivenModel,
    source: LiveSource,
    reading: Reading[Rnn | RecurrentStack],
    options: NetworkOptions,
) -> Reading[Rnn | RecurrentStack] | None:
    """The reading, as far as it reproduces the model, or as the user has changed one that does."""
    stack = RecurrentStack.of(reading.model)
    confirmed = confirmed_reading(source, stack)
    if confirmed is None and options.given("activation", "leak"):
        with suppress(InputError):
            plain = _read(given, replace(options, activation=None, leak=None)).model
            return reading if confirmed_reading(source, RecurrentStack.of(plain)) else None
    if confirmed is None:
        return None
    if options.readout is not None:
        return reading
    warnings = [warning for warning in reading.warnings if not _DOUBT.search(warning)]
    if stack.output_size and not confirmed.output_size:
        warnings.append(
            Remark(
                "Its outputs are not one linear layer on the top state, so the recurrent layers, "
                "whose states do match its own, were analysed without a head."
            )
        )
    return Reading(confirmed.simplest(), warnings)


def _refuse(given: GivenModel, flags: list[str], because: str, remedy: str = "") -> None:
    if flags:
        raise InputError(
            f"{given.name}: It {because}, so {listing(flags)} can't be applied to it. Leave that "
            f"out.{remedy}"
        )
