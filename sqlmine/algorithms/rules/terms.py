"""Linguistic terms: what low, medium and high mean for each feature.

A term holds fully in its core, and fades out towards the cores of its neighbours. So a value may be 0.7 low and
0.3 medium. A category belongs fully to one term.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from sqlglot import exp

from sqlmine.algorithms import text
from sqlmine.algorithms.options import Option, is_real, is_whole
from sqlmine.algorithms.rule import Condition
from sqlmine.errors import SqlmineError, did_you_mean
from sqlmine.features.bins import edges_at, quantiles
from sqlmine.features.profile import category_shares
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import formula

_NAMES = {
    1: ["any"],
    2: ["low", "high"],
    3: ["low", "medium", "high"],
    4: ["very low", "low", "high", "very high"],
    5: ["very low", "low", "medium", "high", "very high"],
}
_MOST_CATEGORIES = 12


def _core(given: Any) -> list[float] | None:
    """Where a term holds fully: a peak, or a pair (from, to)."""
    ends = list(given) if isinstance(given, list | tuple) else [given, given]
    return list(map(float, ends)) if len(ends) == 2 and all(map(is_real, ends)) and ends[0] <= ends[1] else None


def _accepts(value: Any) -> bool:
    if not isinstance(value, Mapping):
        return is_whole(value) and 2 <= value <= 5
    return all(
        isinstance(terms, Mapping) and len(terms) > 1 and all(map(_core, terms.values())) for terms in value.values()
    )


def _plain(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return int(value)
    return {str(column): {str(name): _core(core) for name, core in terms.items()} for column, terms in value.items()}


TERMS = Option(
    3,
    "a number from 2 to 5, or where each term holds fully, as in {'age': {'young': 20, 'middle': (35, 50), 'old': 70}}",
    _accepts,
    _plain,
)


@dataclass(frozen=True)
class Terms:
    feature: Feature
    names: Sequence[str]
    # For a number, the range in which each term holds fully. For categories, each term's categories.
    cores: Sequence[Sequence[Any]]

    def membership(self, term: int, value: Expr) -> Expr:
        """From 0 to 1. It is 1 for a missing value."""
        own, cores = self.cores[term], self.cores
        if not self.feature.numeric:
            others = [level for core in cores if core is not own for level in core]
            outside = q.ne(value, q.text(own[0])) if len(own) == 1 else q.among(value, others)
            return q.when(outside, q.integer(0), q.integer(1))
        sides = {"rising": (cores[term - 1][1], own[0])} if term else {}
        sides |= {"falling": (own[1], cores[term + 1][0])} if term + 1 < len(cores) else {}
        # The difference of two large whole numbers could overflow.
        number = q.number if max(-cores[0][0], cores[-1][1]) < 1e9 else q.double
        return q.mul(*(formula(f"rules/fuzzy/{s}", x=value, a=number(a), b=number(b)) for s, (a, b) in sides.items()))

    def text(self, term: int) -> str:
        return f"{text.shown(self.feature.name)} is {text.shown(self.names[term])}"

    def meaning(self) -> str:
        """Where each term of a number holds fully."""
        cores = (" to ".join(f"{end:.6g}" for end in dict.fromkeys(ends)) for ends in self.cores)
        return ", ".join(f"{text.shown(name)} at {core}" for name, core in zip(self.names, cores, strict=True))

    def strongest(self, term: int) -> Condition:
        """The values that belong to this term more than to any other."""
        if not self.feature.numeric:
            return Condition(self.feature, levels=frozenset(self.cores[term]))
        borders = [-math.inf, *((end + start) / 2 for (_, end), (start, _) in pairwise(self.cores)), math.inf]
        return Condition(self.feature, borders[term], borders[term + 1])


def learn_terms(
    data: TrainingSet, rows: exp.Table, option: int | Mapping[str, Mapping[str, list[float]]]
) -> list[Terms]:
    given = {} if isinstance(option, int) else {name.lower(): terms for name, terms in option.items()}
    numeric = {feature.name.lower(): feature.name for feature in data.numeric}
    for name in given.keys() - numeric.keys():
        raise SqlmineError(
            f'terms names "{name}", which is not a numeric feature.{did_you_mean(name, numeric.values())}'
        )
    count = option if isinstance(option, int) else 3
    found = quantiles(data, data.numeric, rows, data.count) if data.numeric else {}
    if data.numeric:
        data.work.stop_if_changed("the terms below", "quantiles")
    shares = category_shares(data) if any(len(feature.levels) > _MOST_CATEGORIES for feature in data.features) else {}
    if shares:
        data.work.stop_if_changed("the terms below", "shares")
    terms = []
    for feature in data.features:
        if not feature.numeric:
            commonest = sorted(feature.levels, key=lambda level: -round(shares.get((feature.name, level), 0), 12))
            own = sorted(commonest[:_MOST_CATEGORIES])
            rest = sorted(set(feature.levels) - set(own))
            terms.append(
                Terms(feature, own + ["another"] * bool(rest), [[level] for level in own] + [rest] * bool(rest))
            )
        elif feature.name.lower() in given:
            terms.append(_given(feature, given[feature.name.lower()]))
        else:
            peaks = edges_at(found[feature.name], [0.1 + 0.8 * at / (count - 1) for at in range(count)])
            peaks = peaks if len(peaks) > 1 else sorted({feature.low, feature.high})
            terms.append(Terms(feature, _NAMES[len(peaks)], [(peak, peak) for peak in peaks]))
    return terms


def _given(feature: Feature, cores: Mapping[str, list[float]]) -> Terms:
    names = sorted(cores, key=cores.__getitem__)
    for lower, upper in pairwise(names):
        if cores[lower][1] >= cores[upper][0]:
            raise SqlmineError(
                f'The terms "{lower}" and "{upper}" of "{feature.name}" cannot both hold fully at one value.'
            )
    return Terms(feature, names, [cores[name] for name in names])
