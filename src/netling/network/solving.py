"""`solve`: a trained net, with no rate to choose."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from netling.core import checks
from netling.core.architecture import Architecture
from netling.core.cases import Cases, as_numbers, as_rows
from netling.core.history import Outcome
from netling.core.optimizers import label
from netling.core.state import State
from netling.engine import predictor
from netling.errors import NetlingError
from netling.network import Network, Run
from netling.training.loop import snapshot_epochs
from netling.training.race import Race, contenders_for

CLASS_MARGIN = 0.4
PRECISION = 1e-4  # the margin for amounts, in standard deviations of the target


def solve(
    sizes: Sequence[int],
    X: ArrayLike,
    y: ArrayLike,
    *,
    activation: str | Sequence[str] = "logistic",
    output: str | None = None,
    loss: str | None = None,
    margin: float | None = None,
    sample_weight: ArrayLike | None = None,
    snapshots: int | Iterable[int] | None = None,
    time_limit: float = 10.0,
    seed: int | None = None,
) -> Run:
    """Fit a net of these sizes to the cases, by racing fresh starts, rules and rates.

    Returns the winner's run. Its net takes and gives the user's own units, and `run.choice` says what won.
    If no net came within the margin, the outcome is "not solved" and the net is the best one found.
    With several linear outputs, the race and `run.losses` weigh each by its own spread.
    This fits the given cases as closely as it can. For noisy data, use `Classifier` or `Regressor`.

    Args:
        output: By default logistic for targets of 0 and 1, softmax for one class among several, tanh for
            targets of −1 and 1, and otherwise linear.
        loss: By default cross_entropy for classes with a logistic or softmax output, and otherwise squared.
        margin: How close every output must come. By default 0.4 for classes, and for amounts a ten-thousandth
            of their standard deviation.
        snapshots: As in `Network.train`, for the winner.
        time_limit: About the most seconds to race. A race that no longer gains ends sooner.
        seed: The same seed gives the same winner, unless the time limit ends the race.
    """
    shape = Architecture.of(sizes, activation)
    output = output or _output_for(shape, X, y, sample_weight, loss)
    snapshots = list(snapshots) if isinstance(snapshots, Iterable) else snapshots
    cases = Cases.of(replace(shape, output=output), X, y, sample_weight)
    classes = bool(np.isin(cases.targets, (0, 1)).all() or np.isin(cases.targets, (-1, 1)).all())
    loss = loss or ("cross_entropy" if classes and output in ("logistic", "softmax") else "squared")
    architecture = replace(shape, output=output, loss=loss)
    snapshot_epochs(snapshots, 0, architecture.parameter_count)

    # The race aims a little inside the margin, since folding the scaling back rounds the weights.
    spread = cases.targets.std(axis=0, dtype=np.float64)
    if margin is None and not classes:
        margins = np.maximum(PRECISION * spread, 8 * np.spacing(np.abs(cases.targets).max(axis=0)))
    else:
        margins = np.full(len(spread), CLASS_MARGIN if margin is None else checks.positive("margin", margin))
    scale = np.where(spread > 0, spread, margins) if output == "linear" else 1
    aim = float(np.clip((margins / scale).min() * (0.99 if classes else 0.7), 1e-12, 1e12))

    time_limit = checks.positive("time_limit", time_limit)
    race = Race(contenders_for(architecture, cases, aim, time_limit), checks.seed(seed), time_limit)
    best = race.run()
    scaling = best.contender.scaling
    state, history = best.setting.replay(best.contender.cases, best.seed, snapshots)
    parameters = scaling.fold(architecture, state.parameters)
    outputs, finite = predictor(architecture)(parameters, cases.inputs)
    if not finite:
        raise NetlingError("The weights for data of this size overflow float32. Scale X and y nearer to 1.")
    misses = np.abs(outputs - cases.targets)
    solved = bool((misses < margins).all())
    rivals = f"among {race.starts:,} starts" if race.starts > 1 else "with the first start"
    history = replace(
        history,
        outcome=Outcome.SOLVED if solved else Outcome.NOT_SOLVED,
        losses=history.losses * np.mean(scaling.spread**2),
        snapshots={epoch: scaling.fold(architecture, kept) for epoch, kept in history.snapshots.items()},
        choice=f"{label(history.optimizer)} {'won' if solved else 'did best'} {rivals}",
        advice="" if solved else _why_not(architecture, misses, margins, classes, best.solved),
    )
    return Run(**vars(history), network=Network.of(State(architecture, parameters, best.seed)))


def _output_for(shape: Architecture, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None, loss: str | None) -> str:
    rows, several = len(as_rows("X", X, shape.sizes[0])), shape.sizes[-1] > 1
    if several and as_numbers("y", y).shape in ((rows,), (rows, 1)):  # class numbers
        return "softmax"
    targets = Cases.of(replace(shape, output="linear"), X, y, weights).targets
    if np.isin(targets, (0, 1)).all() or loss == "cross_entropy":
        return "softmax" if several and np.allclose(targets.sum(axis=1), 1) else "logistic"
    return "tanh" if np.isin(targets, (-1, 1)).all() else "linear"


def _why_not(architecture: Architecture, misses: np.ndarray, margins: np.ndarray, classes: bool, rounded: bool) -> str:
    wrong = int((misses >= margins).any(axis=1).sum())
    found = f"The best net misses {wrong:,} of {len(misses):,} cases by {margins.min():.2g} or more"
    found += (
        "." if classes else f"; its root mean squared error is {np.sqrt(np.mean(np.square(misses, dtype=float))):.3g}."
    )
    if rounded:
        return f"{found} Float32 weights cannot hold this precision so far from 0. Centre X and y, or widen the margin."
    if set(architecture.hidden) <= {"linear"}:
        return f"{found} Without a hidden layer that bends, a net can only draw a plane. Add one."
    return f"{found} Try more hidden units, a longer time_limit or, if the targets are noisy, a wider margin."
