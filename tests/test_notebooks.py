"""The notebooks run, and what their prose says of the results holds.

Shares of solved nets, superposition and grokking are compared with independent runs in JAX. Those had other random
numbers, so a tolerance is about two and a half standard errors of the difference.
"""

import json
import re
import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"
NOTEBOOKS = SimpleNamespace(**runpy.run_path(str(EXAMPLES / "notebooks.py")))


def words(text):
    return re.findall(r"[^\W\d]{2,}", text)


@pytest.fixture
def run():
    """Gives a notebook's variables, once its recorded results have been found to differ only in their numbers."""

    def run(number):
        page = NOTEBOOKS.PAGES[number - 1]
        results = NOTEBOOKS.run(page)
        assert words(results.text) == words(page.read_text("utf-8")), "Renew the results with make pictures."
        assert results.pictures
        for figure in results.pictures.values():
            assert figure._repr_png_().startswith(b"\x89PNG")
        return SimpleNamespace(**results.names)

    return run


def test_backpropagation(run):
    n = run(1)
    assert (n.mistakes["AND"][-1], n.mistakes["XOR"][-1]) == (0, 2)
    assert n.gap < 1e-8 * np.abs(n.measured).max()
    assert n.errors[:300] == pytest.approx([0.5] * 300, abs=0.01)
    assert n.errors[-1] < 0.01
    np.testing.assert_allclose(n.run.network.parameters, n.net.parameters, rtol=1e-6)

    def first_to_last(net):
        layers = net.split(net.gradient(n.X, n.xor)[1])[0]
        return np.sqrt(np.mean(layers[0] ** 2) / np.mean(layers[-1] ** 2))

    assert first_to_last(n.deep["logistic"]) < 1e-5
    assert min(first_to_last(n.deep["tanh"]), first_to_last(n.deep["relu"])) > 0.1
    assert np.abs(n.bump.predict(n.X) - n.xor).max() < 0.1
    assert n.off["absolute"] < n.off["squared"] / 5
    descent, sign = n.runs.summary()
    assert sign.median_epochs < descent.median_epochs / 5
    assert sign.share < descent.share / 2


def test_the_experiments_of_1986(run):
    n = run(2)
    (symmetry,) = n.symmetry.summary()
    assert symmetry.share == pytest.approx(0.63, abs=0.07)
    assert symmetry.median_epochs == pytest.approx(1425, rel=0.2)
    assert n.sizes / n.sizes[0] == pytest.approx([1, 2, 4], rel=0.05)
    np.testing.assert_allclose(n.mirror.weights[0], -n.mirror.weights[0][::-1], rtol=0.05)
    assert n.xor.solved.mean() == pytest.approx(0.97, abs=0.04)
    descent, adam = n.letters.summary()
    assert descent.share == pytest.approx(1 / 3, abs=0.17)
    assert adam.share > 0.9
    assert np.take_along_axis(n.right, n.taught, axis=1).mean() > 0.98
    assert 0.25 <= np.take_along_axis(n.right, n.asked, axis=1).mean() <= 0.75
    assert min(n.match[trait].max() for trait in ("nationality", "generation", "branch")) > 0.5


def test_which_rates_work(run):
    n = run(3)
    *slower, fastest = n.few.summary()
    assert slower[0].median_loss > slower[1].median_loss > slower[2].median_loss
    assert fastest.diverged > 100
    assert len(n.whole) == len(n.close) == 65_536
    corners = n.whole.outcomes.reshape(256, 256)  # a row for each rate of the output layer
    assert corners[0, 0] == corners[0, -1] == "out of epochs"
    assert set(corners[-1]) == {"diverged"}
    assert n.typical[1] > n.edge > n.found
    assert n.found == pytest.approx(n.predicted, abs=0.003)
    outcomes = n.close.outcomes.reshape(256, 256)
    crossings = np.sum((outcomes[:, :-1] == "solved") & (outcomes[:, 1:] == "diverged"))
    assert crossings > 2 * 256  # a smooth border would cross a row once


def test_superposition(run):
    n = run(4)
    kept = {sparsity: (lengths > 0.5).sum(axis=1) for sparsity, lengths in n.lengths.items()}
    assert np.sum(kept[0.9] == 5) == pytest.approx(30, abs=5)
    assert n.lengths[0.9].mean() == pytest.approx(1.08, abs=0.04)
    assert np.sum(kept[0.7] == 4) == pytest.approx(26, abs=5)
    assert np.median(np.sum(n.lengths[0] ** 2, axis=1)) == pytest.approx(2, abs=0.1)
    for name, corners in {"S = 0.7": 4, "S = 0.9": 5}.items():
        arrows = n.best[name].weights[0]
        angles = np.sort(np.arctan2(*arrows[np.linalg.norm(arrows, axis=1) > 0.5].T))
        assert np.diff(angles) == pytest.approx([2 * np.pi / corners] * (corners - 1), abs=0.15)
    assert np.diag(n.alone) == pytest.approx(1, abs=0.1)
    assert (np.sum((n.alone > 0) & (n.alone < 0.3), axis=1) == 2).all()
    assert (n.pentagon.biases[1] < 0).all()
    assert n.together[[0, n.opposite]].max() < 0.2
    assert n.together.max() > 0.4


def test_grokking(run):
    n = run(5)
    assert n.learned == pytest.approx(54, abs=12)
    assert n.test[n.learned] < 1 / 31
    assert n.grokked == pytest.approx(327, abs=90)
    assert n.purity[n.learned] < 0.3 < 0.55 < n.purity[600]
    none, some, much = np.median(n.decays.test_curves.reshape(3, 4, -1), axis=1)
    assert none.max() > none[0] > none[-1] > 2 * some[-1] > 4 * much[-1]


def test_jupyter_gets_all_code_and_prose_and_no_old_results(python, tmp_path):
    folder = shutil.copytree(EXAMPLES, tmp_path / "examples", ignore=shutil.ignore_patterns("*.ipynb"))
    mine = folder / "5-grokking.ipynb"
    mine.write_text("my work")
    python("import runpy, sys; runpy.run_path(sys.argv[1], run_name='__main__')", folder / "notebooks.py")
    assert mine.read_text() == "my work"
    assert len(list(folder.glob("*.ipynb"))) == 5
    for page in NOTEBOOKS.PAGES[:4]:
        text = page.read_text("utf-8")
        cells = json.loads((folder / page.with_suffix(".ipynb").name).read_text("utf-8"))["cells"]
        code = [cell["source"] for cell in cells if cell["cell_type"] == "code"]
        prose = "\n".join(cell["source"] for cell in cells if cell["cell_type"] == "markdown")
        assert code == [block.split("\n```")[0] for block in text.split("```python\n")[1:]]
        assert "```" not in prose
        assert "![" not in prose
        assert prose.startswith(text.splitlines()[0])
        assert prose.endswith(text.splitlines()[-1])
