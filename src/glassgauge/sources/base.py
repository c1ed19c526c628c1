"""All that an instrument may ask of a network."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, TypeAlias

import numpy as np

from glassgauge.core.errors import InputError, listing, suggestion
from glassgauge.core.progress import USUAL_RATE, forecast, paced
from glassgauge.core.typing import Array, Floats
from glassgauge.data.sequences import Sequences
from glassgauge.data.series import Series
from glassgauge.data.tokens import Tokens
from glassgauge.models import RecurrentStack, Rnn
from glassgauge.sources.dynamics import Dynamics
from glassgauge.sources.recording import Recorder, Recording

#: The site that holds what the network itself puts out.
OUTPUT = "output"
_MOST_SITES_LISTED = 40
#: Some places, and each site's values (places, units) there.
Batch: TypeAlias = tuple[Array, Mapping[str, Array]]
#: Names of sites, which may hold wildcards.
SiteNames: TypeAlias = str | Sequence[str]


@dataclass(frozen=True)
class Noise:
    """Added to the whole state after each step."""

    size: float
    rng: np.random.Generator


@dataclass(frozen=True)
class Intake:
    """What a network takes at each step, as far as that is known."""

    #: The numbers in a step. Tokens are one-hot over these, unless `needs_tokens`.
    input_size: int | None = None
    vocabulary_size: int | None = None
    needs_tokens: bool = False
    #: The longest sequence that it has positions for.
    most_steps: int | None = None

    def require(self, data: Sequences) -> None:
        if self.most_steps is not None and data.lengths.max() > self.most_steps:
            raise InputError(
                f"The model has positions for {self.most_steps:,} steps, and a sequence has "
                f"{data.lengths.max():,}. Set --context to {self.most_steps:,} or less."
            )
        if isinstance(data, Tokens):
            data.require_vocabulary(self.vocabulary_size)
        elif self.input_size not in (None, data.values.shape[1]):
            raise InputError(
                f"The model takes {self.input_size} at each step, and the series has "
                f"{data.values.shape[1]}. Choose with --columns."
            )


@dataclass(frozen=True, eq=False)
class Modes:
    """A state whose every number decays by itself: by exp(−rate·Δ), at a step of size Δ."""

    #: For each block, the site of its Δ (positions, channels), and its rates (channels, modes).
    rates: Mapping[str, Floats]


class Source(ABC):
    """A network, or a record of one, with one of its sites singled out for study.

    A new kind sets `sites`, `site` and `intake`, and writes `batches`. What it leaves at None, the
    instruments leave out and say so.
    """

    #: What a report calls this kind of source.
    kind: str
    #: The places whose values can be read, with the number of units at each.
    sites: Mapping[str, int]
    site: str
    #: All the sites that the user chose, in the network's order, where that may be several.
    chosen_sites: Sequence[str] = ()
    intake: Intake
    #: The site of the head's outputs.
    output_site: str | None = None
    #: Whether the user's own code gives those outputs for a sequence's last step alone.
    answers_last: bool = False
    #: The sites whose values depend on later inputs.
    foreseeing: frozenset[str] = frozenset()
    warnings: Sequence[str] = ()
    dynamics: Dynamics | None = None
    modes: Modes | None = None
    #: The weights, where they are known to be all there is to the network.
    network: Rnn | RecurrentStack | None = None
    #: What one step of one sequence costs.
    multiply_adds: int = 1
    #: How much data to read unless the user says, for a network that is costly to run.
    usual_positions: int | None = None
    #: Whether it can be run on inputs of our own choosing.
    reruns: bool = True
    #: Whether the same inputs always give the same values.
    deterministic: bool = True

    @abstractmethod
    def batches(
        self, data: Sequences, sites: Sequence[str], noise: Noise | None
    ) -> Iterator[Batch]:
        """Every place of the data, in any order. Where one comes twice, the later values stand."""

    @property
    def units(self) -> int:
        return self.sites[self.site]

    @property
    def output_size(self) -> int:
        return 0 if self.output_site is None else self.sites[self.output_site]

    @property
    def sees_future(self) -> bool:
        return self.site in self.foreseeing

    @property
    def head(self) -> Floats | None:
        """The weights (outputs, units) of a linear head on the studied site."""
        return None

    def studying(self, site: str) -> "Source":
        """The same network, with another of its sites singled out."""
        other = copy(self)
        other.site = site
        return other

    def received(self, data: Sequences) -> Floats | None:
        """See `Recording.received`."""
        return None

    def untrained(self, rng: np.random.Generator) -> "Source | None":
        """A network of the same shape and weight scale that has learnt nothing."""
        return None

    def resolving(self, data: Sequences, sites: Sequence[str]) -> "Source":
        """The same network, run so that rounding of our own hides no direction of those sites."""
        return self

    def to_inputs(self) -> dict[str, Any]:
        """What a result records of the source."""
        return {"source": self.kind, "site": self.site, "sees_future": self.sees_future}

    def record(
        self,
        data: Sequences,
        sites: Sequence[str],
        *,
        skip: int = 0,
        noise: Noise | None = None,
        report: Callable[[int, int], None] | None = None,
    ) -> dict[str, Recording]:
        """The sites' values in float64, left at 0 for each sequence's first `skip` steps."""
        recorders = [Recorder(data, site, skip=skip, among=len(sites)) for site in sites]
        self.run(data, recorders, noise=noise, report=report)
        return {recorder.site: recorder.finish(self.received(data)) for recorder in recorders}

    def run(
        self,
        data: Sequences,
        recorders: Sequence[Recorder],
        *,
        noise: Noise | None = None,
        report: Callable[[int, int], None] | None = None,
    ) -> None:
        """One pass over the data, for all the recorders."""
        self.intake.require(data)
        if noise and self.dynamics is None:
            raise InputError(
                f"--noise is added to the state at each step, and that of a {self.kind} can't be "
                "reached. Leave it out, or give the step to glassgauge.from_step."
            )
        sites, done = list(dict.fromkeys(recorder.site for recorder in recorders)), 0
        forecast(seconds=len(data) * self.multiply_adds / USUAL_RATE)
        whole = [recorder.site for recorder in recorders if recorder.keeps_every_digit]
        source = self.resolving(data, whole) if whole else self
        for places, values in source.batches(data, sites, noise):
            for recorder in recorders:
                recorder.take(places, values[recorder.site])
            done = min(done + len(places), len(data))
            paced("recording", done, len(data))  # Sizes say nothing of what a user's code costs.
            if report:
                report(done, len(data))

    def outputs(self, inputs: Floats) -> Floats:
        """The head's outputs (sequences, time, outputs) for inputs (sequences, time, inputs)."""
        if self.output_site is None:
            return inputs[..., :0]
        found = self.record(Series.of(inputs), [self.output_site])[self.output_site]
        return found.states.reshape(*inputs.shape[:2], -1)


def matching_sites(wanted: SiteNames, sites: Mapping[str, int]) -> list[str]:
    """The sites that the names pick out, in the order of `sites`. No wildcard passes a colon.

    >>> matching_sites("*n", {"in": 3, "rnn": 8, "rnn:input": 3, "head": 2})
    ['in', 'rnn']
    """
    patterns = [wanted] if isinstance(wanted, str) else wanted
    if not (isinstance(patterns, Sequence) and patterns):
        raise InputError(f"--site must be a name or a list of names, not {wanted!r}.")
    found: list[str] = []
    for pattern in map(str, patterns):
        fitting = [
            site
            for site in sites
            if site == pattern or (fnmatchcase(site, pattern) and (":" in site) == (":" in pattern))
        ]
        if not fitting:
            plain_first = sorted(shown := _one_of_each(sites), key=lambda site: ":" in site)
            shapes = (f"{site} (sequences, time, {sites[site]})" for site in plain_first)
            raise InputError(
                f"It has no site {pattern!r} with a value at each step.{suggestion(pattern, sites)}"
                f" Its sites are: {listing(shapes, most=200)}."
                + " Other blocks have the same, under their own numbers."
                * (len(shown) < len(sites))
            )
        found += fitting
    return [site for site in sites if site in found]


def _one_of_each(sites: Mapping[str, int]) -> list[str]:
    """A deep network has hundreds of sites, so of those that differ only in a number, the first.

    >>> _one_of_each({f"h.{n}{part}": 8 for n in range(30) for part in (".mlp", "")})
    ['h.0.mlp', 'h.0']
    """
    if len(sites) <= _MOST_SITES_LISTED:
        return list(sites)
    first: dict[str, str] = {}
    for site in sites:
        first.setdefault(re.sub(r"\.\d+\b", ".", site, count=1), site)
    return list(first.values())
