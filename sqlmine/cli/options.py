"""The arguments and the groups of options that commands have in common."""

from __future__ import annotations

import inspect
import json
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, is_dataclass
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, get_type_hints

from typer import Argument, Option

from sqlmine.errors import SqlmineError

if TYPE_CHECKING:
    import pyarrow as pa

DEFAULT_DB = "sqlmine.duckdb"
Db = Annotated[str, Option("--db", help="A DuckDB file, a PostgreSQL connection string or a Spark master.")]
Name = Annotated[str, Argument(help="A model's name, or name@version.")]
SourceText = Annotated[str, Argument(help="A table, a SELECT, or a CSV, Parquet, JSON, Excel or ARFF file.")]
Target = Annotated[str, Option("--target", help="The column to predict.")]
Algorithm = Annotated[str, Option("--algorithm", help="id3, cart, naive_bayes, knn and so on.")]
Activate = Annotated[bool, Option(help="Make the new version the active one, or store it only as a candidate.")]
Probabilities = Annotated[bool, Option("--probabilities", help="Add a column with each class's probability.")]

_TERMINAL_ROWS = 40


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Typer has no groups of options, so a parameter that is a dataclass becomes an option for each field."""
    hints = get_type_hints(command, include_extras=True)
    groups: dict[str, Any] = {name: kind for name, kind in hints.items() if is_dataclass(kind)}

    @wraps(command)
    def grouped(**arguments: Any) -> None:
        for name, group in groups.items():
            arguments[name] = group(**{field.name: arguments.pop(field.name) for field in fields(group)})
        command(**arguments)

    parameters = [
        one.replace(kind=one.KEYWORD_ONLY)
        for name, own in inspect.signature(command, eval_str=True).parameters.items()
        for one in (inspect.signature(groups[name], eval_str=True).parameters.values() if name in groups else [own])
    ]
    grouped.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    grouped.__annotations__ = {one.name: one.annotation for one in parameters}
    return grouped


@dataclass
class Reading:
    delimiter: Annotated[str | None, Option(help="A CSV file's delimiter, such as ; or tab or space.")] = None
    decimal: Annotated[str | None, Option(help="Its decimal sign: . or ,")] = None
    encoding: Annotated[str | None, Option(help="Its encoding, such as utf-16 or cp1252.")] = None
    null: Annotated[list[str] | None, Option(help="What it writes for a missing value. May be repeated.")] = None
    date_format: Annotated[str | None, Option(help="How it writes dates, such as %d/%m/%Y.")] = None
    sheet: Annotated[str | None, Option(help="A workbook's sheet.")] = None
    header: Annotated[bool | None, Option("--header/--no-header", help="Whether its first row names the columns.")] = (
        None
    )

    def of(self, source: str | None) -> Any:
        """The source; as a `File` if any of these options is given."""
        from sqlmine.sources.files import File
        from sqlmine.sources.tables import is_file

        if not (given := {name: value for name, value in asdict(self).items() if value not in (None, [])}):
            return source
        if source is None or not is_file(source):
            name, value = next(iter(given.items()))
            raise SqlmineError(
                f"--{'no-' * (value is False)}{name.replace('_', '-')} is for a file, and the source is not one."
            )
        return File(source, **given)


@dataclass
class Printing:
    as_csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False

    @property
    def for_programs(self) -> bool:
        return self.as_csv or self.as_json

    def print(self, table: pa.Table) -> None:
        """As JSON, it takes a mapping too."""
        from sqlmine.reports import tables
        from sqlmine.sources.output import print_csv
        from sqlmine.sources.values import plain

        if self.as_json:
            print(json.dumps(plain(table), ensure_ascii=False, indent=2))
        elif self.as_csv:
            print_csv(table, sys.stdout)
        elif table.num_columns:
            print(tables.as_text(table, _TERMINAL_ROWS if sys.stdout.isatty() else None))


@dataclass
class Training:
    features: Annotated[list[str] | None, Option(help="The only columns to learn from, as a,b,c.")] = None
    exclude: Annotated[list[str] | None, Option(help="Columns not to learn from.")] = None
    text: Annotated[list[str] | None, Option(help="Columns to learn from as words.")] = None
    include: Annotated[list[str] | None, Option(help="Columns to use although they would be left out.")] = None
    by: Annotated[str | None, Option(help="A column with a model for each of its values.")] = None
    first_split: Annotated[str | None, Option(help="The column that a tree's root must test.")] = None
    settings: Annotated[
        list[str] | None, Option("--set", metavar="OPTION=VALUE", help="An option, such as max_depth=4.")
    ] = None

    def keywords(self) -> dict[str, Any]:
        from sqlmine.statements import setting_value

        lists = ("features", "exclude", "text", "include")
        parsed: dict[str, Any] = {name: column_list(given) for name in lists if (given := getattr(self, name))}
        parsed |= {name: given for name in ("by", "first_split") if (given := getattr(self, name)) is not None}
        for setting in self.settings or []:
            name, equals, value = (part.strip() for part in setting.partition("="))
            if not equals or not name:
                raise SqlmineError(f'--set takes option=value, not "{setting}".')
            if name in ("name", "source", "target", "algorithm", "algorithms", "self"):
                raise SqlmineError(f"{name} has an argument of its own, and cannot go in --set.")
            names_columns = name in (*lists, "categorical") and "[" not in value
            parsed[name] = column_list([value]) if names_columns else setting_value(value)
        return parsed


def column_list(given: list[str] | None) -> list[str] | None:
    """Names from repeated options, each of which may list several."""
    return [name.strip() for names in given for name in names.split(",")] if given else None
