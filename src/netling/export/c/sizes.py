"""What a header costs on a Cortex-M4F. The figures are fitted to arm-none-eabi-gcc 12 with -Os and newlib-nano."""

from typing import NamedTuple

from netling.export.c.formulas import Unit

_FRAME = 80
_CODE = {"operation": 5, "double": 12, "comparison": 10, "loop": 20, "layer": 20, "activation": 8}
# Each part of the library: its bytes, and the functions that bring it in.
_LIBRARY: list[tuple[int, set[str]]] = []
_DOUBLE_ARITHMETIC = 2000
_CALLS = 128  # stack for saved registers and for the deepest call


class Sizes(NamedTuple):
    """In bytes. Only `tables` is exact."""

    tables: int
    code: int
    stack: int

    @property
    def flash(self) -> int:
        return self.tables + self.code


def estimate(unit: Unit, arrays_on_stack: int) -> Sizes:
    code = _FRAME + sum(_CODE[kind] * count for kind, count in unit.tally.items())
    code += sum(size for size, callers in _LIBRARY if callers & unit.library)
    code += _DOUBLE_ARITHMETIC if unit.tally["double"] else 0
    return Sizes(unit.tables.size, code, arrays_on_stack + _CALLS)
