"""A model for each group, and one of all the rows for the groups that are new or too small, as one classifier."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NotRequired, TypedDict

from sqlmine.algorithms import text
from sqlmine.algorithms.base import Classifier, FittedModel
from sqlmine.algorithms.groups.bayes_scoring import LookedUp, can_look_up
from sqlmine.algorithms.groups.merging import GROUP, Member, Merger, numbering, own_table
from sqlmine.algorithms.options import Options
from sqlmine.algorithms.rule import Condition, Rule
from sqlmine.algorithms.scoring import Scoring
from sqlmine.algorithms.trees.first_split import FirstSplitError
from sqlmine.errors import SqlmineError, UnsuitedError
from sqlmine.features.groups import FEWEST_ROWS, Group, Groups
from sqlmine.features.rare_categories import with_pooling
from sqlmine.features.schema import OTHER, Feature, Schema, Shape
from sqlmine.features.training_set import TrainingSet
from sqlmine.limits import MAX_GROUPED_BYTES, MAX_SEARCHING_GROUPS
from sqlmine.query import nodes as q
from sqlmine.query.engine import Source
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import select, union_all
from sqlmine.query.workspace import Workspace
from sqlmine.scoring.explanation import CHOICE, Explanation, in_order, joined, reason
from sqlmine.scoring.plan import Plan, Search, Stage

_SMALLER = "Use fewer groups, or options that give smaller models."
_LINES_PER_GROUP = 12


class MemberParams(TypedDict):
    rows: int
    weight: float
    params: dict[str, Any]
    columns: NotRequired[dict[str, str]]  # of its own table, each with its name in the table of them all


class GroupedParams(TypedDict):
    by: str
    values: list[str]
    members: list[MemberParams]  # for each value, and last for all rows


Fitted = FittedModel[GroupedParams]


class Grouped(Classifier[GroupedParams]):
    pools_categories = False  # each group sees to that

    def __init__(self, inner: Classifier) -> None:
        self._inner, self._is_bayes = inner, inner.name == "naive_bayes"
        bounded = inner.bounded or inner.name == "auto"
        vars(self).update(name=inner.name, title=f"{inner.title} per group", options=inner.options, bounded=bounded)
        self._compiled: tuple[Fitted, list[Scoring], Merger, Plan] | None = None

    def reads(self, options: Options) -> Collection[Shape]:
        """Each group makes the summaries that it needs."""
        return list(Shape)

    def fit(self, data: TrainingSet, options: Options) -> Fitted:
        work = data.work
        groups = Groups(data, [q.internal("split_key")] * bool(options.get("group") or options.get("time")))
        whole = self._fit_one(groups.all_rows(), options)
        if whole.rows is not None:
            _check_searching(groups)
        own = self._fit_groups(groups, options) if groups.groups else {}
        if others := len(groups.by.levels) - len(own):
            data.inform(
                f'{text.counted(others, "group")} of "{groups.by.column}" had under {FEWEST_ROWS} rows, one class or '
                f"nothing to learn from{' in first_split' * bool(options.get('first_split'))}. "
                "The model of all rows answers there."
            )
        kept = [group for group in groups.groups if group.number in own]
        models = [*(own[group.number] for group in kept), whole]
        sizes = [*((group.count, sum(group.class_weights)) for group in kept), (data.count, data.total_weight)]
        members = [MemberParams(rows=n, weight=w, params=m.params) for (n, w), m in zip(sizes, models, strict=True)]
        params = GroupedParams(by=groups.by.column, values=[group.value for group in kept], members=members)
        schema = _whole_schema(data, groups.by, params["values"], [model.schema for model in models])
        return FittedModel(schema, params, _one_table(work, models, members))

    def _fit_one(self, data: TrainingSet, options: Options) -> FittedModel:
        """Without the notices on a finished model, which would read as if they held for every group."""
        return self._inner.summarise_and_fit(with_pooling(data) if self._inner.pools_categories else data, options)

    def _fit_groups(self, groups: Groups, options: Options) -> dict[int, FittedModel]:
        """By their numbers."""
        work, size = groups.data.work, 0
        groups.profile()
        models: dict[int, FittedModel] = self._fit_together(groups, options)
        alone = [group for group in groups.groups if group.number not in models and groups.schema(group).inputs]
        for group in groups.groups:
            if group in alone:
                with work.unrecorded(group is not alone[0]), work.scope():
                    if fitted := self._fit_alone(groups.training_set(group, len(alone)), groups, group, options):
                        models[group.number] = fitted
            if fitted := models.get(group.number):
                size += len(json.dumps(fitted.params))
            if size > MAX_GROUPED_BYTES:
                raise UnsuitedError(f"The groups' models pass the limit of {MAX_GROUPED_BYTES:,} bytes. {_SMALLER}")
        return models

    def _fit_together(self, groups: Groups, options: Options) -> dict[int, FittedModel]:
        from sqlmine.algorithms.groups import bayes, cart
        from sqlmine.algorithms.trees.cart import CART

        if isinstance(self._inner, CART) and options.get("first_split") is None:
            return cart.fit_together(self._inner, groups, options)
        return bayes.fit_together(groups, options) if self._is_bayes else {}

    def _fit_alone(self, data: TrainingSet, groups: Groups, group: Group, options: Options) -> FittedModel | None:
        work = data.work
        if not data.schema.inputs:
            return None
        try:
            fitted = self._fit_one(data, options)
        except FirstSplitError:
            return None
        except UnsuitedError as error:
            raise UnsuitedError(f"In the group {text.shown(group.value)}: {error}") from None
        if fitted.rows is not None:
            _check_searching(groups)
            work.keep(fitted.rows)
        return fitted

    def members(self, fitted: Fitted) -> list[Scoring]:
        """Each group's model, and last that of all rows. They follow the whole model's decision rule."""
        found = []
        for number, (own, saved) in enumerate(zip(fitted.schema.members, fitted.params["members"], strict=True), 1):
            schema = replace(own, decision=fitted.schema.with_classes(own.classes, ()).decision)
            rows = own_table(number) if "columns" in saved else None
            found.append(Scoring.of(self._inner, FittedModel(schema, saved["params"], rows)))
        return found

    def _merged(self, fitted: Fitted) -> tuple[Fitted, list[Scoring], Merger, Plan]:
        if self._compiled is not None and self._compiled[0] is fitted:
            return self._compiled
        schema, values, scorings = fitted.schema, fitted.params["values"], self.members(fitted)
        members = []
        for number, (own, saved) in enumerate(zip(scorings, fitted.params["members"], strict=True), 1):
            columns = [q.named(q.col(stored), name) for name, stored in saved.get("columns", {}).items()]
            rows = select(columns, fitted.rows, q.eq(GROUP, q.integer(number))) if columns and fitted.rows else None
            members.append(Member(number, own.classifier.name, rows))
        pooling = [{f.input_name: f.pooling(f.input) for f in own.schema.inputs if f.pooled} for own in scorings]
        starts = [Stage("pooled", f"A group's rare categories count as {OTHER}.", own) for own in pooling]
        branching = all(own.plan.branching for own in scorings) and not any(pooling)
        merger, first = Merger(members, _vector_keys(scorings)), numbering(_by(fitted), values)
        stages = merger.merged(
            [[start, *own.stages] for start, own in zip(starts, scorings, strict=True)],
            (_by(fitted), values) if branching else None,
        )
        if branching and isinstance(trees := stages[0], Stage):
            first, stages = Stage(first.name, trees.comment, {**first.values, **trees.values}), stages[1:]
        shares = [dict(zip(own.schema.classes, own.probabilities, strict=True)) for own in scorings]
        probabilities = [merger.result([own.get(label, q.double(0)) for own in shares]) for label in schema.classes]
        places = [[schema.classes.index(label) + 1 for label in own.schema.classes] for own in scorings]
        choices = [CHOICE if len(own) == len(schema.classes) else q.lookup(own, CHOICE) for own in places]
        plan = Plan([first, *stages], probabilities, merger.result(choices), branching=branching)
        self._compiled = fitted, scorings, merger, plan
        return self._compiled

    def _looked_up(self, fitted: Fitted) -> LookedUp | None:
        by, members = _by(fitted), [own.fitted for own in self.members(fitted)]
        schema = replace(fitted.schema, features=tuple(f for f in fitted.schema.features if f is not by))
        return LookedUp(schema, members) if self._is_bayes and can_look_up(schema, members) else None

    def compile(self, fitted: Fitted) -> Plan:
        if looked_up := self._looked_up(fitted):
            return looked_up.plan(numbering(_by(fitted), fitted.params["values"]))
        return self._merged(fitted)[-1]

    def explain(self, fitted: Fitted) -> Explanation:
        """The reasons of the row's own group."""
        if looked_up := self._looked_up(fitted):
            return looked_up.explanation()
        _, scorings, merger, _ = self._merged(fitted)
        searches = any(isinstance(stage, Search) for stage in scorings[-1].explanation.stages)
        if searches and len(scorings) > MAX_SEARCHING_GROUPS + 1:  # it would take minutes to plan
            why = f"sqlmine: an ensemble explains up to {MAX_SEARCHING_GROUPS} groups. Train on this one alone: "
            refused = q.failure(joined(why, q.coalesce(_by(fitted).input, q.text("NULL"))), "VARCHAR")
            return Explanation([], in_order([reason(q.NULL, q.NULL, refused, q.double(0))]))
        self._compiled = None  # the merger moves on
        stages = merger.merged([own.explanation.stages[len(own.stages) :] for own in scorings])
        return Explanation(stages, merger.result([own.explanation.reasons for own in scorings]))

    def importance(self, fitted: Fitted) -> list[float]:
        """The groups' shares, each weighted by the rows that it answers for."""
        *weights, whole = (saved["weight"] for saved in fitted.params["members"])
        *rows, all_rows = (saved["rows"] for saved in fitted.params["members"])
        weights.append(whole * (all_rows - sum(rows)) / all_rows)
        amounts: dict[str, float] = defaultdict(float)
        for own, weight in zip(self.members(fitted), weights, strict=True):
            found = own.classifier.importance(own.fitted)
            for feature, amount in zip([*own.schema.features, *own.schema.unsummarised], found, strict=True):
                amounts[feature.summary_of or feature.alias] += weight * amount / (sum(found) or 1)
        return [amounts[feature.alias] for feature in fitted.schema.inputs]

    def describe(self, fitted: Fitted, most_lines: int | None) -> list[str]:
        by = text.shown(fitted.params["by"])
        lines: list[str] = []
        titles = [*(f"{by} = {text.shown(value)}" for value in fitted.params["values"]), f"Any other {by}"]
        for title, own, saved in zip(titles, self.members(fitted), fitted.params["members"], strict=True):
            if most_lines and len(lines) > most_lines:
                return [*lines, f"... and more, {len(titles):,} models in all. {text.SEE_ALL}"]
            shown = own.classifier.describe(own.fitted, most_lines and _LINES_PER_GROUP)
            lines.append(f"{title}: {own.classifier.title}, from {text.counted(saved['rows'], 'row')}")
            lines += [*(f"  {line}".rstrip() for line in shown), ""]
        return lines[:-1]

    def rules(self, fitted: Fitted) -> list[Rule]:
        """Each starts with its group. Support is a share of that group's rows."""
        by, values, rules = _by(fitted), fitted.params["values"], []
        tests = [Condition(by, levels=frozenset([value])) for value in values]
        starts = [(test.text(), test.on_source()) for test in tests]
        listed = q.any_of(*(where for _, where in starts))
        starts.append((f"{text.shown(by.name)} is any other", q.negated(q.coalesce(listed, q.FALSE))))
        for (words, where), own in zip(starts, self.members(fitted), strict=True):
            for found in own.classifier.rules(own.fitted):
                rule = Rule(_within(words, found))
                vars(rule).update(vars(found), conditions=[words, *found.conditions])
                rule.where = q.all_of(where, own.on_source(found) or found.where)
                rules.append(rule)
        return rules

    def simplified_rules(self, fitted: Fitted, options: Options, work: Workspace, source: Source) -> list[Rule]:
        raise SqlmineError("A model per group cannot simplify its rules. Train on one group's rows, without by.")

    def training_rows_held(self, fitted: Fitted) -> int:
        held = [own.training_rows_held for own in self.members(fitted)]
        return min(sum(held), fitted.params["members"][-1]["rows"])

    def most_tested(self, fitted: Fitted) -> int | None:
        whole = self.members(fitted)[-1]
        return whole.classifier.most_tested(whole.fitted)


def _vector_keys(members: Sequence[Scoring]) -> set[str]:
    from sqlmine.algorithms.knn.space import Space

    return {vector.axis for own in members if own.classifier.name == "knn" for vector in Space.of(own.fitted).vectors}


def _within(group: str, rule: Rule) -> str:
    if not rule.conditions:
        return f"IF {group} THEN {rule.partition('THEN ')[2] or rule}"
    rest, first = rule.removeprefix("IF "), rule.conditions[0]
    if first.endswith(" or missing") and rest.startswith(first):
        rest = f"({first}){rest.removeprefix(first)}"
    return f"IF {group} AND {rest}"


def _by(fitted: Fitted) -> Feature:
    return next(feature for feature in fitted.schema.features if feature.column == fitted.params["by"])


def _check_searching(groups: Groups) -> None:
    if len(groups.groups) > MAX_SEARCHING_GROUPS:
        raise UnsuitedError(
            f'"{groups.by.column}" has {len(groups.groups):,} groups, and models that keep a table of their own may '
            f"have {MAX_SEARCHING_GROUPS}. Use fewer groups, or another algorithm."
        )


def _whole_schema(data: TrainingSet, by: Feature, values: Sequence[str], members: Sequence[Schema]) -> Schema:
    """It reads what any member reads, and knows only the categories that one of them knows."""
    levels: dict[str, set[str]] = defaultdict(set, {by.alias: set(values)})
    pooled: dict[str, float] = {}
    for feature in (feature for member in members for feature in member.inputs):
        levels[feature.alias].update(feature.own_levels)
        pooled |= {feature.alias: feature.pooled_share} if feature.pooled else {}

    def known(feature: Feature) -> Feature:
        kept = levels[feature.alias]
        if feature is by or (feature.alias not in pooled and len(kept) == len(feature.levels)):
            return feature
        respelled = tuple((typed, level) for typed, level in feature.respelled if level in kept)
        share = pooled.get(feature.alias, 1 / data.count)
        return replace(feature, levels=tuple(sorted({*kept, OTHER})), respelled=respelled, pooled_share=share)

    features = tuple(known(feature) for feature in data.features if feature.alias in levels)
    return replace(data.schema, features=features, members=tuple(members))


def _one_table(work: Workspace, models: Sequence[FittedModel], members: Sequence[MemberParams]) -> Expr | None:
    """The models' own tables as one, in which each row has its `GROUP`."""
    tables = {number: model.rows for number, model in enumerate(models, 1) if model.rows is not None}
    stored: dict[tuple[str, str], str] = {}
    for number, table in tables.items():
        members[number - 1]["columns"] = {
            column.name: stored.setdefault((column.name, column.type), f"column_{len(stored) + 1}")
            for column in work.engine.describe(table)
        }
    branches = []
    for number, table in tables.items():
        own = {column: q.col(name) for name, column in members[number - 1]["columns"].items()}
        values = [q.named(own.get(column) or q.cast(q.NULL, kind), column) for (_, kind), column in stored.items()]
        branches.append(select([q.named(q.integer(number), GROUP), *values], table))
    if not branches:
        return None
    with work.unrecorded():
        return work.table("groups", "Store the groups' tables as one", union_all(branches), lasting=True)
