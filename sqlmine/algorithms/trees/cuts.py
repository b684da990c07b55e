"""Two-way splits: every cut along a number, or along an ordering of the categories."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from sqlmine.algorithms.trees.counting import class_counts
from sqlmine.algorithms.trees.grower import Branching, SplitRule
from sqlmine.algorithms.trees.sql import GAIN, Cte, alias, cte, known, listed, more, spelled
from sqlmine.algorithms.trees.tree import Split
from sqlmine.algorithms.trees.winners import result
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind, formula, union_all
from sqlmine.query.workspace import Record

# Beyond this, most classes are absent from most nodes, and a column for each costs more than it saves.
_FEW_CLASSES = 5
# Below this, a row for each class costs little, and with over two classes its SQL is the shortest.
_FEW_ROWS = 500
# With a row for each class, and with one for all.
_SIZES = {"size": ("SUM(total)", "size"), "low": ("SUM(n_low)", "low"), "high": ("SUM(total - n_low)", "size - low")}


@dataclass(frozen=True)
class Cuts:
    """Builds the CTE `cuts`: a row per node, attribute and `cut`, with its `gain`."""

    rule: SplitRule
    impurity: str  # the formula: "gini" or "entropy"
    missing: bool = False  # there are missing values, to be tried on each side
    orderings: bool = False  # an attribute's categories have several orders, told apart by `sorted_by`
    neighbours: bool = True  # each cut gives the `next_place`
    fractions: bool = False  # counts are not whole, so a difference may leave a trace of rounding

    @property
    def keys(self) -> list[str]:
        return ["node", "attribute", *["sorted_by"] * self.orderings]

    @property
    def ties(self) -> Expr:
        order: list[Expr] = [*map(q.internal, [*self.keys[2:], "cut", *["missing_side"] * self.missing])]
        if self.orderings and list(classes := self.rule.data.schema.classes) != sorted(classes):
            order[0] = q.lookup([sorted(classes).index(label) for label in classes], order[0])  # as text
        return listed(*order)

    def ordered(self, numbers: Expr | None, categories: Expr | None = None) -> Cte:
        """The counts, each value with its `place`. Categories get theirs from the CTE `places`."""
        parts = []
        if categories is not None:
            keys = listed(*self.keys, "value")
            columns = q.STAR if numbers is None else listed(keys, "place", "label", "n")
            parts.append(bind("trees/cuts/categories", columns=columns, categories=categories, keys=keys))
        if numbers is not None:
            blanks = [alias(self.rule.encoding.first_class, "sorted_by")] * self.orderings + [
                alias(q.NULL, "value")
            ] * len(parts)
            parts.append(bind("trees/cuts/numbers", keys=listed("node", "attribute", *blanks), numbers=numbers))
        return "ordered", "", union_all(parts)

    @property
    def _form(self) -> Literal["rows", "columns", "squares"]:
        """How a cut holds its classes: a row for each, columns for each, or only the sums that Gini needs."""
        if self.rule.encoding.by_name or (self.rule.data.count < _FEW_ROWS and len(self._labels) > 2):
            return "rows"
        if len(self._labels) <= _FEW_CLASSES:
            return "columns"
        return "squares" if self.impurity == "gini" and not self.fractions else "rows"  # squares must be exact

    def measure(self, name: str) -> Expr:
        """A cut's `size`, `low`, `high` or `impurity`, for the arguments of `steps`."""
        if name != "impurity":
            return spelled(_SIZES[name][self._form != "rows"])
        if self._form != "rows":
            return q.div(self._weighted_impurities()["node"], q.internal("size"))
        return formula(f"trees/{self.impurity}", p=q.internal("p"))

    def steps(
        self, smallest_side: Expr | None, *, apart: Expr | None = None, columns: Sequence[Expr] = ()
    ) -> list[Cte]:
        """From `ordered`. A cut must leave `smallest_side` on each side, and its neighbours be `apart`."""
        following = [alias(spelled("LEAD(place) OVER so_far"), "next_place")] * self.neighbours
        build, ends = {
            "rows": (self._sides, [""]),
            "columns": (self._sides_by_column, [f"_{label}" for label in self._labels]),
            "squares": (self._sides_by_squares, ["_squares", "_products"]),
        }[self._form]
        steps = build(following)
        if self.missing:
            moved = "n_low{0} + CASE WHEN side = 'low' THEN n_missing{0} ELSE 0 END AS n_low{0}"
            lows = listed(*(spelled(moved.format(end)) for end in ends))
            totals = listed(*(f"total{end}" for end in ends if end != "_products"))
            steps.append(cte("both_sides", "cuts/missing_sides", keys=listed(*self.keys), totals=totals, n_low=lows))
        if self.fractions:
            smallest_side = q.double(1e-300) if smallest_side is None else smallest_side
            apart = spelled("next_place IS NOT NULL") if apart is None and not self.missing else apart
        sides = {"sides": q.table(steps[-1][0]), "is_not_last": apart}
        slots = {
            "keys": listed(*self.keys, *["next_place"] * self.neighbours, *["missing_side"] * self.missing),
            "more": more(*columns),
            "smallest_side": smallest_side,
        }
        if self._form != "rows":
            return [*steps, cte("cuts", "cuts/gains_by_column", **self._weighted_impurities(), **sides, **slots)]
        n_low, n_high = "n_low", "(total - n_low)"
        if self.impurity == "entropy":  # an absent class has no share, and so no logarithm
            n_low, n_high = (
                "NULLIF(n_low, 0)",
                f"NULLIF({'GREATEST(total - n_low, 0)' if self.fractions else 'total - n_low'}, 0)",
            )
        shares = cte("side_shares", "cuts/shares", n_low=spelled(n_low), n_high=spelled(n_high), **sides)
        node, low, high = (formula(f"trees/{self.impurity}", p=q.internal(p)) for p in ("p", "p_low", "p_high"))
        return [*steps, shares, cte("cuts", "cuts/gains", node=node, low=low, high=high, **slots)]

    @property
    def _labels(self) -> range:
        return range(1, len(self.rule.data.schema.classes) + 1)

    def _weighted_impurities(self) -> dict[str, Expr]:
        """Of the node and of each side, the impurity times the size."""

        def weighted(size: str, count: str, squares: str) -> Expr:
            if self._form == "squares":
                return formula("trees/cuts/gini_of_squares", size=spelled(size), squares=spelled(squares))
            part = partial(formula, f"trees/cuts/{self.impurity}_of_class", size=spelled(size))
            return q.add(*(part(n=spelled(count.format(label))) for label in self._labels))

        high_squares = "(total_squares - 2 * n_low_products + n_low_squares)"
        return {
            "node": weighted("size", "total_{0}", "total_squares"),
            "low": weighted("low", "n_low_{0}", "n_low_squares"),
            "high": weighted("(size - low)", "(total_{0} - n_low_{0})", high_squares),
        }

    def _sides_by_squares(self, following: Sequence[Expr]) -> list[Cte]:
        missing = {
            f"missing_{name}": formula("trees/cuts/missing", n=q.internal(name)) if self.missing else None
            for name in ("n", "products", "crossed")
        }
        slots = {"keys": listed(*self.keys), "next_place": more(*following)}
        n_missing = q.internal("n_missing") if self.missing else None
        return [cte("sides", "cuts/sides_by_squares", n_missing=n_missing, **missing, **slots)]

    def _sides(self, following: Sequence[Expr]) -> list[Cte]:
        keys, count = listed(*self.keys), formula("trees/cuts/missing", n=q.internal("n"))
        missing = [alias(count, "n_missing"), alias(spelled("SUM({}) OVER (PARTITION BY {})", count, keys), "missing")]
        counts = known("ordered", self.missing, "place")
        return [
            cte("classes", "cuts/classes", keys=keys, missing=more(*missing * self.missing)),
            cte("sides", "cuts/sides", keys=keys, known=counts, next_place=more(*following)),
        ]

    def _sides_by_column(self, following: Sequence[Expr]) -> list[Cte]:
        labels = self._labels
        counts = [spelled(f"SUM(CASE WHEN label = {label} THEN n ELSE 0 END) AS n_{label}") for label in labels]
        # Each sum of a class, by its name and that of the sum over all classes.
        kinds: dict[tuple[str, str], Callable[[Expr], Expr]] = {
            ("n_low", "low"): lambda n: spelled("SUM({}) OVER so_far", n),
            ("total", "size"): lambda n: spelled("SUM({}) OVER whole", n),
        }
        if self.missing:
            kinds["n_missing", "missing"] = lambda n: spelled("{} OVER whole", formula("trees/cuts/missing", n=n))
        sums = [
            alias(summed(q.internal(f"n_{label}")), f"{name}_{label}")
            for (name, _), summed in kinds.items()
            for label in labels
        ]
        in_all = [alias(q.add(*(q.internal(f"{name}_{label}") for label in labels)), whole) for name, whole in kinds]
        slots = {
            "in_all": listed(*in_all),
            "sums": listed(*self.keys, "place", *following, *sums),
            "counts": listed(*self.keys, "place", *counts),
        }
        return [cte("sides", "cuts/sides_by_column", keys=listed(*self.keys), **slots)]

    def result(self, *scores: Expr | str) -> Fragment:
        data = self.rule.data
        arms = "CASE WHEN place > cut THEN 'high' WHEN place <= cut THEN 'low'" + " ELSE missing_side" * self.missing
        columns: list[Expr | str] = [*scores, "chosen", *["cut", "next_place"] * bool(data.numeric)]
        columns += [*["missing_side"] * self.missing, alias(spelled(f"{arms} END"), "branch")]
        columns += ["value"] * bool(data.categorical)
        return result(self.rule.encoding, "ordered", columns, summed=bool(data.numeric), orderings=self.orderings)

    def best_few(self, is_shown: Expr, gain: Expr = GAIN, *, of_categories: bool = False) -> Fragment:
        """For a lesson, each attribute's best cuts by `gain`."""
        columns = [*self.keys, "cut", *["next_place"] * self.neighbours, *["missing_side"] * self.missing]
        slots = {"columns": listed(*columns, *["value"] * of_categories), "keys": listed(*self.keys)}
        return bind("trees/cuts/best_few", gain=gain, ties=self.ties, is_shown=is_shown, **slots)

    def branching(self, rows: list[Record], threshold: float | None = None) -> Branching:
        """The split that a winner's rows of `result` describe."""
        first, encoding, sides = rows[0], self.rule.encoding, ("low", "high")
        at, counted = encoding.position(first), class_counts(encoding.data.schema, rows, "branch")
        feature, (low, high) = encoding.data.features[at], (counted[side] for side in sides)
        side = first.get("missing_side")
        missing = sides.index(side) if side else int(sum(high) > sum(low) * (1 + 1e-10))
        cuts: tuple[float, ...] = ()
        groups: tuple[tuple[str, ...], ...] = ()
        if not feature.numeric:
            groups = tuple(tuple(sorted({row["value"] for row in rows if row["branch"] == s} - {None})) for s in sides)
        elif first["next_place"] is not None:
            cuts = (encoding.threshold(feature, first) if threshold is None else threshold,)
        return Branching(Split(at, cuts, groups, missing, saw_missing=bool(side)), [low, high])
