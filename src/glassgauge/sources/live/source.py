"""The source that a network's own code makes, once trial runs have shown how to call it."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from glassgauge.core.errors import InputError, OwnCodeError, listing
from glassgauge.core.typing import Array, Floats
from glassgauge.data.sequences import Sequences
from glassgauge.sources.base import OUTPUT, Batch, Intake, Noise, Source, matching_sites
from glassgauge.sources.live.module_sites import CARRIED, INPUT
from glassgauge.sources.live.probe import Probe
from glassgauge.sources.live.user_code import require_no_nan

if TYPE_CHECKING:
    from glassgauge.sources.live.network import LiveNetwork, Setting

_NUMBERS_IN_A_BATCH = 2**23


class LiveSource(Source):
    """Sequences go in whole, and only with others of their own length, so none is ever padded."""

    def __init__(
        self,
        live: "LiveNetwork",
        intake: Intake,
        found: Probe,
        setting: "Setting",
        table: Floats | None = None,
    ) -> None:
        self.live, self.probe, self.kind, self.seed = live, found, live.kind, setting.seed
        self.intake, self._table = intake, table
        usual, sure = live.usual_site(found) if found.values else ("", True)
        self.sites = {
            site: values.shape[2]
            for site, values in found.values.items()
            # What a layer is handed next is no state of the present if it holds the next input.
            if not (site.endswith(CARRIED) and site in found.foreseeing and site != usual)
        }
        self.foreseeing = found.foreseeing
        warnings: list[str] = []
        #: Whether the user chose the site.
        self.chosen = bool(setting.site or live.offered)
        if setting.site is not None:
            named = matching_sites(live.offered, self.sites) if live.offered else self.sites
            self.chosen_sites = matching_sites(setting.site, {s: self.sites[s] for s in named})
            self.site = self.chosen_sites[-1]
        elif live.offered is not None:
            self.chosen_sites = matching_sites(live.offered, self.sites)
            self.site = self.chosen_sites[-1]
        else:
            self.site = usual
            others = self.other_sites()
            if not sure or (others and usual not in found.remembering):
                remedy = f"choose among: {others}" if others else "have it return its states"
                warnings.append(
                    f"It is not clear where {live.name} keeps its state, and the site {usual} is a "
                    f"guess. Confirm it with --site, or {remedy}."
                )
        if OUTPUT in self.sites and not np.array_equal(found.values[OUTPUT], found.values[usual]):
            self.output_site = OUTPUT
        #: The largest batch in which sequences are known to keep their order.
        self._orderly = len(found.inputs)
        self._most_together = _NUMBERS_IN_A_BATCH
        if found.noisy:
            self.deterministic = False
            warnings.append(
                f"{live.name} gives other values each time that it is run, so --seed does not fix "
                "the result, and its axes and its blindness to the future could not be confirmed."
            )
        else:
            warnings += [
                f"The site {site} sees the future: later inputs change its values."
                for site in self.chosen_sites or [self.site]
                if site in self.foreseeing
            ]
        self.warnings = warnings
        self.multiply_adds = max(live.weight_count, 1)

    def require_site(self) -> None:
        if not self.site:
            raise InputError(
                f"No part of {self.live.name} gives a value at each step. Have it return its "
                "states, of shape (sequences, time, units)."
            )

    def other_sites(self) -> str:
        others = [site for site in self.sites if site != self.site]
        return listing(sorted(others, key=lambda site: site.endswith(INPUT)), most=16)

    def received(self, data: Sequences) -> Floats | None:
        return self._table if data.is_tokens else None

    def untrained(self, rng: np.random.Generator) -> "LiveSource | None":
        if (run := self.live.untrained(self.probe.run, rng)) is None:
            return None
        twin = copy(self)
        twin.probe = replace(self.probe, run=run)
        return twin

    def batches(
        self, data: Sequences, sites: Sequence[str], noise: Noise | None
    ) -> Iterator[Batch]:
        widest, lengths = max(*self.sites.values(), self.intake.input_size or 1), data.lengths
        for length in np.unique(lengths):
            starts = data.starts[lengths == length]
            affordable, first = max(_NUMBERS_IN_A_BATCH // (length * widest), 1), 0
            while first < len(starts):
                together = min(affordable, self._most_together)
                places = starts[first : first + together, None] + np.arange(length)
                inputs, seed = data.values[places], self.seed + int(places[0, 0])
                values = self._run(inputs, sites, seed)
                if len(places) > self._orderly and not self._in_order(inputs, values, seed):
                    self._most_together = len(self.probe.inputs)
                    continue
                first += together
                yield places.ravel(), values

    @np.errstate(all="ignore")
    def _in_order(self, inputs: Array, values: dict[str, Array], seed: int) -> bool:
        """Code that sorts by length may shuffle a large batch, so a few are run again apart."""
        picks = np.linspace(0, len(inputs) - 1, len(self.probe.inputs)).astype(int)
        for site, few in self._run(inputs[picks], list(values), seed).items():
            among = values[site].reshape(len(inputs), -1)[picks].reshape(few.shape).astype(float)
            if np.std(among - few) > 0.05 * np.std(few.astype(float), axis=0).mean():
                return False
        self._orderly = len(inputs)
        return True

    def _run(self, inputs: Array, sites: Sequence[str], seed: int) -> dict[str, Array]:
        sequences, steps = inputs.shape[:2]
        if inputs.ndim == 2 and not self.intake.needs_tokens:
            inputs = (inputs[..., None] == np.arange(self.intake.input_size or 0)).astype(float)
        # Code that squeezes its arrays loses the axis of a lone sequence.
        given = inputs if sequences > 1 else np.concatenate([inputs, inputs])
        try:
            trace = self.probe.run(given, sites, seed)
        except InputError as error:
            if steps <= self.probe.inputs.shape[1]:
                raise
            raise OwnCodeError(
                f"{error} It did run on {self.probe.inputs.shape[1]} steps. If it can't take "
                f"{steps:,}, give --data in shorter sequences."
            ) from error.__cause__
        found = {}
        for site in sites:
            values = self.probe.arranged(trace, site, given)
            if values is None or values.shape[2] != self.sites[site]:
                calls = trace.get(site, [])
                raise OwnCodeError(
                    f"{self.live.name} gave {site} the shape {calls[0].shape if calls else None} "
                    f"for inputs of shape {given.shape}, and not {self.sites[site]} units a step."
                )
            require_no_nan(self.live.name, values)
            found[site] = values[:sequences].reshape(sequences * steps, -1)
        return found
