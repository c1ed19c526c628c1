"""`glassgauge factors`."""

from collections.abc import Mapping
from dataclasses import replace

from glassgauge.core import InputError, Result
from glassgauge.core.allowance import MAX_POSITIONS, require_within
from glassgauge.core.checks import switch
from glassgauge.core.typing import Array, PathLike, Progress
from glassgauge.factors.activations import (
    as_matrix,
    length_mismatch,
    map_activations,
    require_sequence_first,
)
from glassgauge.factors.analysis import map_network
from glassgauge.factors.protocol import ORIGINAL_LENGTH, Offsets, Protocol
from glassgauge.factors.tables import Work
from glassgauge.io.arrays import read_array
from glassgauge.io.checkpoint import source_name
from glassgauge.io.files import blaming
from glassgauge.io.scratch import scratch_array
from glassgauge.io.text import Corpus, Separator
from glassgauge.io.token_networks import on_tokens
from glassgauge.workflows.job import Job, running
from glassgauge.workflows.networks import NetworkOptions, network_of
from glassgauge.workflows.presented import PresentedResult
from glassgauge.workflows.sources import DataSource, ModelSource


def explain_factors(
    model: object = None,
    *,
    activations: object = None,
    offsets: Offsets | None = None,
    order: int = 2,
    protocol: str = "heldout",
    controls: bool = True,
    data: object,
    vocab: object = None,
    separator: Separator | None = None,
    limit: int | None = None,
    washout: int | None = None,
    activation: str | None = None,
    layer: int | None = None,
    state: str = "h",
    map: str | Mapping[str, str] | None = None,
    check: object = None,
    raise_limits: float = 1.0,
    seed: int = 0,
    threads: int | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> PresentedResult:
    """Which past tokens each unit depends on, beside controls that show what chance would give.

    Give either `model` (a path, a `torch.nn.Module`, a dict of arrays or one of our own) or
    `activations` (a .npy file or an array, positions by units). `data` is a path, bytes, or an
    array of token ids. `map` gives the file's own names for the weights, and `check` is a .npz
    file or a dict of `inputs` with the `outputs` or `states` that the network must reproduce.

    >>> import numpy as np
    >>> delay_line = {"W_h": np.eye(3, k=-1), "W_x": np.eye(3)[:, :1] * [1, 2, 3, 4]}
    >>> ids = np.random.default_rng(0).integers(0, 4, 1000)
    >>> explain_factors(delay_line, data=ids, order=1).value("offsets")
    [[0], [1], [2]]
    """
    with running(
        "factors", seed=seed, threads=threads, out=out, force=force, raise_limits=raise_limits
    ) as job:
        if (model is None) == (activations is None):
            raise InputError("Give either a MODEL or --activations, and not both.")
        network = NetworkOptions(activation, layer=layer, state=state, map=map, check=check)
        if activations is not None and network != NetworkOptions():
            raise InputError(
                "--layer, --state, --activation, --map and --check need a MODEL. Leave them out."
            )
        chosen, controls = (
            Protocol.of(protocol, order, offsets, washout),
            switch("controls", controls),
        )
        text = DataSource(data, vocab=vocab, separator=separator, limit=limit, washout=washout)
        if activations is not None:
            work = Work(job.threads, progress)
            result = _of_activations(activations, text, chosen, work, controls)
            return job.finish(result, inputs={"activations": source_name(activations)})
        source = ModelSource.of(model)
        result = factors_of(
            source, job, progress, data=text, network=network, protocol=chosen, controls=controls
        )
        return job.finish(result, inputs=source.to_inputs())


def factors_of(
    source: ModelSource,
    job: Job,
    progress: Progress | None,
    *,
    data: DataSource,
    network: NetworkOptions,
    protocol: Protocol,
    controls: bool = True,
) -> Result:
    """Run the instrument on a model."""
    reading, length = on_tokens(network_of(source, network)), _length(data, protocol)
    # Without --limit, one token more than is used shows whether the protocol cut the text.
    whole = data.corpus(data.limit or (length and length + 1))
    tokens = whole.first(length).tokens
    with blaming(data.name):
        require_within("The number of positions", len(tokens), MAX_POSITIONS)
        result = map_network(
            reading.model,
            tokens,
            protocol,
            Work(job.threads, progress),
            controls=controls,
            seed=job.seed,
            allocate=scratch_array,
        )
    result = _described(result, data, protocol, whole)
    activation = getattr(reading.model.stack.layer, "activation", None)
    return replace(
        result,
        inputs=result.inputs | {"activation": activation} | network.to_inputs(),
        warnings=[*reading.warnings, *result.warnings],
    )


def _of_activations(
    source: object, data: DataSource, protocol: Protocol, work: Work, controls: bool
) -> Result:
    whole = data.corpus(None)
    with blaming(source_name(source)):
        given = read_array(source)
        require_sequence_first(given, whole.tokens)
        values = as_matrix(given)
        corpus = whole.first(_length(data, protocol))
        rows = _rows_of_tokens(values, corpus, whole)
    with blaming(data.name):
        protocol.fitted(corpus.tokens)
    with blaming(source_name(source)):
        result = map_activations(
            values[: len(corpus.tokens) if rows is None else corpus.length],
            corpus.tokens,
            protocol,
            work,
            controls=controls,
            rows=rows,
            allocate=scratch_array,
        )
    return _described(result, data, protocol, whole)


def _length(data: DataSource, protocol: Protocol) -> int | None:
    return ORIGINAL_LENGTH if data.limit is None and protocol.in_sample else data.limit


def _described(result: Result, data: DataSource, protocol: Protocol, whole: Corpus) -> Result:
    length, warnings = _length(data, protocol), []
    if data.limit is None and protocol.in_sample and whole.length > ORIGINAL_LENGTH:
        warnings.append(
            f"The original protocol reads the first {ORIGINAL_LENGTH:,} tokens only. "
            "Set --limit to change that."
        )
    return replace(
        result,
        inputs=data.token_inputs(whole.first(length).tokens) | {"limit": length} | result.inputs,
        warnings=[*warnings, *whole.warnings, *result.warnings],
    )


def _rows_of_tokens(values: Array, corpus: Corpus, whole: Corpus) -> Array | None:
    """Activations may cover the whole text or the part used, with rows for separators or not."""
    for covered in (whole, corpus):
        if len(values) == covered.length:
            return corpus.kept
        if len(values) == len(covered.tokens):
            return None
    raise InputError(length_mismatch(len(values), whole.length, values.shape[1]))
