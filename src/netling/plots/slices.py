"""A model's answers along one or two inputs, while the others stand still."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes

from netling.errors import NetlingError
from netling.plots import canvas
from netling.plots.view import Input, ModelView, Numbers
from netling.plots.words import Key, place_of

MOST_VALUES = 8_000_000  # in a grid
MOST_HELD = 16  # values stated under a picture
MOST_POINTS = 3000


@dataclass(frozen=True, eq=False)
class Slice:
    view: ModelView
    places: Sequence[int]  # the inputs along the axes: across, then up
    steps: Sequence[Numbers]  # their values
    grid: Numbers  # every combination of those as a whole row of inputs, across first
    note: str  # the values of the other inputs

    @classmethod
    def of(
        cls, view: ModelView, count: int, axes: Sequence[Key] | None, at: Mapping[Key, object] | None, cells: int
    ) -> Self:
        """Along `count` inputs. Unless `axes` names them, they are the strongest that `at` does not hold."""
        width = len(view.inputs)
        names = [given.name for given in view.slots or view.inputs]
        pinned = {place_of("Each input in at", key, names): value for key, value in (at or {}).items()}
        row = np.array([given.typical for given in view.inputs], float)
        row[list(pinned)] = [_read(view, place, value) for place, value in pinned.items()]
        if axes is None:
            places = _strongest(view, count, row, [place for place in range(width) if place not in pinned])
        else:
            places = [place_of("Each axis", key, names) for key in ([axes] if np.isscalar(axes) else axes)]
        if len(places) != count or len(set(places) - set(pinned)) != count:
            raise NetlingError(
                f"This picture needs {'two different inputs' if count == 2 else 'one input'} to vary, not held by at. "
                + ("For a model of one input, draw its curve." if width < count else "Name others.")
            )
        if count == 2:  # fewer cells for very many inputs, as each cell is a whole row of them
            cells = max(min(cells, math.isqrt(MOST_VALUES // width)), 8)
        steps = [view.inputs[place].steps(cells) for place in places]
        grid = np.tile(row, (math.prod(map(len, steps)), 1))
        grid[:, places] = np.column_stack([values.ravel() for values in np.meshgrid(*steps)])
        others = [place for place in dict.fromkeys([*pinned, *range(width)]) if place not in places]
        held = [f"{view.inputs[place].name} = {view.inputs[place].spell(row[place])}" for place in others]
        return cls(view, places, steps, grid, _note(held))

    @property
    def axes(self) -> list[Input]:
        return [self.view.inputs[place] for place in self.places]

    def shaped(self, values: Numbers) -> Numbers:
        """From a row for each point of the grid to (up, across, columns)."""
        return values.reshape(*(len(steps) for steps in reversed(self.steps)), -1)

    def cases(self) -> tuple[Numbers, Numbers | None]:
        """Where the cases lie along the axes, and their targets. Of very many, a fixed sample."""
        rows, targets = self.view.rows, self.view.targets
        if rows is None:
            return np.empty((0, len(self.places))), None
        random = np.random.default_rng(0)
        shown = np.flatnonzero(np.isfinite(rows[:, self.places]).all(axis=1))
        if targets is not None:
            shown = shown[np.isfinite(targets[shown]).all(axis=1)]
        if len(shown) > MOST_POINTS:
            shown = np.sort(random.choice(shown, MOST_POINTS, replace=False))
        jitter = np.array([0.3 if given.categories else 0 for given in self.axes])  # or a category's cases coincide
        points = rows[shown][:, self.places] + jitter * random.uniform(-1, 1, (len(shown), len(jitter)))
        return points, None if targets is None else targets[shown]

    def label(self, ax: Axes, upright: str = "", note: bool = True) -> None:
        """Name the axes, and state the other inputs' values."""
        canvas.dress(ax, self.axes[0].name, upright or self.axes[1].name, boxed=not upright)
        for axis, given in zip((ax.xaxis, ax.yaxis), self.axes, strict=False):
            if not given.categories and not given.origin:
                axis.set_major_locator(canvas.round_ticks())
                continue
            days = np.unique(np.ceil(np.linspace(given.low, given.high - 1, 3)))
            ticks = given.steps(0) if given.categories else days
            names = [given.spell(tick) for tick in ticks]
            turned = axis is ax.xaxis and len(names) * (1 + max(map(len, names))) > 40
            axis.set_ticks(ticks, names, rotation=90 if turned else 0, **canvas.LITERAL)
        if note and self.note:
            canvas.caption(ax, self.note)


def _read(view: ModelView, place: int, value: Any) -> float:
    given = view.inputs[place]
    if given.categories:
        return place_of(f"The value of {given.name}", str(value), view.slots[place].categories)
    try:
        if given.origin:
            number = float((np.datetime64(str(value)) - np.datetime64(given.origin)) / np.timedelta64(1, "D"))
        else:
            number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        kind = "date" if given.origin else "number"
        raise NetlingError(f"The value of {given.name} must be a {kind}; found {value!r}.")
    return number


def _strongest(view: ModelView, count: int, row: Numbers, among: list[int]) -> list[int]:
    """The inputs that move the outputs most when each alone runs across its range, numbers before categories."""
    if len(among) <= count:
        return among

    def effect(place: int) -> tuple[bool, float]:
        steps = view.inputs[place].steps(9)
        probes = np.tile(row, (len(steps), 1))
        probes[:, place] = steps
        return not view.inputs[place].categories, float(view.predict(probes).std(axis=0).sum())

    return sorted(sorted(among, key=effect, reverse=True)[:count])


def _note(values: list[str]) -> str:
    if not values:
        return ""
    if len(values) > MOST_HELD:
        values = [*values[:MOST_HELD], f"and {len(values) - MOST_HELD:,} more at typical values"]
    unbroken = [value.replace(" ", "\0") for value in values]
    text = textwrap.fill(f"Held at {', '.join(unbroken)}", 66, break_long_words=False, break_on_hyphens=False)
    return text.replace("\0", " ")
