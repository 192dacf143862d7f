"""The built-in data sets, each with the settings that the page starts it with."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from netling import datasets
from netling.datasets import Dataset


@dataclass(frozen=True)
class BuiltInTask:
    title: str
    about: str
    make: Callable[[float], Dataset]  # from the amount of noise
    suggested: Mapping[str, str] = field(default_factory=dict)
    classes: int = 2  # 0 for regression
    frequency: int = 3  # of the sine features, so that they bend within the data's range
    bits: bool = False


def _blurred(data: Dataset, noise: float, copies: int) -> Dataset:
    """Patterns of bits as they are, or with noise, a cloud around each."""
    if not noise:
        return data
    X, y = (np.tile(array, (copies, 1)) for array in data)
    return np.random.default_rng(0).normal(X, noise).astype(np.float32), y


TASKS = {
    "xor": BuiltInTask(
        "XOR",
        "Is exactly one of two bits on? No straight line separates the answers.",
        lambda noise: _blurred(datasets.xor(), noise, 50),
        {"noise": "0", "speed": "10"},
        bits=True,
    ),
    "circles": BuiltInTask(
        "Circles",
        "One ring inside another. The net must close a boundary, or be given squares.",
        lambda noise: datasets.circles(noise=noise),
        {"noise": "0.06", "layers": "5", "speed": "100"},
    ),
    "moons": BuiltInTask(
        "Moons",
        "Two half circles that hook into each other.",
        lambda noise: datasets.moons(noise=noise),
        {"noise": "0.1", "layers": "5", "speed": "100"},
    ),
    "blobs": BuiltInTask(
        "Blobs",
        "Four classes, with an output for each.",
        lambda noise: datasets.blobs(200, classes=4, noise=noise),
        {"noise": "0.2", "speed": "10"},
        classes=4,
    ),
    "spirals": BuiltInTask(
        "Spirals",
        "Two arms wound three times around each other: hard for a small net.",
        lambda noise: datasets.spirals(400, noise=noise),
        {"noise": "0", "layers": "16,16", "activation": "silu", "decay": "0.1", "speed": "300"},
        frequency=1,
    ),
    "curve": BuiltInTask(
        "Curve",
        "Regression: fit one period of a sine from scattered points.",
        lambda noise: datasets.sine(noise=noise),
        {"noise": "0.1", "layers": "8"},
        classes=0,
        frequency=1,
    ),
    "symmetry": BuiltInTask(
        "Symmetry",
        "Do six bits read the same backwards? With luck, two hidden units are enough.",
        lambda noise: _blurred(datasets.symmetry(6), noise, 4),
        {"noise": "0", "test": "0", "activation": "logistic", "speed": "300"},
        bits=True,
    ),
}
