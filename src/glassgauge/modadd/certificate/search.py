"""Trying the methods of proof, cheapest first."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from glassgauge.core.checks import switch
from glassgauge.core.docstrings import sharing
from glassgauge.core.parameters import RUNNING
from glassgauge.core.threads import thread_count
from glassgauge.core.typing import Array, Floats
from glassgauge.modadd.certificate.arcs import prove_by_arcs
from glassgauge.modadd.certificate.balls import Arithmetic, length
from glassgauge.modadd.certificate.features import MOST_KEPT, Features
from glassgauge.modadd.certificate.forward import Forward, forward_of
from glassgauge.modadd.certificate.pairs import ALWAYS_ALLOWED, prove_by_pairs
from glassgauge.modadd.certificate.proof import Attempt, NoProofError, Proof, merit, sharpened
from glassgauge.models import ModaddNetwork

_PROBES = 8
_NEGLIGIBLE = 1e-6


@dataclass(frozen=True, eq=False)
class Certificate:
    """What `certify` has proved about a modular-addition network.

    Args:
        margins: For each pair (p, p), a lower bound on its right logit less its largest wrong one.
        frequencies: The frequencies, in the order in which they were added, of the best method that
            shares them among all neurons.
        curve: The share of pairs that this method proves right with at most 1, 2, … frequencies.
        costs: The operations of each of those proofs, over those of running every pair.
        proofs: Every proof that was tried, with its `method`, `size`, `accuracy` and `cost`.

    Example:
        >>> from glassgauge import modadd
        >>> certificate = modadd.certify(modadd.integrator(13, [1, 3, 4]))
        >>> isinstance(certificate, modadd.Certificate), certificate.margins.shape
        (True, (13, 13))
    """

    margins: Floats
    frequencies: Array
    curve: Floats
    costs: Floats
    proofs: tuple[Proof, ...] = ()

    @property
    def accuracy(self) -> float:
        """The share of pairs that are proved right."""
        return float(np.mean(self.margins > 0))

    @property
    def margin(self) -> float:
        """The least of `margins`. Above 0, every pair is proved right."""
        return float(self.margins.min())

    @property
    def best(self) -> Proof:
        """The cheapest proof of `accuracy`."""
        return min(self.proofs, key=merit)


@sharing(RUNNING)
def certify(
    model: ModaddNetwork, *, every_method: bool = False, threads: int | None = None
) -> Certificate:
    """Prove a modular-addition network right on as many pairs as a few frequencies can.

    Args:
        model: A `ModaddNetwork`, such as `load_model` gives.
        every_method: Whether to go on after a method has proved every pair, so that the methods can
            be compared. Each pair's margin is then the best that any of them gives.

    Returns:
        A `Certificate`, whose `accuracy` is the share of pairs that are proved right.

    Example:
        >>> from glassgauge import modadd
        >>> certificate = modadd.certify(modadd.integrator(13, [1, 3, 4]))
        >>> certificate.accuracy, certificate.best.method
        (1.0, 'arcs')
    """
    every_method, attempts = switch("every_method", every_method), []
    # Bounds that overflow are refused where they are made.
    with np.errstate(over="ignore", invalid="ignore"):
        for attempt in _attempts(model, thread_count(threads)):
            attempts.append(attempt)
            if attempt.best.accuracy == 1 and not every_method:
                break
    ranked = sorted(attempts, key=lambda attempt: merit(attempt.best))
    margins = ranked[0].margins
    for attempt in ranked[1:]:
        margins = sharpened(margins, attempt.margins)
    shared = next(attempt for attempt in ranked if attempt.best.method != "own frequencies")
    proofs = tuple(proof for attempt in attempts for proof in attempt.proofs)
    return Certificate(margins, shared.frequencies, *_curves(shared), proofs)


def _attempts(model: ModaddNetwork, threads: int) -> Iterator[Attempt]:
    worth_trying = None
    if model.obstacles():
        _check(forward := forward_of(model), model)
    else:
        tables = model.tables()
        if (arcs := prove_by_arcs(tables)) is not None:
            yield arcs
        yield prove_by_pairs(tables, threads)
        p, n = tables.A.shape
        if p * p * (n + 2 * p) > MOST_KEPT:
            return
        forward, worth_trying = forward_of(tables), ALWAYS_ALLOWED
    features = Features(forward)
    yield features.shared(worth_trying=worth_trying)
    yield features.own()


def _check(forward: Forward, model: ModaddNetwork) -> None:
    """Refuse at once where the bound on the forward pass is for another network, or is useless."""
    x, y = np.outer([7, 11], np.arange(_PROBES)) % model.modulus
    features, table = forward.features(x, y, Arithmetic()), forward.table.centre
    logits, column = model.logits(x, y), length(table.T).max()
    apart = np.abs(features.centre @ table - logits).max(1)
    if (apart > (4 * features.radius + 1e-9 * length(features.centre)) * column).any():
        raise NoProofError(
            "There is no certificate, since the model has a forward pass of its own."
        )
    if features.radius.min() * column > max(np.ptp(logits), _NEGLIGIBLE):
        raise NoProofError(
            "There is no certificate, since the worst that rounding could do, through all the "
            "network's layers, is more than its logits differ by."
        )


def _curves(attempt: Attempt) -> tuple[Floats, Floats]:
    """A size that was not tried has the share of the best below it, and the next one's cost."""
    sizes = [proof.size for proof in attempt.proofs]
    curve = np.zeros(sizes[-1])
    curve[np.subtract(sizes, 1)] = [proof.accuracy for proof in attempt.proofs]
    costs = np.repeat([proof.cost for proof in attempt.proofs], np.diff([0, *sizes]))
    return np.maximum.accumulate(curve), costs
