"""The one matrix product behind the forward pass, the backward pass and the weight gradient.

    out[i, j] = Σ_k a[i, k] b[k, j]

Entries of b and out are vectors. An entry of a is a number, copied to all lanes, or a vector too.
The work is cut into tiles of out that stay in registers for the whole sum over k.
"""

from netling.engine.simd.compiling import routine
from netling.engine.simd.cpu import LANES
from netling.engine.simd.primitives import inline
from netling.engine.simd.tiles import FLAT, WIDEST, Product, Strided, tallest, tile

DEEPEST = 160  # terms of the sum per visit to a tile, so that b's strip stays in the nearest cache
SHALLOW = 40  # with no more terms, a call for each tile would take nearly as long as its sums


@inline
def next_piece(left: int, most: int) -> int:
    """How much of what is left to take next. Two middling pieces are faster than a full one and a sliver."""
    return left if left <= most else most if left >= 2 * most else (left + 1) // 2


@inline
def strip_units(left: int, widest: int) -> tuple[int, int]:
    """How many vectors wide the next strip of so many units is, and how many of the units it takes."""
    width = next_piece((left + LANES - 1) // LANES, widest)
    return width, min(width * LANES, left)


@inline
def _part(matrix: Strided, i: int, j: int) -> Strided:
    return Strided(matrix.start + (i * matrix.down + j * matrix.across), matrix.down, matrix.across)


@routine()
def multiply(out: Strided, a: Strided, b: Strided, product: Product) -> None:
    width = (product.numbers + LANES - 1) // LANES
    if 0 < width <= 2 * WIDEST and 0 < product.rows <= tallest(width) and 0 < product.depth <= DEEPEST:
        tile(out, a, b, product, width, 1)  # in the smallest nets, the loops below would take as long
        return
    j = 0
    while j * LANES < product.numbers:
        numbers = product.numbers - j * LANES
        doubled = int(product.rows <= FLAT)
        width = next_piece((numbers + LANES - 1) // LANES, WIDEST << doubled)
        count = 1
        if product.depth <= SHALLOW:  # whole tiles, but for the last if there is more to come after it
            count = numbers // (WIDEST * LANES) >> doubled
            count = max(1, count if count * width * LANES == numbers else count - 1)
        k = 0
        while k < product.depth:
            depth = next_piece(product.depth - k, DEEPEST)
            i = 0
            while i < product.rows:
                height = next_piece(product.rows - i, tallest(width))
                piece = Product(height, depth, numbers, product.a_has_lanes, product.adding or k > 0)
                tile(_part(out, i, j), _part(a, i, k), _part(b, k, j), piece, width, count)
                i += height
            k += depth
        j += width * count
