"""A genetic algorithm evolves an ordered list of IF-THEN rules, by selection, crossover, mutation and elitism.

fitness = purity - penalty * conditions / rows

Purity is the chance that a row has the same class as a random row decided by the same rule.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import ClassVar, TypedDict

import numpy as np

from sqlmine.algorithms import text
from sqlmine.algorithms.base import Classifier, FittedModel
from sqlmine.algorithms.options import Option, Options, positive, whole
from sqlmine.algorithms.rule import Condition, Rule, make_rule, merged
from sqlmine.algorithms.rules.evolution import Evolution
from sqlmine.algorithms.rules.genes import gene_pool
from sqlmine.algorithms.rules.rows import distinct_rows, seen, seen_stage
from sqlmine.features.random_keys import sample
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.functions import Vector
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import bind
from sqlmine.scoring.explanation import CHOICE, Explanation, in_order, reason, value_text
from sqlmine.scoring.plan import Plan, Stage

# On a large table the lists compete on a sample. The winner is then counted on all the rows.
_SAMPLE_ROWS = 6_000
RULE = q.col("rule_number")


class SavedCondition(TypedDict):
    feature: int
    above: float | None
    up_to: float | None
    levels: list[str] | None
    missing: bool


class SavedRule(TypedDict):
    conditions: list[SavedCondition]
    counts: list[float]


class GeneticParams(TypedDict):
    rules: list[SavedRule]  # the last has no conditions
    history: dict[str, list[float]]


class Genetic(Classifier[GeneticParams]):
    name = "genetic"
    title = "Genetic rule list"
    options: ClassVar[dict[str, Option]] = {
        "population": whole(80, 4, 2_000),
        "generations": whole(120),
        "penalty": positive(1.2, or_zero=True),
        "max_rules": whole(60, 1, 500),
    }

    def fit(self, data: TrainingSet, options: Options) -> FittedModel[GeneticParams]:
        drawn = sample(data, _SAMPLE_ROWS)
        rows = distinct_rows(data, drawn)
        genes = gene_pool(data, rows)
        rules: list[list[Condition]] = []
        history: dict[str, list[float]] = {}
        if genes.conditions:
            count = data.count if drawn is data.rows else data.work.count(drawn)
            genome, history = Evolution(data, rows, genes, options, count).run()
            rules = [merged([genes.conditions[gene] for gene in rule]) for rule in genome]
        return FittedModel(data.schema, {"rules": _counted(data, rules), "history": history})

    def why_constant(self, fitted: FittedModel[GeneticParams], options: Options) -> str:
        return "" if len(fitted.params["rules"]) > 1 else "no rule was worth adding."

    def compile(self, fitted: FittedModel[GeneticParams]) -> Plan:
        first = {RULE.name: _first_passed(conditions_of(fitted), seen)}
        stages = [seen_stage(fitted.schema.features), Stage("rules", "The first rule that the row passes.", first)]
        return Plan(stages, [q.lookup(column, RULE) for column in shares_of(fitted).T.tolist()])

    def explain(self, fitted: FittedModel[GeneticParams]) -> Explanation:
        """The conditions of the rule that decided. They share what it adds to the predicted class's prior."""
        rules, priors = conditions_of(fitted), counts_of(fitted).sum(axis=0) / counts_of(fitted).sum()
        gains = ((shares_of(fitted) - priors) / [[max(len(rule), 1)] for rule in rules]).ravel().tolist()
        weight = q.lookup(gains, q.add(q.mul(q.sub(RULE, q.integer(1)), q.integer(len(priors))), CHOICE))
        reasons = [
            reason(q.NULL, q.NULL, q.when(q.eq(RULE, q.integer(len(rules))), q.text("no rule applies")), q.col("gain"))
        ]
        for place in range(max(map(len, rules))):
            tests = [rule[place] if place < len(rule) else None for rule in rules]
            values = [(q.integer(at), value_text(test.feature)) for at, test in enumerate(tests, 1) if test]
            names = q.lookup([test.feature.name if test else None for test in tests], RULE)
            why = q.lookup([f"rule {at}: {test.text()}" if test else None for at, test in enumerate(tests, 1)], RULE)
            reasons.append(reason(names, q.case(values, on=RULE), why, q.col("gain")))
        return Explanation([Stage("gains", "What the rule adds, per condition.", {"gain": weight})], in_order(reasons))

    def importance(self, fitted: FittedModel[GeneticParams]) -> list[float]:
        """Each rule shares the impurity that it removes among its conditions."""
        amounts, counts = {feature.alias: 0.0 for feature in fitted.schema.features}, counts_of(fitted)

        def purity(own: Vector) -> float:
            return float(own @ own / (own.sum() or 1))

        for at, rule in enumerate(conditions_of(fitted)[:-1]):
            rest = counts[at + 1 :].sum(axis=0)
            gain = max(purity(counts[at]) + purity(rest) - purity(counts[at] + rest), 0.0)
            for condition in rule:
                amounts[condition.feature.alias] += gain / len(rule)
        return list(amounts.values())

    def rules(self, fitted: FittedModel[GeneticParams]) -> list[Rule]:
        """In order. A rule's SQL leaves out the rows that an earlier one takes."""
        rules: list[Rule] = []
        earlier: list[Expr] = []
        counts, shares = counts_of(fitted).tolist(), shares_of(fitted).tolist()
        for conditions, n, own_shares in zip(conditions_of(fitted), counts, shares, strict=True):
            label = fitted.schema.decision.label_of(own_shares)
            rule = make_rule(conditions, fitted.schema, label, sum(n), n[label], sum(map(sum, counts)))
            rule.where, own = q.all_of(rule.where, *earlier), rule.where
            earlier.append(q.negated(q.coalesce(own, q.FALSE)))
            rules.append(rule)
        return rules

    def describe(self, fitted: FittedModel[GeneticParams], most_lines: int | None) -> list[str]:
        lines = text.cut([f"{at:>2}. {rule}" for at, rule in enumerate(self.rules(fitted), 1)], most_lines)
        closing = "The first rule that a row passes decides it."
        if best := fitted.params["history"].get("best_fitness"):
            closing += f" Fitness rose from {best[0]:.3f} to {best[-1]:.3f} in {text.counted(len(best), 'generation')}."
        return [*lines, "", closing]


def _first_passed(rules: Sequence[Sequence[Condition]], value: Callable[[Feature], Expr]) -> Expr:
    """The number of the deciding rule. The last one has no conditions."""
    tests = [q.all_of(*(condition.test(value(condition.feature)) for condition in rule)) for rule in rules[:-1]]
    return q.case(((test, q.integer(at)) for at, test in enumerate(tests, 1)), q.integer(len(rules)))


def _counted(data: TrainingSet, rules: list[list[Condition]]) -> list[SavedRule]:
    """The rules and the closing one for all other rows, with their class counts in the whole table."""
    rules = [*rules, []]
    first = _first_passed(rules, lambda feature: feature.stored)
    query = bind("rules/genetic/coverage", first_passed=first, size=data.size, rows=data.rows)
    found = data.work.fetch("Count the classes that each rule of the fittest list decides", query, "*")
    counts = {(row["rule_number"], row["label"]): float(row["n"]) for row in found}
    by_rule = [[counts.get((at, label), 0.0) for label in data.schema.classes] for at in range(1, len(rules) + 1)]
    saved = [[_saved(test, data.features.index(test.feature)) for test in rule] for rule in rules]
    return [{"conditions": conditions, "counts": own} for conditions, own in zip(saved, by_rule, strict=True)]


def _saved(test: Condition, feature: int) -> SavedCondition:
    above, up_to = (bound if math.isfinite(bound) else None for bound in (test.above, test.up_to))
    levels = None if test.levels is None else sorted(test.levels)
    return {"feature": feature, "above": above, "up_to": up_to, "levels": levels, "missing": not test.known}


def conditions_of(fitted: FittedModel[GeneticParams]) -> list[list[Condition]]:
    def condition(test: SavedCondition) -> Condition:
        above = -math.inf if test["above"] is None else test["above"]
        up_to = math.inf if test["up_to"] is None else test["up_to"]
        levels, missing = None if test["levels"] is None else frozenset(test["levels"]), test["missing"]
        return Condition(fitted.schema.features[test["feature"]], above, up_to, levels, not missing, missing)

    return [list(map(condition, rule["conditions"])) for rule in fitted.params["rules"]]


def counts_of(fitted: FittedModel[GeneticParams]) -> Vector:
    return np.array([rule["counts"] for rule in fitted.params["rules"]], float)


def shares_of(fitted: FittedModel[GeneticParams]) -> Vector:
    """Each rule's class shares, as if it had also decided one average row."""
    counts = counts_of(fitted)
    return np.asarray((counts + counts.sum(axis=0) / counts.sum()) / (counts.sum(axis=1, keepdims=True) + 1))
