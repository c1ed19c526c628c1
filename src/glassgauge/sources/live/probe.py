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
    #: Whether the values run from the last step to the first.
    backwards: bool = False

    def arranged(self, calls: list[Array], sequences: int, steps: int) -> Array | None:
        """(sequences, time, units), or None if the calls are not laid out like this."""
        if len(calls) > 1 and not (self.once_a_step or self.joint):
            with suppress(ValueError):  # A long sequence may be taken a stretch at a time.
                calls = [np.concatenate(calls, axis=self.axes[1])]
        if len(calls) != (steps if self.once_a_step else 1) or len({c.shape for c in calls}) > 1:
            return None
        array = np.stack(calls) if self.once_a_step else calls[0]
        if self.joint:
            if array.shape[:1] != (sequences * steps,):
                return None
            both = (steps, sequences) if self.axes[0] else (sequences, steps)
            array = array.reshape(*both, -1)
        if array.ndim <= max(self.axes) or not array.size:
            return None
        array = np.moveaxis(array, self.axes, (0, 1))[:, :: -1 if self.backwards else 1]
        fits = array.shape[:2] == (sequences, steps)
        return array.reshape(sequences, steps, -1) if fits else None


@dataclass(frozen=True)
class Probe:
    """What the trial runs showed. It lists only the sites with a value at each step."""

    run: Runner
    inputs: Array
    layouts: dict[str, Layout]
    values: dict[str, Array]  # (sequences, time, units)
    #: The sites that depend on later steps, and those that depend on any other step.
    foreseeing: frozenset[str]
    remembering: frozenset[str]
    #: Whether the last site's values for one sequence depend on the others.
    mixes: bool
    #: Whether two runs on the same inputs differ.
    noisy: bool

    @property
    def remembers(self) -> bool:
        """Whether the site nearest to the output depends on other steps."""
        return bool(self.values) and list(self.values)[-1] in self.remembering

    def arranged(self, trace: Trace, site: str, inputs: Array) -> Array | None:
        return self.layouts[site].arranged(trace.get(site, []), *inputs.shape[:2])


def probe(run: Runner, inputs: Array, others: Array) -> Probe:
    """`others` differs from `inputs` at each place, and is spliced into its first sequence."""
    sequences, steps = inputs.shape[:2]
    # Two neighbouring cuts can't both fall between the blocks of a block-causal network.
    cuts = (steps // 2, min(steps // 2 + 1, steps - 1))
    changed = [inputs.copy() for _ in range(3)]
    for given, span in zip(changed, [slice(1), *(slice(cut, None) for cut in cuts)], strict=True):
        given[0, span] = others[0, span]
    traces = [run(given, None, 0) for given in (inputs, inputs, *changed)]
    layouts, values, foreseeing, remembering = {}, {}, set(), set()
    mixes = noisy = False
    for site, calls in traces[0].items():
        tried = []
        for layout in _layouts(calls):
            runs = [layout.arranged(trace.get(site, []), sequences, steps) for trace in traces]
            if len(arrays := [array for array in runs if array is not None]) == len(runs):
                tried.append(_Response.of(layout, arrays, cuts))
        apart = [response for response in tried if not response.mixes]
        mixes = not apart if tried else mixes
        if not apart:
            continue
        best = min(apart, key=lambda response: response.foresees)
        layouts[site], values[site], noisy = best.layout, best.values, noisy or best.noisy
        foreseeing |= {site} if best.foresees else set()
        remembering |= {site} if best.remembers else set()
    found = frozenset(foreseeing), frozenset(remembering)
    return Probe(run, inputs, layouts, values, *found, mixes, noisy)


def _layouts(calls: list[Array]) -> Iterator[Layout]:
    if len(calls) > 1:
        yield from (Layout((axis + 1, 0), once_a_step=True) for axis in range(calls[0].ndim))
    elif calls:
        yield from (Layout(axes) for axes in permutations(range(calls[0].ndim), 2))
        yield from (Layout(axes, joint=True) for axes in ((0, 1), (1, 0)))


@dataclass(frozen=True)
class _Response:
    """How a site answers the changes, if it is laid out in one way."""

    layout: Layout
    values: Array
    noisy: bool
    mixes: bool
    foresees: bool
    remembers: bool

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, layout: Layout, runs: list[Array], cuts: tuple[int, ...]) -> "_Response":
        """The runs are: as given, the same again, with step 0 changed, and from each cut on."""
        values = runs[0]
        rounding = 30 * np.finfo(values.dtype).eps if values.dtype.kind == "f" else 0
        first, again, *changed = (np.nan_to_num(run.astype(np.float64)) for run in runs)
        # A convolution by Fourier transform spreads its rounding over all steps.
        least = max(1e-5, min(float(rounding), 1e-2)) * np.abs(first).max()
        noise = np.abs(again - first).max()
        moved = np.array([np.abs(run - first).max(axis=2) > least + 3 * noise for run in changed])
        early, *late = moved[:, 0]
        foresees = any(steps[:cut].any() for steps, cut in zip(late, cuts, strict=True))
        remembers = foresees or early[1:].any()
        if late[0][0] and np.flatnonzero(early).tolist() == [len(early) - 1]:
            layout, values = replace(layout, backwards=True), values[:, ::-1]
            # Turned round, it sees the future only if it has any memory.
            foresees = remembers = bool(late[0][::-1][: cuts[0]].any())
        return cls(
            layout, values, noise > least, bool(moved[:, 1:].any()), foresees, bool(remembers)
        )
