"""A network of which only the outputs, and perhaps one layer's values, can be seen."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from numpy.typing import ArrayLike

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array, Floats
from glassgauge.models.modadd import ModaddNetwork
from glassgauge.models.modadd_task import Labels

OfPairs = Callable[[Array, Array], Floats]


@dataclass(frozen=True, eq=False, repr=False)
class ModaddFunction(ModaddNetwork):
    modulus: int
    #: From flat x and y to (pairs, modulus).
    run: OfPairs
    #: More than its own rounding moves a margin.
    noise: float = 0.0
    #: From flat x and y to the (pairs, neurons) values at the site, if one was named.
    at_site: OfPairs | None = None
    #: (neurons, modulus): what each of those neurons adds to the logits, if that can be found.
    from_site: Floats | None = None

    def logits(self, x: ArrayLike, y: ArrayLike) -> Floats:
        x, y = self._operands(x, y)
        return self.run(x.ravel(), y.ravel()).reshape(*x.shape, self.modulus)

    def neuron_inputs(self, x: Array, y: Array) -> Floats | None:
        return self.at_site(x, y) if self.at_site else None

    def relabelled(self, labels: Labels) -> "ModaddFunction":
        site = self.at_site
        return replace(
            self,
            modulus=labels.period,
            run=lambda x, y: self.run(labels.x[x], labels.y[y])[:, labels.x],
            at_site=(lambda x, y: site(labels.x[x], labels.y[y])) if site else None,
            from_site=None if self.from_site is None else self.from_site[:, labels.x],
        )

    def architecture(self) -> dict[str, Any]:
        return {"network": "code", "modulus": self.modulus}

    def obstacles(self) -> list[str]:
        return ["its weights were not read"]

    def _needs_weights(self, *_: object) -> NoReturn:
        raise InputError("This needs the network's weights, and only its code can be run.")

    embedding_gradients = embedding_table = output_table = _fold = _needs_weights  # type: ignore[assignment]
