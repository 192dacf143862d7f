import io

import numpy as np
import pytest
from PIL import Image, ImageSequence

import netling as nl
from netling import plots
from netling.plots import animation, colors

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
