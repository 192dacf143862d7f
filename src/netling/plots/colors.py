"""The one look of every picture. The colors stay apart under the common kinds of color blindness."""

import colorsys
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import LinearSegmentedColormap, LogNorm, Normalize, to_hex, to_rgb
from matplotlib.typing import ColorType
from numpy.typing import NDArray

INK, MUTED, FAINT = "#222222", "#666666", "#dddddd"
POSITIVE, NEGATIVE = "#0072b2", "#d55e00"  # Okabe and Ito's blue and vermilion

LEVELS = colormaps["viridis"]  # outputs, from purple 0 to yellow 1
PURPLE, YELLOW = to_hex(LEVELS(0.0)), to_hex(LEVELS(1.0))
SIGNED = LinearSegmentedColormap.from_list("signed", ["#8f3a00", NEGATIVE, "#f7f7f7", POSITIVE, "#003f66"], N=255)
COUNTS = LinearSegmentedColormap.from_list("counts", ["#ffffff", POSITIVE, "#003f66"])

# Okabe and Ito's colors, then some of Paul Tol's.
SERIES = (
    *(POSITIVE, NEGATIVE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#882255", "#999933", "#555555", "#eedd88", "#aa4499"),
)
MARKERS = "os^DvP<X>ph"  # a second cue, as no dozen colors are distinct to everyone


def series_colors(count: int) -> list[str]:
    """So many different colors. Past the fixed ones, hues follow the golden angle."""
    extra = (colorsys.hls_to_rgb(0.381966 * n % 1, 0.3 + 0.35 * (0.7549 * n % 1), 0.75) for n in range(count))
    return [*SERIES, *map(to_hex, extra)][:count]


def class_colors(count: int) -> list[str]:
    """Purple and yellow for two classes, and a color each for more."""
    return [PURPLE, YELLOW] if count == 2 else series_colors(count)


def spanning(values: NDArray[Any], may_be_log: bool = True) -> Normalize:
    """A color scale for finite values. It is logarithmic if none is negative and they span over a factor of 30."""
    positive = values[values > 0]
    if may_be_log and len(positive) and values.min() >= 0 and positive.max() > 30 * positive.min():
        return LogNorm(positive.min(), positive.max())
    low, high = (float(values.min()), float(values.max())) if len(values) else (0, 1)
    return Normalize(low, high if high > low else low + (abs(low) or 1))


def sign_color(value: float) -> str:
    return NEGATIVE if value < 0 else POSITIVE


def tint(color: ColorType, strength: float) -> str:
    """From white at strength 0 to the full color at 1."""
    return to_hex(tuple(1 - strength * (1 - np.array(to_rgb(color)))))


def ink_on(color: ColorType) -> str:
    """The text color that can be read on this background."""
    return INK if np.dot(to_rgb(color), (0.299, 0.587, 0.114)) > 0.53 else "#ffffff"
