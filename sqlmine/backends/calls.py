"""Finds `sqlmine_predict(model, alias)` and its kin in a statement, for engines that need them written out."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import TokenType

from sqlmine.algorithms.scoring import Scoring
from sqlmine.errors import SqlmineError
from sqlmine.evaluation import drift
from sqlmine.evaluation.metrics import SQL_REPORT, evaluate
from sqlmine.features.reading import level_of
from sqlmine.features.schema import Schema
from sqlmine.query import nodes as q
from sqlmine.query.engine import Column, Engine, Source
from sqlmine.query.kinds import Kind
from sqlmine.query.templates import Fragment, bind, render, select, subquery
from sqlmine.query.workspace import workspace
from sqlmine.sources.opening import open_source
from sqlmine.sources.tables import tokens_of
from sqlmine.store.catalog import Catalog

_NAMING = (TokenType.ALIAS, TokenType.VAR, TokenType.IDENTIFIER)


@dataclass(frozen=True)
class Call:
    function: str  # without "sqlmine_"
    model: str
    alias: str  # as written
    key: str | None  # the label in sqlmine_proba(...)[label]
    start: int
    end: int
    has_alias: bool  # a name follows it

    @property
    def column(self) -> str:
        """The name that stands for the call while the statement is analysed."""
        return f"sqlmine_call_{self.start}"


def _calls(text: str, dialect: str, functions: tuple[str, ...]) -> Iterator[Call]:
    """Each call with a constant model and a plain name."""
    tokens = ("sqlmine_" in text.lower() and tokens_of(text, dialect)) or []
    for at, token in enumerate(tokens):
        function = token.text.lower().removeprefix("sqlmine_")
        if token.token_type != TokenType.VAR or function not in functions or function == token.text.lower():
            continue
        words = tokens[at + 1 : at + 6]
        if [word.text for word in words[::2]] != ["(", ",", ")"] or words[1].token_type != TokenType.STRING:
            continue
        last, key = at + 5, None
        if function == "proba" and [word.text for word in tokens[last + 1 : last + 4 : 2]] == ["[", "]"]:
            last, key = last + 3, tokens[last + 2].text
        name = words[3].text if words[3].token_type == TokenType.STRING else text[words[3].start : words[3].end + 1]
        has_alias = any(following.token_type in _NAMING for following in tokens[last + 1 : last + 2])
        yield Call(function, words[1].text, name, key, token.start, tokens[last].end + 1, has_alias)


def _replaced(text: str, replacements: list[tuple[Call, str]]) -> str:
    for call, replacement in reversed(replacements):
        text = text[: call.start] + replacement + text[call.end :]
    return text


def with_reports(catalog: Catalog, text: str) -> str:
    """The statement with the rows of `sqlmine_evaluate`, `sqlmine_confusion` and `sqlmine_drift` in their place."""
    engine, replacements = catalog.engine, []
    for call in _calls(text, engine.dialect.name, ("evaluate", "confusion", "drift")):
        record = catalog.load(catalog.find(call.model))
        with open_source(engine, call.alias) as source:
            if call.function == "drift":
                found = drift.drift(engine, record.scoring, record.profile, source, call.model)
                query: Fragment = q.rows(drift.COLUMNS, [list(row.values()) for row in found.to_pylist()])
            else:
                query = _evaluation(engine, record.scoring, source, call)
        whole = bind("query/brackets", query=query) if call.has_alias else subquery(query, f"sqlmine_{call.function}")
        replacements.append((call, render(whole, engine.dialect)))
    return _replaced(text, replacements)


def _evaluation(engine: Engine, scoring: Scoring, source: Source, call: Call) -> Fragment:
    schema = scoring.fitted.schema
    with workspace(engine) as work:
        report = evaluate(work, scoring, schema, source, call.model)
    if call.function == "evaluate":
        types = {name: "BIGINT" if name == "rows" else "DOUBLE" for name in SQL_REPORT}
        rows = [
            q.named(q.cast(q.NULL if (v := getattr(report, name)) is None else q.double(v), kind), name)
            for name, kind in types.items()
        ]
        return bind("query/constants", columns=rows)
    cells = zip(*report.confusion.to_pydict().values(), strict=True)
    types = {"actual_class": "VARCHAR", "predicted_class": "VARCHAR", "count": "BIGINT"}
    given = q.rows(types, [(str(actual), str(predicted), n) for actual, predicted, n in cells])
    labels = [q.named(q.cast(q.internal(name), schema.label_type), name) for name in list(types)[:2]]
    return select([*labels, q.internal("count")], subquery(given, "cells"))


class Statement:
    def __init__(self, text: str, engine: Engine) -> None:
        self.text, self._engine, self._dialect = text, engine, engine.dialect.name
        self.calls = list(_calls(text, self._dialect, ("predict", "proba", "explain")))

    def with_calls(self, written_out: Callable[[Call], str]) -> str:
        return _replaced(self.text, [(call, written_out(call)) for call in self.calls])

    @cached_property
    def tree(self) -> exp.Expr:
        """The statement, with each call as the column `call.column` of its alias."""
        try:
            return sqlglot.parse_one(self.with_calls(lambda call: f"{call.alias}.{call.column}"), read=self._dialect)
        except SqlglotError as error:
            raise SqlmineError(f"The statement cannot be read: {str(error).splitlines()[0]}") from error

    @property
    def defines_view(self) -> bool:
        return isinstance(self.tree, exp.Create) and self.tree.kind == "VIEW"

    def column_of(self, call: Call) -> exp.Column:
        return next(column for column in self.tree.find_all(exp.Column) if column.name == call.column)

    def relation_of(self, call: Call) -> exp.Expr:
        """The table or subquery that the call's alias names."""
        column = self.column_of(call)
        scope = column.parent
        while scope is not None:
            joined = [scope.args.get("from_"), *(scope.args.get("joins") or [])]
            items: list[exp.Expr] = [part.this for part in joined if part]
            for item in [*items, scope.this] if isinstance(scope, exp.Update | exp.Delete) else items:
                if item.alias_or_name.lower() == column.table.lower():
                    return item
            scope = scope.parent
        raise SqlmineError(f'sqlmine_{call.function} takes the alias of a table, and "{call.alias}" is not one here.')

    def source_of(self, call: Call) -> Source:
        relation = self.relation_of(call)
        query: exp.Select = exp.select("*").from_(relation.copy())
        scope = relation.parent
        while scope is not None:  # the named queries that it can see
            if isinstance(scope.parent, exp.With):
                visible = exp.With(expressions=[cte.copy() for cte in scope.parent.expressions[: scope.index]])
                scope = scope.parent.parent
            else:
                visible = scope.args.get("with_") or exp.With()
            if visible.expressions:
                query.set("with_", visible.copy())
                query = exp.select("*").from_(query.subquery("source"))
            scope = scope.parent if scope else None
        described = exp.Var(this=f"({query.sql(self._dialect)}) AS source")
        return Source(relation, f'"{call.alias}"', self._engine.describe(described))


def class_named(schema: Schema, key: str) -> int:
    return schema.classes.index(level_of(schema.target, key, "sqlmine_proba"))


def as_arguments(schema: Schema, nested: Kind) -> tuple[Source, list[exp.Expr]]:
    """The model's columns as a function's arguments: as something to read, and as declarations.

    A column with fields is passed as JSON, of the kind `nested`.
    """
    kinds = schema.roots | {feature.root: nested for feature in schema.inputs if feature.path}
    columns = tuple(Column(name, kind, kind.plain_type) for name, kind in kinds.items())
    declarations = [q.raw_sql(lambda _, *both: " ".join(both), q.quoted(c.name), q.type_named(c.type)) for c in columns]
    return Source(q.NULL, "The call", columns), declarations
