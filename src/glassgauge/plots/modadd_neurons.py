"""Figures of the neurons of a modular-addition network, and of the integral that they compute."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from glassgauge.core import InputError, Result
from glassgauge.core.errors import listing
from glassgauge.core.typing import Array, Floats
from glassgauge.modadd.fourier import ratio, wrapped
from glassgauge.plots import style
from glassgauge.plots.style import axes_for, legend, values_of, whole_ticks

_TURN = np.pi * np.linspace(-1, 1, 5)
_TURN_LABELS = ("−π", "−π/2", "0", "π/2", "π")


def key_frequencies(result: Result) -> list[int]:
    return [int(k) for k in values_of(result, "frequencies")]


def period(result: Result) -> int:
    """The modulus of the addition that was studied, which for logarithms is p − 1."""
    return int(result.value("modulus") - ("logarithm_base" in result.measures))


def integrated_frequencies(result: Result) -> list[int]:
    """The key frequencies whose neurons were measured against the integral."""
    measured = np.isfinite(values_of(result, "abs_error"))
    return [k for k, known in zip(key_frequencies(result), measured, strict=True) if known]


def _neurons_at(result: Result, frequency: int) -> Array:
    live = values_of(result, "neuron_live") > 0
    return np.flatnonzero(live & (values_of(result, "neuron_frequency") == frequency))


def boxes(result: Result, frequency: int) -> dict[str, Floats]:
    """A frequency's neurons as boxes that tile a full turn in phase order."""
    group = _neurons_at(result, frequency)
    group = group[np.argsort(values_of(result, "neuron_phase")[group])]
    phase, output_phase, inward, outward = (
        values_of(result, f"neuron_{name}")[group]
        for name in ("phase", "output_phase", "amplitude", "output_amplitude")
    )
    width = 2 * np.pi * inward * outward / (inward @ outward)
    left = np.cumsum(width) - width
    # Turn the tiling so that on average each box is centred on its neuron's phase.
    left += np.average(phase - left - width / 2, weights=width)
    return {"left": left, "width": width, "phase": phase, "output_phase": output_phase}


def plot_integral(
    result: Result,
    ax: Axes | None = None,
    *,
    frequency: int | None = None,
    total: int = 0,
    z: int = 0,
) -> Axes:
    """The neurons of one frequency as rectangles, under the curve whose integral they compute.

    Args:
        result: A result of `explain_modadd` in which `integral_applies`.
        frequency: The key frequency whose neurons are shown. By default it is the first.
        total: The sum x + y of the operands.
        z: The answer whose logit is shown.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import explain_modadd, modadd, plots
        >>> result = explain_modadd(modadd.integrator(13, [1, 3, 4], neurons=16))
        >>> ax = plots.plot_integral(result, frequency=3, total=5, z=5)
    """
    available = integrated_frequencies(result)
    k = available[0] if frequency is None else frequency
    if k not in available:
        raise InputError(f"The frequency must be one of {listing(map(str, available))}, not {k}.")
    ax, box, p = axes_for(ax), boxes(result, k), period(result)
    s, t = np.pi * k * total / p, 2 * np.pi * k * z / p
    heights = np.maximum(np.cos(s + box["phase"]), 0) * np.cos(t + box["output_phase"])
    shapes = [
        [(start, 0), (start, height), (start + width, height), (start + width, 0)]
        for left, width, height in zip(box["left"], box["width"], heights, strict=True)
        for start in left + 2 * np.pi * np.array([-1, 0, 1])
    ]
    label = f"{len(heights)} neurons: sum {heights @ box['width']:.3f}"
    ax.add_collection(
        PolyCollection(shapes, facecolor=style.SKY, edgecolor="white", linewidth=0.3, label=label)
    )
    phi = np.linspace(-np.pi, np.pi, 721)
    curve = np.maximum(np.cos(s + phi), 0) * np.cos(t + 2 * phi)
    ax.plot(phi, curve, color=style.INK, label=f"integral {2 / 3 * np.cos(2 * s - t):.3f}")
    ax.set_xticks(_TURN, _TURN_LABELS)
    ax.set(
        xlim=(-np.pi, np.pi),
        xlabel=f"input phase φ (frequency {k}, x + y = {total}, z = {z})",
        ylabel="ReLU(cos(s + φ))·cos(t + 2φ)",
    )
    legend(ax)
    return ax


def _groups(result: Result) -> list[tuple[str, Array, str]]:
    """A label, neurons and a colour for each key frequency, or for all at once if they are many."""
    groups = {f"k = {k}": _neurons_at(result, k) for k in key_frequencies(result)}
    if not 0 < len(groups) <= len(style.SERIES):
        groups = {"all neurons": np.flatnonzero(values_of(result, "neuron_live"))}
    return list(zip(groups, groups.values(), style.SERIES, strict=False))


def plot_phases(result: Result, ax: Axes | None = None) -> Axes:
    """Each neuron's output phase against its input phase, which it should be twice.

    Where the integral does not apply, it is drawn against the sum of the two operands' phases.

    Args:
        result: A result of `explain_modadd`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import explain_modadd, modadd, plots
        >>> result = explain_modadd(modadd.integrator(13, [1, 3, 4], neurons=16))
        >>> ax = plots.plot_phases(result)
    """
    ax, symmetric = axes_for(ax), result.value("integral_applies")
    outward = values_of(result, "neuron_output_phase")
    if symmetric:
        inward = values_of(result, "neuron_phase")
    else:
        inward = wrapped(values_of(result, "neuron_phase_x") + values_of(result, "neuron_phase_y"))
    for label, group, colour in _groups(result):
        ax.scatter(
            inward[group], outward[group], s=16, color=colour, lw=0, label=label, rasterized=True
        )
    claim = "ψ = 2φ" if symmetric else "ψ = φ_A + φ_B"
    for turn in (0, -2 * np.pi, 2 * np.pi):
        line = (2 if symmetric else 1) * _TURN + turn
        ax.plot(_TURN, line, color=style.INK, linewidth=0.7, label=None if turn else claim)
    ax.set_xticks(_TURN, _TURN_LABELS)
    ax.set_yticks(_TURN, _TURN_LABELS)
    ax.set(xlim=(-3.2, 3.2), ylim=(-3.2, 3.2), ylabel="output phase ψ")
    ax.set_xlabel("input phase φ" if symmetric else "sum of the input phases, φ_A + φ_B")
    legend(ax, columns=5)
    return ax


def plot_phase_spread(result: Result, ax: Axes | None = None) -> Axes:
    """The share of the neurons' weight below each input phase. Even phases give a straight line.

    Args:
        result: A result of `explain_modadd`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import explain_modadd, modadd, plots
        >>> result = explain_modadd(modadd.integrator(13, [1, 3, 4], neurons=16))
        >>> ax = plots.plot_phase_spread(result)
    """
    ax, phases = axes_for(ax), values_of(result, "neuron_phase_x")
    inward = values_of(result, "neuron_amplitude_x") + values_of(result, "neuron_amplitude_y")
    outward = result.arrays.get("neuron_output_amplitude")
    weights = inward * outward.values if outward else inward
    for label, group, colour in _groups(result):
        if weights[group].any():
            ax.ecdf(phases[group], weights[group], color=colour, linewidth=1.3, label=label)
    ax.plot([-np.pi, np.pi], [0, 1], color=style.INK, linewidth=0.7, label="even")
    ax.set_xticks(_TURN, _TURN_LABELS)
    ax.set(xlabel="input phase", ylabel="share of the weight below it", ylim=(0, 1.02))
    legend(ax, columns=5)
    return ax


def plot_neuron_spectrum(result: Result, ax: Axes | None = None) -> Axes:
    """Each neuron's share of its power at each frequency: of its input, or else of its output.

    Args:
        result: A result of `explain_modadd`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import explain_modadd, modadd, plots
        >>> result = explain_modadd(modadd.integrator(13, [1, 3, 4], neurons=16))
        >>> ax = plots.plot_neuron_spectrum(result)
    """
    ax = axes_for(ax)
    side = "input" if "neuron_input_power" in result.arrays else "output"
    power = values_of(result, f"neuron_{side}_power")
    shares = ratio(power, power.sum(1, keepdims=True))
    if "neuron_live" in result.arrays and values_of(result, "neuron_live").any():
        shares = shares[values_of(result, "neuron_live") > 0]
    shares = shares[np.lexsort((-shares.max(1), shares.argmax(1)))]
    image = ax.imshow(
        np.sqrt(shares),
        cmap="Blues",
        vmin=0,
        vmax=1,
        aspect="auto",
        interpolation="nearest" if shares.shape[1] < 400 else "antialiased",
        extent=(0.5, shares.shape[1] + 0.5, len(shares), 0),
    )
    bar = ax.figure.colorbar(image, ax=ax, label=f"share of the neuron's {side} power")
    bar.set_ticks([0, 0.1, 0.1**0.5, 0.5**0.5, 1], labels=["0", "1%", "10%", "50%", "100%"])
    ax.set(xlabel="frequency k", ylabel="neurons, by their strongest frequency")
    whole_ticks(ax)
    return ax


def plot_error_bounds(result: Result, ax: Axes | None = None) -> Axes:
    """Each frequency's true quadrature error, beside our bound and the poster's.

    Args:
        result: A result of `explain_modadd` in which `integral_applies`.

    Returns:
        The Axes that it drew on.

    Example:
        >>> from glassgauge import explain_modadd, modadd, plots
        >>> result = explain_modadd(modadd.integrator(13, [1, 3, 4], neurons=16))
        >>> ax = plots.plot_error_bounds(result)
    """
    ax, frequencies = axes_for(ax), key_frequencies(result)
    poster = values_of(result, "lipschitz_bound") + values_of(result, "angle_error")
    series = (
        ("true error", values_of(result, "abs_error"), style.GREEN),
        ("quadrature bound", values_of(result, "quadrature_bound"), style.BLUE),
        ("Lipschitz + angle", poster, style.ORANGE),
    )
    places = np.arange(len(frequencies))
    for shift, (label, values, colour) in zip((-0.28, 0, 0.28), series, strict=True):
        bars = ax.bar(places + shift, values, 0.26, color=colour, label=label)
        if len(frequencies) <= 3:  # With more, the labels run into each other.
            ax.bar_label(bars, fmt="%.2g", fontsize=7.5, padding=1)
    ax.axhline(1, color=style.GREY, linestyle="--", linewidth=1, label="predicting 0")
    least = max(float(np.nanmin(series[0][1])), 1e-9)
    ax.set(yscale="log", xlabel="frequency k", ylabel="error, as a share of the integral's peak")
    ax.set_ylim(least / 4, 1.6 * max(1, float(np.nanmax(poster))))
    ax.set_xticks(places, map(str, frequencies))
    legend(ax, columns=2)
    return ax
