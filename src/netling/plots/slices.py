"""A model's answers along one or two inputs, while the others stand still."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from matplotlib.axes import Axes

from netling.errors import NetlingError
from netling.plots import canvas
from netling.plots.subject import Input, Key, Numbers, Subject

MOST_HELD = 16  # values stated under a picture
MOST_POINTS = 3000


@dataclass(frozen=True, eq=False)
class Slice:
    subject: Subject
    places: Sequence[int]  # the inputs along the axes: across, then up
    steps: Sequence[Numbers]  # their values
    grid: Numbers  # every combination of those as a whole row of inputs, across first
    note: str  # the values of the other inputs

    @classmethod
    def of(
        cls, subject: Subject, count: int, axes: Sequence[Key] | None, at: Mapping[Key, object] | None, cells: int
    ) -> Self:
        """Along `count` inputs. Unless `axes` names them, they are the strongest that `at` does not hold."""
        row, width = subject.held(at), len(subject.inputs)
        pinned = [subject.place("Each input in at", key) for key in at or {}]
        if axes is None:
            places = subject.strongest(count, row, [place for place in range(width) if place not in pinned])
        else:
            places = [subject.place("Each axis", key) for key in ([axes] if isinstance(axes, str | int) else axes)]
        if len(places) != count or len(set(places) - set(pinned)) != count:
            raise NetlingError(
                f"This picture needs {'two different inputs' if count == 2 else 'one input'} to vary, not held by at. "
                + ("For a model of one input, draw its curve." if width < count else "Name others.")
            )
        steps = [subject.inputs[place].steps(cells) for place in places]
        grid = np.tile(row, (int(np.prod([len(values) for values in steps])), 1))
        grid[:, places] = np.column_stack([values.ravel() for values in np.meshgrid(*steps)])
        others = [place for place in dict.fromkeys([*pinned, *range(width)]) if place not in places]
        held = [f"{subject.inputs[place].name} = {subject.inputs[place].spell(row[place])}" for place in others]
        return cls(subject, places, steps, grid, _note(held))

    @property
    def axes(self) -> list[Input]:
        return [self.subject.inputs[place] for place in self.places]

    def shaped(self, values: Numbers) -> Numbers:
        """From a row for each point of the grid to (up, across, columns)."""
        return values.reshape(*(len(steps) for steps in reversed(self.steps)), -1)

    def cases(self) -> tuple[Numbers, Numbers | None]:
        """Where the cases lie along the axes, and their targets. Of very many, a fixed sample."""
        rows, targets = self.subject.rows, self.subject.targets
        if rows is None:
            return np.empty((0, len(self.places))), None
        chance = np.random.default_rng(0)
        shown = np.flatnonzero(np.isfinite(rows[:, self.places]).all(axis=1))
        if targets is not None:
            shown = shown[np.isfinite(targets[shown]).all(axis=1)]
        if len(shown) > MOST_POINTS:
            shown = np.sort(chance.choice(shown, MOST_POINTS, replace=False))
        scatter = np.array([0.3 * bool(given.categories) for given in self.axes])  # or a category's cases coincide
        points = rows[shown][:, self.places] + scatter * chance.uniform(-1, 1, (len(shown), len(scatter)))
        return points, None if targets is None else targets[shown]

    def label(self, ax: Axes, upright: str = "", note: bool = True) -> None:
        """Name the axes, and state the other inputs' values."""
        canvas.dress(ax, self.axes[0].name, upright or self.axes[1].name, boxed=not upright)
        for axis, given in zip((ax.xaxis, ax.yaxis), self.axes, strict=False):
            if not given.categories and not given.origin:
                axis.set_major_locator(canvas.round_ticks())
                continue
            ticks = (
                given.steps(0) if given.categories else np.unique(np.ceil(np.linspace(given.low, given.high - 1, 3)))
            )
            names = [given.spell(tick) for tick in ticks]
            turned = axis is ax.xaxis and len(names) * (1 + max(map(len, names))) > 40
            axis.set_ticks(ticks, names, rotation=90 * turned, **canvas.LITERAL)
        if note and self.note:
            canvas.caption(ax, self.note)


def _note(values: list[str]) -> str:
    if not values:
        return ""
    more = [f"and {len(values) - MOST_HELD:,} more at typical values"] * (len(values) > MOST_HELD)
    unbroken = [value.replace(" ", "\0") for value in values[:MOST_HELD] + more]
    text = textwrap.fill(f"Held at {', '.join(unbroken)}", 66, break_long_words=False, break_on_hyphens=False)
    return text.replace("\0", " ")
