"""What back-propagation works on: the numbers of one net and some cases, and three matrix products.

`Workspace` says what `backprop.py` needs. `ArrayWorkspace` spells it in plain NumPy and keeps every intermediate
value, for people to look at. The engine has a twin with a faster memory layout.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from netling.equations import Values

Matrix = NDArray[np.floating[Any]]


class Workspace(Protocol):
    depth: int  # L
    cases: int
    loss: int
    targets: Values
    case_weights: Values

    def weigh(self, layer: int) -> Values: ...
    def weight_gradient(self, layer: int) -> None: ...
    def pass_back(self, layer: int) -> Values: ...

    def units(self, layer: int) -> int: ...
    def activation(self, layer: int) -> int: ...
    def cell(self, unit: int, case: int) -> Any: ...
    def cells(self, layer: int) -> Iterable[Any]: ...
    def sums(self, layer: int) -> Values: ...
    def outputs(self, layer: int) -> Values: ...
    def slopes(self, layer: int) -> Values: ...
    def deltas(self, layer: int) -> Values: ...


class ArrayWorkspace:
    """Every matrix of values has the shape (cases, units)."""

    def __init__(
        self,
        weights: Sequence[Matrix],
        biases: Sequence[Matrix],
        activations: Sequence[int],
        loss: int,
        inputs: ArrayLike,
        targets: ArrayLike,
    ) -> None:
        self.W, self.b = dict(enumerate(weights, 1)), dict(enumerate(biases, 1))
        self.f = dict(enumerate(activations, 1))
        self.y = {0: np.array(inputs, float)}
        self.targets = np.array(targets, float)
        self.depth, self.loss, self.cases = len(weights), loss, len(self.targets)
        self.case_weights = np.ones(self.cases)

        def blank() -> dict[int, Matrix]:
            return {layer: np.zeros((self.cases, self.units(layer))) for layer in self.W}

        self.y |= blank()
        self.z, self.slope, self.delta, self.blame = blank(), blank(), blank(), blank()
        self.dW: dict[int, Matrix] = {}
        self.db: dict[int, Matrix] = {}

    # The three products.

    def weigh(self, layer: int) -> Matrix:
        self.z[layer] = self.y[layer - 1] @ self.W[layer] + self.b[layer]
        return self.z[layer]

    def weight_gradient(self, layer: int) -> None:
        self.dW[layer] = self.y[layer - 1].T @ self.delta[layer]
        self.db[layer] = self.delta[layer].sum(axis=0)

    def pass_back(self, layer: int) -> Matrix:
        self.blame[layer - 1] = self.delta[layer] @ self.W[layer].T
        return self.blame[layer - 1]

    # Where things are.

    def units(self, layer: int) -> int:
        return len(self.b[layer])

    def activation(self, layer: int) -> int:
        return self.f[layer]

    def cell(self, unit: int, case: int) -> tuple[int, int]:
        return case, unit

    def cells(self, layer: int) -> Iterable[tuple[int, ...]]:
        return np.ndindex(self.cases, self.units(layer))

    def sums(self, layer: int) -> Matrix:
        return self.z[layer]

    def outputs(self, layer: int) -> Matrix:
        return self.y[layer]

    def slopes(self, layer: int) -> Matrix:
        return self.slope[layer]

    def deltas(self, layer: int) -> Matrix:
        return self.delta[layer]
