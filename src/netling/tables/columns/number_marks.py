"""Finding the numbers that stand for a gap, such as -999, and telling them from caps, top prices and total losses.

A mark is one of a few customary numbers, repeats exactly, and lies beyond a gap at an end of its column.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netling.core.words import shown
from netling.tables.columns.notes import Notes

# A gap is measured in spans of the column's other values, with 0 among them.
APART, FAR, VERY_FAR, REMOTE = 1, 3, 8, 50
MOST_AT_AN_END = 3  # surveys have several, such as 997, 998 and 999
SHARED = 3  # columns, in which a number that could be a value in one is a mark in all
FEW = 12  # distinct values that can be codes or a scale
HUGE = 1e20  # as the fill values of scientific formats are


class _Look(Enum):
    TELLING = auto()  # hardly ever a value
    CUSTOMARY = auto()  # also a round loss, or a high score
    NEIGHBOUR = auto()  # a mark only beside another
    NEGATIVE = auto()


_LOOKS = {
    _Look.TELLING: r"(?:-99|-?9{3,}0?)(?:\.9+)?|-999\.25|-3276[78]|32767|65535|-214748364[78]|2147483647|4294967295",
    _Look.CUSTOMARY: r"-9(?:\.9+)?|99(?:\.9+)?|-[1-9]0{2,}|-?7{4,}|-?8{4,}",
    _Look.NEIGHBOUR: r"-?(?:9+[5-8]|77+|88+)",
    _Look.NEGATIVE: r"-.*",
}


@dataclass(frozen=True)
class Marks:
    """Of one column."""

    missing: tuple[float, ...] = ()
    """Also those that only other columns have shown, since a later file may have them in this one."""
    met: Mapping[float, int] = field(default_factory=dict)
    """Those of them that it has, and how often."""
    doubtful: float | None = None
    """A number that may as well be a value, and is kept."""


def spelled(mark: float) -> str:
    return str(int(mark)) if mark % 1 == 0 and abs(mark) < 1e15 else f"{mark:.7g}"


def is_mark(values: NDArray[Any], marks: Iterable[float]) -> NDArray[np.bool_]:
    """A fraction such as -999.9 is matched in float32 too."""
    found = np.zeros(values.shape, bool)
    for mark in marks:
        slack = 0 if mark % 1 == 0 and abs(mark) < 1e15 else 1e-6 * abs(mark)
        found |= (values >= np.float64(mark - slack)) & (values <= np.float64(mark + slack))
    return found


def _look(number: float) -> _Look | None:
    if abs(number) >= HUGE:
        return _Look.TELLING
    text = spelled(number)
    return next((look for look, pattern in _LOOKS.items() if re.fullmatch(pattern, text)), None)


def _ends(values: NDArray[Any]) -> tuple[float, float]:
    return (float(np.fmin.reduce(values)), float(np.fmax.reduce(values))) if len(values) else (np.nan, np.nan)


class _Survey:
    """A column's ordinary values, and the numbers that look like marks and lie apart from them."""

    def __init__(self, values: NDArray[Any]) -> None:
        self.apart: dict[float, int] = {}
        self.ordinary: list[float] = []  # numbers that look like marks, but are this column's own ends
        self.distinct, self.priced, self.mostly_zero = 0, False, False
        self.least, self.most = _ends(values)
        outer: dict[float, int] = {}
        rest = values
        for _ in range(MOST_AT_AN_END):
            counts = {end: int(np.count_nonzero(rest == end)) for end in {self.least, self.most} if _look(end)}
            ends = [end for end, count in counts.items() if count > 2 or _look(end) is not _Look.NEGATIVE]
            inner = rest[~np.isin(rest, ends)] if ends else rest
            if not ends or np.isnan((within := _ends(inner))[0]):
                break
            outer |= {end: counts[end] for end in ends}
            rest = inner
            self.least, self.most = within
        for number in sorted(outer, key=self.gap):
            if self.sets_apart(number):
                self.apart[number] = outer[number]
            else:
                self.ordinary.append(float(spelled(number)))
                self.least, self.most = min(self.least, number), max(self.most, number)
        self.apart = {float(spelled(number)): count for number, count in self.apart.items() if self.sets_apart(number)}
        if self.apart:
            self._describe(values[(values >= self.least) & (values <= self.most)])
            self.apart = {number: count for number, count in self.apart.items() if self.sets_apart(number)}

    def _describe(self, values: NDArray[Any]) -> None:
        distinct = np.unique(values)
        self.distinct = len(distinct)
        digits = [spelled(value).rstrip("0") for value in distinct[:: len(distinct) // 100 + 1].tolist()]
        self.priced = 2 * sum(text.endswith("9") for text in digits) > max(len(digits), 2)
        self.mostly_zero = bool(2 * np.count_nonzero(values) < len(values))

    def gap(self, number: float) -> float:
        span = max(self.most, 0) - min(self.least, 0)
        return max(self.least - number, number - self.most) / max(span, 1e-300)

    def is_only_negative(self, number: float) -> bool:
        return number < 0 <= self.least

    def sets_apart(self, number: float) -> bool:
        gap = self.gap(number)
        if abs(number) >= HUGE:
            return gap > 1e6
        if self.priced and spelled(number).endswith("9"):  # among 19 and 49, 999 is a price and -99 a refund
            return gap > (FAR if number < 0 else REMOTE)
        if _look(number) is _Look.NEGATIVE:
            return gap > FAR or (number == -1 and self.least > 2)
        return gap > APART or self.is_only_negative(number)

    def suggests(self, number: float) -> bool:
        look, count = _look(number), self.apart[number]
        if look is _Look.NEIGHBOUR or look is _Look.NEGATIVE:
            return number < 0 and count > 2 and self.distinct > FEW
        return self.distinct > 1 and count > (1 if look is _Look.TELLING else 2)

    def proves(self, number: float) -> bool:
        if _look(number) is not _Look.TELLING or not self.suggests(number):
            return False
        # Codes, and amounts that are mostly 0, leave wide gaps of their own.
        needed = REMOTE if self.distinct <= FEW or self.mostly_zero else VERY_FAR
        return number < 0 or (self.gap(number) > needed and not self.priced)

    def supports(self, number: float) -> bool:
        """As the best witness among several columns."""
        is_beyond = self.gap(number) > FAR and (number > 0 or self.is_only_negative(number))
        return is_beyond and _look(number) in (_Look.TELLING, _Look.CUSTOMARY)


def find_marks(columns: Iterable[tuple[str, NDArray[Any]]], given: tuple[float, ...] | None = None) -> dict[str, Marks]:
    """For those columns of one table that have any. If the marks are `given`, no others are looked for."""
    if given is not None:
        return {name: Marks(given) for name, _ in columns} if given else {}
    surveys = {name: _Survey(values) for name, values in columns}
    sightings = [(each, number) for each in surveys.values() for number in each.apart if each.distinct > 1]
    witnesses = Counter(number for _, number in sightings)  # once in each will do, as where a logger failed once
    against = Counter(number for each in surveys.values() for number in each.ordinary)
    clear = {
        number
        for each, number in sightings
        if each.proves(number) or (witnesses[number] >= max(SHARED, 2 * against[number]) and each.supports(number))
    }
    found = {}
    for name, each in surveys.items():
        missing = {number for number in clear if each.sets_apart(number)}
        if missing & each.apart.keys():
            missing |= {n for n in each.apart if each.gap(n) > FAR and _look(n) is not _Look.NEGATIVE}
        doubtful = next((n for n in each.apart if n not in missing and each.suggests(n)), None)
        if missing or doubtful:
            met = {number: count for number, count in each.apart.items() if number in missing}
            found[name] = Marks(tuple(sorted(missing)), met, doubtful)
    return found


def note_marks(found: Mapping[str, Marks], notes: Notes, *, in_python: bool) -> None:
    keep = "give missing=()" if in_python else "use --numeric with the column's name"
    for name, marks in found.items():
        for mark, count in marks.met.items():
            heading = f"{spelled(mark)} lies far outside the other values, and is read as missing"
            notes.warn(heading, f"{count:,} in {shown(name)}", f"If it is a value, {keep}.")
        if marks.doubtful:
            text = spelled(marks.doubtful)
            remedy = f"If it means missing, {'give ' if in_python else 'use --'}missing={text}."
            notes.warn(f"{text} lies far outside the other values, and is kept as a value", shown(name), remedy)


def target_in_doubt(name: str, mark: float, *, in_python: bool) -> str:
    """Why it is refused: either reading may give a wrong model."""
    text = spelled(mark)
    drop, keep = ("give ", "give missing=()") if in_python else ("use --", f"use --numeric {shown(name)}")
    return (
        f"The target {shown(name)} has {text} again and again, far outside its other values. "
        f"If that means missing, {drop}missing={text}. If it is a value, {keep}."
    )
