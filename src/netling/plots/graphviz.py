"""The net as Graphviz DOT text. Writing it needs no Graphviz."""

import numpy as np

from netling.core.model import Model
from netling.errors import NetlingError
from netling.plots.colors import INK, sign_color, tint
from netling.plots.view import first_net
from netling.plots.words import Names, named, short

MOST_WEIGHTS = 20_000
MOST_LABELS = 100


def dot(net: Model, *, inputs: Names = None, outputs: Names = None) -> str:
    """The graph for `dot -Tsvg`. Unit u of layer l is the node `n<l>_<u>`, both counted from 0.

    Weights are written on the edges if there are at most 100, and are always each edge's tooltip.
    Of more, those that are exactly 0 are left out.
    """
    state, inputs, outputs = first_net(net, inputs, outputs)
    architecture, sizes = state.architecture, state.architecture.sizes
    matrices, all_biases = architecture.split(state.parameters)
    labelled = sum(matrix.size for matrix in matrices) <= MOST_LABELS
    count = sum(np.count_nonzero(matrix) for matrix in matrices)
    if count > MOST_WEIGHTS:
        raise NetlingError(f"{count:,} edges are too many for Graphviz. Draw this net's weights as a picture instead.")
    largest = max(float(np.abs(matrix).max()) for matrix in matrices) or 1.0
    lines = [
        "graph [rankdir=LR, ranksep=1.3, nodesep=0.2, splines=true]",
        f'node [fontname=Helvetica, shape=circle, style=filled, fillcolor=white, color="{INK}", width=0.65]',
        "edge [fontname=Helvetica, fontsize=11, arrowhead=none]",
    ]
    for unit, name in enumerate(named("inputs", inputs, sizes[0], "x")):
        lines.append(f"n0_{unit} [shape=box, label={_quoted(name)}]")
    for layer, (weights, biases) in enumerate(zip(matrices, all_biases, strict=True), 1):
        for unit, bias in enumerate(biases):
            fill = tint(sign_color(bias), 0.2)
            lines.append(f'n{layer}_{unit} [label="{short(bias)}", tooltip="{bias!s}", fillcolor="{fill}"]')
        if not architecture.bias:
            lines += [f'n{layer}_{unit} [label=""]' for unit in range(sizes[layer])]
        below = architecture.layers[layer - 1].sources
        sources = [f"n{source}_{unit}" for source in below for unit in range(sizes[source])]
        for row, unit in np.argwhere(labelled | (weights != 0)):
            weight = weights[row, unit]
            color, width = sign_color(weight), 0.5 + 4 * abs(weight) / largest
            label = f'label="{short(weight)}", fontcolor="{color}", ' if labelled else ""
            style = f'{label}tooltip="{weight!s}", color="{color}", penwidth={width:.2f}'
            lines.append(f"{sources[row]} -> n{layer}_{unit} [{style}]")
    for unit, name in enumerate(named("outputs", outputs, sizes[-1], "y")):
        lines.append(f"out{unit} [shape=plaintext, label={_quoted(name)}]")
        lines.append(f"n{len(sizes) - 1}_{unit} -> out{unit} [arrowhead=normal]")
    for layer, units in enumerate(sizes):  # left to itself, Graphviz shuffles a layer's units
        lines.append(f"{{rank=same; edge [style=invis]; {' -> '.join(f'n{layer}_{unit}' for unit in range(units))}}}")
    return "digraph net {\n" + "".join(f"    {line};\n" for line in lines) + "}\n"


def _quoted(text: str) -> str:
    """Graphviz reads both backslash escapes and HTML entities in a label."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'
