"""Two spirals (Lang and Witbrock, 1988): few cases, but a boundary that winds three times around."""

import numpy as np

import netling as nl
from netling.core.plan import Plan
from netling.demos import Options
from netling.demos.procedure import Procedure
from netling.demos.transcript import Transcript, plane_pictures

# Smooth units and a little weight decay give a boundary that follows the spirals between the cases too.
PLAN = Plan(nl.Adam(0.01, beta2=0.99), 10_000, margin=0.2, weight_decay=0.1)
PROCEDURE = Procedure((16, 16), PLAN, "silu", loss="cross_entropy", init=nl.Normal(0.3), tolerance=0.4)


def run(options: Options) -> Transcript:
    data = nl.datasets.spirals()
    task = f"Which of two spirals is a point on? A case is right when its output is within {PROCEDURE.tolerance}."
    transcript = Transcript.of_best(PROCEDURE.with_options(options).trials(data, options.seed), task)
    transcript.score()
    # At twice the density, every second pair of points lies halfway between two that the net has seen.
    X, y = nl.datasets.spirals(2 * len(data[0]) - 2)
    new = np.arange(len(X)) // 2 % 2 == 1
    right = int(np.sum((transcript.trial.net.predict(X[new]) > 0.5) == y[new]))
    transcript.facts["between"] = {"correct": right, "cases": len(y[new])}
    transcript.say(f"Of {len(y[new])} new points, each halfway between two neighbors on a spiral, {right} are right.")
    transcript.pictures = lambda: plane_pictures(transcript.trial)
    return transcript
