"""What a sweep is to do, and how that is cut into chunks of work."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from netling.core import __version__
from netling.core.cases import Cases
from netling.engine import work_per_row
from netling.errors import NetlingError
from netling.training.populations import Seeds, Setting

MAX_NETS = 100_000_000
MAX_RESULT_BYTES = 8 * 2**30
LEAST_WORK = 2e8  # a few milliseconds, beside which setting a chunk up costs little
MOST_WORK = 5e10  # a few seconds at most, which is all that a kill can lose
LANES_FILLED = 16  # but no fewer nets than the widest vector holds
CHUNK_PARAMETERS = 2**20
CHUNKS = 8  # for each setting, if the work allows: enough to share out and to show progress


class Chunk(NamedTuple):
    """Some seeds of one setting. Its nets are the sweep's rows first … last − 1."""

    setting: int
    first: int
    last: int


@dataclass(frozen=True, eq=False)
class Experiment:
    """The nets are numbered setting by setting, and within a setting in the order of the seeds."""

    settings: tuple[Setting, ...]
    seeds: Seeds
    cases: Cases
    test: Cases | None

    def __post_init__(self) -> None:
        size = len(self) * (4 * self.widest + 64)
        if size > MAX_RESULT_BYTES:
            raise NetlingError(
                f"The results of {len(self):,} nets would take {size / 2**30:,.0f} GB, and the limit is "
                f"{MAX_RESULT_BYTES // 2**30}. Run the seeds in parts."
            )

    def __len__(self) -> int:
        return len(self.settings) * len(self.seeds)

    @property
    def widest(self) -> int:
        return max(setting.architecture.parameter_count for setting in self.settings)

    def chunks(self) -> list[Chunk]:
        chunks, seeds = [], len(self.seeds)
        for number, setting in enumerate(self.settings):
            work = work_per_row(setting.architecture) * len(self.cases) * (setting.plan.epochs + 1)
            size = max(seeds // CHUNKS, int(LEAST_WORK // work))
            size = max(size, 4 * LANES_FILLED * setting.in_lanes(self.cases))  # so that freed lanes find waiting nets
            size = min(size, int(MOST_WORK // work), CHUNK_PARAMETERS // self.widest)
            size = max(1 << size.bit_length() >> 1, LANES_FILLED) if setting.in_lanes(self.cases) else max(size, 1)
            start, end = number * seeds, (number + 1) * seeds
            chunks += [Chunk(number, first, min(first + size, end)) for first in range(start, end, size)]
        return chunks

    def seeds_of(self, chunk: Chunk) -> Seeds:
        first = chunk.first % len(self.seeds)
        return self.seeds[first : first + chunk.last - chunk.first]

    @cached_property
    def fingerprint(self) -> str:
        """Differs between two sweeps whose results could differ."""
        digest, arrays = hashlib.sha256(__version__.encode()), [self.seeds, *vars(self.cases).values()]
        arrays += vars(self.test).values() if self.test else []
        for setting in self.settings:
            digest.update(repr((setting.architecture, setting.init, replace(setting.plan, fixed=None))).encode())
            arrays.append(setting.plan.free(setting.architecture))
        for array in arrays:
            digest.update(b"-" if array is None else repr(array.shape).encode() + np.ascontiguousarray(array).tobytes())
        return f"sweep-{digest.hexdigest()[:12]}"
