"""The table macros `sqlmine_evaluate`, `sqlmine_confusion` and `sqlmine_drift`, from the same queries as `Model`'s."""

from __future__ import annotations

from collections.abc import Callable

from sqlglot import exp

from sqlmine.backends.duckdb.macros import DIALECT
from sqlmine.evaluation import drift
from sqlmine.evaluation.metrics import LABELS_SHOWN
from sqlmine.query import nodes as q
from sqlmine.query.templates import Fragment, With, bind, formula, render, select, subquery
from sqlmine.store.catalog import Entry
from sqlmine.store.record import ModelRecord

_SCORED = q.table("sqlmine_drift_rows")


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
    bodies: dict[str, Fragment] = {
        "sqlmine_evaluate": evaluation,
        "sqlmine_confusion": cells,
        "sqlmine_drift": _drift(here),
    }
    return [bind("backends/duckdb/table_macro", name=table(name), body=body) for name, body in bodies.items()]


def _drift(here: exp.Table) -> Fragment:
    source, bins = q.call("QUERY_TABLE", q.internal("sqlmine_source")), q.table("sqlmine_bins")
    queries = [
        (_SCORED.name, "", bind("backends/duckdb/drift_rows", sample=drift.sample(source, [q.STAR]))),
        (bins.name, "", bind("backends/duckdb/drift_bins", here=here)),
    ]
    return With(queries, select([q.STAR], subquery(drift.psi(bins), "report")))


def drift_text(entry: Entry, record: ModelRecord) -> q.Expr:
    """The query that fills a version's bins for `sqlmine_drift`. As text it costs nothing until it is run."""
    if record.profile is None:
        return q.failure(q.text(f"sqlmine: {drift.no_profile(entry.reference)}"), "VARCHAR")
    schema = record.fitted.schema
    rows = bind("backends/duckdb/drift_inputs", reader=q.internal(entry.function()), scored=_SCORED)
    shares = [q.idiom("item", q.internal("sqlmine_shares"), q.integer(at + 1)) for at in range(len(schema.classes))]
    counted = drift.counts(subquery(rows, "inputs"), drift.bins_of(schema, record.profile), shares)
    return q.text(render(drift.beside_profile(schema, record.profile, counted), DIALECT))


def _labels_match(labelled: Fragment) -> Fragment:
    mismatch = bind("evaluation/label_mismatch", actual=q.table("sqlmine_labels"), classes=q.table("sqlmine_classes"))
    return bind("backends/duckdb/labels_match", labelled=labelled, mismatch=mismatch, shown=q.integer(LABELS_SHOWN))
