"""What a sweep found."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from netling.console import printable
from netling.core import checks
from netling.core.files import PathLike, atomic_write
from netling.core.forks import require_polars
from netling.core.history import Outcome
from netling.core.optimizers import label, rate_of
from netling.core.words import aligned
from netling.errors import NetlingError
from netling.network import Network, Run
from netling.network.sweeps.experiment import Experiment
from netling.training.populations import Seeds, Setting

if TYPE_CHECKING:
    import polars as pl

OUTCOMES = [outcome.value for outcome in Outcome if outcome.code <= Outcome.CONVERGED.code]  # that a sweep has
MAX_COLUMNS = 10_000
_Z = 1.959964  # standard deviations that cover 95%

Columns = dict[str, NDArray[Any]]  # endings, epochs, losses, test_losses and parameters, each with a row per net


@dataclass(frozen=True)
class Summary:
    """One setting, over all seeds."""

    label: str
    nets: int
    solved: int
    share: float
    interval: tuple[float, float]  # Wilson's 95% interval for the share
    median_epochs: float | None  # of the solved nets
    diverged: int
    median_loss: float | None  # of the nets that did not diverge
    median_test_loss: float | None


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    middle = (successes + _Z**2 / 2) / (trials + _Z**2)
    reach = _Z * math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4) / (trials + _Z**2)
    return (middle - reach if successes else 0.0), (middle + reach if successes < trials else 1.0)


def _median(values: NDArray[Any]) -> float | None:
    kept = values[np.isfinite(values)]
    return float(np.median(kept)) if len(kept) else None


def blank_columns(experiment: Experiment) -> Columns:
    return {
        "endings": np.zeros(len(experiment), np.int8),
        "epochs": np.zeros(len(experiment), np.int64),
        "losses": np.full(len(experiment), np.nan),
        "test_losses": np.full(len(experiment), np.nan),
        "parameters": np.full((len(experiment), experiment.widest), np.nan, experiment.dtype),
    }


class Sweep:
    """Arrays with a row for each net, setting by setting and, within a setting, in the order of the seeds.

    Attributes:
        epochs: How many epochs each net trained.
        losses: Its error at its final weights; NaN if it diverged.
        test_losses: The same on the test set, or None without one.
        parameters: Its final parameters, (nets, parameters). Smaller nets of a grid are padded with NaN.
        resumed: How many nets were taken from an earlier call's files.
    """

    def __init__(self, experiment: Experiment, columns: Columns, resumed: int = 0) -> None:
        self._experiment, self._endings, self.resumed = experiment, columns["endings"], resumed
        self.epochs, self.losses, self.parameters = columns["epochs"], columns["losses"], columns["parameters"]
        self.test_losses = columns["test_losses"] if experiment.test else None

    def __len__(self) -> int:
        return len(self._experiment)

    @property
    def settings(self) -> tuple[Setting, ...]:
        return self._experiment.settings

    @property
    def setting(self) -> NDArray[np.intp]:
        """Each net's place in `settings`."""
        return np.arange(len(self)) // len(self._experiment.seeds)

    @property
    def seeds(self) -> Seeds:
        return np.tile(self._experiment.seeds, len(self.settings))

    @property
    def solved(self) -> NDArray[np.bool_]:
        return np.asarray(self._endings == Outcome.SOLVED.code)

    @property
    def outcomes(self) -> NDArray[np.str_]:
        return np.asarray(np.array(OUTCOMES)[self._endings])

    @property
    def best(self) -> int:
        """The row of the net with the lowest final loss. `losses.argmin()` would pick a diverged one's NaN."""
        return int(np.nan_to_num(self.losses, nan=np.inf).argmin())

    def summary(self) -> list[Summary]:
        count, summaries = len(self._experiment.seeds), []
        for number, setting in enumerate(self.settings):
            rows = slice(number * count, (number + 1) * count)
            solved = self._endings[rows] == Outcome.SOLVED.code
            successes = int(solved.sum())
            summaries.append(
                Summary(
                    label=setting.label,
                    nets=count,
                    solved=successes,
                    share=successes / count,
                    interval=wilson_interval(successes, count),
                    median_epochs=_median(self.epochs[rows][solved]),
                    diverged=int((self._endings[rows] == Outcome.DIVERGED.code).sum()),
                    median_loss=_median(self.losses[rows]),
                    median_test_loss=None if self.test_losses is None else _median(self.test_losses[rows]),
                )
            )
        return summaries

    def __repr__(self) -> str:
        """The summary as a table."""
        cases, test = self._experiment.cases, self._experiment.test
        rows = test_rows = 1
        if test and self.settings[0].architecture.reduction == "sum":  # sums over sets of unequal size do not compare
            rows, test_rows = len(cases), len(test)

        def loss(median: float | None, rows: int) -> str:
            return "" if median is None else f"{median / rows:.4g}"

        columns: dict[str, Callable[[Summary], str]] = {
            "Setting": lambda row: row.label,
            "Nets": lambda row: f"{row.nets:,}",
            "Diverged": lambda row: f"{row.diverged:,}",
            "Median loss per row" if test else "Median loss": lambda row: loss(row.median_loss, rows),
        }
        if self.settings[0].plan.margin:
            columns |= {
                "Solved": lambda row: f"{row.share:.1%}",
                "95% interval": lambda row: "{:.1%} to {:.1%}".format(*row.interval),
                "Median epochs": lambda row: "" if row.median_epochs is None else f"{row.median_epochs:,.0f}",
            }
        if test:
            columns["Per test row"] = lambda row: loss(row.median_test_loss, test_rows)
        lines = [list(columns), *([cell(row) for cell in columns.values()] for row in self.summary())]
        return printable("\n".join(aligned(lines)))

    def replay(self, net: int, snapshots: int | Iterable[int] | None = None) -> Run:
        """Train the net of one row again, with the same result, and this time keep its curve and snapshots."""
        setting, seed = divmod(
            checks.whole("The net's row", net, -len(self), len(self) - 1), len(self._experiment.seeds)
        )
        state, history = self.settings[setting].replay(
            self._experiment.cases, int(self._experiment.seeds[seed]), snapshots
        )
        return Run(**vars(history), network=Network.of(state))

    def to_frame(self, parameters: bool = True) -> "pl.DataFrame":
        """A Polars data frame with a row for each net. Its parameters are the columns p0, p1, …"""
        import polars as pl

        require_polars("A table of a sweep's results")
        if parameters:
            check_width(self._experiment)
        settings = pl.DataFrame(
            {
                "sizes": [str(each.architecture) for each in self.settings],
                "optimizer": [label(each.plan.optimizer) for each in self.settings],
                "rate": pl.Series([rate_of(each.plan.optimizer) for each in self.settings], dtype=pl.Float64),
                "init": [str(each.init or "default") for each in self.settings],
            }
        ).cast({pl.String: pl.Categorical})
        results = {
            "seed": self.seeds,
            "outcome": pl.Series(OUTCOMES, dtype=pl.Enum(OUTCOMES)).gather(self._endings),
            "epochs": self.epochs,
            "loss": self.losses,
            **({} if self.test_losses is None else {"test_loss": self.test_losses}),
            **({f"p{at}": column for at, column in enumerate(self.parameters.T)} if parameters else {}),
        }
        return settings[self.setting].hstack(pl.DataFrame(results, nan_to_null=True))

    def save(self, path: PathLike) -> None:
        """Write `to_frame` as .csv or .parquet, with a last column that identifies the sweep's settings and data."""
        import polars as pl

        is_csv = names_csv(path)
        frame = self.to_frame().with_columns(sweep=pl.lit(self._experiment.fingerprint, pl.Categorical))
        with atomic_write(path) as stream:
            if is_csv:
                frame.write_csv(stream)
            else:
                frame.write_parquet(stream)


def names_csv(path: PathLike) -> bool:
    """Whether a file of results is CSV. Otherwise it is Parquet."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise NetlingError(f"A sweep's results are written as .csv or .parquet; found {path}.")
    return suffix == ".csv"


def check_width(experiment: Experiment) -> None:
    if experiment.widest > MAX_COLUMNS:
        raise NetlingError(
            f"A table holds up to {MAX_COLUMNS:,} parameters per net, and these nets have {experiment.widest:,}. "
            "Use runs.to_frame(parameters=False) and runs.parameters."
        )
