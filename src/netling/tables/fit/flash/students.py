"""Small nets that learn a teacher's answers, each as large as its features leave room for."""

import itertools
import math
import time
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from netling.core.architecture import Array, Array64
from netling.core.cases import Cases
from netling.core.scaling import fold_inputs
from netling.core.state import State
from netling.engine import input_jacobian, predictor
from netling.export import flash_needed
from netling.tables.columns.slots import read_slots, standardize
from netling.tables.examples import Examples, Indices
from netling.tables.features.blocks import Ramps
from netling.tables.fit.bags import whiten
from netling.tables.fit.flash.features import (
    MOST_RANKED,
    FeatureRanking,
    candidate_blocks,
    feature_bytes,
    only,
    used_slots,
    with_only_used_slots,
)
from netling.tables.fit.flash.lessons import made_up_rows
from netling.tables.fit.flash.rounding import rounded
from netling.tables.fit.recipe import MemberKind, Recipe
from netling.tables.fit.targets import Targets, net_targets
from netling.tables.fit.transforming import transformed
from netling.tables.members import Ensemble, Member, make_features
from netling.tables.model import TableModel
from netling.training.loop import train_through

MOST_REAL = 20_000  # rows; of more, a sample is taken
LESSONS, LESSONS_PER_BYTE = (40_000, 80_000), 5  # made-up rows, and more of them for larger nets
MOST_CELLS, LESSONS_A_SECOND, FEWEST_LESSONS = 10_000_000, 20_000, 2000  # but fewer for wide tables or little time
EXAMS = 5000  # further ones, to compare students on
SAMPLE = 10_000  # of the lessons, that place ramps and rank features
SCOUT, SCOUT_EPOCHS = (32, 32), 4  # the net whose slopes rank the features
RATE, DECAY = 0.01, 0.01
MOST_NET_BYTES = 40_000  # more would gain next to nothing
TIGHT, SPARE = 4000, 0.05  # this share of the room beyond so many bytes is left, as finer curves may yet need it
FEATURE_SHARE = 0.7  # of the flash, at most, for the features and their weights
SLOT_BYTES, IDLE_SHARE = 12, 0.05  # slots that no feature reads stay, while they take less of the flash than this


@dataclass(frozen=True)
class Blueprint:
    """What is chosen about a student. The budget then settles its size."""

    price: float  # of a byte: a feature stays if it saves so many times the scout's error for each budget's worth
    ramps: bool
    activation: str
    proportions: tuple[float, ...] = (1, 1)  # of the hidden layers
    dtype: type = np.int8


@dataclass(frozen=True, eq=False)
class Student:
    blueprint: Blueprint
    model: TableModel
    error: float  # the mean squared distance from the teacher, in the net's units
    unrounded_error: float
    seconds: float  # that it took to train


class Course(NamedTuple):
    """Some of the features, made ready for training."""

    places: Indices
    features: Array  # as they are, with the exams last
    lessons: Array  # centred and whitened, which a trained net's first layer takes back
    centers: Array
    whitening: Array | None

    @classmethod
    def of(cls, candidates: Array, places: Indices) -> Course:
        features = np.take(candidates, places, axis=1)
        centers = features[:-EXAMS].mean(axis=0, dtype=np.float64).astype(np.float32)
        lessons = features[:-EXAMS] - centers
        # A number's ramps rise together. Whitened, they are learned in a third of the epochs.
        whitening = whiten(lessons, len(lessons)) if len(places) <= MOST_RANKED else None
        return cls(places, features, lessons, centers, whitening)


class School:
    """A teacher's answers on made-up rows, with every feature that a student might want."""

    def __init__(
        self, teacher: TableModel, examples: Examples, recipe: Recipe, flash: int, optimism: float = 1
    ) -> None:
        """On new rows, the teacher's squared error is `optimism` times that on its own."""
        self._teacher = teacher
        self._recipe = recipe
        self.flash = flash
        slots = teacher.slots
        random = np.random.default_rng(recipe.seed)
        if teacher.transform:  # a student learns on its teacher's scale, and carries on the same trend
            examples = transformed(examples, slots, teacher.transform)
        self._targets = Targets.of(examples)
        if len(examples) > MOST_REAL:
            examples = examples.take(np.sort(random.choice(len(examples), MOST_REAL, replace=False)))
        real = read_slots(slots, examples.inputs)
        taught = self._teach(real)
        misses = taught - net_targets(self._targets, examples.answers)
        self.teacher_error = optimism * float(np.square(misses).sum(axis=1).mean())

        lessons = min(
            np.clip(LESSONS_PER_BYTE * flash, *LESSONS),
            MOST_CELLS / (len(slots) + len(self._targets.middle)),
            LESSONS_A_SECOND * (recipe.time_limit or math.inf),
        )
        rows = made_up_rows(slots, real, examples.weights, max(int(lessons), FEWEST_LESSONS) + EXAMS, random)
        # Far from the real rows a teacher may answer wildly, and those few answers must not take all the effort.
        margin = np.ptp(taught, axis=0)
        self._answers = self._teach(rows).clip(taught.min(axis=0) - margin, taught.max(axis=0) + margin)
        self._blocks = candidate_blocks(slots, rows[:SAMPLE], self._answers[:SAMPLE], self._teach, flash)
        with np.errstate(over="ignore"):
            self._features = make_features(self._blocks, *standardize(slots, rows))
        self._costs = feature_bytes(self._blocks) + math.sqrt(flash) / 2.5  # which is about the first layer's width
        self._rankings: dict[bool, tuple[Indices, Array64]] = {}
        self._overheads: dict[tuple[bytes, str, type], int] = {}
        self._students: dict[tuple[Blueprint, tuple[int, ...], int], Student] = {}
        self._needed: dict[Student, int] = {}
        self._latest: Course | None = None

    def _teach(self, rows: Array64) -> Array:
        answers = self._teacher.answer(rows, self._recipe.threads)
        if self._targets.classes:
            return answers[:, -len(self._targets.middle) :].astype(np.float32)
        if transform := self._teacher.transform:
            answers = transform.apply(
                answers, transform.trend(rows, *standardize(self._teacher.slots, rows, "float64"))
            )
        return net_targets(self._targets, answers)

    def _ranked(self, ramps: bool) -> tuple[Indices, Array64]:
        """The features from the best down, and each one's worth as a `Blueprint.price`."""
        if ramps not in self._rankings:
            allowed = [ramps or not isinstance(block, Ramps) for block in self._blocks]
            places = np.flatnonzero(np.repeat(allowed, list(map(len, self._blocks))))
            course = self._course(places)
            features = course.features
            scout = self._train(course, SCOUT, "silu", min(SCOUT_EPOCHS, self._recipe.epochs or SCOUT_EPOCHS)).state
            some = features[: 50 + 1000 // len(self._targets.middle)]
            slopes = input_jacobian(scout.architecture, scout.parameters, some)
            ranking = FeatureRanking.of(features[:SAMPLE], slopes, self._costs[places])
            usual_price = (self._error(scout, features) + 1e-12) / self.flash
            self._rankings[ramps] = places[ranking.order], ranking.worth / usual_price
        return self._rankings[ramps]

    def features_for(self, blueprint: Blueprint) -> Indices:
        order, worth = self._ranked(blueprint.ramps)
        is_kept = (worth > blueprint.price) & (self._costs[order].cumsum() < FEATURE_SHARE * self.flash)
        return np.sort(order[: max(int(is_kept.sum()), 1)])

    def student(self, blueprint: Blueprint, epochs: int) -> Student | None:
        """None if there is no room for such a net. Its size is that of an estimate, which `fits` corrects."""
        kept = self.features_for(blueprint)
        course = self._course(kept)
        features = course.features
        key = self._overhead_key(blueprint)
        if key not in self._overheads:
            # Any net shows what the rest takes, if it is large enough to be stored in the same way.
            small = (max(8, 64 // len(kept)),) * len(blueprint.proportions)
            state = self._train(course._replace(lessons=course.lessons[:1000]), small, blueprint.activation, 2).state
            model = self._model(kept, Member(rounded(state, features[:500], blueprint.dtype), 1.0))
            # Its weights are mere chance, and on a sharp ramp or a date's waves they would call for doubles.
            needed = flash_needed(model, self.flash, doubles=False)
            self._overheads[key] = needed - _net_bytes(_sizes(model), blueprint.dtype)
        room = min(self.flash - self._overheads[key], MOST_NET_BYTES)
        hidden = _widest(blueprint, len(kept), len(self._targets.middle), room - max(room - TIGHT, 0) * SPARE)
        if hidden is None:
            return None
        if (blueprint, hidden, epochs) not in self._students:
            began = time.monotonic()
            member = self._train(course, hidden, blueprint.activation, epochs)
            whole = rounded(member.state, features[:EXAMS], blueprint.dtype)
            model = self._model(kept, replace(member, state=whole))
            errors = self._error(whole, features), self._error(member.state, features)
            self._students[blueprint, hidden, epochs] = Student(blueprint, model, *errors, time.monotonic() - began)
        return self._students[blueprint, hidden, epochs]

    def fits(self, student: Student) -> bool:
        """Whether its headers really do. If not, the next such student is smaller."""
        blueprint = student.blueprint
        key = self._overhead_key(blueprint)
        if student not in self._needed:
            self._needed[student] = flash_needed(student.model, self.flash)
        excess = self._needed[student] - self.flash
        if excess > 0:
            self._overheads[key] = self.flash + excess - _net_bytes(_sizes(student.model), blueprint.dtype)
        return excess <= 0

    def _overhead_key(self, blueprint: Blueprint) -> tuple[bytes, str, type]:
        """All that the flash besides the net's weights depends on."""
        return self.features_for(blueprint).tobytes(), blueprint.activation, blueprint.dtype

    @property
    def least_flash(self) -> int:
        """About what the smallest student so far would need."""
        return min(self._overheads.values()) + _net_bytes((1, len(self._targets.middle)), np.int8) + 50

    def _model(self, kept: Indices, member: Member) -> TableModel:
        teacher = self._teacher
        ensemble = Ensemble(only(self._blocks, kept), (member,))
        model = self._targets.model(teacher.slots, (ensemble,), transform=teacher.transform)
        model = replace(model, never_negative=teacher.never_negative)
        idle = len(model.slots) - len(used_slots(model))
        return with_only_used_slots(model) if idle * SLOT_BYTES > IDLE_SHARE * self.flash else model

    def _course(self, places: Indices) -> Course:
        """Trials mostly follow one with the same features."""
        if self._latest is None or not np.array_equal(self._latest.places, places):
            self._latest = Course.of(self._features, places)
        return self._latest

    def _train(self, course: Course, hidden: tuple[int, ...], activation: str, epochs: int) -> Member:
        kind = MemberKind(hidden, activation, rate=RATE, decay=DECAY)
        architecture = self._targets.architecture(len(course.places), hidden, activation)
        state = kind.start(architecture, self._recipe.seed)
        cases = Cases(course.lessons, self._answers[: len(course.lessons)])
        history = train_through(state, cases, kind.plan(len(cases), epochs), self._recipe.threads)
        if course.whitening is not None:
            first = architecture.split(state.parameters)[0][0]
            first[:] = course.whitening @ first
        folded = State(architecture, fold_inputs(architecture, state.parameters, course.centers), state.seed, epochs)
        return Member(folded, 1.0, history.losses)

    def _error(self, state: State, features: Array) -> float:
        outputs = predictor(state.architecture)(state.parameters, features[-EXAMS:], 1)[0]
        return float(np.square(outputs - self._answers[-EXAMS:], dtype=np.float64).sum(axis=1).mean())


def _sizes(model: TableModel) -> tuple[int, ...]:
    return model.members[0].state.architecture.sizes


def _net_bytes(sizes: tuple[int, ...], dtype: type) -> int:
    """Each unit has its weights and a shift of that type, and a bias of four bytes."""
    return sum(((inputs + 1) * np.dtype(dtype).itemsize + 4) * units for inputs, units in itertools.pairwise(sizes))


def _widest(blueprint: Blueprint, features: int, outputs: int, room: float) -> tuple[int, ...] | None:
    shapes = (tuple(max(round(width * share), 2) for share in blueprint.proportions) for width in range(300, 1, -1))
    return next((each for each in shapes if _net_bytes((features, *each, outputs), blueprint.dtype) <= room), None)
