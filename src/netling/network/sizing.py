"""Finding the fewest hidden units that solve a task, for `solve` with None among its sizes."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from netling.core.architecture import Architecture
from netling.core.history import Outcome
from netling.engine import work_per_row
from netling.errors import NetlingError
from netling.network import Run
from netling.training.race import SECOND

MOST_UNITS = 128
CLOSE = 1.25  # where no net is exact, an expected error within this factor of the best one is as good
PATIENCE = 2  # doublings of the width that bring no such gain, before the search ends
EPOCHS = 1e6  # each size gets the work of so many, over all its starts,
LEAST_SECONDS, MOST_SECONDS = 0.2, 2.0  # within these bounds

Sizes = tuple[int | None, ...]


def is_open(sizes: Sequence[int | None]) -> bool:
    return isinstance(sizes, list | tuple) and any(size is None for size in sizes)


def narrowest(sizes: Sequence[int | None]) -> Any:
    """With 1 for each None. Whatever else is wrong with them is left for `Architecture.of` to refuse."""
    if not is_open(sizes):
        return sizes
    if sizes[0] is None or sizes[-1] is None:
        raise NetlingError("Only a hidden layer's size can be None, as in [6, None, 1].")
    return [1 if size is None else size for size in sizes]


def smallest(
    sizes: Sequence[int | None],
    architecture: Architecture,
    rows: int,
    attempt: Callable[[Architecture, float], Run],
    time_limit: float | None,
    needs_wider: bool,
) -> tuple[Run, bool]:
    """Widen the open layers together, from no units, until the task is solved. Then narrow each by bisection.

    `attempt` solves the task with a net, in so many seconds' work. Past the time limit, no further size is tried.
    With `needs_wider`, at least one net is attempted that is wider than the result, to compare that with.
    Also gives whether that limit kept wider nets from being tried.
    """
    deadline = time.monotonic() + (time_limit or math.inf)
    layers = [place for place, size in enumerate(sizes) if size is None]
    runs: dict[Sizes, Run] = {}

    def run_of(shape: Sizes) -> Run:
        if shape not in runs:
            hidden = tuple(name for name, size in zip(architecture.hidden, shape[1:], strict=False) if size)
            net = replace(architecture, sizes=tuple(int(size) for size in shape if size), hidden=hidden)
            seconds = min(max(EPOCHS * rows * work_per_row(net) / SECOND, LEAST_SECONDS), MOST_SECONDS)
            runs[shape] = attempt(net, min(seconds, (time_limit or math.inf) / 4))
        return runs[shape]

    def widened(shape: Sequence[int | None], places: list[int], units: int) -> Sizes:
        return tuple(units if place in places else size for place, size in enumerate(shape))

    units = idle = 0
    lowest, was_cut = math.inf, False
    while not (run := run_of(widened(sizes, layers, units))).solved:
        if run.outcome == Outcome.FITTED:  # amounts with no margin: the error to expect is all there is to go by
            idle = 0 if CLOSE * _error(run) < lowest or units <= 2 else idle + 1
            lowest = min(lowest, _error(run))
        if idle == PATIENCE or units == MOST_UNITS or (was_cut := time.monotonic() > deadline):
            break
        units = max(1, 2 * units)

    exact = run.solved
    if run.outcome == Outcome.NOT_SOLVED:
        best = min(runs.values(), key=lambda run: run.losses[-1] if run.epochs else math.inf)
        choice = f"No width up to {units} solved it. In {best.network.architecture}, {best.choice}"
        return replace(best, choice=choice), was_cut

    def suffices(shape: Sizes) -> bool:
        return run_of(shape).solved if exact else _error(run_of(shape)) <= CLOSE * lowest

    shape = next(shape for shape in runs if suffices(shape))
    for layer in layers:
        too_few, enough = 0, shape[layer] or 0
        while enough - too_few > 1 and time.monotonic() < deadline:
            middle = (too_few + enough) // 2
            if suffices(widened(shape, [layer], middle)):
                enough = middle
            else:
                too_few = middle
        shape = widened(shape, [layer], enough)
    run = runs[shape]
    if (
        needs_wider
        and shape == widened(sizes, layers, units)
        and 0 < units < MOST_UNITS
        and time.monotonic() < deadline
    ):
        run_of(widened(sizes, layers, 2 * units))
    found = "solved it" if exact else "fitted about as well as any that was tried"
    return replace(run, choice=f"{run.network.architecture} is the smallest net that {found}; {run.choice}"), was_cut


def _error(run: Run) -> float:
    """The geometric mean over the outputs, in which their units do not matter."""
    assert run.expected_error is not None
    return float(np.exp(np.log(np.maximum(run.expected_error, 1e-300)).mean()))
