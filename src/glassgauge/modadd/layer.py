"""All that can be said of a network's last layer of neurons, and whether they integrate."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from glassgauge.core import Measure, Result
from glassgauge.core.notices import Remark
from glassgauge.core.result import combined
from glassgauge.core.rounding import hedged
from glassgauge.core.typing import Array, Floats
from glassgauge.modadd.additive import Inputs, LeftOut, additive_part, approximate
from glassgauge.modadd.fourier import angles, power, ratio
from glassgauge.modadd.integral import describe_integral, integral_obstacles
from glassgauge.modadd.interventions import Integrals
from glassgauge.modadd.neurons import Neurons, describe_neurons, fit_neurons
from glassgauge.modadd.square import describe_square
from glassgauge.modadd.survey import Observer, Survey
from glassgauge.modadd.ties import jittered_tables
from glassgauge.models import ModaddNetwork, ModaddTables
from glassgauge.models.modadd_function import ModaddFunction

#: The largest `nonadditive_share` at which the integral is still put to the neurons.
MOST_LEFT_OUT = 0.25
_NOTHING_TO_FIT = 0.75
_OF_OUTPUTS = ("output_", "neuron_output_", "same_frequency_share", "phase_error_degrees")


class LastLayer:
    """Made before the survey, which its `observers` join, and described after it."""

    def __init__(self, model: ModaddNetwork, frequencies: Array, seed: int) -> None:
        self.observers: list[Observer] = []
        self._frequencies, self._parts = frequencies, list[Result]()
        self._integral: Result | None = None
        self._is_fitted = False
        settings, inputs = model.architecture(), cast(Inputs, model.neuron_inputs)
        activation = (
            None if isinstance(model, ModaddFunction) else settings.get("activation", "relu")
        )
        # Whether the neurons' input is a sum of two tables does not depend on their activation.
        gated = replace(cast(Any, model), activation="relu") if "activation" in settings else model
        self._obstacles = model.obstacles() if activation is None else []
        self._unread = list(self._obstacles)
        if activation not in (None, "relu"):
            self._obstacles.append(f"its activation is {activation}, not ReLU")
        if not gated.obstacles():
            tables = gated.tables()
            neurons, inputs = self._exact(tables, activation == "relu"), tables.neuron_inputs
            if activation == "square":
                self._parts.append(describe_square(tables))
        elif model.neuron_inputs(np.arange(2), np.arange(2)) is None:
            self._obstacles = ["it has no MLP"] if activation else self._obstacles
            return
        else:
            tables, neurons = self._fitted(model, activation == "relu", seed)
        self._obstacles = self._obstacles or integral_obstacles(self._parts[0])
        if self._obstacles:
            return
        self._integral = describe_integral(neurons, frequencies, model.modulus)
        # A last LayerNorm would rescale the logits after any edit of the neurons.
        if settings.get("normalisation", "none") == "none":
            self.observers.append(Integrals(tables, neurons, frequencies, inputs).observe)
        if self._is_fitted:
            self.observers.append(LeftOut(inputs, tables.A, tables.B, neurons, frequencies).observe)

    def _exact(self, tables: ModaddTables, is_relu: bool) -> Neurons:
        fires = None if is_relu else np.ones(len(tables.O), bool)
        fits = [(each, fit_neurons(each, fires)) for each in (tables, jittered_tables(tables))]
        self._parts.append(hedged([describe_neurons(*f, self._frequencies) for f in fits], Remark))
        return fits[0][1]

    def _fitted(
        self, model: ModaddNetwork, is_relu: bool, seed: int
    ) -> tuple[ModaddTables, Neurons]:
        part = additive_part(cast(Inputs, model.neuron_inputs), model.modulus, seed)
        known = model.from_site if isinstance(model, ModaddFunction) else model.output_table()
        out = _unit_waves(part.A, part.B) if known is None else known
        fires = (part.highest > 0) | (not is_relu)
        tables = ModaddTables(part.A, part.B, out)
        neurons = fit_neurons(tables, fires)
        slices = (ModaddTables(A, B, out) for A, B in part.slices)
        claims = approximate(
            describe_neurons(tables, neurons, self._frequencies),
            [describe_neurons(t, fit_neurons(t, fires), self._frequencies) for t in slices],
        )
        if known is None:
            claims = _without_outputs(claims)
        if isinstance(model, ModaddFunction) and (part.lowest >= 0).all():
            claims.warnings.append(
                "The site's values are never negative, so they probably come after the activation, "
                "which bends the waves. Give --site the layer before it."
            )
        # The variance that matters is that of the neurons which reach the logits.
        weights = fires * np.sqrt(power(out).sum(1)) * (part.highest - part.lowest)
        share = float(ratio(weights @ part.left_out, weights.sum()))
        measure = Measure(share, "exact" if part.complete else "estimate")
        # Waves fitted to a small remainder would say nothing of the neurons.
        self._parts += [claims] * (share <= _NOTHING_TO_FIT)
        self._parts.append(Result("modadd", {"nonadditive_share": measure}))
        if share > MOST_LEFT_OUT:
            self._obstacles.append(
                f"its neurons' input is far from a sum over x and y ({share:.0%} is left out)"
            )
        self._is_fitted = True
        return tables, neurons

    def describe(self, pairs: Survey) -> Result:
        # That code hides its weights says nothing against the integral.
        is_untried = bool(self._unread) and self._obstacles == self._unread
        verdict = {
            "integral_applies": Measure(None if is_untried else not self._obstacles, "exact"),
            "integral_obstacles": Measure(self._obstacles, "exact", dims=("obstacle",)),
        }
        parts, notes = list(self._parts), list[str]()
        if self._integral is None:
            why = " and ".join(self._obstacles)
            fate = "was not tried (integral_applies is null)" if is_untried else "does not apply"
            notes.append(
                Remark(f"The integral {fate}, since {why}. Its errors and bounds are left out.")
            )
        else:
            fitted = self._is_fitted
            parts.append(LeftOut.approximate(self._integral, pairs) if fitted else self._integral)
        return combined("modadd", Result("modadd", verdict, warnings=notes), *parts)


def _unit_waves(A: Floats, B: Floats) -> Floats:
    """Stands in for an output table that is not known, so that all neurons count alike."""
    strongest = (power(A.T) + power(B.T)).argmax(1) + 1
    return np.cos(angles(strongest, np.arange(len(A)), len(A)))


def _without_outputs(claims: Result) -> Result:
    note = "What the site's neurons add to the logits is not known, so only their inputs are given."
    return Result(
        "modadd",
        {name: m for name, m in claims.measures.items() if not name.startswith(_OF_OUTPUTS)},
        arrays={name: a for name, a in claims.arrays.items() if not name.startswith(_OF_OUTPUTS)},
        warnings=[Remark(note), *claims.warnings],
    )
