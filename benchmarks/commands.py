"""Whole processes, as users start them: seconds and peak memory.

python benchmarks/commands.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import describe_machine, figure, print_header, print_row

PENGUINS = Path(__file__).parents[1] / "examples" / "penguins.csv"
TABLE = """
import sys, numpy as np, polars as pl
chance = np.random.default_rng(0)
X = chance.normal(size=(int(sys.argv[1]), 20))
y = np.sin(2 * X[:, 0]) * X[:, 1] + (X[:, 2] > 0.5) + X[:, 3:9].sum(axis=1) / 3 + chance.normal(0, 0.3, len(X))
pl.DataFrame(X).with_columns(y=y).write_csv(sys.argv[2], float_precision=4)
"""


def run(words, **environment):
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    child = subprocess.Popen([sys.executable, "-m", "netling", *words], env=os.environ | environment, **quiet)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, words
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def report(command, tries=3, note="", **environment):
    seconds, memory = min(run(command.split(), **environment) for _ in range(tries))
    print_row([f"`netling {command}`{note}", figure(seconds), f"{memory:,.0f}"])


def main():
    describe_machine("polars")
    Path("penguins.csv").write_bytes(PENGUINS.read_bytes())
    print_header(["Command", "Seconds", "Peak MB"])
    report("--help")
    report("demo symmetry", tries=1, note=", with nothing compiled", NUMBA_CACHE_DIR="empty", XDG_CACHE_HOME="empty")
    report("demo symmetry")
    report("demo xor --out pictures")
    report("train penguins.csv -t species -o model")
    report("predict model penguins.csv")
    report("evaluate model penguins.csv")
    report("draw model -o model.png")
    report("export model -o model.h")
    report("export model -o model.h --integer")
    report("play penguins.csv --site site")
    report("sweep symmetry --seeds 10000 --rule descent")
    for rows in (10_000, 100_000, 1_000_000):
        subprocess.run([sys.executable, "-c", TABLE, str(rows), f"{rows}.csv"], check=True)
        report(f"train {rows}.csv -t y -o model", tries=1)
        report(f"predict model {rows}.csv -o out.csv", tries=1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
