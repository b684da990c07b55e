"""Finds the fields of the structs and JSON objects that a request names, and makes ordinary columns of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count

from sqlmine.errors import EngineError, SqlmineError
from sqlmine.features import fields
from sqlmine.features.candidates import Selection
from sqlmine.limits import MAX_FIELD_DEPTH, MAX_FIELDS
from sqlmine.query import nodes as q
from sqlmine.query.engine import Column, Source
from sqlmine.query.kinds import Kind
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import bind
from sqlmine.query.workspace import Workspace

JSON_OBJECT = r'^\s*[{]\s*["}]'
_PROBED_ROWS = 1_000
# What a field is that has values of all these kinds.
_COMMON = {
    frozenset({Kind.INTEGER, Kind.FLOAT}): Kind.FLOAT,
    frozenset({Kind.DATE, Kind.TIMESTAMP}): Kind.TIMESTAMP,
}
# These say nothing about a field's kind, unless it has nothing else.
_VAGUE = {"^null": None, r"^\[[nul, ]*\]$": Kind.LIST, '^"(NaN|-?Infinity)"': Kind.TEXT}


def with_fields(work: Workspace, source: Source, selection: Selection) -> Source:
    """The source, with each named object's fields listed after it. Its relation does not have them yet."""
    named = [column for column in source.columns if selection.reaches(column.name)]
    with work.unrecorded():
        holds_json = _holding_json(work, source, [c for c in named if c.kind == Kind.TEXT and selection.may_open(c)])
        finder = _Finder(work, source, selection, set(selection.real))
        columns: list[Column] = []
        for column in source.columns:
            if column in holds_json or (column in named and column.kind.has_fields):
                opened = column if column.kind.has_fields else replace(column, kind=Kind.JSON)
                columns += [opened, *finder.fields_of(column, q.col(column.name), (column.name,), column.name)]
            else:
                columns.append(column)
    return replace(source, columns=tuple(columns))


def _holding_json(work: Workspace, source: Source, columns: Sequence[Column]) -> list[Column]:
    """Those text columns whose first values mostly start as JSON objects do."""
    if not columns:
        return []
    texts = [q.idiom("bytewise", q.idiom("text", q.col(column.name))) for column in columns]
    query = bind(
        "features/holding_json",
        texts=q.stack(place=list(map(q.integer, range(len(columns)))), cell=texts),
        rows=source.relation,
        most=q.integer(_PROBED_ROWS * len(columns)),
        is_object=q.idiom("matches", q.internal("cell"), q.text(JSON_OBJECT)),
    )
    found = {columns[row["place"]]: row for row in work.fetch("Look for JSON in the text columns", query)}
    unseen = [column for column in columns if found and column not in found]  # the others filled the limit
    return [c for c, row in found.items() if 2 * row["objects"] >= row["n"]] + _holding_json(work, source, unseen)


@dataclass
class _Finder:
    work: Workspace
    source: Source
    selection: Selection
    taken: set[str]  # names, in lower case
    used: int = 0  # how many of the current column's fields

    def fields_of(self, parent: Column, raw: Expr, path: tuple[str, ...], name: str) -> Iterator[Column]:
        """`parent` describes `raw`, which is the object at `path`."""
        self.used *= len(path) > 1
        document = raw if parent.fields else fields.as_json(raw, parent.kind)
        for field in parent.fields or self._members(document, name):
            own = self._new_name(name, field.name)
            column = replace(field, name=own, path=(*path, field.name))
            self.used += self.selection.takes_field(own)
            if self.used > MAX_FIELDS:
                raise SqlmineError(
                    f'Column "{path[0]}" has more than {MAX_FIELDS:,} fields, which is the limit. '
                    f'Name those that you want, such as "{own}", or exclude an inner object.'
                )
            if field.kind.has_fields and len(path) >= MAX_FIELD_DEPTH:
                yield replace(column, kind=Kind.OTHER, type=f"an object more than {MAX_FIELD_DEPTH} levels deep")
                continue
            yield column
            if field.kind.has_fields and (self.selection.takes_field(own) or self.selection.reaches(own)):
                inner = q.idiom("field", raw, q.text(field.name)) if parent.fields else None
                yield from self.fields_of(field, inner or fields.member(document, field.name), column.path, own)

    def _new_name(self, parent: str, key: str) -> str:
        """A real column keeps its name, and so does an earlier key that differs only in case."""
        plain, quoted = (fields.field_name(parent, key, quoted=choice) for choice in (False, True))
        choices = chain([plain, quoted], (f"{quoted}{copy}" for copy in count(2)))
        name = next(choice for choice in choices if choice.lower() not in self.taken)
        self.taken.add(name.lower())
        return name

    def _members(self, document: Expr, name: str) -> list[Column]:
        """The keys of the JSON objects, each with the kind of its values."""
        patterns = [*_VAGUE, *fields.PATTERNS.values()]
        tests = [q.idiom("matches", q.internal("written"), q.text(pattern)) for pattern in patterns]
        text = q.idiom("json_text", q.internal("document"))
        query = bind(
            "features/members",
            document=document,
            rows=self.source.relation,
            members=q.idiom("json_members", q.internal("document")),
            is_object=fields.is_written_as(Kind.STRUCT, text),
            name=q.idiom("bytewise", q.internal("name")),
            written=q.idiom("json_text", q.internal("member")),
            form=q.case([(test, q.integer(at)) for at, test in enumerate(tests)], q.integer(len(tests))),
            text=text,
        )
        try:
            found = self.work.fetch(f"Find the fields of {name}", query)
        except EngineError as error:  # PostgreSQL cannot try whether JSON parses
            raise SqlmineError(f'Column "{name}" cannot be read as JSON: {error}') from error
        forms: dict[str, set[int]] = defaultdict(set)
        for row in found:
            if row["name"] is None:
                raise SqlmineError(
                    f'Column "{name}" must hold structs or valid JSON objects, and has something else in '
                    f"{row['n']:,} of its rows, such as {row['example'][: fields.LONGEST_SHOWN]}"
                )
            forms[row["name"]].add(row["form"])
        return [_member(name, key, forms[key]) for key in sorted(forms)]


def _member(parent: str, key: str, forms: set[int]) -> Column:
    by_form = [*_VAGUE.values(), *fields.PATTERNS, Kind.OTHER]
    kinds, vague = ({k for at in forms if (k := by_form[at]) and (at < len(_VAGUE)) == side} for side in (False, True))
    families = set(map(fields.family, kinds))
    fitting = {Kind.LIST: {Kind.VECTOR, Kind.OTHER}, Kind.TEXT: {Kind.FLOAT}}
    families |= {kind for kind in vague if not families & fitting[kind]}
    if len(families) > 1:
        held = " and ".join(sorted(fields.HELD[kind] for kind in families))
        problem = f'Column "{fields.field_name(parent, key)}" changes its type: it holds {held}. Mend or exclude it.'
        return Column(key, Kind.TEXT, "VARCHAR", problem)
    kinds = kinds or vague
    kind = kinds.pop() if len(kinds) == 1 else _COMMON.get(frozenset(kinds), Kind.TEXT)
    if kind == Kind.STRUCT:
        return Column(key, Kind.JSON, "JSON")
    return Column(key, kind, kind.plain_type or "a JSON list of other things")


def field_value(field: Column, root: Column) -> Expr:
    """A field's value in its own type, from the column `root` that holds it."""
    if field.problem:
        raise SqlmineError(field.problem)
    found = fields.extracted(field.name, field.path, field.kind, q.col(root.name), root)
    value = found.raw if found.column.kind == field.kind else q.cast(found.raw, field.type)
    if found.wrong is None:
        return value
    return q.when(found.wrong, q.failure(found.complaint, field.type), value)
