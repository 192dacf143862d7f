"""The cases that a page trains and tests on, and the way back from a net to the user's own units."""

import itertools
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from netling.core import checks
from netling.core.architecture import Array, Array64
from netling.core.model import Label, Slot
from netling.errors import NetlingError, one_of
from netling.network import Network
from netling.playground import limits
from netling.tables.columns.slots import standardize
from netling.tables.examples import Indices
from netling.tables.features.blocks import Block, Plain, Products, Waves, feature_names
from netling.tables.features.encoding import numeric_places, plain_blocks
from netling.tables.fit.splitting import NEVER
from netling.tables.fit.targets import Targets, net_targets
from netling.tables.members import Ensemble, Member, make_features
from netling.tables.model import TableModel

EXTRAS = ("squares", "products", "sines")
FOLDS = 10  # the test rows are the first folds, and part of the next
CATEGORY_INPUTS = 64  # shared among the columns of categories, for their commonest values
MOST_NOISE, MOST_TEST = 1.0, 0.9
FARTHEST_POINT = 100  # in the units that the net sees


def share(name: str, value: object, most: float) -> float:
    if (number := checks.not_negative(name, value)) > most:
        raise NetlingError(f"{name} must be from 0 to {most:g}; found {number:g}.")
    return number


@dataclass(frozen=True, eq=False)
class Holdout:
    """Which of a data set's rows are tested on. A larger share takes the same ones, and more."""

    spare: Indices  # the rows that may be taken, in that order
    rows: int

    @classmethod
    def of(cls, folds: Indices, classes: NDArray[Any] | None) -> Self:
        """From each row's fold and, if there are any, its class."""
        spare = np.argsort(folds, kind="stable")[(folds == NEVER).sum() :]
        if classes is not None:  # however large the test's share, each class keeps a row to learn from
            _, from_the_end = np.unique(classes[spare[::-1]], return_index=True)
            spare = np.delete(spare, len(spare) - 1 - from_the_end)
        return cls(spare, len(folds))

    def order(self, test: float) -> tuple[Indices, int]:
        """All rows with those to train on first, and how many those are."""
        count = min(round(share("test", test, MOST_TEST) * self.rows), self.rows - 1)
        held = np.isin(np.arange(self.rows), self.spare[:count])
        return np.argsort(held, kind="stable"), int((~held).sum())


@dataclass(frozen=True, eq=False)
class Data:
    """`X` and `y` are ready for `Network.train`, and `model(net)` takes the raw values.

    The rows come in this order: training rows, points added to them, test rows.
    """

    slots: tuple[Slot, ...]
    blocks: tuple[Block, ...]
    targets: Targets
    rows: Array64  # raw, (rows, slots)
    answers: Array64  # each row's class number or amount
    training: int  # rows, with the added ones
    holdout: Holdout
    test: float = 0.0  # the share that was asked for
    added: int = 0
    noise: float = 0.0  # the scatter of an amount, where it is known
    notes: tuple[str, ...] = ()
    of_file: dict[str, Any] = field(default_factory=dict)  # what a model keeps of how its table was read

    @cached_property
    def inputs(self) -> Array:
        return self.features(self.rows)

    @cached_property
    def outputs(self) -> Array:
        """Those that the net should give: one column for an amount or two classes, and else one for each class."""
        return net_targets(self.targets, self.answers if self.classes else self.answers[:, None])

    @property
    def X(self) -> Array:
        return self.inputs[: self.training]

    @property
    def y(self) -> Array:
        return self.outputs[: self.training]

    @property
    def X_test(self) -> Array:
        return self.inputs[self.training :]

    @property
    def y_test(self) -> Array:
        return self.outputs[self.training :]

    @property
    def names(self) -> list[str]:
        """Of the columns of `X`."""
        return feature_names(self.blocks, self.slots)

    @property
    def output(self) -> str:
        """The output activation that suits `y`."""
        return self.targets.output

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.targets.classes

    @property
    def original(self) -> NDArray[np.intp]:
        """The rows that are not added points."""
        return np.delete(np.arange(len(self.rows)), slice(self.training - self.added, self.training))

    @property
    def takes_points(self) -> bool:
        """Whether a place on a plot says all there is to say about a case's inputs."""
        return len(self.slots) <= 2 and all(slot.kind == "number" for slot in self.slots)

    def features(self, rows: Array64) -> Array:
        return make_features(self.blocks, *standardize(self.slots, rows))

    def model(self, net: Network) -> Network | TableModel:
        """The net with all that it needs to take raw values, which for a plain built-in task is nothing."""
        if not self.of_file and [type(block) for block in self.blocks] == [Plain]:
            return net
        return self.targets.model(self.slots, (Ensemble(self.blocks, (Member(net.state, 1.0),)),), **self.of_file)

    def with_test(self, test: float) -> Self:
        """The same rows split anew, without added points. Each gives the net the same inputs as before."""
        unsplit = self.original[np.argsort(self.holdout.order(self.test)[0])]
        order, training = self.holdout.order(test)
        rows = unsplit[order]
        return replace(self, rows=self.rows[rows], answers=self.answers[rows], training=training, test=test, added=0)

    def with_points(self, points: Sequence[Sequence[float]]) -> Self:
        """With further training cases: each one's inputs, then its class number or amount."""
        if not len(points):
            return self
        if len(points) > limits.ADDED_POINTS:
            raise NetlingError(f"Up to {limits.ADDED_POINTS} points can be added. For more, put them in a file.")
        if not self.takes_points or any(len(point) != len(self.slots) + 1 for point in points):
            raise NetlingError("An added point needs one or two numeric inputs and a target. Clear the points.")
        new = np.array(points, float)
        at = self.training
        rows = np.concatenate([self.rows[:at], new[:, :-1], self.rows[at:]])
        answers = np.insert(self.answers, at, new[:, -1])
        grown = replace(self, rows=rows, answers=answers, training=at + len(new), added=self.added + len(new))
        known = not self.classes or np.isin(new[:, -1], range(len(self.classes))).all()
        with np.errstate(over="ignore"):
            seen = np.hstack([standardize(self.slots, new[:, :-1])[0], grown.y[at:]])
        if not (known and np.isfinite(new).all() and np.abs(seen).max() <= FARTHEST_POINT):
            raise NetlingError("An added point lies far outside the data, or has an unknown class. Clear the points.")
        return grown


def without_columns(data: Data, reasons: dict[str, str]) -> Data:
    """A table's data without some of its slots, each with the reason. Its blocks are yet to be chosen."""
    kept = [place for place, slot in enumerate(data.slots) if slot.name not in reasons]
    if not kept:
        raise NetlingError(f"No column is left to predict {data.targets.names[0]!r} from. Keep one whose values vary.")
    slots = tuple(data.slots[place] for place in kept)
    names = tuple(slot.name for slot in slots)
    of_file = {
        "columns": names,
        "ignored": data.of_file["ignored"] | reasons,
        "schema": data.of_file["schema"].narrow([*names, *data.targets.names]),
    }
    return replace(data, slots=slots, blocks=(), rows=data.rows[:, kept], of_file=of_file)


def own_blocks(data: Data) -> list[Block]:
    """What the net sees without extra features. A built-in task is seen as it is."""
    if not data.of_file:
        return [Plain(np.arange(len(data.slots)))]
    return plain_blocks(data.slots, *standardize(data.slots, data.rows[: data.training]), room=CATEGORY_INPUTS)


def with_features(data: Data, extras: Collection[str], frequency: int = 1) -> Data:
    own = own_blocks(data)
    _check_count(own, "Keep fewer columns, or use netling train.")
    numbers = np.array(numeric_places(data.slots), int)
    ones = np.ones(len(numbers), np.float32)
    on_offer = {
        "squares": Products(numbers, numbers),
        "products": Products(*np.array(list(itertools.combinations(numbers, 2))).reshape(-1, 2).T),
        "sines": Waves(numbers, ones * (2 * math.pi / frequency), 0 * ones),
    }
    blocks = [*own, *(on_offer[one_of("Each extra feature", name, EXTRAS)] for name in extras)]
    _check_count(blocks, "Turn off an extra feature, or leave out some columns.")
    return replace(data, blocks=tuple(block for block in blocks if len(block)))


def _check_count(blocks: Sequence[Block], remedy: str) -> None:
    if (count := sum(map(len, blocks))) > limits.FEATURES:
        raise NetlingError(f"The net would need {count:,} inputs; the playground takes {limits.FEATURES}. {remedy}")
