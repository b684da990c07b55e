"""Symmetric trees, whose nodes share one test at each level, as CatBoost's do. Here a test may have many branches.

A row's leaf is a sum with a look-up per level. So such a tree has no CASE, and is quick to plan and to run.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import prod
from typing import Any, NamedTuple

import numpy as np

from sqlmine.algorithms.ensembles.bins import Coding, search
from sqlmine.algorithms.ensembles.ensemble import EnsembleParams, Symmetric
from sqlmine.features.schema import Feature, Schema
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.scoring.explanation import Explanation, against_rival, by_feature, rival_stages
from sqlmine.scoring.plan import Stage
from sqlmine.scoring.scores import per_class

_ONE = q.integer(1)


class Level(NamedTuple):
    feature: int  # its place in the schema
    branches: list[int]  # the branch that each code takes, counted from 0
    gain: float = 0.0


@dataclass
class SymmetricTree:
    levels: list[Level] = field(default_factory=list)
    values: list[list[list[float]]] = field(default_factory=list)  # for each depth from 0, output and node

    @property
    def shape(self) -> list[int]:
        """How many branches each level has."""
        return [max(level.branches) + 1 for level in self.levels]

    def steps(self, place: Callable[[int], Expr]) -> list[Expr]:
        """Terms whose sum up to a depth is a row's node there, counted from 1. `place` is a feature's code plus 1."""
        strides = [prod(self.shape[:depth]) for depth in range(len(self.levels))]
        return [
            q.lookup([branch * stride + (stride == 1) for branch in level.branches], place(level.feature))
            for level, stride in zip(self.levels, strides, strict=True)
        ]

    def values_at(self, node: Expr, depth: int = -1) -> list[Expr]:
        return [q.lookup(values, node) for values in self.values[depth]]


def node_of(steps: Sequence[Expr]) -> Expr:
    return q.add(*steps) if steps else q.integer(1)


def stored(coding: Coding, trees: Sequence[SymmetricTree]) -> EnsembleParams:
    """Bins that no tree tells apart are merged."""
    levels, gains = [level for tree in trees for level in tree.levels], [0.0] * len(coding.features)
    used: list[set[int]] = [set() for _ in coding.features]
    for at, branches, gain in levels:
        gains[at] += gain
        if coding.is_numeric[at]:
            used[at].update(code for code in range(1, len(branches) - 1) if branches[code] != branches[code + 1])

    def merged(at: int, branches: list[int], _: float) -> list[Any]:
        return [at, [branches[code] for code in [0, *sorted(used[at]), -1]] if coding.is_numeric[at] else branches]

    return EnsembleParams(
        trees=len(trees),
        depth=max(len(tree.levels) for tree in trees),
        nodes=sum(len(values[0]) for tree in trees for values in tree.values),
        tested=sorted({level.feature for level in levels}),
        outputs=len(trees[0].values[0]),
        gains=gains,
        symmetric=Symmetric(
            cuts=[[coding.edges[at][code - 1] for code in sorted(codes)] for at, codes in enumerate(used)],
            levels=[[merged(*level) for level in tree.levels] for tree in trees],
            values=[tree.values for tree in trees],
        ),
    )


def joined(
    first: EnsembleParams, before: Sequence[Feature], later: EnsembleParams, features: Sequence[Feature]
) -> EnsembleParams:
    """`later` with the trees of `first` ahead of its own. To those, a new category is like a missing one."""
    parts = [(before, first["symmetric"]), (features, later["symmetric"])]
    cuts = [sorted({cut for _, model in parts for cut in model["cuts"][at]}) for at in range(len(features))]
    whole = Symmetric(cuts=cuts, levels=[], values=[])
    for own, model in parts:
        codes = []  # for each feature and code, its code in this model
        for at, feature in enumerate(features):
            if feature.numeric:
                codes.append([0, *(bisect_left(model["cuts"][at], top) + 1 for top in [*cuts[at], math.inf])])
            else:
                places = {level: code for code, level in enumerate(own[at].levels, 1)}
                codes.append([0, *(places.get(level, 0) for level in feature.levels)])
        whole["levels"] += [
            [[at, [branches[c] for c in codes[at]]] for at, branches in tree] for tree in model["levels"]
        ]
        whole["values"] += model["values"]
    return EnsembleParams(
        trees=first["trees"] + later["trees"],
        depth=max(first["depth"], later["depth"]),
        nodes=first["nodes"] + later["nodes"],
        tested=sorted({*first["tested"], *later["tested"]}),
        outputs=later["outputs"],
        gains=later["gains"],
        symmetric=whole,
    )


class Scorer:
    def __init__(self, schema: Schema, model: Symmetric) -> None:
        self._schema, self._cuts = schema, model["cuts"]
        parts = zip(model["levels"], model["values"], strict=True)
        self._trees = [SymmetricTree([Level(*level) for level in levels], values) for levels, values in parts]
        tested = sorted({level.feature for tree in self._trees for level in tree.levels})
        self._places = {at: q.col(f"bin_{schema.features[at].alias}") for at in tested}
        self._steps = [tree.steps(self._places.__getitem__) for tree in self._trees]

    def sums(self, names: Sequence[str], comment: str) -> list[Stage]:
        """Stages that give, for each output, the sum of the values in the leaves that a row reaches."""
        places = {place.name: _place(self._schema.features[at], self._cuts[at]) for at, place in self._places.items()}
        leaves = {f"leaf_{at}": node_of(steps) for at, steps in enumerate(self._steps, 1)}
        values = [tree.values_at(q.col(leaf)) for tree, leaf in zip(self._trees, leaves, strict=True)]
        sums = {name: q.add(*terms) for name, *terms in zip(names, *values, strict=True)}
        stages = [
            Stage("bins", "Each number's bin and each category's place. A missing or unseen value is 1.", places),
            Stage("leaves", "The leaf that the row reaches in each tree: the sum of a term for each level.", leaves),
            Stage("trees", comment, sums),
        ]
        return [stage for stage in stages if stage.values]

    def explanation(self, scores: Sequence[Expr]) -> Explanation:
        """Each level gives its feature the change in value from the row's node to its child."""
        changes: dict[int, list[list[Expr]]] = defaultdict(list)
        for number, tree in enumerate(self._trees, 1):
            for level, (above, below) in zip(tree.levels, pairwise(map(np.array, tree.values)), strict=True):
                change = (below - np.tile(above, max(level.branches) + 1)).round(9)
                node = q.add(q.mod(q.sub(q.col(f"leaf_{number}"), _ONE), q.integer(change.shape[1])), _ONE)
                changes[level.feature].append([q.lookup(values, node) for values in change.tolist()])
        effects: Mapping[str, Expr] = {
            f"effect_{at}_{output}": q.add(*terms)
            for at, of_feature in changes.items()
            for output, terms in enumerate(zip(*of_feature, strict=True))
        }
        outputs = range(len(self._trees[0].values[0]))
        weights = [
            against_rival(per_class([q.col(f"effect_{at}_{output}") for output in outputs]))
            if at in changes
            else q.double(0)
            for at in range(len(self._schema.features))
        ]
        stage = Stage("effects", "What each feature's tests add, over all the trees.", effects)
        return by_feature(self._schema, [*rival_stages(scores), stage], weights)


def _place(feature: Feature, cuts: Sequence[float]) -> Expr:
    """The feature's code plus 1."""
    if not feature.numeric:
        return q.add(q.coalesce(q.position(feature.levels, feature.input), q.integer(0)), _ONE)
    return q.when(q.is_null(feature.input), _ONE, search(feature.input, cuts, 0, len(cuts), lowest=2))
