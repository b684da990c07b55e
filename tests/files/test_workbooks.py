"""Workbooks as people lay them out."""

import datetime

import openpyxl
import pytest

from sqlmine import File, SqlmineError
from sqlmine.query.engine import Expected
from sqlmine.sources.opening import open_source

HEADER = ["price", "day", "code", "paid"]
ROWS = [
    [1.234, datetime.date(2024, 1, 31), "007", "yes"],
    [None, datetime.date(2024, 2, 13), "012", "yes"],
    [1200, datetime.date(2024, 3, 1), "007", "no"],
]


def save(tmp_path, merged=(), **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    book.save(tmp_path / "rows.xlsx")
    return tmp_path / "rows.xlsx"


def read(duck, file, target="paid"):
    engine = duck.db._engine
    with open_source(engine, file, Expected(target=target)) as source:
        table = engine.fetch(f"FROM {source.relation.sql('duckdb')}")
        return [table.column_names, *(list(row.values()) for row in table.to_pylist())]


def test_a_title_is_dropped_and_a_merged_cell_fills_its_rows(duck, tmp_path):
    rows = [[], *([None, *row] for row in [["Sales"], [], HEADER, *ROWS])]
    assert read(duck, save(tmp_path, merged=["B2:E2", "E5:E6"], Sales=rows)) == [HEADER, *ROWS]


def test_the_sheet_is_the_only_one_with_the_columns(duck, tmp_path):
    notes, table = [["Exported"], ["today"]], [HEADER, *ROWS]
    assert read(duck, save(tmp_path, Notes=notes, Sales=table)) == table
    path = save(tmp_path, May=table[:2], June=table)
    with pytest.raises(SqlmineError, match=r"several sheets \(May, June\)"):
        read(duck, path)
    assert read(duck, File(path, sheet="June")) == table


def test_decimal_commas_in_text_leave_true_numbers_alone(duck, tmp_path):
    path = save(tmp_path, Sales=[["price", "paid"], [1.234, "yes"], ["2,5", "no"]])
    assert read(duck, File(path, decimal=","))[1:] == [[1.234, "yes"], [2.5, "no"]]


def test_no_header(duck, tmp_path):
    path = save(tmp_path, Sales=ROWS)
    with pytest.raises(SqlmineError, match="--no-header"):
        read(duck, path, "yes")
    assert read(duck, File(path, header=False), "column4") == [["column1", "column2", "column3", "column4"], *ROWS]
