"""The constant arrays and the helpers that a header's functions use, and what they all cost on a small chip."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

PER_LINE = {"f": 7, "u": 20}
_FLOATS = {"float32": "float", "float64": "double"}
_TYPES = _FLOATS | {"uint8": "unsigned char", "uint16": "unsigned short", "uint32": "unsigned long"}

# Bytes on a Cortex-M4F, fitted to arm-none-eabi-gcc 12 with -Os and newlib-nano.
_FRAME = 50
_CODE = {"operation": 6, "double": 12, "comparison": 10, "loop": 20, "layer": 20, "activation": 8}
# Each part of the library: its bytes, and the functions that bring it in.
_LIBRARY: list[tuple[int, set[str]]] = [
    (100, {"expf", "logf", "log1pf", "sqrtf"}),  # errno
    (570, {"expf"}),
    (560, {"logf"}),
    (610, {"log1pf"}),
    (30, {"sqrtf"}),
    (965, {"tanhf"}),
    (150, {"floorf", "sinf", "cosf"}),
    (4010, {"sinf", "cosf"}),
]
_DOUBLE_ARITHMETIC = 2400
_CALLS = 160  # stack for saved registers and for the deepest call


class Sizes(NamedTuple):
    """In bytes. Only `tables` is exact."""

    tables: int
    code: int
    stack: int

    @property
    def flash(self) -> int:
        return self.tables + self.code


class Definitions:
    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.arrays: list[str] = []
        self.helpers: dict[str, str] = {}  # name → definition, callees first
        self.library: set[str] = set()  # functions of math.h
        self.tally: Counter[str] = Counter()  # how often each kind of code occurs
        self._names: dict[tuple[str, bytes], str] = {}
        self._uses: Counter[str] = Counter()

    def array(self, array: NDArray[Any], name: str) -> str:
        """The name of a flat table of these numbers, which is stored once and in the narrowest type."""
        if array.dtype.kind != "f":
            array = array.astype(np.min_scalar_type(int(array.max())))
        key = array.dtype.name, array.tobytes()
        if key not in self._names:
            name = f"{self.prefix}_{name or 'constant'}"
            self._uses[name] += 1
            self._names[key] = name if self._uses[name] == 1 else f"{name}_{self._uses[name]}"
            self.arrays.append(_definition(self._names[key], array))
        return self._names[key]

    def entry(self, array: NDArray[Any], name: str, index: str) -> str:
        """C for `array[index]`, with no table where the entries are all the same or count upwards."""
        if (array == array[0]).all():
            return _literals(array[:1])[0]
        if array.dtype.kind == "i" and (np.diff(array) == 1).all():
            return f"{array[0]} + {index}" if array[0] else index
        return f"{self.array(array, name)}[{index}]"

    def sizes(self, buffer_bytes: int) -> Sizes:
        code = _FRAME + sum(_CODE[kind] * count for kind, count in self.tally.items())
        code += sum(size for size, callers in _LIBRARY if callers & self.library)
        code += _DOUBLE_ARITHMETIC if self.tally["double"] else 0
        return Sizes(sum(len(content) for _, content in self._names), code, buffer_bytes + _CALLS)


def _definition(name: str, array: NDArray[Any]) -> str:
    """Each row of a matrix starts a new line."""
    numbers = _literals(array.ravel())
    row, count = array.shape[-1], PER_LINE[array.dtype.kind]
    lines = [
        f"    {', '.join(numbers[first : min(first + count, start + row)])},\n"
        for start in range(0, array.size, row)
        for first in range(start, start + row, count)
    ]
    size = " * ".join(map(str, array.shape))
    return f"static const {_TYPES[array.dtype.name]} {name}[{size}] = {{\n{''.join(lines)}}};"


def _literals(array: NDArray[Any]) -> list[str]:
    """The shortest spellings that give back the very same numbers."""
    if array.dtype.kind != "f":
        return [str(int(number)) for number in array]
    suffix = "f" if array.dtype == np.float32 else ""
    special = {"inf": "INFINITY", "-inf": "-INFINITY", "nan": "NAN"}
    with np.printoptions(legacy=False):  # a user's setting would cut digits off
        return [special.get(text) or text + suffix for text in map(str, array)]
