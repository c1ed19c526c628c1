"""The random sequences that drive a network."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from glassgauge.core.checks import one_of, real_number
from glassgauge.core.docstrings import sharing
from glassgauge.core.errors import InputError
from glassgauge.core.parameters import DELAY_TASK
from glassgauge.core.typing import Array, Floats
from glassgauge.models.weights import frozen_weights

Distribution = Literal["uniform", "gaussian", "constant"]
DISTRIBUTIONS: tuple[Distribution, ...] = get_args(Distribution)

# The mean μ and mean square ν of an input that is on.
_MOMENTS = {"uniform": (0.5, 1 / 3), "gaussian": (0.0, 1.0), "constant": (1.0, 1.0)}
_MOST_LAGS_CHECKED = 2_000


@sharing(DELAY_TASK)
@dataclass(frozen=True)
class SparseInput:
    """Random inputs, each of which is on with probability p = 1 − sparsity, and otherwise 0.

    With a `persistence` λ, being on is a stationary Markov chain whose correlation at lag τ is λ^τ.
    A network with several inputs gets an independent copy at each.

    Example:
        >>> from glassgauge import models
        >>> models.SparseInput(sparsity=0.75).mean
        0.125
    """

    sparsity: float = 0.0
    distribution: str = "uniform"
    persistence: float = 0.0

    def __post_init__(self) -> None:
        one_of("distribution", self.distribution, DISTRIBUTIONS)
        sparsity = real_number("sparsity", self.sparsity, least=0, below=1)
        object.__setattr__(self, "sparsity", sparsity)
        # Any lower, and one of the chain's transition probabilities would be negative.
        rarer = min(sparsity, 1 - sparsity)
        least = -rarer / (1 - rarer) + 0.0
        persistence = real_number("persistence", self.persistence, least=least, above=-1, below=1)
        object.__setattr__(self, "persistence", persistence)

    @property
    def density(self) -> float:
        """p, the probability that an input is on."""
        return 1 - self.sparsity

    @property
    def independent(self) -> bool:
        """Whether the steps are independent."""
        return self.persistence == 0 or self.sparsity == 0

    @property
    def mean(self) -> float:
        """m = pμ, where μ is the mean of an input that is on."""
        return self.density * _MOMENTS[self.distribution][0]

    @property
    def mean_square(self) -> float:
        """pν, where ν is the mean square of an input that is on."""
        return self.density * _MOMENTS[self.distribution][1]

    @property
    def variance(self) -> float:
        """The variance of one input."""
        return self.mean_square - self.mean**2

    @property
    def on_probabilities(self) -> tuple[float, float]:
        """The chance that an input is on after one that was off, and after one that was on."""
        after_off = self.density * (1 - self.persistence)
        return after_off, after_off + self.persistence

    def covariances(self, lags: int) -> Floats:
        """The covariance of an input with itself so many steps earlier.

        Args:
            lags: The number of lags, from 0.

        Returns:
            An array (lags,), which starts with the variance.

        Example:
            >>> from glassgauge import models
            >>> bursts = models.SparseInput(0.5, "constant", persistence=0.5)
            >>> bursts.covariances(3).tolist()
            [0.25, 0.125, 0.0625]
        """
        covariances = self._gate_variance * self.persistence ** np.arange(lags, dtype=np.float64)
        covariances[0] = self.variance
        return covariances

    def covariance_series(self, matrix: Floats) -> Floats:
        """The sum over lags τ ≥ 1 of the covariance at τ, times a matrix to the power τ.

        Args:
            matrix: A square matrix whose eigenvalues all lie inside the unit circle.

        Returns:
            A matrix of the same shape.

        Example:
            >>> import numpy as np
            >>> from glassgauge import models
            >>> bursts = models.SparseInput(0.5, "constant", persistence=0.5)
            >>> bursts.covariance_series(np.array([[0.4]])).round(6).tolist()
            [[0.0625]]
        """
        damped = self.persistence * matrix
        return self._gate_variance * np.linalg.solve(np.eye(len(matrix)) - damped, damped)

    @property
    def _gate_variance(self) -> float:
        return self.density * self.sparsity * _MOMENTS[self.distribution][0] ** 2

    def sample(self, rng: np.random.Generator, shape: tuple[int, int, int]) -> Floats:
        """Draw inputs.

        Args:
            rng: The NumPy generator that draws them.
            shape: The numbers of sequences, of steps and of inputs.

        Returns:
            An array of that shape.

        Example:
            >>> import numpy as np
            >>> from glassgauge import models
            >>> models.SparseInput(0.9).sample(np.random.default_rng(0), (4, 25, 1)).shape
            (4, 25, 1)
        """
        return self._sample_after(None, rng, shape)

    def _sample_after(
        self, last: Floats | None, rng: np.random.Generator, shape: tuple[int, int, int]
    ) -> Floats:
        """Going on from each sequence's `last` inputs, where there are any."""
        on = self._sample_gates(rng, shape, last)
        if self.distribution == "constant":
            return on.astype(np.float64)
        draw = rng.random if self.distribution == "uniform" else rng.standard_normal
        values = draw(shape)
        values *= on  # Quicker than choosing, and adding 0 mends the sign of the zeros.
        return values + 0.0

    def _sample_gates(
        self, rng: np.random.Generator, shape: tuple[int, int, int], last: Floats | None
    ) -> Array:
        draws = rng.random(shape)
        on = draws < self.density
        if not self.independent:
            after_off, after_on = self.on_probabilities
            if last is not None:
                on[:, 0] = draws[:, 0] < np.where(last != 0, after_on, after_off)
            for t in range(1, shape[1]):
                on[:, t] = draws[:, t] < np.where(on[:, t - 1], after_on, after_off)
        return on


class StationaryInput:
    """Any stationary input, known by its mean and its autocovariance.

    That is all the loss of a linear network depends on, but too little to sample from. Past the
    last lag given the autocovariance is 0, if that is possible.

    Args:
        mean: The mean of one input.
        autocovariance: Its covariance with itself at lags 0, 1, 2 and so on.

    Attributes:
        variance: The autocovariance at lag 0.
        mean_square: The variance plus the squared mean.
        independent: Whether the autocovariance is 0 at every other lag.
        complete: Whether it can be continued with zeros.

    Example:
        >>> from glassgauge import models
        >>> models.StationaryInput(mean=1.0, autocovariance=[2.0, 0.5]).mean_square
        3.0
    """

    def __init__(self, mean: float, autocovariance: ArrayLike) -> None:
        self.mean = real_number("mean", mean)
        self.autocovariance = frozen_weights("The autocovariance", autocovariance)
        if self.autocovariance.ndim != 1 or not self.autocovariance.size:
            raise InputError("The autocovariance must be a list that starts with the variance.")
        self.variance = float(self.autocovariance[0])
        self.mean_square = self.variance + self.mean**2
        self.independent = not self.autocovariance[1:].any()
        # Followed by zeros, it is an autocovariance exactly where its spectrum is never negative.
        transform = np.fft.rfft(self.autocovariance, 64 * len(self.autocovariance))
        self.complete = (2 * transform.real - self.variance).min() >= -1e-9 * abs(self.variance)
        if not self.complete:
            first_lags = self.autocovariance[:_MOST_LAGS_CHECKED]
            lags = np.arange(len(first_lags))
            least = np.linalg.eigvalsh(first_lags[np.abs(lags[:, None] - lags)])[0]
            if least < -1e-9 * abs(self.variance):
                raise InputError(
                    "No process has this autocovariance: it gives some sum of inputs a negative "
                    "variance. To estimate a valid one, use StationaryInput.from_series."
                )

    @classmethod
    def from_series(cls, series: ArrayLike) -> "StationaryInput":
        """The sample mean and autocovariance of one series, at all of its lags.

        Args:
            series: At least two numbers, (time,).

        Returns:
            The input that has those.

        Example:
            >>> from glassgauge import models
            >>> models.StationaryInput.from_series([1.0, 3.0, 1.0, 3.0]).mean
            2.0
        """
        values = frozen_weights("The series", series)
        if values.ndim != 1 or len(values) < 2:
            raise InputError(f"The series must be a list of numbers, not of shape {values.shape}.")
        power = np.abs(np.fft.rfft(values - values.mean(), 2 * len(values))) ** 2
        # Dividing every lag by the full length keeps the spectrum non-negative.
        return cls(float(values.mean()), np.fft.irfft(power)[: len(values)] / len(values))

    def covariances(self, lags: int) -> Floats:
        """The covariance of an input with itself so many steps earlier.

        Args:
            lags: The number of lags, from 0.

        Returns:
            An array (lags,), which starts with the variance.

        Example:
            >>> from glassgauge import models
            >>> models.StationaryInput(0.0, [2.0, 0.5]).covariances(3).tolist()
            [2.0, 0.5, 0.0]
        """
        known = self.autocovariance[:lags]
        if len(known) < lags and not self.complete:
            raise InputError(
                f"The autocovariance has not died away by its last lag, {len(known) - 1}, so it "
                f"can't be continued with zeros. Give {lags} lags, or use a shorter length."
            )
        return np.pad(known, (0, lags - len(known)))

    def covariance_series(self, matrix: Floats) -> Floats:
        """The sum over lags τ ≥ 1 of the covariance at τ, times a matrix to the power τ.

        Args:
            matrix: A square matrix whose eigenvalues all lie inside the unit circle.

        Returns:
            A matrix of the same shape.

        Example:
            >>> import numpy as np
            >>> from glassgauge import models
            >>> models.StationaryInput(0.0, [2.0, 0.5]).covariance_series(np.array([[0.5]]))
            array([[0.25]])
        """
        total, power = np.zeros_like(matrix), matrix
        for covariance in self.autocovariance[1:]:
            total += covariance * power
            power = power @ matrix
            if np.abs(power).max() < 1e-30:
                break
        return total
