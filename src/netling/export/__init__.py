"""Models as ONNX or as one C header, with their preprocessing inside.

`recording` runs a model's own code on `symbols`, which gives a `program`. `onnx_format` and `c` only spell that.
`checking` measures what float32 costs beforehand, and runs the result afterwards.
"""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netling.console import printable
from netling.core import checks
from netling.core.files import PathLike, atomic_write, check_output
from netling.core.model import Interface, Model, as_model
from netling.errors import NetlingError, one_of
from netling.export import describing, onnx_format
from netling.export.c import header
from netling.export.c.definitions import Sizes
from netling.export.c.names import prefix_for
from netling.export.checking import Check, PrecisionError, compare, faithful_program
from netling.export.timestamps import SplitTimestamps, timestamp_places

__all__ = ["TOLERANCE", "Report", "export", "format_of", "to_bytes"]

FORMATS = {".onnx": "onnx", ".h": "c"}
TOLERANCE = 1e-4  # of the output's range

Rows = NDArray[Any]


@dataclass(frozen=True, repr=False)
class Report:
    """What was written. Printing it gives a summary."""

    format: str
    interface: Interface
    function: str = ""  # the one to call in C
    sizes: Sizes | None = None  # of C
    check: Check | None = None

    def to_json(self) -> dict[str, Any]:
        facts = {"format": self.format, "inputs": self.interface.inputs, "outputs": self.interface.outputs}
        facts |= describing.metadata(self.interface)
        if self.sizes:
            facts |= {"function": self.function, "flash": self.sizes.flash, "stack": self.sizes.stack}
        return facts | {"check": self.check and asdict(self.check)}

    def __repr__(self) -> str:
        inputs, outputs, sizes = self.interface.inputs, self.interface.outputs, self.sizes
        lines = [f"{describing.title(self.interface).capitalize()}."]
        if sizes:
            lines.append(f"void {self.function}(const float inputs[{inputs}], float outputs[{outputs}])")
            lines.append(f"About {sizes.flash:,} bytes of flash and {sizes.stack:,} of stack on a Cortex-M4F.")
        else:
            lines.append(f"float32 inputs (N, {inputs}) give outputs (N, {outputs}).")
        lines += describing.listing(self.interface)
        return printable("\n".join([*lines, f"{self.check}."] if self.check else lines))


def format_of(path: PathLike) -> str:
    if Path(path).suffix.lower() not in FORMATS:
        raise NetlingError(f"Cannot tell the format of {path}. End the name with .onnx, or with .h for C.")
    return FORMATS[Path(path).suffix.lower()]


def _make(model: Model, format: str, name: str, tolerance: float, rows: Rows | None = None) -> tuple[bytes, Report]:
    """With a slot for each column if that will do, or else with two for each timestamp."""
    try:
        return _make_as_it_is(model, format, name, tolerance, rows)
    except PrecisionError:
        if not timestamp_places(model.interface) or not model.interface.nets:
            raise
    split = SplitTimestamps(model)
    return _make_as_it_is(split, format, name, tolerance, None if rows is None else split.split(rows))


def _make_as_it_is(model: Model, format: str, name: str, tolerance: float, rows: Rows | None) -> tuple[bytes, Report]:
    # Where there are real rows, they decide on a tolerance that is stricter than usual.
    checked = rows is not None
    program = faithful_program(model, max(tolerance, TOLERANCE) if checked else tolerance, checked)
    interface = model.interface
    if format == "onnx":
        content, report = onnx_format.spell(program, interface, name), Report(format, interface)
    else:
        content, sizes = header.spell(program, interface, name)
        report = Report(format, interface, f"{prefix_for(name)}_predict", sizes)
    if rows is None:
        return content, report
    found = compare(model, rows, content, format, name)
    if found.share > tolerance:
        raise PrecisionError(
            f"{found}, in row {found.row} (counting from 0). That is above the tolerance of {tolerance:g}, so "
            "the file was not written. Look for extreme values in that row, or raise --tolerance."
        )
    return content, replace(report, check=found)


def to_bytes(model: Any, format: str, name: str, *, tolerance: float = TOLERANCE) -> bytes:
    """The content of an export. `format` is "onnx" or "c", and the names in C start with `name`."""
    format = one_of("format", format, FORMATS.values())
    return _make(as_model(model), format, name, checks.not_negative("tolerance", tolerance))[0]


def export(model: Any, path: PathLike, *, check: Any = None, tolerance: float = TOLERANCE) -> Report:
    """Write a model as ONNX (.onnx) or as a C header (.h). A model that is refused leaves no file.

    Args:
        model: A Network, or a fitted table model.
        path: The file. In C, `mix.h` defines `mix_predict`.
        check: Rows as `predict` takes them. The export is run on them, by ONNX Runtime or by the C compiler.
        tolerance: The largest difference from `predict` to accept, as a share of the output's range.
    """
    model = as_model(model)
    format, name = format_of(path), Path(path).stem
    tolerance = checks.not_negative("tolerance", tolerance)
    check_output(path)
    rows = None
    if check is not None:
        rows = model.read(check) if model.interface.inputs else np.zeros((len(check), 0))
    content, report = _make(model, format, name, tolerance, rows)
    with atomic_write(path) as stream:
        stream.write(content)
    return report
