"""What happened during one call of training."""

import enum
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from netling.console import printable
from netling.core.architecture import Array
from netling.core.optimizers import Optimizer, label
from netling.core.words import listed

Curve = NDArray[np.float64]


class Outcome(enum.StrEnum):
    """Why training ended. Each member equals its text: `run.outcome == "solved"`."""

    OUT_OF_EPOCHS = "out of epochs"
    SOLVED = "solved"  # every output is within the margin
    DIVERGED = "diverged"  # the error overflowed; the net keeps its last finite weights
    CONVERGED = "converged"  # no step of Levenberg–Marquardt lowers the error any more
    STOPPED = "stopped"  # by the callback
    NOT_SOLVED = "not solved"  # `solve` gave up, and returns the best net it found
    RUNNING = "running"  # what a callback sees
    FITTED = "fitted"  # `solve` had amounts and no margin to meet, and `expected_error` says how well it did

    @property
    def code(self) -> int:
        """Its place in OUTCOMES, which is how kernels and arrays hold it."""
        return OUTCOMES.index(self)


OUTCOMES = tuple(Outcome)


@dataclass(frozen=True, eq=False, repr=False)
class History:
    outcome: Outcome
    optimizer: Optimizer
    losses: Curve  # the error met during each epoch, each batch measured before its update
    validation_losses: Curve | None  # the error on the validation set after each epoch
    summed_rows: tuple[int, int]  # how many rows' errors add up to one point of each curve
    snapshots: dict[int, Array] = field(default_factory=dict, kw_only=True)  # the parameters after so many epochs
    advice: str = field(default="", kw_only=True)  # what went wrong and what to try, or nothing
    choice: str = field(default="", kw_only=True)  # what won, where Netling chose the rule
    expected_error: Curve | None = field(default=None, kw_only=True)  # each output's RMSE on new cases, if estimated

    @property
    def epochs(self) -> int:
        """How many epochs were completed."""
        return len(self.losses)

    @property
    def solved(self) -> bool:
        return self.outcome == Outcome.SOLVED

    def per_row(self) -> tuple[Curve, Curve | None]:
        """Both curves as error per row, which makes sets of different sizes comparable."""
        rows, validation_rows = self.summed_rows
        return self.losses / rows, None if self.validation_losses is None else self.validation_losses / validation_rows

    def __repr__(self) -> str:
        fell = f", E {self.losses[0]:.4g} → {self.losses[-1]:.4g}" if self.epochs else ""
        story = f"{self.outcome} after {self.epochs:,} epochs{fell}. {self.choice or label(self.optimizer)}."
        if self.expected_error is not None:
            errors = listed([f"{error:.2g}" for error in self.expected_error], 10)
            story += f" Expect a root mean squared error of {errors} on new points."
        return printable(f"<{type(self).__name__}: {' '.join([story, self.advice]).strip()}>")
