"""Which integral the MLP of a modular-addition network computes, and what that proves.

After Yip, Agrawal, Chan and Gross, "Modular addition without black-boxes", and Zhong, Liu,
Tegmark and Andreas, "The Clock and the Pizza".
"""

from glassgauge.modadd.analysis import analyse
from glassgauge.modadd.certificate import Certificate, certify
from glassgauge.modadd.handmade import integrator
from glassgauge.modadd.quadrature import Quadrature

__all__ = ["Certificate", "Quadrature", "analyse", "certify", "integrator"]
