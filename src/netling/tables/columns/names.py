"""Which names mean the same column."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence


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
