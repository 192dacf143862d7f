"""The constant arrays and the helpers that a header's functions use."""

from collections import Counter
from string import Template
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netling.export.c import helpers
from netling.export.c.costs import Tally

LINE = 110  # characters, for whole numbers
FLOATS_PER_LINE = 7
# A header in floating point does without stdint.h.
TYPES = {"float32": "float", "float64": "double", "int8": "signed char", "int16": "short"}
TYPES |= {"uint8": "unsigned char", "uint16": "unsigned short", "uint32": "unsigned long"}
_NARROWEST_FIRST = (np.uint8, np.int8, np.uint16, np.int16, np.int32)


class Definitions:
    def __init__(self, prefix: str, integer: bool) -> None:
        self.prefix, self.integer = prefix, integer
        self.types: dict[str, str] = {}  # name → definition
        self.arrays: list[str] = []
        self.helpers: dict[str, str] = {}  # name → definition, callees first
        self.tally = Tally(integer)
        self._names: dict[tuple[str, bytes], str] = {}
        self._uses: Counter[str] = Counter()

    def text(self, template: str, **fields: object) -> str:
        return Template(template).substitute(fields, name=self.prefix, NAME=self.prefix.upper())

    def helper(self, name: str, template: str, **fields: object) -> str:
        """Defines it on first use, and gives its full name."""
        function = f"{self.prefix}_{name}"
        self.helpers.setdefault(function, self.text(template, function=function, **fields))
        return function

    def type_of(self, array: NDArray[Any]) -> str:
        if array.dtype.names:
            name = f"{self.prefix}_piece"
            self.types[name] = self.text(helpers.PIECE)
            return name
        return f"{array.dtype.name}_t" if self.integer else TYPES[array.dtype.name]

    def array(self, array: NDArray[Any], name: str) -> str:
        """The name of a flat table of these numbers, which is stored once."""
        key = array.dtype.name, array.tobytes()
        if key not in self._names:
            name = f"{self.prefix}_{name or 'constant'}"
            self._uses[name] += 1
            self._names[key] = name if self._uses[name] == 1 else f"{name}_{self._uses[name]}"
            size = " * ".join(map(str, array.shape))
            place = f" {self.prefix.upper()}_FLASH" if self.integer else ""
            declaration = f"static const {self.type_of(array)} {self._names[key]}[{size}]{place}"
            self.arrays.append(f"{declaration} = {{\n{_lines(array)}}};")
            self.tally.tables += array.nbytes
        return self._names[key]

    def read(self, array: NDArray[Any], name: str, index: str) -> str:
        """C for `array[index]`, from a table of the narrowest type."""
        if self.integer:
            fitting = (each for each in _NARROWEST_FIRST if np.array_equal(array.astype(each), array))
            array = array.astype(next(fitting))
            entry = f"{self.array(array, name)}[{index}]"
            return f"{self.prefix.upper()}_READ({self.type_of(array)}, {8 * array.itemsize}, {entry})"
        if array.dtype.kind != "f":
            array = array.astype(np.min_scalar_type(int(array.max())))
        return f"{self.array(array, name)}[{index}]"


def _lines(array: NDArray[Any]) -> str:
    """Each row of a matrix starts a new line."""
    if array.dtype.names:
        return "".join(f"    {{{', '.join(map(str, entry))}}},\n" for entry in array.tolist())
    numbers = literals(array.ravel())
    row = array.shape[-1]
    count = FLOATS_PER_LINE if array.dtype.kind == "f" else min(LINE // (2 + max(map(len, numbers))), 20)
    return "".join(
        f"    {', '.join(numbers[first : min(first + count, start + row)])},\n"
        for start in range(0, array.size, row)
        for first in range(start, start + row, count)
    )


def literals(array: NDArray[Any]) -> list[str]:
    """The shortest spellings that give back the very same numbers."""
    if array.dtype.kind != "f":
        return ["INT32_MIN" if number == -(2**31) else str(int(number)) for number in array.tolist()]
    suffix = "f" if array.dtype == np.float32 else ""
    special = {"inf": "INFINITY", "-inf": "-INFINITY", "nan": "NAN"}
    with np.printoptions(legacy=False):  # a user's setting would cut digits off
        return [special.get(text) or text + suffix for text in map(str, array)]
