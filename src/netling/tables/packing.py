"""A table model as the contents of a model file, and back."""

import math
from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np

from netling.core import checks
from netling.core.architecture import Array64
from netling.core.formula import check_model_cost
from netling.core.model import FARTHEST_DAY, Label, Slot, Threshold
from netling.core.storage import Arrays, Contents, checked_array, pack_state, unpack_state
from netling.tables.columns.schema import DAYS_IF_DURATION, Column, Schema
from netling.tables.features.blocks import BLOCKS, Block, TargetEncoding, dtype_of
from netling.tables.flash_budget import FlashBudget
from netling.tables.intervals import LEVELS, Intervals, Scaler, scale_architecture
from netling.tables.members import Ensemble, Member
from netling.tables.model import TableModel, threshold_for
from netling.tables.number_blocks import Curve, Labels
from netling.tables.periods import Period
from netling.tables.recent_errors import WINDOW, RecentErrors
from netling.tables.shapley import MOST_BACKGROUND
from netling.tables.transform import HIGHEST_CEILING, Transform

_ANSWER = ("middle", "spread", "prior")
_TRANSFORM = ("shifts", "ceilings", "slopes")
_TREND_BLOCKS = {block.tag: block for block in (TargetEncoding, Labels, Curve)}
_WINDOWS = ("new", "latest")
_CURVES = ("losses", "validation_losses")


def pack(model: TableModel, **extra: Any) -> Contents:
    arrays: Arrays = {name: np.asarray(getattr(model, name), np.float64) for name in _ANSWER}
    ensembles = []
    for number, ensemble in enumerate(model.ensembles):
        members = []
        arrays |= _block_arrays(ensemble.blocks, f"{number}.")
        for place, member in enumerate(ensemble.members):
            prefix = f"{number}.net{place}."
            settings, net = pack_state(member.state, prefix)
            arrays |= net | {prefix + name: np.asarray(getattr(member, name), np.float64) for name in _CURVES}
            members.append({**settings, "weight": float(member.weight)})
        ensembles.append({"blocks": [block.tag for block in ensemble.blocks], "members": members})
    if model.background is not None:
        arrays["background"] = np.ascontiguousarray(model.background)
    settings = {
        "slots": [asdict(slot) for slot in model.slots],
        "committees": ensembles,
        "targets": model.targets,
        "classes": model.classes,
        "columns": model.columns,
        "ignored": model.ignored,
        "schema": _without_input_labels(model).to_json(),
        "never_negative": model.never_negative,
        "transform": model.transform and _pack_transform(model.transform, arrays),
        "threshold": model.threshold and model.threshold._asdict(),
        "budget": model.budget and asdict(model.budget),
        "period": model.period and model.period._asdict(),
        "intervals": model.intervals and _pack_intervals(model.intervals, arrays),
        **extra,
    }
    return Contents("table", settings, arrays)


def _block_arrays(blocks: Sequence[Block], prefix: str) -> Arrays:
    return {
        f"{prefix}block{at}.{name}": array for at, block in enumerate(blocks) for name, array in vars(block).items()
    }


def _pack_transform(transform: Transform, arrays: Arrays) -> dict[str, Any]:
    """Adds to the arrays, and gives the settings."""
    arrays |= {f"transform.{name}": getattr(transform, name) for name in _TRANSFORM}
    arrays |= _block_arrays(transform.extra_slopes, "transform.") | _block_arrays(transform.levels, "transform.levels.")
    blocks, levels = ([block.tag for block in each] for each in (transform.extra_slopes, transform.levels))
    return {"clock": transform.clock, "blocks": blocks, "levels": levels}


def _pack_intervals(intervals: Intervals, arrays: Arrays) -> dict[str, Any]:
    """Adds to the arrays, and gives the settings."""
    scaler = intervals.scaler
    for owner, names in ((scaler, ("centers", "deviations")), (intervals, ("knots", "quantiles", "limits"))):
        arrays |= {f"intervals.{name}": np.ascontiguousarray(getattr(owner, name), np.float64) for name in names}
    arrays |= _block_arrays(scaler.blocks, "intervals.")
    arrays |= {f"intervals.{name}": window for name in _WINDOWS if len(window := getattr(intervals.recent, name))}
    nets = []
    for place, state in enumerate(scaler.nets):
        settings, net = pack_state(state, f"intervals.net{place}.")
        arrays |= net
        nets.append(settings)
    return {"rows": intervals.rows, "blocks": [block.tag for block in scaler.blocks], "nets": nets}


def unpack(contents: Contents) -> TableModel:
    """Files come from anywhere, so every size and index is checked before anything relies on it."""
    _, settings, arrays = contents
    slots = tuple(Slot(**slot) for slot in settings["slots"])
    targets, columns = (_listed(settings, name, str) for name in ("targets", "columns"))
    classes = _listed(settings, "classes", str | int | float)
    answers = len(classes or targets)
    outputs = len(arrays["middle"])
    _require(len(targets) > 0 and len(classes) != 1, "outputs")
    _require(outputs == answers or (outputs == 1 and len(classes) == 2), "outputs")
    names = {slot.name for slot in slots}
    _require(len(names) == len(slots) and len(set(columns)) == len(columns), "columns")
    _require(not columns or names <= set(columns), "columns")
    middle, spread, prior = (
        checked_array(arrays, name, (answers if name == "prior" else outputs,), np.float64) for name in _ANSWER
    )
    ensembles = []
    for number, packed in enumerate(settings["committees"]):
        blocks = _blocks(packed["blocks"], arrays, f"{number}.")
        members = tuple(_member(each, arrays, f"{number}.net{place}.") for place, each in enumerate(packed["members"]))
        ensemble = Ensemble(blocks, members)
        ensembles.append(ensemble)
        _require(all(block.fits(len(slots)) for block in blocks), "features")
        shapes = {(net.sizes[0], net.sizes[-1]) for net in (member.state.architecture for member in members)}
        _require(shapes == {(ensemble.features, outputs)}, "nets")
    nets = [member.state.architecture for ensemble in ensembles for member in ensemble.members]
    _require(len({net.dtype for net in nets}) <= 1, "nets")
    check_model_cost(function for net in nets for function in net.functions)
    weights = [member.weight for ensemble in ensembles for member in ensemble.members]
    _require(not weights or math.isclose(sum(weights), 1, rel_tol=1e-4), "weights")
    ignored = {name: str(reason) for name, reason in settings["ignored"].items()}
    schema = _schema(settings["schema"], slots)
    never_negative = settings["never_negative"] is True
    model = TableModel(
        slots, tuple(ensembles), targets, classes, middle, spread, prior, columns, ignored, schema, never_negative
    )
    model = replace(model, transform=_transform(settings.get("transform"), arrays, model))
    return replace(
        model,
        threshold=_threshold(settings.get("threshold"), classes),
        budget=FlashBudget(**settings["budget"]) if settings.get("budget") else None,
        period=_period(settings.get("period")),
        background=_background(arrays.get("background"), slots),
        intervals=_intervals(settings["intervals"], arrays, model) if settings.get("intervals") else None,
    )


def _intervals(stored: Any, arrays: Arrays, model: TableModel) -> Intervals:
    targets = len(model.targets)

    def array(name: str, *shape: int) -> Array64:
        return checked_array(arrays, f"intervals.{name}", (*shape, targets), np.float64)

    blocks = _blocks(stored["blocks"], arrays, "intervals.")
    nets = tuple(unpack_state(each, arrays, f"intervals.net{at}.") for at, each in enumerate(stored["nets"]))
    scaler = Scaler(array("centers"), array("deviations"), blocks, nets, model.transform)
    knots = array("knots", len(arrays["intervals.knots"]))
    _require(not model.classes and all(block.fits(len(model.slots) + targets) for block in blocks), "intervals")
    _require(bool(len(knots) and (np.diff(knots, axis=0) > 0).all() and (scaler.deviations > 0).all()), "intervals")
    _require(all(net.architecture == scale_architecture(sum(map(len, blocks)), targets) for net in nets), "intervals")
    rows = checks.whole("the intervals' rows", stored["rows"], 0, 2**53)
    return Intervals(
        scaler,
        knots,
        array("quantiles", len(LEVELS), len(knots)),
        array("limits", 2),
        rows,
        _recent_errors(arrays, targets).as_loaded(begun_by_batches=not rows),
    )


def _recent_errors(arrays: Arrays, targets: int) -> RecentErrors:
    windows = {
        name: checked_array(arrays, key, (len(arrays[key]), 3, targets), np.float64)
        for name in _WINDOWS
        if (key := f"intervals.{name}") in arrays
    }
    _require(all(len(window) <= WINDOW and (window[:, 2] > 0).all() for window in windows.values()), "intervals")
    return replace(RecentErrors.none(targets), **windows)


def _transform(stored: Any, arrays: Arrays, model: TableModel) -> Transform | None:
    if stored is None:
        return None
    parts = [checked_array(arrays, f"transform.{name}", model.middle.shape, np.float64) for name in _TRANSFORM]
    shifts, ceilings, slopes = parts
    _require(not model.classes and shifts.min() >= 0 and ceilings.max() <= HIGHEST_CEILING, "logarithms")
    clock = checks.whole("the trend's column", stored["clock"], 0, len(model.slots) - 1)
    extras = _blocks(stored.get("blocks", ()), arrays, "transform.", _TREND_BLOCKS)
    levels = _blocks(stored.get("levels", ()), arrays, "transform.levels.", _TREND_BLOCKS)
    _require(all(_suits_a_trend(block, model.slots, len(slopes)) for block in extras + levels), "slopes")
    return Transform(shifts, ceilings, slopes, clock, extras, levels)


def _suits_a_trend(block: Block, slots: tuple[Slot, ...], targets: int) -> bool:
    """It must have entries for each target, and read one slot of its own kind."""
    kind = "category" if type(block) is TargetEncoding else "number"
    return (
        block.fits(len(slots))
        and len(block) == targets
        and len(set(block.slots)) == 1
        and slots[block.slots[0]].kind == kind
        and (not isinstance(block, TargetEncoding) or bool((block.first <= block.last).all()))
    )


def _threshold(stored: Any, classes: tuple[Label, ...]) -> Threshold | None:
    if stored is None:
        return None
    return threshold_for(classes, checks.whole("the threshold's place", stored["place"], 0, 1), stored["level"])


def _period(stored: Any) -> Period | None:
    if stored is None:
        return None
    period = Period(stored["column"], float(stored["first"]), float(stored["last"]))
    _require(isinstance(period.column, str) and -FARTHEST_DAY < period.first <= period.last < FARTHEST_DAY, "dates")
    return period


def _background(stored: Any, slots: tuple[Slot, ...]) -> Array64 | None:
    if stored is None:
        return None
    _require(stored.dtype == np.float64 and stored.shape[1:] == (len(slots),), "typical rows")
    _require(0 < len(stored) <= MOST_BACKGROUND and not np.isinf(stored).any(), "typical rows")
    for slot, values in zip(slots, stored.T, strict=True):
        known = values[~np.isnan(values)]
        _require(slot.kind != "category" or bool(np.isin(known, range(len(slot.categories))).all()), "typical rows")
    return np.array(stored)


def _without_input_labels(model: TableModel) -> Schema:
    """The slots hold them."""
    schema = model.full_schema
    inputs = set(model.input_schema.names)
    return replace(schema, columns=tuple(replace(c, labels=()) if c.name in inputs else c for c in schema.columns))


def _schema(stored: object, slots: tuple[Slot, ...]) -> Schema:
    if stored is None:  # format 1 kept none for a model fitted in Python, and there a duration counted in days
        return Schema(tuple(Column(s.name, "number", unit=DAYS_IF_DURATION) for s in slots if s.kind == "number"))
    schema = Schema.from_json(stored)
    makes = {"number": "number", "time": "number", "date": "date", "text": "category"}
    kinds = {column.name: makes[column.kind] for column in schema.columns}
    _require(all(kinds.get(slot.name) == slot.kind for slot in slots), "columns")
    return schema


def _require(holds: bool, part: str) -> None:
    if not holds:
        raise ValueError(f"its {part} do not fit the rest")


def _listed(settings: dict[str, Any], name: str, kind: Any) -> tuple[Any, ...]:
    _require(isinstance(settings[name], list) and all(isinstance(item, kind) for item in settings[name]), name)
    return tuple(settings[name])


def _any_length(arrays: Arrays, name: str, dtype: type) -> Any:
    return checked_array(arrays, name, (arrays[name].size,), dtype)


def _blocks(tags: Sequence[str], arrays: Arrays, prefix: str, kinds: dict[str, Any] = BLOCKS) -> tuple[Block, ...]:
    return tuple(
        kind(*(_any_length(arrays, f"{prefix}block{at}.{part.name}", dtype_of(part)) for part in fields(kind)))
        for at, kind in enumerate(kinds[tag] for tag in tags)
    )


def _member(settings: dict[str, Any], arrays: Arrays, prefix: str) -> Member:
    curves = (_any_length(arrays, prefix + name, np.float64) for name in _CURVES)
    return Member(unpack_state(settings, arrays, prefix), checks.not_negative("weight", settings["weight"]), *curves)
