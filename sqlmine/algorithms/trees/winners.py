"""The end of a depth's statement: each node's winner, and the guard that keeps a script to the same splits."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import pyarrow as pa

from sqlmine.algorithms.trees.encoding import Encoding
from sqlmine.algorithms.trees.grower import Level, SplitRule
from sqlmine.algorithms.trees.sql import Cte, alias, cte, listed, spelled
from sqlmine.query import nodes as q
from sqlmine.query.dialects.base import Constant, Dialect, wrapped
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind
from sqlmine.query.workspace import Record

# What the catalog may store of every such result.
SHOWN = "node column_number attribute chosen missing_side branch value label n"
_TYPES = {"node": "INTEGER", "column_number": "INTEGER", "midpoint": "DOUBLE", "is_open": "BOOLEAN"}
_MOST_LISTED = 12


def rounded(score: Expr) -> Expr:
    """So that the order of a sum cannot break a tie."""
    return spelled("ROUND({} * 1e12)", score)


def winners(encoding: Encoding, candidates: Expr, merit: Expr, is_first: Expr | None, eligible: str = "") -> Cte:
    slots = {"merit": merit, "column_number": encoding.column_number, "candidates": candidates}
    if is_first is not None:
        return cte("winners", "first_split", is_first=is_first, **slots)
    return cte("winners", "winners", eligible=spelled(eligible), **slots)


def result(
    encoding: Encoding, counts: str, columns: Sequence[Expr | str], *, summed: bool = False, orderings: bool = False
) -> Fragment:
    """`columns` come from the winners and, for the chosen ones, from `counts`."""
    keys = [q.internal("node", "winners"), attribute := q.internal("attribute", "winners")]
    names = [column if isinstance(column, str) else column.alias for column in columns]
    size = alias(q.sum(q.internal("n")), "n") if summed else "n"
    order = ["node", *(name for name in ("branch", "value") if name in names), "label"]
    order.insert(1, "attribute" if encoding.by_name else "column_number")
    groups = [column if isinstance(column, str) else column.this for column in columns]
    return bind(
        "trees/result",
        columns=listed(keys[0], *encoding.shown(attribute), *columns, encoding.shown_label, size),
        counts=q.table(counts),
        sorted_by=q.internal("sorted_by", "winners") if orderings else None,
        groups=listed(*keys, *groups, q.internal("label", "counts")) if summed else None,
        order=listed(*(spelled(f"{name} ASC") for name in order)),
    )


def chosen_rows(rule: SplitRule, level: Level, found: pa.Table, branch: str) -> dict[int, list[Record]]:
    """The rows of each node's winner, whose column `branch` says which child they belong to."""
    rows: dict[int, list[Record]] = defaultdict(list)
    for row in found.filter(found["chosen"]).to_pylist() if found.num_rows else ():
        rows[row["node"]].append(row)
    level.detail("scores", found.to_pylist)
    if level.work.recording:
        _guard(rule, level, [row for own in rows.values() for row in own], found.column_names, branch)
    return rows


def _guard(rule: SplitRule, level: Level, rows: list[Record], given: list[str], branch: str) -> None:
    """The script stops if a node has another attribute, cut or branches, or if other branches would grow on."""
    names = ["node", "attribute" if rule.encoding.by_name else "column_number"]
    names += [name for name in ("branch", "value", "missing_side") if name in given]
    split: list[Expr] = list(map(q.internal, names))
    trained: list[list[Constant]] = [[row[name] for name in names] for row in rows]
    if "next_place" in given and rule.data.numeric:  # the numbers on either side of a cut must not be stored
        split.append(alias(spelled("cut * 0.5 + next_place * 0.5"), "midpoint"))
        for values, row in zip(trained, rows, strict=True):
            values.append(None if row["next_place"] is None else row["cut"] / 2 + row["next_place"] / 2)
    if level.depth + 1 != rule.sizes.depth:
        smallest, sizes = rule.sizes.smallest_parent, defaultdict(list)
        mixed = "MIN(label) OVER in_branch <> MAX(label) OVER in_branch"
        mixed = "COUNT(*) OVER in_branch > 1" if branch == "value" else mixed  # a row per class
        large = " AND SUM(n) OVER in_branch >= {}" * (smallest > 0)
        split.append(alias(spelled(mixed + large, q.number(smallest)), "is_open"))
        for row in rows:
            sizes[row["node"], row[branch]].append((row["label"], row["n"]))
        is_open = {key: len(dict(own)) > 1 and sum(n for _, n in own) >= smallest for key, own in sizes.items()}
        for values, row in zip(trained, rows, strict=True):
            values.append(is_open[row["node"], row[branch]])
    types = {column.alias_or_name: _TYPES.get(column.alias_or_name, "VARCHAR") for column in split}
    distinct = list(dict.fromkeys(map(tuple, trained)))

    def spell(dialect: Dialect) -> str:
        if not 0 < len(distinct) <= _MOST_LISTED:
            return dialect.rows(types, distinct)
        return "VALUES " + wrapped(dialect.tuples(types, distinct).split(",\n  "), 80).strip()

    first = spelled("MIN(node) OVER ()")  # any differing row may raise the error, so all must give the same message
    message = q.call("CONCAT", q.text("Node "), first, q.text(" would now differ. Train again."))
    slots = {
        "split": listed(*split),
        "trained": q.raw_sql(spell),
        "names": listed(*types),
        "branch": q.internal(branch),
    }
    level.work.guard(
        lambda table: bind("trees/same_splits", stop=q.idiom("stop", message), result=table, **slots),
        f"depth_{level.depth}",
    )
