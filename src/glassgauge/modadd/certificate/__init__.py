"""Proofs of accuracy for the real weights, from a few frequencies.

`arcs` and `pairs` need a network that is five tables. `features` takes any network whose forward
pass `forward` can bound. `search` tries them, cheapest first.
"""

from glassgauge.modadd.certificate.search import Certificate, certify

__all__ = ["Certificate", "certify"]
