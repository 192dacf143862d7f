"""Finding two or three columns whose sum, difference, product or ratio is a target, but for a constant factor.

A product is a sum of logarithms. So least squares on a few rows proposes columns for both, and all rows then decide.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from netling.core.architecture import Array64
from netling.core.words import shown
from netling.tables.examples import Indices

SEARCHED_ROWS = 128
TRIPLES = 50_000  # that are tried, each one of the best pairs with a further column
PROPOSED = 3  # pairs, and as many triples
FEWEST_ROWS = 20  # that must bear it out, besides those with the usual target
TOLERANCE, HOLDING = 0.02, 0.95  # it holds within this share of the target's spread, in this share of the rows
COLLINEAR = 1e-10  # the share of a column's variance that must be its own


class Identity(NamedTuple):
    places: list[int]
    signs: list[int]  # or powers
    is_product: bool

    def text(self, names: Sequence[str]) -> str:
        terms = sorted(zip(self.signs, self.places, strict=True), key=lambda term: (term[0] < 0, term[1]))
        up, down = (" * ", " / ") if self.is_product else (" + ", " - ")
        text = "".join((up if sign > 0 else down) + shown(names[place]) for sign, place in terms)
        return f"1{text}" if text.startswith(" / ") else text.removeprefix(up)


def find_identity(columns: Array64, y: Array64, most_terms: int, most_columns: int) -> Identity | None:
    """`columns` is (rows, columns), with NaN for a gap. The rows are shuffled."""
    rows = np.flatnonzero(y)[:SEARCHED_ROWS]
    if len(rows) < FEWEST_ROWS or columns.shape[1] < 2:
        return None
    with np.errstate(all="ignore"):
        table = np.column_stack([columns[rows], y[rows]])
        proposals = [
            _signed(each[:, [*places, -1]], places, is_product)
            for is_product, each in enumerate((table, np.log(np.abs(table))))
            for places in _proposals(each, most_terms, most_columns)
        ]
        shortest_first = sorted(filter(None, proposals), key=lambda each: len(each.places))
        return next((each for each in shortest_first if _holds(each, columns, y)), None)


def _proposals(table: Array64, most_terms: int, most_columns: int) -> Iterator[list[int]]:
    """The pairs and triples of columns that leave least of the last one unexplained."""
    known = np.isfinite(table)
    centered = np.where(known, table - np.where(known, table, 0).sum(axis=0) / known.sum(axis=0), 0)
    unit = np.nan_to_num(centered / np.linalg.norm(centered, axis=0))
    links = unit[:, -1] @ unit[:, :-1]
    kept = _best(np.abs(links), most_columns)
    unit, links = unit[:, kept], links[kept]
    gram = unit.T @ unit
    explained = links[:, None] ** 2 + _gains(links - gram * links[:, None], 1 - gram**2)
    explained[np.tri(len(kept), dtype=bool)] = -1
    best = _best(explained.ravel(), min(TRIPLES // len(kept), len(kept) * (len(kept) - 1) // 2))
    first, second = np.divmod(best, len(kept))
    yield from kept[np.column_stack([first, second])[:PROPOSED]].tolist()
    if most_terms > 2:
        # Gram–Schmidt: what the second column has of its own, and how every column and the target go with that.
        shared = gram[first, second, None]
        size = np.sqrt(np.maximum(1 - shared**2, COLLINEAR))
        along = (gram[second] - shared * gram[first]) / size
        link = (links[second, None] - shared * links[first, None]) / size
        gains = _gains(links - gram[first] * links[first, None] - along * link, 1 - gram[first] ** 2 - along**2)
        pair, third = np.divmod(_best((explained[first, second, None] + gains).ravel(), 3 * PROPOSED), len(kept))
        triples = np.sort(kept[np.column_stack([first[pair], second[pair], third])])  # each comes in three orders
        yield from map(list, dict.fromkeys(map(tuple, triples.tolist())))


def _gains(links: Array64, variances: Array64) -> Array64:
    return np.where(variances > COLLINEAR, links**2 / variances, 0)


def _best(scores: Array64, count: int) -> Indices:
    top = np.argpartition(-scores, count - 1)[:count] if count < len(scores) else np.arange(len(scores))
    return top[np.argsort(-scores[top], kind="stable")]


def _signed(table: Array64, places: list[int], is_product: int) -> Identity | None:
    table = table[np.isfinite(table).all(axis=1)]
    if len(table) < FEWEST_ROWS or len(set(places)) < len(places):
        return None
    table = table - table.mean(axis=0)
    if not np.isfinite(table).all():
        return None
    signs = np.where(np.linalg.lstsq(table[:, :-1], table[:, -1])[0] < 0, -1, 1)
    return Identity(places, (signs if is_product or signs.max() > 0 else -signs).tolist(), bool(is_product))


def _holds(identity: Identity, columns: Array64, y: Array64) -> bool:
    terms = columns[:, identity.places]
    made = (terms**identity.signs).prod(axis=1) if identity.is_product else terms @ identity.signs
    made, y = made[np.isfinite(made)], y[np.isfinite(made)]
    distances = np.abs(y - _middle(y))
    unusual = distances > 0  # where nearly all are 0, any sum of zeros would do
    if min(np.count_nonzero(unusual), np.count_nonzero(made)) < FEWEST_ROWS:
        return False
    factor = _middle((y / made)[made != 0])
    is_near = np.abs(y - factor * made) <= TOLERANCE * np.maximum(distances, _middle(distances[unusual]))
    return bool(min(is_near.mean(), is_near[unusual].mean()) >= HOLDING)


def _middle(values: Array64) -> float:
    """One of the values, from enough of them."""
    some = np.sort(values[: 8 * SEARCHED_ROWS])
    return float(some[len(some) // 2]) if len(some) else np.nan
