"""Exact memory capacity: the share of each past input's variance that the state still holds."""

from collections.abc import Iterator

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.checks import real_number, whole_number
from glassgauge.core.docstrings import sharing
from glassgauge.core.limits import MAX_LAG
from glassgauge.core.measure import Kind
from glassgauge.core.notices import Remark
from glassgauge.core.parameters import MEMORY
from glassgauge.core.rounding import ACCURACY, jittered, kind_for
from glassgauge.core.typing import Floats
from glassgauge.dynamics.eigenbasis import eigenbases
from glassgauge.dynamics.spectrum import Spectrum
from glassgauge.memory.linear.controllable import controllable_part
from glassgauge.memory.linear.curves import Capacity, curves_of_form, curves_of_sections
from glassgauge.memory.linear.eigenvalues import why_not_stable
from glassgauge.memory.linear.input_normal import Sections, modal_sections, sections_of
from glassgauge.memory.linear.whitening import whitened_form
from glassgauge.memory.requirements import require_linear, require_room
from glassgauge.models import Rnn

# The curve's gap from its repeat is the largest over many lags, so it needs little to spare.
_SAFETY = 10


@sharing(MEMORY)
def memory_capacity(model: Rnn, *, noise: float = 0.0, max_lag: int | None = None) -> Result:
    """How much of each past input a linear network's state still holds, by formula.

    The inputs are independent. Without noise, the total is the number of dimensions that they can
    reach, which in the example is one of four.

    Args:
        model: An `Rnn` with a linear recurrence.

    Returns:
        A result whose `capacity_per_lag` is the R² of the best linear read-out of the input at each
        lag, summed over inputs, and whose `capacity_total` is its sum over all lags. Both are None
        for an unstable network. `controllable_rank` is the number of dimensions that the inputs
        reach.

    Example:
        >>> import numpy as np
        >>> from glassgauge import memory, models
        >>> alike = models.Rnn(W_h=0.5 * np.eye(4), W_x=np.ones(4))
        >>> memory.memory_capacity(alike).value("capacity_total")
        1.0
    """
    require_linear(model, "The capacity")
    noise = real_number("noise", noise, least=0)
    lags = None if max_lag is None else whole_number("max_lag", max_lag, 0, MAX_LAG) + 1
    require_room((lags or 1) * model.input_size, "The capacity curves", "--max-lag")
    part = controllable_part(model.W_h, model.W_x)
    rank, inputs = len(part.W_h), model.input_size
    warnings = [] if noise and part.accurate else list(part.caveats)
    counted: Kind = "exact" if part.accurate and not part.left_out else "approximation"
    measures = {"controllable_rank": Measure(rank, counted, part.left_out or None)}
    # Noise is just more inputs, whose capacity nobody asks for.
    noisy = bool(noise and rank)
    W_h, W_x = part.W_h, part.W_x
    if noisy:
        W_h, W_x = model.W_h, np.hstack([model.W_x, noise * np.eye(model.hidden_size)])
    obstacle = why_not_stable(W_h) if rank else None
    found = None if obstacle else _checked(W_h, W_x, inputs, lags, part.projected and not noisy)
    if found is None:
        why, kind = obstacle or ("rounding hides the network's slowest modes", "approximation")
        measures["capacity_total"] = Measure(None, kind)
        measures["capacity_per_lag"] = Measure(None, kind, dims=("lag",))
        ending = ": its state has no steady variance." if kind == "exact" else "."
        warnings.append(f"capacity_total and capacity_per_lag are null, because {why}{ending}")
        return Result("memory", measures, warnings=warnings)

    def labelled(
        values: Floats | float, error: float, *dims: str, quiet: bool = not noise
    ) -> Measure:
        if quiet and counted != "exact":
            # Each dimension that was left out would add 1 in all.
            return Measure(values, counted, error + part.left_out if part.accurate else None, dims)
        return Measure(values, kind_for(error), error or None, dims)

    curve, total = found.curves.sum(axis=1), float(found.totals.sum()) if noise else float(rank)
    if found.error > ACCURACY:
        warnings.append(
            f"The capacity of this network is sensitive to rounding: capacity_per_lag is good to "
            f"about {found.error:.1g}."
        )
    if total - curve.sum() > 1e-3 * total:
        note = (
            f"capacity_per_lag stops at lag {len(curve) - 1}, with {curve.sum():.4g} of the total "
            f"{total:.4g}. Raise --max-lag to see the rest."
        )
        warnings.append(Remark(note))
    measures["capacity_total"] = labelled(total, found.total_error * noisy)
    measures["capacity_per_lag"] = by_lag = labelled(curve, found.error, "lag")
    arrays = {}
    if inputs > 1:
        measures["capacity_per_input"] = labelled(found.totals, found.total_error, "input")
        axes = ("capacity_lag", "input")
        arrays["capacity_curves"] = LabelledArray(found.curves, axes, by_lag.kind)
    if noise and (calm := _checked(part.W_h, part.W_x, inputs, len(curve), part.projected)):
        noiseless = labelled(calm.curves.sum(axis=1), calm.error, "lag", quiet=True)
        measures["capacity_per_lag_noiseless"] = noiseless
    return Result("memory", measures, arrays=arrays, warnings=warnings)


def _checked(
    W_h: Floats, W_x: Floats, inputs: int, lags: int | None, rounded: bool
) -> Capacity | None:
    """In float64 where a repeat agrees. Else in longer numbers, unless already `rounded`."""
    if not W_h.size:
        return Capacity(np.zeros((lags or 1, inputs)), np.zeros(inputs))
    found = None
    if bases := eigenbases(W_h):
        drives = W_x, jittered(W_x)
        found = _repeated(map(modal_sections, bases, drives), inputs, lags)
    if not (found and found.is_exact(W_x.shape[1])):
        found = _repeated(_sections_twice(W_h, W_x), inputs, lags)
    if found and found.is_exact(W_x.shape[1]):
        return found
    if rounded or not (form := whitened_form(W_h, W_x, inputs)):
        return found
    # This basis is well-conditioned, but a mode very near the circle is still sensitive.
    precise = curves_of_form(*form, lags)
    repeat = curves_of_form(jittered(form[0]), form[1], len(precise.curves))
    return _compared(precise, repeat, len(W_h))


def _sections_twice(W_h: Floats, W_x: Floats) -> Iterator[Sections | None]:
    yield sections_of(W_h, W_x, Spectrum.of(W_h).eigenvalues)
    # With the units in reverse order too, so that LAPACK rounds along another path.
    shaken, drive = jittered(W_h)[::-1, ::-1], jittered(W_x)[::-1]
    poles = Spectrum.in_floats(shaken).eigenvalues if W_x.shape[1] == 1 else np.empty(0)
    yield sections_of(shaken, drive, poles)


def _repeated(runs: Iterator[Sections | None], inputs: int, lags: int | None) -> Capacity | None:
    if not (first := next(runs)):
        return None
    found, second = curves_of_sections(first, inputs, lags), next(runs)
    repeat = second and curves_of_sections(second, inputs, len(found.curves))
    return _compared(found, repeat, len(first.poles))


def _compared(found: Capacity, repeat: Capacity | None, size: int) -> Capacity:
    """With errors. At worst those are the most that there can be: 1 an input, and 1 a unit."""
    gaps = np.full(2, np.inf)
    if repeat:
        gaps[0] = np.abs(repeat.curves - found.curves).sum(axis=1).max()
        gaps[1] = np.abs(repeat.totals - found.totals).sum()
    errors = np.fmin(_SAFETY * gaps + [1e-14, 1e-14 * size], [len(found.totals), size])
    return found._replace(error=float(errors[0]), total_error=float(errors[1]))
