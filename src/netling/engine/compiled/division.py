"""How the work on a batch is divided. All but the number of threads follows from the net and its data alone."""

from typing import NamedTuple

import numpy as np

from netling.core.architecture import Architecture
from netling.core.cases import Cases
from netling.core.threads import cores
from netling.engine.backends import work_per_row
from netling.engine.simd.cpu import LANES

MAX_SHARDS = 32
SPARSE = 0.3  # with fewer inputs than this that are not 0, the others are skipped
WORTH_A_SHARD = 100_000  # multiply-adds of the forward pass; below this, handing over costs more than it saves
WORTH_A_SHARE = 400_000  # the same for a share of the gradient and the update,
UPDATE_ROWS = 20  # where an update costs as much as the gradient of so many rows
MANY_ROWS = 512  # from here on, shards of 128 rows are work for more than two threads
MANY_PARAMETERS = 30_000


class Division(NamedTuple):
    shards: int  # of a batch's rows
    threads: int
    by_units: bool = False  # whether the gradient is made as in `kernels.factors`, or by each shard
    sparse: bool = False


def _power_of_2(most: int) -> int:
    return 1 << (min(max(most, 1), MAX_SHARDS).bit_length() - 1)


def by_rows(architecture: Architecture, rows: int, threads: int | None, sparse: bool = False) -> Division:
    """Each shard adds a gradient to sum, so more than two need many rows."""
    worthwhile = rows * work_per_row(architecture) // WORTH_A_SHARD
    shards = _power_of_2(min(max(2, rows // 128), rows // 16, worthwhile, 2**28 // architecture.parameter_count))
    return Division(shards, min(threads or cores(), shards), sparse=sparse)


def for_training(architecture: Architecture, cases: Cases, rows: int, threads: int | None) -> Division:
    """Threads exchange either their gradients or, by units, the factors of those. That pays where weights are many."""
    count, sparse = architecture.parameter_count, is_sparse(architecture, cases, rows)
    if sparse or rows >= MANY_ROWS or count < MANY_PARAMETERS:
        return by_rows(architecture, rows, threads, sparse)
    if rows * sum(layer.inputs + layer.units for layer in architecture.layers) > 4 * count:
        return by_rows(architecture, rows, threads)
    shares = min(count * (rows + UPDATE_ROWS) // WORTH_A_SHARE, MAX_SHARDS)
    return Division(_power_of_2(max(rows // 32, min(rows // 16, 2))), min(threads or cores(), shares), by_units=True)


def is_sparse(architecture: Architecture, cases: Cases, rows: int) -> bool:
    """Whether skipping the zeros among the inputs pays."""
    inputs, units = architecture.sizes[:2]
    if inputs < 64 or units < 2 * LANES or rows < LANES:
        return False
    sample = cases.inputs[:: max(1, len(cases) // 64)]
    return bool(np.count_nonzero(sample) < SPARSE * sample.size)
