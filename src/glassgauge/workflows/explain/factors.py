"""`glassgauge factors`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

from glassgauge.core import InputError, Result
from glassgauge.core.checks import switch
from glassgauge.core.docstrings import sharing
from glassgauge.core.limits import MAX_POSITIONS, require_within
from glassgauge.core.notices import Remark
from glassgauge.core.options import expanding
from glassgauge.core.parameters import FACTOR_MAP, RUNNING
from glassgauge.core.typing import PathLike, Progress
from glassgauge.data.tokens import Tokens
from glassgauge.factors.activations import map_activations
from glassgauge.factors.analysis import map_sites
from glassgauge.factors.scores import UnstableError
from glassgauge.factors.settings import ORIGINAL_LENGTH, MapSettings, Offsets
from glassgauge.factors.tables import Workers
from glassgauge.influence.analysis import NOT_RERUN
from glassgauge.io.checkpoint import source_name
from glassgauge.io.files import blaming
from glassgauge.io.layouts.reading import assumed
from glassgauge.sources.recording import Recorder
from glassgauge.workflows.command_result import CommandResult
from glassgauge.workflows.explain.activations import (
    beside_tokens,
    read_activations,
    require_one_subject,
)
from glassgauge.workflows.explain.given import GivenModel
from glassgauge.workflows.explain.influence import with_influence
from glassgauge.workflows.explain.networks import (
    LINEAR_IN_DOUBT,
    Network,
    open_network,
)
from glassgauge.workflows.explain.options import (
    NOT_FOR_TOKENS,
    READING,
    DataOptions,
    NetworkOptions,
)
from glassgauge.workflows.explain.sequences import Excerpt, GivenData
from glassgauge.workflows.explain.sites import finish_sites
from glassgauge.workflows.job import Job, running

# Logits are never rectified, so there is nothing to assume about the read-out.
_READOUT_ASSUMED = assumed("readout", "linear")


@sharing(READING, FACTOR_MAP, RUNNING)
@expanding(without=NOT_FOR_TOKENS, required=("data",))
def explain_factors(
    model: object = None,
    *,
    activations: object = None,
    offsets: Offsets | None = None,
    order: int = 2,
    protocol: str = "heldout",
    controls: bool = True,
    influence: bool = True,
    data: DataOptions,
    network: NetworkOptions,
    raise_limits: float = 1.0,
    seed: int = 0,
    threads: int | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> CommandResult:
    """Which past tokens each unit depends on, beside controls that show what chance would give.

    Each unit's value is predicted from a table over a few past tokens, and the best table is kept.

    Args:
        model: A network that reads tokens, in any form that `explain_memory` takes.
        activations: In place of a model, the values (positions, units) that a network had after
            each token, as an array or a file.
        influence: Whether to also replace single tokens and pairs of them, and rerun the network,
            which shows what each unit depends on.
        data: The text, as a path or bytes, or token ids of shape (positions,) or (sequences,
            positions).

    Returns:
        A result with each unit's best `offsets`, the `r2` of their table, and its `dependence`,
        which says whether the unit is unexplained, follows one token, adds tokens or needs their
        conjunction. `mean_r2` stands beside the controls `mean_r2_future` and `mean_r2_untrained`,
        and `controls_near` names those that come near it.

    Example:
        >>> import numpy as np
        >>> from glassgauge import explain_factors
        >>> line = {"W_h": np.eye(3, k=-1), "W_x": np.eye(3)[:, :1] * [1, 2, 3, 4]}
        >>> ids = np.random.default_rng(0).integers(0, 4, 1000)
        >>> explain_factors(line, data=ids, offsets="0-4", order=1).value("offsets")
        [[0], [1], [2]]
    """
    with running(
        "factors",
        seed=seed,
        threads=threads,
        out=out,
        force=force,
        progress=progress,
        raise_limits=raise_limits,
    ) as job:
        require_one_subject(model, activations, network)
        chosen = MapSettings.of(protocol, order, offsets, data.washout)
        controls, given = switch("controls", controls), GivenData(data)
        influence = switch("influence", influence)
        if not given.is_given:
            raise InputError("A factor map needs --data: a text, or token ids.")
        if activations is not None:
            work = Workers(job.threads, job.progress)
            result = _of_activations(activations, given, chosen, work, controls)
            return job.finish(result, warnings=[NOT_RERUN] * influence)
        subject = GivenModel.of(model, network.code)
        opened, length = open_network(subject, network, given, job.seed), _length(given, chosen)
        # Without --limit, one token more than is used shows whether the protocol cut the text.
        excerpt = given.of_corpus(given.corpus(given.limit or (length and length + 1)), length)
        found = factors_of(opened, given, excerpt, job, protocol=chosen, controls=controls)
        if influence:
            each = {site: [result] for site, result in found.items()}
            found = with_influence(opened, excerpt.sequences, each, job)
        return finish_sites(job, found, subject.to_inputs())


def factors_of(
    network: Network,
    data: GivenData,
    excerpt: Excerpt,
    job: Job,
    *,
    protocol: MapSettings,
    controls: bool = True,
    beside: Sequence[Recorder] = (),
) -> dict[str, Result]:
    """Run the instrument at each site. That run also serves the recorders `beside` it."""
    tokens, work = _tokens(excerpt), Workers(job.threads, job.progress)
    try:
        with blaming(data.name):
            require_within("The number of positions", len(tokens), MAX_POSITIONS)
            found = map_sites(
                network.source,
                network.sites,
                tokens,
                protocol,
                work,
                controls=controls,
                seed=job.seed,
                beside=beside,
            )
    except UnstableError as error:
        if network.may_not_be_linear:
            raise InputError(f"{LINEAR_IN_DOUBT} {error}") from None
        raise
    warnings = [warning for warning in network.warnings if warning != _READOUT_ASSUMED]
    return {
        site: _described(result, data, protocol, excerpt, network.inputs, warnings)
        for site, result in found.items()
    }


def _of_activations(
    activations: object, data: GivenData, protocol: MapSettings, work: Workers, controls: bool
) -> Result:
    name, (values, warnings) = source_name(activations), read_activations(activations, data)
    source, excerpt = beside_tokens(values, name, data, _length(data, protocol))
    tokens, rows = _tokens(excerpt), source.rows
    with blaming(data.name):
        protocol.fitted(tokens)
    # They are mapped where they lie, since a copy could be larger than memory.
    used = source.values[: len(tokens) if rows is None else rows[-1] + 1]
    with blaming(name):
        result = map_activations(used, tokens, protocol, work, controls=controls, rows=rows)
    return _described(result, data, protocol, excerpt, {"activations": name}, warnings)


def _tokens(excerpt: Excerpt) -> Tokens:
    return cast(Tokens, excerpt.sequences)


def _length(data: GivenData, protocol: MapSettings) -> int | None:
    return ORIGINAL_LENGTH if data.limit is None and protocol.in_sample else data.limit


def _described(
    result: Result,
    data: GivenData,
    protocol: MapSettings,
    excerpt: Excerpt,
    inputs: dict[str, Any],
    warnings: list[str],
) -> Result:
    cut = Remark(
        f"The original protocol reads the first {ORIGINAL_LENGTH:,} tokens only. "
        "Set --limit to change that."
    )
    notes = [cut] * (data.limit is None and excerpt.is_cut)
    return replace(
        result,
        inputs=excerpt.inputs | {"limit": _length(data, protocol)} | result.inputs | inputs,
        warnings=[*warnings, *notes, *excerpt.warnings, *result.warnings],
    )
