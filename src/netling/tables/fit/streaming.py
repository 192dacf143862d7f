"""Training a table model on, one batch of rows at a time."""

import copy
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array64
from netling.core.cases import Cases
from netling.core.embedding import embed
from netling.core.model import Slot
from netling.core.optimizers import Adam, LevenbergMarquardt
from netling.core.plan import Plan
from netling.core.state import Damping, State
from netling.core.storage import checked_array
from netling.errors import NetlingError
from netling.tables.columns.slots import decimals_of, kind_of, read_slot, read_slots, standardize, survey
from netling.tables.examples import Examples
from netling.tables.features import encoding
from netling.tables.features.blocks import OneHot, TargetEncoding
from netling.tables.fit.following import first_intervals, followed
from netling.tables.fit.recipe import MemberKind, Recipe
from netling.tables.fit.targets import Targets, ideal_answers, net_targets
from netling.tables.fit.transforming import transformed
from netling.tables.members import Ensemble, Member, make_features
from netling.tables.model import TableModel
from netling.training.loop import train_through

BATCH = 32
YEAR = 365.25  # the scale of dates, which must stay put as their waves are measured in it
FRESH_RATE, SETTLED_RATE = 0.005, 0.0005  # a model that `fit` has finished should only be nudged
SETTLED_DAMPING = 100.0  # the same for the precise kind
DOUBT_HALVES = 2000  # with so many more rows, the class shares give up half of their part of the answer
MOST_CATEGORIES = 256  # of a column, up to which new ones are taken in


@dataclass(frozen=True)
class Moments:
    """Running weights, means and variances of some columns that may have gaps."""

    weight: Array64 | float = 0.0
    mean: Array64 | float = 0.0
    squares: Array64 | float = 0.0  # summed around the mean

    def add(self, rows: Array64, weights: Array64 | None) -> Moments:
        present = ~np.isnan(rows) * (1.0 if weights is None else weights[:, None])
        weight = self.weight + present.sum(axis=0)
        rows = np.nan_to_num(rows)
        mean = self.mean + (present * (rows - self.mean)).sum(axis=0) / np.where(weight > 0, weight, 1)
        squares = self.squares + self.weight * (mean - self.mean) ** 2 + (present * (rows - mean) ** 2).sum(axis=0)
        return Moments(weight, mean, squares)

    def scales(self) -> tuple[Array64, Array64]:
        """Means and standard deviations. Where nothing has varied yet, the mean's size stands in."""
        deviation = np.sqrt(self.squares / np.where(np.asarray(self.weight) > 0, self.weight, 1))
        size = np.abs(self.mean)
        return np.asarray(self.mean), np.where(deviation > 1e-12 * size, deviation, np.where(size > 0, size, 1))


@dataclass(frozen=True)
class Stream:
    """The scaling of a model that began with a batch follows all the rows seen, as one batch may say little."""

    inputs: Moments = Moments()
    answers: Moments = Moments()

    def to_json(self) -> list[Any]:
        return [np.array(astuple(moments)).tolist() for moments in (self.inputs, self.answers)]

    @classmethod
    def from_json(cls, parts: list[Any], model: TableModel) -> Stream:
        arrays = {"inputs": np.array(parts[0], float), "answers": np.array(parts[1], float)}
        widths = {"inputs": len(model.slots), "answers": len(model.prior)}
        return cls(*(Moments(*checked_array(arrays, name, (3, width), np.float64)) for name, width in widths.items()))


def learn_batch(
    model: TableModel | None, stream: Stream | None, examples: Examples, recipe: Recipe
) -> tuple[TableModel, Stream | None]:
    """One more epoch on these rows. The given model stays as it was."""
    if examples.classes and (examples.answers < 0).any():
        raise NetlingError(f"y has a label that is not among the classes {examples.classes}. Declare all at the start.")
    begins = model is None or not model.ensembles
    if model is None or begins:
        model, stream = _begin(examples, recipe), Stream()
    if not model.classes and examples.answers.shape[1] != len(model.targets):
        raise NetlingError(f"This model predicts {len(model.targets)} targets, but y has {examples.answers.shape[1]}.")
    # A column that has held nothing but gaps has no kind and no range yet.
    empty = np.resize(stream.inputs.weight if stream else 1, len(model.slots)) == 0
    model = _with_new_categories(model, examples, empty)
    rows = read_slots(model.slots, examples.inputs)
    model = _with_wider_ranges(model, rows, empty)
    if stream:
        for slot in model.slots:
            size = max(abs(slot.low), abs(slot.high))
            if size and not 1e-150 < size < 1e150:  # its running squares would vanish or overflow
                raise NetlingError(f"partial_fit cannot scale values of the size {size:.0e}. Rescale {slot.name!r}.")
    if model.intervals:
        model = replace(model, intervals=followed(model.intervals, model, examples, rows))
    elif begins and not model.classes:
        model = replace(model, intervals=first_intervals(model, examples))
    if stream:
        answers = ideal_answers(examples)
        stream = Stream(stream.inputs.add(rows, None), stream.answers.add(answers, examples.weights))
        model = _rescaled(model, stream)
    with np.errstate(over="ignore"):
        values, absent = standardize(model.slots, rows, model.dtype)
    learned = transformed(examples, model.slots, model.transform) if model.transform else examples
    targets = net_targets(model, learned.answers, model.dtype)
    weights = None if examples.weights is None else examples.weights.astype(model.dtype)
    plan = Plan(Adam(FRESH_RATE if stream else SETTLED_RATE), 1, BATCH, weight_decay=0.01)
    ensembles = []
    for ensemble in model.ensembles:
        cases = Cases(make_features(ensemble.blocks, values, absent), targets, weights)
        members = tuple(_trained(member, cases, plan, recipe.threads) for member in ensemble.members)
        ensembles.append(Ensemble(ensemble.blocks, members))
    never_negative = model.never_negative and bool(examples.answers.min() >= 0)
    model = replace(model, ensembles=tuple(ensembles), never_negative=never_negative, is_passing=True)
    return _more_trusted(model, len(examples)) if model.classes else model, stream


def _more_trusted(model: TableModel, rows: int) -> TableModel:
    """After a fit on a few rows the class shares keep much of the answer, which no training of the nets could undo."""
    left = 0.5 ** (rows / DOUBT_HALVES)
    return replace(model, middle=left * model.middle, spread=1 - left * (1 - model.spread))


def _trained(member: Member, cases: Cases, plan: Plan, threads: int | None) -> Member:
    state = copy.deepcopy(member.state)
    # Adam's steps do not shrink with the error, and would spoil a precise fit.
    if state.architecture.dtype == "float64":
        plan = Plan(LevenbergMarquardt(), 1)
        state.optimizer_state = Damping(SETTLED_DAMPING / len(cases))
    history = train_through(state, cases, plan, threads)
    return replace(member, state=state, losses=np.append(member.losses, history.losses))


def _begin(examples: Examples, recipe: Recipe) -> TableModel:
    """One plain net on every column: one that is constant in this batch may vary in the next."""
    slots = tuple(
        replace(slot, center=0.0, scale=YEAR)
        if slot.kind == "date"
        else replace(slot, categories=slot.categories[:MOST_CATEGORIES])
        for slot in survey(examples.inputs)
    )
    blocks = tuple(encoding.plain_blocks(slots, None, np.ones((1, len(slots)), np.float32)))
    kind = MemberKind((64, 64) if recipe.hidden is None else tuple(recipe.hidden), recipe.activation)
    targets = Targets.of(examples)
    state = kind.start(targets.architecture(sum(map(len, blocks)), kind.hidden, kind.activation), recipe.seed)
    return targets.model(slots, (Ensemble(blocks, (Member(state, 1.0),)),), columns=tuple(examples.inputs.columns))


def _with_wider_ranges(model: TableModel, rows: Array64, empty: NDArray[np.bool_]) -> TableModel:
    ends = np.where(empty, np.nan, np.transpose([(slot.low, slot.high) for slot in model.slots]))
    lows, highs = (np.nan_to_num(end.reduce(np.vstack([ends, rows]))).tolist() for end in (np.fmin, np.fmax))
    slots = [replace(slot, low=low, high=high) for slot, low, high in zip(model.slots, lows, highs, strict=True)]
    for at, slot in enumerate(slots):
        if slot.decimals is not None and (decimals := decimals_of(rows[:, at])) > slot.decimals:
            slots[at] = replace(slot, decimals=decimals)
    return replace(model, slots=tuple(slots))


def _rescaled(model: TableModel, stream: Stream) -> TableModel:
    slots = tuple(
        slot if slot.kind != "number" else replace(slot, center=float(center), scale=float(scale))
        for slot, center, scale in zip(model.slots, *stream.inputs.scales(), strict=True)
    )
    prior, spread = stream.answers.scales()
    model = replace(model, slots=slots, prior=prior)
    return model if model.classes else replace(model, middle=prior, spread=spread)


def _with_new_categories(model: TableModel, examples: Examples, empty: NDArray[np.bool_]) -> TableModel:
    """Each category that the nets cannot see yet gets a feature. Its weights start at 0, so no answer jumps."""
    blocks = model.ensembles[0].blocks
    one_hot = {
        pair for block in blocks if isinstance(block, OneHot) for pair in zip(block.slots, block.category, strict=True)
    }
    target_encoded = {at for block in blocks if isinstance(block, TargetEncoding) for at in block.slots}
    slots = []
    added = []
    for at, slot in enumerate(model.slots):
        column = examples.inputs.get_column(slot.name).alias("")
        if empty[at] and kind_of(column) == "category":
            slot = Slot(slot.name, "category", categories=slot.categories)
        if slot.kind == "category":
            first = len(slot.categories) if at in target_encoded else 0
            seen = column.filter(np.isnan(read_slot(slot, column))).drop_nulls().unique(maintain_order=True)
            categories = tuple(dict.fromkeys([*slot.categories, *seen]))[: max(MOST_CATEGORIES, len(slot.categories))]
            wanted = range(first, min(len(categories), MOST_CATEGORIES))
            added += [(at, category) for category in wanted if (at, category) not in one_hot]
            slot = replace(slot, categories=categories)
        slots.append(slot)
    if not added:
        return model
    block = OneHot(*np.array(added).T)
    ensembles = (
        Ensemble((*ensemble.blocks, block), tuple(_widened(member, len(block)) for member in ensemble.members))
        for ensemble in model.ensembles
    )
    return replace(model, slots=tuple(slots), ensembles=tuple(ensembles))


def _widened(member: Member, inputs: int) -> Member:
    state = member.state
    first, *rest = state.architecture.sizes
    architecture = replace(state.architecture, sizes=(first + inputs, *rest))
    parameters = np.zeros(architecture.parameter_count, architecture.dtype)
    embed(state.architecture, state.parameters, architecture, parameters)
    return replace(member, state=State(architecture, parameters, state.seed, state.epochs))
