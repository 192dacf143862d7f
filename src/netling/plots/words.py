"""Names and numbers as they appear in pictures."""

import math
import numbers
import re
from collections.abc import Iterable, Sequence

from netling.core.captions import amount, distinct, plain
from netling.core.words import counted, listed
from netling.errors import NetlingError

Names = Iterable[object] | None
Key = int | str  # a place counted from 0, or a name


def named(option: str, given: Names, count: int, prefix: str = "", first: int = 1) -> list[str]:
    """The given names as they are drawn, or numbered ones."""
    return distinct(whole_names(option, given, count, prefix, first))


def whole_names(option: str, given: Names, count: int, prefix: str = "", first: int = 1) -> list[str]:
    if given is None:
        return [prefix.strip()] if prefix and count == 1 else [f"{prefix}{place + first}" for place in range(count)]
    names = [str(name) for name in ([given] if isinstance(given, str) else given)]
    if len(names) != count:
        raise NetlingError(f"{option} needs {counted(count, 'name')}; found {len(names):,}.")
    return names


def place_of(option: str, key: object, names: Sequence[str]) -> int:
    """Where a key is among the names, which may be whole or as `plain` shortens them."""
    if isinstance(key, numbers.Integral) and 0 <= int(key) < len(names):
        return int(key)
    if isinstance(key, str):
        places = [place for place, name in enumerate(names) if name == key]
        places = places or [place for place, name in enumerate(names) if plain(name) == plain(key)]
        if len(places) == 1:
            return places[0]
        if places:
            raise NetlingError(f"{option} is unclear: {len(places)} names read {plain(key)!r}. Give its place, from 0.")
    raise NetlingError(f"{option} must be one of {listed(map(plain, names), 12)}; found {key!r}.")


def short(value: float) -> str:
    """A weight or output in at most six characters."""
    size = abs(value)
    if size >= 9999.5:
        text = f"{size:.0e}".replace("e+0", "e").replace("e+", "e")
    else:
        decimals = 0 if size >= 99.95 else 1 if size >= 0.995 else 2
        text = f"{size:.{decimals}f}"
    return f"−{text}" if value < 0 and float(text) else text


def setting_name(key: str) -> str:
    """A key of a sweep's `varied`, in words."""
    return re.sub(r"rate_(\d+)", r"layer \1's rate", key).replace("_", " ")


def setting_value(value: str | float) -> str:
    """NaN stands for a number that this setting's rule does not have."""
    if isinstance(value, str):
        return plain(value)
    return "none" if math.isnan(value) else amount(value)


def pattern(case: Sequence[float]) -> str:
    """One case's inputs: bits as 0110, anything else as a list."""
    if all(value in (0, 1) for value in case):
        return "".join("1" if value else "0" for value in case)
    return ", ".join(f"{value:.3g}" for value in case)
