"""Influence, for what `memory` or `factors` found: on their data, at their lags, in their time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from glassgauge.core import Result
from glassgauge.core.notices import Remark
from glassgauge.core.pairing import shared_seed
from glassgauge.core.result import combined
from glassgauge.core.seeds import generator
from glassgauge.core.typing import Array
from glassgauge.data.sequences import Sequences
from glassgauge.dynamics.eigenbasis import eigenbases
from glassgauge.influence import cost
from glassgauge.influence.analysis import left_out, measure_influence
from glassgauge.influence.linear import exact_on_independent
from glassgauge.memory.analysis import _linear_recurrence
from glassgauge.memory.linear.modal_source import in_eigenbasis
from glassgauge.memory.measured.curve import affordable_positions
from glassgauge.memory.measured.on_random import random_data
from glassgauge.models import Rnn, SparseInput
from glassgauge.sources.base import Source
from glassgauge.workflows.explain.networks import Network
from glassgauge.workflows.job import Job

#: What influence may add to the work of a command.
_SHARE = 0.4
#: The work of starting a command, as far as influence may count on it.
_START = 1.5e8
_RANDOM_SEQUENCES, _RANDOM_STEPS, _RANDOM_POSITIONS = 64, 256, 2**17
_LEAST_WASHOUT, _SHARED_WASHOUT, _MOST_WASHOUT = 200, 2**9, 2**12
_MOST_RANDOM_NUMBERS = 2**24
_SPARSE = 0.05  # Rarer inputs than this get longer sequences.


def with_influence(
    network: Network,
    data: Sequences | None,
    found: Mapping[str, Sequence[Result]],
    job: Job,
) -> dict[str, Result]:
    """The first of the results `found` for each site, with the influence for all of them."""
    measured = _influence_of(network, data, found, job)
    return {site: combined(own[0].command, own[0], measured[site]) for site, own in found.items()}


def _influence_of(
    network: Network,
    data: Sequences | None,
    found: Mapping[str, Sequence[Result]],
    job: Job,
) -> dict[str, Result]:
    """Each site's influence alone, from one set of reruns, with the same lags for all.

    `found` has each site's results of `memory`, of `factors` or of both. `data` is what those were
    measured on, or None for random inputs.
    """
    source = network.source
    unstable = left_out("the state has no steady variance to set a change against.")
    stable = {site: results for site, results in found.items() if all(map(_lags, results))}
    if not stable:
        return dict.fromkeys(found, unstable)
    results = [result for own in stable.values() for result in own]
    lags, linear = max(map(_lags, results)), _linear(source, list(stable))
    washout = max(r.inputs.get("memory_washout", r.inputs.get("washout", 0)) for r in results)
    notes: list[str] = []
    if is_random := data is None:
        washout, notes = _random_washout(results, lags)
        data = _random_inputs(source, results[0], washout, lags, job.seed)
    if any(result.inputs.get("noise") for result in results):
        notes.append(Remark("--noise applies to the capacity. Influence is that without noise."))
    pairs = {site: _best_offsets(own) for site, own in stable.items()}
    assert data is not None
    measured = measure_influence(
        in_eigenbasis(source) if is_random else source,
        data,
        list(stable),
        lags=lags,
        washout=washout,
        work=_SHARE * _work_done(source, stable),
        offsets={site: each for site, each in pairs.items() if each is not None},
        linear=None if is_random else linear,
        seed=job.seed,
        progress=job.progress,
    )

    def finished(result: Result) -> Result:
        if not (curve := result.value("influence_per_lag")):
            return result
        if is_random and linear:
            bases = eigenbases(linear.W_h) or ()
            later = [each.later_squares(each.right, linear.W_x, len(curve)) for each in bases]
            result = combined("", result, exact_on_independent(linear, len(curve), later))
        if is_random:  # Nothing predicts a random token, so there are no bits to lose.
            result.measures.pop("bits_lost_per_lag", None)
        result = replace(result, warnings=[*result.warnings, *notes])
        return _as_read(result) if network.is_unconfirmed else result

    return {site: finished(measured[site]) if site in stable else unstable for site in found}


def _lags(result: Result) -> int:
    """As many as the result has. A network that blew up has none."""
    if offsets := result.inputs.get("candidate_offsets"):
        return int(max(offsets)) + 1
    return len(result.value("capacity_per_lag") or ())


def _linear(source: Source, sites: Sequence[str]) -> Rnn | None:
    """The linear recurrence whose whole state is the one site, if there is one."""
    model = _linear_recurrence(source)
    return model if model and [source.sites[s] for s in sites] == [model.hidden_size] else None


def _as_read(result: Result) -> Result:
    """The exact values are those of weights that may not be all there is to the network."""
    for items in (result.measures, result.arrays):
        for name in [name for name in items if name.endswith("_exact")]:
            items[name] = replace(items[name], kind="approximation")  # type: ignore[assignment]
    return result


def _best_offsets(results: Sequence[Result]) -> Array | None:
    """(unit, 2) from a factor map: each unit's best pair, with its listed offsets first."""
    found = next((result for result in results if "r2_of_offset" in result.arrays), None)
    if found is None or len(offsets := np.array(found.inputs["candidate_offsets"])) < 2:
        return None
    alone = np.nan_to_num(found.arrays["r2_of_offset"].values, nan=-np.inf)
    paired = found.arrays.get("r2_of_best_pair_with_offset", found.arrays["r2_of_offset"])
    together, pairs = np.nan_to_num(paired.values, nan=-np.inf), np.full((len(alone), 2), -1)
    for unit, listed in enumerate(found.value("offsets")):
        if listed is not None:
            # The last key leads. Rounding must not part ties, which go to the nearest offsets.
            keys = (alone[unit].round(9), together[unit].round(9), np.isin(offsets, listed))
            pairs[unit] = offsets[np.lexsort([-offsets, *keys])[-2:]]
    return pairs if (pairs >= 0).any() else None


def _random_washout(results: Sequence[Result], lags: int) -> tuple[int, list[str]]:
    """The steps in which the network reaches its steady state, or a warning that they are few."""
    needed = max(2 * (result.value("memory_window") or lags) for result in results)
    if (exponent := results[0].value("lyapunov_exponent") or 0) < 0:
        needed = max(needed, min(int(-8 / exponent), _MOST_WASHOUT))
    caution = (
        f"Influence was measured after {_MOST_WASHOUT:,} steps, too few for so slow a network to "
        "reach its steady state. So the estimate is off by more than its error."
    )
    if shared_seed() is not None:  # In two steps, so that most networks get the same inputs.
        needed = _SHARED_WASHOUT if needed <= _SHARED_WASHOUT else max(needed, _MOST_WASHOUT)
    return int(np.clip(needed, _LEAST_WASHOUT, _MOST_WASHOUT)), [caution] * (
        needed > 1.5 * _MOST_WASHOUT
    )


def _random_inputs(source: Source, result: Result, washout: int, lags: int, seed: int) -> Sequences:
    """Independent ones, of the kind that memory was measured on."""
    numbers, width, kept = None, 1, _RANDOM_STEPS
    if result.inputs.get("driven_by") != "random tokens":
        numbers = SparseInput(result.inputs["sparsity"], result.inputs["distribution"])
        width = source.intake.input_size or 1
        kept = int(kept * max(_SPARSE / numbers.density, 1))
    steps = washout + min(max(kept, lags), _MOST_WASHOUT)
    sequences = int(np.clip(_MOST_RANDOM_NUMBERS // (steps * width), 2, _RANDOM_SEQUENCES))
    rng = generator(seed, "influence's inputs")
    return random_data(source.intake, numbers, (sequences, steps), rng)


def _work_done(source: Source, found: Mapping[str, Sequence[Result]]) -> float:
    """A low guess at what the results took, from their sizes. All sites share each pass."""
    steps, analysis = 0.0, 0.0
    for site, results in found.items():
        units = source.sites[site]
        for result in results:
            inputs = result.inputs
            if "candidate_offsets" in inputs:
                offsets, positions = len(inputs["candidate_offsets"]), inputs["tokens"]
                tables = offsets if inputs["order"] == 1 else offsets * (offsets + 1) / 2
                has_twin = result.value("mean_r2_untrained") is not None
                maps = 1 + inputs["controls"] + has_twin
                analysis += maps * (
                    tables * (2e5 + 0.5 * positions * units) + 40 * positions * units
                )
                steps = max(steps, positions * (1 + has_twin))
            elif inputs.get("driven_by"):
                usual = min(_RANDOM_POSITIONS, affordable_positions(source))
                positions = inputs.get("memory_positions", usual)
                columns = _lags(result) * inputs.get("input_components", inputs["features"] or 1)
                products = 4 * units * (units + columns) + min(columns, 2**11) ** 2 / 2
                analysis += positions * (2e3 + 60 * units + cost.MULTIPLY_ADD * products)
                steps = max(steps, positions)
            else:
                analysis += 20 * cost.MULTIPLY_ADD * units**3
    is_scored = any(r.value("bits_per_token") for results in found.values() for r in results)
    # A factor map also runs the head, for its bits a token.
    sites = [*found, source.output_site] if is_scored and source.output_site else list(found)
    return _START + steps * cost.step_work(source, sites) + analysis
