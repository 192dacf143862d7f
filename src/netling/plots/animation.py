"""Learning as a film: the answers, the weights and the error, side by side."""

import base64
import io
import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox, BboxTransformFrom, BboxTransformTo
from numpy.typing import ArrayLike
from PIL import Image

from netling.core import checks
from netling.core.architecture import Architecture, Array
from netling.core.captions import amount
from netling.core.files import PathLike
from netling.core.model import Net
from netling.errors import NetlingError
from netling.plots import canvas
from netling.plots.colors import FAINT, INK, LEVELS, MARKERS, MUTED, POSITIVE, SIGNED, class_colors
from netling.plots.curves import NetRun, by_epoch, from_zero, snapshot_epochs
from netling.plots.fonts import give_fonts
from netling.plots.graph import Graph
from netling.plots.layout import fits
from netling.plots.slices import Slice, class_legend, paint
from netling.plots.view import Numbers, view_of
from netling.plots.words import Names

FRAME, FIRST, LAST = 80, 600, 2000  # milliseconds
RAMP = 110  # of a GIF's colors, set aside for surfaces, whose smooth slopes show banding first

MOST_LABELLED = 12  # edges between two layers; with more numbers, a graph is too small to read in its panel
HEADING = 1.062  # its height, as a share of a panel's
LINE = 150  # characters of small print across the frame

Answer = Callable[[Any], Numbers]
# Left, bottom, width and height of the answers, the weights and the error, as shares of the frame.
PANELS = ((0.06, 0.15, 0.232, 0.73), (0.31, 0.01, 0.39, 0.89), (0.765, 0.15, 0.21, 0.73))


def animate(
    run: NetRun,
    X: ArrayLike,
    y: ArrayLike,
    path: PathLike | None = None,
    *,
    frames: int = 64,
    inputs: Names = None,
    classes: Names = None,
) -> Animation:
    """A GIF of a run that was trained with `snapshots=`: its surface or curve, its weights and its error.

    Returns the file's bytes, and writes them to `path` if one is given. The frames are those of `frame_epochs`.
    """
    end = snapshot_epochs(run)[-1]
    last = run.network_at(end)
    view = view_of(last, X, y, inputs, classes)
    nets = {epoch: run.network_at(epoch) for epoch in frame_epochs(run, X, frames)}
    plane = Slice.of(view, min(len(view.inputs), 2), None, None, 110)
    losses = np.append(run.losses, last.error(X, y) if len(run.losses) == end else [])
    outputs = None if classes is None else view.classes[-last.architecture.sizes[-1] :]
    names = [given.name for given in view.inputs]
    result = film(nets, plane, lambda net: net.answer(plane.grid), losses, names, outputs)
    if path is not None:
        canvas.save(result, path)
    return result


def film(
    nets: Mapping[int, Net], plane: Slice, answer: Answer, losses: Numbers, inputs: Names, outputs: Names
) -> Animation:
    """A frame for each epoch's net. `answer` gives a net's answers on the grid, and `losses` has every epoch's."""
    last = nets[max(nets)]
    figure = canvas.new_figure(10.4, 3.3, arranged=False)
    figure.set_dpi(96)
    left, middle, right = map(figure.add_axes, PANELS)
    answers = paint(left, plane, answer(last), labelled=False)
    if len(plane.places) == 2:
        plane.label(left, note=False)
    weights = _weights(middle, last.architecture, inputs, outputs)
    largest = max(float(np.abs(net.parameters).max()) for net in nets.values()) or 1.0
    error = _error(right, losses)
    for ax, text in ((left, "output"), (middle, "weights")):
        # Placed by the first panel, so that it moves with the panels.
        across = left.transAxes.inverted().transform(ax.transAxes.transform((0.5, 0)))[0]
        left.text(across, HEADING, text, transform=left.transAxes, ha="center", color=INK, size=canvas.LARGE)
    _explain(left, plane)
    _make_room(figure)

    def moving(epoch: int) -> list[Artist]:
        return [*answers.show(answer(nets[epoch])), *weights(nets[epoch].parameters, largest), *error(epoch)]

    def drawn(artists: list[Artist]) -> Image.Image:
        for artist in artists:
            artist.set_visible(True)
            figure.draw_artist(artist)
        return Image.fromarray(np.array(screen.buffer_rgba()))

    # What stands still is drawn once, as one sheet below what moves and a clear one above it.
    screen: Any = figure.canvas
    for artist in [*moving(min(nets)), *answers.above]:
        artist.set_visible(False)
    screen.draw()
    below = screen.copy_from_bbox(figure.bbox)
    screen.get_renderer().clear()
    above = drawn(answers.above)
    frames = []
    for epoch in nets:
        screen.restore_region(below)
        frames.append(np.asarray(Image.alpha_composite(drawn(moving(epoch)), above)))
    return Animation(encode_gif(frames, [FIRST, *[FRAME] * (len(frames) - 2), LAST]))


def _explain(ax: Axes, plane: Slice) -> None:
    """Below the answers and their labels: what the colors mean, and the slice's note."""
    view, note = plane.view, plane.note
    give_fonts(canvas.figure_of(ax))
    drawn = ax.get_tightbbox()
    assert drawn is not None
    corner = (-0.15, ax.transAxes.inverted().transform(drawn.min)[1])
    above: Any = ax.transAxes
    if len(view.classes) > 2 or (ax.images and view.classes and list(view.classes) != ["0", "1"]):
        columns = min(len(view.classes), LINE // (max(map(len, view.classes)) + 12))
        place = {"loc": "upper left", "bbox_to_anchor": corner, "ncols": columns, "borderaxespad": 0}
        class_legend(ax, view.classes, class_colors(len(view.classes)), MARKERS if view.classes[2:] else "o", **place)
        above, corner = ax.get_legend(), (0, 0)
    elif ax.images and not view.classes:
        low, high = map(amount, ax.images[0].get_clim())
        note = f"Color: {view.outputs[0]}, from {low} (purple) to {high} (yellow).\n{note}"
    if note:
        where = {"xycoords": above, "xytext": (0, -4), "textcoords": "offset points", "annotation_clip": False}
        ax.annotate(
            textwrap.fill(note, LINE), corner, va="top", color=MUTED, size=canvas.SMALL, **where, **canvas.LITERAL
        )


def _make_room(figure: Figure) -> None:
    """Enlarge the figure where names stick out of it. The panels keep their sizes."""
    give_fonts(figure)
    old, drawn = figure.bbox_inches.frozen(), figure.get_tightbbox()
    assert drawn is not None
    new = Bbox.union([old, drawn.padded(0.03)])
    for ax in figure.axes:
        ax.set_position(ax.get_position(original=True).transformed(BboxTransformTo(old) + BboxTransformFrom(new)))
    figure.set_size_inches(new.width, new.height)


class Animation(bytes):
    """The bytes of a GIF, which play in a notebook."""

    def _repr_html_(self) -> str:
        return f'<img alt="A net learning" src="data:image/gif;base64,{base64.b64encode(self).decode()}">'

    def __repr__(self) -> str:
        return f"<GIF of {len(self):,} bytes>"

    __str__ = __repr__


def frame_epochs(run: NetRun, X: ArrayLike, frames: int = 64) -> list[int]:
    """Choose snapshots at even steps of a mix of time and of change in the outputs.

    Time alone would skip the breakthrough, and change alone the plateau.
    """
    epochs = np.array(snapshot_epochs(run))
    frames = checks.whole("frames", frames, 2, 1000)
    if len(epochs) <= frames:
        return [int(epoch) for epoch in epochs]
    rows = run.network_at(epochs[0]).read(X)
    sample = rows[:: math.ceil(len(rows) / 256)]
    answers = np.array([run.network_at(epoch).answer(sample) for epoch in epochs], float)
    change = np.cumsum([0, *np.abs(np.diff(answers, axis=0)).mean(axis=(1, 2))])
    way = 0.4 * (epochs - epochs[0]) / (epochs[-1] - epochs[0]) + 0.6 * change / (change[-1] or 1)
    wanted = np.searchsorted(way, np.linspace(0, way[-1], frames))
    # Where several frames fall on one snapshot, they move on to its neighbors.
    order = np.arange(frames)
    chosen = np.minimum(np.maximum.accumulate(wanted - order), len(epochs) - frames) + order
    return [int(epoch) for epoch in epochs[chosen]]


def _weights(
    ax: Axes, architecture: Architecture, inputs: Names, outputs: Names
) -> Callable[[Array, float], list[Artist]]:
    if fits(architecture):
        return Graph(ax, architecture, inputs, outputs, most_labelled=MOST_LABELLED).show
    ax.set_axis_off()
    depth = len(architecture.activations)
    images = []
    for layer in range(depth):
        panel = ax.inset_axes(((layer + 0.08) / depth, 0.16, 0.84 / depth, 0.83))
        images.append(panel.imshow([[0]], SIGNED, vmin=-1, vmax=1, aspect="auto", interpolation="nearest"))
        canvas.bare(panel)
        panel.set_xlabel(f"layer {layer + 1}" if depth < 6 else "", color=INK, size=canvas.NORMAL)

    def show(parameters: Array, largest: float) -> list[Artist]:
        for image, matrix in zip(images, architecture.split(parameters)[0], strict=True):
            image.set_data(2 * matrix / largest)  # doubled, as most weights of a large net are far below the largest
        return list(images)

    return show


def _error(ax: Axes, losses: Numbers) -> Callable[[int], list[Artist]]:
    ax.plot(losses, color=FAINT, linewidth=2)
    (so_far,) = ax.plot([], [], color=POSITIVE, linewidth=2, marker="o", markevery=[-1], clip_on=False)
    by_epoch(ax, "error E")
    ax.grid(visible=False)
    from_zero(ax)
    # The two halves start at fixed places, so that changing digits do not shake the line.
    place = {"transform": ax.transAxes, "color": INK, "size": canvas.LARGE}
    when, how_far = ax.text(-0.05, HEADING, "", place), ax.text(0.53, HEADING, "", place)

    def show(epoch: int) -> list[Artist]:
        known = losses[: epoch + 1]
        so_far.set_data(np.arange(len(known)), known)
        when.set_text(f"epoch {epoch:,}")
        how_far.set_text(f"E = {known[-1]:.3g}")
        return [so_far, when, how_far]

    return show


def encode_gif(frames: Sequence[Numbers], milliseconds: list[int]) -> bytes:
    """A GIF that loops, from RGB or RGBA bytes. Each frame is shown for its entry in `milliseconds`."""
    if not len(frames) or len({frame.shape for frame in frames}) > 1:
        raise NetlingError("An animation needs at least one frame, and all of the same size.")
    # One palette for all frames encodes several times faster, and keeps still parts from shimmering.
    palette = _palette([frames[place] for place in np.linspace(0, len(frames) - 1, 6).astype(int)])
    first, *rest = (_image(frame).quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    stream = io.BytesIO()
    first.save(stream, "GIF", save_all=True, append_images=rest, duration=milliseconds, loop=0, optimize=True)
    return stream.getvalue()


def _image(frame: Numbers) -> Image.Image:
    return Image.fromarray(frame).convert("RGB")


def _palette(samples: Sequence[Numbers]) -> Image.Image:
    pixels = np.concatenate([frame[::2, ::2, :3].reshape(-1, 3) for frame in samples])
    # White gets an entry without near neighbors, as Pillow's look-up is too coarse to tell them apart.
    colored = np.vstack([pixels[(pixels < 244).any(axis=1)], np.zeros((1, 3), np.uint8)])
    chosen = _image(colored[None]).quantize(255 - RAMP, Image.Quantize.MAXCOVERAGE)
    ramp = LEVELS(np.linspace(0, 1, RAMP), bytes=True)[:, :3]
    palette = Image.new("P", (1, 1))
    palette.putpalette([255, 255, 255, *ramp.ravel().tolist(), *(chosen.getpalette() or [])[: 3 * (255 - RAMP)]])
    return palette
