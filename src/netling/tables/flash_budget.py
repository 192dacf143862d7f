"""A limit on the flash that a model's C header may take: as users give it, and as the model keeps it."""

import re
from dataclasses import dataclass

from netling.core import checks
from netling.core.words import counted
from netling.errors import NetlingError

LEAST_FLASH = 1000  # bytes; the code alone takes most of that
_UNITS = {"": 1, "b": 1, "k": 1000, "kb": 1000, "kib": 1024, "m": 1000**2, "mb": 1000**2, "mib": 1024**2}


def flash_bytes(name: str, given: object) -> int:
    """From a whole number, or from text such as 16k or 16KiB."""
    size = given
    if isinstance(given, str):
        parts = re.fullmatch(r"(\d[\d_]{0,12}(?:\.\d+)?) ?([a-z]*)", given.strip().lower())
        size = parts and parts[2] in _UNITS and int(float(parts[1].replace("_", "")) * _UNITS[parts[2]])
    elif isinstance(given, float) and given.is_integer():
        size = int(given)
    try:
        return checks.whole(name, size, LEAST_FLASH, 2**40)
    except NetlingError:
        raise NetlingError(
            f"{name} must be at least {LEAST_FLASH:,} bytes, given such as 16000, 16k or 16KiB; found {given!r}."
        ) from None


@dataclass(frozen=True)
class FlashBudget:
    flash: int  # bytes, as asked for
    needed: int  # at most, by the headers that the budget is for
    error_ratio: float | None  # the root mean squared error, divided by the default model's
    rows: int  # that were held out to measure it

    def __post_init__(self) -> None:
        checks.settle(self, flash=checks.count, needed=checks.count, error_ratio=checks.optional(checks.not_negative))
        checks.whole("rows", self.rows, 0)

    def __str__(self) -> str:
        size = f"at most {self.needed:,} of {self.flash:,} bytes"
        if self.error_ratio is None:
            return f"{size}. What the budget cost in error could not be measured on these rows."
        rows = counted(self.rows, "held-out row")
        return f"{size}. Judged on {rows}, its error is {self.error_ratio:.2f} times the default model's."
