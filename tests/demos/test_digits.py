import gzip
import struct
import sys

import numpy as np
import pytest

import netling as nl
from netling import demos
from netling.demos import Options, digits

IMAGES, LABELS = "train-images-idx3-ubyte", "train-labels-idx1-ubyte"


def idx(array):
    return bytes([0, 0, 8, array.ndim]) + struct.pack(f">{array.ndim}I", *array.shape) + array.astype("u1").tobytes()


def stripes(count, seed):
    """Noisy 4 × 6 images with one bright row, labelled 3, 5 or 7."""
    rows = np.arange(count) % 3
    pixels = np.random.default_rng(seed).integers(0, 60, (count, 4, 6))
    pixels[np.arange(count), rows] = 255
    return pixels, 3 + 2 * rows


@pytest.fixture
def folder(tmp_path):
    for name, array in zip((IMAGES, LABELS), stripes(60, 0), strict=True):
        (tmp_path / name).write_bytes(idx(array))
    for name, array in zip(("t10k-images.idx3-ubyte.gz", "t10k-labels.idx1-ubyte.gz"), stripes(12, 1), strict=True):
        (tmp_path / name).write_bytes(gzip.compress(idx(array)))
    return tmp_path


def test_idx_files_are_read_plain_or_gzipped(folder):
    found = digits.from_folder(folder)
    assert (found.shape, found.classes) == ((4, 6), ("3", "5", "7"))
    np.testing.assert_allclose(found.test[0] * 255, stripes(12, 1)[0].reshape(12, 24), atol=1e-4)
    np.testing.assert_array_equal(found.training[1], np.arange(60) % 3)


def test_a_lone_set_is_split(folder):
    for path in folder.glob("t10k*"):
        path.unlink()
    found = digits.from_folder(folder)
    assert (len(found.training[0]), len(found.test[0])) == (48, 12)
    assert len(np.unique(np.vstack([found.training[0], found.test[0]]), axis=0)) == 60


def test_the_hidden_twins_that_macos_leaves_are_passed_over(folder):
    for path in list(folder.iterdir()):
        (folder / f"._{path.name}").write_bytes(b"\0\x05\x16\x07" + bytes(60))
    assert len(digits.from_folder(folder).training[0]) == 60


def test_the_test_set_plays_no_part_in_training(folder):
    options = Options(data=folder, epochs=200)
    transcript = demos.run("digits", options)
    assert (transcript.facts["correct"], transcript.facts["sizes"]) == (12, [24, 16, 16, 3])
    (folder / "t10k-labels.idx1-ubyte.gz").write_bytes(idx(np.full(12, 3)))
    (folder / "t10k-images.idx3-ubyte.gz").write_bytes(idx(stripes(12, 2)[0]))
    again = demos.run("digits", options)
    np.testing.assert_array_equal(again.trial.net.parameters, transcript.trial.net.parameters)
    assert again.facts["correct"] == 4
    assert "3 read as 5 (4)" in " ".join(again.text.split())
    assert len(dict(again.pictures())["-mistakes.png"].axes[0].images) == 8


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (IMAGES, b"", "not an IDX file of images"),
        (IMAGES, b"<html>Not found, sorry</html>", "not an IDX file of images"),
        (IMAGES, idx(np.zeros((60, 4, 6)))[:-1], "1,440 values but holds only 1,439"),
        (IMAGES, idx(np.zeros((60, 4, 6))) + b"x", "holds more"),
        (IMAGES, gzip.compress(idx(np.zeros((60, 4, 6))), mtime=0)[:-12], "Cannot read"),
        (IMAGES, b"\0\0\x08\x03" + b"\xff" * 12, "the demo takes 1 to"),
        (IMAGES, idx(np.zeros((60, 5, 5))), "differ in size"),
        (LABELS, idx(np.zeros(59)), "60 images but .* 59 labels"),
        (LABELS, idx(np.zeros(60)), "two classes"),
        (LABELS, None, "no file of labels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_refused(folder, name, content, message):
    (folder / name).unlink()
    if content is not None:
        (folder / name).write_bytes(content)
    with pytest.raises(nl.NetlingError, match=message):
        digits.from_folder(folder)


def test_a_missing_or_empty_folder_is_refused(tmp_path):
    for place, message in ((tmp_path, "no IDX files"), (tmp_path / "gone", "Cannot read the folder")):
        with pytest.raises(nl.NetlingError, match=message):
            digits.from_folder(place)


def test_the_bundled_digits():
    pytest.importorskip("sklearn")
    assert demos.run("digits").facts["accuracy"] > 0.94


def test_without_scikit_learn_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.datasets", None)
    with pytest.raises(nl.NetlingError, match=r"netling\[sklearn\]"):
        demos.run("digits")
