"""What back-propagation works on: the numbers of one net and some cases, and three matrix products.

`Workspace` says what `backprop.py` needs. `ArrayWorkspace` spells it in plain NumPy and keeps every intermediate
value, for people to look at. The engine has a twin with a faster memory layout.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from netling.equations import Choice, Values

Matrix = NDArray[np.floating[Any]]


class Workspace(Protocol):
    depth: int  # L
    cases: int
    targets: Values
    case_weights: Values
    dropout: float  # the share of hidden units to silence,
    keys: Values  # and for each case a random number that decides which

    @property
    def loss(self) -> Choice: ...

    def weigh(self, layer: int) -> Values: ...
    def weight_gradient(self, layer: int) -> None: ...
    def pass_back(self, layer: int) -> Values: ...

    def units(self, layer: int) -> int: ...
    def activation(self, layer: int) -> Choice: ...
    def cell(self, unit: int, case: int) -> Any: ...
    def cells(self, layer: int) -> Iterable[Any]: ...
    def sums(self, layer: int) -> Values: ...
    def outputs(self, layer: int) -> Values: ...
    def slopes(self, layer: int) -> Values: ...
    def deltas(self, layer: int) -> Values: ...


class ArrayWorkspace:
    """Every matrix of values has the shape (rows, units). A "case" is all the rows at once, and a cell a column."""

    cases = 1
    dropout = 0.0
    keys: Values = None
    targets: Values = None
    case_weights: Values = (1,)

    def __init__(
        self,
        weights: Sequence[Matrix],
        biases: Sequence[Matrix],
        activations: Sequence[Choice],
        loss: Choice,
        inputs: Matrix,
        skip: bool = False,
    ) -> None:
        """With `skip`, a layer reads all earlier ones. A layer without biases has an empty array."""
        self.depth, self.loss, self.skip = len(weights), loss, skip
        self.W = dict(enumerate(weights, 1))
        self.b = dict(enumerate(biases, 1))
        self.f = dict(enumerate(activations, 1))

        self.y = {0: inputs}
        self.slope: dict[int, Matrix] = {}
        self.delta: dict[int, Matrix] = {}
        for layer in self.W:
            shape = (*self.W[layer].shape[:-2], len(inputs), self.units(layer))  # weights may be a stack of nets'
            for values in self.y, self.slope, self.delta:
                values[layer] = np.empty(shape, inputs.dtype)
        self.z: dict[int, Matrix] = {}
        self.blame: dict[int, Matrix] = {}
        self.dW: dict[int, Matrix] = {}
        self.db: dict[int, Matrix] = {}

    # The three products.

    def weigh(self, layer: int) -> Matrix:
        self.z[layer] = self.inputs(layer) @ self.W[layer]
        if len(self.b[layer]):
            self.z[layer] += self.b[layer]
        return self.z[layer]

    def weight_gradient(self, layer: int) -> None:
        self.dW[layer] = self.inputs(layer).T @ self.delta[layer]
        self.db[layer] = self.delta[layer][:, : len(self.b[layer])].sum(axis=0)

    def pass_back(self, layer: int) -> Matrix:
        weights, deltas = self.readers(layer - 1)
        self.blame[layer - 1] = deltas @ weights.T
        return self.blame[layer - 1]

    # Where things are.

    def inputs(self, layer: int) -> Matrix:
        """The outputs of all the units that a layer reads."""
        return np.hstack([self.y[below] for below in range(layer)]) if self.skip else self.y[layer - 1]

    def readers(self, layer: int) -> tuple[Matrix, Matrix]:
        """The weights from a layer to all the units that read it, and those units' δ."""
        if not self.skip:
            return self.W[layer + 1], self.delta[layer + 1]
        above = range(layer + 1, self.depth + 1)
        own = slice(len(self.W[layer]) if layer else 0, len(self.W[layer + 1]))
        return np.hstack([self.W[each][own] for each in above]), np.hstack([self.delta[each] for each in above])

    def units(self, layer: int) -> int:
        return int(self.W[layer].shape[-1])

    def activation(self, layer: int) -> Choice:
        return self.f[layer]

    def cell(self, unit: int, case: int) -> tuple[slice, int]:
        return slice(None), unit

    def cells(self, layer: int) -> Iterable[Any]:
        return [...]

    def sums(self, layer: int) -> Matrix:
        return self.z[layer]

    def outputs(self, layer: int) -> Matrix:
        return self.y[layer]

    def slopes(self, layer: int) -> Matrix:
        return self.slope[layer]

    def deltas(self, layer: int) -> Matrix:
        return self.delta[layer]
