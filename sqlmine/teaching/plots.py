"""Which pictures a model has, by kind."""

from __future__ import annotations

from collections.abc import Sequence

from sqlmine.algorithms.trees.classifier import TreeClassifier
from sqlmine.display.picture import Diagram, Picture, check_can_plot
from sqlmine.errors import SqlmineError, did_you_mean
from sqlmine.teaching import charts, maps, tree_pictures
from sqlmine.teaching.subject import RowChoice, Subject

_SYNONYMS = {"loss": "history", "fitness": "history", "neighbors": "neighbours"}


def kinds_of(subject: Subject) -> list[str]:
    """The most telling one first."""
    classifier, name = subject.scoring.classifier, subject.scoring.classifier.name
    has = {
        "tree": isinstance(classifier, TreeClassifier),
        "likelihoods": name == "naive_bayes",
        "neighbours": name == "knn" and len(subject.plain_features) > 1,
        "memberships": name == "fuzzy" and any(feature.numeric for feature in subject.schema.features),
        "regions": len(subject.plain_features) > 1,
        "history": bool(classifier.history(subject.fitted)),
    }
    kinds = [kind for kind, applies in has.items() if applies]
    return [*kinds, "importance", "confusion", "roc", *(["dot", "mermaid"] if has["tree"] else [])]


def plot(
    subject: Subject, kind: str | None, features: Sequence[str] | None = None, row: RowChoice = None
) -> Picture | Diagram:
    kinds, fitted, classifier = kinds_of(subject), subject.fitted, subject.scoring.classifier
    kind = kinds[0] if kind is None else _SYNONYMS.get(str(kind), str(kind))
    if kind not in kinds and (kind == "regions" or (kind == "neighbours" and classifier.name == "knn")):
        raise SqlmineError(
            f'This model has no picture "{kind}", which needs two numeric or categorical columns. '
            f"Its pictures are {', '.join(kinds)}."
        )
    if kind not in kinds:
        raise SqlmineError(f'This model has no picture "{kind}".{did_you_mean(kind, kinds)}')
    if isinstance(classifier, TreeClassifier) and kind in ("tree", "dot", "mermaid"):
        root = classifier.root(fitted)
        if kind == "tree":
            return tree_pictures.picture(root, fitted.schema, "The tree. Each bar shows the class shares of its node")
        return (tree_pictures.dot if kind == "dot" else tree_pictures.mermaid)(root, fitted.schema)
    check_can_plot()
    drawers = {
        "likelihoods": lambda: charts.likelihoods(fitted, classifier.importance(fitted)),
        "neighbours": lambda: maps.neighbours(subject, subject.row(row), features),
        "memberships": lambda: charts.memberships(fitted),
        "regions": lambda: maps.regions(subject, features),
        "history": lambda: charts.history(classifier.history(fitted)),
        "importance": lambda: charts.importance(subject.record.importance()),
    }
    return drawers[kind]() if kind in drawers else subject.validate().plot(kind)
