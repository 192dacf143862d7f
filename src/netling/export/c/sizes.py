"""What a header costs on a Cortex-M4F. The figures are fitted to arm-none-eabi-gcc 12 with -Os and newlib-nano."""

from typing import NamedTuple

from netling.export.c.formulas import Unit

_FRAME = 50
_CODE = {"operation": 6, "double": 12, "comparison": 10, "loop": 20, "layer": 20, "activation": 8}
# Each part of the library: its bytes, and the functions that bring it in.
_LIBRARY: list[tuple[int, set[str]]] = [
    (100, {"expf", "logf", "sqrtf"}),  # errno
    (570, {"expf"}),
    (560, {"logf"}),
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


def estimate(unit: Unit, arrays_on_stack: int) -> Sizes:
    code = _FRAME + sum(_CODE[kind] * count for kind, count in unit.tally.items())
    code += sum(size for size, callers in _LIBRARY if callers & unit.library)
    code += _DOUBLE_ARITHMETIC if unit.tally["double"] else 0
    return Sizes(unit.tables.size, code, arrays_on_stack + _CALLS)
