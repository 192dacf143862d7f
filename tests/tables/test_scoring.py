"""Scores and their margins, against scikit-learn, SciPy and resampling; and the search for leaks."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics

import netling as nl
from netling.core.statistics import student_reach
from netling.tables import measures, scoring
from netling.tables.examples import Examples, find_classes
from netling.tables.fit.targets import Targets
from netling.tables.leaks import probable_leaks


def examples_of(y, weights=None, **columns):
    classes = find_classes(y) if y.dtype.kind in "ibU" else ()
    return Examples.of(pl.DataFrame(columns or {"x": range(len(y))}), y, ["y"], classes, weights)


def scored(examples, answers, threshold=None):
    model = Targets.of(examples).model((), ()).with_threshold(threshold)
    return scoring.Assessment(model, examples, np.zeros((len(answers), 0)), answers).scores[0]


def rare_class(seed, rows=600):
    random = np.random.default_rng(seed)
    y = (random.random(rows) < 0.15).astype(int)
    chance = (1 / (1 + np.exp(2 - 2 * y - random.normal(size=rows)))).round(2).clip(0.01, 0.99)  # with ties
    return y, np.column_stack([1 - chance, chance])


@pytest.mark.parametrize("rare", [0, 1])
def test_the_measures_of_the_rare_class_agree_with_scikit_learn(rare):
    y, answers = rare_class(0)
    weighted = {"sample_weight": np.random.default_rng(0).uniform(0.1, 1, len(y))}
    examples = examples_of(y if rare else 1 - y, weighted["sample_weight"])
    found = scored(examples, answers if rare else answers[:, ::-1], 0.3).model
    claimed = answers[:, 1] >= 0.3
    assert found["accuracy"] == pytest.approx(metrics.accuracy_score(y, claimed, **weighted))
    assert found["precision"] == pytest.approx(metrics.precision_score(y, claimed, **weighted))
    assert found["recall"] == pytest.approx(metrics.recall_score(y, claimed, **weighted))
    assert found["roc_auc"] == pytest.approx(metrics.roc_auc_score(y, answers[:, 1], **weighted))
    assert found["pr_auc"] == pytest.approx(metrics.average_precision_score(y, answers[:, 1], **weighted))


def test_an_influence_is_the_derivative_by_the_rows_weight():
    y, answers = rare_class(1, 60)
    x = answers[:, 1]
    weights = np.random.default_rng(0).uniform(0.5, 2, 60)
    for measure in [
        lambda w: measures.root_mean_square(x - y, w),
        lambda w: measures.explained(y, x, w),
        lambda w: measures.balanced_accuracy(y, (x > 0.3) == y, w),
        lambda w: measures.Ranking(y == 1, x, w).roc_auc(),
        lambda w: measures.Ranking(y == 1, x, w).average_precision(),
    ]:
        slopes = [(measure(weights * (1 + 1e-6 * one)).value - measure(weights).value) / 1e-6 for one in np.eye(60)]
        np.testing.assert_allclose(measure(weights).influences, slopes, atol=1e-6)


def test_margins_are_the_spread_of_the_score_over_fresh_samples():
    found = [scored(examples_of(y), answers) for y, answers in map(rare_class, range(150))]
    for name in found[0].model:
        spread = 1.96 * np.std([each.model[name] for each in found])
        assert np.mean([each.margins[name] for each in found]) == pytest.approx(spread, rel=0.2), name


def test_78_percent_of_179_rows_is_within_6_and_all_of_them_is_no_certainty():
    assert measures.share(np.arange(179) < 140, np.ones(179)).margin() == pytest.approx(0.06, abs=0.002)
    assert measures.share(np.ones(60, bool), np.ones(60)).margin() == pytest.approx(3 / 60, rel=0.2)
    for freedom in (1, 2, 3, 9, 500):
        assert student_reach(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=0.01)


def test_neighbours_in_time_that_err_alike_are_less_evidence():
    errors = np.random.default_rng(0).normal(size=(10, 1)).repeat(100, axis=0)
    examples = examples_of(np.zeros(1000))
    in_time = scored(replace(examples, times=np.arange(1000.0)), errors).margins["mae"]
    assert in_time == pytest.approx(stats.t.ppf(0.975, 9) * stats.sem(np.abs(errors[::100, 0])), rel=0.01)
    assert scored(examples, errors).margins["mae"] < in_time / 10


RANDOM = np.random.default_rng(0)
X, NOISE, OTHER = RANDOM.normal(size=(3, 400))
Y = X + 0.3 * NOISE
LEFT = Y > 1


@pytest.mark.parametrize(
    ("y", "leak"),
    [
        (Y, Y),
        (Y, np.exp(-Y).round(2)),
        (Y, 100 * Y + OTHER),
        (LEFT, np.where(LEFT, "gone", "here")),
        (LEFT, np.where(LEFT, OTHER, np.nan)),  # the date of leaving, which only those who left have
        (np.digitize(Y, [-1, 0, 1]), Y),
    ],
)
def test_a_column_that_gives_the_target_away_is_named(y, leak):
    [note] = probable_leaks(examples_of(y, x=X, after=leak))
    assert note.startswith("Probable leak: 'after' alone")


def test_a_strong_input_an_only_input_or_an_outlier_is_no_leak():
    assert not probable_leaks(examples_of(Y, x=X, other=OTHER))
    assert not probable_leaks(examples_of(np.sin(X), x=X))
    assert not probable_leaks(examples_of(np.where(X.max() == X, 1e9, NOISE), x=X, other=OTHER))
    assert not probable_leaks(examples_of(np.sort(LEFT), constant=np.zeros(400), other=OTHER))
    assert not probable_leaks(examples_of(X, day=X, other=OTHER), clock="day")


def test_a_leak_is_found_among_many_rows_even_of_a_very_rare_class():
    random = np.random.default_rng(0)
    y = (np.arange(20_000) % 1000 == 0).astype(np.intp)
    [note] = probable_leaks(examples_of(y, x=random.normal(size=len(y)), repair=np.where(y, "done", "")))
    assert "Probable leak: 'repair' alone" in note


def shop(rows=300, others=8):
    """Columns that all grow with the size of a sale, so that many a pair comes close to a target."""
    random = np.random.default_rng(0)
    size = random.lognormal(5, 1, rows)
    columns = {name: (size * random.uniform(0.9, 1.1, rows)).round(2) for name in ["a", "b", *map(str, range(others))]}
    return columns | {"c": random.poisson(2, rows) + 0.0, "d": random.normal(0, 9, rows).round(1)}


@pytest.mark.parametrize("others", [8, 996])
@pytest.mark.parametrize("formula", ["a + b", "b - a", "a * c", "a * d", "a / b", "a + d - b", "a * c / b"])
def test_columns_that_give_the_target_away_together_are_named(formula, others):
    columns = shop(others=others)
    y = (100 * eval(formula, dict(columns))).round(1)
    [note] = probable_leaks(examples_of(y, **columns))
    named = note.removeprefix("Probable leak: ").replace("'", "")
    assert named.startswith(f"{formula} tells y") or (formula == "a + b" and "alone" in note)


def test_gaps_and_a_few_slips_do_not_hide_a_sum():
    columns = shop()
    y = 10 * columns["c"] - columns["d"] + 5 * (np.arange(300) % 50 == 0)
    columns |= {"c": np.where(np.arange(300) % 7, 10 * columns["c"], np.nan), "kind": ["p", "q"] * 150}
    assert "'c' - 'd' tells 'y'" in probable_leaks(examples_of(y, **columns))[0]


def test_a_formula_of_nearly_all_inputs_a_noisy_sum_or_one_of_zeros_is_no_leak():
    columns = shop()
    a, b, c, d = (columns[name] for name in "abcd")
    assert not probable_leaks(examples_of(c * d, c=c, d=d, a=a))
    assert not probable_leaks(examples_of(a * c * d, a=a, c=c, d=d, b=b))
    assert not probable_leaks(examples_of(c + d + 2 * NOISE[:300], **columns))
    assert not probable_leaks(examples_of(NOISE[:30], **shop(30, 1000)))
    rare = {name: np.where(np.arange(300) % 30, 0, values) for name, values in columns.items()}
    assert not probable_leaks(examples_of(np.where(np.arange(300) % 30, 0, NOISE[:300]), **rare))


def test_an_estimator_warns_once_of_all_leaks():
    frame = pl.DataFrame({"x": X, "other": OTHER})
    with pytest.warns(UserWarning, match="'x' alone tells 'y1'.*'other' alone tells 'y2'.*out of X") as caught:
        nl.Regressor((4,), epochs=1, threads=1).fit(frame, np.column_stack([2 * X, OTHER + 1]))
    assert [warning.filename for warning in caught] == [__file__]


def test_an_r_squared_that_hangs_on_one_row_has_a_wide_margin():
    truth = np.append(X, 1000)
    answers = np.append(X + 0.01 * OTHER, 600)
    without_it = measures.explained(truth[:-1], answers[:-1], np.ones(len(X))).value
    found = measures.explained(truth, answers, np.ones(len(truth)))
    assert found.value + found.margin() > without_it > 0.99
