"""A table that was read beforehand, so that a browser can use it with nothing but NumPy."""

from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Self

import numpy as np

from netling.core.architecture import Array64
from netling.core.model import Slot
from netling.errors import NetlingError
from netling.playground.data import MOST_TEST, Data, without_columns
from netling.playground.data.library import GIVEN, DataSettings, Reading, TableSource, named_columns
from netling.tables.files.options import ReadOptions
from netling.tables.fit.targets import Targets

TEST_STEPS = 20  # the page's slider moves in twentieths


@dataclass(eq=False)
class PublishedTable:
    """It holds the rows and columns that a net can learn from, and of other columns only the names."""

    name: str
    whole: Data  # with all its rows to train on
    scales: dict[float, tuple[tuple[Slot, ...], Targets]]  # for each test share, as its training rows set them
    names: list[str]
    read_as: ReadOptions
    is_fixed: bool = True

    @classmethod
    def of(cls, file: TableSource) -> Self:
        scales = {}
        for step in range(round(MOST_TEST * TEST_STEPS) + 1):
            data = file.load(DataSettings(GIVEN, test=step / TEST_STEPS))
            scales[data.test] = data.slots, data.targets
        whole = file.load(DataSettings(GIVEN))
        # The reader's notes quote cells, of any column.
        return cls(PurePath(file.name).name, replace(whole, notes=()), scales, file.columns(()), file.options(()))

    def options(self, reading: Reading) -> ReadOptions:
        return self.read_as

    def columns(self, reading: Reading) -> list[str]:
        return self.names

    def load(self, settings: DataSettings) -> Data:
        whole = self.whole
        own_task = "classification" if whole.classes else "regression"
        target, ignore, use = named_columns(self.name, self.names, settings, whole.targets.names[0])
        if target != whole.targets.names[0] or settings.task not in (None, own_task) or settings.reading:
            raise NetlingError(f"This site has {self.name} as it was read to predict {whole.targets.names[0]!r}.")
        if lacking := set(use) - {slot.name for slot in whole.slots}:
            raise NetlingError(f"The column {min(lacking)!r} was not published with this site.")
        if settings.test not in self.scales:
            raise NetlingError(f"For this site's table, test must be from 0 to {MOST_TEST}, in steps of 0.05.")
        slots, targets = self.scales[settings.test]
        rows = np.column_stack(list(map(_recoded, whole.rows.T, whole.slots, slots, strict=True)))
        data = replace(whole, slots=slots, targets=targets, rows=rows).with_test(settings.test)
        return without_columns(data, dict.fromkeys(ignore, "named in --ignore"))


def _recoded(values: Array64, old: Slot, new: Slot) -> Array64:
    """Other training rows put the categories in another order, and count the days from another date."""
    if old.kind == "date":
        return values + float((np.datetime64(old.origin) - np.datetime64(new.origin)) / np.timedelta64(1, "D"))
    if old.kind == "number":
        return values
    places = {label: place for place, label in enumerate(new.categories)}
    codes = np.array([*(places.get(label, np.nan) for label in old.categories), np.nan])
    return np.asarray(codes[np.nan_to_num(values, nan=-1).astype(int)])
