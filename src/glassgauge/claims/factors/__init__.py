"""The claims of the paper behind `factors`."""

from glassgauge.claims.claim import Claim

CLAIMS: tuple[Claim, ...] = ()
