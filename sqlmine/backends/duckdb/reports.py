"""The table macros `sqlmine_evaluate` and `sqlmine_confusion`, from the same queries as `Model.evaluate`."""

from __future__ import annotations

from collections.abc import Callable

from sqlglot import exp

from sqlmine.evaluation.metrics import LABELS_SHOWN
from sqlmine.query import nodes as q
from sqlmine.query.templates import Fragment, With, bind, formula, subquery


def report_macros(table: Callable[[str], exp.Table], here: exp.Table) -> list[Fragment]:
    scored, confusion, ranked, per_class = (
        q.table(f"sqlmine_{name}") for name in ("scored", "cells", "ranked", "per_class")
    )
    loss, unused = formula("evaluation/log_loss", share=q.internal("share")), q.cast(q.NULL, "DOUBLE")
    matrix = bind("evaluation/confusion", scored=scored, loss=loss, brier=unused, cost=unused)
    chosen = bind("backends/duckdb/is_positive", scored=scored)
    overall = bind("evaluation/overall", confusion=confusion, per_class=per_class, chosen=chosen, repeats=q.double(1))
    evaluation = With(
        [
            (scored.name, "", bind("backends/duckdb/scored", here=here)),
            (confusion.name, "", matrix),
            (ranked.name, "", bind("evaluation/ranked", scores=bind("backends/duckdb/scores", scored=scored))),
            (per_class.name, "", bind("evaluation/per_class", confusion=confusion, ranked=ranked)),
        ],
        bind("backends/duckdb/evaluation", overall=overall, labels_match=_labels_match(scored)),
    )
    labelled = subquery(bind("backends/duckdb/labelled", here=here), "labelled")
    cells = bind("backends/duckdb/confusion", here=here, labels_match=_labels_match(labelled))
    bodies: dict[str, Fragment] = {"sqlmine_evaluate": evaluation, "sqlmine_confusion": cells}
    return [bind("backends/duckdb/table_macro", name=table(name), body=body) for name, body in bodies.items()]


def _labels_match(labelled: Fragment) -> Fragment:
    mismatch = bind("evaluation/label_mismatch", actual=q.table("sqlmine_labels"), classes=q.table("sqlmine_classes"))
    return bind("backends/duckdb/labels_match", labelled=labelled, mismatch=mismatch, shown=q.integer(LABELS_SHOWN))
