"""Choosing a student by short trials: first its features and activation, then its shape and its weights' bits."""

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
TRIAL_EPOCHS, EPOCHS = 6, (20, 80)
NEGLIGIBLE = 0.01  # of the teacher's squared error; a student that is so close needs little more effort
ENOUGH = 0.002  # and one that is so close needs none: it can add but a thousandth to the error
STAGES = len(PRICES) * len(ACTIVATIONS) + len(SHAPES) + 1
ROUNDING_HARMS = 1.3  # times the squared error; then half as many weights of 16 bits are tried


def choose(school: School, epochs: int | None, deadline: float, progress: Callable[[float], None]) -> Blueprint:
    tried: dict[object, Student | None] = {}

    def best() -> Student | None:
        return min(filter(None, tried.values()), key=lambda each: np.nan_to_num(each.error, nan=np.inf), default=None)

    def try_each(blueprints: Iterable[Blueprint]) -> None:
        for blueprint in blueprints:
            if (leader := best()) and (_is_enough(school, leader) or time.monotonic() > deadline):
                return
            key = school.features_for(blueprint).tobytes(), replace(blueprint, price=0, ramps=False)
            if key not in tried:
                tried[key] = school.student(blueprint, min(TRIAL_EPOCHS, epochs or TRIAL_EPOCHS))
            progress(min(len(tried) / STAGES, 1))

    try_each(Blueprint(price, ramps, activation) for price, ramps in PRICES for activation in ACTIVATIONS)
    if (leader := best()) and leader.error > NEGLIGIBLE * school.teacher_error:
        try_each(replace(leader.blueprint, proportions=shape) for shape in SHAPES)
    # Where next to nothing fits: ever fewer features, and at last no hidden layer.
    for price in (30, 300, 3000, math.inf):
        if not best():
            try_each(Blueprint(price, False, "relu", shape) for shape in ((1,), ()))
    leader = best()
    if leader is None:
        raise _too_small(school)
    return leader.blueprint


def graduate(school: School, blueprint: Blueprint, epochs: int | None, deadline: float) -> Student:
    """Trained in full, and sure to fit."""
    began = time.monotonic()
    trial_epochs = min(TRIAL_EPOCHS, epochs or TRIAL_EPOCHS)
    trial = school.student(blueprint, trial_epochs)
    now = time.monotonic()
    is_close = trial is not None and trial.error < NEGLIGIBLE * school.teacher_error
    affordable = trial_epochs * (deadline - now) / max(now - began, 1e-3)
    epochs = int(np.clip(affordable, trial_epochs, epochs or EPOCHS[0 if is_close else 1]))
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
