"""The claims of the paper behind `modadd`."""

from glassgauge.claims.claim import Claim

CLAIMS: tuple[Claim, ...] = ()
