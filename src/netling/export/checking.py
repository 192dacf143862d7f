"""Whether an export answers as `predict` does, which takes and gives float64 where an export does neither.

`faithful_program` measures beforehand what float32 costs, and `compare` runs the result as its users will.
"""

import os
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netling.core.architecture import Array64
from netling.core.cases import as_dtype
from netling.core.model import Interface, Model
from netling.core.program import Program, run
from netling.core.state import State
from netling.core.words import counted
from netling.equations import backprop
from netling.equations.workspace import ArrayWorkspace
from netling.errors import NetlingError
from netling.export.c.names import prefix_for
from netling.export.integer.scales import Scales
from netling.export.onnx_format import require
from netling.export.probes import PROBES, net_inputs, probe_rows, threshold_rows, with_labels
from netling.export.recording import record
from netling.export.timestamps import DAY

HEADROOM = 4  # float32 arithmetic may use up one part in this many of the tolerance
THRESHOLD_HEADROOM = 2  # the same on thresholds, where rows are at their worst already
WORTH_TELLING = 1e-5  # of the output's range
RESOLVED = 1e-4  # an export resolves a column if rounding moves its values by less than this share of its scale

BATCH = 2048  # rows given to ONNX Runtime at a time; it holds every node's values for all of them
_DRIVER = """\
#include <stdio.h>
#include "export.h"

int main(void)
{
    static %(type)s inputs[%(PREFIX)s_INPUTS + 1], outputs[%(PREFIX)s_OUTPUTS];
    FILE *given = fopen("inputs", "rb"), *made = fopen("outputs", "wb");
    if (!given || !made) return 1;
    for (long row = 0; row < %(rows)d; row++) {
        if (fread(inputs, sizeof *inputs, %(PREFIX)s_INPUTS, given) != %(PREFIX)s_INPUTS) return 1;
        %(prefix)s_predict(inputs, outputs);
        fwrite(outputs, sizeof *outputs, %(PREFIX)s_OUTPUTS, made);
    }
    return fclose(made) != 0;
}
"""


class PrecisionError(NetlingError):
    """An export would differ from `predict` by more than the tolerance."""


def differences(interface: Interface, answers: Array64, exported: NDArray[Any]) -> Array64:
    """Each output's distance from its true answer, as a share of its range. NaN counts as infinitely far."""
    with np.errstate(all="ignore"):
        shares = np.abs(exported - answers) / _ranges(interface, answers)
    return np.where(np.isnan(shares), np.inf, shares)


def _ranges(interface: Interface, answers: Array64) -> Array64 | float:
    if interface.limits:
        return interface.limits[1] - interface.limits[0]
    if interface.is_table:  # a few rows may all have much the same answer, so the targets' spread is the least
        span = np.maximum(np.ptp(answers, axis=0), np.abs(interface.scaling["usual_spread"]) if interface.nets else 0)
        span = np.where(span > 0, span, np.abs(answers[0]))
    else:  # including 0: a plain net rounds in proportion to its values
        span = answers.max(axis=0, initial=0) - answers.min(axis=0, initial=0)
    return np.where(span > 0, span, 1.0)


def as_given(interface: Interface, rows: Array64, scales: Scales | None = None) -> Array64:
    """The rows on which an export is held to `predict`: rounded as it takes them, in the columns that this resolves.

    On a sharp threshold even that rounding moves the answer, and that of `predict` just as much as the export's.
    """
    if not interface.is_table:
        return rows
    if scales:
        steps = 10.0**-scales.input_powers
        rounded = np.rint(rows / steps) * steps
    else:
        steps = np.spacing(as_dtype(np.array([max(-slot.low, slot.high) for slot in interface.slots]))).astype(float)
        rounded = as_dtype(rows)
    is_resolved = steps / 2 < [RESOLVED * slot.scale * (slot.kind == "number") for slot in interface.slots]
    is_resolved[list(interface.labels)] = False  # a name that is rounded is another name
    return np.where(is_resolved & np.isfinite(rounded), rounded, rows)


def _in_a_batch(model: Model, rows: NDArray[Any]) -> Array64:
    """A table model answers a few rows in float64, which rounds their features otherwise."""
    batch = np.resize(rows, (max(len(rows), PROBES), rows.shape[1]))
    return np.asarray(model.answer(batch)[: len(rows)], np.float64)


def _net_probes(state: State) -> tuple[Array64, Array64]:
    """Made-up rows for a plain net, half around 0 and half around its inputs' likely center, and its answers.

    Rows for which it has no finite answer are left out.
    """
    shape = state.architecture
    weights, biases = shape.split(state.parameters)
    center, scale = net_inputs(state)
    rows = np.random.default_rng(0).normal(size=(PROBES, len(scale))) * scale
    rows[::2] += center
    net = ArrayWorkspace(weights, biases, shape.activation_choices, shape.loss_choice, rows, shape.skip)
    with np.errstate(all="ignore"):
        backprop.forward(net)
    answers = net.outputs(net.depth).astype(np.float64)
    defined = np.isfinite(answers).all(axis=1)
    return rows[defined], answers[defined]


def _check_float64_net(program: Program, interface: Interface, tolerance: float) -> None:
    rows, answers = _net_probes(interface.nets[0])
    worst = differences(interface, answers, run(program, as_dtype(rows))).max(initial=0)
    if worst > tolerance:
        raise NetlingError(
            f"{_too_far(worst, tolerance)} This net is float64, and was tried on made-up rows. Center and scale its "
            "inputs and train again, give real rows with --check, or raise --tolerance."
        )


def _too_far(share: float, tolerance: float) -> str:
    amount = f"{share:.2g} of the output's range" if np.isfinite(share) else "an infinite amount"
    return (
        f"An export takes and gives float32, and would differ from predict by {amount}; the tolerance is {tolerance:g}."
    )


def faithful_program(model: Model, tolerance: float, checked: bool = False) -> Program:
    """The model's program, in float32 throughout if that will do. Refuses a model that no export can match.

    `checked` says that it will be run on real rows, which tell more of a plain net than made-up ones.
    """
    interface, program = model.interface, record(model)
    if not interface.is_table:
        if interface.nets[0].architecture.dtype == "float64" and not checked:
            _check_float64_net(program, interface, tolerance)
        return program
    rows = as_given(interface, np.vstack([with_labels(interface, probe_rows(interface.slots)), threshold_rows(model)]))
    given = as_dtype(rows)
    exported = run(program, given)
    answers, reachable = model.answer(rows), model.answer(given.astype(np.float64))
    own_errors = differences(interface, reachable, exported).max(axis=1)
    headroom = np.where(np.arange(len(rows)) < PROBES, HEADROOM, THRESHOLD_HEADROOM)
    if (own_errors > tolerance / headroom).any() or differences(interface, answers, exported).max() > tolerance:
        doubled = record(model, double=True)
        closer = run(doubled, given)
        if differences(interface, reachable, closer).max() < own_errors.max() / 2:
            program, exported = doubled, closer
    errors = differences(interface, answers, exported)
    if errors.max() <= tolerance:
        return program
    row, output = map(int, np.unravel_index(errors.argmax(), errors.shape))
    cause = _cause(model, rows[row], output, abs(exported[row, output] - answers[row, output]))
    raise PrecisionError(f"{_too_far(errors.max(), tolerance)} {cause}")


def _cause(model: Model, row: Array64, output: int, error: float) -> str:
    """Round the worst row's slots one at a time, and then its answer, to see which does the harm."""
    interface = model.interface
    answer = _in_a_batch(model, row[None])[0, output]
    one_rounded = np.where(np.eye(len(row), dtype=bool), as_dtype(row), row)
    after = _in_a_batch(model, np.vstack([one_rounded, row]))[:, output]
    after[-1] = as_dtype(after[-1:])[0]
    harms = np.abs(after - answer)
    worst = int(harms.argmax())
    if harms[worst] < error / 10 and np.isfinite(error):
        return "That much comes from rounding in its arithmetic. Raise --tolerance."
    if worst < len(row) and interface.slots[worst].kind == "date":
        slot = interface.slots[worst]
        seconds = np.spacing(np.float32(max(abs(slot.low), abs(slot.high)))) * DAY
        return (
            f"Float32 holds the times in column {slot.name!r} only to {seconds:.2g} seconds. "
            "Raise --tolerance, or train with the seconds since the start in its place."
        )
    if worst == len(row) and interface.classes:
        return "Its weights are too large for float32. Train it again."
    name, value = (interface.slots[worst].name, row[worst]) if worst < len(row) else (interface.targets[output], answer)
    remedy = "Subtract a round number from it" if 1e-30 < abs(value) < 1e30 else "Change its unit"
    if worst in interface.labels:
        remedy = "Make it a column of categories (--categorical)"
    return (
        f"Float32 cannot resolve column {name!r}: {value:.12g} becomes {as_dtype(np.array([value]))[0]:.12g}. "
        f"{remedy} and train again, or raise --tolerance."
    )


@dataclass(frozen=True)
class Check:
    """The worst difference between an export and `predict`."""

    runner: str
    rows: int
    row: int  # where it is, counting from 0
    difference: float  # in the output's units
    share: float  # of the output's range
    rounding: float = 0.0  # the most that the inputs' rounding moves `predict` itself, as such a share

    def __str__(self) -> str:
        text = (
            f"Run by {self.runner} on {counted(self.rows, 'row')}, the worst difference from predict "
            f"is {self.difference:.2g}, or {self.share:.2g} of the output's range"
        )
        if self.rounding <= max(self.share, WORTH_TELLING):
            return text
        return f"{text} (rounding the inputs moves predict itself by up to {self.rounding:.2g} of it)"


def compare(
    model: Model, rows: NDArray[Any], content: bytes, format: str, name: str, scales: Scales | None = None
) -> Check:
    unrounded = _in_a_batch(model, rows)
    answers = _in_a_batch(model, as_given(model.interface, rows, scales))
    given = scales.encode(rows).astype(np.int32) if scales else as_dtype(rows)
    runner, exported = _run_onnx(content, given) if format == "onnx" else _run_c(content, prefix_for(name), given)
    if scales:
        exported = scales.decode(exported)
    shares = differences(model.interface, answers, exported)
    worst = np.unravel_index(shares.argmax(), shares.shape)
    difference = float(abs(exported[worst] - answers[worst]))
    rounding = float(differences(model.interface, answers, unrounded).max())
    return Check(runner, len(rows), int(worst[0]), difference, float(shares[worst]), rounding)


def _run_onnx(content: bytes, rows: NDArray[Any]) -> tuple[str, NDArray[Any]]:
    runtime = require("onnxruntime")
    session = runtime.InferenceSession(content, providers=["CPUExecutionProvider"])
    parts = [session.run(None, {"inputs": rows[first : first + BATCH]})[0] for first in range(0, len(rows), BATCH)]
    return f"ONNX Runtime {runtime.__version__}", np.concatenate(parts)


def _compiler() -> list[str]:
    try:
        chosen = shlex.split(os.environ.get("CC", ""), posix=os.name == "posix")
    except ValueError as error:
        raise NetlingError(f"The environment variable CC is not a command ({error}). Correct or unset it.") from None
    for command in [chosen] if chosen else [["cc"], ["gcc"], ["clang"]]:
        if found := shutil.which(command[0]):
            return [str(Path(found).absolute()), *command[1:]]
    tried = f"CC names {chosen[0]}, which was not found" if chosen else "none of cc, gcc and clang was found"
    raise NetlingError(f"Checking a header needs a C compiler, but {tried}. Install one, or name it in CC.")


def _run_c(content: bytes, prefix: str, rows: NDArray[Any]) -> tuple[str, NDArray[Any]]:
    compiler = _compiler()
    title = Path(compiler[0]).name
    with tempfile.TemporaryDirectory(prefix="netling-") as temporary:
        folder = Path(temporary)
        (folder / "export.h").write_bytes(content)
        kind = "int32_t" if rows.dtype == np.int32 else "float"
        fields = {"prefix": prefix, "PREFIX": prefix.upper(), "rows": len(rows), "type": kind}
        (folder / "check.c").write_text(_DRIVER % fields)
        rows.tofile(folder / "inputs")
        build = [*compiler, "-std=c99", "-O2", "check.c", "-o", "check.exe", "-lm"]
        _call(build, folder, f"{title} could not compile the header")
        _call([str(folder / "check.exe")], folder, f"The program that {title} made did not run")
        return title, np.fromfile(folder / "outputs", rows.dtype).reshape(len(rows), -1)


def _call(command: list[str], folder: Path, failure: str) -> None:
    try:
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError as error:
        cause = error.strerror or str(error)
    else:
        if done.returncode == 0:
            return
        lines = done.stderr.decode(errors="replace").splitlines()
        cause = next((line for line in lines if "error" in line), f"exit status {done.returncode}")[:300]
    raise NetlingError(f"{failure} ({cause}). Set CC to a C compiler for this computer, such as gcc or clang.")
