"""Judges a model's newest version against its active one, and activates it if it is better."""

from __future__ import annotations

import logging
from dataclasses import replace

from sqlmine.errors import SqlmineError
from sqlmine.evaluation import metrics
from sqlmine.evaluation.comparison import SIGNIFICANT
from sqlmine.evaluation.paired import TESTS, Paired
from sqlmine.evaluation.report import Promotion, Report
from sqlmine.features.decision import Costs, Decision
from sqlmine.features.labels import decision_for
from sqlmine.features.schema import Schema
from sqlmine.query.engine import Source
from sqlmine.query.nodes import Expr
from sqlmine.query.workspace import Progress, Workspace, workspace
from sqlmine.store.catalog import Catalog
from sqlmine.store.version import Version

log = logging.getLogger("sqlmine")

_LOSSES = ("log_loss", "brier_score", "cost")
# Sums of doubles differ by this much from run to run.
_ROUNDING = 1e-9


def promote(
    catalog: Catalog,
    name: str,
    source: object,
    measure: str,
    costs: Costs | None,
    significant: bool,
    progress: Progress | None,
) -> Promotion:
    if not isinstance(measure, str) or measure not in TESTS:
        raise SqlmineError(f"rank_by must be {' or '.join(map(repr, TESTS))}, not {measure!r}.")
    entries = catalog.versions(name)
    newest, active = entries[-1], next((entry for entry in entries if entry.active), None)
    judged = [newest] if active in (None, newest) else [newest, active]
    versions = [Version(catalog.engine, entry, catalog.load(entry)) for entry in judged if entry]
    schemas = _alike(versions, measure, costs)
    with versions[0].opened(source, *versions[1:]) as opened, workspace(catalog.engine, progress) as work:
        if len(versions) == 2:
            result = _contest(work, opened, versions, schemas, measure, significant)
        else:
            scored = metrics.score(work, versions[0].record.scoring, opened)
            report = _report(work, opened, scored, versions[0], schemas[0])
            if active:
                verdict = f"Kept {newest.reference}. It is the newest version, and is active already."
            else:
                verdict = f"Promoted {newest.reference}. No version was active, so it had none to beat."
            result = Promotion(not active, verdict, measure, None, report, report if active else None)
    if result.promoted:
        catalog.replace_active(active, newest)
    return result


def _alike(versions: list[Version], measure: str, costs: Costs | None) -> list[Schema]:
    """Their schemas, with one positive class and one cost matrix to judge by."""
    new, old = versions[0].schema, versions[-1].schema
    both = " and ".join(version.entry.reference for version in versions)
    if new.target.column.lower() != old.target.column.lower():
        raise SqlmineError(f"{both} predict different columns, so they cannot be compared. Use activate.")
    if measure in ("roc_auc", "f1_score") and (len(new.classes) != 2 or new.classes != old.classes):
        raise SqlmineError(f'rank_by="{measure}" needs the same two classes in {both}. Use "log_loss" or "accuracy".')
    if new.classes != old.classes:
        if measure == "cost":
            raise SqlmineError(f'{both} have different classes, so no cost matrix fits both. Use "log_loss".')
        return [new, old]
    matrix = decision_for(new.target, None, None, costs).costs or new.decision.costs or old.decision.costs
    if measure == "cost" and not matrix:
        raise SqlmineError('rank_by="cost" needs costs, and no version has any. Pass them as costs.')
    return [
        replace(one, decision=Decision(new.decision.positive, one.decision.threshold, matrix)) for one in (new, old)
    ]


def _report(work: Workspace, source: Source, scored: Expr, version: Version, schema: Schema) -> Report:
    reference = version.entry.reference
    class_rows, notices = metrics.check_labels(work, scored, schema)
    report = metrics.measure(work, scored, schema, reference, weighted=version.weighted)
    if version.seems_trained_on(source, class_rows):
        notices.append(f"{reference} seems to have learnt from these rows, which flatters it. Judge on newer ones.")
    for notice in notices:
        log.warning(notice)
    report.notices = notices + version.check_missing(source)
    return report


def _contest(
    work: Workspace, source: Source, versions: list[Version], schemas: list[Schema], measure: str, significant: bool
) -> Promotion:
    paired = Paired(work, source, *(version.record.scoring for version in versions))
    sides = zip((paired.scored, paired.as_active()), versions, schemas, strict=True)
    new, old = reports = [_report(work, source, *side) for side in sides]
    ours, theirs = getattr(new, measure), getattr(old, measure)
    if ours is None or theirs is None:
        raise SqlmineError(f"{source.title} has rows of only one class, so {measure} is undefined.")
    rows = f"on {new.rows:,} rows"
    if abs(ours - theirs) <= _ROUNDING * max(abs(ours), abs(theirs)):
        verdict = f"Kept {old.title}. {new.title} has the same {measure} {rows}: {ours:.4g}."
        if versions[0].schema.decision != versions[1].schema.decision and measure in (
            "log_loss",
            "brier_score",
            "roc_auc",
        ):
            verdict += " That measure cannot see a threshold: rank by accuracy, f1_score or cost."
        return Promotion(False, verdict, measure, 1.0, new, old)
    better, p_value = (ours < theirs) == (measure in _LOSSES), paired.p_value(measure, schemas, reports)
    is_clear = p_value is not None and p_value < SIGNIFICANT
    promoted = better and (is_clear or not significant)
    chance = "These rows cannot tell whether that is chance."
    if p_value is not None:
        shown = f"= {p_value:.2g}" if p_value >= 0.0001 else "< 0.0001"
        chance = f"That {'is unlikely to' if is_clear else 'could'} be chance ({TESTS[measure]}, p {shown})."
    outcome = f"Promoted {new.title}." if promoted else f"Kept {old.title}."
    standing = f"{new.title} is {'better' if better else 'worse'} than {old.title} {rows}"
    verdict = f"{outcome} {standing}: {measure} {ours:.4g} against {theirs:.4g}. {chance}"
    if promoted and versions[0].schema.decision.is_by_probability and not versions[1].schema.decision.is_by_probability:
        verdict += f" Unlike {old.title} it has no threshold or costs, and so predicts the likeliest class."
    return Promotion(promoted, verdict, measure, p_value, new, old)
