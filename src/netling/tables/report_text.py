"""A trained table model in words, for the terminal and the report page alike."""

from collections import Counter

from netling.core.model import Slot
from netling.core.words import counted, listed
from netling.tables.commands import TrainingResult


def _named(slot: Slot) -> str:
    if slot.kind == "category":
        return f"{slot.name} ({len(slot.categories):,} categories)"
    return f"{slot.name} (date)" if slot.kind == "date" else slot.name


def described(trained: TrainingResult) -> list[tuple[str, str]]:
    """Headings with a line of text each."""
    model, targets = trained.model, ", ".join(trained.model.targets)
    task = f"classification of {targets} into {listed(model.classes)}" if model.classes else f"regression of {targets}"
    shapes = Counter(str(member.state.architecture) for member in model.members)
    lines = {
        "Rows": f"{trained.rows:,}",
        "Task": task,
        "Inputs": listed([_named(slot) for slot in model.slots], 40),
        "Left out": listed([f"{name} ({reason})" for name, reason in model.ignored.items()], 40),
        "Model": ", ".join(f"{counted(count, 'net')} of {shape}" for shape, count in shapes.items()),
    }
    if model.ignored:
        lines["Left out"] += ". To keep one: --use COLUMN"
    return [(heading, text) for heading, text in lines.items() if text]
