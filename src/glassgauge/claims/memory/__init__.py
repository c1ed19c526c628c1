"""Pratyaksh Sharma, "The Computational Role of Complex Representations in RNNs" (2025)."""

from glassgauge.claims.memory import linear_loss

CLAIMS = (*linear_loss.CLAIMS,)
