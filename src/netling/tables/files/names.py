"""Column names: making them from a header, and finding a user's or a model's columns among them."""

import difflib
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

from netling.core.words import counted, listed, shown
from netling.errors import NetlingError
from netling.tables.columns.cells import Origin
from netling.tables.columns.formulas import unguard_one
from netling.tables.columns.names import match_columns, name_key
from netling.tables.columns.notes import Notes
from netling.tables.columns.schema import Schema
from netling.tables.files.grid import Grid
from netling.tables.files.tidying import empty_columns


def find_column(names: Sequence[str], wanted: str) -> str:
    """Return the name that `wanted` means, or refuse it and offer the nearest."""
    if wanted in names:
        return wanted
    alike = [name for name in names if name_key(name) == name_key(wanted)]
    if len(alike) == 1:
        return alike[0]
    if alike:
        choices = " or ".join(map(shown, alike))
        raise NetlingError(f"The column {shown(wanted)} could be {choices}. Give its exact name.")
    raise NetlingError(f"There is no column {shown(wanted)}. {suggestion(names, wanted)}")


def suggestion(names: Sequence[str], wanted: str) -> str:
    by_key = {name_key(name): name for name in names}
    nearest = difflib.get_close_matches(name_key(wanted), by_key, n=3)
    if nearest:
        return f"Did you mean {' or '.join(shown(by_key[key]) for key in nearest)}?"
    return f"The columns are {listed([shown(name) for name in names], 20)}."


def name_for(heading: str, position: int) -> str:
    """The name of the column at `position` (from 0) that has `heading` above it."""
    return " ".join(unicodedata.normalize("NFC", heading).split()) or f"column_{position + 1}"


def made_unique(names: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """Number the names that repeat or are `taken`: a second `x` becomes `x_2`."""
    used, reserved = set(taken), {*names, *taken}
    copies: Counter[str] = Counter()
    result = []
    for name in names:
        unique = name
        while unique in used or (unique != name and unique in reserved):
            copies[name] += 1
            unique = f"{name}_{copies[name] + 1}"
        used.add(unique)
        result.append(unique)
    return result


def name_columns(
    grid: Grid, origin: Origin, expected: Schema | None, skip: Collection[str], notes: Notes
) -> dict[int, str]:
    """A name for the position of each column that belongs to the table."""
    empty = empty_columns(grid)
    width = grid.cells.width
    if grid.headings is None:
        # Positions are all the identity that these columns have, so only the last ones may go.
        used = max(set(range(width)) - empty, default=-1) + 1
        order = _training_order(range(width, used - 1, -1), origin, expected, notes) if expected else None
        names = dict(enumerate(order or [name_for("", position) for position in range(used)]))
    else:
        headings = enumerate(map(unguard_one, grid.headings))
        names = {position: name_for(text, position) for position, text in headings if position not in empty}
        if expected and not expected.header and not match_columns(list(names.values()), expected.names):
            names = dict(zip(names, _training_order([len(names)], origin, expected, notes), strict=True))
    if len(names) < width:
        notes.add(f"Skipped {counted(width - len(names), 'column')} with no name and no values.")
    _refuse_repeats(names, origin, expected, skip)
    return dict(zip(names, made_unique(list(names.values())), strict=True))


def find_expected(names: Sequence[str], origin: Origin, expected: Schema, notes: Notes) -> dict[str, str]:
    """The file's name for each of the model's columns."""
    # Columns that the model does not use still claim their own names, so that `Max` never stands in for `max`.
    present, needed = set(names), set(expected.names)
    claimed = [name for name in expected.order if name in present and name not in needed]
    pairs = match_columns(names, [*expected.names, *claimed])
    if lacking := [name for name in expected.names if name not in pairs]:
        taken = set(pairs.values())
        spare = [name for name in names if name not in taken]
        advice = suggestion(spare, lacking[0]) if spare else ""
        raise NetlingError(
            f"{origin.name} lacks {counted(len(lacking), 'column')} that the model needs: "
            f"{listed([shown(name) for name in lacking])}. "
            + (advice if advice.startswith("Did") else "Add the data, or correct the header.")
        )
    for name in expected.names:
        if pairs[name] != name:
            notes.gather("Matched by name", f"{shown(pairs[name])} as {shown(name)}")
    return {name: pairs[name] for name in expected.names}


def _training_order(widths: Sequence[int], origin: Origin, expected: Schema, notes: Notes) -> list[str]:
    """Names for columns that have none: those of the training file, with or without the unused ones."""
    needed = set(expected.names)
    everything = list(expected.order or expected.names)
    choices = (
        everything,
        [name for name in everything if name in needed or name not in expected.targets],
        [name for name in everything if name in needed],
    )
    for width in widths:
        for names in choices:
            if len(names) == width:
                notes.add(f"Took the columns in the order of training: {listed([shown(n) for n in names])}.")
                return names
    allowed = " or ".join(str(width) for width in sorted({len(names) for names in choices}))
    raise NetlingError(
        f"{origin.name} has {counted(widths[-1], 'column')} and no header that names the model's. "
        f"Give it {allowed} columns in the order of training, or a header with "
        f"{listed([shown(name) for name in expected.names])}."
    )


def _refuse_repeats(names: dict[int, str], origin: Origin, expected: Schema | None, skip: Collection[str]) -> None:
    repeated = [name for name, count in Counter(names.values()).items() if count > 1]
    keys = {name_key(name) for name in (expected.names if expected else skip)} if repeated else set()
    for name in repeated:
        if (name_key(name) in keys) == (expected is not None):
            positions = [position + 1 for position, other in names.items() if other == name]
            raise NetlingError(
                f"{origin.name} has {len(positions)} columns named {shown(name)} (columns {listed(positions)}). "
                "Give each its own name, or use --no-header if the first row is data."
            )
