"""The lesson on nearest neighbours."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa

from sqlmine.algorithms import text
from sqlmine.algorithms.base import FittedModel
from sqlmine.algorithms.knn.nearest import FEW_ROWS, MOST_TERMS, Nearest, Neighbour
from sqlmine.algorithms.knn.pictures import neighbours
from sqlmine.algorithms.knn.space import KnnParams, Space
from sqlmine.algorithms.lessons.base import Lesson, Pictures
from sqlmine.algorithms.lessons.statements import sql_of
from sqlmine.algorithms.lessons.subject import MOST_NAMED_ROWS, STORED_ROWS, Row, RowChoice, Subject
from sqlmine.query import nodes as q
from sqlmine.reports.numerals import bracketed, number, plain
from sqlmine.reports.parts import MOST_LINES_TO_RUN, Answer, Card, Equation, LeftOut, Part, Sql, Table, Verbatim
from sqlmine.reports.picture import can_plot

_MOST_LINES = 24
_MOST_ADDED = 12
# The regions score 8,100 rows.
_MOST_MAPPED = 5_000
_FORMULAS = {
    "euclidean": "distance = √(the sum over the columns of (its value − the row's value)²)",
    "manhattan": "distance = the sum over the columns of |its value − the row's value|",
    "cosine": "distance = 1 − (the dot product of the two rows) / (the length of one × the length of the other)",
}


class NeighboursLesson(Lesson[KnnParams]):
    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        self.params, self.space = self.fitted.params, Space.of(self.fitted)
        self._found: Nearest | None = None

    def learning(self) -> Iterator[Part]:
        yield "k-NN is a lazy learner. It builds no model: it stores the rows, and does its work when a new row comes."
        yield Card("Put the columns on one scale" if self._scaled else "How rows are compared", list(self._scales()))
        yield Card("Store the rows", list(self._storing()))
        yield Card("The number of neighbours", list(self._choice()))

    def model(self) -> Iterator[Part]:
        yield f"The model is {text.counted(self.params['rows'], 'stored row')} and k = {self.params['k']}."
        if self.params.get("points", self.params["rows"]) <= _MOST_MAPPED:
            yield from self.drawn("regions")
        elif can_plot() and "regions" in self.pictures():
            yield LeftOut('the decision regions, which are slow on so many rows. model.plot("regions") draws them')

    def prediction(self, row: Row) -> Iterator[Part]:
        nearest = self._nearest(row)
        yield Card("Measure the distances", list(self._distances(nearest)))
        vote = list(self._vote(nearest, row))
        if can_plot() and len(self.subject.plain_features) > 1:
            vote.append([neighbours(nearest, None)])
        yield Card("Let the nearest vote", [Answer("Which rows vote, and what is each class's share?", vote, lines=4)])

    def kept_rows(self, row: Row) -> tuple[FittedModel[KnnParams], pa.Table] | None:
        """The nearest are enough, since no other can vote."""
        nearest, params = self._nearest(row), self.params.copy()
        params["full_cells"] = []
        rows = nearest.stored_rows()
        return (replace(self.fitted, params=params), rows) if nearest.has_all_voters else None

    def pictures(self, row: RowChoice = None, features: Sequence[str] | None = None) -> Pictures:
        if len(self.subject.plain_features) < 2:
            return {}
        own: Pictures = {"neighbours": lambda: neighbours(self._nearest(self.subject.row(row)), features)}
        return own | super().pictures(row, features)

    def _nearest(self, row: Row) -> Nearest:
        if not self._found or not all(self._found.row[name] == value for name, value in row.items()):
            self._found = Nearest(self.subject, row)
        return self._found

    @property
    def _scaled(self) -> list[tuple[str, float, float]]:
        """Each number's name, mean and deviation."""
        found = zip(self.schema.features, self.space.means, self.space.scales or (), strict=False)
        return [(feature.name, mean, scale) for feature, mean, scale in found if feature.numeric]

    def _scales(self) -> Iterator[Part]:
        features = self.schema.features
        if self._scaled:
            yield (
                "A column of large numbers would decide every distance alone. So each number x becomes "
                "z = (x − mean) / standard deviation. The deviation divides by n, and is set higher for a column that "
                "nearly always has one value."
            )
            lines = [(name, plain(mean), plain(scale)) for name, mean, scale in self._scaled]
            yield Table(["column", "mean", "deviation"], lines, answers=(1, 2) * (self.params["rows"] <= FEW_ROWS))
            yield from self.sql("The mean and variance", "The SQL that measured them, class by class")
        elif any(feature.numeric for feature in features):
            yield "The numbers are used as they are (scale=False), so a column with a wider range counts for more."
        if any(feature.numeric and feature.has_missing for feature in features):
            yield "A missing number counts as its column's mean."
        if not all(feature.numeric for feature in features):
            yield "A category counts as a column of 0 or 1 for each of its values." + (
                " So the same value adds 0 to the sum in a distance, and another value adds 2. One that no stored row "
                "has adds 1."
            ) * (not self.space.cosine)
        for vector in self.space.vectors:
            scaled = f", each divided by {plain(vector.scale, 4)} so as not to drown the other columns"
            yield f"All {vector.feature.length:,} numbers of {vector.feature.name} count{scaled * (vector.scale != 1)}."

    def _storing(self) -> Iterator[Part]:
        rows, points = self.params["rows"], self.params.get("points", self.params["rows"])
        merged = f" Rows with equal values share a point, which leaves {text.counted(points, 'point')}."
        yield f"All {rows:,} rows are kept as points, with their classes.{merged * (points < rows)}"
        if self.params["full_cells"]:
            yield "The points are also sorted into cells, so that a search can skip the far ones. That changes no vote."
        yield from self.sql("Store each distinct point", "The SQL that stored them")

    def _choice(self) -> Iterator[Part]:
        k = self.params["k"]
        step = self.step("Try each k", first=True)
        if step and step.result is not None:
            yield (
                "Each k is tried on a sample of the rows, each of them judged by the others. The Brier score is the "
                "mean squared error of the probabilities. The smallest k within 2 % of the lowest score wins."
            )
            tried = [(own["k"], number(own["brier_score"], 4)) for own in step.result.to_pylist()]
            yield Table(["k", "Brier score"], tried, [at for at, (own, _) in enumerate(tried) if own == k])
            yield f"So k = {k}."
            yield sql_of(step, "The SQL that tried them")
        elif "prior_votes" in self.params:
            yield f"k = {k} did best on a sample of the rows."
        else:
            yield f"k = {k} was {'given' if self.subject.options.get('k') else 'not tuned: it is the default'}."
        weight = "1 / its distance" if self.params["vote"] == "distance" else "the same, however near it is"
        yield f"The {k} nearest rows will vote, and so will any that tie with the last. Each vote counts {weight}."

    def _distances(self, nearest: Nearest) -> Iterator[Part]:
        values = {feature.name: nearest.row[feature.input_name] for feature in self.schema.features}
        is_narrow = len(values) + len(self.space.vectors) <= MOST_TERMS
        listed = sorted(nearest.points, key=lambda near: near.place) if nearest.is_named else nearest.enough
        is_short = len(listed) <= FEW_ROWS
        if self._scaled and is_narrow:
            yield "First scale the row's numbers, as those of the stored rows were."
            for feature, at in ((feature, at) for at, feature in enumerate(self.schema.features) if feature.numeric):
                mean, scale, x = self.space.means[at], (self.space.scales or ())[at], values[feature.name]
                x = mean if x is None else min(max(x, feature.low), feature.high) if feature.clamped else x
                working = f"({plain(x)} − {bracketed(plain(mean))}) / {plain(scale)}"
                yield Equation(f"z of {feature.name}", working, number((x - mean) / scale))
        yield "Measure how far each stored row is from this one."
        yield Verbatim(_FORMULAS[self.space.metric], "formula")
        if not is_narrow and not self.space.cosine:
            yield Answer("How far away is the nearest row that differs?", list(self._by_column(nearest)))

        def distance(near: Neighbour) -> str:
            working = nearest.working(near) if is_short or near.votes else ""
            return " = ".join(filter(None, [working, number(near.distance)]))

        names = ["row"] * nearest.is_named + [", ".join(values)] * (is_narrow and bool(values))
        lines = [
            [near.name] * nearest.is_named
            + [", ".join(map(_value, near.values))] * (is_narrow and bool(values))
            + [self._labels(near), distance(near)]
            for near in listed
        ]
        heads = [*names, self.schema.target.column, "distance"]
        marked = [at for at, near in enumerate(listed) if near.votes]
        caption = "Every stored row" if nearest.is_named else "The nearest stored rows"
        parts: list[Part] = [
            Table(heads, lines, marked, most=MOST_NAMED_ROWS, answers=[len(names) + 1], caption=caption)
        ]
        if len(listed) < self.params.get("points", self.params["rows"]):
            further = self.params["rows"] - sum(near.stored["n"] for near in listed)
            parts += [LeftOut(text.counted(further, "stored row") + ", none of them nearer")] * bool(further)
        # A list of the nearest is the answer itself.
        yield from parts if nearest.is_named else [Answer("Which stored rows are the nearest?", parts)]
        shown = ["name"] * nearest.is_named + self.schema.per_class("n")
        columns = [q.col(name, "stored") for name in (*shown, "n")]
        query = nearest.query(STORED_ROWS, columns, [*map(q.col, shown), q.internal("distance")])
        is_opened = nearest.is_named and is_short and is_narrow
        sql = self.subject.self_contained(query, nearest.stored_rows())
        caption = "The SQL that measures them. The nearest rows are written in, so it runs as it is"
        yield Sql(sql, caption, is_opened, MOST_LINES_TO_RUN)

    def _by_column(self, nearest: Nearest) -> Iterator[Part]:
        near = next((near for near in nearest.points if near.distance), nearest.points[0])
        features, terms = self.schema.features, nearest.terms(near)
        pairs = [
            (f.name, _value(x), _value(nearest.row[f.input_name])) for f, x in zip(features, near.values, strict=True)
        ]
        pairs += [(vector.feature.name, "", "") for vector in self.space.vectors]
        lines = [
            (*pair, " = ".join(dict.fromkeys([working, number(round(term, 3) if self._scaled else term)])))
            for pair, (working, term) in zip(pairs, terms, strict=True)
        ]
        scaled = ", with each number scaled to its z" * bool(self._scaled)
        yield f"For the nearest row that differs, column by column{scaled}:"
        yield Table(["column", near.name or "the nearest", "the row", "adds"], lines, most=_MOST_LINES)
        yield Equation("distance", nearest.working(near), number(near.distance))

    def _labels(self, near: Neighbour) -> str:
        pairs = zip(map(text.shown, self.schema.classes), near.counts, strict=True)
        return ", ".join(label if n == 1 else f"{label} × {plain(n, 4)}" for label, n in pairs if n)

    def _vote(self, nearest: Nearest, row: Row) -> Iterator[Part]:
        voters, k, schema = nearest.voters, self.params["k"], self.schema
        results = {name: q.col(name) for name in (*schema.per_class("votes"), *schema.per_class("p"))}
        found, size = list(map(float, self.subject.values(row, results).values())), len(schema.classes)
        votes, shares, extra = found[:size], found[size:], self.params.get("prior_votes")
        who = ": " + ", ".join(near.name for near in voters)
        yield f"The nearest rows vote{who}." if nearest.is_named else "The rows that are marked above vote."
        if not voters[0].distance:
            yield "The first is at distance 0: the row itself, or one just like it, is among the stored rows."
        if (count := sum(near.stored["n"] for near in voters)) > k:
            many = f"{count:,}" if nearest.has_all_voters else "more"
            yield f"k is {k}, but {many} rows vote, since those at distance {number(voters[-1].distance)} tie."
        by_distance = self.params["vote"] == "distance"
        if is_exact := by_distance and voters[0].distance <= self.space.noise:
            yield "At distance 0 a vote of 1 / distance would be infinite, so the rows that match exactly vote alone."
            voters = [near for near in voters if near.distance <= self.space.noise]
        if extra:
            yield "One more vote is shared out by the classes' shares of all rows, so that no class is impossible."
        totals = [own + more for own, more in zip(votes, extra or [0] * size, strict=True)]
        ranked = sorted((c for c in range(size) if totals[c]), key=lambda c: -totals[c])
        for c in ranked[:_MOST_ADDED]:
            added = [
                plain(near.counts[c], 5) + f"/{plain(near.distance, 5)}" * (by_distance and not is_exact)
                for near in voters
                if near.counts[c]
            ]
            if len(added) > _MOST_ADDED or not nearest.has_all_voters or not added:
                added = [plain(votes[c], 5)]
            working = " + ".join([*added, *([plain(extra[c], 5)] if extra else [])])
            yield Equation(f"votes for {text.shown(schema.classes[c])}", working, plain(totals[c], 5))
        if len(ranked) > _MOST_ADDED:
            yield LeftOut(text.counted(len(ranked) - _MOST_ADDED, "class", "classes") + " with fewer votes")
        whole = (
            f"({' + '.join(plain(totals[c], 5) for c in ranked)})" if 1 < len(ranked) <= 3 else plain(sum(totals), 5)
        )
        if len(ranked) > 1:
            first, second = ranked[:2]
            if not math.isclose(totals[first], totals[second]):
                score = f"{plain(totals[first], 5)} to {plain(totals[second], 5)}"
                yield f"So {text.shown(schema.classes[first])} leads, {score}."
            elif schema.decision.is_by_probability:
                yield "The vote is tied, and a tie goes to the class that sorts first."
        yield "A class's probability is its share of the votes."
        for c in ranked[:_MOST_ADDED]:
            name, working = f"P({text.shown(schema.classes[c])})", f"{plain(totals[c], 5)} / {whole}"
            yield Equation(name, working, plain(shares[c], 4), shares[c] == max(shares))


def _value(value: object) -> str:
    return "missing" if value is None else plain(value) if isinstance(value, float | int) else text.shown(str(value))
