import itertools

import numpy as np
import pytest

from netling import NetlingError, datasets


@pytest.mark.parametrize("bits", [1, 2, 5, 6])
def test_logic_tasks_list_every_pattern_with_its_answer(bits):
    patterns = list(itertools.product((0, 1), repeat=bits))
    for task, rule in ((datasets.symmetry, lambda p: p == p[::-1]), (datasets.parity, lambda p: p.count(1) % 2)):
        X, y = task(bits=bits)
        assert list(map(tuple, X.tolist())) == patterns
        assert y.tolist() == [[rule(pattern)] for pattern in patterns]


def test_the_spirals_are_those_of_lang_and_witbrock():
    X, y = datasets.spirals()
    i = np.arange(97)
    arm = 6.5 * (104 - i[:, None]) / 104 * np.column_stack([np.sin(i * np.pi / 16), np.cos(i * np.pi / 16)])
    np.testing.assert_allclose(X[y[:, 0] == 1], arm, atol=1e-6)
    np.testing.assert_allclose(X[y[:, 0] == 0], -arm, atol=1e-6)


@pytest.mark.parametrize(
    ("person", "relation", "relatives"),
    [
        ("Colin", "father", {"James"}),
        ("Colin", "aunt", {"Margaret", "Jennifer"}),
        ("Sophia", "uncle", {"Emilio", "Tomaso"}),
        ("Charles", "niece", {"Charlotte"}),
        ("Francesca", "daughter", {"Angela"}),
        ("Lucia", "brother", {"Emilio"}),
        ("Gina", "husband", {"Emilio"}),
        ("Margaret", "sister", set()),
    ],
)
def test_relatives(person, relation, relatives):
    X, y = datasets.family_trees()
    asked = X[:, datasets.PEOPLE.index(person)] * X[:, 24 + datasets.RELATIONS.index(relation)]
    assert {datasets.PEOPLE[place] for place in np.flatnonzero(asked @ y)} == relatives


def test_112_facts_in_104_questions():
    X, y = datasets.family_trees()
    assert (X.shape, y.sum(), np.sum(y.sum(axis=1) == 2)) == ((104, 36), 112, 8)


@pytest.mark.parametrize("task", datasets.BY_NAME.values())
def test_every_task_is_a_repeatable_pair_of_float32_tables(task):
    (X, y), (again, _) = task(), task()
    assert (X.dtype, y.dtype, X.ndim, y.ndim, len(X)) == (np.float32, np.float32, 2, 2, len(y))
    assert np.array_equal(X, again)
    assert y.std() > 0


def test_sizes_beyond_memory_are_refused():
    with pytest.raises(NetlingError, match="bits"):
        datasets.parity(64)
