"""A plan as a single expression, for a macro or a function that has no variables.

A value that is used twice is bound by passing a one-item list through a lambda. The calls are chained,
since nested lambdas bind in exponential time on DuckDB.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, partial

from sqlglot import exp

from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.scoring.plan import Stage

BOUND = exp.Identifier(this="sqlmine_values")


def layers_of(stages: Sequence[Stage], result: Expr) -> tuple[list[dict[str, Expr]], Expr]:
    """The stages that need binding. A stage whose values are each used once is written into its users."""
    layers: list[dict[str, Expr]] = [{"": result}]
    uses = Counter(q.references(result))
    for stage in reversed(stages):
        if all(uses[name] <= 1 for name in stage.values):
            layers = [{name: q.substitute(value, stage.values) for name, value in layer.items()} for layer in layers]
        else:
            layers.insert(0, dict(stage.values))
        uses.update(name for value in stage.values.values() for name in q.references(value))
    return layers[:-1], layers[-1][""]


def with_carried(layers: Sequence[Mapping[str, Expr]], result: Expr) -> list[dict[str, Expr]]:
    """Each layer with just what later ones read, including values passed on from earlier ones."""
    wanted = set(q.references(result))
    complete: list[dict[str, Expr]] = []
    for layer in reversed(layers):
        complete.insert(0, {name: layer.get(name, q.col(name)) for name in sorted(wanted)} or {"unused": q.TRUE})
        wanted = {name for value in complete[0].values() for name in q.references(value)}
    return complete


def field(of: Expr, name: str) -> Expr:
    return q.idiom("field", of, q.text(name))


def struct(values: Mapping[str, Expr]) -> Expr:
    return q.idiom("struct", *(q.idiom("pair", q.text(name), value) for name, value in values.items()))


def bound_in_turn(first: Expr, layers: Sequence[Mapping[str, Expr]], result: Expr) -> Expr:
    """`result`, where each layer reads the fields of the one before it, starting from the struct `first`."""

    bound = cache(partial(field, BOUND))  # one node for each name, which is then spelled once

    def from_bound(node: Expr) -> Expr:
        return q.rewrite(node, lambda part: bound(part.name) if isinstance(part, exp.Column) else None)

    chain = q.array([first])
    for step in [*map(struct, layers), result]:
        chain = q.idiom("each", chain, BOUND, from_bound(step))
    return q.idiom("item", chain, q.integer(1))
