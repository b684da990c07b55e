"""The lesson on a single tree: a card for each node, whose middle each algorithm fills in."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import pairwise, takewhile
from typing import cast

from sqlmine.algorithms import text
from sqlmine.algorithms.lessons.base import Lesson, Pictures
from sqlmine.algorithms.lessons.board import ClassColumns, Counts, amount, joined, share
from sqlmine.algorithms.lessons.statements import sql_of
from sqlmine.algorithms.lessons.subject import Row, RowChoice, Subject
from sqlmine.algorithms.rule import Condition, merged
from sqlmine.algorithms.trees import pictures, printing
from sqlmine.algorithms.trees.classifier import TreeClassifier, TreeParams
from sqlmine.algorithms.trees.counting import class_counts
from sqlmine.algorithms.trees.descent import Descent
from sqlmine.algorithms.trees.grower import most_cards
from sqlmine.algorithms.trees.tree import Missing, Node
from sqlmine.errors import SqlmineError
from sqlmine.features.preparation import MOST_NAMED_ROWS
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.workspace import Record
from sqlmine.reports.numerals import figure
from sqlmine.reports.parts import Answer, Card, Equation, Folded, Heading, LeftOut, Part, Table, Verbatim

_MOST_RULES = 40
_MOST_NAMES = 24
_LONGEST_LIST = 48
_SHORT_SQL = 60


class TreeLesson(Lesson[TreeParams]):
    model_question, model_lines = "Draw the finished tree, and write down its rules.", 12

    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        self.classifier = cast(TreeClassifier, subject.scoring.classifier)
        self.root = self.classifier.root(self.fitted)
        self.features = {feature.name: feature for feature in self.schema.features}
        copies = self.details("grown")
        self.is_numbered = "numbers" in self.fitted.params  # as its SQL is. An older model's tree is not.
        if copies and not self.is_numbered:
            self.is_numbered = [n.number for n in copies[0][0].walk()] == [n.number for n in self.root.walk()]
        if not self.is_numbered:
            copies, self.steps = [], []
        self.replayed = bool(copies)
        # The cards follow the tree as it grew, before any pruning, if a replay has seen that.
        self.grown: Node = copies[0][0] if copies else self.root
        self.trials: list[Node] = copies[0][1:] if copies else []
        self.kept = {node.number: node for node in self.root.walk()}
        self.weighed = {number for numbers in self.details("carded") for number in numbers}
        self.is_small = subject.rows <= MOST_NAMED_ROWS

    def weighing(self, node: Node) -> Iterator[Part]:
        """How the attributes compete at this node."""
        raise NotImplementedError

    def verdict(self, node: Node) -> Iterator[Part]:
        """Which of them wins and why, or why none does."""
        raise NotImplementedError

    def pruning(self) -> Iterator[Part]:
        return iter(())

    def learning(self) -> Iterator[Part]:
        nodes = sorted(self.grown.walk(), key=lambda node: (node.depth, node.number))
        weighed = self.weighed
        shown = [node for node in nodes if not node.depth or (node.number in weighed if weighed else node.split)]
        shown = shown[: most_cards(self.subject.rows)]
        if any("trial" in step.title for step in self.steps):
            yield "The nodes have the numbers that the SQL gives them. Those that are skipped belong to trial trees."
        yield self._card(self.grown, with_sql=True)
        later: list[Part] = [
            self._card(node, with_sql=self.is_small or node.depth > before.depth) for before, node in pairwise(shown)
        ]
        if others := sum(node.split is not None for node in nodes if node not in shown):
            later.append(LeftOut(f"the cards of {text.counted(others, 'more node')}, split in the same way"))
        if self.grown.split:
            question = "Go on in the same way with each branch whose rows have more than one class."
            yield Answer(question, later or ["No branch is split again."], lines=14, stepwise=True)
        yield from self.pruning()

    def _card(self, node: Node, *, with_sql: bool) -> Card:
        path = self._path(self.grown, node)
        tests = " and ".join(test.text(4) for test in merged([test for _, test in path]))
        title = f"Node {node.number}: {tests or 'all the rows'}"
        if not node.errors:
            return Card(title, [f"{self._contents(node)} One class needs no split."])
        classes = self.classes(node)
        parts: list[Part] = [Answer("How many rows of each class are here?", [self._contents(node)], lines=1)]
        if path and (rows := self._rows_table(node)):
            parts.append(rows)
        parts += self.weighing(node)
        decision = list(self.verdict(node))
        if node.split:
            decision += self._branches(node, classes)
        else:
            decision.append(f"So it is a leaf, and answers {self._label(node)}.")
        if node.split and (self.tested(final := self.kept.get(node.number, Node([]))) != self.tested(node)):
            is_moved = final.split or any(one.outcome == "raise" for found in self.details("judged") for one in found)
            decision.append(f"Pruning {'removes or moves' if is_moved else 'removes'} this split later.")
        parts.append(Answer(f"How is node {node.number} split, and where does each branch lead?", decision, lines=4))
        if not node.depth:
            before = takewhile(lambda step: not step.title.startswith("Depth "), self.steps)
            parts += [
                sql_of(step, f"First: {step.title[0].lower()}{step.title[1:]}")
                for step in before
                if "fold" not in step.title
            ]
        for step in self.steps if with_sql and self.is_as_grown(node) else ():
            if step.title.startswith(f"Depth {node.depth}:"):
                opened = not node.depth and step.sql.count("\n") < _SHORT_SQL
                what = step.title.partition(": ")[2]
                parts.append(sql_of(step, f"The SQL for every node of depth {node.depth}: {what}", opened=opened))
        return Card(title, parts)

    def _contents(self, node: Node) -> str:
        is_weighted = abs(self.root.weight - self.subject.rows) > 1e-6
        size = f"Its rows weigh {amount(node.weight)}" if is_weighted else f"It has {text.counted(node.weight, 'row')}"
        return f"{size}: {self.classes(node).words(node.counts)}."

    def _rows_table(self, node: Node) -> Part | None:
        rows = self._grown_rows.get(node, [])
        if not 0 < len(rows) <= 16 or len(self.features) > 6:
            return None
        cells = [
            [row["name"], *(_value(row[feature.input_name]) for feature in self.features.values()), row["label"]]
            for row in rows
        ]
        return Answer("Which rows are they?", [Table(["row", *self.features, self.schema.target.column], cells)], 1)

    def _branches(self, node: Node, classes: ClassColumns) -> Iterator[Part]:
        names = {child: [row["name"] for row in self._grown_rows.get(child, [])] for child in node.children}
        longest = max(len(", ".join(own)) for own in names.values())
        fit, rows = 0 < longest <= _LONGEST_LIST, []
        for test, child in zip(self._tests(node), node.children, strict=True):
            goal = f"node {child.number}" if child.number else "no rows"
            goal += "" if child.split else f", a leaf: {self._label(child if child.weight else node)}"
            rows.append([test.text(6), *classes.cells(child.counts), *[", ".join(names[child])] * fit, goal])
        yield Table(["branch", *classes.names, *["rows"] * fit, "leads to"], rows)
        for child in node.children[:16] if longest > _LONGEST_LIST else ():
            if names[child]:
                yield f"Node {child.number} gets {joined(names[child], _MOST_NAMES)}."
        if node.split and node.split.saw_missing and self.classifier.missing == Missing.SPREAD:
            yield "A row whose value is missing goes down every branch, with that branch's share of its weight."
        if stuck := [c for c in node.children if not c.split and c.errors > 1e-9 and c.number not in self.weighed]:
            why = "the limits on size or depth, or for want of a useful split" + ", or by pruning" * (not self.replayed)
            yield f"The classes stay mixed in node {joined([str(child.number) for child in stuck])}, because of {why}."

    def _label(self, node: Node) -> str:
        final = self.kept.get(node.number, node)
        answering = final if final.counts == node.counts else node
        return text.shown(self.schema.classes[self.schema.decision.label_of(answering.probabilities)])

    def _tests(self, node: Node) -> list[Condition]:
        return node.split.conditions(self.schema.features[node.split.feature]) if node.split else []

    def _path(self, root: Node, node: Node) -> list[tuple[Node, Condition]]:
        """The nodes above this one, each with the test that leads towards it."""
        parents = {child: parent for parent in root.walk() for child in parent.children}
        path = []
        while parent := parents.get(node):
            path.append((parent, self._tests(parent)[parent.children.index(node)]))
            node = parent
        return path[::-1]

    def tested_above(self, node: Node) -> set[str | None]:
        return {self.tested(above) for above, _ in self._path(self.grown, node)}

    def classes(self, node: Node) -> ClassColumns:
        return ClassColumns(self.schema.classes, node.counts)

    def counts(self, records: Sequence[Record], key: str) -> dict[object, list[float]]:
        return class_counts(self.schema, records, key)

    def tested(self, node: Node) -> str | None:
        return self.schema.features[node.split.feature].name if node.split else None

    def is_forced(self, node: Node) -> bool:
        return not node.depth and node.split is not None and self.subject.options.get("first_split") is not None

    def forced(self, node: Node, favourite: str | None) -> str:
        own = "no attribute" if favourite is None else favourite + " too" * (favourite == self.tested(node))
        return f"You chose {self.tested(node)} for the root, with first_split. The method would have taken {own}."

    def recorded(self, name: str, node: Node) -> list[Record]:
        """What the replay saw at this node."""
        return [row for rows in self.details(name) for row in rows if row["node"] == node.number]

    def results(self, name: str, node: Node, column: str) -> list[Record]:
        """The node's rows of the result that has this column, from the replay or else from the catalog."""
        if self.replayed:
            return self.recorded(name, node)
        return self._stored(node, column) if self.is_as_grown(node) else []

    def _stored(self, node: Node, column: str) -> list[Record]:
        for step in self.steps:
            found = step.result
            if found and step.title.startswith(f"Depth {node.depth}:") and {"node", column} <= {*found.column_names}:
                rows = found.to_pylist()
                is_cut = len(rows) != step.rows and rows[-1]["node"] == node.number
                return [row for row in rows if row["node"] == node.number and not is_cut]
        return []

    def is_as_grown(self, node: Node) -> bool:
        """Whether the stored results are about this node. Raising a subtree changes the tests and the rows in it."""
        return True

    def in_full(self, ranked: Sequence[str]) -> list[str]:
        """Of the attributes, best first, those that are worked through. They stand in the order of the columns."""
        best = ranked if self.is_small and len(ranked) <= 6 else ranked[:2]
        return [name for name in self.features if name in best]

    def trial_trees(self, purpose: str) -> Iterator[Part]:
        parts: list[Part] = [
            purpose,
            "Trial trees grow in the same statements as the real tree.",
        ]
        for trial in self.trials:
            parts += [Heading(f"The trial tree whose root is node {trial.number}", 4)]
            parts += [Verbatim("\n".join(printing.outline(trial, self.schema, 12)))]
        steps = [step for step in self.steps if step.title.endswith("a fold") or "trial" in step.title]
        if steps:
            yield Folded("The trial trees", [*parts, *(sql_of(step, step.title) for step in steps)])

    def _reached(self, root: Node) -> tuple[Expr, list[Node]]:
        """SQL for the place in `walk` of the node at which a row stops, and the nodes in that order."""
        places = {node: at for at, node in enumerate(root.walk())}
        descent = Descent(self.schema.features, self.classifier.missing)
        return descent.case(root, lambda stop: q.integer(places[stop.node])), list(places)

    @cached_property
    def _grown_rows(self) -> dict[Node, list[Record]]:
        return self._rows_by_node(self.grown)

    def _rows_by_node(self, root: Node) -> dict[Node, list[Record]]:
        """A small table's rows, in each node that they reach whole. There are none if the source has changed."""
        rows: list[Record] = []
        with suppress(SqlmineError):
            rows = [] if self.schema.composites else self.subject.named_rows
        if not rows:
            return {}
        reached, nodes = self._reached(root)
        found = defaultdict(list)
        for row, (at,) in zip(rows, self.subject.scored(rows, [reached]), strict=True):
            for node in [*(above for above, _ in self._path(root, nodes[at])), nodes[at]]:
                found[node].append(row)
        is_whole = not self.subject.is_weighted and all(leaf.weight == round(leaf.weight) for leaf in root.leaves())
        for node, own in found.items():
            counts: Counts = [sum(row["label"] == label for row in own) for label in self.schema.classes]
            if any(
                n > known + 1e-9 if is_whole else n and not known for n, known in zip(counts, node.counts, strict=True)
            ):
                return {}
        return dict(found)

    def model(self) -> Iterator[Part]:
        yield from self.drawn("tree")
        yield Heading("Its rules, one for each leaf", 3)
        rules = self.classifier.rules(self.fitted)
        yield Verbatim("\n".join(map(str, rules[:_MOST_RULES])))
        if len(rules) > _MOST_RULES:
            yield LeftOut(f"{text.counted(len(rules) - _MOST_RULES, 'more rule')}. model.rules() gives them all")
        if any(feature.numeric for feature in self.features.values()):
            yield from self.drawn("regions")

    def prediction(self, row: Row) -> Iterator[Part]:
        reached, nodes = self._reached(self.root)
        shares = {f"share_{at}": p for at, p in enumerate(self.subject.scoring.probabilities)}
        found, known = self.subject.values(row, {"reached": reached} | shares), row | self.subject.summaries(row)
        end = nodes[found["reached"]]
        path = [node for node, _ in self._path(self.root, end)]
        rows = []
        for node, child in zip(path, [*path[1:], end], strict=False):
            assert node.split is not None
            feature = self.schema.features[node.split.feature]
            value = known[feature.input_name]
            is_odd = value is None or not (feature.numeric or any(value in group for group in node.split.groups))
            test = node.split.conditions(feature, with_default=is_odd)[node.children.index(child)]
            branch = test.text(4) + ", which also takes unseen values" * (is_odd and value is not None)
            goal = f"node {child.number}" if child.number else "an empty leaf"
            rows.append([f"node {node.number}", f"{feature.name} is {_value(value)}", branch, goal])
        parts: list[Part] = [Table(["at", "the row's value", "branch", "leads to"], rows, most=40)] * bool(rows)
        parts += self._arrival(end, [*path, end], [found[name] for name in shares])
        yield Answer("Which nodes does the row pass, and where does it end?", parts, lines=4)

    def _arrival(self, end: Node, path: Sequence[Node], probabilities: Sequence[float]) -> Iterator[Part]:
        at = self.schema.decision.label_of(list(probabilities))
        name, result = f"P({text.shown(self.schema.classes[at])})", figure(probabilities[at])
        if not end.weight:
            yield f"No training row came this way, so node {path[-2].number} answers."
            end, path = path[-2], path[:-1]
        elif end.split:
            yield f"Node {end.number} has no branch for the row's {self.tested(end)}."
            if abs(end.probabilities[at] - probabilities[at]) > 1e-9:
                yield "So the row goes down every branch, and their answers count by their shares of the training rows."
                yield Equation(name, "", result)
                return
        yield f"Node {end.number} gives the answer. {self._contents(end)}"
        own = share(end.counts[at], end.weight)
        if len(path) > 1 and abs(apart := path[-2].probabilities[at] - end.probabilities[at]) > 1e-9 and end.smoothed:
            extra = (end.probabilities[at] * end.weight - end.counts[at]) / apart
            above = figure(path[-2].probabilities[at], 4)
            yield f"It is smoothed by {text.counted(extra, 'row')} with the shares of node {path[-2].number}."
            own = f"({amount(end.counts[at])} + {amount(extra)} × {above}) / ({amount(end.weight)} + {amount(extra)})"
        yield Equation(name, own, result)

    def pictures(self, row: RowChoice = None, features: Sequence[str] | None = None) -> Pictures:
        def names() -> pictures.Names:
            return {node: [row["name"] for row in rows] for node, rows in self._rows_by_node(self.root).items()}

        title = "The tree. Each bar shows the class shares of its node"
        return {
            "tree": lambda: pictures.picture(self.root, self.schema, names(), title),
            **super().pictures(row, features),
            "dot": lambda: pictures.dot(self.root, self.schema, names()),
            "mermaid": lambda: pictures.mermaid(self.root, self.schema, names()),
        }


def _value(value: object) -> str:
    return "missing" if value is None else text.exact(value) if isinstance(value, float) else text.shown(str(value))
