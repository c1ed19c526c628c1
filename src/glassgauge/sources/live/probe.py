"""Finding out, by small trial runs, how a network's code lays out its values.

Shapes don't settle that: a layer takes (time, sequences, inputs) as readily as the reverse. But a
change to one sequence must leave the others alone, and that does.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import permutations
from typing import TypeAlias

import numpy as np

from glassgauge.core.typing import Array

#: What each site gave, every time that it was called, in the order in which the sites last ran.
Trace: TypeAlias = Mapping[str, list[Array]]
#: From inputs (sequences, time, ...), the sites wanted or None for all, and a seed.
Runner: TypeAlias = Callable[[Array, Collection[str] | None, int], Trace]


@dataclass(frozen=True)
class Layout:
    """Where sequences and time lie in a site's values."""

    #: The axes of the sequences and of time, once calls are stacked or a joint axis is split.
    axes: tuple[int, int]
    once_a_step: bool = False
    #: Whether sequences and time share the first axis.
    joint: bool = False
    #: Whether the calls run from the last step to the first.
    backwards: bool = False

    def arranged(self, calls: list[Array], sequences: int, steps: int) -> Array | None:
        """(sequences, time, units), or None if the calls are not laid out like this."""
        if len(calls) > 1 and not (self.once_a_step or self.joint):
            with suppress(ValueError):  # A long sequence may be taken a stretch at a time.
                calls = [np.concatenate(calls, axis=self.axes[1])]
        if len(calls) != (steps if self.once_a_step else 1) or len({c.shape for c in calls}) > 1:
            return None
        array = np.stack(calls[::-1] if self.backwards else calls) if self.once_a_step else calls[0]
        if self.joint:
            if array.shape[:1] != (sequences * steps,):
                return None
            both = (steps, sequences) if self.axes[0] else (sequences, steps)
            array = array.reshape(*both, -1)
        if array.ndim <= max(self.axes) or not array.size:
            return None
        array = np.moveaxis(array, self.axes, (0, 1))
        fits = array.shape[:2] == (sequences, steps)
        return array.reshape(sequences, steps, -1) if fits else None


@dataclass(frozen=True)
class Probe:
    """What the trial runs showed. It lists only the sites with a value at each step."""

    run: Runner
    inputs: Array
    layouts: dict[str, Layout]
    values: dict[str, Array]  # (sequences, time, units)
    foreseeing: frozenset[str]
    #: Whether the last site's values for one sequence depend on the others.
    mixes: bool
    #: Whether they depend on other steps.
    remembers: bool
    #: Whether two runs on the same inputs differ.
    noisy: bool

    def arranged(self, trace: Trace, site: str, inputs: Array) -> Array | None:
        return self.layouts[site].arranged(trace.get(site, []), *inputs.shape[:2])


def probe(run: Runner, inputs: Array, others: Array) -> Probe:
    """`others` differs from `inputs` at each place, and is spliced into its first sequence."""
    sequences, steps = inputs.shape[:2]
    half, late, early = steps // 2, inputs.copy(), inputs.copy()
    late[0, half:], early[0, 0] = others[0, half:], others[0, 0]
    traces = [run(given, None, 0) for given in (inputs, inputs, late, early)]
    layouts, values, foreseeing = {}, {}, set()
    mixes = remembers = noisy = False
    for site, calls in traces[0].items():
        tried = []
        for layout in _layouts(calls):
            runs = [layout.arranged(trace.get(site, []), sequences, steps) for trace in traces]
            if len(arrays := [array for array in runs if array is not None]) == len(runs):
                tried.append((layout, arrays[0], *_moved(*arrays)))
        if not tried:
            continue
        apart = [entry for entry in tried if not entry[3][1:].any() and not entry[4][1:].any()]
        if mixes := not apart:
            continue
        layout, values[site], differs, by_late, by_early = min(
            apart, key=lambda entry: entry[3][0, :half].any()
        )
        if (
            layout.once_a_step
            and by_late[0, 0]
            and np.flatnonzero(by_early[0]).tolist() == [steps - 1]
        ):
            layout, values[site] = replace(layout, backwards=True), values[site][:, ::-1]
        layouts[site], noisy = layout, noisy or differs
        if by_late[0, :half].any():
            foreseeing.add(site)
        remembers = site in foreseeing or bool(by_early[0, 1:].any())
    return Probe(run, inputs, layouts, values, frozenset(foreseeing), mixes, remembers, noisy)


def _layouts(calls: list[Array]) -> Iterator[Layout]:
    if len(calls) > 1:
        yield from (Layout((axis + 1, 0), once_a_step=True) for axis in range(calls[0].ndim))
    elif calls:
        yield from (Layout(axes) for axes in permutations(range(calls[0].ndim), 2))
        yield from (Layout(axes, joint=True) for axes in ((0, 1), (1, 0)))


@np.errstate(all="ignore")
def _moved(first: Array, again: Array, late: Array, early: Array) -> tuple[bool, Array, Array]:
    """Whether a mere repeat moves the values, and where (sequences, time) each change does."""
    rounding = 30 * np.finfo(first.dtype).eps if first.dtype.kind == "f" else 0
    first, again, late, early = (
        np.nan_to_num(v.astype(np.float64)) for v in (first, again, late, early)
    )
    # A convolution by Fourier transform spreads its rounding over all steps.
    least = max(1e-5, min(float(rounding), 1e-2)) * np.abs(first).max()
    noise = np.abs(again - first).max()
    by_late, by_early = (np.abs(v - first).max(axis=2) > least + 3 * noise for v in (late, early))
    return bool(noise > least), by_late, by_early
