"""`glassgauge factors`."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from glassgauge.core import InputError, Result
from glassgauge.core.allowance import MAX_POSITIONS, raised_limits, require_within
from glassgauge.core.checks import switch, whole_number
from glassgauge.core.typing import Array, PathLike, Progress
from glassgauge.factors.analysis import (
    as_matrix,
    length_mismatch,
    map_activations,
    map_network,
    require_sequence_first,
)
from glassgauge.factors.protocol import ORIGINAL_LENGTH, Offsets, Protocol
from glassgauge.factors.tables import Work
from glassgauge.io.arrays import read_array
from glassgauge.io.checkpoint import Checkpoint, source_name
from glassgauge.io.files import blaming
from glassgauge.io.models import as_checkpoint
from glassgauge.io.scratch import scratch_array
from glassgauge.io.text import Corpus, Separator, read_corpus
from glassgauge.io.token_networks import on_tokens
from glassgauge.io.vocabulary import read_vocabulary
from glassgauge.workflows.job import running
from glassgauge.workflows.networks import NetworkOptions, network_of
from glassgauge.workflows.presented import PresentedResult


def explain_factors(
    model: object = None,
    *,
    data: object,
    activations: object = None,
    offsets: Offsets | None = None,
    order: int = 2,
    layer: int | None = None,
    limit: int | None = None,
    protocol: str = "heldout",
    vocab: object = None,
    separator: Separator | None = None,
    washout: int | None = None,
    controls: bool = True,
    activation: str | None = None,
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

    >>> delay_line = {"W_h": np.eye(3, k=-1), "W_x": np.eye(3)[:, :1] * [1, 2, 3, 4]}
    >>> ids = np.random.default_rng(0).integers(0, 4, 1000)
    >>> explain_factors(delay_line, data=ids, order=1).value("offsets")
    [[0], [1], [2]]
    """
    with (
        running("factors", seed=seed, threads=threads, out=out, force=force) as job,
        raised_limits(raise_limits),
    ):
        if (model is None) == (activations is None):
            raise InputError("Give either a MODEL or --activations, and not both.")
        network = NetworkOptions(activation, layer=layer, state=state, map=map, check=check)
        if activations is not None and network != NetworkOptions():
            raise InputError(
                "--layer, --state, --activation, --map and --check need a MODEL. Leave them out."
            )
        request = Request(
            data,
            Protocol.of(protocol, order, offsets, washout),
            Work(job.threads, progress),
            vocab=vocab,
            separator=separator,
            limit=None if limit is None else whole_number("limit", limit, 1),
            controls=switch("controls", controls),
        )
        if activations is not None:
            inputs = {"activations": source_name(activations)}
            return job.finish(request.of_activations(activations), inputs=inputs)
        name = source_name(model)
        with blaming(name):
            checkpoint = as_checkpoint(model)
        result = request.of_model(checkpoint, name, job.seed, network)
        return job.finish(result, inputs={"model": name, "sha256": checkpoint.sha256})


@dataclass(frozen=True)
class Request:
    """A text and how to analyse it, ready for either a model or its activations."""

    data: object
    protocol: Protocol
    work: Work
    vocab: object = None
    separator: Separator | None = None
    limit: int | None = None
    controls: bool = True

    def of_model(
        self, checkpoint: Checkpoint, name: str, seed: int, options: NetworkOptions
    ) -> Result:
        reading = on_tokens(network_of(checkpoint, name, options))
        # Without --limit, one token more than is used shows whether the protocol cut the text.
        whole = self._read(self.limit or (self._length and self._length + 1))
        network, tokens = reading.model, whole.first(self._length).tokens
        with blaming(source_name(self.data)):
            require_within("The number of positions", len(tokens), MAX_POSITIONS)
            result = map_network(
                network,
                tokens,
                self.protocol,
                self.work,
                controls=self.controls,
                seed=seed,
                allocate=scratch_array,
            )
        warnings = reading.warnings + tokens.vocabulary_warnings(network.vocabulary_size)
        result = replace(result, inputs=result.inputs | options.to_inputs())
        return self._described(result, whole, warnings)

    def of_activations(self, source: object) -> Result:
        whole = self._read(None)
        with blaming(source_name(source)):
            given = read_array(source)
            require_sequence_first(given, whole.tokens)
            values = as_matrix(given)
            corpus = whole.first(self._length)
            rows = _rows_of_tokens(values, corpus, whole)
        with blaming(source_name(self.data)):
            self.protocol.fitted(corpus.tokens)
        with blaming(source_name(source)):
            result = map_activations(
                values[: len(corpus.tokens) if rows is None else corpus.length],
                corpus.tokens,
                self.protocol,
                self.work,
                controls=self.controls,
                rows=rows,
                allocate=scratch_array,
            )
        return self._described(result, whole, [])

    @property
    def _length(self) -> int | None:
        return ORIGINAL_LENGTH if self.limit is None and self.protocol.in_sample else self.limit

    def _read(self, limit: int | None) -> Corpus:
        vocabulary = None if self.vocab is None else read_vocabulary(self.vocab)
        return read_corpus(self.data, vocabulary=vocabulary, separator=self.separator, limit=limit)

    def _described(self, result: Result, whole: Corpus, warnings: list[str]) -> Result:
        tokens = whole.first(self._length).tokens
        if self.limit is None and self.protocol.in_sample and whole.length > ORIGINAL_LENGTH:
            warnings = [
                *warnings,
                f"The original protocol reads the first {ORIGINAL_LENGTH:,} tokens only. "
                "Set --limit to change that.",
            ]
        separator = self.separator
        inputs = {
            "data": source_name(self.data),
            "tokens_sha256": hashlib.sha256(np.ascontiguousarray(tokens.ids).data).hexdigest(),
            "token_kind": tokens.kind,
            "vocab": None if self.vocab is None else source_name(self.vocab),
            "separator": repr(separator) if isinstance(separator, bytes) else separator,
            "limit": self._length,
        }
        return replace(
            result,
            inputs=inputs | result.inputs,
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
