"""Running an export as its users will, and comparing it with `predict`."""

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

from netling.core.architecture import Array
from netling.core.cases import as_float32
from netling.core.model import Model
from netling.core.words import counted
from netling.errors import NetlingError
from netling.export.c.names import prefix_for
from netling.export.onnx_format import require
from netling.export.precision import differences

BATCH = 2048  # rows given to ONNX Runtime at a time; it holds every node's values for all of them
_DRIVER = """\
#include <stdio.h>
#include "export.h"

int main(void)
{
    static float inputs[%(PREFIX)s_INPUTS + 1], outputs[%(PREFIX)s_OUTPUTS];
    FILE *given = fopen("inputs", "rb"), *made = fopen("outputs", "wb");
    if (!given || !made) return 1;
    for (long row = 0; row < %(rows)d; row++) {
        if (fread(inputs, sizeof(float), %(PREFIX)s_INPUTS, given) != %(PREFIX)s_INPUTS) return 1;
        %(prefix)s_predict(inputs, outputs);
        fwrite(outputs, sizeof(float), %(PREFIX)s_OUTPUTS, made);
    }
    return fclose(made) != 0;
}
"""


@dataclass(frozen=True)
class Check:
    """The worst difference between an export and `predict`."""

    runner: str
    rows: int
    row: int  # where it is, counting from 0
    difference: float  # in the output's units
    share: float  # of the output's range

    def __str__(self) -> str:
        return (
            f"Run by {self.runner} on {counted(self.rows, 'row')}, the worst difference from predict "
            f"is {self.difference:.2g}, or {self.share:.2g} of the output's range"
        )


def compare(model: Model, rows: NDArray[Any], content: bytes, format: str, name: str) -> Check:
    if not len(rows):
        raise NetlingError("There are no rows to check the export on. Give at least one.")
    answers = model.answer(rows).astype(np.float64)
    given = as_float32(rows)
    runner, exported = _run_onnx(content, given) if format == "onnx" else _run_c(content, prefix_for(name), given)
    shares = differences(model.interface, answers, exported)
    worst = np.unravel_index(shares.argmax(), shares.shape)
    return Check(runner, len(rows), int(worst[0]), float(abs(exported[worst] - answers[worst])), float(shares[worst]))


def _run_onnx(content: bytes, rows: Array) -> tuple[str, Array]:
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


def _run_c(content: bytes, prefix: str, rows: Array) -> tuple[str, Array]:
    compiler = _compiler()
    title = Path(compiler[0]).name
    with tempfile.TemporaryDirectory(prefix="netling-") as temporary:
        folder = Path(temporary)
        (folder / "export.h").write_bytes(content)
        (folder / "check.c").write_text(_DRIVER % {"prefix": prefix, "PREFIX": prefix.upper(), "rows": len(rows)})
        rows.tofile(folder / "inputs")
        build = [*compiler, "-std=c99", "-O2", "check.c", "-o", "check.exe", "-lm"]
        _call(build, folder, f"{title} could not compile the header")
        _call([str(folder / "check.exe")], folder, f"The program that {title} made did not run")
        return title, np.fromfile(folder / "outputs", np.float32).reshape(len(rows), -1)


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
