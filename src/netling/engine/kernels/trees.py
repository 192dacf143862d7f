"""Growing one shallow regression tree on binned columns. Its branches show where units should start."""

from netling.engine.simd.compiling import routine
from netling.engine.simd.pointers import Bytes, Doubles, Floats, Ints
from netling.engine.simd.primitives import inline
from netling.engine.simd.records import Record

NO_SPLIT = -1
TINY = 1e-4  # a side with less weight than this is empty but for rounding


class Growth(Record):
    """The table, and memory to grow trees on it. Nodes are numbered from 1, and node n has the children 2n, 2n + 1."""

    rows: int
    columns: int
    outputs: int
    bins: Bytes  # (rows, columns)
    sizes: Ints  # each column's number of bins
    unordered: Ints  # 1 where a split takes one bin to the right, 0 where it takes all the bins above that one
    depth: int
    decay: float
    histograms: Floats  # for each node of a level and each bin of the chosen columns: Σ residual, Σ curvature
    starts: Ints  # where each chosen column's bins start in a node's histogram, and where the last ends
    nodes: Ints  # where each row has got to


class Sample(Record):
    """What one tree is grown on."""

    residuals: Floats  # (rows, outputs): −∂E/∂z, and 0 in the rows that are held out
    curvatures: Floats  # likewise ∂²E/∂z²
    output: int  # the one that chooses the splits
    row_count: int
    rows: Ints
    column_count: int
    columns: Ints


@inline
def _fill_histograms(table: Growth, sample: Sample, width: int) -> None:
    histograms, starts, columns = table.histograms, table.starts, sample.columns
    size = starts[sample.column_count]
    for at in range(2 * width * size):
        histograms[at] = 0
    for place in range(sample.row_count):
        row = sample.rows[place]
        own, bins = histograms + 2 * (table.nodes[row] - width) * size, table.bins + row * table.columns
        cell = row * table.outputs + sample.output
        residual, curvature = sample.residuals[cell], sample.curvatures[cell]
        for chosen in range(sample.column_count):
            pair = own + 2 * (starts[chosen] + bins[columns[chosen]])
            first, second = pair[0] + residual, pair[1] + curvature
            pair[0], pair[1] = first, second


@inline
def _best_split(table: Growth, sample: Sample, histogram: Floats) -> tuple[int, int]:
    """The column and bin at which a Newton step on each side lowers the error most."""
    residual = curvature = 0.0
    for at in range(table.starts[1]):
        residual += float(histogram[2 * at])
        curvature += float(histogram[2 * at + 1])
    best = (1 + TINY) * residual**2 / (curvature + table.decay)
    best_column = best_bin = NO_SPLIT
    for chosen in range(sample.column_count):
        column, pairs = sample.columns[chosen], histogram + 2 * table.starts[chosen]
        kept = 1.0 - table.unordered[column]
        side_residual = side_curvature = 0.0
        for at in range(table.sizes[column] - 1):
            side_residual = kept * side_residual + float(pairs[2 * at])
            side_curvature = kept * side_curvature + float(pairs[2 * at + 1])
            one, other = side_curvature + table.decay, curvature - side_curvature + table.decay
            score = side_residual**2 * other + (residual - side_residual) ** 2 * one
            if score > best * one * other and TINY * curvature < side_curvature < (1 - TINY) * curvature:
                best, best_column, best_bin = score / (one * other), column, at
    return best_column, best_bin


@routine()
def grow(table: Growth, sample: Sample, splits: Ints, totals: Doubles) -> None:
    """Fill `splits`, (nodes, 2), with columns and bins, and add each leaf's residuals and curvatures to `totals`.

    A node that does not split passes its rows to the left.
    """
    for chosen in range(sample.column_count):
        table.starts[chosen + 1] = table.starts[chosen] + table.sizes[sample.columns[chosen]]
    nodes, outputs = table.nodes, table.outputs
    for row in range(table.rows):
        nodes[row] = 1
    for level in range(table.depth):
        width = 1 << level
        _fill_histograms(table, sample, width)
        for node in range(width, 2 * width):
            histogram = table.histograms + 2 * (node - width) * table.starts[sample.column_count]
            splits[2 * node], splits[2 * node + 1] = _best_split(table, sample, histogram)
        for row in range(table.rows):
            node = nodes[row]
            column, split_bin = splits[2 * node], splits[2 * node + 1]
            right = False
            if column != NO_SPLIT:
                own_bin = table.bins[row * table.columns + column]
                right = (own_bin == split_bin) if table.unordered[column] else (own_bin > split_bin)
            nodes[row] = 2 * node + right
    for row in range(table.rows):
        nodes[row] -= 1 << table.depth
        own = totals + 2 * nodes[row] * outputs
        for output in range(outputs):
            own[2 * output] += float(sample.residuals[row * outputs + output])
            own[2 * output + 1] += float(sample.curvatures[row * outputs + output])
