"""The Python side of the tree kernel."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array, Array64
from netling.engine.kernels.trees import Growth, Sample, grow

Numbers = NDArray[np.int64]


class Tree(NamedTuple):
    splits: Numbers  # (leaves, 2): each node's column, or −1, and bin. Node 1 is the root, and n leads to 2n and 2n + 1
    steps: Array64  # (leaves, outputs): Newton's step for each leaf's rows
    leaves: Numbers  # each row's


class TreeGrower:
    """Grows trees on one thread. `bins` is (rows, columns), and `Growth` explains the rest."""

    def __init__(
        self, bins: NDArray[np.uint8], sizes: Numbers, unordered: Numbers, outputs: int, depth: int, decay: float
    ) -> None:
        rows, columns = bins.shape
        self._nodes = np.empty(rows, np.int64)
        self._table = Growth(
            rows=rows,
            columns=columns,
            outputs=outputs,
            bins=bins,
            sizes=sizes,
            unordered=unordered,
            depth=depth,
            decay=float(decay),
            histograms=np.empty(2**depth * int(sizes.sum()), np.float32),
            starts=np.zeros(columns + 1, np.int64),
            nodes=self._nodes,
        )

    def grow(self, residuals: Array, curvatures: Array, output: int, rows: Numbers, columns: Numbers) -> Tree:
        """The splits suit one output on these rows and columns. The steps are for all outputs and rows."""
        table = self._table
        sample = Sample(
            residuals=residuals,
            curvatures=curvatures,
            output=output,
            row_count=len(rows),
            rows=rows,
            column_count=len(columns),
            columns=columns,
        )
        splits: Any = np.zeros((2**table.depth, 2), np.int64)
        totals: Any = np.zeros((2**table.depth, table.outputs, 2))
        grow(table, sample, splits, totals)
        return Tree(splits, totals[..., 0] / (totals[..., 1] + table.decay), self._nodes)
