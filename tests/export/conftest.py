"""Table models built by hand, and runners that share no code with `--check`."""

import ctypes
import dataclasses
import itertools
import os
import runpy
import shutil
import subprocess
import types
from pathlib import Path

import numpy as np
import pytest

import netling as nl
from netling.core.model import Slot
from netling.export import to_bytes
from netling.tables.features import blocks as features
from netling.tables.members import Ensemble, Member
from netling.tables.model import TableModel

WARNINGS = ["-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Wconversion", "-Wdouble-promotion", "-Wundef", "-Werror"]
CORTEX_M4F = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16", "-Os", "-std=c99"]
LINKING = ["--specs=nano.specs", "--specs=nosys.specs", "-Wl,--gc-sections", "-lm"]


def require(name):
    if not shutil.which(name):
        (pytest.fail if "CI" in os.environ else pytest.skip)(f"{name} is not installed")


@pytest.fixture(scope="session")
def tool():
    """Runs a compiler or one of its relatives, with all warnings as errors, and gives what it printed."""

    def run(name, *arguments, cwd):
        require(name)
        flags = WARNINGS if name.endswith(("gcc", "g++")) else []
        done = subprocess.run([name, *flags, *arguments], cwd=cwd, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def emulators():
    """The benchmarks' module of that name."""
    for name in ("arm-none-eabi-gcc", "avr-gcc", "simavr"):
        require(name)
    return types.SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "emulators.py")))


@pytest.fixture
def run_c(tool, tmp_path):
    numbers = itertools.count()

    def run(model, rows, outputs):
        library = tmp_path / f"mix{next(numbers)}.so"
        (tmp_path / "mix.h").write_bytes(to_bytes(model, "c", "mix"))
        (tmp_path / "call.c").write_text(
            '#include "mix.h"\nvoid call(const float *x, float *y) { mix_predict(x, y); }\n'
        )
        tool("gcc", "-std=c99", "-O1", "-shared", "-fPIC", "call.c", "-o", library, "-lm", cwd=tmp_path)
        call = ctypes.CDLL(str(library)).call
        results = np.full((len(rows), outputs + 1), 7, np.float32)
        for row, result in zip(np.ascontiguousarray(rows, np.float32), results, strict=True):
            call(ctypes.c_void_p(row.ctypes.data), ctypes.c_void_p(result.ctypes.data))
        assert (results[:, -1] == 7).all(), "it wrote past the outputs"
        return results[:, :-1]

    return run


@pytest.fixture
def linked_sizes(tool, tmp_path):
    """The flash that a header adds to a program for a Cortex-M4F, and the stack of its own functions."""

    def link(header, call):
        source = f'#include "{header}"\nfloat x[99], y[99];\nint main(void) {{ {call}; return 0; }}\n'
        (tmp_path / "chip.c").write_text(source)
        tool("arm-none-eabi-gcc", *CORTEX_M4F, "-fstack-usage", "-c", "chip.c", cwd=tmp_path)
        tool("arm-none-eabi-gcc", *CORTEX_M4F, "chip.o", "-o", "chip.elf", *LINKING, cwd=tmp_path)
        text, data = tool("arm-none-eabi-size", "chip.elf", cwd=tmp_path).splitlines()[1].split()[:2]
        return int(text) + int(data)

    def measure(header):
        without = link(header, "y[0] = x[0]")
        flash = link(header, f"{header.stem}_predict(x, y)") - without
        frames = sorted(int(line.split()[-2]) for line in (tmp_path / "chip.su").read_text().splitlines())
        return flash, sum(frames[-2:])  # calls go one deep

    return measure


@pytest.fixture
def run_onnx():
    import onnx
    import onnxruntime

    def run(model, rows, outputs):
        content = to_bytes(model, "onnx", "mix")
        onnx.checker.check_model(content, full_check=True)
        results = onnxruntime.InferenceSession(content).run(None, {"inputs": np.asarray(rows, np.float32)})[0]
        assert results.shape == (len(rows), outputs)
        return results

    return run


@pytest.fixture(params=["run_c", "run_onnx"])
def agrees(request):
    """Asserts that the export gives `expected` for `rows`, within 1e-4 of the outputs' range."""
    run = request.getfixturevalue(request.param)

    def check(model, rows, expected):
        span = np.ptp(expected, axis=0)
        errors = np.abs(run(model, rows, expected.shape[1]) - expected) / np.where(span > 0, span, 1)
        assert errors.max() < 1e-4

    return check


class Build:
    SLOTS = (
        Slot("mass", low=2700, high=6300, center=4050.1, scale=890),
        Slot("island", "category", high=2, categories=("Biscoe", "Dream", "Torgersen")),
        Slot("day", "date", low=0.25, high=40.5, center=21.3, scale=14, origin="2024-02-01"),
        Slot("depth", low=-3, high=8, center=0.7, scale=2.1),
    )

    @staticmethod
    def block(kind):
        """Any kind of block, also one that is added later, with made-up arrays."""
        if kind is features.TargetEncoding:
            return kind([1, 1], [0, 4], [3, 7], np.linspace(-1, 1, 8))
        if kind is features.OneHot:
            return kind([1, 1, 1], [0, 1, 2])
        if kind is features.Conjunctions:
            terms = [0, 1, 2, 4, 1, 3, 2, 4, 2, 3, 3, 4, 2, 3, 3, 4]
            return kind(
                [0, 1, 1, 2, 3], [-0.3, 1, 0, 0.5, 0], [3, -1, 1, -2, 1], [0, 1, 1, 0, 0], [1, 1, 0, 0, 1], terms
            )
        random = np.random.default_rng(1)
        return kind(
            *(
                random.permutation([0, 0, 2, 3, 3]) if field.type is features.Places else random.uniform(0.4, 2, 5)
                for field in dataclasses.fields(kind)
            )
        )

    @staticmethod
    def model(sets, slots=SLOTS, classes=(), targets=("y",), outputs=None, nets=1, hidden=(6,), middle=0, spread=1):
        """An ensemble of `nets` untrained nets for each list of blocks in `sets`."""
        outputs = outputs or len(classes or targets)
        output = "linear" if not classes else "logistic" if outputs == 1 else "softmax"
        shares = np.arange(1, len(sets) * nets + 1)
        weights, seeds = iter((shares / shares.sum()).tolist()), itertools.count()

        def member(blocks):
            seed, sizes = next(seeds), [sum(map(len, blocks)), *hidden, outputs]
            net = nl.Network(sizes, ("silu", "relu")[seed % 2], output, init=nl.Normal(0.4), seed=seed)
            return Member(net.state, next(weights))

        ensembles = tuple(Ensemble(tuple(blocks), tuple(member(blocks) for _ in range(nets))) for blocks in sets)
        middle, spread = (np.zeros(outputs) + each for each in (middle, spread))
        return TableModel(tuple(slots), ensembles, tuple(targets), tuple(classes), middle, spread, middle)

    @classmethod
    def plain(cls, slots=SLOTS, **options):
        return cls.model([[features.Plain(range(len(slots)))]], slots, **options)

    @classmethod
    def ensemble(cls, **options):
        blocks = [cls.block(kind) for kind in features.BLOCKS.values()]
        return cls.model([blocks, blocks[1:3], [features.Plain(range(4))]], nets=2, hidden=(9, 5), **options)

    @staticmethod
    def rows(slots=SLOTS, count=200, gaps=0.1):
        random = np.random.default_rng(2)
        rows = np.empty((count, len(slots)))
        for column, slot in zip(rows.T, slots, strict=True):
            values = random.uniform(slot.low, slot.high, count)
            column[:] = values.round() if slot.categories else values
        return np.where(random.random(rows.shape) < gaps, np.nan, rows)


@pytest.fixture(scope="session")
def build():
    return Build
