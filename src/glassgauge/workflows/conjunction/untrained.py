"""The note's invariance claims, tried on networks that need no training."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glassgauge.core import InputError, Measure, Result
from glassgauge.core.checks import one_of, real_number, whole_number
from glassgauge.core.docstrings import sharing
from glassgauge.core.parameters import ON_TEXT, RUNNING
from glassgauge.core.seeds import generator
from glassgauge.core.threads import thread_count
from glassgauge.core.typing import Floats, Progress
from glassgauge.data.tokens import Tokens
from glassgauge.factors import gaussian_model
from glassgauge.factors.settings import ORIGINAL_LENGTH
from glassgauge.io.checkpoint import source_name
from glassgauge.io.data.text import read_corpus
from glassgauge.models import Rnn
from glassgauge.training.byte_recipe import BYTE_VALUES, MAX_HIDDEN
from glassgauge.workflows.conjunction.grid import over_grid
from glassgauge.workflows.conjunction.theory import WIDTHS
from glassgauge.workflows.train.byte_scores import quick_map

SCALES = (0.01, 0.03, 0.1, 0.2, 0.3, 1.0, 3.3)
LIMIT = 100_000
#: std(W_h)·√H of the note's 128 units at std 0.1, which is near the edge of chaos, and at std 1.
GAINS = (0.1 * math.sqrt(128), math.sqrt(128))
_LOW_RANK = 4


def _low_rank(rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
    left, right = (rng.standard_normal((size, _LOW_RANK)) for size in shape)
    return left @ right.T / math.sqrt(_LOW_RANK)


#: Each draws weights of variance 1.
_DRAWS: dict[str, Callable[[np.random.Generator, tuple[int, int]], Floats]] = {
    "Gaussian": lambda rng, shape: rng.standard_normal(shape),
    "Gaussian, with bias": lambda rng, shape: rng.standard_normal(shape),
    "uniform": lambda rng, shape: rng.uniform(-math.sqrt(3), math.sqrt(3), shape),
    "Laplace": lambda rng, shape: rng.laplace(0, math.sqrt(0.5), shape),
    "Student t, 3 d.f.": lambda rng, shape: rng.standard_t(3, shape) / math.sqrt(3),
    f"rank {_LOW_RANK}": _low_rank,
}
WEIGHT_KINDS = tuple(_DRAWS)
#: The std of a bias, in units of the recurrent sum's own std under saturation.
_BIAS = 2.0


@dataclass(frozen=True)
class _Bench:
    """A text, and how to score a network on it."""

    tokens: Tokens
    seed: int
    threads: int
    inputs: dict[str, Any]

    @classmethod
    def of(cls, data: object, limit: int, seed: int, threads: int | None) -> "_Bench":
        tokens = read_corpus(data, limit=whole_number("limit", limit, 1)).tokens
        inputs = {"data": source_name(data), "tokens": len(tokens), "seed": seed}
        return cls(tokens, seed, thread_count(threads), inputs)

    def network(
        self, hidden: int, std: float, input_std: float = 1.0, kind: str = "Gaussian"
    ) -> Rnn:
        """The same seed gives the same draws, so that conditions differ only as they should."""
        whole_number("hidden", hidden, gaussian_model.LEAST_HIDDEN, MAX_HIDDEN)
        rng, std = generator(self.seed, "untrained network"), real_number("scales", std, least=0)
        W_x = input_std * rng.standard_normal((hidden, BYTE_VALUES))
        W_h = std * _DRAWS[one_of("kinds", kind, WEIGHT_KINDS)](rng, (hidden, hidden))
        bias = _BIAS * std * math.sqrt(hidden) * ("bias" in kind) * rng.standard_normal(hidden)
        return Rnn(W_h, W_x, b_h=bias, activation="tanh")

    def scores(self, model: Rnn) -> dict[str, Measure]:
        held_out = quick_map(model, self.tokens, "heldout", self.threads)
        original = quick_map(model, self.tokens.first(ORIGINAL_LENGTH), "original", self.threads)
        return held_out | {f"{name}_original": found for name, found in original.items()}


@sharing(ON_TEXT, RUNNING)
def r2_against_weight_scale(
    data: object,
    *,
    scales: Sequence[float] = SCALES,
    input_stds: Sequence[float] = (1.0, 0.1),
    hidden: int = 128,
    limit: int = LIMIT,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """Corollary 4 says that R² does not depend on std(W_h). This measures it, untrained.

    The R² is that of each unit's best table over two past bytes, in a tanh network.

    Args:
        input_stds: The standard deviations of their input weights.

    Returns:
        A result with `mean_r2`, held out, and `mean_r2_original`, by the note's own protocol. Each
        has a row for each of `input_stds` and a column for each of `scales`.

    Example:
        >>> from glassgauge.workflows import conjunction
        >>> text = b"to be or not to be, that is the question. " * 10
        >>> result = conjunction.r2_against_weight_scale(text, scales=[0.1], hidden=3)
        >>> result.measures["mean_r2"].dims
        ('input_std', 'recurrent_std')
    """
    bench = _Bench.of(data, limit, seed, threads)
    return over_grid(
        "r2_against_weight_scale",
        {"input_std": input_stds, "recurrent_std": scales},
        lambda input_std, std: bench.scores(bench.network(hidden, std, input_std)),
        progress,
        hidden=hidden,
        **bench.inputs,
    )


@sharing(ON_TEXT, RUNNING)
def r2_against_width(
    data: object,
    *,
    widths: Sequence[int] = WIDTHS,
    gains: Sequence[float] = GAINS,
    limit: int = LIMIT,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """Theorem 8 says that R² peaks near 20 to 50 units, and then falls. This measures it.

    Args:
        gains: The values of std(W_h)·√units to try, in untrained tanh networks.

    Returns:
        A result with `mean_r2`, held out, and `mean_r2_original`, by the note's own protocol, and
        the measures of `gaussian_predictions`. Each has a row for each gain and a column for each
        width.

    Example:
        >>> from glassgauge.workflows import conjunction
        >>> text = b"to be or not to be, that is the question. " * 10
        >>> result = conjunction.r2_against_width(text, widths=[4], gains=[1])
        >>> result.measures["mean_r2"].dims
        ('gain', 'hidden')
    """
    bench = _Bench.of(data, limit, seed, threads)

    def measure(gain: float, hidden: int) -> dict[str, Measure]:
        predictions = gaussian_model.gaussian_predictions(hidden, seed=seed)
        return bench.scores(bench.network(hidden, gain / math.sqrt(hidden))) | predictions

    axes: dict[str, Sequence[Any]] = {"gain": gains, "hidden": widths}
    claims = list(gaussian_model.CLAIMED_R2.items())
    return over_grid("r2_against_width", axes, measure, progress, claimed=claims, **bench.inputs)


@sharing(ON_TEXT, RUNNING)
def r2_against_length(
    data: object,
    *,
    model: Rnn | None = None,
    lengths: Sequence[int] = (256, 1024, 4096, 16_384, 65_536, 262_144, 10**6),
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """How R² depends on the length of the text, under both protocols and their future controls.

    Args:
        model: An `Rnn` that reads bytes. By default it is an untrained one of 128 units, with
            std(W_h) = 0.1.
        lengths: The lengths to try, in bytes. Any that the text does not reach is left out.

    Returns:
        A result with `mean_r2` and `mean_r2_future` at each length, held out, and the same by the
        note's own protocol as `mean_r2_original` and `mean_r2_future_original`.

    Example:
        >>> import numpy as np
        >>> from glassgauge import models
        >>> from glassgauge.workflows import conjunction
        >>> text = b"to be or not to be, that is the question. " * 10
        >>> unit = models.Rnn(W_h=[[0.5]], W_x=[np.linspace(-1, 1, 256)], activation="tanh")
        >>> result = conjunction.r2_against_length(text, model=unit, lengths=[200, 400, 800])
        >>> result.inputs["text_length"]
        [200, 400]
    """
    bench = _Bench.of(data, max(lengths, default=1), seed, threads)
    network = model or bench.network(128, 0.1)
    if len(bench.tokens) < min(lengths, default=0):
        raise InputError(f"The text has only {len(bench.tokens):,} bytes. Give shorter lengths.")

    def measure(length: int) -> dict[str, Measure]:
        tokens = bench.tokens.first(length)
        measures: dict[str, Measure] = {}
        for protocol, suffix in (("heldout", ""), ("original", "_original")):
            found = quick_map(network, tokens, protocol, bench.threads, future=True)
            measures |= {name + suffix: found[name] for name in ("mean_r2", "mean_r2_future")}
        return measures

    reached = [length for length in lengths if length <= len(bench.tokens)]
    return over_grid(
        "r2_against_length", {"text_length": reached}, measure, progress, **bench.inputs
    )


@sharing(ON_TEXT, RUNNING)
def latest_byte_share(
    data: object,
    *,
    models: Mapping[str, Rnn] | None = None,
    scales: Sequence[float] = (0.1, 0.3, 1.0),
    hidden: int = 128,
    limit: int = LIMIT,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """Proposition 6 says that 95% of units use the latest byte. This counts them.

    Args:
        models: Your own networks that read bytes, each an `Rnn` under its name. They come before
            the untrained ones.

    Returns:
        A result with `nearest_offset_share` for each network, which is the share of its units whose
        best pair of bytes has offset 0, held out. The original protocol leaves offset 0 out, so
        `nearest_offset_share_original` is for offset 1.

    Example:
        >>> from glassgauge.workflows import conjunction
        >>> text = b"to be or not to be, that is the question. " * 10
        >>> result = conjunction.latest_byte_share(text, scales=[0.1], hidden=3)
        >>> result.inputs["network"]
        ['untrained, std 0.1']
    """
    bench = _Bench.of(data, limit, seed, threads)
    networks = dict(models or {})
    networks |= {f"untrained, std {std:g}": bench.network(hidden, std) for std in scales}
    return over_grid(
        "latest_byte_share",
        {"network": list(networks)},
        lambda name: bench.scores(networks[name]),
        progress,
        **bench.inputs,
    )


@sharing(ON_TEXT, RUNNING)
def r2_against_weight_kind(
    data: object,
    *,
    kinds: Sequence[str] = WEIGHT_KINDS,
    recurrent_std: float = 0.1,
    input_std: float = 1.0,
    hidden: int = 128,
    limit: int = LIMIT,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """Theorem 10 says that bias and the weights' law do not matter, and that low rank raises R².

    Args:
        kinds: The laws of the recurrent weights to try, among those of the default.
        recurrent_std: The standard deviation of the recurrent weights.
        input_std: The standard deviation of the input weights.

    Returns:
        A result with `mean_r2`, held out, and `mean_r2_original`, by the note's own protocol, for
        each kind. `sign_model_r2` tries the claim in the theorem's own model, with the same
        weights.

    Example:
        >>> from glassgauge.workflows import conjunction
        >>> text = b"to be or not to be, that is the question. " * 10
        >>> result = conjunction.r2_against_weight_kind(text, kinds=["Laplace"], hidden=3)
        >>> result.measures["mean_r2"].dims
        ('weight_kind',)
    """
    bench = _Bench.of(data, limit, seed, threads)

    def measure(kind: str) -> dict[str, Measure]:
        network = bench.network(
            hidden, recurrent_std, real_number("input_std", input_std, least=0), kind
        )
        each = gaussian_model.simulated_r2(network.W_h, generator(seed, "signs"), network.b_h)
        return bench.scores(network) | {"sign_model_r2": gaussian_model.sampled_mean(each)}

    settings = {"hidden": hidden, "recurrent_std": recurrent_std, "input_std": input_std}
    return over_grid(
        "r2_against_weight_kind",
        {"weight_kind": kinds},
        measure,
        progress,
        **settings | bench.inputs,
    )
