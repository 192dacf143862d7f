"""Filling the records that both engines read, from checked settings."""

import numpy as np

from netling.core.architecture import Architecture, Array
from netling.core.cases import Cases
from netling.core.optimizers import LevenbergMarquardt
from netling.core.plan import Plan
from netling.engine.kernels.batches import BALANCED, IN_ORDER, SHUFFLED, Rows
from netling.engine.kernels.updating import Updater
from netling.engine.simd.cpu import LANES
from netling.engine.simd.pointers import aligned_zeros, whole_vectors
from netling.equations.updates import RULES


def new_rows(cases: Cases, plan: Plan | None = None) -> Rows:
    """Without a plan, the cases are one batch."""
    count = len(cases)
    batch_size = plan.rows_per_batch(count) if plan else count
    drawing: dict[str, object] = {"drawing": SHUFFLED if batch_size < count else IN_ORDER}
    if plan and plan.balanced:
        labels = cases.classes()
        starts = np.concatenate([[0], np.bincount(labels).cumsum()])
        members = np.argsort(labels, kind="stable")
        drawing = {"drawing": BALANCED, "classes": len(starts) - 1, "members": members, "class_starts": starts}
    return Rows(
        count=count, inputs=cases.inputs, targets=cases.targets, weights=cases.weights, batch_size=batch_size, **drawing
    )


def _as_vectors(values: Array | None, size: int) -> Array | None:
    """A number for each parameter, laid out like the parameters: end to end, or a vector each."""
    if values is None:
        return None
    vectors = aligned_zeros(size)
    if size == whole_vectors(len(values)):
        vectors.reshape(-1)[: len(values)] = values
    else:
        vectors[:] = values[:, None]
    return vectors


def new_updater(architecture: Architecture, plan: Plan, rows: int, vectors: Array, gradients: Array) -> Updater:
    assert not isinstance(plan.optimizer, LevenbergMarquardt)
    rule = plan.optimizer.update()
    w, m, v = vectors
    size = len(w)
    steps = max(plan.steps(rows), 1)
    return Updater(
        size=size,
        parameters=w,
        m=m,
        v=v,
        gradients=gradients,
        free=_as_vectors(plan.free(architecture), size),
        decays=_as_vectors(plan.decays(architecture), size),
        rule=RULES.index(rule.function),
        beta1=rule.beta1,
        beta2=rule.beta2,
        epsilon=rule.epsilon,
        full_rate=(rule.rate,) * LANES,
        steps=steps,
        warmup=int(plan.schedule.warmup * steps) if plan.schedule else 0,
        final=plan.schedule.to if plan.schedule else 1,
        parts=1,
    )
