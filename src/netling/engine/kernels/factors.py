"""The gradient of a large net, shared out by units instead of by rows.

A layer's gradient is the product of two factors: its inputs and its deltas. Threads take small shards of a batch
through the net, and only hand over those. Then each multiplies them for the weights from its own units, over all rows,
and updates these while they are in its cache. No sum is divided between threads, so their number changes no bit.
"""

from netling.engine.kernels.products import multiply, strip_units
from netling.engine.kernels.updating import Updater, apply_rule
from netling.engine.kernels.workspace import VectorWorkspace
from netling.engine.simd.compiling import routine
from netling.engine.simd.cpu import LANES
from netling.engine.simd.pointers import Ints, Vectors, as_floats
from netling.engine.simd.records import Record
from netling.engine.simd.tiles import WIDEST, Product, Strided
from netling.engine.simd.transposing import transpose, transpose_strip

AT_ONCE = 48  # inputs whose weights get their gradient, and then their update


class LayerFactors(Record):
    first: int  # where its weights start among the parameters
    inputs: int  # with the unit that is always 1
    units: int
    below: Vectors  # for each input, a run of rows
    deltas: Vectors  # for each strip of units, row by row


class Factors(Record):
    layers: LayerFactors
    depth: int
    run: int  # vectors that hold one number for each row of a batch
    first_row: int  # the batch, as places of the epoch
    rows: int
    shares: int
    bounds: Ints  # where each share of the parameters starts, always with an input's first weight; then their end
    updating: bool  # false where the rule needs the whole gradient first


@routine(transpose)
def hand_over(factors: Factors, net: VectorWorkspace, first_row: int) -> None:
    """From a workspace that has just passed the blame back for the rows from this one on."""
    place, cases, run = first_row - factors.first_row, net.cases, factors.run
    for layer in range(1, net.depth + 1):
        own = factors.layers[layer - 1]
        out = own.below + place // LANES
        for source in range(net.layers[layer].first_source, layer):
            values = net.outputs(source)
            for unit in range(net.inputs(layer, source)):
                for case in range(cases):
                    out[case] = values[unit * cases + case]
                out = out + run
        unit = 0
        while unit < own.units:
            width, count = strip_units(own.units - unit, WIDEST)
            transpose_strip(net.deltas(layer) + unit * cases, cases, count, own.deltas + (unit * run + place * width))
            unit += count


@routine(multiply, apply_rule)
def finish_share(factors: Factors, updater: Updater, share: int) -> None:
    """Its gradient and, if `updating`, its update, but for the seams."""
    first, last, run = factors.bounds[share], factors.bounds[share + 1], factors.run
    updated = (first + LANES - 1) // LANES
    for layer in range(factors.depth):
        own = factors.layers[layer]
        row = max(first - own.first, 0) // own.units
        end = min((last - own.first) // own.units, own.inputs)
        while row < end:
            rows = min(AT_ONCE, end - row)
            below = Strided(as_floats(own.below + row * run), run * LANES, 1)
            gradient = as_floats(updater.gradients) + (own.first + row * own.units)
            unit = 0
            while unit < own.units:
                width, count = strip_units(own.units - unit, WIDEST)
                strip = Strided(as_floats(own.deltas + unit * run), width * LANES, LANES)
                product = Product(rows, factors.rows, count, False, False)
                multiply(Strided(gradient + unit, own.units, LANES), below, strip, product)
                unit += count
            row += rows
            ready = (own.first + row * own.units) // LANES
            if factors.updating and ready > updated:
                apply_rule(updater, updated, ready)
                updated = ready


@routine(apply_rule)
def update_seams(factors: Factors, updater: Updater) -> None:
    """The vectors of parameters in which a share ends, once all shares have their gradient."""
    updated = -1
    for share in range(1, factors.shares + 1):
        at = factors.bounds[share] // LANES
        if factors.bounds[share] % LANES and at > updated:
            apply_rule(updater, at, at + 1)
            updated = at
