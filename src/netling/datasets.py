"""Small tasks to learn. Each function returns float32 inputs (cases, inputs) and targets (cases, outputs)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from netling.core import checks
from netling.core.architecture import Array

Dataset = tuple[Array, Array]

MAX_BITS = 22
MAX_CASES = 10_000_000

# The two family trees have the same shape, and both lists name the people in the same order, eldest generation first.
_ENGLISH = (
    *("Christopher", "Penelope", "Andrew", "Christine"),
    *("Margaret", "Arthur", "Victoria", "James", "Jennifer", "Charles"),
    *("Colin", "Charlotte"),
)
_ITALIAN = (
    *("Roberto", "Maria", "Pierro", "Francesca"),
    *("Gina", "Emilio", "Lucia", "Marco", "Angela", "Tomaso"),
    *("Alfonso", "Sophia"),
)
PEOPLE = _ENGLISH + _ITALIAN
RELATIONS = (
    *("father", "mother", "husband", "wife", "son", "daughter"),
    *("uncle", "aunt", "brother", "sister", "nephew", "niece"),
)
TRAITS = {
    "nationality": (0,) * 12 + (1,) * 12,
    "generation": (0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 2, 2) * 2,
    "branch": (-1, -1, 1, 1, -1, -1, -1, 1, 1, 1, 0, 0) * 2,
    "sex": (0, 1, 0, 1, 1, 0, 1, 0, 1, 0, 0, 1) * 2,  # 1 for a woman
}
# A husband, his wife, and their son and daughter if they have them.
_HOUSEHOLDS = ((0, 1, 5, 6), (2, 3, 7, 8), (7, 6, 10, 11), (5, 4), (9, 8))


def _dataset(inputs: ArrayLike, targets: ArrayLike) -> Dataset:
    X = np.ascontiguousarray(inputs, np.float32)
    return X, np.array(targets, np.float32).reshape(len(X), -1)


def _all_patterns(bits: int) -> Array:
    """Counting in binary, the highest bit first."""
    bits = checks.whole("bits", bits, 1, MAX_BITS)
    return np.indices((2,) * bits, np.float32).reshape(bits, -1).T


def _generator(cases: int, noise: float, seed: int) -> np.random.Generator:
    checks.whole("cases", cases, 2, MAX_CASES)
    checks.not_negative("noise", noise)
    return np.random.default_rng(checks.seed(seed))


def xor() -> Dataset:
    """1 if exactly one of two bits is on. No straight line separates the two answers."""
    return parity(2)


def parity(bits: int = 4) -> Dataset:
    """1 if an odd number of bits is on, for all 2^bits patterns."""
    X = _all_patterns(bits)
    return _dataset(X, X.sum(axis=1) % 2)


def symmetry(bits: int = 6) -> Dataset:
    """1 if the bits read the same backwards, for all 2^bits patterns (Rumelhart, Hinton and Williams, 1986)."""
    X = _all_patterns(bits)
    return _dataset(X, np.all(X[:, ::-1] == X, axis=1))


def encoder(size: int = 8) -> Dataset:
    """Repeat which one of `size` inputs is on. Through a narrow hidden layer, the net must invent a code."""
    size = checks.whole("size", size, 2, 4096)
    return _dataset(np.eye(size), np.eye(size))


def colors(cases: int = 100, noise: float = 0.12, seed: int = 0) -> Dataset:
    """Red, green and blue from 0 to 1, of shades of yellow (1) and purple (0). A plane separates them."""
    random = _generator(cases, noise, seed)
    yellow = np.arange(cases) % 2
    shades = np.array([[0.5, 0.15, 0.65], [0.92, 0.85, 0.18]])[yellow]
    return _dataset(np.clip(random.normal(shades, noise), 0, 1), yellow)


def spirals(cases: int = 194, noise: float = 0.0, seed: int = 0) -> Dataset:
    """Two spirals wound three times around each other, out to radius 6.5 (Lang and Witbrock, 1988)."""
    random = _generator(cases, noise, seed)
    point, arm = np.divmod(np.arange(cases), 2)
    i = point * 96 / max(point[-1], 1)
    angle, radius = i * np.pi / 16, 6.5 * (104 - i) / 104 * (1 - 2 * arm)
    return _dataset(random.normal(np.column_stack([radius * np.sin(angle), radius * np.cos(angle)]), noise), 1 - arm)


def circles(cases: int = 200, noise: float = 0.08, seed: int = 0) -> Dataset:
    """A ring of radius 0.5 (1) inside a ring of radius 1 (0)."""
    random = _generator(cases, noise, seed)
    inner = np.arange(cases) % 2
    angle, radius = random.uniform(0, 2 * np.pi, cases), 1 - 0.5 * inner
    return _dataset(random.normal(np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]), noise), inner)


def moons(cases: int = 200, noise: float = 0.1, seed: int = 0) -> Dataset:
    """Two half circles that hook into each other, the upper 0 and the lower 1."""
    random = _generator(cases, noise, seed)
    lower = np.arange(cases) % 2
    angle = random.uniform(0, np.pi, cases)
    points = np.column_stack([np.cos(angle) - 0.5, np.sin(angle) - 0.25]) * (1 - 2 * lower[:, None])
    return _dataset(random.normal(points, noise), lower)


def blobs(cases: int = 150, classes: int = 3, noise: float = 0.25, seed: int = 0) -> Dataset:
    """Clouds of points around a circle of radius 1. The targets are one-hot, a column for each class."""
    random = _generator(cases, noise, seed)
    labels = np.arange(cases) % checks.whole("classes", classes, 2, 100)
    angle = 2 * np.pi * labels / classes
    points = random.normal(np.column_stack([np.sin(angle), np.cos(angle)]), noise)
    return _dataset(points, labels[:, None] == np.arange(classes))


def sine(cases: int = 100, noise: float = 0.0, seed: int = 0) -> Dataset:
    """One period of sin x, for x from −π to π."""
    random = _generator(cases, noise, seed)
    x = np.linspace(-np.pi, np.pi, cases)[:, None]
    return _dataset(x, random.normal(np.sin(x), noise))


def _relatives() -> NDArray[np.bool_]:
    """(person, relation, other person): whether the other is that relative of the person."""
    spouse, parent, sibling = np.zeros((3, len(PEOPLE), len(PEOPLE)), bool)
    for household in _HOUSEHOLDS:
        for tree in (0, len(_ENGLISH)):
            couple, children = np.add(household[:2], tree), np.add(household[2:], tree).astype(int)
            spouse[couple, couple[::-1]] = sibling[children, children[::-1]] = True
            parent[np.ix_(children, couple)] = True
    parents_sibling = parent @ sibling
    elder = parents_sibling | parents_sibling @ spouse  # uncles and aunts, by marriage too
    woman = np.array(TRAITS["sex"], bool)
    ties = (parent, spouse, parent.T, elder, sibling, elder.T)  # each makes two of the RELATIONS
    return np.stack([tie & sex for tie in ties for sex in (~woman, woman)], axis=1)


def family_trees() -> Dataset:
    """Who is Colin's aunt? The 104 questions about two families that have an answer.

    One of the 24 PEOPLE and one of the 12 RELATIONS are on in the inputs, and each such relative in the targets
    (Rumelhart, Hinton and Williams, 1986).
    """
    known = _relatives()
    person, relation = np.nonzero(known.any(axis=2))
    X = np.hstack([np.eye(len(PEOPLE))[person], np.eye(len(RELATIONS))[relation]])
    return _dataset(X, known[person, relation])


BY_NAME: dict[str, Callable[..., Dataset]] = {
    task.__name__: task
    for task in (xor, symmetry, parity, encoder, colors, spirals, circles, moons, blobs, sine, family_trees)
}
