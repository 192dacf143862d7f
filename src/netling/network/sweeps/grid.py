"""The settings of a sweep. A map of two rates has tens of thousands, so they are kept as arrays and made on demand."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from netling.core import checks
from netling.core.architecture import Architecture, Array64
from netling.core.cases import as_numbers
from netling.core.initializers import Initializer
from netling.core.optimizers import Optimizer, Update, rate_of, with_rate
from netling.core.plan import Plan
from netling.errors import NetlingError
from netling.training.populations import Setting

Places = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Rules:
    """Optimizers with their rates, a row for each."""

    optimizers: tuple[Optimizer, ...]
    which: Places
    rates: Array64  # (rows, 1), or (rows, layers) if any has a rate for each layer

    @classmethod
    def of(cls, optimizers: Sequence[Optimizer], rates: Any) -> Self:
        """With `rates`, each optimizer that has a rate takes each of them in place of its own."""
        tried = None if rates is None else _rate_table(rates)
        if tried is not None:
            if not any(map(rate_of, optimizers)):
                raise NetlingError("None of these optimizers has a rate. Leave the rates out.")
            optimizers = [with_rate(each, 1.0) if rate_of(each) else each for each in optimizers]
        distinct = tuple(dict.fromkeys(optimizers))
        tables = [
            np.array(_update(each).rate, ndmin=2) if tried is None or not rate_of(each) else tried for each in distinct
        ]
        which = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
        return cls(distinct, which, _stacked(tables))

    def __getitem__(self, row: int) -> Optimizer:
        optimizer, rates = self.optimizers[self.which[row]], self.rates[row].tolist()
        return with_rate(optimizer, rates if len(rates) > 1 else rates[0]) if rate_of(optimizer) else optimizer

    @cached_property
    def numbers(self) -> Array64:
        """(rows, 3): beta1, beta2 and epsilon."""
        updates = map(_update, self.optimizers)
        return np.array([(each.beta1, each.beta2, each.epsilon) for each in updates])[self.which]

    def runs(self) -> Iterator[range]:
        """Neighbouring rows that differ only in their numbers."""
        functions: dict[object, int] = {}
        kinds = [functions.setdefault(_update(each).function, len(functions)) for each in self.optimizers]
        changes = np.flatnonzero(np.diff(np.array(kinds)[self.which])) + 1
        return itertools.starmap(range, itertools.pairwise([0, *changes.tolist(), len(self.which)]))


def _update(optimizer: Any) -> Update:
    """One without a rule for single weights stands for itself."""
    update: Update = optimizer.update() if hasattr(optimizer, "update") else Update(optimizer, np.nan)
    return update


def _stacked(tables: list[Array64]) -> Array64:
    width = max(table.shape[1] for table in tables)
    if any(table.shape[1] not in (1, width) for table in tables):
        raise NetlingError("Where the layers have rates of their own, give as many for each setting.")
    return np.concatenate([table if table.shape[1] == width else table.repeat(width, axis=1) for table in tables])


def _rate_table(given: Any) -> Array64:
    """The distinct rates in their order, a row for each."""
    rates = given if isinstance(given, np.ndarray) or not np.iterable(given) else list(given)
    try:
        table = np.array(as_numbers("rates", rates), float, ndmin=1)
    except NetlingError:  # single rates among those for each layer
        table = _stacked([np.array(as_numbers("rates", each), float, ndmin=2) for each in rates])
    if not table.size or table.ndim > 2:
        raise NetlingError("rates is empty or nested too deeply. Give numbers, or for each a rate for each layer.")
    table = table.reshape(len(table), -1)
    checks.not_negative("Each rate", table.min().item())
    for extreme in (table.max(axis=1).min(), table.max()):
        checks.positive("rate", extreme.item())
    order = np.lexsort(table.T)
    repeats = order[1:][(table[order[1:]] == table[order[:-1]]).all(axis=1)]
    return np.delete(table, repeats, axis=0)


@dataclass(frozen=True, eq=False)
class SettingGrid(Sequence[Setting]):
    """Every combination, with the architectures varying slowest and the decays fastest."""

    architectures: tuple[Architecture, ...]
    inits: tuple[Initializer | None, ...]
    rules: Rules
    decays: tuple[float, ...]
    plan: Plan  # has all the rest

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return len(self.architectures), len(self.inits), len(self.rules.which), len(self.decays)

    def __len__(self) -> int:
        return len(self.architectures) * len(self.inits) * len(self.rules.which) * len(self.decays)

    def __getitem__(self, number: Any) -> Any:
        if isinstance(number, slice):
            return [self[each] for each in range(len(self))[number]]
        architecture, init, rule, decay = map(int, np.unravel_index(range(len(self))[number], self.shape))
        plan = replace(self.plan, optimizer=self.rules[rule], weight_decay=self.decays[decay])
        return Setting(self.architectures[architecture], self.inits[init], plan)

    def families(self) -> Iterator[range]:
        """Neighbouring settings that differ only in numbers, and so can share the lanes."""
        architectures, inits, rules, decays = self.shape
        runs = list(self.rules.runs())
        for first in range(0, architectures * inits * rules, rules):
            for run in runs:
                yield range((first + run.start) * decays, (first + run.stop) * decays)

    def columns(self) -> dict[str, NDArray[Any]]:
        """Each setting's sizes, rule, rate and init, and whichever other numbers vary. NaN where it has none."""
        architecture, init, row, decay = np.unravel_index(np.arange(len(self)), self.shape)
        optimizers, which = self.rules.optimizers, self.rules.which[row]
        rates = np.where(
            np.array([bool(rate_of(each)) for each in optimizers])[which, None], self.rules.rates[row], np.nan
        )
        always = {
            "sizes": np.array([str(each) for each in self.architectures])[architecture],
            "rule": np.array([str(getattr(each, "function", type(each).__name__)) for each in optimizers])[which],
            "rate": rates.max(axis=1),
            "init": np.array([str(each or "default") for each in self.inits])[init],
        }
        numbers = {f"rate_{layer}": column for layer, column in enumerate(rates.T, 1)} if rates.shape[1] > 1 else {}
        names = dict.fromkeys(field.name for kind in dict.fromkeys(map(type, optimizers)) for field in fields(kind))
        for name in [name for name in names if name not in ("rate", "step", "function")]:
            values = np.array([getattr(each, name, None) for each in optimizers], float)
            if len(np.unique(values[~np.isnan(values)])) > 1:
                numbers[name] = values[which]
        if len(self.decays) > 1:
            numbers["weight_decay"] = np.array(self.decays)[decay]
        return always | numbers
