"""The positions that are scored, the tokens before them, and the units' values there."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array, Floats
from glassgauge.data.tokens import Tokens

FOLDS = 5
#: Stretches of text whose scores are kept apart, to measure an error. A multiple of FOLDS.
BLOCKS = 160
#: What an offset sees where it would cross into another sequence.
NO_TOKEN = 0
#: What all threads together may spend on sorted positions, and again on tables.
WORKING_BYTES = 2**28
_NUMBERS_AT_A_TIME = 2**16


class Text(NamedTuple):
    """The tokens around the scored positions, as kernels take them."""

    symbols: Array  # The whole text, renumbered from 1 so that tables have no empty rows.
    where: Array  # Each scored position's place in `symbols`.
    room: Array  # The largest offset that stays inside its sequence.


@dataclass(frozen=True, eq=False)
class Sample:
    """Sums are of units with mean 0 and variance 1, so a sum of squares over `size` is an R²."""

    text: Text
    token_of_symbol: Array
    activations: Array
    rows: Array
    mean: Floats
    std: Floats  # 0 for a dead unit.
    block_squares: Floats  # (BLOCKS, units), of the standardised values

    @property
    def size(self) -> int:
        return len(self.rows)

    @property
    def symbol_count(self) -> int:
        return len(self.token_of_symbol)

    @property
    def live(self) -> Array:
        return np.flatnonzero(self.std)

    @property
    def unseen_share(self) -> float:
        """The share of positions whose token occurs in no other fold."""
        own = self.text.symbols[self.text.where]
        counts = [np.bincount(own[self.span(f)], minlength=self.symbol_count) for f in range(FOLDS)]
        return float(np.sum(counts, where=np.count_nonzero(counts, axis=0) == 1) / self.size)

    def span(self, fold: int) -> slice:
        return slice(*fold_edges(self.size)[fold : fold + 2])

    def looking_forward(self, tokens: Tokens) -> "Sample":
        """The same positions, with offsets that count into the future."""
        symbols, where, _ = self.text
        last = (tokens.starts + tokens.lengths - 1).astype(np.int32)
        room = np.repeat(last, tokens.lengths)[where] - where
        return replace(self, text=Text(symbols[::-1].copy(), len(symbols) - 1 - where, room))

    def by_position(self, most: int) -> "Sample":
        """The same positions, each with its place in its sequence, up to `most`, for a token."""
        symbols, where, room = self.text
        places = np.ones_like(symbols)
        places[where] += np.minimum(room, most)
        return replace(
            self, text=Text(places, where, room), token_of_symbol=np.arange(-1, most + 1)
        )

    def with_residuals(self, residuals: Array) -> "Sample":
        """The first positions, with values that are already in standard units."""
        size, units = residuals.shape
        text = Text(self.text.symbols, self.text.where[:size], self.text.room[:size])
        rows, zeros = np.arange(size, dtype=np.int32), np.zeros(units)
        squares = _block_moments(residuals, rows, zeros)[1]
        # Gains stay shares of the units' own variance, and not of what is left of it.
        squares += np.diff(fold_edges(size, BLOCKS))[:, None] * (1 - squares.sum(axis=0) / size)
        values = _read_only(residuals)
        return Sample(text, self.token_of_symbol, values, rows, zeros, zeros + 1, squares)


def make_sample(activations: Array, tokens: Tokens, washout: int, rows: Array | None) -> Sample:
    """`activations` are C-ordered float32 or float64. Token i has row `rows[i]`, or else row i."""
    present = np.unique(tokens.ids)
    symbols = (np.searchsorted(present, tokens.ids) + 1).astype(np.int32)
    age = np.arange(len(tokens), dtype=np.int32)
    age -= np.repeat(tokens.starts.astype(np.int32), tokens.lengths)
    where = np.flatnonzero(age >= washout).astype(np.int32)
    text = Text(symbols, where, age[where])
    rows = where if rows is None else rows[where].astype(np.int32)

    # Measuring from a first guess at the mean keeps a small variance from cancelling away.
    guess = np.sort(activations[rows[:: -(-len(rows) // 101)]], axis=0)
    origin = guess[len(guess) // 2].astype(np.float64)
    sums, squares = _block_moments(activations, rows, origin)
    if not np.isfinite(squares).all():
        unit = int(np.argmin(np.isfinite(squares).all(axis=0)))
        row = rows[np.argmax(np.nan_to_num(np.abs(activations[rows, unit]), nan=np.inf))]
        raise InputError(
            f"The activations hold NaN, infinite or huge values (unit {unit} at row {row:,}). "
            "Check how they were made."
        )
    sizes = np.diff(fold_edges(len(rows), BLOCKS))[:, None]
    shift = sums.sum(axis=0) / len(rows)
    squares += shift * (sizes * shift - 2 * sums)
    mean, std = origin + shift, np.sqrt(np.maximum(squares.sum(axis=0), 0) / len(rows))
    # A unit that varies only in the last bits of its type shows rounding and nothing else.
    std[std <= 4 * np.finfo(activations.dtype).eps * np.abs(mean)] = 0
    scale = np.where(std > 0, std, np.inf)
    token_of_symbol = np.concatenate([[-1], present.astype(np.int64)])
    values = _read_only(activations)
    return Sample(text, token_of_symbol, values, rows, mean, std, squares / scale**2)


def fold_edges(size: int, parts: int = FOLDS) -> Array:
    return size * np.arange(parts + 1) // parts


def _read_only(array: Array) -> Array:
    """numba compiles anew for writable arrays, so kernels get only the one kind."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view


def _block_moments(activations: Array, rows: Array, origin: Floats) -> tuple[Floats, Floats]:
    sums, squares = np.zeros((2, BLOCKS, len(origin)))
    step = max(_NUMBERS_AT_A_TIME // len(origin), 1)
    for block, own in enumerate(np.split(rows, fold_edges(len(rows), BLOCKS)[1:-1])):
        for start in range(0, len(own), step):
            with np.errstate(all="ignore"):
                part = activations[own[start : start + step]] - origin
                sums[block] += part.sum(axis=0)
                squares[block] += np.einsum("tu,tu->u", part, part)
    return sums, squares
