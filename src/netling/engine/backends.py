"""Which back end runs a net. Both have the same members, and the rest of the engine works with either."""

import functools
import importlib.util
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netling.console import uninterrupted
from netling.core.architecture import Architecture, Array, Array64
from netling.core.cases import Cases
from netling.core.program import Program
from netling.engine import arrays

if TYPE_CHECKING:
    from netling.engine.compiled import TreeGrower


@functools.cache
def can_compile() -> bool:
    return os.environ.get("NUMBA_DISABLE_JIT", "0") == "0" and importlib.util.find_spec("numba") is not None


def is_compiled(architecture: Architecture) -> bool:
    return architecture.dtype == "float32" and can_compile()


def backend(architecture: Architecture) -> Any:
    return _compiled() if is_compiled(architecture) else arrays


@functools.cache
def _compiled() -> Any:
    with uninterrupted():
        from netling.engine import compiled

    return compiled


def compile_training(for_tables: bool = False) -> None:
    """Compile the training kernel now, on this thread, where Ctrl-C can stop it and no clock is running."""
    if can_compile():
        _compiled().compile_training(for_tables)


def tree_grower(
    bins: NDArray[np.uint8],
    sizes: NDArray[np.int64],
    unordered: NDArray[np.int64],
    outputs: int,
    depth: int,
    decay: float,
) -> TreeGrower:
    """Only where `can_compile`."""
    return _compiled().TreeGrower(bins, sizes, unordered, outputs, depth, decay)  # type: ignore[no-any-return]


def conjunctions(values: Array, absent: Array, units: int, **arrays: Any) -> Array:
    """The features of a table's block of that name, from its arrays. Only where `can_compile`."""
    return np.asarray(_compiled().conjunctions(values, absent, units, **arrays))


def program_runner(program: Program) -> Callable[[Array64], tuple[Array64, bool]]:
    """A function from a few rows to their results in float64, and whether all are finite. Only where `can_compile`.

    It raises `RecordingError` for a program with an operation that it lacks.
    """
    return _compiled().ProgramRunner(program)  # type: ignore[no-any-return]


class Measurement(NamedTuple):
    error: float
    miss: float  # the largest |y − t|
    gradient: Array  # empty unless asked for


def measure(
    architecture: Architecture, parameters: Array, cases: Cases, *, gradient: bool = False, threads: int | None = None
) -> Measurement:
    """One pass over a whole set, with no unit dropped."""
    error, miss, summed = backend(architecture).measure(architecture, parameters, cases, gradient, threads)
    if architecture.reduction == "mean":
        scale = 1 / len(cases)
        return Measurement(error * scale, miss, summed * scale)
    return Measurement(error, miss, summed)


@functools.lru_cache(maxsize=32)
def predictor(architecture: Architecture, layer: int = -1) -> Callable[..., tuple[Array, bool]]:
    """A function of (parameters, inputs, threads=None), for contiguous rows of the net's dtype and any thread.

    It gives one layer's outputs, and whether all inputs and outputs were finite.
    """
    return backend(architecture).Predictor(architecture, layer % len(architecture.sizes))  # type: ignore[no-any-return]


def layer_outputs(architecture: Architecture, parameters: Array, inputs: Array) -> list[Array]:
    """The inputs, then the outputs of each layer."""
    if not is_compiled(architecture):
        return arrays.layer_outputs(architecture, parameters, inputs)
    layers = range(1, len(architecture.sizes))
    return [inputs, *(predictor(architecture, layer)(parameters, inputs)[0] for layer in layers)]


class Jacobian:
    """The gradient of every output for every row, which Levenberg–Marquardt needs. For up to `rows` at a time."""

    def __init__(self, architecture: Architecture, rows: int) -> None:
        self._compute = backend(architecture).ParameterJacobian(architecture, rows)

    def __call__(self, parameters: Array, inputs: Array) -> Array64:
        """∂y/∂w, of shape (rows × outputs, parameters)."""
        return np.asarray(self._compute(parameters, inputs))


def input_jacobian(architecture: Architecture, parameters: Array, inputs: Array) -> Array:
    """∂y/∂x, of shape (rows, outputs, inputs)."""
    return np.asarray(backend(architecture).input_jacobian(architecture, parameters, inputs))


def work_per_row(architecture: Architecture) -> int:
    """The cost of one row's forward pass, in multiply-adds. A unit's activation and upkeep count as twelve."""
    return architecture.parameter_count + 12 * sum(architecture.sizes)
