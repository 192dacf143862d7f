"""Character recognition, on IDX files or scikit-learn's digits. The test images play no part in training."""

import gzip
import math
import re
import struct
import zlib
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import netling as nl
from netling.core.architecture import Array
from netling.core.plan import Plan
from netling.core.words import counted, listed
from netling.demos import Options
from netling.demos.procedure import Procedure, Trial
from netling.demos.transcript import Pictures, Transcript
from netling.errors import NetlingError, missing_extra

PLAN = Plan(nl.Adam(0.003), 30, batch_size=256, weight_decay=0.1, schedule=nl.Decay(warmup=0.05))
LEAST_UPDATES = 3000  # a small set needs more epochs for as much learning
MOST_BYTES = 2**30
FASHION = ("T-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "boot")
_FASHION_START = (9, 2, 1, 1, 6, 1, 4, 6, 5, 7)  # its first test labels; the files' names are those of MNIST
_EXPECTED = "Give --data a folder with files such as train-images-idx3-ubyte.gz and train-labels-idx1-ubyte.gz."
_MIXED = "Keep one data set in a folder."

Bytes = NDArray[np.uint8]
Labelled = tuple[Array, NDArray[np.intp]]


@dataclass(frozen=True, eq=False)
class Images:
    source: str
    shape: tuple[int, int]
    classes: tuple[str, ...]
    training: Labelled  # rows of pixels from 0 to 1, and class numbers
    test: Labelled


def bundled() -> Images:
    try:
        from sklearn.datasets import load_digits
    except ImportError:
        raise NetlingError(missing_extra("Without --data, this demo uses scikit-learn's digits", "sklearn")) from None
    digits = load_digits()
    return _images("scikit-learn's digits", *_split(digits.images.astype(np.uint8), digits.target))


def from_folder(folder: Path) -> Images:
    """With only a training set or only a test set in the folder, a fifth of it is set aside for testing."""
    try:
        # macOS leaves a hidden ._ twin of each file in archives and on other disks.
        files = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    except OSError as error:
        raise NetlingError(f"Cannot read the folder {folder}: {error.strerror}. {_EXPECTED}") from None
    sets = [found for part in ("train", "t10k|test") if (found := _read_set(files, part))]
    if not sets:
        raise NetlingError(f"{folder} holds no IDX files. {_EXPECTED}")
    if len(sets) == 1:
        return _images(f"{folder} (its only set, split 4 to 1)", *_split(*sets[0]), fashion=_is_fashion(sets[0][1]))
    if sets[0][0].shape[1:] != sets[1][0].shape[1:]:
        raise NetlingError(f"The training and test images in {folder} differ in size. {_MIXED}")
    return _images(str(folder), sets[0], sets[1], fashion=_is_fashion(sets[1][1]))


def read_idx(path: Path, dimensions: int) -> Bytes:
    """An array of bytes in the IDX format, gzipped or not."""
    remedy = "Download it again."
    try:
        with path.open("rb") as raw, gzip.open(raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw as stream:
            header = stream.read(4 + 4 * dimensions)
            if len(header) < 4 + 4 * dimensions or header[:4] != bytes([0, 0, 8, dimensions]):
                kind = "images" if dimensions == 3 else "labels"
                raise NetlingError(f"{path} is not an IDX file of {kind} with one byte for each value. {remedy}")
            shape = struct.unpack(f">{dimensions}I", header[4:])
            size = math.prod(shape)
            if not 0 < size <= MOST_BYTES:
                raise NetlingError(f"{path} declares {size:,} values; the demo takes 1 to {MOST_BYTES:,}. {remedy}")
            body = stream.read(size + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise NetlingError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}. {remedy}") from None
    if len(body) != size:
        found = f"only {len(body):,}" if len(body) < size else "more"
        raise NetlingError(f"{path} declares {size:,} values but holds {found}. {remedy}")
    return np.frombuffer(body, np.uint8).reshape(shape)


def _read_set(files: list[Path], part: str) -> tuple[Bytes, Bytes] | None:
    def find(kind: str) -> Path | None:
        return next((path for path in files if re.search(rf"({part})[-_.]{kind}[-_.]idx", path.name.lower())), None)

    images, labels = find("images"), find("labels")
    if not images and not labels:
        return None
    if not images or not labels:
        raise NetlingError(
            f"{images or labels} has no file of {'labels' if images else 'images'} beside it. {_EXPECTED}"
        )
    pixels, numbers = read_idx(images, 3), read_idx(labels, 1)
    if len(pixels) != len(numbers):
        raise NetlingError(
            f"{images} has {len(pixels):,} images but {labels.name} has {len(numbers):,} labels. {_MIXED}"
        )
    return pixels, numbers


def _is_fashion(labels: Bytes) -> bool:
    return tuple(labels[: len(_FASHION_START)]) == _FASHION_START and labels.max() == len(FASHION) - 1


def _split(pixels: Bytes, labels: Bytes) -> tuple[tuple[Bytes, Bytes], tuple[Bytes, Bytes]]:
    """The same split for every seed, so that the test images never take part in training."""
    test, training = np.split(np.random.default_rng(0).permutation(len(labels)), [len(labels) // 5])
    return (pixels[training], labels[training]), (pixels[test], labels[test])


def _images(source: str, training: tuple[Bytes, Bytes], test: tuple[Bytes, Bytes], fashion: bool = False) -> Images:
    kinds = np.union1d(training[1], test[1])
    if not len(test[1]) or len(np.unique(training[1])) < 2:
        raise NetlingError(f"{source} has too little to learn from. It needs at least five images, of two classes.")
    scale = np.float32(1 / max(float(training[0].max()), 1))
    sets = [
        (pixels.reshape(len(pixels), -1) * scale, np.searchsorted(kinds, labels)) for pixels, labels in (training, test)
    ]
    names = FASHION if fashion and len(kinds) == len(FASHION) else tuple(map(str, kinds))
    return Images(source, training[0].shape[1:], names, *sets)


def run(options: Options) -> Transcript:
    found = bundled() if options.data is None else from_folder(options.data)
    X, labels = found.training
    test, truth = found.test
    one_hot = np.eye(len(found.classes), dtype=np.float32)
    data = X, one_hot[labels]
    plan = replace(PLAN, epochs=max(PLAN.epochs, LEAST_UPDATES * PLAN.epochs // PLAN.steps(len(X))))
    procedure = Procedure((16, 16), plan, "relu", "softmax", "cross_entropy").with_options(options)
    procedure.refuse_auto("it aims to get every training case right")
    net = procedure.network(data, options.seed)
    history = procedure.train(net, data, reduction="mean", progress=True)
    outputs = net.predict(test)
    guess = outputs.argmax(axis=1)
    wrong = np.flatnonzero(guess != truth).tolist()
    tested = Trial(procedure, history, options.seed, (test, one_hot[truth]), outputs, wrong, net.error(*data))
    accuracy = tested.correct / len(test)
    learned = float(np.mean(net.predict(X).argmax(axis=1) == labels))
    transcript = Transcript(
        tested,
        f"What does an image show? From {found.source} come {len(X):,} images of {found.shape[0]} × {found.shape[1]} "
        f"pixels to learn from, and {len(test):,} others for one test at the end.",
    )
    transcript.facts |= {"accuracy": accuracy, "training_accuracy": learned, "training_cases": len(X)}
    transcript.say(
        f"After {counted(history.epochs, 'epoch')} it gets {tested.score} test images right: {accuracy:.1%}.",
        f"On the training images it gets {learned:.1%}.",
        history.advice,
    )
    mistakes = Counter(sorted(zip(truth[wrong], guess[wrong], strict=True))).most_common(3)
    if mistakes:
        pairs = [f"{found.classes[true]} read as {found.classes[read]} ({n:,})" for (true, read), n in mistakes]
        transcript.say(f"Its commonest mistakes: {listed(pairs, last=' and ')}.")
    transcript.pictures = lambda: _pictures(history, found)
    return transcript


def _pictures(history: nl.Run, found: Images) -> Pictures:
    net = history.network
    yield "-tiles.png", nl.plots.tiles(net, found.shape)
    yield "-weights.png", nl.plots.weights(net, outputs=found.classes, image=found.shape)
    yield "-confusion.png", nl.plots.confusion(net, *found.test, classes=found.classes)
    yield "-mistakes.png", nl.plots.mistakes(net, *found.test, image=found.shape, classes=found.classes)
    yield "-error.png", nl.plots.errors(history)
