"""The options of a factor map, checked against each other and against the text."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from glassgauge.core.checks import one_of, whole_number
from glassgauge.core.errors import InputError
from glassgauge.core.notices import Remark
from glassgauge.core.ranges import parse_ranges
from glassgauge.data.tokens import Tokens

Offsets: TypeAlias = str | int | Iterable[int]

PROTOCOLS = ("heldout", "original")
DEFAULT_OFFSETS = tuple(range(32))
ORIGINAL_OFFSETS = (1, 2, 3, 7, 8, 12, 20, 27)
ORIGINAL_LENGTH = 1024
MAX_ORDER = 4
MAX_OFFSET = 1_000_000
MAX_OFFSET_COUNT = 512
MAX_POSITIONS = 2**31 - 1
MIN_POSITIONS = 50


@dataclass(frozen=True)
class MapSettings:
    """`offsets` and `washout` are None until they are given, or fitted to a text."""

    name: str
    order: int
    offsets: tuple[int, ...] | None
    washout: int | None

    @classmethod
    def of(
        cls, name: str, order: int, offsets: Offsets | None, washout: int | None
    ) -> "MapSettings":
        return cls(
            one_of("protocol", name, PROTOCOLS),
            whole_number("order", order, 1, MAX_ORDER),
            None if offsets is None else parse_offsets(offsets),
            None if washout is None else whole_number("washout", washout, 0),
        )

    @property
    def in_sample(self) -> bool:
        return self.name == "original"

    def fitted(self, tokens: Tokens) -> tuple[tuple[int, ...], int, list[str]]:
        """The offsets and the washout for this text, and a warning for anything assumed."""
        if len(tokens) > MAX_POSITIONS:
            raise InputError(f"The text has over {MAX_POSITIONS:,} tokens. Set --limit.")
        several, longest = len(tokens.starts) > 1, int(tokens.lengths.max())
        offsets = self.offsets or (ORIGINAL_OFFSETS if self.in_sample else DEFAULT_OFFSETS)
        warnings: list[str] = []
        if self.offsets is None and several and offsets[0] < longest <= offsets[-1]:
            offsets = tuple(offset for offset in offsets if offset < longest)
            cut = (
                f"The longest sequence has {longest} tokens, so the offsets stop at {offsets[-1]}."
            )
            warnings.append(Remark(cut))
        if len(offsets) < self.order:
            raise InputError(
                f"--order {self.order} needs at least {self.order} offsets, and there are "
                f"{len(offsets)}. Give more --offsets, or lower --order."
            )
        washout = tokens.washout if self.washout is None else self.washout
        if washout is None:
            washout = 0 if several else offsets[-1]
        positions = int(np.maximum(tokens.lengths - min(washout, longest), 0).sum())
        if longest <= offsets[-1] or positions < MIN_POSITIONS:
            what = "its longest sequence has" if several else "it has"
            cause = (
                f"{what} {longest:,} tokens"
                if longest <= offsets[-1]
                else f"it leaves {positions} positions to score, and {MIN_POSITIONS} are needed"
            )
            raise InputError(
                f"The text is too short for offsets up to {offsets[-1]:,}: {cause}. "
                "Give more text, smaller --offsets or a smaller --washout."
            )
        return offsets, washout, warnings


def parse_offsets(given: Offsets) -> tuple[int, ...]:
    """Distinct offsets in rising order.

    >>> parse_offsets("8, 0-2"), parse_offsets([3, 1, 3])
    ((0, 1, 2, 8), (1, 3))
    """
    offsets = parse_ranges("offsets", given, MAX_OFFSET)
    if not 1 <= len(offsets) <= MAX_OFFSET_COUNT:
        raise InputError(
            f"--offsets must name from 1 to {MAX_OFFSET_COUNT} offsets, not {len(offsets):,}."
        )
    return offsets
