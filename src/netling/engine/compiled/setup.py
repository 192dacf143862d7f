"""Filling the records that both engines read, from checked settings."""

from typing import Any

import numpy as np

from netling.core.architecture import Architecture, Array
from netling.core.cases import Cases
from netling.core.plan import Plan
from netling.engine.epochs import batching, layer_matrices, update_settings
from netling.engine.kernels.batches import Rows
from netling.engine.kernels.binding import number_of
from netling.engine.kernels.factors import Factors, LayerFactors, finish_share, hand_over, update_seams
from netling.engine.kernels.orthogonal import LayerMatrix, Orthogonalizer, orthogonalize
from netling.engine.kernels.updating import Updater, apply_own_rule, apply_with_layer_rates, gather_tied, spread_tied
from netling.engine.simd.compiling import prepare
from netling.engine.simd.cpu import LANES
from netling.engine.simd.pointers import aligned_zeros, whole_vectors
from netling.engine.simd.records import side_by_side
from netling.equations.orthogonal import FACTORS


def new_rows(cases: Cases, plan: Plan | None = None) -> Rows:
    """Without a plan, the cases are one batch."""
    in_lanes = aligned_zeros(len(cases), cases.inputs.shape[1] + cases.targets.shape[1]) if cases.sets > 1 else None
    fields = batching(cases, plan)
    return Rows(inputs=cases.inputs, targets=cases.targets, weights=cases.weights, in_lanes=in_lanes, **fields)


def _as_vectors(values: Array | None, size: int, width: int) -> Array | None:
    """A number for each parameter, laid out like the parameters: end to end, or a vector each."""
    if values is None:
        return None
    vectors = aligned_zeros(size)
    if width == 1:
        vectors.reshape(-1)[: len(values)] = values
    else:
        vectors[:] = values[:, None]
    return vectors


def new_updater(
    architecture: Architecture, plan: Plan, rows: int, vectors: Array, gradients: Array, width: int, **instead: Any
) -> Updater:
    """`vectors` are those of w, m and v, in which a parameter takes up `width` numbers."""
    w, m, v = vectors
    fields = update_settings(architecture, plan, rows) | instead
    for name in ("free", "decays", "rates"):
        fields[name] = _as_vectors(fields[name], len(w), width)
    if callable(fields["rule"]):
        prepare(apply_own_rule)
    fields["rule"] = number_of(fields["rule"])
    for name in ("full_rate", "beta1", "beta2", "epsilon"):
        fields[name] = (fields[name],) * LANES
    fields["tied"] = 0 if fields["followers"] is None else len(fields["followers"])
    if fields["rates"] is not None:
        prepare(apply_with_layer_rates)
    if fields["tied"]:
        prepare(gather_tied, spread_tied)
    return Updater(size=len(w), width=width, parameters=w, m=m, v=v, gradients=gradients, parts=1, **fields)


def new_orthogonalizer(architecture: Architecture, plan: Plan) -> Orthogonalizer | None:
    matrices = [LayerMatrix(**fields) for fields in layer_matrices(architecture, plan)]
    if not matrices:
        return None
    prepare(orthogonalize)
    widest = max(architecture.sizes[1:])
    squares = aligned_zeros(4 * widest * whole_vectors(widest))
    return Orthogonalizer(layers=side_by_side(matrices), depth=len(matrices), factors=FACTORS, squares=squares)


def new_factors(architecture: Architecture, rows: int, shares: int, updating: bool) -> Factors:
    """For batches of up to so many rows. A net with few inputs may get fewer shares."""
    prepare(hand_over, finish_share, update_seams)
    run = whole_vectors(rows)
    layers, starts = [], []
    for layer in architecture.layers:
        first, inputs = layer.weights.start, layer.inputs + architecture.bias
        below, deltas = aligned_zeros(inputs, run), aligned_zeros(whole_vectors(layer.units) * LANES, run)
        layers.append(LayerFactors(first=first, inputs=inputs, units=layer.units, below=below, deltas=deltas))
        starts.append(first + layer.units * np.arange(inputs))
    count = architecture.parameter_count
    allowed = np.append(np.concatenate(starts), count)
    bounds = np.unique(allowed[np.searchsorted(allowed, np.linspace(0, count, shares + 1))])
    return Factors(
        layers=side_by_side(layers),
        depth=len(layers),
        run=run,
        shares=len(bounds) - 1,
        bounds=bounds,
        updating=updating,
    )
