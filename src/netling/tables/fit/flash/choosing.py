"""Choosing a student by short trials: first its activation and features, then its shape and its weights' bits."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from netling.errors import NetlingError
from netling.tables.fit.flash.students import Blueprint, School, Student

PRICES = ((2, True), (30, True), (0.5, False))  # each with or without ramps
ACTIVATIONS = ("relu", "silu")
SHAPES = ((1, 0.6, 0.6), (1,))
TRIAL_EPOCHS, MOST_EPOCHS = 2, 80
EPOCHS = 10  # after a trial whose error is just negligible
CHEAP_BELOW = 16_000  # bytes of flash; the smaller the net, the more epochs it gets
NEGLIGIBLE = 0.01  # of the teacher's squared error; a student that is so close needs little more effort
ENOUGH = 0.002  # and one that is so close needs none: it can add but a thousandth to the error
STAGES = len(PRICES) + len(ACTIVATIONS) + len(SHAPES)
ROUNDING_HARMS = 1.3  # times the squared error; then half as many weights of 16 bits are tried


def choose(school: School, epochs: int | None, deadline: float, progress: Callable[[float], None]) -> Blueprint:
    tried: dict[object, Student | None] = {}

    def key(blueprint: Blueprint) -> object:
        return school.features_for(blueprint).tobytes(), replace(blueprint, price=0, ramps=False)

    def best() -> Student | None:
        return min(filter(None, tried.values()), key=lambda each: np.nan_to_num(each.error, nan=np.inf), default=None)

    def try_each(blueprints: Iterable[Blueprint]) -> None:
        for blueprint in blueprints:
            if (leader := best()) and (_is_enough(school, leader) or time.monotonic() > deadline):
                return
            if key(blueprint) not in tried:
                tried[key(blueprint)] = school.student(blueprint, _short(epochs))
            progress(min(len(tried) / STAGES, 1))

    def wanting() -> Blueprint | None:
        """The leader's, unless there is too little left to gain."""
        leader = best()
        return leader.blueprint if leader and leader.error > NEGLIGIBLE * school.teacher_error else None

    try_each(Blueprint(*PRICES[0], activation) for activation in ACTIVATIONS)
    if not all(tried.values()):  # with other features there may be room for either
        try_each(Blueprint(price, ramps, activation) for price, ramps in PRICES for activation in ACTIVATIONS)
    elif chosen := wanting():
        try_each(replace(chosen, price=price, ramps=ramps) for price, ramps in PRICES)
    if chosen := wanting():
        try_each(replace(chosen, proportions=shape) for shape in SHAPES)
    while (leader := best()) and not school.fits(leader):  # it must also win at the size that is left to it
        tried[key(leader.blueprint)] = school.student(leader.blueprint, _short(epochs))
    # Where next to nothing fits: ever fewer features, and at last no hidden layer.
    for price in (30, 300, 3000, math.inf):
        if not best():
            try_each(Blueprint(price, False, "relu", shape) for shape in ((1,), ()))
    leader = best()
    if leader is None:
        raise _too_small(school)
    return leader.blueprint


def has_room(school: School, blueprint: Blueprint, epochs: int | None) -> bool:
    """For one that was chosen with another teacher, whose features or code may have been smaller."""
    return _fitting(school, blueprint, _short(epochs)) is not None


def graduate(school: School, blueprint: Blueprint, epochs: int | None, deadline: float) -> Student:
    """Trained in full, and sure to fit."""
    trial = school.student(blueprint, _short(epochs))
    epochs = _epochs_after(trial, school, epochs, deadline) if trial else epochs or EPOCHS
    # `fits` also spares most of the full runs that would turn out too large.
    if trial and school.fits(trial) and _is_enough(school, trial):
        return trial
    student = _fitting(school, blueprint, epochs)
    if student and _rounding_harms(school, student) and time.monotonic() < deadline:
        finer = _fitting(school, replace(blueprint, dtype=np.int16), epochs)
        student = finer if finer and finer.error < student.error else student
    student = student or _fitting(school, Blueprint(math.inf, False, "relu", ()), epochs)
    if student is None:
        raise _too_small(school)
    return student


def _short(epochs: int | None) -> int:
    """The epochs of a trial."""
    return min(TRIAL_EPOCHS, epochs or TRIAL_EPOCHS)


def _epochs_after(trial: Student, school: School, given: int | None, deadline: float) -> int:
    """More for a student that has more to gain or costs less, as far as the time allows."""
    done = trial.model.members[0].state.epochs
    distance = float(np.nan_to_num(trial.error / max(NEGLIGIBLE * school.teacher_error, 1e-30), nan=np.inf))
    wanted = EPOCHS * math.sqrt(distance * max(CHEAP_BELOW / school.flash, 1))
    affordable = done * (deadline - time.monotonic()) / max(trial.seconds, 1e-3)
    return int(max(done, min(affordable, given or min(wanted, MOST_EPOCHS))))


def _is_enough(school: School, student: Student) -> bool:
    return student.error < ENOUGH * school.teacher_error


def _rounding_harms(school: School, student: Student) -> bool:
    return student.error > ROUNDING_HARMS * student.unrounded_error + NEGLIGIBLE * school.teacher_error


def _fitting(school: School, blueprint: Blueprint, epochs: int) -> Student | None:
    while (student := school.student(blueprint, epochs)) and not school.fits(student):
        pass
    return student


def _too_small(school: School) -> NetlingError:
    least = math.ceil(school.least_flash / 100) * 100
    return NetlingError(f"No model of this table fits in {school.flash:,} bytes of flash. Allow at least {least:,}.")
