"""A language model's own forward pass, read through hooks."""

import sys
from collections.abc import Iterator, Sequence
from copy import copy, deepcopy
from typing import Any

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array, Floats
from glassgauge.data.sequences import Sequences
from glassgauge.sources.base import OUTPUT, Batch, Intake, Modes, Noise, Source
from glassgauge.sources.language.mamba import mixers_of
from glassgauge.sources.language.passes import tensors_at
from glassgauge.sources.language.structure import structure_of
from glassgauge.sources.live.module_sites import named_parts
from glassgauge.sources.live.user_code import require_no_nan

_TOKENS_IN_A_BATCH, _NUMBERS_IN_A_BATCH = 1_024, 2**24
#: For a text of the usual length: a minute or two on one core.
_MULTIPLY_ADDS = 2.8e12
_FEWEST_POSITIONS, _MOST_POSITIONS = 2**13, 2**17
#: The ends of the names of Mamba's time constants, which drawn around 0 would break it.
_OF_TIME = ("A_log", "dt_bias", "dt_proj.bias")


class LanguageSource(Source):
    """`model` must be ours to keep, in eval mode.

    `opening` has the ids that its tokenizer puts before a text. They are put before each sequence
    that lacks them, and have no place in the data.
    """

    kind = "language model"

    def __init__(self, model: Any, opening: Sequence[int]) -> None:
        self._use(model)
        self._opening = np.array(opening, np.int64)
        size, config = len(model.get_input_embeddings().weight), model.config.get_text_config()
        if self._opening.max(initial=0) >= size:
            raise InputError(
                f"Its tokenizer starts a text with id {self._opening.max():,}, and its own ids run "
                f"from 0 to {size - 1:,}. Give the --tokenizer that it was trained with."
            )
        # RWKV's config gives this name to the length that it was trained on, which is no limit.
        positions = getattr(config, "max_position_embeddings", None)
        if config.model_type == "rwkv" or not (isinstance(positions, int) and positions > 0):
            positions = None
        self.intake = Intake(None, size, True, positions and positions - len(opening))
        structure = structure_of(model, positions)
        self.blocks, self._costs = structure.blocks, dict(structure.costs)
        self.sites = {}
        made_from = {mixer.site: site for site, mixer in self._mixers.items()}
        for site, units in structure.sites.items():
            self.sites[site] = units
            if step := made_from.get(site):
                self.sites[step] = len(self._mixers[step].rates)
                self._costs[step] = self._costs[site]
        if rates := {site: m.rates for site, m in self._mixers.items() if site in self.sites}:
            self.modes = Modes(rates)
        self.output_site = OUTPUT if OUTPUT in self.sites else None
        self.site = (self.blocks or list(self.sites))[-1]
        self.multiply_adds = self._costs[self.site]
        affordable = 2 ** int(np.log2(_MULTIPLY_ADDS / max(self._costs.values())))
        self.usual_positions = int(np.clip(affordable, _FEWEST_POSITIONS, _MOST_POSITIONS))
        # Mamba-2 pads each sequence to a whole chunk, however short it is.
        self._chunk = getattr(config, "chunk_size", None) or 1

    def _use(self, model: Any) -> None:
        self._model, self._parts = model, named_parts(model)
        self._mixers = mixers_of(self._parts)

    def studying(self, site: str) -> "LanguageSource":
        other = copy(self)
        other.site, other.multiply_adds = site, self._costs[site]
        return other

    def batches(
        self, data: Sequences, sites: Sequence[str], noise: Noise | None
    ) -> Iterator[Batch]:
        numbers = sum(self.sites[site] for site in sites)
        tokens = min(_TOKENS_IN_A_BATCH, _NUMBERS_IN_A_BATCH // numbers)
        lengths, opening = data.lengths, self._opening
        is_open = lengths >= len(opening)
        for step, token in enumerate(opening):
            is_open[is_open] = data.values[data.starts[is_open] + step] == token
        for length, opened in np.unique(np.stack([lengths, is_open], axis=1), axis=0):
            starts = data.starts[(lengths == length) & (is_open == opened)]
            count = -(-len(starts) // max(tokens // max(length, self._chunk), 1))
            together = -(-len(starts) // count)
            for first in range(0, len(starts), together):
                places = starts[first : first + together, None] + np.arange(length)
                # Batches of one shape round alike, so the same tokens give the very same values.
                ids = np.resize(data.values[places], (together, length))
                values = self._run(ids, opening[:0] if opened else opening, sites)
                yield places.ravel(), {site: values[site][: places.size] for site in sites}

    def _run(self, ids: Array, opening: Array, sites: Sequence[str]) -> dict[str, Array]:
        given = np.hstack([np.tile(opening, (len(ids), 1)), ids.astype(np.int64)])
        hooked = {site: self._mixers[site].site if site in self._mixers else site for site in sites}
        tensors = tensors_at(self._model, self._parts, given, set(hooked.values()))
        found = {}
        for site, origin in hooked.items():
            tensor = tensors[origin][:, len(opening) :]
            tensor = tensor if site == origin else self._mixers[site].steps(tensor)
            found[site] = tensor.detach().reshape(ids.size, -1).cpu().numpy()
            require_no_nan(type(self._model).__name__, found[site])
        return found

    def received(self, data: Sequences) -> Floats | None:
        """In the model's own precision, since a copy in float64 would be larger than the model."""
        table: Floats = self._model.get_input_embeddings().weight.detach().cpu().numpy()
        return table

    def untrained(self, rng: np.random.Generator) -> "LanguageSource":
        """Matrices and biases are drawn afresh. Gains and time constants keep their values."""
        torch = sys.modules["torch"]
        stream = torch.Generator().manual_seed(int(rng.integers(2**63)))
        drawn = {}
        for name, weights in self._model.named_parameters():
            is_matrix = sum(size > 1 for size in weights.shape) > 1
            if (is_matrix or name.endswith("bias")) and not name.endswith(_OF_TIME):
                values = torch.randn(weights.shape, generator=stream).to(weights)
                values *= weights.detach().square().mean().sqrt()
                drawn[id(weights)] = torch.nn.Parameter(values, requires_grad=False)
        twin = copy(self)
        twin._use(deepcopy(self._model, drawn))
        # A new object, since what is measured of the modes is cached by their identity.
        twin.modes = self.modes and Modes(self.modes.rates)
        return twin
