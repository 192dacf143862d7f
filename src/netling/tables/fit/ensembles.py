"""The default model: the quick members first, then the kinds of net that promise to add to them, then the blend."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from netling.core.architecture import Array
from netling.tables.fit.bags import Bag
from netling.tables.fit.blending import blend, least_squares_shares, trust_in
from netling.tables.fit.candidates import Budget
from netling.tables.fit.conjunctions import Findings, train_conjunctions
from netling.tables.fit.linear import train_linear
from netling.tables.fit.precise import may_try_precise, train_precise
from netling.tables.fit.recipe import Detail, Recipe, net_kinds
from netling.tables.fit.training_set import Trained, TrainingSet
from netling.tables.members import Ensemble

TRIAL_NETS = 2  # of each kind. The other folds get theirs only if these earn
TRIAL_SHARE = 0.03  # this share of the answer on their own held-out rows


def train_ensembles(
    data: TrainingSet, recipe: Recipe, budget: Budget, logarithms: bool
) -> tuple[tuple[Ensemble, ...], Array]:
    """Those that earn a share of the answer, or the precise kind alone. Also the blend's held-out misses."""
    if recipe.hidden is not None:
        ensemble, misses = Bag(data, recipe.plain_kind(), recipe).one_net(budget)
        return (ensemble,), misses
    end = 0.8 if may_try_precise(data, recipe) else 1
    quick, findings = train_quick_members(data.light, recipe, budget.part(0, 0.25))
    members = _train_nets(data, recipe, findings, quick, budget.part(0.25, end)) + quick
    shares, misses = blended(data, members)
    if end < 1 and (precise := train_precise(data, recipe, data.weighted(misses), budget.part(end, 1), logarithms)):
        return (precise,), misses
    ensembles = [
        replace(ensemble, members=tuple(replace(member, weight=share * member.weight) for member in ensemble.members))
        for (ensemble, _), share in zip(members, shares, strict=True)
        if share > 0
    ]
    return tuple(ensembles), misses


def train_quick_members(data: TrainingSet, recipe: Recipe, budget: Budget) -> tuple[list[Trained], Findings | None]:
    linear = train_linear(data, budget.part(0, 0.4))
    findings = train_conjunctions(data, recipe, budget.part(0.4, 1))
    return [each for each in (findings and findings.trained, linear) if each], findings


def blended(data: TrainingSet, members: Sequence[Trained]) -> tuple[list[float], Array]:
    """Each one's share, and the misses of all together."""
    shares = blend([data.weighted(member.misses) for member in members]).tolist()
    return shares, np.sum(
        [share * member.misses for share, member in zip(shares, members, strict=True) if share], axis=0
    )


def _train_nets(
    data: TrainingSet, recipe: Recipe, findings: Findings | None, quick: list[Trained], budget: Budget
) -> list[Trained]:
    detail = findings.detail if findings else Detail.FINE
    # Importance has seen all rows. If it is mere luck, that luck would flatter the nets on their held-out ones.
    importance = findings.importance if findings and trust_in(data, findings.trained.misses).max() > 0.5 else None
    kinds = list(enumerate(net_kinds(data.rows, data.net_targets.shape[1], detail)))
    groups = [[kind] for kind in kinds] if data.is_large else [kinds]  # whose features are in memory together
    trained: list[Trained] = []
    for place, group in enumerate(groups):
        part = budget.part(place / len(groups), (place + 1) / len(groups))
        if part.seconds > 0 or not (trained or quick):
            bags = [Bag(data, kind, recipe, number, importance) for number, kind in group]
            trained += _train_bags(data, bags, quick, part)
            del bags
    return trained


def _train_bags(data: TrainingSet, bags: list[Bag], rivals: list[Trained], budget: Budget) -> list[Trained]:
    nets = len(bags[0].jobs)
    for bag in bags:
        bag.shorten(budget.seconds * min(budget.threads, nets * len(bags)) / (nets * len(bags)))
    # The kinds that take longest go first, so that no core is left waiting for one of them.
    split = min(TRIAL_NETS / nets, 1)
    budget.part(0, split).side_by_side([job for bag in bags[::-1] for job in bag.jobs[:TRIAL_NETS]])
    if nets > TRIAL_NETS and len(data.held_out):
        residuals = [data.weighted(member.misses) for member in (*(bag.result() for bag in bags), *rivals)]
        tried = ~np.isnan(residuals[0][:, 0])
        shares = least_squares_shares([each[tried] for each in residuals])
        bags = [bag for bag, share in zip(bags, shares, strict=False) if share >= TRIAL_SHARE]
    if jobs := [job for bag in bags[::-1] for job in bag.jobs[TRIAL_NETS:]]:
        budget.part(split, 1).side_by_side(jobs)
    return [bag.result() for bag in bags]
