"""Cost-complexity pruning, with the size chosen on rows that the tree has not seen.

For a price alpha per leaf, the best subtree minimises impurity + alpha * leaves. The alpha that gives the trial
trees' held-out rows the lowest Brier score then prunes the real tree. (Accuracy would prune an imbalanced table down to
one leaf.) The same rows choose how far each leaf's probabilities are smoothed towards its parent's.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from sqlmine.algorithms import text
from sqlmine.algorithms.options import Options
from sqlmine.algorithms.trees.classifier import TreeClassifier, default_sizes
from sqlmine.algorithms.trees.encoding import EXACT_ROWS, Encoding
from sqlmine.algorithms.trees.grower import Sizes
from sqlmine.algorithms.trees.tree import Missing, Node
from sqlmine.algorithms.trees.trials import FOLDS, ROUNDING, Trials, best_smoothing, grow_with_trials
from sqlmine.features.training_set import TrainingSet
from sqlmine.query.functions import Vector
from sqlmine.query.templates import Fragment

# A two-way tree this shallow stays small on any table.
_SHALLOW = 10
# Above this, one fold holds enough rows to judge by, unless few of them lie outside the largest class.
_CROSS_VALIDATED_ROWS = 10_000
_FEW_MINORITY_ROWS = 1_000
_ALPHAS: Vector = np.concatenate([[0.0], np.geomspace(1e-7, 1, 140)])
# Smoothing makes a useless leaf nearly harmless, so each must also save this share of what a split gains by chance.
_LEAF_LOSS = 0.3
# The best of so many trees gains a little even on noise, so it must beat a single leaf by this many such gains.
_TREE_LOSS = 4
_RARE = 0.1
_LUCKY_ROWS = 4


class CostComplexityTree(TreeClassifier):
    missing = Missing.SIDE

    @staticmethod
    def impurity(shares: list[float]) -> float:
        return 1 - sum(share * share for share in shares)

    def sizes(self, data: TrainingSet, options: Options) -> Sizes:
        shallow = options["max_depth"] is not None and options["max_depth"] <= _SHALLOW
        return default_sizes(data, options, restrained=not shallow and (options["prune"] or data.count > EXACT_ROWS))

    def grow(self, encoding: Encoding, start: Fragment, roots: Sequence[Node], options: Options) -> None:
        if not options["prune"]:
            super().grow(encoding, start, roots, options)
            return
        data = encoding.data
        count = trial_trees(data)
        grown = grow_with_trials(self.rule(encoding, options), start, roots, count)
        doubt = rare_class_doubt(data)
        for root, trials in zip(roots, grown, strict=True):
            chance, leaves = _chance_gain(data, root) / FOLDS, len(root.leaves())
            losses = trials.losses(_ALPHAS, _LEAF_LOSS * chance, doubt)
            losses[:, -1] -= _TREE_LOSS * chance * count * data.can_tune  # the highest alpha leaves one leaf
            at = np.flatnonzero(losses.min(axis=0) <= losses.min() * (1 + 1e-9))[-1]  # the smallest of the best trees
            data.work.detail("alphas", partial(_compared, trials, losses, int(at), doubt))
            prune(root, float(_ALPHAS[at]), root.weight, doubt)
            root.smooth(smoothing := best_smoothing(losses[:, at]))
            best = f"alpha = {_ALPHAS[at]:.3g}" if at < len(_ALPHAS) - 1 else "The smallest tree"
            data.work.note(
                f"{best} gives the held-out rows the lowest loss. "
                f"So the real tree is pruned from {leaves:,} leaves to {len(root.leaves()):,}. "
                f"Each node's class shares are smoothed by {text.counted(smoothing, 'row')} of its parent's."
            )


def _compared(trials: Trials, losses: Vector, at: int, doubt: float) -> dict[str, object]:
    """For a lesson, each alpha's loss at its best smoothing, without the charges and with them."""
    best = losses.argmin(axis=0), np.arange(len(_ALPHAS))
    found = {"alphas": _ALPHAS, "brier": trials.losses(_ALPHAS, 0.0, doubt)[best], "total": losses[best]}
    return {name: values.tolist() for name, values in found.items()} | {"at": at, "doubt": doubt}


def trial_trees(data: TrainingSet) -> int:
    rare = data.count * data.minority_share < _FEW_MINORITY_ROWS and data.count <= EXACT_ROWS
    return FOLDS if data.count <= _CROSS_VALIDATED_ROWS or rare else 1


def _chance_gain(data: TrainingSet, root: Node) -> float:
    """The Gini impurity times a row's weight. Where a rare class is weighed up, its rows are the ones that count."""
    if not data.weighted:
        return root.gini_loss / root.weight
    weighed = 1 - max(data.class_weights) / data.total_weight
    return root.gini_loss / data.count * max(weighed / data.minority_share, 1)


def rare_class_doubt(data: TrainingSet) -> float:
    """The weight at which a side of a split gets half of its gain.

    Where a class is rare, the purest split sets a few rows apart with some lucky rows of it among them.
    """
    rare = data.can_tune and data.minority_share < _RARE
    return round(_LUCKY_ROWS * data.total_weight / data.count / data.minority_share, 1) if rare else 0.0


def prune(node: Node, alpha: float, whole: float, doubt: float) -> float:
    """Cut the subtree back to its cheapest form, and give what that saves over a leaf."""
    saved = node.gain(doubt) / whole - alpha + sum(prune(child, alpha, whole, doubt) for child in node.children)
    if saved > ROUNDING or node.forced:
        return saved
    node.make_leaf()
    return 0.0
