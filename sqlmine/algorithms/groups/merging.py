"""One scoring plan from those of many groups. Each value is a CASE on the group, so a row evaluates only its own."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from sqlmine.features.schema import Feature
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, With, select, subquery, union_all
from sqlmine.scoring.plan import Points, Search, Stage, Stages

GROUP = q.col("group_number")
# More groups are halved until so few are left.
_FEW_ARMS = 8


def numbering(by: Feature, values: Sequence[str]) -> Stage:
    number = q.coalesce(q.position(values, by.input), q.integer(len(values) + 1))
    return Stage("grouped", "The number of the row's group. The last is the model of all rows.", {GROUP.name: number})


def by_group(values: Mapping[int, Expr], group: Expr = GROUP) -> Expr:
    """The value for the row's group, and NULL for one that has none."""
    numbers = sorted(values)
    if len(numbers) <= _FEW_ARMS:
        return q.case(((q.integer(number), values[number]) for number in numbers), on=group)
    low, high = numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]
    below, above = (by_group({number: values[number] for number in half}, group) for half in (low, high))
    return q.when(q.le(group, q.integer(low[-1])), below, above)


def own_table(number: int) -> exp.Table:
    """Where a group's searches find its part of the model's table."""
    return q.table(f"sqlmine_group_rows_{number}")


@dataclass
class Member:
    """One group's model, while it is merged."""

    number: int
    algorithm: str
    rows: Fragment | None  # a SELECT of its own table
    names: dict[str, str] = field(default_factory=dict)  # the merged plan's name for each of its values

    def read(self, value: Expr) -> Expr:
        used = {name: q.col(self.names[name]) for name in set(q.references(value)) if name in self.names}
        return q.substitute(value, used) if used else value


@dataclass(frozen=True)
class _OwnSearch:
    member: Member
    search: Search
    keys: dict[str, str]  # from the merged plan's names to the search's
    outputs: dict[str, str]


class Merger:
    """A value's depth is one more than that of the values it reads. Values of one name and depth share a column."""

    def __init__(self, members: Sequence[Member], lists: Collection[str]) -> None:
        """`lists` are the keys of searches that are vectors, and not numbers."""
        self._members, self._lists = members, lists
        self._columns: dict[tuple[object, ...], str] = {}
        self._rounds = 0

    def _column(self, name: str, *key: object) -> str:
        return self._columns.setdefault((self._rounds, name, *key), f"own_{name[:40]}_{len(self._columns) + 1}")

    def merged(
        self, stages: Sequence[Stages], first: tuple[Feature, Sequence[str]] | None = None
    ) -> list[Stage | Search]:
        """Each member's `stages` may read those that were merged before.

        With `first`, the column and the values of the groups, the first stage does without the group's number.
        """
        self._rounds += 1
        values: dict[int, dict[str, dict[int, Expr]]] = defaultdict(lambda: defaultdict(dict))
        searches: dict[int, dict[str, list[_OwnSearch]]] = defaultdict(lambda: defaultdict(list))
        comments: dict[int, dict[str, None]] = defaultdict(dict)
        for member, own in zip(self._members, stages, strict=True):
            depths: dict[str, int] = {}
            searched = 0
            for stage in own:
                if isinstance(stage, Search):
                    searched = depth = 1 + max(searched, *(depths.get(key, 0) for key in stage.keys))
                    keys = {self._column(key, "key", depth, member.algorithm): key for key in stage.keys}
                    for column, key in keys.items():
                        values[depth][column][member.number] = member.read(q.col(key))
                    added = {name: self._column(name, "found", depth, member.algorithm) for name in stage.outputs}
                    outputs = {column: name for name, column in added.items()}
                    searches[depth][member.algorithm].append(_OwnSearch(member, stage, keys, outputs))
                    depths |= dict.fromkeys(added, depth)
                else:
                    added, reached = {}, {}
                    for name, value in stage.values.items():
                        reached[name] = depth = 1 + max((depths.get(n, 0) for n in q.references(value)), default=0)
                        added[name] = self._column(name, depth, member.algorithm, name in member.names)
                        values[depth][added[name]][member.number] = member.read(value)
                        comments[depth][stage.comment] = None
                    depths |= reached
                member.names |= added
        merged: list[Stage | Search] = []
        for depth in sorted(values):
            name, kinds = f"groups_{self._rounds}_{depth}", list(searches[depth].values())
            blanks = [{c: self._blank(key) for own in kind for c, key in own.keys.items()} for kind in kinds]
            chosen = {
                column: _by_value(arms, *first) if first and depth == 1 else by_group(arms)
                for column, arms in values[depth].items()
            }
            for column, blank in (pair for own in blanks for pair in own.items()):
                if len(values[depth][column]) < len(self._members):
                    chosen[column] = q.coalesce(chosen[column], blank)
            merged.append(Stage(name, "\n".join(filter(None, list(comments[depth])[:3])), chosen))
            for at, (kind, own_blanks) in enumerate(zip(kinds, blanks, strict=True), 1):
                merged.append(_merged_search(f"{name}_found_{at}", kind, own_blanks, len(self._members)))
        return merged

    def _blank(self, key: str) -> Expr:
        """For the groups that do not search by this key, since no key may be NULL."""
        return q.array([q.double(0)]) if key in self._lists else q.integer(0)

    def result(self, values: Sequence[Expr]) -> Expr:
        """From a value for each member."""
        return by_group({m.number: m.read(value) for m, value in zip(self._members, values, strict=True)})


def _by_value(arms: Mapping[int, Expr], by: Feature, values: Sequence[str]) -> Expr:
    own = [(q.text(value), arms.get(number, q.NULL)) for number, value in enumerate(values, 1)]
    return q.case(own, arms.get(len(values) + 1), on=by.input)


def _merged_search(name: str, searches: Sequence[_OwnSearch], blanks: Mapping[str, Expr], members: int) -> Search:
    """The groups' searches one below the other, each for the points of its group. `blanks` has every key."""
    keys, every = [GROUP.name, *blanks], q.table("sqlmine_all_points")
    outputs = list(dict.fromkeys(column for own in searches for column in own.outputs))

    def query(points: Points) -> Fragment:
        queries: list[tuple[str, str, Fragment]] = [(every.name, "", select(list(map(q.col, keys)), points.rows))]
        branches = []
        for own in searches:
            number = q.integer(own.member.number)
            asked = q.table(f"sqlmine_group_points_{own.member.number}")
            renamed = [q.named(q.col(column), key) for column, key in own.keys.items()]
            queries.append((asked.name, "", select(renamed, every, q.eq(GROUP, number))))
            if own.member.rows is not None:
                queries.append((own_table(own.member.number).name, "", own.member.rows))
            values = {GROUP.name: number, **blanks, **dict.fromkeys(outputs, q.cast(q.NULL, "DOUBLE"))}
            values |= {column: q.col(name) for column, name in (own.keys | own.outputs).items()}
            found = subquery(own.search.query(Points(asked, points.single)), "answers")
            branches.append(select([q.named(value, column) for column, value in values.items()], found))
        if len(searches) < members:
            others = q.all_of(*(q.ne(GROUP, q.integer(own.member.number)) for own in searches))
            branches.append(select([*map(q.col, keys), *(q.named(q.NULL, name) for name in outputs)], every, others))
        return With(queries, union_all(branches))

    return Search(name, searches[0].search.comment, keys, outputs, query)
