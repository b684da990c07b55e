"""What every algorithm on the grower shares: one table, or many folds in the same passes."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from sqlmine.algorithms.base import Classifier, FittedModel
from sqlmine.algorithms.options import Options
from sqlmine.algorithms.trees.encoding import EXACT_ROWS, Encoding
from sqlmine.algorithms.trees.routing import NODE
from sqlmine.algorithms.trees.tree import Node
from sqlmine.features.folds import Fold, Folds
from sqlmine.features.schema import Schema
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.templates import Fragment, bind
from sqlmine.query.workspace import Workspace

# Folds grow together up to this many rows in all.
_ROWS_TOGETHER = 120_000


class GrownClassifier(Classifier):
    # Above this many rows, numbers are put in bins.
    exact_rows = EXACT_ROWS

    def encoding(self, data: TrainingSet, options: Options) -> Encoding:
        return Encoding.of(data)

    @abstractmethod
    def grown(self, encoding: Encoding, start: Fragment, roots: Sequence[Node], options: Options) -> Sequence[Any]:
        """What each root grows into. `start` selects their encoded rows, each with its root as `node`."""

    @abstractmethod
    def finished(self, grown: Any, schema: Schema, work: Workspace) -> FittedModel: ...

    def fit(self, data: TrainingSet, options: Options) -> FittedModel:
        encoding = self.encoding(data, options)
        start = bind("trees/start", columns=[q.named(q.integer(1), NODE), *encoding.columns()], rows=data.rows)
        (grown,) = self.grown(encoding, start, [Node(list(data.class_weights), id=1)], options)
        return self.finished(grown, data.schema, data.work)

    def fit_together(self, folds: Folds, options: Options) -> Iterator[FittedModel] | None:
        """Bins are learnt inside each fold, so only trees without them can share their passes."""
        return None if folds.data.count > self.exact_rows else self._grown_together(folds, options)

    def _grown_together(self, folds: Folds, options: Options) -> Iterator[FittedModel]:
        whole, at_once = folds.data, max(1, _ROWS_TOGETHER // folds.data.count)
        # Default sizes follow the rows that there are, so only folds of about one size go together.
        batches: list[list[Fold]] = []
        for fold in folds.folds:
            if (
                not batches
                or len(batches[-1]) == at_once
                or abs(folds.training_rows(fold) / folds.training_rows(batches[-1][0]) - 1) > 0.1
            ):
                batches.append([])
            batches[-1].append(fold)
        for batch in batches:
            roots = [Node(folds.class_weights(fold), id=at) for at, fold in enumerate(batch, 1)]
            typical = replace(whole, count=folds.training_rows(batch[0]), class_weights=roots[0].counts)
            with whole.work.unrecorded(batch is not batches[0]), whole.work.scope():
                found = self.grown(self.encoding(typical, options), folds.rows_by_fold(batch), roots, options)
            for fold, grown in zip(batch, found, strict=True):
                yield self.finished(grown, replace(whole.schema, features=folds.features(fold)), whole.work)
