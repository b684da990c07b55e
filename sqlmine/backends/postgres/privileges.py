"""Who owns the catalog, and who may call each model.

A grant is PostgreSQL's own EXECUTE privilege on a version's functions, which the next version inherits. So it
follows a renamed role, and an administrator's GRANT or REVOKE counts as well. PUBLIC is different, since its
default depends on whether a version holds training rows: a choice about it is kept in `sqlmine_access`.
"""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from sqlmine.backends.postgres.functions import PARTS
from sqlmine.errors import SqlmineError
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import bind
from sqlmine.store.catalog import Entry

if TYPE_CHECKING:
    from sqlmine.backends.postgres.catalog import PostgresCatalog

log = logging.getLogger("sqlmine")

PUBLIC = "PUBLIC"
# By a function's name, the roles as SQL spells them.
Callers = Mapping[str, set[str]]


class Built(NamedTuple):
    """A version whose functions exist."""

    entry: Entry
    dropped: bool
    holds_rows: bool


def functions_of(entry: Entry) -> list[str]:
    return [entry.function(part) for part in PARTS]


def name_array(names: Collection[str]) -> Expr:
    return q.array(list(map(q.text, names)))


class Privileges:
    def __init__(self, catalog: PostgresCatalog) -> None:
        self._catalog, self._engine = catalog, catalog.engine

    def hand_over(self, owner: str, tables: Collection[str], functions: Collection[str]) -> None:
        """Give these objects to the catalog's owner, so that any of its members can replace them."""
        names = {"tables": name_array(tables), "functions": name_array(functions)}
        objects = self._engine.ask("not_handed_over", owner=q.text(owner), **names)
        if objects:
            role = self._engine.dialect.identifier(owner)
            self._engine.execute("; ".join(f"ALTER {found} OWNER TO {role}" for (found,) in objects))

    def callers(self, functions: Collection[str]) -> Callers:
        found = self._engine.ask("function_grantees", names=name_array(functions))
        return {function: set(roles) for function, roles in found}

    def set_callers(self, wanted: Callers) -> None:
        statements = []
        for function, roles in self.callers(wanted).items() if wanted else ():
            on = f"EXECUTE ON FUNCTION {self._spelled(function)}"
            statements += [f"REVOKE {on} FROM {role} CASCADE" for role in roles - wanted[function]]
            statements += [f"GRANT {on} TO {role}" for role in wanted[function] - roles]
        if statements:
            self._engine.execute("; ".join(statements))

    def make_private(self, table: str) -> None:
        """Take back what default privileges gave on a new table."""
        if roles := {role for role, _ in self._table_privileges(table)}:
            self._engine.execute(f"REVOKE ALL ON {self._spelled(table)} FROM {', '.join(roles)}")

    @contextmanager
    def carried_to(self, entry: Entry, holds_rows: bool) -> Iterator[None]:
        """Gives the functions that are written inside it the callers that they should have."""
        built = [version for version in self._built(entry.name) if not version.dropped]
        own = next((version for version in built if version.entry.id == entry.id), None)
        if own is None:
            wanted = self._inherited(entry, holds_rows, next(iter(built), None))
        elif holds_rows and not own.holds_rows:
            # Format 1 ran such a model as its caller, so those who could call it are those who can read its table.
            readers = {role for role, what in self._table_privileges(entry.rows_table) if what == "SELECT"}
            wanted = dict.fromkeys(functions_of(entry), readers)
            if entry.active and PUBLIC in readers:
                self._set_everyone(entry.name, True)
        else:
            wanted = self.callers(functions_of(entry))
        yield
        self.set_callers(wanted)
        if not holds_rows:
            self._change_readers(entry, "GRANT", wanted[entry.function("predict")])

    def _inherited(self, entry: Entry, holds_rows: bool, previous: Built | None) -> Callers:
        everyone = self._everyone(entry.name)
        roles: Sequence[set[str]] = [set()] * len(PARTS)
        if previous:
            callers = self.callers(functions_of(previous.entry))
            roles = [callers.get(function, set()) for function in functions_of(previous.entry)]
            was_open = not previous.holds_rows if everyone is None else everyone
            if was_open and not all(PUBLIC in own for own in roles):  # an administrator has revoked it
                self._set_everyone(entry.name, everyone := False)
        public = {PUBLIC} if (not holds_rows if everyone is None else everyone) else set()
        return {function: own - {PUBLIC} | public for function, own in zip(functions_of(entry), roles, strict=True)}

    def grant(self, name: str, role: str) -> None:
        grantee = self._grantee(role)
        for version in self._built(name):
            self._change_callers(version.entry, "GRANT", grantee)
            if not version.holds_rows:
                self._change_readers(version.entry, "GRANT", [grantee])
        if grantee == PUBLIC:
            self._set_everyone(name, True)

    def revoke(self, name: str, role: str) -> None:
        current = max(self._catalog.versions(name), key=lambda entry: (entry.active, entry.version))
        grantee, predict = self._grantee(role), current.function("predict")
        signature = f"{self._spelled(predict)}(FLOAT8[], TEXT[])"
        versions = [version.entry for version in self._built(name)]
        had_grant = any(grantee in roles for roles in self.callers([e.function("predict") for e in versions]).values())
        for entry in versions:
            self._change_callers(entry, "REVOKE", grantee)
            self._change_readers(entry, "REVOKE", [grantee])
        if grantee == PUBLIC:
            self._set_everyone(name, False)
        elif self._engine.records("SELECT has_function_privilege(%s, %s, 'EXECUTE')", role, signature)[0][0]:
            if PUBLIC in self.callers([predict])[predict]:
                why = 'every role can. Revoke it from "public", and grant it to the roles that need it'
            else:
                why = "it is a superuser, owns the catalog, or is a member of a role that can"
            message = f'The role "{role}" can still call "{name}", because {why}.'
            if not had_grant:
                raise SqlmineError(message)
            log.warning(message)

    def forget(self, name: str) -> None:
        """A model's grants go with its last version, as a table's do."""
        self._catalog.run(bind("backends/postgres/forget_access", access=self._access, name=q.text(name)))

    def _change_callers(self, entry: Entry, verb: str, role: str) -> None:
        functions = ", ".join(map(self._spelled, functions_of(entry)))
        self._engine.execute(_privilege(verb, f"EXECUTE ON FUNCTION {functions}", [role]))

    def _change_readers(self, entry: Entry, verb: str, roles: Collection[str]) -> None:
        if roles and self._engine.table_exists(self._catalog.kept_rows(entry)):
            self._engine.execute(_privilege(verb, f"SELECT ON {self._spelled(entry.rows_table)}", roles))

    def _grantee(self, role: str) -> str:
        if not isinstance(role, str) or not role.isprintable():
            raise SqlmineError(f"A role is named by text, not by {role!r}.")
        if found := self._engine.records("SELECT quote_ident(rolname) FROM pg_roles WHERE rolname::text = %s", role):
            return str(found[0][0])
        if role.upper() == PUBLIC:
            return PUBLIC
        raise SqlmineError(f'There is no role "{role}". Spell it as pg_roles does, or say "public" for every role.')

    def _built(self, name: str) -> list[Built]:
        found = self._engine.ask("built_versions", versions=self._catalog.table("sqlmine_versions"), name=q.text(name))
        return [Built(Entry(name, *row[:3]), *row[3:]) for row in found]

    def _everyone(self, name: str) -> bool | None:
        found = self._engine.ask("everyone", access=self._access, name=q.text(name))
        return bool(found[0][0]) if found else None

    def _set_everyone(self, name: str, everyone: bool) -> None:
        values = {"name": q.text(name), "everyone": q.TRUE if everyone else q.FALSE}
        self._catalog.run(bind("backends/postgres/set_everyone", access=self._access, **values))

    def _table_privileges(self, table: str) -> list[tuple[str, str]]:
        return self._engine.ask("table_grantees", table=q.text(self._spelled(table)))

    def _spelled(self, name: str) -> str:
        return self._catalog.table(name).sql("postgres")

    @property
    def _access(self) -> Expr:
        return self._catalog.table("sqlmine_access")


def _privilege(verb: str, what: str, roles: Collection[str]) -> str:
    listed = ", ".join(roles)
    return f"GRANT {what} TO {listed}" if verb == "GRANT" else f"REVOKE {what} FROM {listed} CASCADE"
