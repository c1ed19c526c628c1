"""Everything that applies to one network: its map, the controls, and what the theory says."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from glassgauge.core import InputError, LabelledArray, Measure, Result
from glassgauge.core.checks import switch
from glassgauge.core.notices import Alarm, Remark
from glassgauge.core.result import combined
from glassgauge.core.seeds import generator
from glassgauge.core.threads import thread_count
from glassgauge.core.typing import Progress
from glassgauge.data.tokens import Tokens
from glassgauge.factors.activations import judged, map_activations
from glassgauge.factors.mapping import Mapper, mean_measure
from glassgauge.factors.sample import make_sample
from glassgauge.factors.scores import UnstableError, record_and_score, record_states
from glassgauge.factors.settings import MapSettings, Offsets
from glassgauge.factors.tables import Workers
from glassgauge.factors.tanh_layer import describe_weights, tanh_layer_of
from glassgauge.models import RecurrentStack, Rnn
from glassgauge.sources.base import Source
from glassgauge.sources.cells import source_of
from glassgauge.sources.recording import Recorder

#: Bits a token beyond the cost of guessing. An untrained network usually stays below the first.
_WORSE, _FAR_WORSE = 1.0, 3.0


def analyse(
    model: Rnn | RecurrentStack,
    tokens: Tokens | bytes | ArrayLike,
    *,
    offsets: Offsets | None = None,
    order: int = 2,
    protocol: str = "heldout",
    washout: int | None = None,
    controls: bool = True,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """`factor_map` of a network's states on all of `tokens`, beside that of an untrained twin.

    >>> line = Rnn(W_h=np.eye(3, k=-1), W_x=np.eye(3)[:, :1] * [1, 2, 3, 4])
    >>> analyse(line, np.random.default_rng(0).integers(0, 4, 1000), order=1).value("offsets")
    [[0], [1], [2]]
    """
    return map_source(
        source_of(model),
        Tokens.of(tokens),
        MapSettings.of(protocol, order, offsets, washout),
        Workers(thread_count(threads), progress),
        controls=switch("controls", controls),
        seed=seed,
    )


def map_source(
    source: Source,
    tokens: Tokens,
    protocol: MapSettings,
    work: Workers,
    *,
    controls: bool,
    seed: int,
    beside: Sequence[Recorder] = (),
) -> Result:
    """The map of the studied site, with an untrained twin's. Its run also serves `beside`."""
    source.intake.require(tokens)
    offsets, washout, _ = protocol.fitted(tokens)
    recording, measures = record_and_score(
        source, tokens, washout=washout, beside=beside, report=work.reporter("running the network")
    )
    own = map_activations(
        recording.states, tokens, protocol, work, controls=controls, sees_future=source.sees_future
    )
    del recording  # The twin's states take its place, to halve the memory.
    size = source.intake.vocabulary_size
    parts, warnings = [], [] if size is None else tokens.vocabulary_warnings(size)
    if source.output_site in source.foreseeing:
        warnings.append(Remark("bits_per_token is null: its outputs have seen the next token."))
    elif measures["bits_per_token"].value is None:
        warnings.append(
            Remark("bits_per_token is null: it needs a head with an output for each token.")
        )
    elif size:
        warnings += _worse_than_guessing(measures["bits_per_token"], size)
    twin = source.untrained(generator(seed, "untrained twin")) if controls else None
    if twin:
        try:
            states = record_states(twin, tokens, report=work.reporter("running its twin")).states
        except InputError as error:
            cause = "blows up." if isinstance(error, UnstableError) else f"can't be run. {error}"
            warnings.append(
                Remark(f"mean_r2_untrained is null, because the untrained twin {cause}")
            )
        else:
            sample = make_sample(states, tokens, washout, None)
            mapper = Mapper(offsets, protocol.order, protocol.in_sample, work)
            untrained = mapper.control(sample, "untrained twin")
            each = np.where(sample.std > 0, untrained.value, np.nan)
            measures["mean_r2_untrained"] = mean_measure(untrained, sample.live)
            arrays = {"r2_untrained": LabelledArray(each, ("unit",), "estimate")}
            parts.append(Result("factors", {}, arrays=arrays))
    elif controls:
        warnings.append(
            Remark(
                f"mean_r2_untrained is null: this {source.kind} has no weights that we can draw "
                "afresh. Run an untrained copy of your own to compare."
            )
        )
    if layer := tanh_layer_of(source):
        parts.append(describe_weights(layer, own.measures["mean_r2"], seed))
    # These take the place of the nulls that activations alone get.
    own = replace(own, measures=own.measures | measures)
    notes = Result("factors", {}, source.to_inputs(), warnings=warnings)
    return judged(combined("factors", own, *parts, notes))


def _worse_than_guessing(bits: Measure, vocabulary: int) -> list[str]:
    """A trained network that is confident and wrong was most likely given the wrong tokens."""
    guessing = math.log2(vocabulary)
    excess = bits.value - 2 * bits.error - guessing
    if excess <= _WORSE:
        return []
    warning = (
        f"The model predicts this text worse than guessing: {bits.value:.1f} bits a token, where "
        f"guessing costs {guessing:.1f}. The vocabulary may be wrong. Check that --vocab or the "
        "token ids are those that it was trained with."
    )
    return [Alarm(warning) if excess > min(_FAR_WORSE, guessing / 2) else warning]
