"""What the benchmarks share: taking turns with the stopwatch, and printing tables."""

import platform
import time
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version

from netling.core.threads import cores
from netling.engine.simd import cpu

REST = 0.25  # seconds for the last runner's idle threads to stop spinning


def race(runners: dict[str, Callable[[], object]], rounds: int = 5) -> dict[str, float]:
    """Each runner's best seconds. They take turns, so that a noisy minute hurts all alike."""
    best = dict.fromkeys(runners, float("inf"))
    for runner in runners.values():
        runner()  # compiles
    for _ in range(rounds):
        for name, runner in runners.items():
            time.sleep(REST)
            start = time.perf_counter()
            runner()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def describe_machine(*packages: str) -> None:
    versions = ", ".join(f"{name} {version(name)}" for name in ("numba", "numpy", *packages))
    print(f"{cores()} cores of {cpu.TARGET[1]}, Python {platform.python_version()}, {versions}\n")


def print_header(names: Sequence[str]) -> None:
    print_row(names)
    print("|" + "---|" * len(names))


def print_row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def figure(value: float) -> str:
    """Three significant digits, without an exponent."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
