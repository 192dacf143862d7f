"""Models as ONNX or as one C header, with their preprocessing inside.

`recording` runs a model's own code on `symbols`, which gives a `program`. `onnx_format` and `c` only spell that.
`integer` first turns it into a program without floating point.
`checking` measures what float32 costs beforehand, and runs the result afterwards.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netling.console import printable
from netling.core import checks
from netling.core.files import PathLike, atomic_write, check_output
from netling.core.model import Interface, Model, as_model
from netling.core.words import listed
from netling.errors import NetlingError, one_of
from netling.export import describing, onnx_format
from netling.export.c import header
from netling.export.c.costs import CHIPS, Sizes
from netling.export.c.names import prefix_for
from netling.export.checking import Check, PrecisionError, compare, faithful_program
from netling.export.integer.arithmetic import MISSING
from netling.export.integer.making import INTEGER_TOLERANCE, integer_program, remedy
from netling.export.integer.scales import Scales
from netling.export.timestamps import SplitTimestamps, timestamp_places

__all__ = ["TOLERANCE", "Report", "export", "format_of", "to_bytes"]

FORMATS = {".onnx": "onnx", ".h": "c"}
TOLERANCE = 1e-4  # of the output's range
ANY_TOLERANCE = 1e29
ROOM_FOR_DOUBLES = 8000  # bytes of flash

Rows = NDArray[Any]


@dataclass(frozen=True, repr=False)
class Report:
    """What was written. Printing it gives a summary."""

    format: str
    interface: Interface
    function: str = ""  # the one to call in C
    chips: Mapping[str, Sizes] = field(default_factory=dict)  # what a header takes on each
    scales: Scales | None = None  # of a header in integers
    check: Check | None = None

    @property
    def sizes(self) -> Sizes | None:
        """On a Cortex-M4F."""
        return self.chips.get(CHIPS[0])

    @property
    def notes(self) -> list[str]:
        """Where the header passes the flash that the model was trained for."""
        budget = self.interface.flash
        over = [chip for chip, sizes in self.chips.items() if budget and sizes.flash_at_most > budget]
        if not over:
            return []
        start = f"On a {listed(over, last=' or a ')}, this header may not fit the model's budget of {budget:,} bytes"
        if self.scales:
            return [f"{start}, which does not count intervals."]
        return [f"{start}, which does not count intervals or routines for floating point. Export with --integer."]

    def to_json(self) -> dict[str, Any]:
        facts = {"format": self.format, "inputs": self.interface.inputs, "outputs": self.interface.outputs}
        facts |= describing.metadata(self.interface)
        if self.sizes:
            chips = {
                chip: {"flash": sizes.flash, "stack": sizes.stack, "instructions": sizes.instructions}
                for chip, sizes in self.chips.items()
            }
            facts |= {"function": self.function, **chips[CHIPS[0]], "chips": chips, "notes": self.notes}
        if self.scales:
            facts |= {"input_scales": self.scales.inputs, "output_scales": self.scales.outputs, "missing": MISSING}
        return facts | {"check": self.check and asdict(self.check)}

    def __repr__(self) -> str:
        inputs, outputs = self.interface.inputs, self.interface.outputs
        lines = [f"{describing.title(self.interface).capitalize()}."]
        if self.chips:
            kind = "int32_t" if self.scales else "float"
            lines.append(f"void {self.function}(const {kind} inputs[{inputs}], {kind} outputs[{outputs}])")
        else:
            lines.append(f"float32 inputs (N, {inputs}) give outputs (N, {outputs}).")
        lines += [
            f"About {sizes.flash:,} bytes of flash, {sizes.stack:,} of stack and {sizes.instructions:,} instructions "
            f"a row on a {chip}."
            for chip, sizes in self.chips.items()
        ]
        lines += self.notes
        missing = f"{self.function.removesuffix('predict').upper()}MISSING" if self.scales else ""
        lines += describing.listing(self.interface, missing, self.scales)
        return printable("\n".join([*lines, f"{self.check}."] if self.check else lines))


def format_of(path: PathLike) -> str:
    if Path(path).suffix.lower() not in FORMATS:
        raise NetlingError(f"Cannot tell the format of {path}. End the name with .onnx, or with .h for C.")
    return FORMATS[Path(path).suffix.lower()]


def _make(
    model: Model, format: str, name: str, integer: bool, tolerance: float | None, rows: Rows | None = None
) -> tuple[bytes, Report]:
    integer = checks.flag("integer", integer)
    if integer and format != "c":
        raise NetlingError("Only a C header can be in integers. End the name with .h, or leave out --integer.")
    usual = INTEGER_TOLERANCE if integer else TOLERANCE
    tolerance = usual if tolerance is None else checks.not_negative("tolerance", tolerance)
    try:
        return _make_as_it_is(model, format, name, integer, tolerance, rows)
    except PrecisionError:
        if integer or not timestamp_places(model.interface) or not model.interface.nets:
            raise
    split = SplitTimestamps(model)
    return _make_as_it_is(split, format, name, integer, tolerance, None if rows is None else split.split(rows))


def _make_as_it_is(
    model: Model, format: str, name: str, integer: bool, tolerance: float, rows: Rows | None
) -> tuple[bytes, Report]:
    checked = rows is not None
    interface = model.interface
    scales = None
    if integer:
        program, scales = integer_program(model, tolerance, rows)
    else:  # where there are real rows, they decide on a tolerance that is stricter than usual
        program = faithful_program(model, max(tolerance, TOLERANCE) if checked else tolerance, checked)
    if format == "onnx":
        content = onnx_format.spell(program, interface, name)
        report = Report(format, interface)
    else:
        content, tally = header.spell(program, interface, name, scales)
        chips = {chip: tally.sizes(chip) for chip in CHIPS}
        report = Report(format, interface, f"{prefix_for(name)}_predict", chips, scales)
    if rows is None:
        return content, report
    found = compare(model, rows, content, format, name, scales)
    if found.share > tolerance:
        raise PrecisionError(
            f"{found}, in row {found.row} (counting from 0). That is above the tolerance of {tolerance:g}, so "
            f"the file was not written. {_advice(interface, scales, rows[found.row])}, or raise --tolerance."
        )
    return content, replace(report, check=found)


def _advice(interface: Interface, scales: Scales | None, row: Rows) -> str:
    """For a check that failed on this row."""
    if not scales or not interface.is_table:
        return "Look for extreme values in that row"
    for slot, value in zip(interface.slots, row, strict=True):
        if not slot.categories and max(slot.low - value, value - slot.high) > slot.high - slot.low:
            return f"Column {slot.name!r} is far outside its training range there. Check without that row"
    return remedy(interface, scales) or "That much comes from rounding in its arithmetic. Leave out --integer"


def flash_needed(model: Model, budget: int, doubles: bool = True) -> int:
    """The most that its header takes in integers on either chip, or in floating point on a Cortex-M4F.

    A header that would be refused counts as it would be with any tolerance. So does one in floating point under a
    small budget, where the routines for doubles that timestamps may need would leave no room for a net,
    and without `doubles`.
    """
    sizes: list[Sizes] = []
    for integer in (False, True):
        tolerance = None if integer or (doubles and budget >= ROOM_FOR_DOUBLES) else ANY_TOLERANCE
        try:
            report = _make(model, "c", "model", integer, tolerance)[1]
        except PrecisionError:
            report = _make(model, "c", "model", integer, ANY_TOLERANCE)[1]
        sizes += report.chips.values() if integer else [report.chips[CHIPS[0]]]
    return max(each.flash_at_most for each in sizes)


def is_refused(model: Model) -> bool:
    """Whether one of its headers is, at the usual tolerance."""
    try:
        faithful_program(model, TOLERANCE)
        integer_program(model, INTEGER_TOLERANCE)
    except PrecisionError:
        return True
    return False


def links_uncounted_doubles(model: Model, budget: int) -> bool:
    """Whether its header in floating point needs more than float32, for which `flash_needed` leaves no room."""
    try:
        return budget < ROOM_FOR_DOUBLES and faithful_program(model, TOLERANCE).needs_double
    except PrecisionError:
        return True


def to_bytes(model: Any, format: str, name: str, *, integer: bool = False, tolerance: float | None = None) -> bytes:
    """The content of an export. `format` is "onnx" or "c", and the names in C start with `name`."""
    format = one_of("format", format, FORMATS.values())
    return _make(as_model(model), format, name, integer, tolerance)[0]


def export(
    model: Any, path: PathLike, *, integer: bool = False, check: Any = None, tolerance: float | None = None
) -> Report:
    """Write a model as ONNX (.onnx) or as a C header (.h). A model that is refused leaves no file.

    Args:
        model: A Network, or a fitted table model.
        path: The file. In C, `mix.h` defines `mix_predict`.
        integer: Write a header that takes and gives int32_t, and uses no floating point.
        check: Rows as `predict` takes them. The export is run on them, by ONNX Runtime or by the C compiler.
        tolerance: The largest difference from `predict` to accept, as a share of the output's range. By default
            it is 1e-4, or 0.003 in integers.
    """
    model = as_model(model)
    format, name = format_of(path), Path(path).stem
    check_output(path)
    rows = None
    if check is not None:
        rows = model.read(check) if model.interface.inputs else np.zeros((len(check), 0))
        if not len(rows):
            raise NetlingError("There are no rows to check the export on. Give at least one.")
    content, report = _make(model, format, name, integer, tolerance, rows)
    with atomic_write(path) as stream:
        stream.write(content)
    return report
