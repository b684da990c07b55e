"""Fuzzy rules: IF petal is low AND sepal is high THEN setosa.

strength of a rule = the product of the row's memberships of its terms
grade of a class = sum over rules of strength * the class's share of that rule

The rule base stays short because it grows from one empty rule. Each round, the rules that gain most are
refined by one more feature, with a rule per term.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NotRequired, TypedDict

import numpy as np

from sqlmine.algorithms import text
from sqlmine.algorithms.base import Classifier, FittedModel
from sqlmine.algorithms.options import Option, Options, whole
from sqlmine.algorithms.rule import Rule, worded_rule
from sqlmine.algorithms.rules.refinement import Premise, refine
from sqlmine.algorithms.rules.rows import distinct_rows, seen, seen_stage
from sqlmine.algorithms.rules.terms import TERMS, Terms, learn_terms
from sqlmine.features.random_keys import sample
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import LABEL, WEIGHT, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.names import distinct_names
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import bind
from sqlmine.scoring.explanation import CHOICE, Explanation, joined, reason, value_text
from sqlmine.scoring.plan import Plan, Stage
from sqlmine.scoring.scores import normalised

# The priors get this small a say, so that a row that fires no rule has an answer.
PRIOR_STRENGTH = 1e-6


class SavedRule(TypedDict):
    premise: list[list[int]]
    counts: list[float]
    shares: NotRequired[list[float]]  # if they are smoothed


class FuzzyParams(TypedDict):
    terms: list[dict[str, Any]]  # the names and cores of `Terms`
    rules: list[SavedRule]
    priors: list[float]
    gains: list[float]


class Fuzzy(Classifier[FuzzyParams]):
    name = "fuzzy"
    title = "Fuzzy rule base"
    options: ClassVar[dict[str, Option]] = {
        "terms": TERMS,
        "max_rules": whole(None, 2, 1_000),
        "max_conditions": whole(6, 1, 20),
    }
    bounded = True

    def fit(self, data: TrainingSet, options: Options) -> FittedModel[FuzzyParams]:
        data.check_magnitudes(self.name)
        rows = sample(data)
        terms = learn_terms(data, rows, options["terms"])
        most = options["max_rules"] or min(30 + 5 * len(data.schema.classes), 1_000)
        premises, gains = refine(data, distinct_rows(data, rows, numbered=True), terms, most, options["max_conditions"])
        params: FuzzyParams = {
            "terms": [{"names": list(own.names), "cores": list(map(list, own.cores))} for own in terms],
            "rules": _weighed(data, terms, premises),
            "priors": [weight / data.total_weight for weight in data.class_weights],
            "gains": gains,
        }
        return FittedModel(data.schema, params)

    def why_constant(self, fitted: FittedModel[FuzzyParams], options: Options) -> str:
        return "" if any(rule["premise"] for rule in fitted.params["rules"]) else "no rule was worth adding."

    def compile(self, fitted: FittedModel[FuzzyParams]) -> Plan:
        rules = fitted.params["rules"]
        grades = {}
        for at, name in enumerate(fitted.schema.per_class("grade")):
            votes = [q.mul(q.double(p), strength_of(n)) for n, rule in enumerate(rules) if (p := shares_of(rule)[at])]
            grades[name] = q.add(q.double(PRIOR_STRENGTH * fitted.params["priors"][at]), *votes)
        degrees, strengths = _firing(terms_of(fitted), [rule["premise"] for rule in rules], seen)
        stages = [
            seen_stage(fitted.schema.features),
            Stage("memberships", "Membership of each term. A missing value drops out of the product.", degrees),
            Stage("strengths", "A rule fires as strongly as the product of its memberships.", strengths),
            Stage("graded", "Each rule's strength, times the class's share of that rule.", grades),
        ]
        return normalised(stages, list(map(q.col, grades)))

    def explain(self, fitted: FittedModel[FuzzyParams]) -> Explanation:
        """The rules that fire, each with its part of the predicted class's probability."""
        terms, reasons = terms_of(fitted), []
        for number, rule in enumerate(fitted.params["rules"]):
            values = [joined(f"{terms[at].feature.name} = ", q.col(f"shown_{at}")) for at, _ in rule["premise"]]
            strength, words = strength_of(number), " AND ".join(words_of(terms, rule)) or "always"
            why = q.when(q.gt(strength, q.integer(0)), joined(f"{words}, to degree ", q.idiom("short", strength)))
            part = q.div(q.mul(strength, q.lookup(shares_of(rule), CHOICE)), q.col("total"))
            listed = q.idiom("listed", q.array(values)) if values else q.NULL
            reasons.append(reason(q.text(f"rule {number + 1}"), listed, why, part))
        fired = q.add(*map(strength_of, range(len(reasons))))
        reasons.append(reason(q.NULL, q.NULL, q.when(q.eq(fired, q.integer(0)), q.text("no rule fires")), q.double(0)))
        shown = {f"shown_{at}": q.coalesce(value_text(own.feature), q.text("missing")) for at, own in enumerate(terms)}
        return Explanation([Stage("shown", "The values as text.", shown)], q.idiom("strongest_first", q.array(reasons)))

    def importance(self, fitted: FittedModel[FuzzyParams]) -> list[float]:
        return list(fitted.params["gains"])

    def rules(self, fitted: FittedModel[FuzzyParams]) -> list[Rule]:
        """A rule's weight is its confidence. Its SQL selects the rows in which each of its terms is the strongest."""
        terms, rules = terms_of(fitted), []
        total = sum(sum(rule["counts"]) for rule in fitted.params["rules"])
        for rule in fitted.params["rules"]:
            where = q.all_of(*(terms[at].strongest(term).on_source() for at, term in rule["premise"]))
            label = label_of(fitted, rule)
            weights = sum(rule["counts"]), rule["counts"][label], total
            rules.append(worded_rule(words_of(terms, rule), where, fitted.schema, label, weights))
        return rules

    def describe(self, fitted: FittedModel[FuzzyParams], most_lines: int | None) -> list[str]:
        meanings = [f"{text.shown(own.feature.name)}: {own.meaning()}" for own in numeric_terms(fitted)]
        rules = [f"{at:>2}. {rule}" for at, rule in enumerate(self.rules(fitted), 1)]
        return text.cut([*meanings, *([""] if meanings else []), *rules], most_lines)


def terms_of(fitted: FittedModel[FuzzyParams]) -> list[Terms]:
    return [Terms(f, **saved) for f, saved in zip(fitted.schema.features, fitted.params["terms"], strict=True)]


def numeric_terms(fitted: FittedModel[FuzzyParams]) -> list[Terms]:
    """Those of the numeric features that a rule mentions or, if none does, of them all."""
    used = {at for rule in fitted.params["rules"] for at, _ in rule["premise"]}
    numeric = [(at, own) for at, own in enumerate(terms_of(fitted)) if own.feature.numeric]
    return [own for at, own in numeric if at in used] or [own for _, own in numeric]


def words_of(terms: Sequence[Terms], rule: SavedRule) -> list[str]:
    return [terms[at].text(term) for at, term in rule["premise"]]


def shares_of(rule: SavedRule) -> list[float]:
    return list(rule.get("shares") or [n / sum(rule["counts"]) for n in rule["counts"]])


def label_of(fitted: FittedModel[FuzzyParams], rule: SavedRule) -> int:
    """What the model predicts for a row that fires only this rule. The priors' tiny say settles a tie."""
    grades = np.array(shares_of(rule)) + PRIOR_STRENGTH * np.array(fitted.params["priors"])
    return fitted.schema.decision.label_of((grades / grades.sum()).tolist())


def strength_of(number: int) -> Expr:
    return q.col(f"rule_{number + 1}")


def _firing(
    terms: Sequence[Terms], premises: Sequence[Premise], value: Callable[[Feature], Expr]
) -> tuple[dict[str, Expr], dict[str, Expr]]:
    """By name, the memberships that the rules need, and the rules' strengths."""
    used = sorted({(at, term) for premise in premises for at, term in premise})
    words = distinct_names(f"{terms[at].feature.alias}_{terms[at].names[term]}" for at, term in used)
    names = {pair: f"is_{name}" for pair, name in zip(used, words, strict=True)}
    degrees = {name: terms[at].membership(term, value(terms[at].feature)) for (at, term), name in names.items()}
    return degrees, {
        strength_of(number).name: q.mul(*(q.col(names[at, term]) for at, term in premise))
        for number, premise in enumerate(premises)
    }


def _weighed(data: TrainingSet, terms: Sequence[Terms], premises: Sequence[Premise]) -> list[SavedRule]:
    """The rules with the membership that each class of the whole table has in them."""
    degrees, strengths = _firing(terms, premises, lambda feature: feature.stored)
    sums = q.stack(
        rule_number=[q.integer(at) for at in range(1, len(premises) + 1)],
        n=[q.sum(q.mul(strength, WEIGHT) if data.weighted else strength) for strength in strengths.values()],
    )
    columns = [LABEL, *[WEIGHT] * data.weighted, *(q.named(degree, name) for name, degree in degrees.items())]
    query = bind("rules/fuzzy/weights", columns=columns, sums=sums, rows=data.rows, fence=q.idiom("fence"))
    rows = data.work.fetch("Weigh each rule by all the rows", query, "*")
    found = {(row["rule_number"], row["label"]): float(row["n"]) for row in rows}
    rules: list[SavedRule] = [
        {"premise": list(map(list, premise)), "counts": [found[at, label] for label in data.schema.classes]}
        for at, premise in enumerate(premises, 1)
    ]
    rules = [rule for rule in rules if sum(rule["counts"]) > 0]
    if not data.can_tune:
        return rules
    # Each rule also counts enough average rows to hold one outside the largest class, so that none is certain.
    priors = np.array(data.class_weights) / data.total_weight
    added = data.total_weight / data.count / (1 - priors.max())
    for rule in rules:
        rule["shares"] = ((rule["counts"] + added * priors) / (sum(rule["counts"]) + added)).tolist()
    return rules
