"""The features that a student might see, and the order in which it can best do without them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from netling.core.architecture import Array, Array64
from netling.core.model import Slot
from netling.export.weights import weight_table, weights_of
from netling.tables.columns.slots import standardize
from netling.tables.examples import Indices
from netling.tables.features import encoding
from netling.tables.features.blocks import Block, Ramps, TargetEncoding
from netling.tables.features.target_encoding import main_directions
from netling.tables.model import TableModel

RAMP_ROOM, CATEGORY_ROOM = 160, 160  # candidates of each kind
EVEN_BINS, THRESHOLDS = 8, 10  # at most, for each number
RAMP_HEIGHT = 0.5
MANY_CATEGORIES = 4  # a column with so many may be looked up in a table
LOOKUP_SHARE = 0.4  # of the flash, at most, for one column's table
LOOKUP_ROWS = 20_000  # that the teacher answers for one such table
MOST_RANKED = 400
FEATURE_BYTES = {Ramps: 14, TargetEncoding: 24}  # besides its weights; for the other blocks, 8


def candidate_blocks(
    slots: tuple[Slot, ...], rows: Array64, targets: Array, teach: Callable[[Array64], Array], flash: int
) -> list[Block]:
    """`teach` gives the teacher's answers for any rows, as `targets` has them for these."""
    with np.errstate(over="ignore"):
        values, absent = standardize(slots, rows)
    counts = encoding.share_out_ramps(slots, None, EVEN_BINS, THRESHOLDS, RAMP_ROOM)
    many = [place for place, slot in enumerate(slots) if len(slot.categories) >= MANY_CATEGORIES]
    return [
        *encoding.plain_blocks(slots, values, absent, CATEGORY_ROOM),
        *encoding.ramp_blocks(slots, values, absent, main_directions(targets), counts, RAMP_HEIGHT),
        *(_lookup(place, min(len(slots[place].categories), int(LOOKUP_SHARE * flash)), rows, teach) for place in many),
    ]


def _lookup(place: int, count: int, rows: Array64, teach: Callable[[Array64], Array]) -> Block:
    """The teacher's mean answer with each of the commonest categories put in, or a gap, in 8 bits."""
    codes = np.append(np.nan, np.arange(count))
    sample = rows[: int(np.clip(LOOKUP_ROWS // len(codes), 4, 64))]
    tried = np.tile(sample, (len(codes), 1))
    tried[:, place] = codes.repeat(len(sample))
    means = teach(tried).reshape(len(codes), len(sample), -1).mean(axis=1, dtype=np.float64)
    means -= means.mean(axis=0)
    effects = means @ np.linalg.svd(means, full_matrices=False)[2][0]
    table = weights_of(weight_table(effects[:, None] / (effects.std() or 1), np.int8))[:, 0]
    return TargetEncoding(*map(np.array, ([place], [0], [count], table)))


def only(blocks: Sequence[Block], kept: Indices) -> tuple[Block, ...]:
    """The blocks that make just these features, in their order."""
    chosen, first = [], 0
    for block in blocks:
        own = np.sort(kept[(kept >= first) & (kept < first + len(block))]) - first
        first += len(block)
        if len(own) == len(block):
            chosen.append(block)
        elif len(own):
            chosen.append(type(block)(*(getattr(block, field.name)[own] for field in fields(block))))
    return tuple(chosen)


def used_slots(model: TableModel) -> Indices:
    of_trend = model.transform.places if model.transform else []
    return np.unique([*of_trend, *(place for block in model.ensembles[0].blocks for place in block.slots)])


def with_only_used_slots(model: TableModel) -> TableModel:
    """Of a student, which has one ensemble."""
    used, (ensemble,) = used_slots(model), model.ensembles
    blocks = tuple(replace(block, slots=np.searchsorted(used, block.slots)) for block in ensemble.blocks)
    transform = model.transform and model.transform.among(used)
    slots = tuple(model.slots[place] for place in used)
    return replace(model, slots=slots, ensembles=(replace(ensemble, blocks=blocks),), transform=transform)


def with_wider_ramps(model: TableModel, times: float) -> TableModel:
    """A student in which no ramp is narrower than so many times the least width."""
    (ensemble,) = model.ensembles

    def widened(ramps: Ramps) -> Ramps:
        pairs = zip(ramps.slots, ramps.middle, strict=True)
        least = times * np.array([encoding.narrowest(model.slots[place], middle) for place, middle in pairs])
        return replace(ramps, slope=np.minimum(ramps.slope, 2 * ramps.height / least))

    blocks = tuple(widened(block) if isinstance(block, Ramps) else block for block in ensemble.blocks)
    return replace(model, ensembles=(replace(ensemble, blocks=blocks),))


def feature_bytes(blocks: Sequence[Block]) -> Array64:
    """About what each takes, besides its weights."""
    each = [FEATURE_BYTES.get(type(block), 8) + len(getattr(block, "table", ())) for block in blocks]
    return np.repeat(each, list(map(len, blocks))).astype(np.float64)


@dataclass(frozen=True, eq=False)
class FeatureRanking:
    """Features from the most valuable down, each with the squared error that it saves for a byte."""

    order: Indices
    worth: Array64

    @classmethod
    def of(cls, features: Array, slopes: Array, costs: Array64) -> FeatureRanking:
        """By backward elimination, as in Optimal Brain Surgeon. `slopes` are a net's, (rows, outputs, features).

        A feature that goes is replaced by its regression on those that stay, so only what is its own is lost.
        """
        alone = features.var(axis=0) * np.square(slopes).mean(axis=(0, 1)) / costs
        if len(costs) > MOST_RANKED:  # the elimination takes the cube of their number
            best = np.argsort(-alone)[:MOST_RANKED]
            ranking = cls.of(features[:, best], slopes[..., best], costs[best])
            return cls(best[ranking.order], ranking.worth)
        covariance = np.atleast_2d(np.cov(features, rowvar=False))
        inverse = np.linalg.inv(covariance + np.diag(1e-4 * covariance.diagonal() + 1e-9))
        flat = slopes.reshape(-1, slopes.shape[-1]).astype(np.float64)
        products = flat.T @ flat / len(slopes)
        left = np.ones(len(costs), bool)
        order, worth = [], []
        for _ in costs:
            each = np.divide(products.diagonal(), inverse.diagonal() * costs, np.full(len(costs), np.inf), where=left)
            gone = int(each.argmin())
            order.append(gone)
            worth.append(each[gone])
            left[gone] = False
            regression = -inverse[gone] / inverse[gone, gone]
            inverse += np.outer(regression, inverse[gone])
            products += np.outer(regression, products[gone])
            products += np.outer(products[:, gone], regression)
        return cls(np.array(order[::-1]), np.maximum.accumulate(worth)[::-1])
