"""Getting a sweep's parcels done, on local threads or wherever an executor puts them."""

import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError, Executor, ThreadPoolExecutor
from typing import Any

import numpy as np

from netling.core.cases import Cases
from netling.core.files import PathLike
from netling.core.threads import as_finished, cores
from netling.errors import NetlingError
from netling.network.sweeps.design import Design, Parcel
from netling.network.sweeps.journal import Journal
from netling.network.sweeps.results import Columns, Sweep, blank_columns
from netling.training.populations import Seeds, Setting

Data = tuple[Cases, Cases | None]


def train_parcel(setting: Setting, data: Data, seeds: Seeds, halted: threading.Event | None = None) -> Columns:
    def watch() -> None:
        if halted and halted.is_set():
            raise CancelledError

    cases, test = data
    outcomes, epochs, errors, parameters = setting.train(cases, seeds, watch)
    columns: Columns = {"endings": outcomes, "epochs": epochs, "losses": errors, "parameters": parameters}
    if test:
        columns["test_losses"] = np.where(np.isnan(errors), np.nan, setting.errors(test, parameters))
    return columns


def _same(data: Data) -> Data:
    return data


def carry_out(
    design: Design, out: PathLike | None, executor: Any, threads: int | None, report: Callable[[float], None]
) -> Sweep:
    if not (executor is None or isinstance(executor, Executor) or hasattr(executor, "get_executor")):
        raise NetlingError(f"executor must be a Dask client or a concurrent.futures executor; found {executor!r}.")
    journal = None if out is None else Journal(design, out)
    if journal:
        if whole := journal.whole():
            return Sweep(design, whole, resumed=len(design))
        journal.start()
    columns, done = blank_columns(design), 0

    def enter(parcel: Parcel, results: Columns) -> None:
        nonlocal done
        for name, values in results.items():
            columns[name][(slice(parcel.first, parcel.last), *map(slice, values.shape[1:]))] = values
        done += parcel.last - parcel.first
        report(done / len(design))

    def keep(parcel: Parcel, results: Columns) -> None:
        if journal:
            journal.write(parcel, results)
        enter(parcel, results)

    waiting = []
    for parcel in design.parcels():
        if journal and (results := journal.read(parcel)):
            enter(parcel, results)
        else:
            waiting.append(parcel)
    runs = Sweep(design, columns, resumed=done)
    if executor is None:
        _run_here(design, waiting, threads or cores(), keep)
    else:
        _run_on(executor, design, waiting, keep)
    if journal:
        journal.finish(runs)
    return runs


def _run_here(design: Design, parcels: list[Parcel], threads: int, keep: Callable[[Parcel, Columns], None]) -> None:
    for setting in design.settings:  # any compiling happens here, where Ctrl-C can stop it
        setting.lasting(0).train(design.cases, design.seeds[:1])
    halted = threading.Event()
    with ThreadPoolExecutor(threads) as pool:
        try:
            _run_on(pool, design, parcels, keep, halted)
        finally:
            halted.set()


def _run_on(
    executor: Any,
    design: Design,
    parcels: list[Parcel],
    keep: Callable[[Parcel, Columns], None],
    halted: threading.Event | None = None,
) -> None:
    data: Any = (design.cases, design.test)
    if not isinstance(executor, Executor):
        # As the result of a task, the data travels once, and unlike scattered data it outlives a lost worker.
        data, executor = executor.submit(_same, data, pure=False), executor.get_executor(pure=False)
    tasks = (
        (parcel, executor.submit(train_parcel, design.settings[parcel.setting], data, design.seeds_of(parcel), halted))
        for parcel in parcels
    )
    try:
        as_finished(tasks, keep)
    except BrokenExecutor as error:
        raise NetlingError(f"The executor broke: {error} With an output file, the same call carries on.") from None
