"""`prepare`: the cases of a built-in task or a table, for a page and for its Python lines."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from netling.core.model import Slot
from netling.errors import one_of
from netling.playground.data import FOLDS, MOST_NOISE, Data, Holdout, share, with_features
from netling.playground.data.tasks import TASKS, BuiltInTask
from netling.tables.columns.slots import decimals_of
from netling.tables.fit.splitting import FEWEST_ROWS, NEVER, stratified
from netling.tables.fit.targets import Targets

if TYPE_CHECKING:
    from netling.tables.files import Table


def prepare(
    source: "str | Table",  # noqa: UP037  (inspect.signature evaluates it)
    *,
    noise: float = 0.0,
    test: float = 0.0,
    features: Collection[str] = (),
    points: Sequence[Sequence[float]] = (),
    target: str | None = None,
    task: str | None = None,
    ignore: Collection[str] = (),
    use: Collection[str] = (),
) -> Data:
    """The playground's cases, for use in Python.

    Args:
        source: The name of a built-in task, or a table from `read_table`.
        noise: For a built-in task, the standard deviation of the scatter.
        test: The share of the rows to keep from training.
        features: Any of squares, products and sines.
        points: Further training cases: each one's inputs, then its class number or amount.
        target: For a table, the column to predict.
        task: For a table, classification or regression. By default the target's values decide.
        ignore: For a table, columns to leave out.
        use: For a table, columns to keep that would be left out, such as one that looks like an id.
    """
    noise = share("noise", noise, MOST_NOISE)
    if isinstance(source, str):
        built_in = TASKS[one_of("The data set", source, TASKS)]
        data = with_features(_of_task(built_in, noise).with_test(test), features, built_in.frequency)
    else:
        from netling.playground.data.tables import of_table

        data = with_features(of_table(source, test, target, task, ignore, use), features)
    if test and not len(data.holdout.spare):
        note = f"With only {len(data.rows)} rows, all are trained on, and there is no test score."
        data = replace(data, notes=(*data.notes, note))
    return data.with_points(points)


def _of_task(task: BuiltInTask, noise: float) -> Data:
    """Nothing is scaled, so that the numbers in the net are the ones on the axes."""
    X, y = task.make(noise)
    rows = X.astype(float)
    count = len(X)
    answers = (y.argmax(axis=1) if task.classes > 2 else y[:, 0]).astype(float)
    names = ["x"] if X.shape[1] == 1 else [f"x{n + 1}" for n in range(X.shape[1])]
    slots = tuple(
        Slot(name, low=float(values.min()), high=float(values.max()), decimals=decimals_of(values))
        for name, values in zip(names, rows.T, strict=True)
    )
    classes = tuple(range(task.classes))
    outputs = y.shape[1]
    mean = np.bincount(answers.astype(int)) / count if classes else answers.mean(keepdims=True)
    targets = Targets(("class" if classes else "y",), classes, mean, np.zeros(outputs), np.ones(outputs))
    folds = np.full(count, NEVER)
    if count >= FEWEST_ROWS:
        folds = stratified(answers, bool(classes), FOLDS, np.random.default_rng(0))
    holdout = Holdout.of(folds, answers if classes else None)
    return Data(slots, (), targets, rows, answers, count, holdout, noise=noise)
