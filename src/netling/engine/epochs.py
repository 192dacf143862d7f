"""The loop over epochs and batches. Like `netling.equations`, it runs as it stands and it compiles."""

import math
from typing import Any, Protocol

import numpy as np

from netling.core.architecture import Architecture
from netling.core.cases import Cases
from netling.core.history import Outcome
from netling.core.plan import Plan

OUT_OF_EPOCHS = Outcome.OUT_OF_EPOCHS.code
SOLVED = Outcome.SOLVED.code
DIVERGED = Outcome.DIVERGED.code
STOPPED = Outcome.STOPPED.code

IN_ORDER, SHUFFLED, BALANCED = range(3)  # ways to draw an epoch's rows


class Job(Protocol):
    """One net and one plan, on either back end. Each pass leaves its `error` and `miss` in `progress`."""

    rows: Any  # with the fields from `batching`
    progress: Any  # also the `epoch` and `step` reached
    earlier_epochs: int  # that the net had trained before
    final_epoch: int  # of the whole plan
    last_epoch: int  # this call ends here,
    last_step: int  # or here
    margin: float  # or 0
    mean: bool
    dropout: float
    validation_count: int
    losses: Any
    validation_losses: Any

    def begin_epoch(self, epoch: int) -> None: ...
    def learn(self, first: int, last: int) -> None: ...
    def update(self, scale: float) -> None: ...
    def measure(self, count: int) -> None: ...
    def validate(self) -> None: ...
    def halted(self) -> bool: ...


def run_epochs(job: Job) -> int:
    """Returns the code of the outcome."""
    rows, now = job.rows, job.progress
    whole = rows.drawing == IN_ORDER and not job.dropout  # then the pass for the gradient also shows if it is solved
    while True:
        if job.margin and (not whole or now.epoch == job.last_epoch):
            job.measure(rows.count)
            if now.miss < job.margin and math.isfinite(now.error) and not job.halted():
                return SOLVED
        if now.epoch == job.last_epoch:
            if now.epoch == job.final_epoch and now.step > 0:  # no later batch would notice a last step too far
                job.measure(rows.batch_size)
                return OUT_OF_EPOCHS if math.isfinite(now.error) else DIVERGED
            return OUT_OF_EPOCHS
        job.begin_epoch(job.earlier_epochs + now.epoch)
        loss = 0.0
        first = 0
        while first < rows.count:
            last = min(first + rows.batch_size, rows.count)
            if now.step == job.last_step:
                return OUT_OF_EPOCHS
            job.learn(first, last)
            if job.halted():
                return STOPPED
            if not math.isfinite(now.error):
                return DIVERGED
            if whole and now.miss < job.margin:
                return SOLVED
            loss += now.error
            job.update(1 / (last - first) if job.mean else 1.0)
            now.step += 1
            first = last
        job.losses[now.epoch] = loss / rows.count if job.mean else loss
        if job.validation_count:
            job.validate()
            job.validation_losses[now.epoch] = now.error / job.validation_count if job.mean else now.error
        now.epoch += 1


def batching(cases: Cases, plan: Plan | None) -> dict[str, Any]:
    """How the rows are cut into batches. Without a plan, they are one."""
    count = len(cases)
    size = plan.rows_per_batch(count) if plan else count
    fields: dict[str, Any] = {"count": count, "batch_size": size, "drawing": SHUFFLED if size < count else IN_ORDER}
    if plan and plan.balanced:
        labels = cases.one(0).classes()
        starts = np.concatenate([[0], np.bincount(labels).cumsum()])
        members = np.argsort(labels, kind="stable")
        fields |= {"drawing": BALANCED, "classes": len(starts) - 1, "members": members, "class_starts": starts}
    return fields


def draw_rows(rows: Any, epoch: int, order: Any) -> None:
    """Turn the 32 random bits at each place of `order` into a row. bits × n >> 32 is a random number below n."""
    for place in range(rows.count):
        bits = order[place]
        if rows.drawing == BALANCED:  # the classes take turns
            turn = (epoch * rows.count + place) % rows.classes
            first, size = rows.class_starts[turn], rows.class_starts[turn + 1] - rows.class_starts[turn]
            order[place] = rows.members[first + (bits * size >> 32)]
        else:  # Fisher and Yates
            other = bits * (place + 1) >> 32
            order[place] = order[other]
            order[other] = place


def update_settings(architecture: Architecture, plan: Plan, rows: int) -> dict[str, Any]:
    """What an update needs of a plan. The arrays have a number for each parameter, and are None where not needed."""
    update = plan.update()
    steps = max(plan.steps(rows), 1)
    rates = plan.layer_rates(architecture)
    leaders, followers = plan.leaders(architecture), None
    if leaders is not None:
        followers = np.flatnonzero(leaders != np.arange(len(leaders)))
        leaders = leaders[followers]
    return {
        "rule": update.choice,
        "needs_length": update.needs_length,
        "beta1": update.beta1,
        "beta2": update.beta2,
        "epsilon": update.epsilon,
        "full_rate": update.rate if rates is None else 1.0,
        "rates": rates,
        "free": plan.free(architecture),
        "decays": plan.decays(architecture),
        "followers": followers,
        "leaders": leaders,
        "steps": steps,
        "warmup": int(plan.schedule.warmup * steps) if plan.schedule else 0,
        "final": plan.schedule.to if plan.schedule else 1,
    }


def layer_matrices(architecture: Architecture, plan: Plan) -> list[dict[str, Any]]:
    """The matrices that the plan's rule orthogonalizes, if any: each layer's weights, with its biases as a last row."""
    if not plan.update().orthogonal:
        return []
    matrices = []
    for layer in architecture.layers:
        rows = layer.inputs + architecture.bias
        gain = 0.2 * math.sqrt(max(rows, layer.units))
        matrices.append({"first": layer.weights.start, "rows": rows, "units": layer.units, "gain": gain})
    return matrices
