"""CART for many groups at once: those that would run the same SQL become the roots of one grower."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable

from sqlmine.algorithms.options import Options
from sqlmine.algorithms.trees.cart import CART
from sqlmine.algorithms.trees.classifier import ROWS_TOGETHER, FittedTree
from sqlmine.algorithms.trees.encoding import EXACT_ROWS
from sqlmine.features.groups import Groups
from sqlmine.features.rare_categories import with_pooling
from sqlmine.features.training_set import TrainingSet


def fit_together(cart: CART, groups: Groups, options: Options) -> dict[int, FittedTree]:
    """Not the groups that have weights, or that are large enough for bins of their own."""
    work = groups.data.work
    models: dict[int, FittedTree] = {}
    small = [group for group in groups.groups if group.weight is None and group.count <= EXACT_ROWS]
    batches: dict[Hashable, dict[int, TrainingSet]] = defaultdict(dict)

    def grow(batch: dict[int, TrainingSet]) -> None:
        with work.unrecorded(bool(models)), work.scope():
            models.update(zip(batch, cart.fit_alike(list(batch.values()), options), strict=True))

    with work.scope():
        for group in [] if groups.data.schema.composites else small:
            data = with_pooling(groups.training_set(group, len(small)))
            if data.features:
                batches[likeness := cart.likeness(data, options)][group.number] = data
                if sum(own.count for own in batches[likeness].values()) >= ROWS_TOGETHER:
                    grow(batches.pop(likeness))
        for batch in batches.values():
            grow(batch)
    return models
