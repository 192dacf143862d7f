"""Two spirals (Lang and Witbrock, 1988): few cases, but a boundary that winds three times around."""

from netling import datasets
from netling.core.initializers import Normal
from netling.core.optimizers import Adam
from netling.demos.options import Options
from netling.demos.recipe import Recipe
from netling.demos.report import Report
from netling.demos.telling import open_report, plane_pictures, tell_fall, tell_test

# Smooth units and a little weight decay give a boundary that follows the spirals between the cases too.
RECIPE = Recipe(
    (16, 16),
    Adam(0.01, beta2=0.99),
    10_000,
    "silu",
    loss="cross_entropy",
    init=Normal(0.3),
    tolerance=0.4,
    margin=0.2,
    weight_decay=0.1,
)


def run(options: Options) -> Report:
    data = datasets.spirals()
    task = f"Which of two spirals is a point on? A case is right when its output is within {RECIPE.tolerance}."
    report, best = open_report(task, RECIPE.changed_by(options).attempts(data, options.seed))
    tell_fall(report, best)
    tell_test(report, best, data)
    # At twice the density, every second pair of points lies halfway between two that the net has seen.
    X, y = (array.reshape(-1, 2, array.shape[1])[1::2] for array in datasets.spirals(2 * len(data[0]) - 2))
    right = int(((report.network.predict(X.reshape(-1, 2)) > 0.5) == y.reshape(-1, 1)).sum())
    report.facts["between"] = {"correct": right, "cases": y.size}
    report.tell(f"Of {y.size} new points, each halfway between two neighbors on a spiral, {right} are right.")
    report.pictures = lambda: plane_pictures(best, data)
    return report
