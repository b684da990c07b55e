"""IF-THEN rules, as text and as SQL."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from sqlmine.algorithms import text
from sqlmine.errors import SqlmineError
from sqlmine.features.reading import convert, finite, unchecked
from sqlmine.features.schema import Feature, Schema
from sqlmine.query import nodes as q
from sqlmine.query.engine import Column
from sqlmine.query.kinds import Kind
from sqlmine.query.nodes import Expr

# In a rule's `where`, the table of the summary features, which the user's table does not have.
SUMMARY = "sqlmine_summary"


@dataclass(frozen=True)
class Condition:
    """The values of one feature that pass: `above < x <= up_to`, or one of `levels`."""

    feature: Feature
    above: float = -math.inf
    up_to: float = math.inf
    levels: frozenset[str] | None = None
    known: bool = True  # false if only missing values pass
    missing: bool = False

    def __and__(self, other: Condition) -> Condition:
        given = [one.levels for one in (self, other) if one.levels is not None]
        levels = frozenset.intersection(*given) if given else None
        return replace(
            self,
            above=max(self.above, other.above),
            up_to=min(self.up_to, other.up_to),
            levels=levels,
            known=self.known and other.known and levels != frozenset(),
            missing=self.missing and other.missing,
        )

    def _shorter_list(self) -> tuple[bool, list[str]]:
        """Whether to list the levels that fail rather than those that pass, and the list."""
        levels = self.levels or frozenset()
        negate = len(levels) > 3 and 2 * len(levels) > len(self.feature.levels)
        return negate, sorted(set(self.feature.levels) - levels if negate else levels)

    def text(self, most_levels: int | None = 8) -> str:
        name = text.shown(self.feature.name)
        if not self.known:
            return f"{name} is missing"
        test = f"{name} is not missing"
        negate, levels = self._shorter_list()
        if len(levels) == 1:
            test = f"{name} {'!=' if negate else '='} {text.shown(levels[0])}"
        elif levels:
            test = f"{name} {'not in' if negate else 'in'} {text.listed(levels, most_levels)}"
        elif self.above > -math.inf and self.up_to < math.inf:
            test = f"{text.exact(self.above)} < {name} <= {text.exact(self.up_to)}"
        elif self.above > -math.inf:
            test = f"{name} > {text.exact(self.above)}"
        elif self.up_to < math.inf:
            test = f"{name} <= {text.exact(self.up_to)}"
        return f"{test} or missing" if self.missing else test

    def test(self, value: Expr, is_missing: Expr | None = None) -> Expr:
        """True where `value` passes."""
        absent = q.is_null(value) if is_missing is None else is_missing
        if not self.known:
            return absent
        tests = []
        negate, levels = self._shorter_list()
        if levels:
            tests.append(q.negated(q.among(value, levels)) if negate else q.among(value, levels))
        if self.above > -math.inf:
            tests.append(q.gt(value, q.number(self.above)))
        if self.up_to < math.inf:
            tests.append(q.le(value, q.number(self.up_to)))
        passes = q.all_of(*tests) if tests else q.negated(absent)
        return q.any_of(passes, absent) if self.missing else passes

    def on_source(self) -> Expr:
        """The test on the user's own column, as plainly as its type allows."""
        feature = self.feature
        if feature.summary_of:
            return self.test(q.col(feature.alias, SUMMARY))
        value: Expr = q.col(feature.root)
        if feature.path:
            return self.test(unchecked(feature, value, Column(feature.root, feature.held_in, ""), bounded=False).value)
        tidied = feature.padded or feature.respelled or feature.pooled
        if feature.part or tidied or not (feature.numeric or feature.kind == Kind.TEXT):
            conversion = convert(feature, value, feature.kind)
            assert conversion is not None
            return self.test((conversion.spelling if feature.kind == Kind.TEXT else None) or conversion.value)
        if feature.kind == Kind.FLOAT:
            value = q.cast(value, "DOUBLE")
            return self.test(value, q.is_null(finite(value)))
        if len({_folded(level) for level in feature.levels}) < len(feature.levels):
            value = q.idiom("bytewise", q.idiom("text", value))
        return self.test(value)


def _folded(level: str) -> str:
    """What a collation that ignores case, accents and padding sees."""
    letters = unicodedata.normalize("NFKD", level.rstrip().casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def merged(conditions: Sequence[Condition]) -> list[Condition]:
    """One condition per feature, in the order of first mention."""
    by_feature: dict[str, Condition] = {}
    for condition in conditions:
        earlier = by_feature.get(condition.feature.alias)
        by_feature[condition.feature.alias] = earlier & condition if earlier else condition
    return list(by_feature.values())


class Rule(str):
    """The text of a rule, with its parts as attributes.

    `support` is the share of the training rows that the rule covers and `rows` their weight.
    `confidence` is the share of those that have its `label`. `sql` is its condition, for a WHERE clause.
    """

    conditions: list[str]
    label: Any
    rows: float
    support: float
    confidence: float
    sql: str
    where: Expr

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name == "sql":
                raise SqlmineError(
                    "This rule has no SQL of its own, since it tests a score that the model computes from words, tags "
                    "or a vector. sqlmine_explain gives the conditions that a row meets."
                )
            raise AttributeError(name)


def make_rule(
    conditions: Sequence[Condition], schema: Schema, label: int, rows: float, right: float, total: float
) -> Rule:
    conditions = merged(conditions)
    where = q.all_of(*(condition.on_source() for condition in conditions))
    return worded_rule([condition.text() for condition in conditions], where, schema, label, (rows, right, total))


def worded_rule(
    conditions: Sequence[str], where: Expr, schema: Schema, label: int, weights: tuple[float, float, float]
) -> Rule:
    """`weights` are those of the rows covered, of those with the class at `label`, and of all rows."""
    rows, right, total = weights
    support, confidence = rows / total, right / rows if rows else 0.0
    parts = [f"({part})" if part.endswith(" or missing") and len(conditions) > 1 else part for part in conditions]
    rule = Rule(
        f"IF {' AND '.join(parts) or 'true'} "
        f"THEN {text.shown(schema.target.column)} = {text.shown(schema.classes[label])}"
        f"  (support {support:.1%}, confidence {confidence:.1%})"
    )
    rule.conditions, rule.where, rule.label = list(conditions), where, schema.labels[label]
    rule.rows, rule.support, rule.confidence = rows, support, confidence
    return rule
