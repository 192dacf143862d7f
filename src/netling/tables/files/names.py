"""Column names: making them from a header, and finding one that is spelled a little differently."""

import difflib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

from netling.core.words import listed, shown
from netling.errors import NetlingError


def name_key(name: str) -> str:
    """What stays of a name without letter case and the signs between its words."""
    return re.sub(r"[\s_]+|(?<=\w)[.-]+(?=[^\W\d])", "", unicodedata.normalize("NFKC", name).casefold())


def match_columns(names: Sequence[str], wanted: Sequence[str]) -> dict[str, str]:
    """Pair each wanted name with its equal in `names`, or else with the only one left that is alike."""
    present = set(names)
    found = {name: name for name in wanted if name in present}
    alike = defaultdict(list)
    for name in names:
        if name not in found:
            alike[name_key(name)].append(name)
    keys = {name: name_key(name) for name in wanted if name not in found}
    claims = Counter(keys.values())
    return found | {name: alike[key][0] for name, key in keys.items() if len(alike[key]) == claims[key] == 1}


def find_column(names: Sequence[str], wanted: str) -> str:
    """Return the name that `wanted` means, or refuse it and offer the nearest."""
    if wanted in names:
        return wanted
    alike = [name for name in names if name_key(name) == name_key(wanted)]
    if len(alike) == 1:
        return alike[0]
    if alike:
        choices = " or ".join(map(shown, alike))
        raise NetlingError(f"The column {shown(wanted)} could be {choices}. Give its exact name.")
    raise NetlingError(f"There is no column {shown(wanted)}. {suggestion(names, wanted)}")


def suggestion(names: Sequence[str], wanted: str) -> str:
    by_key = {name_key(name): name for name in names}
    nearest = difflib.get_close_matches(name_key(wanted), by_key, n=3)
    if nearest:
        return f"Did you mean {' or '.join(shown(by_key[key]) for key in nearest)}?"
    return f"The columns are {listed([shown(name) for name in names], 20)}."


def name_for(heading: str, position: int) -> str:
    """The name of the column at `position` (from 0) that has `heading` above it."""
    return " ".join(unicodedata.normalize("NFC", heading).split()) or f"column_{position + 1}"


def made_unique(names: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """Number the names that repeat or are `taken`: a second `x` becomes `x_2`."""
    used, reserved = set(taken), {*names, *taken}
    copies: Counter[str] = Counter()
    result = []
    for name in names:
        unique = name
        while unique in used or (unique != name and unique in reserved):
            copies[name] += 1
            unique = f"{name}_{copies[name] + 1}"
        used.add(unique)
        result.append(unique)
    return result
