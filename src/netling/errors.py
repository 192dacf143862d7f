"""The errors that Netling raises on purpose."""

import difflib
from collections.abc import Iterable

from netling.console import printable


class NetlingError(ValueError):
    """Input that Netling cannot use. The message names the cause and the remedy."""

    def __str__(self) -> str:
        return printable(super().__str__())


def one_of(option: str, value: object, choices: Iterable[str]) -> str:
    """Return `value` if it is among `choices`; otherwise refuse it and list them."""
    names = list(choices)
    if isinstance(value, str) and value in names:
        return value
    nearest = difflib.get_close_matches(str(value).lower(), names, n=1)
    guess = f" Did you mean {nearest[0]!r}?" if nearest else ""
    raise NetlingError(f"{option} must be one of {', '.join(names)}; found {value!r}.{guess}")


def missing_extra(need: str, extra: str) -> str:
    """The message for an optional package that is not installed."""
    return f'{need}. Install the extra netling[{extra}]; in a clone of Netling: pip install ".[{extra}]"'
