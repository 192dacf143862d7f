"""Training, epoch by epoch."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from netling.core import checks
from netling.core.captions import plain
from netling.core.cases import as_numbers
from netling.core.history import History
from netling.core.model import Net
from netling.errors import NetlingError
from netling.plots import canvas
from netling.plots.colors import FAINT, INK, MUTED, NEGATIVE, POSITIVE, series_colors
from netling.plots.view import Numbers, view_of
from netling.plots.words import pattern

MOST_IN_LEGEND = 12
MOST_LABELS = 16
DASHES: tuple[Any, ...] = ("-", (0, (5, 1.5)), (0, (1, 1)), (0, (5, 1.5, 1, 1.5)))


class NetRun(Protocol):
    """What `Network.train` returns."""

    @property
    def losses(self) -> Numbers: ...
    @property
    def snapshots(self) -> Mapping[int, Numbers]: ...
    def network_at(self, epoch: int) -> Net: ...


Errors = History | ArrayLike  # a run, or a number for each epoch


def errors(
    runs: Errors | Iterable[Errors] | Mapping[str, Errors],
    *,
    log: bool = False,
    label: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """The error by epoch, of one run, several, or a dict that names them. A list of numbers does for a run.

    Validation curves are dashed. With any, the runs' errors are shown per row, so that sets of different sizes
    compare. `label` names the vertical axis.
    """
    labelled = _labelled(runs)
    validated = any(isinstance(run, History) and run.validation_losses is not None for _, run in labelled)
    ax = canvas.axes_or_new(ax)
    lines: list[Line2D] = []
    for place, ((_, run), color) in enumerate(zip(labelled, series_colors(len(labelled)), strict=True)):
        if isinstance(run, History):
            losses, validation = run.per_row() if validated else (run.losses, None)
        else:
            losses, validation = run, None
        jagged = np.abs(np.diff(losses)).sum() > 6 * np.abs(losses).max(initial=0)  # a thick line would blot that
        width = 0.7 if jagged else 1.6 if len(labelled) < 8 else 1
        dot = "." if len(losses) == 1 else ""
        # Dashes let a curve show through another that it coincides with.
        dashes = DASHES[place if len(labelled) <= len(DASHES) and not validated else 0]
        lines += ax.plot(losses, color=color, linewidth=width, linestyle=dashes, marker=dot)
        if validation is not None:  # measured after each epoch, where the training error is met during it
            shade = NEGATIVE if len(labelled) == 1 else color
            ax.plot(np.arange(len(losses)) + 1, validation, color=shade, linestyle="--", linewidth=1.4, marker=dot)
    names = [name for name, _ in labelled]
    if len(lines) > MOST_IN_LEGEND:
        lines, names = [], []
    if validated:
        lines.append(Line2D([], [], color=NEGATIVE if len(labelled) == 1 else MUTED, linestyle="--", linewidth=1.4))
        names.append("validation")
    if len(lines) > 1:
        canvas.legend(ax, lines, names, outside=len(lines) > 4, loc="best")
    by_epoch(ax, error_label(validated) if label is None else plain(label))
    error_scale(ax, log)
    return canvas.figure_of(ax)


def _labelled(runs: Any) -> list[tuple[str, History | Numbers]]:
    if isinstance(runs, Mapping):
        named = dict(runs)
    elif isinstance(runs, History):
        named = {"training": runs}
    else:
        items = list(runs) if np.iterable(runs) else []
        is_one_curve = bool(items) and not isinstance(items[0], History) and not np.iterable(items[0])
        named = {"training": items} if is_one_curve else {f"run {n}": run for n, run in enumerate(items, 1)}
    if not named:
        raise NetlingError(
            "runs must be what net.train returns, or a list of errors: one run, a list of them, or a dict with names. "
            "For a sweep, use sweep_curves."
        )
    return [(plain(name), run if isinstance(run, History) else _by_hand(run)) for name, run in named.items()]


def _by_hand(errors: Any) -> Numbers:
    """What overflowed is left as a gap."""
    curve = as_numbers("A list of errors", errors).astype(float)
    if curve.ndim != 1 or not len(curve):
        raise NetlingError(f"A list of errors needs one number for each epoch; found the shape {curve.shape}.")
    return np.where(np.isfinite(curve), curve, np.nan)


def learning_curves(curves: Sequence[tuple[Numbers, Numbers]], kept: int, title: str) -> Figure:
    """Several nets' training and validation errors per row by epoch, and the epoch whose weights were kept."""
    ax = canvas.axes_or_new(None, 4.0, 3.0)
    for training, validation in curves:
        every = np.arange(len(training))
        for curve, places, color in ((training, every, POSITIVE), (validation, _measured(validation), NEGATIVE)):
            dot = "." if len(places) == 1 else ""
            ax.plot(places + 1, curve[places], color=color, linewidth=1, alpha=0.7, marker=dot)
    lines = {"training": Line2D([], [], color=POSITIVE)}
    if any(len(validation) for _, validation in curves):
        lines["validation"] = Line2D([], [], color=NEGATIVE)
    lines["kept"] = ax.axvline(kept, color=MUTED, linestyle=":", linewidth=1.2)
    canvas.legend(ax, list(lines.values()), lines, loc="best")
    by_epoch(ax, "error per row")
    ends = [pair[0][[0, -1]] for pair in curves if len(pair[0])]
    error_scale(ax, log=any(0 < 3000 * last < start for start, last in ends))  # or all but the start would lie on 0
    canvas.title(ax, title, canvas.NORMAL)
    return canvas.figure_of(ax)


def _measured(curve: Numbers) -> Numbers:
    """The places of the measurements in a curve that is level before the first, and straight between any two."""
    bends = np.abs(np.diff(curve, 2, prepend=curve[:1])) > 1e-9 * np.abs(curve[:-1])
    return np.flatnonzero(np.append(bends, True)[: len(curve)])


def outputs(
    run: NetRun, X: ArrayLike, y: ArrayLike | None = None, *, output: int = 0, ax: Axes | None = None
) -> Figure:
    """Each case's output by epoch, labelled with its input. Train with `snapshots=` first.

    Given targets, cases with a high one are blue and the others orange. Of more than 16 cases, only the
    rarer kind is labelled, or else those that end furthest from their targets.
    """
    epochs = snapshot_epochs(run)
    net = run.network_at(epochs[-1])
    view = view_of(net, X, y)
    inputs = net.read(X)
    output = checks.whole("output", output, 0, len(view.outputs) - 1)
    paths = np.array([run.network_at(epoch).answer(inputs)[:, output] for epoch in epochs])
    shown = np.arange(len(inputs))
    colors = series_colors(len(inputs))
    labels = [plain(pattern(case)) for case in inputs]
    if view.targets is not None:
        targets = view.targets[:, output]
        high = targets > (targets.min() + targets.max()) / 2
        colors = [POSITIVE if is_high else NEGATIVE for is_high in high]
        labels = [f"{label} → {target:.3g}" for label, target in zip(labels, targets, strict=True)]
        if len(shown) > MOST_LABELS:
            rarer = np.flatnonzero(high == (high.mean() < 0.5))
            shown = rarer if 0 < len(rarer) <= MOST_LABELS else np.argsort(-np.abs(paths[-1] - targets))
    ax = canvas.axes_or_new(ax)
    few = len(inputs) <= 8
    lines = ax.plot(epochs, paths, linewidth=1.7 if few else 1, alpha=1 if len(inputs) <= MOST_LABELS else 0.6)
    for case, (line, color) in enumerate(zip(lines, colors, strict=True)):
        dashes = DASHES[colors[:case].count(color) % len(DASHES) if few else 0]
        line.set(color=color, linestyle=dashes, label=labels[case])
    by_epoch(ax, "output")
    if view.limits == (0, 1):
        ax.set_ylim(-0.03, 1.03)
    _label_ends(ax, [lines[case] for case in shown[:MOST_LABELS]])
    return canvas.figure_of(ax)


def snapshot_epochs(run: NetRun) -> list[int]:
    if len(run.snapshots) < 2:
        raise NetlingError("This run kept no weights from along the way. Train with snapshots=10, for example.")
    return sorted(run.snapshots)


def by_epoch(ax: Axes, label: str) -> None:
    canvas.dress(ax, "epoch", label)
    ax.margins(x=0)
    ax.xaxis.set(major_locator=canvas.round_ticks(integer=True), major_formatter="{x:,.0f}")
    ax.grid(axis="y", color=FAINT, linewidth=0.6)
    ax.set_axisbelow(True)


def error_label(per_row: bool) -> str:
    return "error per row" if per_row else "error E"


def error_scale(ax: Axes, log: bool) -> None:
    if log:
        ax.set_yscale("log")
        canvas.label_powers(ax.yaxis)
    else:
        from_zero(ax)


def from_zero(ax: Axes) -> None:
    """Start the axis of the errors at 0, unless a user's loss goes below that."""
    if ax.dataLim.ymin >= 0:
        ax.set_ylim(bottom=0)


def mark_level(ax: Axes, level: float, meaning: str) -> None:
    """A dotted line across the axes, and what it stands for."""
    ax.axhline(level, color=MUTED, linestyle=":", linewidth=1)
    place = {"xycoords": ax.get_yaxis_transform(), "xytext": (0, 3), "textcoords": "offset points", "ha": "right"}
    ax.annotate(f"{meaning}: E = {level:g}", (1, level), color=MUTED, size=canvas.SMALL, **place)  # type: ignore[arg-type]


def _label_ends(ax: Axes, lines: list[Line2D]) -> None:
    """Write each line's label beside its end, pushed apart where the ends are close."""
    low, high = ax.get_ylim()
    ends = sorted(((np.asarray(line.get_xydata())[-1], line) for line in lines), key=lambda pair: pair[0][1])
    points = ax.get_position().height * ax.figure.bbox.height * 72 / ax.figure.dpi
    gap = min(1.45 * canvas.SMALL / points, 1 / max(len(ends), 1))
    steps = gap * np.arange(len(ends))
    wanted = (np.array([end[1] for end, _ in ends]) - low) / (high - low) - steps
    # The mean of pushing upward and pushing downward keeps each cluster of labels around its lines.
    pushed = (np.maximum.accumulate(wanted) + np.minimum.accumulate(wanted[::-1])[::-1]) / 2
    heights = np.clip(pushed, gap / 3, 1 - gap * (len(ends) - 2 / 3)) + steps
    for (end, line), height in zip(ends, heights, strict=True):
        leader = {"arrowstyle": "-", "color": line.get_color(), "linewidth": 0.6, "relpos": (0, 0.5), "shrinkB": 1}
        size = min(canvas.SMALL, gap * points / 1.45)
        style: dict[str, Any] = {"va": "center", "color": INK, "size": size, "annotation_clip": False}
        ax.annotate(str(line.get_label()), end, (1.04, height), "data", "axes fraction", leader, **style)
