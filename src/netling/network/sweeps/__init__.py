"""`sweep`: many seeds, over a grid of settings."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from netling.core import checks
from netling.core.architecture import Architecture, Function
from netling.core.cases import Cases, as_numbers, finite
from netling.core.files import PathLike
from netling.core.initializers import Initializer, starting_parameters
from netling.core.optimizers import Decay, Optimizer, Rate, named
from netling.core.plan import Plan
from netling.core.progress import progress_bar
from netling.errors import NetlingError
from netling.network.sweeps.experiment import MAX_RESULT_BYTES, Experiment, Kept
from netling.network.sweeps.grid import Rules, SettingGrid
from netling.network.sweeps.results import Summary, Sweep
from netling.network.sweeps.running import carry_out
from netling.training.loop import chosen_epochs
from netling.training.populations import Seeds

__all__ = ["Summary", "Sweep", "sweep"]

MAX_POINTS = 1_000_000


def sweep(
    sizes: Sequence[int] | Sequence[Sequence[int]],
    X: ArrayLike,
    y: ArrayLike,
    *,
    seeds: int | Iterable[int] = 100,
    optimizer: Optimizer | Sequence[Optimizer] | None = None,
    rates: Sequence[Rate] | NDArray[Any] | None = None,
    init: Initializer | Sequence[Initializer | None] | None = None,
    starts: ArrayLike | None = None,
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
    weight_decay: float | Sequence[float] = 0.0,
    schedule: Decay | None = None,
    fixed: ArrayLike | None = None,
    tied: ArrayLike | None = None,
    test: tuple[ArrayLike, ...] | None = None,
    record: int | Iterable[int] | None = None,
    snapshots: bool = False,
    out: PathLike | None = None,
    executor: Any = None,
    threads: int | None = None,
    progress: bool = False,
) -> Sweep:
    """Train a net for every seed and every distinct combination of `sizes`, `init`, `optimizer`, `rates` and
    `weight_decay`, each of which may be a list.

    Options that are not listed here mean what they do in `Network` and `Network.train`.

    Args:
        sizes: Layer sizes such as [6, 2, 1], or a list of such lists.
        X: Like y, either one data set for all, or with a first axis that has one for each seed.
        seeds: The seeds, or a number n for 0 … n − 1. A seed starts from the same weights as in `Network`.
        optimizer: One, or a list. By default Adam at rate 0.03.
        rates: Each optimizer that has a rate is tried with each of these in place of its own. Each is a
            number, or one for each layer.
        starts: Each seed's starting parameters, (seeds, parameters), in place of `init`.
        fixed: One mask for all, or (seeds, parameters).
        test: (X, y) of other cases, for `runs.test_losses`. They too may have a set for each seed.
        record: Keep each net's training and test error every so many epochs, or at the listed ones.
        snapshots: Keep its parameters at those epochs too.
        out: A .csv or .parquet file for the results. Finished work is kept beside it as it comes in, and the
            same call carries on from there.
        executor: A Dask client or a `concurrent.futures` executor to do the work, in place of local threads.
    """
    several = np.iterable(sizes) and not isinstance(sizes, str) and all(map(np.iterable, sizes))
    shapes: list[Any] = _listed("sizes", sizes) if several else [sizes]
    options = (activation, output, loss, reduction, skip, bias, dropout, dtype)
    architectures = tuple(dict.fromkeys(Architecture.of(shape, *options) for shape in shapes))
    first = architectures[0]
    if len({(each.sizes[0], each.sizes[-1]) for each in architectures}) > 1:
        raise NetlingError("All sizes of a sweep need the same number of inputs and of outputs, as they share X and y.")
    inits = _listed("init", init)
    for each in inits:
        starting_parameters(first, each, [])  # refuses what is no initializer
    if starts is not None and inits != [None]:
        raise NetlingError("starts takes the place of init. Give only one of them.")
    optimizers = _listed("optimizer", named("adam") if optimizer is None else optimizer)
    for each in {type(each): each for each in optimizers}.values():
        Plan(each, schedule=schedule)  # refuses what is no optimizer, or has no rate to lower
    decays = tuple(
        dict.fromkeys(checks.not_negative("weight_decay", each) for each in _listed("weight_decay", weight_decay))
    )
    masked = fixed is not None and as_numbers("fixed", fixed).ndim == 2
    plan = Plan(
        optimizers[0], epochs, batch_size, balanced, margin, max(decays), schedule, None if masked else fixed, tied
    )
    grid = SettingGrid(architectures, tuple(dict.fromkeys(inits)), Rules.of(optimizers, rates), decays, plan)

    widest = max(each.parameter_count for each in architectures)
    kept = Kept(
        widest, first.dtype, test is not None, _curve_epochs(record, plan.epochs), checks.flag("snapshots", snapshots)
    )
    if snapshots and record is None:
        raise NetlingError(
            "snapshots=True keeps the weights at the epochs of record. Give that too, such as record=10."
        )
    numbers = _seeds(seeds, MAX_RESULT_BYTES // (len(grid) * kept.bytes))
    cases = Cases.of_sets(first, len(numbers), X, y, sample_weight)
    held_out = None if test is None else Cases.of_pair(first, "test", test, len(numbers))
    _check_plans(grid, cases)
    masks = _for_each_seed("fixed", fixed, len(numbers), architectures) if masked else None
    if masks is not None and not np.isin(masks, (0, 1)).all():
        raise NetlingError("fixed needs True or False for each parameter.")
    if starts is not None:
        starts = finite("starts", _for_each_seed("starts", starts, len(numbers), architectures), first.dtype)
    experiment = Experiment(grid, numbers, cases, held_out, starts, masks, kept)
    threads = None if threads is None else checks.whole("threads", threads, 1)
    with progress_bar(f"Training {len(experiment):,} nets", progress) as report:
        return carry_out(experiment, out, executor, threads, report)


def _listed(name: str, given: object) -> list[Any]:
    items = (
        list(given) if isinstance(given, Iterable) and np.iterable(given) and not isinstance(given, str) else [given]
    )
    if not items:
        raise NetlingError(f"{name} is empty. Give at least one.")
    return items


def _check_plans(grid: SettingGrid, cases: Cases) -> None:
    """What can be refused is refused now, and not after hours."""
    for architecture, run in itertools.product(grid.architectures, grid.rules.runs()):
        replace(grid.plan, optimizer=grid.rules[run.start]).check(architecture, len(cases))
        if grid.rules.rates.shape[1] not in (1, len(architecture.layers)):
            raise NetlingError(f"A {architecture} net needs one rate, or one for each of its layers of weights.")
    if grid.plan.balanced:
        cases.one(0).classes()
        if (cases.targets.reshape(cases.sets, -1) != cases.one(0).targets.reshape(-1)).any():
            raise NetlingError("balanced=True needs the same y for all seeds. Leave it out, or use sample_weight.")


def _for_each_seed(name: str, given: Any, seeds: int, architectures: Sequence[Architecture]) -> NDArray[Any]:
    """(seeds, parameters), from that or from one row for all."""
    rows = as_numbers(name, given)
    for architecture in architectures:
        shape = (seeds, architecture.parameter_count)
        if rows.shape not in (shape, shape[1:]):
            raise NetlingError(
                f"{name} needs a row for each seed, with a value for each parameter of {architecture}: the shape "
                f"{shape}; found {rows.shape}."
            )
    return np.broadcast_to(rows, shape)


def _curve_epochs(record: int | Iterable[int] | None, epochs: int) -> tuple[int, ...]:
    if record is None:
        return ()
    chosen = chosen_epochs("record", _listed("record", record) if isinstance(record, Iterable) else record, epochs)
    if len(chosen) > MAX_POINTS:
        raise NetlingError(f"A curve has at most {MAX_POINTS:,} points. Record less often.")
    return tuple(chosen)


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
