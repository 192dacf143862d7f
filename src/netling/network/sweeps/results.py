"""What a sweep found."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from netling.console import printable
from netling.core import checks
from netling.core.architecture import Array64
from netling.core.files import PathLike, atomic_write
from netling.core.forks import require_polars
from netling.core.history import Outcome
from netling.core.optimizers import label
from netling.core.state import State
from netling.core.statistics import medians, wilson_interval
from netling.core.words import aligned, counted, listed
from netling.errors import NetlingError
from netling.network import Network, Run
from netling.network.sweeps.experiment import Columns, Experiment, Kept
from netling.training.populations import Seeds, Setting

if TYPE_CHECKING:
    import polars as pl

OUTCOMES = [outcome.value for outcome in Outcome if outcome.code <= Outcome.CONVERGED.code]  # that a sweep has
MAX_COLUMNS = 10_000
MOST_LINES, BEST_LINES = 40, 10  # of a larger grid, only the best settings are printed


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


def _medians(values: Array64) -> list[float | None]:
    return [None if math.isnan(middle) else middle for middle in medians(values).tolist()]


def column_names(kept: Kept) -> dict[str, list[str]]:
    """The columns of a frame that hold each of the float results."""
    parameters = [f"p{at}" for at in range(kept.parameters)]
    names = {
        "losses": ["loss"],
        "test_losses": ["test_loss"],
        "curves": [f"loss_{epoch}" for epoch in kept.curve_epochs],
        "test_curves": [f"test_loss_{epoch}" for epoch in kept.curve_epochs],
        "parameters": parameters,
        "snapshots": [f"{name}_{epoch}" for epoch in kept.curve_epochs if kept.snapshots for name in parameters],
    }
    return {result: each for result, each in names.items() if result in kept.shapes()}


class Sweep:
    """Arrays with a row for each net, setting by setting and, within a setting, in the order of the seeds.

    Attributes:
        epochs: How many epochs each net trained.
        losses: Its error at its final weights; NaN if it diverged.
        test_losses: The same on the test set, or None without one.
        parameters: Its final parameters, (nets, parameters). Smaller nets of a grid are padded with NaN.
        curves: With `record`, its error at each of `curve_epochs`, (nets, points); otherwise None. After a net has
            ended, its final error.
        test_curves: The same on the test set.
        snapshots: If asked for, its parameters at those epochs, (nets, points, parameters).
        resumed: How many nets were taken from an earlier call's files.
    """

    def __init__(self, experiment: Experiment, columns: Columns, resumed: int = 0) -> None:
        self._experiment, self._columns, self.resumed = experiment, columns, resumed
        self._endings = columns["endings"]
        self.epochs, self.losses, self.parameters = columns["epochs"], columns["losses"], columns["parameters"]
        self.test_losses = columns.get("test_losses")
        self.curve_epochs = np.array(experiment.kept.curve_epochs, int)
        self.curves, self.test_curves = columns.get("curves"), columns.get("test_curves")
        self.snapshots = columns.get("snapshots")

    def __len__(self) -> int:
        return len(self._experiment)

    @property
    def settings(self) -> Sequence[Setting]:
        return self._experiment.settings

    @property
    def varied(self) -> dict[str, NDArray[Any]]:
        """Each net's value of every setting that varies, under the frame's names. `rule` is the optimizer's kind."""
        columns, setting = self._experiment.settings.columns(), self.setting
        if "rate_1" in columns:
            del columns["rate"]
        return {name: values[setting] for name, values in columns.items() if len(np.unique(values)) > 1}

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

    @property
    def summed_rows(self) -> tuple[int, int]:
        """How many rows' errors add up to a training error, and to a test error."""
        cases, test = self._experiment.cases, self._experiment.test
        if self.settings[0].architecture.reduction == "mean":
            return 1, 1
        return len(cases), len(test) if test else 1

    def summary(self) -> list[Summary]:
        return self._summaries(np.arange(len(self.settings)))

    def _by_setting(self, values: NDArray[Any]) -> NDArray[Any]:
        return values.reshape(len(self.settings), -1)

    def _summaries(self, numbers: NDArray[np.intp]) -> list[Summary]:
        count = len(self._experiment.seeds)
        solved = self._by_setting(self.solved)[numbers]
        successes = solved.sum(axis=1).tolist()
        diverged = (self._by_setting(self._endings)[numbers] == Outcome.DIVERGED.code).sum(axis=1).tolist()
        epochs = _medians(np.where(solved, self._by_setting(self.epochs)[numbers], np.nan))
        losses = _medians(self._by_setting(self.losses)[numbers])
        tests = None if self.test_losses is None else _medians(self._by_setting(self.test_losses)[numbers])
        return [
            Summary(
                label=self.settings[number].label,
                nets=count,
                solved=successes[at],
                share=successes[at] / count,
                interval=wilson_interval(successes[at], count),
                median_epochs=epochs[at],
                diverged=diverged[at],
                median_loss=losses[at],
                median_test_loss=tests[at] if tests else None,
            )
            for at, number in enumerate(numbers.tolist())
        ]

    def _overview(self) -> tuple[list[str], NDArray[np.intp]]:
        """Lines about a large grid as a whole, and its best settings."""
        outcomes = zip(OUTCOMES, np.bincount(self._endings).tolist(), strict=False)
        shares = ", ".join(f"{count / len(self):.1%} {outcome}" for outcome, count in outcomes if count)
        lines = [f"{len(self.settings):,} settings of {counted(len(self._experiment.seeds), 'seed')}: {shares}."]
        for name, values in self.varied.items():
            distinct = np.unique(values if values.dtype.kind == "U" else values[~np.isnan(values)])
            span = listed(distinct) if values.dtype.kind == "U" else f"{distinct[0]:g} to {distinct[-1]:g}"
            lines.append(f"  {name}: {counted(len(distinct), 'value')}, {span}")
        solved = self._by_setting(self.solved)
        losses = np.median(self._by_setting(np.nan_to_num(self.losses, nan=np.inf)), axis=1)
        epochs = np.where(solved, self._by_setting(self.epochs), 0).sum(axis=1)
        order = np.lexsort((losses, epochs, -solved.sum(axis=1)))
        basis = "the share solved and how soon" if solved.any() else "median loss"
        return [*lines, f"The best by {basis}; summary() and to_frame() have them all:"], order[:BEST_LINES]

    def __repr__(self) -> str:
        """The summary as a table."""
        test = self._experiment.test
        rows, test_rows = self.summed_rows if test else (1, 1)  # sums over sets of unequal size do not compare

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
        count = len(self.settings)
        opening, shown = self._overview() if count > MOST_LINES else ([], np.arange(count))
        lines = [list(columns), *([cell(row) for cell in columns.values()] for row in self._summaries(shown))]
        return printable("\n".join([*opening, *aligned(lines)]))

    def _row(self, net: int) -> int:
        return checks.whole("The net's row", net, -len(self), len(self) - 1) % len(self)

    def network(self, net: int) -> Network:
        """A new net with the final weights of one row. Only `replay` also gives its optimizer's state."""
        row = self._row(net)
        own = self._experiment.net(row)
        architecture = own.setting.architecture
        parameters = self.parameters[row, : architecture.parameter_count].copy()
        state = State(architecture, parameters, own.seed, int(self.epochs[row]))
        state.note_inputs(own.cases.inputs)
        return Network.of(state)

    def replay(self, net: int, snapshots: int | Iterable[int] | None = None) -> Run:
        """Train the net of one row again, with the same result, and this time keep its curve and snapshots."""
        own = self._experiment.net(self._row(net))
        state, history = own.setting.replay(own.cases, own.seed, snapshots, own.start)
        state.note_inputs(own.cases.inputs)
        return Run.of(history, Network.of(state))

    def to_frame(self, parameters: bool = True) -> "pl.DataFrame":  # noqa: UP037  (inspect.signature evaluates it)
        """A Polars data frame with a row for each net. Its parameters are the columns p0, p1, …

        What was recorded at epoch 10 is in loss_10, test_loss_10 and p0_10, p1_10, …
        """
        import polars as pl

        require_polars("A table of a sweep's results")
        if parameters:
            check_width(self._experiment)
        grid = self._experiment.settings
        described = grid.columns()
        labels = np.array([label(grid.rules[row]) for row in range(grid.shape[2])])
        optimizers = labels[np.unravel_index(np.arange(len(grid)), grid.shape)[2]]
        described = {"sizes": described.pop("sizes"), "optimizer": optimizers, **described}
        del described["rule"]  # the label says it
        settings = pl.DataFrame(described, nan_to_null=True).cast({pl.String: pl.Categorical})
        results = {
            "seed": self.seeds,
            "outcome": pl.Series(OUTCOMES, dtype=pl.Enum(OUTCOMES)).gather(self._endings),
            "epochs": self.epochs,
        }
        for result, names in column_names(self._experiment.kept).items():
            if parameters or result not in ("parameters", "snapshots"):
                results.update(zip(names, self._columns[result].reshape(len(self), -1).T, strict=True))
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
    shapes = experiment.kept.shapes()
    count = sum(math.prod(shape) for shape in shapes.values() if shape)
    if count > MAX_COLUMNS:
        raise NetlingError(
            f"A table holds up to {MAX_COLUMNS:,} parameters and recorded values per net, and these nets have "
            f"{count:,}. Record less, or use runs.to_frame(parameters=False) and runs.parameters."
        )
