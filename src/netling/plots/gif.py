"""Frames to an animated GIF."""

import io
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from netling.errors import NetlingError
from netling.plots.colors import LEVELS

Frame = NDArray[np.uint8]  # (height, width, 3 or 4)

RAMP = 110  # colors set aside for surfaces, whose smooth slopes show banding first


def encode(frames: Sequence[Frame], milliseconds: list[int]) -> bytes:
    """A GIF that loops. Each frame is shown for its entry in `milliseconds`."""
    if not len(frames) or len({frame.shape for frame in frames}) > 1:
        raise NetlingError("An animation needs at least one frame, and all of the same size.")
    # One palette for all frames encodes several times faster, and keeps still parts from shimmering.
    palette = _palette([frames[place] for place in np.linspace(0, len(frames) - 1, 6).astype(int)])
    first, *rest = (_image(frame).quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    stream = io.BytesIO()
    first.save(stream, "GIF", save_all=True, append_images=rest, duration=milliseconds, loop=0, optimize=True)
    return stream.getvalue()


def _image(frame: Frame) -> Image.Image:
    return Image.fromarray(frame).convert("RGB")


def _palette(samples: Sequence[Frame]) -> Image.Image:
    pixels = np.concatenate([frame[::2, ::2, :3].reshape(-1, 3) for frame in samples])
    # White gets an entry without near neighbors, as Pillow's look-up is too coarse to tell them apart.
    colored = np.vstack([pixels[(pixels < 244).any(axis=1)], np.zeros((1, 3), np.uint8)])
    chosen = _image(colored[None]).quantize(255 - RAMP, Image.Quantize.MAXCOVERAGE)
    ramp = LEVELS(np.linspace(0, 1, RAMP), bytes=True)[:, :3]
    palette = Image.new("P", (1, 1))
    palette.putpalette([255, 255, 255, *ramp.ravel().tolist(), *(chosen.getpalette() or [])[: 3 * (255 - RAMP)]])
    return palette
