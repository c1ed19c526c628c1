"""What all modular-addition networks have in common, and the simplest of them: five tables."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glassgauge.core.checks import real_number
from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array, Floats
from glassgauge.models.modadd_task import Labels
from glassgauge.models.weights import frozen_weights, require_shapes

#: A skip table holds the square of this many numbers.
MAX_MODULUS = 4_096
#: Far above any trained weight, and low enough that no sum in a one-layer analysis overflows.
MAX_WEIGHT = 1e15
EPSILON = float(np.finfo(np.float64).eps)


class ModaddNetwork(ABC):
    """A network that is shown x and y, and should give its largest logit to (x + y) mod p.

    It is the base of `ModaddTables`, `ModaddMlp` and `ModaddTransformer`, which all have its
    methods.

    Attributes:
        modulus: That p.

    Example:
        >>> from glassgauge import modadd, models
        >>> isinstance(modadd.integrator(7, [1, 2]), models.ModaddNetwork)
        True
    """

    modulus: int

    @abstractmethod
    def logits(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """Run the network.

        Args:
            x: The first operands, as whole numbers from 0 to p − 1.
            y: The second operands, which broadcast against those.

        Returns:
            The p logits of each pair, (..., p).

        Example:
            >>> from glassgauge import modadd
            >>> network = modadd.integrator(7, [1, 2], neurons=8)
            >>> network.logits([1, 2], 3).argmax(axis=-1).tolist()
            [4, 5]
        """

    @abstractmethod
    def embedding_gradients(self, x: Array, y: Array, z: Array) -> tuple[Floats, Floats]:
        """For each triple, the gradients of logit z for the embeddings of x and of y.

        Args:
            x: The first operands, as an integer array (pairs,).
            y: The second operands, likewise.
            z: The logit to differentiate for each pair, likewise.

        Returns:
            Two arrays (pairs, width), for x and for y.

        Example:
            >>> import numpy as np
            >>> from glassgauge import modadd
            >>> network = modadd.integrator(7, [1, 2], neurons=8)
            >>> for_x, for_y = network.embedding_gradients(*np.array([[1], [2], [3]]))
            >>> for_x.shape
            (1, 16)
        """

    @abstractmethod
    def embedding_table(self) -> Floats:
        """The embedding of each first operand.

        Returns:
            An array (p, width).

        Example:
            >>> from glassgauge import modadd
            >>> modadd.integrator(7, [1, 2], neurons=8).embedding_table().shape
            (7, 16)
        """

    @abstractmethod
    def output_table(self) -> Floats:
        """What each neuron of the last layer adds to the logits.

        Returns:
            An array (neurons, p).

        Example:
            >>> from glassgauge import modadd
            >>> modadd.integrator(7, [1, 2], neurons=8).output_table().shape
            (16, 7)
        """

    @abstractmethod
    def architecture(self) -> dict[str, Any]:
        """Its kind, sizes and settings.

        Returns:
            A dict of plain values, such as `network`, `modulus` and `neurons`.

        Example:
            >>> from glassgauge import modadd
            >>> modadd.integrator(7, [1, 2], neurons=8).architecture()
            {'network': 'tables', 'modulus': 7, 'neurons': 16}
        """

    @abstractmethod
    def obstacles(self) -> list[str]:
        """Why the network is not five tables around a ReLU.

        Returns:
            A list of reasons in words, which is empty where `tables` can be called.

        Example:
            >>> from glassgauge import modadd
            >>> modadd.integrator(7, [1, 2]).obstacles()
            []
        """

    @abstractmethod
    def _fold(self) -> "ModaddTables": ...

    def neuron_inputs(self, x: Array, y: Array) -> Floats | None:
        """What the last layer's neurons get, before their activation.

        Args:
            x: The first operands, as an integer array (pairs,).
            y: The second operands, likewise.

        Returns:
            An array (pairs, neurons), or None where the network shows no neurons.

        Example:
            >>> import numpy as np
            >>> from glassgauge import modadd
            >>> network = modadd.integrator(7, [1, 2], neurons=8)
            >>> network.neuron_inputs(np.array([1, 2]), np.array([3, 4])).shape
            (2, 16)
        """
        return None

    def relabelled(self, labels: Labels) -> "ModaddNetwork":
        """The network with its tokens and logits in the order of `labels`, and without others.

        This is how subtraction, multiplication and division are studied as addition.

        Args:
            labels: The tokens in their new order, as its integer arrays `x` and `y`. The logits
                follow `x`.

        Returns:
            A network whose modulus is the number of those tokens.

        Example:
            >>> from glassgauge import modadd
            >>> from glassgauge.models.modadd_task import Labels
            >>> modadd.integrator(7, [1, 2]).relabelled(Labels.of("multiply", 7)).modulus
            6
        """
        return self.tables().relabelled(labels)

    def tables(self) -> "ModaddTables":
        """The same function as five tables. It raises `InputError` if there are `obstacles`.

        Returns:
            The network as `ModaddTables`.

        Example:
            >>> from glassgauge import modadd
            >>> modadd.integrator(7, [1, 2], neurons=8).tables().A.shape
            (7, 16)
        """
        if obstacles := self.obstacles():
            raise InputError(f"This network is not five tables: {'; '.join(obstacles)}.")
        return self._fold()

    def _operands(self, x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
        first, second = np.broadcast_arrays(x, y)
        for operand in (first, second):
            if operand.dtype.kind not in "iu" or ((operand < 0) | (operand >= self.modulus)).any():
                raise InputError(f"Operands must be whole numbers from 0 to {self.modulus - 1}.")
        return first.astype(np.intp), second.astype(np.intp)

    def __repr__(self) -> str:
        settings = ", ".join(f"{name} {value}" for name, value in self.architecture().items())
        return f"<{type(self).__name__}: {settings}>"


@dataclass(frozen=True, init=False, eq=False, repr=False)
class ModaddTables(ModaddNetwork):
    """A network as five tables: logits[x, y] = ReLU(A[x] + B[y])·O + skip_x[x] + skip_y[y].

    One layer with constant attention has this form, and so has an MLP with one hidden layer.

    Args:
        A: What each first operand gives each neuron, (p, neurons).
        B: The same for the second operand.
        O: What each neuron adds to each logit, (neurons, p).
        skip_x: What each first operand adds to each logit directly, (p, p). By default it is 0.
        skip_y: The same for the second operand.
        rounding: The most by which rounding, in making the tables from other weights, has moved any
            logit. Proofs allow for it.

    Example:
        >>> from glassgauge import models
        >>> tables = models.ModaddTables(A=[[0], [1]], B=[[0], [2]], O=[[1, -1]])
        >>> tables.logits(1, 1).tolist()
        [3.0, -3.0]
    """

    A: Floats  # (p, neurons)
    B: Floats  # (p, neurons)
    O: Floats  # (neurons, p)  # noqa: E741
    skip_x: Floats  # (p, p)
    skip_y: Floats  # (p, p)
    modulus: int
    rounding: float

    def __init__(
        self,
        A: ArrayLike,
        B: ArrayLike,
        O: ArrayLike,  # noqa: E741
        skip_x: ArrayLike | None = None,
        skip_y: ArrayLike | None = None,
        *,
        rounding: float = 0.0,
    ) -> None:
        given = {"A": A, "B": B, "O": O, "skip_x": skip_x, "skip_y": skip_y}
        tables = checked_weights({name: t for name, t in given.items() if t is not None})
        p, n = shape_of(tables, "A", "modulus", "neurons")
        if not 2 <= p <= MAX_MODULUS:
            raise InputError(f"A needs a row for each of 2 to {MAX_MODULUS:,} operands, not {p:,}.")
        shapes = {"A": (p, n), "B": (p, n), "O": (n, p), "skip_x": (p, p), "skip_y": (p, p)}
        require_shapes(tables, shapes, f"A gives modulus {p} and {n} neurons")
        zeros = np.zeros((p, p))
        zeros.flags.writeable = False
        for name in given:
            object.__setattr__(self, name, tables.get(name, zeros))
        object.__setattr__(self, "modulus", p)
        object.__setattr__(self, "rounding", real_number("rounding", rounding, least=0))

    def hidden(self, x: Array, y: Array) -> Floats:
        """The neurons' values, ReLU(A[x] + B[y]).

        Args:
            x: The first operands, as an integer array (pairs,).
            y: The second operands, likewise.

        Returns:
            An array (pairs, neurons).

        Example:
            >>> import numpy as np
            >>> from glassgauge import models
            >>> tables = models.ModaddTables(A=[[0], [1]], B=[[0], [2]], O=[[1, -1]])
            >>> tables.hidden(np.array([0, 1]), np.array([1, 1])).tolist()
            [[2.0], [3.0]]
        """
        hidden: Floats = np.maximum(self.A[x] + self.B[y], 0)
        return hidden

    def neuron_inputs(self, x: Array, y: Array) -> Floats:
        inputs: Floats = self.A[x] + self.B[y]
        return inputs

    def relabelled(self, labels: Labels) -> "ModaddTables":
        x, y = labels.x, labels.y
        skips = self.skip_x[x][:, x], self.skip_y[y][:, x]
        return ModaddTables(self.A[x], self.B[y], self.O[:, x], *skips, rounding=self.rounding)

    def logits(self, x: ArrayLike, y: ArrayLike) -> Floats:
        x, y = self._operands(x, y)
        logits: Floats = np.tensordot(self.hidden(x, y), self.O, axes=1)
        logits += self.skip_x[x]
        logits += self.skip_y[y]
        return logits

    def embedding_gradients(self, x: Array, y: Array, z: Array) -> tuple[Floats, Floats]:
        # The only embeddings here are the rows of A and B, which enter through their sum.
        gradient = (self.hidden(x, y) > 0) * self.O.T[z]
        return gradient, gradient

    def embedding_table(self) -> Floats:
        return self.A

    def output_table(self) -> Floats:
        """O, with zeros for the neurons that no pair turns on.

        Returns:
            An array (neurons, p).

        Example:
            >>> from glassgauge import models
            >>> models.ModaddTables(A=[[0], [0]], B=[[0], [0]], O=[[1, 2]]).output_table().tolist()
            [[0.0, 0.0]]
        """
        table: Floats = self.O * (self.A.max(0) + self.B.max(0) > 0)[:, None]
        return table

    def architecture(self) -> dict[str, Any]:
        return {"network": "tables", "modulus": self.modulus, "neurons": len(self.O)}

    def obstacles(self) -> list[str]:
        return []

    def _fold(self) -> "ModaddTables":
        return self


def folded(
    fold: Callable[[Mapping[str, Floats]], tuple[Floats, ...]], weights: Mapping[str, Floats]
) -> ModaddTables:
    """The five tables that `fold` makes from the weights, with a bound on its rounding.

    `fold` may only add and multiply. The same sums over the weights' magnitudes then bound every
    partial result, and no chain of operations is longer than all the weights' axes together.
    """
    A, B, out, skip_x, skip_y = fold({name: np.abs(w) for name, w in weights.items()})
    largest = (A.max(0) + B.max(0)) @ out.max(1) + skip_x.max() + skip_y.max()
    steps = 16 + sum(sum(w.shape) + np.prod(w.shape[:-1]) for w in weights.values())
    return ModaddTables(*fold(weights), rounding=float(2 * steps * EPSILON * largest))


def checked_weights(given: Mapping[str, ArrayLike]) -> Mapping[str, Floats]:
    """Read-only float64 copies of weights that are finite and of a workable size."""
    weights = {name: frozen_weights(name, values) for name, values in given.items()}
    for name, array in weights.items():
        if np.abs(array).max(initial=0) > MAX_WEIGHT:
            raise InputError(
                f"{name} holds values above {MAX_WEIGHT:g}. Training may have diverged: "
                "try an earlier checkpoint."
            )
    return weights


def require_workable(largest_logit: float) -> None:
    if not largest_logit < 1e100:
        raise InputError("Its logits overflow. Try a checkpoint from before training diverged.")


def shape_of(weights: Mapping[str, Array], name: str, *axes: str) -> tuple[int, ...]:
    """The shape of a weight that must be there, with these axes and none of them empty."""
    if name not in weights:
        raise InputError(f"The weight {name} is missing. Save the whole state dict.")
    shape = weights[name].shape
    if len(shape) != len(axes) or 0 in shape:
        raise InputError(f"{name} has shape {shape} but should have ({', '.join(axes)}).")
    return shape
