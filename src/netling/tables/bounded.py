"""A regression model that also puts out the ends of its intervals, for `predict_interval` and for the exports."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from netling.core.architecture import Array64
from netling.core.model import Interface, Slot
from netling.equations import Values
from netling.errors import NetlingError
from netling.tables.features.blocks import feature_names
from netling.tables.members import CHUNK, make_features, run_nets
from netling.tables.model import TableModel


class Bounded:
    """Its outputs are all targets' answers, then their low ends, then their high ends."""

    def __init__(self, model: TableModel, coverage: float) -> None:
        if model.classes:
            raise NetlingError("This model predicts classes, so it has no intervals. Read its probabilities.")
        if model.intervals is None or not model.intervals.held_out:
            raise NetlingError(
                "This model has no intervals, which come from held-out rows. Train it again with fit or netling train, "
                "on at least ten rows."
            )
        self._model = model
        self._intervals = model.intervals
        self._coverage = model.intervals.check(coverage)

    @cached_property
    def interface(self) -> Interface:
        plain = self._model.interface
        scaler = self._intervals.scaler
        ends = [f"{name} {end} {100 * self._coverage:g}%" for end in ("low", "high") for name in plain.targets]
        names = feature_names(scaler.blocks, [*plain.slots, *map(Slot, plain.targets)])
        return replace(
            plain,
            outputs=3 * plain.outputs,
            nets=plain.nets + scaler.nets,
            targets=(*plain.targets, *ends),
            features=(*plain.features, names) if scaler.nets else plain.features,
            scaling={name: np.tile(values, 3) for name, values in plain.scaling.items()},
        )

    def read(self, X: Any) -> Array64:
        return self._model.read(X)

    def answer(self, rows: Array64) -> Array64:
        answers = self._model.answer(rows)
        return np.hstack([answers, *self.ends(rows, answers)])

    def ends(self, rows: Array64, answers: Array64) -> tuple[Array64, Array64]:
        """Low and high, each (rows, targets), given the model's answers."""
        low = np.empty(answers.shape)
        high = np.empty(answers.shape)
        step = max(256, CHUNK // max(rows.shape[1], 1) // 4)
        for first in range(0, len(rows), step):
            part = slice(first, first + step)
            with np.errstate(all="ignore"):  # inputs that overflow are cut off
                low[part], high[part] = self._ends(rows[part], answers[part], make_features, run_nets)
        return low, high

    def compute(
        self,
        rows: Values,
        features_of: Callable[..., Values],
        outputs_of: Callable[..., Values],
        dtype: str = "float32",
    ) -> Values:
        answers = self._model.compute(rows, features_of, outputs_of, dtype)
        return np.hstack([answers, *self._ends(rows, answers, features_of, outputs_of)])

    def _ends(
        self, rows: Values, answers: Values, features_of: Callable[..., Values], outputs_of: Callable[..., Values]
    ) -> tuple[Values, Values]:
        scales = self._intervals.scaler.scales(self._model.slots, rows, answers, features_of, outputs_of)
        return self._intervals.ends(answers, scales, self._coverage)
