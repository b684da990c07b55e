"""Linguistic terms: what low, medium and high mean for each feature.

A value has a position among the terms, such as 0.3 between low (0) and medium (1). Its membership of a term
is 1 less its distance from it, so here 0.7 low and 0.3 medium. A category sits exactly on its term.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from sqlglot import exp

from sqlmine.algorithms import text
from sqlmine.algorithms.base import Params
from sqlmine.algorithms.options import Option, is_real, is_whole
from sqlmine.algorithms.rule import Condition
from sqlmine.errors import SqlmineError, did_you_mean
from sqlmine.features.bins import edges_at, quantiles
from sqlmine.features.profile import category_shares
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr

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

    def to_json(self) -> Params:
        return {"names": list(self.names), "cores": list(map(list, self.cores))}

    def position(self, value: Expr) -> Expr:
        if not self.feature.numeric:
            levels = [(level, float(at)) for at, group in enumerate(self.cores) for level in group]
            found = q.position([level for level, _ in levels], value)
            return q.lookup([at for _, at in levels], found) if levels else q.cast(q.NULL, "DOUBLE")
        arms = []
        for at, ((_, end), (start, _)) in enumerate(pairwise(self.cores)):
            between = q.add(q.integer(at), q.div(q.sub(value, q.double(end)), q.double(start - end)))
            arms += [(q.le(value, q.number(end)), q.double(at)), (q.lt(value, q.number(start)), between)]
        return q.case([*arms, (q.not_null(value), q.double(len(self.cores) - 1))])

    def text(self, term: int) -> str:
        return f"{text.shown(self.feature.name)} is {text.shown(self.names[term])}"

    def strongest(self, term: int) -> Condition:
        """The values that belong to this term more than to any other."""
        if not self.feature.numeric:
            return Condition(self.feature, levels=frozenset(self.cores[term]))
        borders = [-math.inf, *((end + start) / 2 for (_, end), (start, _) in pairwise(self.cores)), math.inf]
        return Condition(self.feature, borders[term], borders[term + 1])


def membership(position: Expr, term: Expr) -> Expr:
    """NULL for a missing value."""
    distance = q.call("ABS", q.sub(position, term))
    return q.case([(q.ge(distance, q.integer(1)), q.double(0))], q.sub(q.integer(1), distance))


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
    commonest = _commonest(data)
    terms = []
    for feature in data.features:
        if not feature.numeric:
            own = sorted(commonest[feature.name][:_MOST_CATEGORIES])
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


def _commonest(data: TrainingSet) -> dict[str, list[str]]:
    """Each categorical feature's categories, the commonest first."""
    found = defaultdict(list)
    for (name, level), _ in sorted(
        category_shares(data).items(), key=lambda item: (-round(item[1], 12), item[0][1] or "")
    ):
        if level is not None:
            found[name].append(level)
    return found
