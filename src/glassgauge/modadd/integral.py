"""Whether the integral describes a network, and if so how closely at each frequency."""

import numpy as np

from glassgauge.core import Measure, Result
from glassgauge.core.measure import Kind
from glassgauge.core.notices import Remark
from glassgauge.core.typing import Array
from glassgauge.modadd.neurons import Neurons
from glassgauge.modadd.quadrature import Quadrature

#: The least `input_purity` and `output_purity` at which neurons count as single waves.
LEAST_PURITY = 0.75
#: The largest `operand_difference` at which A and B count as one table.
MOST_OPERAND_DIFFERENCE = 0.25

_KINDS: dict[str, Kind] = {
    "abs_error": "exact",
    "id_error": "exact",
    "quadrature_bound": "bound",
    "id_bound": "bound",
    "lipschitz_bound": "bound",
    "angle_error": "bound",
    "lipschitz_quarter": "approximation",
    "naive_error": "exact",
}


def integral_obstacles(claims: Result) -> list[str]:
    """Why the neurons that `describe_neurons` measured are not the nodes of one integral."""
    inward, outward = claims.value("input_purity"), claims.value("output_purity")
    if inward is None or not any(claims.value("neurons")):
        return ["it has no live neuron at any key frequency"]
    if min(inward, outward) < LEAST_PURITY:
        return [
            f"its neurons are not single waves (one frequency holds {inward:.0%} of their input "
            f"and {outward:.0%} of their output), as happens before a network generalises"
        ]
    if claims.value("operand_difference") > MOST_OPERAND_DIFFERENCE:
        return [
            "its neurons treat x and y differently (the two input tables differ by "
            f"{claims.value('operand_difference'):.0%}, and their phases by a median of "
            f"{claims.value('operand_phase_gap_degrees'):.0f}°)"
        ]
    return []


def describe_integral(neurons: Neurons, frequencies: Array, modulus: int) -> Result:
    rows, warnings = [], list[str]()
    for k in frequencies:
        group = neurons.at(k)
        widths = neurons.width[group]
        if not widths.any():
            note = (
                f"No neuron has input frequency {k}, so these are null there: "
                f"{', '.join(_KINDS)} and phase_unevenness."
            )
            warnings.append(Remark(note))
            rows.append(dict.fromkeys(_KINDS, np.nan))
            continue
        if 2 * k == modulus:
            warnings.append(
                f"Frequency {k} is half the modulus, where a phase can only be 0 or π. Its "
                "neurons can't spread out as an integral needs, so expect a large error there."
            )
        rule = Quadrature(widths, neurons.phase[group], neurons.output_phase[group])
        rows.append(
            {
                "abs_error": rule.abs_error(modulus, k),
                "id_error": rule.id_error(modulus, k),
                "quadrature_bound": rule.quadrature_bound(),
                "id_bound": rule.id_bound(),
                "lipschitz_bound": rule.lipschitz_bound(),
                "angle_error": rule.angle_error(),
                "lipschitz_quarter": rule.lipschitz_quarter(),
                # Predicting 0 misses by the whole integral wherever z = x + y.
                "naive_error": 1.0,
            }
        )
    columns = {name: np.array([row[name] for row in rows]) for name in _KINDS}
    errors = {"lipschitz_quarter": np.abs(columns["lipschitz_quarter"] - columns["abs_error"])}
    measures = {
        name: Measure(columns[name], kind, errors.get(name), dims=("frequency",))
        for name, kind in _KINDS.items()
    }
    return Result("modadd", measures, warnings=warnings)
