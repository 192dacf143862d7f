"""The constant arrays of a header, each stored once and in the narrowest type."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netling.export.c.words import literals

PER_LINE = {"f": 7, "u": 20}
_TYPES = {
    "float32": "float",
    "float64": "double",
    "uint8": "unsigned char",
    "uint16": "unsigned short",
    "uint32": "unsigned long",
}


class Tables:
    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._names: dict[tuple[str, bytes], str] = {}
        self._uses: Counter[str] = Counter()
        self.definitions: list[str] = []
        self.size = 0  # in bytes

    def add(self, array: NDArray[Any], name: str) -> str:
        """The name of a flat table of these numbers. Each row of a matrix starts a new line."""
        if array.dtype.kind != "f":
            array = array.astype(np.min_scalar_type(int(array.max())))
        key = array.dtype.name, array.tobytes()
        if key not in self._names:
            name = f"{self._prefix}_{name or 'constant'}"
            self._uses[name] += 1
            self._names[key] = name if self._uses[name] == 1 else f"{name}_{self._uses[name]}"
            self.definitions.append(_definition(self._names[key], array))
            self.size += array.nbytes
        return self._names[key]

    def entry(self, array: NDArray[Any], name: str, index: str) -> str:
        """C for `array[index]`, with no table where the entries are all the same or count upwards."""
        if (array == array[0]).all():
            return literals(array[:1])[0]
        if array.dtype.kind == "i" and (np.diff(array) == 1).all():
            return f"{array[0]} + {index}" if array[0] else index
        return f"{self.add(array, name)}[{index}]"


def _definition(name: str, array: NDArray[Any]) -> str:
    numbers, row, count = literals(array.ravel()), array.shape[-1], PER_LINE[array.dtype.kind]
    lines = [
        f"    {', '.join(numbers[first : min(first + count, start + row)])},\n"
        for start in range(0, array.size, row)
        for first in range(start, start + row, count)
    ]
    size = " * ".join(map(str, array.shape))
    return f"static const {_TYPES[array.dtype.name]} {name}[{size}] = {{\n{''.join(lines)}}};"
