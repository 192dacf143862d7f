"""What is kept of a run: its state at chosen epochs, and what was done to get there."""

from dataclasses import dataclass, replace

from netling.core.plan import Plan
from netling.core.state import State


@dataclass(frozen=True)
class Trained:
    plan: Plan
    rows: int  # the first so many: points added later come after them

    def lasting(self, epochs: int) -> "Trained":
        return Trained(replace(self.plan, epochs=epochs), self.rows)


@dataclass(frozen=True)
class Edited:
    parameter: int
    value: float


Story = tuple[Trained | Edited, ...]


@dataclass(frozen=True, eq=False)
class Moment:
    state: State  # never changed
    story: Story
    loss: float  # per row
    test_loss: float | None
    solved: bool
    solved_at: int | None  # the first epoch at which it was, since the user last changed a weight or the points

    @property
    def epoch(self) -> int:
        return self.state.epochs


def continued(story: Story, event: Trained | Edited) -> Story:
    """More epochs of the same plan, or another value for the same weight, make no further event."""
    last = story[-1] if story else None
    if isinstance(last, Edited) and isinstance(event, Edited) and last.parameter == event.parameter:
        return (*story[:-1], event)
    if isinstance(last, Trained) and isinstance(event, Trained):
        epochs = last.plan.epochs + event.plan.epochs
        if (joined := last.lasting(epochs)) == event.lasting(epochs):
            return (*story[:-1], joined)
    return (*story, event)


def next_mark(epoch: int) -> int:
    """Moments are kept at marks: every epoch up to 128, then 64 for each doubling, whatever the speed of play."""
    step = 1 << max(0, epoch.bit_length() - 7)
    return (epoch // step + 1) * step


def is_mark(epoch: int) -> bool:
    return epoch == 0 or next_mark(epoch - 1) == epoch
