"""Everything that applies to one network: its map, the controls, and what the theory says."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from glassgauge.core import InputError, LabelledArray, Measure, Result
from glassgauge.core.checks import switch
from glassgauge.core.docstrings import sharing
from glassgauge.core.notices import Alarm, Remark
from glassgauge.core.parameters import FACTOR_MAP, RUNNING
from glassgauge.core.progress import USUAL_RATE, forecast
from glassgauge.core.result import combined
from glassgauge.core.seeds import generator
from glassgauge.core.threads import thread_count
from glassgauge.core.typing import Progress
from glassgauge.data.tokens import Tokens
from glassgauge.factors.activations import judged, map_activations
from glassgauge.factors.mapping import Mapper, mean_measure
from glassgauge.factors.sample import make_sample
from glassgauge.factors.scores import ScoredRun, UnstableError, bounded
from glassgauge.factors.settings import MapSettings, Offsets
from glassgauge.factors.tables import Workers
from glassgauge.factors.tanh_layer import describe_weights, tanh_layer_of
from glassgauge.models import RecurrentStack, Rnn
from glassgauge.sources.base import Source
from glassgauge.sources.cells import source_of
from glassgauge.sources.recording import Recorder

#: Bits a token beyond the cost of guessing. An untrained network usually stays below the first.
_WORSE, _FAR_WORSE = 1.0, 3.0

#: To map one unit at one position, on one core and at the default offsets.
_SECONDS_A_VALUE = 2.5e-7


@sharing(FACTOR_MAP, RUNNING)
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
    """The factor map of a network's states on a text, beside that of an untrained twin.

    This is the instrument behind `explain_factors`, without files, influence or a report.

    Args:
        model: An `Rnn` or a `RecurrentStack` that reads tokens, one-hot or through an embedding.

    Returns:
        A result with the measures of `factor_map`, and the twin's `mean_r2_untrained`. A head with
        an output for each token adds `bits_per_token`.

    Example:
        >>> import numpy as np
        >>> from glassgauge import factors, models
        >>> line = models.Rnn(W_h=np.eye(3, k=-1), W_x=np.eye(3)[:, :1] * [1, 2, 3, 4])
        >>> ids = np.random.default_rng(0).integers(0, 4, 1000)
        >>> factors.analyse(line, ids, offsets="0-4", order=1).value("offsets")
        [[0], [1], [2]]
    """
    source = source_of(model)
    return map_sites(
        source,
        [source.site],
        Tokens.of(tokens),
        MapSettings.of(protocol, order, offsets, washout),
        Workers(thread_count(threads), progress),
        controls=switch("controls", controls),
        seed=seed,
    )[source.site]


def map_sites(
    source: Source,
    sites: Sequence[str],
    tokens: Tokens,
    protocol: MapSettings,
    work: Workers,
    *,
    controls: bool,
    seed: int,
    beside: Sequence[Recorder] = (),
) -> dict[str, Result]:
    """Each site's map, from one run of the network, which also serves `beside`, and its twin's."""
    source.intake.require(tokens)
    washout = protocol.fitted(tokens)[1]
    running = len(tokens) * max(source.studying(site).multiply_adds for site in sites) / USUAL_RATE
    mapping = len(tokens) * sum(source.sites[site] for site in sites) * _SECONDS_A_VALUE
    # The controls run a twin, and map both that and the future tokens.
    forecast(seconds=(1 + controls) * running + (1 + 2 * controls) * mapping / work.threads)
    run = ScoredRun(source, sites, tokens, beside, work.reporter("running the network"))
    works = {site: replace(work, label=f"{site}: " * (len(sites) > 1)) for site in sites}

    def mapped(site: str) -> Result:
        own, (recording, measures) = source.studying(site), run.finish(site, washout)
        found = map_activations(
            recording.states,
            tokens,
            protocol,
            works[site],
            controls=controls,
            sees_future=own.sees_future,
        )
        notes = Result("factors", {}, own.to_inputs(), warnings=_about_bits(own, tokens, measures))
        layer = tanh_layer_of(own)
        theory = [describe_weights(layer, found.measures["mean_r2"], seed)] if layer else []
        # These take the place of the nulls that activations alone get.
        return combined(
            "factors", replace(found, measures=found.measures | measures), *theory, notes
        )

    # The twin's states come after, to halve the memory.
    maps = {site: mapped(site) for site in sites}
    if controls:
        for site, twin in _twins(source, tokens, protocol, works, work, seed):
            maps[site] = combined("factors", maps[site], twin, replacing=["mean_r2_untrained"])
    return {site: judged(found) for site, found in maps.items()}


def _about_bits(source: Source, tokens: Tokens, measures: dict[str, Measure]) -> list[str]:
    size = source.intake.vocabulary_size
    warnings = [] if size is None else tokens.vocabulary_warnings(size)
    if source.output_site in source.foreseeing:
        warnings.append(Remark("bits_per_token is null: its outputs have seen the next token."))
    elif measures["bits_per_token"].value is None:
        warnings.append(
            Remark("bits_per_token is null: it needs a head with an output for each token.")
        )
    elif size:
        warnings += _worse_than_guessing(measures["bits_per_token"], size)
    return warnings


def _twins(
    source: Source,
    tokens: Tokens,
    protocol: MapSettings,
    works: dict[str, Workers],
    work: Workers,
    seed: int,
) -> Iterator[tuple[str, Result]]:
    """What an untrained twin scores at each site of `works`."""

    def null(why: str) -> Result:
        return Result("factors", {}, warnings=[Remark(f"mean_r2_untrained is null{why}")])

    recorders = {site: Recorder(tokens, site, np.float32, among=len(works)) for site in works}
    failure = (
        f": this {source.kind} has no weights that we can draw afresh. Run an untrained copy of "
        "your own to compare."
    )
    if twin := source.untrained(generator(seed, "untrained twin")):
        try:
            twin.run(tokens, list(recorders.values()), report=work.reporter("running its twin"))
            failure = ""
        except InputError as error:
            failure = f", because the untrained twin can't be run. {error}"
    offsets, washout, _ = protocol.fitted(tokens)
    for site, recorder in recorders.items():
        if failure:
            yield site, null(failure)
            continue
        try:
            sample = make_sample(bounded(recorder).states, tokens, washout, None)
        except UnstableError:
            yield site, null(", because the untrained twin blows up.")
            continue
        mapper = Mapper(offsets, protocol.order, protocol.in_sample, works[site])
        shares = mapper.control(sample, "untrained twin")
        each = LabelledArray(np.where(sample.std > 0, shares.value, np.nan), ("unit",), "estimate")
        measures = {"mean_r2_untrained": mean_measure(shares, sample.live)}
        yield site, Result("factors", measures, arrays={"r2_untrained": each})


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
