"""`sweep`: many seeds, over a grid of settings."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from netling.core import checks
from netling.core.architecture import Architecture, Function
from netling.core.cases import Cases
from netling.core.files import PathLike
from netling.core.initializers import Initializer, starting_parameters
from netling.core.optimizers import Decay, Optimizer, Rate, named, rate_of, with_rate
from netling.core.plan import Plan
from netling.core.progress import progress_bar
from netling.errors import NetlingError
from netling.network.sweeps.experiment import MAX_RESULT_BYTES, Experiment, most_seeds
from netling.network.sweeps.results import Summary, Sweep
from netling.network.sweeps.running import carry_out
from netling.training.populations import Seeds, Setting

__all__ = ["Summary", "Sweep", "sweep"]


def sweep(
    sizes: Sequence[int] | Sequence[Sequence[int]],
    X: ArrayLike,
    y: ArrayLike,
    *,
    seeds: int | Iterable[int] = 100,
    optimizer: Optimizer | Sequence[Optimizer] | None = None,
    rates: Sequence[Rate] | None = None,
    init: Initializer | Sequence[Initializer | None] | None = None,
    activation: Function | Sequence[Function] = "logistic",
    output: Function = "logistic",
    loss: Function = "squared",
    reduction: str = "sum",
    skip: bool = False,
    bias: bool = True,
    dropout: float = 0.0,
    dtype: DTypeLike = np.float32,
    epochs: int = 1000,
    batch_size: int | None = None,
    margin: float | None = None,
    balanced: bool = False,
    sample_weight: ArrayLike | None = None,
    weight_decay: float = 0.0,
    schedule: Decay | None = None,
    fixed: ArrayLike | None = None,
    tied: ArrayLike | None = None,
    test: tuple[ArrayLike, ...] | None = None,
    out: PathLike | None = None,
    executor: Any = None,
    threads: int | None = None,
    progress: bool = False,
) -> Sweep:
    """Train a net for every seed and every distinct combination of `sizes`, `optimizer`, `rates` and `init`.

    Options that are not listed here mean what they do in `Network` and `Network.train`.

    Args:
        sizes: Layer sizes such as [6, 2, 1], or a list of such lists.
        seeds: The seeds, or a number n for 0 … n − 1. A seed starts from the same weights as in `Network`.
        optimizer: One, or a list. By default Adam at rate 0.03.
        rates: Each optimizer that has a rate is tried with each of these in place of its own.
        init: One, or a list.
        test: (X, y) of other cases, for `runs.test_losses`.
        out: A .csv or .parquet file for the results. Finished work is kept beside it as it comes in, and the
            same call carries on from there.
        executor: A Dask client or a `concurrent.futures` executor to do the work, in place of local threads.
    """
    several = np.iterable(sizes) and not isinstance(sizes, str) and all(map(np.iterable, sizes))
    shapes: list[Any] = _listed("sizes", sizes) if several else [sizes]
    architectures = [
        Architecture.of(shape, activation, output, loss, reduction, skip, bias, dropout, dtype) for shape in shapes
    ]
    if len({(each.sizes[0], each.sizes[-1]) for each in architectures}) > 1:
        raise NetlingError("All sizes of a sweep need the same number of inputs and of outputs, as they share X and y.")
    cases = Cases.of(architectures[0], X, y, sample_weight)
    if balanced:
        cases.classes()
    plans = [
        Plan(rule, epochs, batch_size, balanced, margin, weight_decay, schedule, fixed, tied)
        for rule in _optimizers(named("adam") if optimizer is None else optimizer, rates)
    ]
    distinct: dict[object, Setting] = {}
    for architecture, start, plan in itertools.product(architectures, _listed("init", init), plans):
        plan.check(architecture, len(cases))  # what can be refused is refused now, and not after hours
        starting_parameters(architecture, start, [])
        distinct[architecture, start, plan.optimizer] = Setting(architecture, start, plan)
    settings = tuple(distinct.values())
    held_out = None if test is None else Cases.of_pair(architectures[0], "test", test)
    experiment = Experiment(settings, _seeds(seeds, most_seeds(settings)), cases, held_out)
    with progress_bar(f"Training {len(experiment):,} nets", progress) as report:
        return carry_out(
            experiment, out, executor, None if threads is None else checks.whole("threads", threads, 1), report
        )


def _listed(name: str, given: object) -> list[Any]:
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not items:
        raise NetlingError(f"{name} is empty. Give at least one.")
    return items


def _optimizers(given: Optimizer | Sequence[Optimizer], rates: Sequence[Rate] | None) -> list[Optimizer]:
    optimizers = [Plan(each).optimizer for each in _listed("optimizer", given)]
    if rates is None:
        return optimizers
    if not any(map(rate_of, optimizers)):
        raise NetlingError("None of these optimizers has a rate. Leave the rates out.")
    tried = _listed("rates", rates)
    return [with_rate(each, rate) if rate_of(each) else each for each in optimizers for rate in tried]


def _seeds(given: int | Iterable[int], most: int) -> Seeds:
    if not np.iterable(given):
        given = range(checks.whole("seeds", given, 1))
    if not isinstance(given, range | np.ndarray):
        given = list(itertools.islice(given, most + 1))
    if len(given[: most + 1]) > most:  # a whole range may be too long for len
        raise NetlingError(
            f"A sweep's results may take {MAX_RESULT_BYTES // 2**30} GB, which with these settings is at most "
            f"{most:,} seeds. Run it in parts."
        )
    seeds = np.asarray(given)
    if seeds.ndim != 1 or not len(seeds) or seeds.dtype.kind not in "iu" or not 0 <= seeds.min() <= seeds.max() < 2**63:
        raise NetlingError("seeds must be one or more whole numbers from 0 up, such as range(1000).")
    return seeds.astype(np.int64)
