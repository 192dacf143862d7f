"""The two family trees of Rumelhart, Hinton and Williams (1986), as questions for a net."""

import numpy as np

from netling.datasets import Dataset

# The two trees have the same shape, and both lists name the people in the same order, eldest generation first.
ENGLISH = (
    *("Christopher", "Penelope", "Andrew", "Christine"),
    *("Margaret", "Arthur", "Victoria", "James", "Jennifer", "Charles"),
    *("Colin", "Charlotte"),
)
ITALIAN = (
    *("Roberto", "Maria", "Pierro", "Francesca"),
    *("Gina", "Emilio", "Lucia", "Marco", "Angela", "Tomaso"),
    *("Alfonso", "Sophia"),
)
PEOPLE = ENGLISH + ITALIAN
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


def answers() -> np.typing.NDArray[np.bool_]:
    """(person, relation, other person): whether the other is that relative of the person."""
    spouse, parent, sibling = np.zeros((3, len(PEOPLE), len(PEOPLE)), bool)
    for household in _HOUSEHOLDS:
        for tree in (0, len(ENGLISH)):
            couple, children = np.add(household[:2], tree), np.add(household[2:], tree).astype(int)
            spouse[couple, couple[::-1]] = sibling[children, children[::-1]] = True
            parent[np.ix_(children, couple)] = True
    parents_sibling = parent @ sibling
    elder = parents_sibling | parents_sibling @ spouse  # uncles and aunts, by marriage too
    woman = np.array(TRAITS["sex"], bool)
    ties = (parent, spouse, parent.T, elder, sibling, elder.T)  # each makes two of the RELATIONS
    return np.stack([tie & sex for tie in ties for sex in (~woman, woman)], axis=1)


def questions() -> Dataset:
    """One row for each question that has an answer: a person and a relation in, the relatives out."""
    known = answers()
    person, relation = np.nonzero(known.any(axis=2))
    X = np.hstack([np.eye(len(PEOPLE))[person], np.eye(len(RELATIONS))[relation]])
    return X.astype(np.float32), known[person, relation].astype(np.float32)
