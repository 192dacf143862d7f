"""Getting a sweep's chunks done, on local threads or wherever an executor puts them."""

from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from typing import Any

from netling.core.files import PathLike
from netling.core.threads import Halt, Poll, as_finished, carry_on, cores
from netling.errors import NetlingError
from netling.network.sweeps.chunks import train_chunk
from netling.network.sweeps.experiment import Chunk, Columns, Experiment
from netling.network.sweeps.journal import Journal
from netling.network.sweeps.results import Sweep


def _same(experiment: Experiment) -> Experiment:
    return experiment


def carry_out(
    experiment: Experiment, out: PathLike | None, executor: Any, threads: int | None, report: Callable[[float], None]
) -> Sweep:
    if not (executor is None or isinstance(executor, Executor) or hasattr(executor, "get_executor")):
        raise NetlingError(f"executor must be a Dask client or a concurrent.futures executor; found {executor!r}.")
    journal = None if out is None else Journal(experiment, out)
    if journal:
        if whole := journal.whole():
            return Sweep(experiment, whole, resumed=len(experiment))
        journal.start()
    columns, done = experiment.kept.blank(len(experiment)), 0

    def enter(chunk: Chunk, results: Columns) -> None:
        nonlocal done
        for name, values in results.items():
            columns[name][(slice(chunk.first, chunk.last), *map(slice, values.shape[1:]))] = values
        done += chunk.last - chunk.first
        report(done / len(experiment))

    def keep(chunk: Chunk, results: Columns) -> None:
        if journal:
            journal.write(chunk, results)
        enter(chunk, results)

    waiting = []
    for chunk in experiment.chunks():
        if journal and (results := journal.read(chunk)):
            enter(chunk, results)
        else:
            waiting.append(chunk)
    runs = Sweep(experiment, columns, resumed=done)
    if executor is None:
        _run_here(experiment, waiting, threads or cores(), keep)
    else:
        _run_on(executor, experiment, waiting, keep)
    if journal:
        journal.finish(runs)
    return runs


def _run_here(
    experiment: Experiment, chunks: list[Chunk], threads: int, keep: Callable[[Chunk, Columns], None]
) -> None:
    for family in experiment.settings.families():  # any compiling happens here, where Ctrl-C can stop it
        experiment.settings[family.start].lasting(0).train(experiment.cases.one(0), experiment.seeds[:1])
    halt = Halt()
    with ThreadPoolExecutor(threads) as pool:
        try:
            _run_on(pool, experiment, chunks, keep, halt.poll)
        finally:
            halt.set()


def _run_on(
    executor: Any,
    experiment: Experiment,
    chunks: list[Chunk],
    keep: Callable[[Chunk, Columns], None],
    poll: Poll = carry_on,
) -> None:
    data: Any = experiment
    if not isinstance(executor, Executor):
        # As the result of a task, the data travels once, and unlike scattered data it outlives a lost worker.
        data, executor = executor.submit(_same, data, pure=False), executor.get_executor(pure=False)
    tasks = ((chunk, executor.submit(train_chunk, data, chunk, poll)) for chunk in chunks)
    try:
        as_finished(tasks, keep)
    except BrokenExecutor as error:
        raise NetlingError(f"The executor broke: {error} With an output file, the same call carries on.") from None
