"""The scale on which a model's nets learn amounts: perhaps their logarithms, and perhaps less a trend in time."""

from dataclasses import dataclass

import numpy as np

from netling.core.architecture import Array64
from netling.equations import Values

HIGHEST_CEILING = 80  # float32 ends at e⁸⁸


@dataclass(frozen=True, eq=False)
class Transform:
    """The arrays have an entry for each target."""

    shifts: Array64  # above 0 where the nets learn log(1 + target / shift), and otherwise 0
    ceilings: Array64  # where those logarithms stop, so that no input makes an answer overflow
    slopes: Array64  # what a target or its logarithm gains for each unit of the standardized `clock`
    clock: int = 0  # a slot

    def apply(self, answers: Array64, clocks: Array64 | float = 0) -> Array64:
        """From the user's targets to those of the nets. `clocks` is (rows, 1)."""
        return np.asarray(self.to_logarithms(answers) - self.slopes * clocks)

    def undo(self, answers: Values, clocks: Values = 0) -> Values:
        if self.slopes.any():
            answers = answers + self.slopes * clocks
        return self.from_logarithms(answers)

    def to_logarithms(self, answers: Values) -> Values:
        """For the targets that are learned so; the others stay as they are."""
        if not self.shifts.any():
            return answers
        logarithms = np.log1p(np.maximum(answers, 0) / self._units)
        return logarithms if self.shifts.all() else np.where(self.shifts > 0, logarithms, answers)

    def from_logarithms(self, answers: Values) -> Values:
        if not self.shifts.any():
            return answers
        grown = (np.exp(np.minimum(answers, self.ceilings)) - 1) * self._units
        return grown if self.shifts.all() else np.where(self.shifts > 0, grown, answers)

    @property
    def limits(self) -> dict[str, Array64]:
        """In the targets' units, and 0 for one without logarithms. Between the two, errors are in proportion."""
        return {"shift": self.shifts, "highest": np.expm1(self.ceilings) * self.shifts} if self.shifts.any() else {}

    @property
    def _units(self) -> Array64:
        return np.where(self.shifts > 0, self.shifts, 1)
