"""Everything that applies to one network, and the reason for whatever does not."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from glassgauge.core import Measure, Result
from glassgauge.core.checks import one_of, switch, whole_number
from glassgauge.core.docstrings import sharing
from glassgauge.core.notices import Remark
from glassgauge.core.parameters import RUNNING
from glassgauge.core.result import combined
from glassgauge.core.rounding import kind_for
from glassgauge.core.typing import Array, Progress
from glassgauge.modadd.attention import describe_attention
from glassgauge.modadd.behaviour import describe_behaviour, gradient_symmetricity, observe_answers
from glassgauge.modadd.forms import Forms
from glassgauge.modadd.fourier import describe_spectrum, power, ratio, spectrum_measures
from glassgauge.modadd.interventions import Ablations, describe_interventions
from glassgauge.modadd.layer import LastLayer
from glassgauge.modadd.operation import describe_operation
from glassgauge.modadd.proofs import describe_proofs
from glassgauge.modadd.scores import Scores
from glassgauge.modadd.survey import Observer, Survey, runner_of, survey
from glassgauge.modadd.unscored import left_unscored
from glassgauge.modadd.zero import on_own_tokens
from glassgauge.models import ModaddNetwork
from glassgauge.models.modadd_function import ModaddFunction
from glassgauge.models.modadd_task import OPERATIONS, UNKNOWN, Labels, marked_pairs

_Surveyor = Callable[[ModaddNetwork, list[Observer]], Survey]


@sharing(RUNNING)
def analyse(
    model: ModaddNetwork,
    *,
    exhaustive: bool = False,
    operation: str | None = None,
    train_pairs: ArrayLike | None = None,
    progress_frequencies: Sequence[int] | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """Which algorithm a network uses, how exactly, and what that proves.

    This is the instrument behind `explain_modadd`, without files or a report.

    Args:
        model: A `ModaddNetwork`, such as `load_model` gives.
        exhaustive: Whether to run every pair even above modulus 512, where pairs are otherwise
            sampled.
        operation: `add`, `subtract`, `multiply`, `divide` or `unknown`. By default it is what our
            trainer recorded, and failing that it is read from the answers.
        train_pairs: A row (x, y) for each training pair. By default they are those that our trainer
            recorded, if any.
        progress_frequencies: The frequencies of the restricted and excluded losses. Give the last
            checkpoint's to follow a run. They default to the network's own.

    Returns:
        A result with the measures of `explain_modadd`. Training pairs add `train_accuracy`,
        `test_accuracy`, `restricted_cross_entropy` and `excluded_cross_entropy`.

    Example:
        >>> from glassgauge import modadd
        >>> result = modadd.analyse(modadd.integrator(23, [2, 5, 7]))
        >>> [result.value(name) for name in ("algorithm", "frequencies", "certified_accuracy")]
        ['pizza', [2, 5, 7], 1.0]
    """
    exhaustive, p = switch("exhaustive", exhaustive), model.modulus
    if operation is not None:
        one_of("operation", operation, (*OPERATIONS, UNKNOWN))
    seen = None if train_pairs is None else marked_pairs(train_pairs, p)
    if training := getattr(model, "training", None):
        operation, seen = operation or training.operation, training.seen if seen is None else seen
    task = describe_operation(model, operation, seen)
    operation = str(task.value("operation"))
    surveyed = partial(survey, exhaustive=exhaustive, seed=seed, progress=progress)
    if operation == UNKNOWN:
        parts = _as_no_addition(model, [], surveyed, seed)
    elif labels := Labels.of(operation, p):
        scores = Scores(model, operation, labels, seen, _checked(progress_frequencies, labels))
        parts = _as_addition(scores, labels, surveyed, seed, threads)
    else:
        scores = Scores(model, operation, None, seen, None)
        pairs = surveyed(model, [scores.observe])
        note = f"Only an odd prime has logarithms for all but 0, so mod {p} there are only scores."
        parts = [scores.describe_answers(pairs), scores.describe(pairs)]
        parts.append(Result("modadd", {}, warnings=[Remark(note)]))
        parts = _as_no_addition(model, parts, surveyed, seed)
    return combined(
        "modadd",
        Result("modadd", {"modulus": Measure(p, "exact")}),
        task,
        *parts,
        describe_attention(model),
        inputs=model.architecture() | {"exhaustive": exhaustive},
    )


def progress_losses(
    model: ModaddNetwork, operation: str, seen: Array | None, frequencies: Sequence[int], seed: int
) -> Result:
    """Only the restricted and excluded losses, at frequencies that may be another network's."""
    if seen is None and (training := getattr(model, "training", None)):
        seen = training.seen
    if not (labels := Labels.of(operation, model.modulus)):
        return Result("modadd", {})
    scores = Scores(runner_of(model), operation, labels, seen, _checked(frequencies, labels))
    pairs = survey(model, [scores.observe], exhaustive=False, seed=seed, progress=None)
    return scores.describe_progress(pairs)


def _checked(frequencies: Sequence[int] | None, labels: Labels) -> Array | None:
    if frequencies is None:
        return None
    most = labels.period // 2
    return np.unique([whole_number("progress_frequencies", k, 1, most) for k in frequencies])


def _as_addition(
    scores: Scores, labels: Labels, surveyed: _Surveyor, seed: int, threads: int | None
) -> list[Result]:
    """The whole analysis, on the network with its tokens in the order of `labels`."""
    given, q, is_addition = scores.model, labels.period, scores.operation == "add"
    model = given if is_addition else given.relabelled(labels)
    is_code = isinstance(model, ModaddFunction)
    spectrum = _spectrum(model, surveyed)
    frequencies = spectrum.measures["frequencies"].array.astype(int)
    follows = scores.frequencies is None and scores.seen is not None
    kept = frequencies if follows else scores.frequencies
    scores = replace(scores, model=runner_of(given), frequencies=kept)
    forms, layer = Forms(q, frequencies), LastLayer(model, frequencies, seed)
    observers = [observe_answers, forms.observe, Ablations(q, frequencies).observe]
    pairs = surveyed(model, [*observers, *layer.observers, *[scores.observe] * is_addition])
    own = pairs if is_addition else surveyed(given, [scores.observe])
    behaviour = describe_behaviour(model, pairs, seed, _no_gradients(scores.operation, is_code))
    proofs = describe_proofs(model, enumerated=pairs.complete, threads=threads)
    if not is_addition:
        behaviour = _on_all_pairs(behaviour, scores.describe_answers(own), labels, given.modulus)
        if proofs.measures:
            proofs = on_own_tokens(proofs, given, scores.operation, labels)
    return [
        behaviour,
        scores.describe(own),
        spectrum,
        layer.describe(pairs),
        proofs,
        forms.describe(runner_of(model), pairs, seed),
        describe_interventions(pairs, frequencies, q),
    ]


def _as_no_addition(
    model: ModaddNetwork, scores: list[Result], surveyed: _Surveyor, seed: int
) -> list[Result]:
    """What holds of the tokens in their own order, whatever the network was meant to do."""
    spectrum = _spectrum(model, surveyed)
    frequencies = spectrum.measures["frequencies"].array.astype(int)
    forms, layer = Forms(model.modulus, frequencies), LastLayer(model, frequencies, seed)
    pairs = surveyed(model, [forms.observe, *layer.observers])
    gradients = None if isinstance(model, ModaddFunction) else gradient_symmetricity(model, seed)
    found = combined(
        "modadd",
        *scores,
        Result("modadd", {"gradient_symmetricity": gradients or Measure(None, "estimate")}),
        spectrum,
        layer.describe(pairs),
        forms.describe(runner_of(model), pairs, seed),
    )
    return [found, left_unscored(found, pairs)]


def _spectrum(model: ModaddNetwork, surveyed: _Surveyor) -> Result:
    """With no output table to read, the key frequencies are those of the logits over z."""
    if not isinstance(model, ModaddFunction):
        return describe_spectrum(model)
    pairs = surveyed(model, [lambda x, y, logits: {"power": power(logits)}])
    total = pairs.seen["power"].sum((0, 1))
    measures = spectrum_measures(ratio(total, total.sum()), pairs.kind)
    if pairs.complete and (kind := kind_for(pairs.noise, pairs.scale)) == "approximation":
        error = float(ratio(np.array(4 * pairs.noise), np.sqrt(total.sum() / pairs.x.size), 1.0))
        for name in ("frequency_power", "output_spectrum"):
            measures[name] = replace(
                measures[name], kind=kind, error=np.full_like(measures[name].array, error)
            )
    return Result("modadd", measures)


def _no_gradients(operation: str, is_code: bool) -> str | None:
    if is_code:
        return "the network's embeddings are not known"
    if operation in ("subtract", "divide"):
        return "x and y play different parts in this operation, so their gradients must differ"
    return None


def _on_all_pairs(behaviour: Result, answers: Result, labels: Labels, modulus: int) -> Result:
    measures = behaviour.measures | answers.measures
    if labels.period < modulus:
        measures["logarithm_base"] = Measure(labels.x[1], "exact")
    return replace(behaviour, measures=measures, arrays=answers.arrays)
