"""What a sweep is to do, and how that is cut into chunks of work."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from netling.core import __version__
from netling.core.cases import Cases
from netling.engine import work_per_row
from netling.training.populations import Seeds, Setting

MAX_RESULT_BYTES = 8 * 2**30
LEAST_WORK = 2e8  # a few milliseconds, beside which setting a chunk up costs little
MOST_WORK = 5e10  # a few seconds at most, which is all that a kill can lose
LANES_FILLED = 16  # but no fewer nets than the widest vector holds
CHUNK_PARAMETERS = 2**20
CHUNKS = 8  # for each setting, if the work allows: enough to share out and to show progress


def most_seeds(settings: Sequence[Setting]) -> int:
    """For how many seeds the results of these settings fit in MAX_RESULT_BYTES."""
    return MAX_RESULT_BYTES // (
        len(settings) * (np.dtype(settings[0].architecture.dtype).itemsize * _widest(settings) + 64)
    )


def _widest(settings: Sequence[Setting]) -> int:
    return max(setting.architecture.parameter_count for setting in settings)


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

    def __len__(self) -> int:
        return len(self.settings) * len(self.seeds)

    @property
    def widest(self) -> int:
        return _widest(self.settings)

    @property
    def dtype(self) -> str:
        return self.settings[0].architecture.dtype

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
            digest.update(
                repr((setting.architecture, setting.init, replace(setting.plan, fixed=None, tied=None))).encode()
            )
            arrays.append(setting.plan.free(setting.architecture))
            arrays.append(setting.plan.leaders(setting.architecture))
        for array in arrays:
            digest.update(b"-" if array is None else repr(array.shape).encode() + np.ascontiguousarray(array).tobytes())
        return f"sweep-{digest.hexdigest()[:12]}"
