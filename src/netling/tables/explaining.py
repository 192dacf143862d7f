"""Why a table model answers as it does: contributions, importances, mean effects and sensitivities."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from netling.core.architecture import Array64
from netling.core.model import Slot
from netling.core.reason import Reason
from netling.core.words import listed, shown
from netling.errors import NetlingError
from netling.tables.columns.frames import Frame, as_frame
from netling.tables.model import TableModel

MOST_SLOTS = 2000  # the work grows with their square
MOST_RANKED = 500  # slots whose importances are worked out unasked
STEP = 1e-6  # of a central difference, in a slot's scales


def contributions(
    model: TableModel, rows: Array64, target: object = None, threads: int | None = None
) -> tuple[Array64, list[str]]:
    """(rows, slots + 1) with the base last, and what each row of that adds up to."""
    _check_width(model)
    answer = partial(model.answer, threads=threads)
    answers = answer(rows)
    if target is not None:
        outputs = np.full(len(rows), _output_named(model, target))
    elif len(model.classes) > 2:
        outputs = model.decide(answers)
    else:
        outputs = np.full(len(rows), model.positive or 0)
    shapley = model.shapley(threads)
    found = np.column_stack([shapley.contributions(answer, rows, answers, outputs), shapley.base[outputs]])
    subjects = output_names(model)
    return found, [subjects[output] for output in outputs]


def output_names(model: TableModel) -> list[str]:
    return [f"probability of {label}" for label in model.classes] or list(model.targets)


def _check_width(model: TableModel) -> None:
    if len(model.slots) > MOST_SLOTS:
        raise NetlingError(
            f"Contributions and importances are for up to {MOST_SLOTS:,} columns, and this model has "
            f"{len(model.slots):,}. Train on fewer."
        )


def _output_named(model: TableModel, target: object) -> int:
    """By a class's label or a target's name, perhaps as text; a target also by its place."""
    names = model.classes or model.targets
    for place, name in enumerate(names):
        if target == name or target == str(name) or (not model.classes and target == place):
            return place
    kind = "classes" if model.classes else "targets"
    raise NetlingError(f"This model's {kind} are {listed(map(shown, names))}; found {target!r}. Name one of them.")


def by_column(model: TableModel, by_slot: Array64) -> Array64:
    """The last axis, from the slots to all columns that were offered. Those that are not used get 0."""
    places = {name: place for place, name in enumerate(model.offered)}
    spread = np.zeros((*by_slot.shape[:-1], len(places)))
    spread[..., [places[slot.name] for slot in model.slots]] = by_slot
    return spread


def importances(model: TableModel, threads: int | None = None) -> Array64:
    """Each slot's share of the variance of all contributions. Several targets count alike."""
    _check_width(model)
    variances = model.shapley(threads).variances
    if not model.classes:
        variances = variances / np.where(variances.any(axis=0), variances.sum(axis=0), 1)
    return np.asarray(variances.sum(axis=1) / (variances.sum() or 1))


def ranked_importances(model: TableModel) -> dict[str, float]:
    """By name, the largest first."""
    shares = zip((slot.name for slot in model.slots), importances(model).tolist(), strict=True)
    return dict(sorted(shares, key=lambda pair: -pair[1]))


def reason(model: TableModel, row: Array64, amounts: Array64, subject: str) -> Reason:
    """From one row's slots and its `contributions`."""
    largest_first = np.argsort(-np.abs(amounts[:-1]), kind="stable")
    terms = tuple((_with_value(model.slots[place], row[place]), float(amounts[place])) for place in largest_first)
    return Reason(subject, float(amounts[-1]), terms)


def _with_value(slot: Slot, value: float) -> str:
    if np.isnan(value):
        return f"{slot.name} is {'missing or new' if slot.kind == 'category' else 'missing'}"
    if slot.kind == "date":
        moment = np.datetime64(slot.origin) + np.timedelta64(round(value * 86_400), "s")
        return f"{slot.name} = {np.datetime_as_string(moment, 'auto').replace('T', ' ')}"
    return f"{slot.name} = {slot.categories[int(value)] if slot.kind == 'category' else format(value, '.7g')}"


def one_row(row: Any) -> Frame:
    """From a dict, a pandas row, a list of values, or a table of one row."""
    if isinstance(row, Mapping) or (hasattr(row, "to_dict") and np.ndim(row) == 1):
        cells = dict(row.items())
        if all(isinstance(name, str) for name in cells):
            return Frame({name: as_frame([[value]]).columns["column_1"] for name, value in cells.items()}, 1)
        row = [cells[name] for name in sorted(cells)]
    is_table = hasattr(row, "columns") or np.asarray(row, object).ndim == 2
    frame = as_frame(row if is_table else [list(row) if np.iterable(row) else [row]])
    if frame.rows != 1:
        raise NetlingError(f"This takes one row; found {frame.rows:,}. For many, use contributions(X).")
    return frame


def mean_effect(model: TableModel, place: int, values: Array64) -> Array64:
    """(values, outputs): the mean answer over the background when one slot is set to each value in turn."""
    background = model.typical_rows
    rows = np.tile(background, (len(values), 1))
    rows[:, place] = np.repeat(values, len(background))
    return np.asarray(model.answer(rows).reshape(len(values), len(background), -1).mean(axis=1))


def jacobian(model: TableModel, rows: Array64, threads: int | None = None) -> Array64:
    """(rows, targets, slots), by central differences in float64. NaN for a category and for a gap."""
    slopes = np.full((len(rows), len(model.targets), len(model.slots)), np.nan)
    for place, slot in enumerate(model.slots):
        if slot.kind == "category":
            continue
        values = rows[:, place]
        step = np.maximum(STEP * slot.scale, 4 * np.spacing(np.abs(values)))
        ends = np.tile(rows, (2, 1))
        ends[:, place] = np.concatenate([values + step, values - step])
        above, below = np.split(model.answer(ends, threads, dtype="float64"), 2)
        slopes[:, :, place] = (above - below) / ((values + step) - (values - step))[:, None]  # the step as rounded
    return slopes
