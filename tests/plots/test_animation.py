import io
import os

import numpy as np
import pytest
from matplotlib.text import Text
from PIL import Image, ImageSequence

import netling as nl
from netling import plots
from netling.plots import animation, canvas, colors, fonts

X, y = nl.datasets.xor()


def decoded(data):
    with Image.open(io.BytesIO(data)) as film:
        return [np.array(frame.convert("RGB"), int) for frame in ImageSequence.Iterator(film)]


def test_frames_cover_both_the_plateau_and_the_breakthrough(xor_run):
    epochs = animation.frame_epochs(xor_run, X, 64)
    assert (epochs[0], epochs[-1], len(set(epochs))) == (0, xor_run.epochs, 64)
    assert epochs == sorted(epochs)
    errors = np.array([xor_run.network_at(epoch).error(X, y) for epoch in epochs])
    assert np.sum(errors > 0.48) >= 8
    falling = np.mean((errors < 0.48) & (errors > 0.05))
    assert falling > 2 * np.mean((xor_run.losses < 0.48) & (xor_run.losses > 0.05))


def test_each_frame_shows_the_net_of_its_epoch(xor_run, tmp_path):
    film = plots.animate(xor_run, X, y, tmp_path / "xor.gif", frames=8)
    assert (tmp_path / "xor.gif").read_bytes() == film
    assert "data:image/gif" in film._repr_html_()
    frames = decoded(film)
    left, bottom, width, height = animation.PANELS[0]
    for frame, epoch in zip(frames, animation.frame_epochs(xor_run, X, 8), strict=True):
        for point in ([0.8, 0.1], [0.5, 0.5], [0.3, 0.7]):
            across, up = (np.array(point) + 0.08) / 1.16
            shown = frame[int((1 - bottom - up * height) * len(frame)), int((left + across * width) * frame.shape[1])]
            expected = colors.LEVELS(xor_run.network_at(epoch).predict(point)[0, 0], bytes=True)[:3]
            assert shown == pytest.approx(np.array(expected, int), abs=12)
        assert (frame[0, 0] == 255).all()
    for level in (0.0, 1.0):  # the first surface is all near 0.5, so only the cases on top have these colors
        is_dot = np.abs(frames[0] - np.array(colors.LEVELS(level, bytes=True)[:3], int)).max(axis=2) < 12
        assert 100 < is_dot.sum() < 400
    for before, after in zip(*(np.array_split(frames[place], 3, axis=1) for place in (0, -1)), strict=True):
        assert (before != after).any()


@pytest.mark.parametrize(
    ("sizes", "output", "data"),
    [
        ([1, 30, 1], "linear", nl.datasets.sine()),
        ([2, 3], "softmax", nl.datasets.blobs()),
        ([3, 1], "logistic", nl.datasets.colors()),
    ],
)
def test_other_kinds_of_net(sizes, output, data):
    run = nl.Network(sizes, output=output, seed=0).train(*data, nl.Adam(0.1), epochs=2, snapshots=1)
    assert len(decoded(plots.animate(run, *data))) == 3


def test_the_writer_keeps_few_colors_and_the_timing():
    frames = [np.full((8, 10, 3), color, np.uint8) for color in ((255, 255, 255), (200, 0, 0), (0, 100, 200))]
    data = animation.encode_gif(frames, [100, 50, 900])
    np.testing.assert_allclose(decoded(data), frames, atol=4)
    with Image.open(io.BytesIO(data)) as film:
        assert [frame.info["duration"] for frame in ImageSequence.Iterator(film)] == [100, 50, 900]
    with pytest.raises(nl.NetlingError, match="same size"):
        animation.encode_gif([frames[0], frames[0][1:]], [100, 100])


def test_weights_that_shrink_are_filmed():
    net = nl.Network([2, 8, 8, 1], "tanh", seed=0)
    run = net.train(X, y, nl.GradientDescent(0.5), weight_decay=1, epochs=3, snapshots=1)
    assert np.abs(run.snapshots[0]).max() > 4 * np.abs(net.parameters).max()
    first, *_, last = (np.array_split(frame, 3, axis=1)[1] for frame in decoded(plots.animate(run, X, y)))
    assert first.sum() < last.sum()  # the edges fade


def test_long_names_and_the_classes_fit_into_the_frame(monkeypatch):
    figures, new_figure = [], canvas.new_figure
    monkeypatch.setattr(
        canvas, "new_figure", lambda *size, **how: figures.append(new_figure(*size, **how)) or figures[-1]
    )
    inputs, classes = [f"the measured width of the {part} in mm, when dry" for part in ("lid", "rim", "leg")], "abc"
    rows = np.random.default_rng(0).normal(0, 1e5, (30, 3))
    run = nl.Network([3, 3], output="softmax", seed=0).train(rows, np.arange(30) % 3, nl.Adam(), epochs=1, snapshots=1)
    frame = decoded(plots.animate(run, rows, np.arange(30) % 3, inputs=inputs, classes=list(classes)))[0]
    assert all((edge == 255).all() for edge in (frame[0], frame[-1], frame[:, 0], frame[:, -1]))
    texts = [text.get_text() for text in figures[0].findobj(Text)]
    assert [texts.count(name) for name in classes] == [2, 2, 2]  # at the outputs, and in the legend
    assert all(any(part in text for text in texts) for part in ("lid", "rim", "leg", "Held at"))


def test_names_in_chinese_get_a_font_that_has_them(xor_run):
    if len(fonts.families_for("温")) == len(fonts.families_for("a")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("No font with Chinese characters is installed.")
    # Matplotlib warns of each character that it draws as a box, and warnings are errors here.
    one, other = (decoded(plots.animate(xor_run, X, y, frames=2, inputs=[name, "b"]))[0] for name in ("温度", "压力"))
    assert (one != other).any()
    canvas.render(plots.surface(xor_run.network, X, y, inputs=["温度", "压力"], classes=["好", "坏"]), "png")
