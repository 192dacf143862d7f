"""Which spellings mean the same category. Plain Python, on a column's distinct texts."""

import datetime
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress

from netling.tables.columns.formulas import unguard_one
from netling.tables.columns.marks import AMONG_WORDS, PADDING, marks_as_numbers

MAX_CATEGORIES = 100_000  # rarer ones count as unknown


def spelling_key(label: str) -> str:
    """What stays of a label without odd spaces, letter forms, a closing period or a `.0`."""
    spaced = " ".join(unicodedata.normalize("NFKC", label).split())
    return re.sub(r"^(-?\d+)\.0$|(\w)\.$", r"\1\2", spaced)


def _folded_key(label: str) -> str:
    return spelling_key(label).casefold()


def _meaning(label: str) -> object:
    """What survives a trip through another program's reader: "007" comes back as 7, and "TRUE" as True or 1."""
    word = _folded_key(label)
    for parse in (float, datetime.datetime.fromisoformat):
        with suppress(ValueError):
            return parse({"false": "0", "true": "1"}.get(word, word))
    return word


def respellings(found: Collection[str], known: Sequence[str], missing: Sequence[str]) -> dict[str, str | None]:
    """For each text that is not a `known` label: the one label that it fits, None for a gap, or else a new label."""
    others = set(found).difference(known) | set(missing).intersection(found)
    numbers = marks_as_numbers(missing)
    labels: dict[str, str | None] = dict.fromkeys(others)
    strangers = {}
    for text in others:
        label = unicodedata.normalize("NFC", unguard_one(text.strip(PADDING)))
        is_mark = label in missing or (label in AMONG_WORDS and label not in known)
        if not is_mark and not any(number in numbers for number in marks_as_numbers([label])):
            labels[text] = strangers[text] = label
    for key in (spelling_key, _folded_key, _meaning):  # the closest likeness first
        if not strangers:
            break
        alike = defaultdict(list)
        for label in known:
            alike[key(label)].append(label)
        for text, label in list(strangers.items()):
            if len(fitting := alike[key(label)]) == 1:
                labels[text] = fitting[0]
                del strangers[text]
    return labels
