"""Models as ONNX or as one C header, with their preprocessing inside.

`describing` runs a model's own code on `symbols`, which gives a list of `steps`. `onnx_format` and `c` only spell
that list. `precision` measures what float32 costs beforehand, and `checking` runs the result afterwards.
"""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from netling.core import checks
from netling.core.files import PathLike, atomic_write, check_output
from netling.errors import NetlingError, one_of
from netling.export import onnx_format
from netling.export.c import header
from netling.export.c.sizes import Sizes
from netling.export.c.words import prefix_for
from netling.export.checking import Check, compare
from netling.export.describing import describe_net
from netling.export.precision import faithful_program
from netling.export.subjects import Interface, NetSubject, Subject, subject_of

if TYPE_CHECKING:
    from netling.network import Network
    from netling.tables.model import TableModel

__all__ = ["TOLERANCE", "Report", "export", "format_of", "to_bytes"]

FORMATS = {".onnx": "onnx", ".h": "c"}
TOLERANCE = 1e-4  # of the output's range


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
        c = {"function": self.function, "flash": self.sizes.flash, "stack": self.sizes.stack} if self.sizes else {}
        return facts | self.interface.to_json() | c | {"check": self.check and asdict(self.check)}

    def __repr__(self) -> str:
        shape = self.interface
        lines = [f"{shape.title[0].upper()}{shape.title[1:]}."]
        if self.sizes:
            lines.append(f"void {self.function}(const float inputs[{shape.inputs}], float outputs[{shape.outputs}])")
            lines.append(
                f"About {self.sizes.flash:,} bytes of flash and {self.sizes.stack:,} of stack on a Cortex-M4F."
            )
        else:
            lines.append(f"float32 inputs (N, {shape.inputs}) give outputs (N, {shape.outputs}).")
        return "\n".join([*lines, *shape.listing, *([f"{self.check}."] if self.check else [])])


def format_of(path: PathLike) -> str:
    if Path(path).suffix.lower() not in FORMATS:
        raise NetlingError(f"Cannot tell the format of {path}. End the name with .onnx, or with .h for C.")
    return FORMATS[Path(path).suffix.lower()]


def _make(subject: Subject, format: str, name: str, tolerance: float) -> tuple[bytes, Report]:
    program = describe_net(subject.state) if isinstance(subject, NetSubject) else faithful_program(subject, tolerance)
    if format == "onnx":
        return onnx_format.spell(program, subject.interface, name), Report(format, subject.interface)
    content, sizes = header.spell(program, subject.interface, name)
    return content, Report(format, subject.interface, f"{prefix_for(name)}_predict", sizes)


def to_bytes(model: "Network | TableModel", format: str, name: str, *, tolerance: float = TOLERANCE) -> bytes:
    """The content of an export. `format` is "onnx" or "c", and the names in C start with `name`."""
    format = one_of("format", format, FORMATS.values())
    return _make(subject_of(model), format, name, checks.not_negative("tolerance", tolerance))[0]


def export(model: "Network | TableModel", path: PathLike, *, check: Any = None, tolerance: float = TOLERANCE) -> Report:
    """Write a model as ONNX (.onnx) or as a C header (.h). A model that is refused leaves no file.

    Args:
        model: A Network, or a fitted table model.
        path: The file. In C, `mix.h` defines `mix_predict`.
        check: Rows as `predict` takes them. The export is run on them, by ONNX Runtime or by the C compiler.
        tolerance: The largest difference from `predict` to accept, as a share of the output's range.
    """
    subject, format, name = subject_of(model), format_of(path), Path(path).stem
    tolerance = checks.not_negative("tolerance", tolerance)
    check_output(path)
    rows = None if check is None else subject.read(check)
    # Where there are real rows, they are the judge of a tolerance that is stricter than usual.
    content, report = _make(subject, format, name, tolerance if rows is None else max(tolerance, TOLERANCE))
    if rows is not None:
        found = compare(subject, rows, content, format, name)
        if found.share > tolerance:
            raise NetlingError(
                f"{found}, in row {found.row} (counting from 0). That is above the tolerance of {tolerance:g}, so "
                f"{path} was not written. Look for extreme values in that row, or raise --tolerance."
            )
        report = replace(report, check=found)
    with atomic_write(path) as stream:
        stream.write(content)
    return report
