import itertools

import pytest
from matplotlib.text import Annotation, Text

import netling as nl


@pytest.fixture
def odd_names():
    return ['a<b & "c"', "$x_1$", "*/ x", "größe", "=1+1", "-1", "_id", r"$\nope$ &amp;"]


@pytest.fixture(scope="session")
def xor_run():
    net = nl.Network([2, 2, 1], init=nl.Normal(0.3), seed=1)
    run = net.train(*nl.datasets.xor(), nl.GradientDescent(1.0), epochs=5000, margin=0.05, snapshots=4)
    assert run.solved
    return run


@pytest.fixture
def readable(monkeypatch):
    """Draws a figure, checks that no text overlaps another or leaves the page, and returns the texts."""
    drawn, original = {}, Text.draw

    def record(text, renderer):
        original(text, renderer)
        if text.get_visible() and text.get_text().strip():
            extent = Text.get_window_extent if isinstance(text, Annotation) else type(text).get_window_extent
            drawn[id(text)] = text.get_text(), extent(text, renderer)

    monkeypatch.setattr(Text, "draw", record)

    def check(figure):
        drawn.clear()
        figure.canvas.draw()
        for (first, one), (second, other) in itertools.combinations(drawn.values(), 2):
            assert not one.padded(-0.5).overlaps(other.padded(-0.5)), f"{first!r} overlaps {second!r}"
        page = figure.bbox.padded(1)
        for text, box in drawn.values():
            assert all(page.contains(*corner) for corner in box.corners()), f"{text!r} is cut off"
        return [text for text, _ in drawn.values()]

    return check
