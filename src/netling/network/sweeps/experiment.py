"""What a sweep is to do, and how that is cut into chunks of work."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netling.core import __version__
from netling.core.architecture import Array
from netling.core.cases import Cases
from netling.engine import work_per_row
from netling.network.sweeps.grid import SettingGrid
from netling.training.populations import Seeds, Setting

MAX_RESULT_BYTES = 8 * 2**30
LEAST_WORK = 2e8  # a few milliseconds, beside which setting a chunk up costs little
MOST_WORK = 5e10  # a few seconds at most, which is all that a kill can lose
LANES_FILLED = 16  # but no fewer nets than the widest vector holds
CHUNK_NUMBERS = 2**20
CHUNKS = 8  # for each family of settings, if the work allows: enough to share out and to show progress

Columns = dict[str, NDArray[Any]]  # the results that `Kept.shapes` lists, each with a row per net
_WEIGHTS = ("parameters", "snapshots")


class Kept(NamedTuple):
    """What is kept of each net."""

    parameters: int  # of the largest
    dtype: str
    tested: bool
    curve_epochs: tuple[int, ...]
    snapshots: bool

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Of each float result of one net."""
        points = len(self.curve_epochs)
        shapes = {
            "losses": (),
            "test_losses": () if self.tested else None,
            "parameters": (self.parameters,),
            "curves": (points,) if points else None,
            "test_curves": (points,) if points and self.tested else None,
            "snapshots": (points, self.parameters) if self.snapshots else None,
        }
        return {name: shape for name, shape in shapes.items() if shape is not None}

    def blank(self, nets: int) -> Columns:
        columns: Columns = {"endings": np.zeros(nets, np.int8), "epochs": np.zeros(nets, np.int64)}
        for name, shape in self.shapes().items():
            columns[name] = np.full((nets, *shape), np.nan, self.dtype if name in _WEIGHTS else float)
        return columns

    @property
    def bytes(self) -> int:
        size = np.dtype(self.dtype).itemsize
        return 56 + sum(math.prod(shape) * (size if name in _WEIGHTS else 8) for name, shape in self.shapes().items())


class Chunk(NamedTuple):
    """The sweep's rows first … last − 1, whose settings are of one family."""

    first: int
    last: int


class SweptNet(NamedTuple):
    """One net of a sweep."""

    setting: Setting
    seed: int
    cases: Cases
    test: Cases | None
    start: Array | None


@dataclass(frozen=True, eq=False)
class Experiment:
    """The nets are numbered setting by setting, and within a setting in the order of the seeds."""

    settings: SettingGrid
    seeds: Seeds
    cases: Cases  # one set, or one for each seed
    test: Cases | None  # likewise
    starts: Array | None  # (seeds, parameters)
    masks: NDArray[Any] | None  # (seeds, parameters), in place of the plan's `fixed`
    kept: Kept

    def __len__(self) -> int:
        return len(self.settings) * len(self.seeds)

    def net(self, row: int) -> SweptNet:
        number, place = divmod(row, len(self.seeds))
        setting = self.settings[number]
        if self.masks is not None:
            setting = replace(setting, plan=replace(setting.plan, fixed=self.masks[place]))
        start = None if self.starts is None else self.starts[place]
        return SweptNet(
            setting, int(self.seeds[place]), self.cases.one(place), self.test and self.test.one(place), start
        )

    def chunks(self) -> Iterator[Chunk]:
        for family in self.settings.families():
            setting = self.settings[family.start]
            start, end = family.start * len(self.seeds), family.stop * len(self.seeds)
            work = work_per_row(setting.architecture) * len(self.cases) * (setting.plan.epochs + 1)
            size = max((end - start) // CHUNKS, int(LEAST_WORK // work))
            most = min(int(MOST_WORK // work), 4 * CHUNK_NUMBERS // self.kept.bytes)
            if not setting.in_lanes(self.cases):
                size = max(min(size, most), 1)
            else:
                size = min(max(size, 4 * LANES_FILLED), most)  # so that freed lanes find waiting nets
                size = max(1 << size.bit_length() >> 1, LANES_FILLED)
            yield from (Chunk(first, min(first + size, end)) for first in range(start, end, size))

    @cached_property
    def fingerprint(self) -> str:
        """Differs between two sweeps whose results could differ."""
        grid, plan = self.settings, self.settings.plan
        described = (grid.architectures, grid.inits, grid.rules.optimizers, grid.decays, self.kept, __version__)
        digest = hashlib.sha256(repr((described, replace(plan, fixed=None, tied=None))).encode())
        arrays = [self.seeds, grid.rules.which, grid.rules.rates, self.starts, self.masks]
        arrays += [plan.free(grid.architectures[0]), plan.leaders(grid.architectures[0])]
        for cases in filter(None, (self.cases, self.test)):
            arrays += [cases.inputs, cases.targets, cases.weights, np.array(cases.sets)]
        for array in arrays:
            digest.update(b"-" if array is None else repr(array.shape).encode() + np.ascontiguousarray(array).tobytes())
        return f"sweep-{digest.hexdigest()[:12]}"
