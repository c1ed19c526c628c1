"""What a task's trials are about: a stimulus, a context, a latched bit."""

from dataclasses import dataclass, replace

import numpy as np

from glassgauge.core.typing import Floats


@dataclass(frozen=True, eq=False)
class Variable:
    """A value at each place of some sequences, or NaN where it is missing.

    With `classes`, a value is an index into those.
    """

    name: str
    values: Floats  # (positions,)
    classes: tuple[str, ...] = ()

    def first(self, count: int) -> "Variable":
        return replace(self, values=self.values[:count])

    @property
    def known(self) -> Floats:
        return self.values[~np.isnan(self.values)]
