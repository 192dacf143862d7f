"""Regenerates every picture in docs/pictures, and the results of the notebooks: python docs/make_pictures.py"""

import io
import runpy
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

import netling as nl
from netling import demos, plots
from netling.plots import canvas

FOLDER = Path(__file__).with_name("pictures")
EXAMPLES = Path(__file__).parent.with_name("examples")
FROM_DEMOS = {
    "xor": [".gif", "-hidden.png", "-outputs.png", "-seeds.png", "-one-unit.png"],
    "symmetry": ["-graph.png", "-error.png", "-compare.png"],
    "colors": ["-plane.png"],
    "spirals": ["-surface.png"],
    "family-trees": ["-codes.png"],
    "digits": ["-confusion.png"],
}


def keep(picture: Figure | bytes | str, path: Path) -> None:
    """Figures are stored with a palette, at about a third of the size."""
    if isinstance(picture, Figure):
        picture.set_dpi(100)
        stream = io.BytesIO()
        with Image.open(io.BytesIO(canvas.render(picture, "png"))) as full:
            full.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(stream, "PNG", optimize=True)
        picture = stream.getvalue()
    plots.save(picture, path)
    print(f"{path.name}: {len(picture) / 1000:.0f} kB")


def refresh_notebooks() -> None:
    notebooks = runpy.run_path(str(EXAMPLES / "notebooks.py"))
    for page in notebooks["PAGES"]:
        results = notebooks["run"](page)
        plots.save(results.text, page)
        for link, figure in results.pictures.items():
            keep(figure, EXAMPLES / link)


def main() -> None:
    refresh_notebooks()
    FOLDER.mkdir(exist_ok=True)
    for name, endings in FROM_DEMOS.items():
        pictures = dict(demos.run(name, demos.Options(compare=name == "symmetry")).pictures())
        for ending in endings:
            keep(pictures[ending], FOLDER / (name + ending))
    net = nl.Network([2, 2, 1], seed=0)
    net.parameters = [1, -2, 0.5, 1, 0, 1, 2, -1, -0.5]  # the worked example of how-it-works.md
    keep(plots.graph(net, [1, 0]), FOLDER / "one-pass.png")


if __name__ == "__main__":
    main()
