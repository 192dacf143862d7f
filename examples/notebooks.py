"""Makes a Jupyter notebook beside each numbered page here: python examples/notebooks.py

The pages are the source, as Markdown diffs well and can be read anywhere. Each `python` block is a cell. A `text` block
and a picture right after it are what the cell gave, and `make pictures` brings them up to date.
"""

import ast
import contextlib
import io
import json
import re
from pathlib import Path
from typing import NamedTuple

PAGES = sorted(Path(__file__).parent.glob("[0-9]-*.md"))
CELL = re.compile(
    r"^```python\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n.*?^```\n)?"
    r"(?P<picture>\n!\[[^\n]*\]\((?P<link>[^\n]*)\)\n)?",
    re.MULTILINE | re.DOTALL,
)


def as_notebook(page: Path) -> dict:
    """The page's prose and code, without its results."""
    text, cells = page.read_text("utf-8"), []

    def add(kind: str, source: str, **fields: object) -> None:
        if source.strip():
            cells.append({"id": str(len(cells)), "cell_type": kind, "metadata": {}, "source": source.strip(), **fields})

    end = 0
    for cell in CELL.finditer(text):
        add("markdown", text[end : cell.start()])
        add("code", cell["code"], outputs=[], execution_count=None)
        end = cell.end()
    add("markdown", text[end:])
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}


class Results(NamedTuple):
    text: str  # the page, with what its cells printed this time
    pictures: dict  # the figures, by their links
    names: dict  # the variables at the end


def run(page: Path) -> Results:
    """Run the cells in order. As in Jupyter, each shows the value of its last line."""
    pictures, names = {}, {}

    def with_results(cell: re.Match) -> str:
        module = ast.parse(cell["code"])
        last = module.body.pop().value if isinstance(module.body[-1], ast.Expr) else None
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(compile(module, page.name, "exec"), names)
            value = eval(compile(ast.Expression(last), page.name, "eval"), names) if last else None
            if cell["link"]:
                pictures[cell["link"]] = value
            elif value is not None:
                print(value)
        output = f"\n```text\n{printed.getvalue()}```\n" if printed.getvalue() else ""
        return f"```python\n{cell['code']}```\n{output}{cell['picture'] or ''}"

    return Results(CELL.sub(with_results, page.read_text("utf-8")), pictures, names)


def main() -> None:
    for page in PAGES:
        path = page.with_suffix(".ipynb")
        if path.exists():
            print(f"Kept {path}, which may hold your work. Delete it for a fresh one.")
        else:
            path.write_text(json.dumps(as_notebook(page), indent=1), "utf-8")
            print(f"Wrote {path}")


if __name__ == "__main__":
    main()
