"""CSV and Parquet files through DuckDB's readers."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sqlglot import exp

from sqlmine.engines.files import FileOptions
from sqlmine.engines.kinds import Kind

if TYPE_CHECKING:
    from sqlmine.engines.duckdb import DuckDBEngine

# These mean "missing" among numbers and dates. Among text they are values: NA is also a region.
_MISSING_MARKS = "['', 'NA', 'N/A', '?', 'NULL', 'null']"
# No BOOLEAN, so that yes/no stays as typed.
_TYPES = "['BIGINT', 'DOUBLE', 'DATE', 'TIMESTAMP', 'TIME', 'VARCHAR']"


def file_relation(engine: DuckDBEngine, path: str, options: FileOptions) -> tuple[exp.Expr, bool]:
    """What to select from, and whether it is cheap to read more than once."""
    file = exp.Literal.string(path).sql("duckdb")
    if path.lower().endswith(".parquet"):
        return exp.Var(this=f"read_parquet({file}, union_by_name = true)"), True
    reader = f"read_csv({file}, header = true, auto_type_candidates = {_TYPES}, nullstr = {_MISSING_MARKS}"
    columns = engine.describe(exp.Var(this=f"{reader}, sample_size = -1)"))
    kept = {name.lower() for name, kind in options.kinds.items() if kind == Kind.TEXT}
    text = [column.name for column in columns if column.kind == Kind.TEXT or column.name.lower() in kept]
    quoted = {column.name: exp.to_identifier(column.name, quoted=True).sql("duckdb") for column in columns}
    types = ", ".join(
        f"{exp.Literal.string(column.name).sql('duckdb')}: '{'VARCHAR' if column.name in text else column.type}'"
        for column in columns
    )
    if not text:
        return exp.Var(this=f"{reader}, types = {{{types}}})"), False
    names = ", ".join(exp.Literal.string(name).sql("duckdb") for name in text)
    blanks = ", ".join(f"NULLIF({quoted[name]}, '') AS {quoted[name]}" for name in text)
    read = f"{reader}, types = {{{types}}}, force_not_null = [{names}])"
    return exp.Var(this=f"(SELECT * REPLACE ({blanks}) FROM {read}) AS source"), False
