"""From a file, a live module or a function to the modular-arithmetic network that is studied."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from glassgauge.core import InputError
from glassgauge.core.checks import flag
from glassgauge.core.errors import listing
from glassgauge.core.notices import Alarm, Assumption, Remark
from glassgauge.io import modadd as reader
from glassgauge.io.checkpoint import source_name
from glassgauge.io.files import blaming
from glassgauge.io.layouts.reading import Reading, assumed
from glassgauge.models import ModaddNetwork
from glassgauge.models.modadd import MAX_MODULUS
from glassgauge.models.modadd_answers import agreement, agreement_of, trial_pairs
from glassgauge.sources.live.module import is_module
from glassgauge.sources.live.pairs import PairCode, PairFunction, ways_to_call
from glassgauge.workflows.explain.check import TOLERANCE
from glassgauge.workflows.explain.given import GivenModel
from glassgauge.workflows.explain.modadd_check import (
    Answers,
    Reader,
    check_answers,
    closer_reading,
    other_readings,
)

#: The doubts of a reading that logits from the user's own code lay to rest.
_DOUBT = re.compile(r"(?!.*(its modulus|its input tokens)).*[Aa]ssumed")
_TRIAL, _CONFIRMING, _MOST_LOGITS = 251, 2**14, 2**22
_MUCH_BETTER, _MOSTLY_RIGHT = 0.01, 0.5
_SPECIAL_TOKENS = 4
_AS_A_FUNCTION = "Give a function(x, y) that returns its logits, with --modulus."
_PROBABILITIES = Alarm(
    "Its outputs look like probabilities but were taken as logits, so trust only the operation and "
    "the accuracy. Return what comes before the softmax."
)


def open_arithmetic(
    given: GivenModel,
    config: reader.Config | None,
    options: Mapping[str, Any],
    site: object,
    check: object,
) -> Reading[ModaddNetwork]:
    """Our reading of its weights, unless its own code disagrees with that or --site asks for it."""

    def read(**changes: Any) -> Reading[ModaddNetwork]:
        checkpoint = given.checkpoint
        with blaming(given.name):
            return reader.build(checkpoint, config=config, **{**options, **changes})

    site, code = _one_site(site), _code_of(given)
    if code is not None:
        of_weights = [flag(name) for name in options if name != "modulus"]
        of_weights += ["--config"] * (config is not None)
        found = _of_code(given, code, read, options.get("modulus"), site, of_weights)
    elif site is not None:
        raise InputError(
            f"{given.name}: --site is for a live module or --code. The neurons of a network whose "
            "weights are read are found without it."
        )
    else:
        found = _of_weights(read)
        if check is None and assumed("activation", "relu") in found.warnings:
            found.warnings.extend(_better_activation(found.model, read))
    if check is None:
        return found
    with blaming(source_name(check)):
        passed = check_answers(found.model, check, given.name, None if code else read)
    return Reading(found.model, [*_settled(found.warnings), passed])


def _of_weights(read: Reader) -> Reading[ModaddNetwork]:
    try:
        return read()
    except InputError as error:
        if "The layout is unknown" not in str(error):
            raise
        raise InputError(f"{error} To study any other network, run it with --code.") from None


def _one_site(site: object) -> str | None:
    names = list(site) if isinstance(site, list | tuple) else [site]
    if len(names) != 1 or not isinstance(names[0], str | None):
        raise InputError(f"--site must name the one layer that feeds the neurons, not {site!r}.")
    return names[0]


def _code_of(given: GivenModel) -> Any:
    """The function, or the torch module with a forward pass, if it is either."""
    if given.stored or isinstance(given.model, ModaddNetwork):
        return None
    if given.runnable is None or is_module(given.model):
        has_forward = given.runnable is None or given.runnable.has_forward
        return given.model if callable(given.model) and has_forward else None
    if is_module(given.runnable.readable):
        return given.runnable.readable
    raise InputError(f"{given.name}: It runs on sequences, and not on pairs. {_AS_A_FUNCTION}")


def _settled(warnings: list[str]) -> list[str]:
    return [warning for warning in warnings if not _DOUBT.match(warning)]


def _better_activation(model: ModaddNetwork, read: Reader) -> list[str]:
    """A network read with the wrong activation just looks like a bad one."""
    shares = {}
    with suppress(InputError):  # Logits that overflow are for the analysis to report.
        shares[""] = agreement(model).share
    if (own := shares.get("", 1.0)) > 1 - _MUCH_BETTER:
        return []
    for option, other in other_readings(read, model):
        with suppress(InputError):
            shares[option] = agreement(other.model).share if "activation" in option else 0
    best = max(shares, key=shares.__getitem__)
    if shares[best] < max(own + _MUCH_BETTER, 1 - _MUCH_BETTER):
        return []
    found = (
        f"ReLU was only assumed, and with {best} this network is right on {shares[best]:.0%} of "
        "the pairs tried"
    )
    if own < _MOSTLY_RIGHT:
        return [Alarm(f"{found}, so set that before trusting what follows.")]
    return [
        f"{found}, against {own:.0%}. A ReLU network that is still learning can gain as much from "
        "another activation, so set --activation to the one that it was trained with."
    ]


def _of_code(
    given: GivenModel,
    code: Any,
    read: Reader,
    modulus: int | None,
    site: str | None,
    of_weights: list[str],
) -> Reading[ModaddNetwork]:
    ways = partial(ways_to_call, code, call=getattr(given.runnable, "call", None))
    reading, why = None, ""
    if is_module(code):
        try:
            reading = read()
        except InputError as error:
            if reader.matches(given.checkpoint):
                why = f"Its weights were not read: {str(error).removeprefix(f'{given.name}: ')} "
    elif modulus is None:
        raise InputError(f"{given.name}: A function needs --modulus.")
    modulus = modulus or (reading.model.modulus if reading else _modulus_of(given.name, ways))
    try:
        tried = _tried(ways, modulus)
    except InputError as error:
        if reading is None or site is not None:
            raise
        doubt = "The model could not be run, so this is a reading of its weights alone, which may "
        return Reading(
            reading.model, [Alarm(f"{doubt}be another network."), str(error), *reading.warnings]
        )
    if reading and site is None:
        if confirmed := _confirmed(reading, None if of_weights else read, tried):
            return confirmed
        why = "Our reading of its weights does not reproduce its forward pass. "
    if of_weights:
        raise InputError(
            f"{given.name}: {why}It is run by its own code, so {listing(of_weights)} can't be "
            "applied to it. Leave that out."
        )
    scores = {way.words: agreement_of(a.logits, a.x, a.y) for way, a in tried}
    way, answers = min(
        tried, key=lambda each: (-scores[each[0].words].share, scores[each[0].words].loss)
    )
    note = f"{why}The module itself was run, in eval mode, on {way.words}, with p = {modulus}."
    level = str if why or (len(tried) > 1 and not scores[way.words].best) else Assumption
    notes = [level(f"{note} To run it another way, give a function(x, y).")] * is_module(code)
    notes += [_PROBABILITIES] * answers.are_probabilities
    return Reading(way.network(site), notes)


def _tried(ways: Callable[[int], Any], modulus: int) -> list[tuple[PairCode, Answers]]:
    """Each way in which the code runs, with what it then gives."""
    x, y = trial_pairs(modulus, most=_TRIAL)
    found, errors = [], []
    for way in ways(modulus):
        try:
            logits, noise = way.logits(x, y), way.noise()
        except InputError as error:
            errors.append(error)
            continue
        rounding = 4 * noise / (np.abs(logits).max() or 1)
        found.append((way, Answers(x, y, logits, max(TOLERANCE, rounding))))
        if isinstance(way, PairFunction):  # Its other ways differ only in the type of array.
            break
    if found:
        return found
    if not errors:
        raise InputError(f"Its embeddings have too few tokens for modulus {modulus}.")
    # A complaint of ours is of a call that did run, and so says more than an exception does.
    telling = min(errors, key=lambda each: each.__cause__ is not None)
    advice = f" {_AS_A_FUNCTION}" * (len(errors) > 2)
    raise type(telling)(f"{telling}{advice}") from telling.__cause__


def _confirmed(
    reading: Reading[ModaddNetwork], read: Reader | None, tried: list[tuple[PairCode, Answers]]
) -> Reading[ModaddNetwork] | None:
    """The reading, or with `read` another one, that gives the module's own logits."""
    p = reading.model.modulus
    x, y = trial_pairs(p, most=min(_CONFIRMING, _MOST_LOGITS // p))
    gaps = [(answers.gap(reading.model), way, answers) for way, answers in tried]
    for gap, way, answers in sorted(gaps, key=lambda each: each[0]):
        closer = closer_reading(answers, gap, other_readings(read, reading.model) if read else ())
        if not closer and gap > answers.allowed:
            continue
        # A certificate is for every pair, and a clamp or a hook may act on only a few.
        each = closer[1] if closer else reading
        wider = Answers(x, y, way.logits(x, y), answers.tolerance)
        if (gap := wider.gap(each.model)) <= wider.allowed:
            pairs = "all pairs" if len(x) == p * p else f"{len(x):,} of the pairs"
            note = f"Our reading of its weights matches its own logits to {gap:.1e} on {pairs}."
            own = [w for w in each.warnings if w in reading.warnings]
            return Reading(each.model, [*_settled(own), Remark(note)])
    return None


def _modulus_of(name: str, ways: Callable[[int], Any]) -> int:
    """The number of its logits, less any for special tokens, by which it computes an operation."""
    widths = set[int]()
    for way in ways(2):
        with suppress(InputError):
            widths.add(way.raw(np.zeros(1, int), np.zeros(1, int)).shape[1])
    shares = {}
    for p in {width - less for width in widths for less in range(_SPECIAL_TOKENS)}:
        with suppress(InputError):
            tried = _tried(ways, p) if 2 < p <= MAX_MODULUS else []
            shares[p] = max((agreement_of(a.logits, a.x, a.y).share for _, a in tried), default=0)
    if not any(shares.values()):
        raise InputError(
            f"{name}: No known layout fits its weights, and its answers show no modulus. Set "
            "--modulus, and its own forward pass is studied."
        )
    return max(shares, key=shares.__getitem__)
