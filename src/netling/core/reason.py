"""Why a table model gave one row its answer, as plain data and as text."""

import math
from dataclasses import dataclass

from netling.core.words import aligned, counted

MOST_TERMS = 12  # that are named


@dataclass(frozen=True)
class Reason:
    subject: str  # what is answered: a target, or the probability of a class
    base: float  # the answer for the average row
    terms: tuple[tuple[str, float], ...]  # each column with its value, and what it adds; the largest first

    @property
    def answer(self) -> float:
        return self.base + math.fsum(amount for _, amount in self.terms)

    def main_terms(self) -> list[tuple[str, float]]:
        """The largest, and all others as one."""
        if len(self.terms) <= MOST_TERMS + 1:
            return list(self.terms)
        others = self.terms[MOST_TERMS:]
        return [*self.terms[:MOST_TERMS], (counted(len(others), "other column"), sum(amount for _, amount in others))]

    def spell(self, amount: float, sign: str = "") -> str:
        """All amounts get the same decimals, which give the largest term three digits."""
        largest = max((abs(amount) for _, amount in self.terms), default=0) or abs(self.base) or 1
        decimals = max(2 - math.floor(math.log10(largest)), 0)
        return f"{amount:{sign}z,.{decimals}f}" if 1e-7 < largest < 1e12 else f"{amount:{sign}z.3g}"

    def briefly(self, count: int = 3) -> str:
        """The largest terms on one line."""
        terms = "; ".join(f"{label} ({self.spell(amount, '+')})" for label, amount in self.terms[:count])
        return f"{self.subject}: {terms}"

    def __str__(self) -> str:
        terms = [(label, self.spell(amount, "+")) for label, amount in self.main_terms()]
        return "\n".join(
            aligned([("the average row", self.spell(self.base)), *terms, (self.subject, self.spell(self.answer))])
        )
