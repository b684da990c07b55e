"""Files as people save them."""

import datetime
import gzip

import openpyxl
import pytest

from sqlmine import File, SqlmineError

HEADER = ["price", "count", "day", "code", "city", "paid"]
ROWS = [
    [1.5, 1200, datetime.date(2024, 1, 31), "007", "Köln", "yes"],
    [-2.25, 7, datetime.date(2024, 2, 13), "012", "New York", "no"],
    [None, 30, datetime.date(2024, 3, 1), "007", "Köln", "no"],
    [1234.5, 4, datetime.date(2024, 3, 2), "012", "New York", "yes"],
    [3.0, 5, datetime.date(2024, 3, 4), "007", "New York", "yes"],
]


def text(delimiter=",", cell=lambda value: value, missing="", between=""):
    rows = [HEADER, *([missing if value is None else str(cell(value)) for value in row] for row in ROWS)]
    lines = [delimiter.join(row) + "\n" for row in rows]
    return "".join(lines[:3]) + between + "".join(lines[3:])


def when(kind, spell):
    return lambda value: spell(value) if isinstance(value, kind) else value


def german(value):
    return f"{value:,}".translate(str.maketrans(".,", ",."))


SAME = {
    "semicolons and decimal commas": text(";", when(float | int, german)),
    "thousands": text(cell=when(float | int, lambda value: f'"{value:,}"')),
    "blank rows": text(between="\n,,,,,\n") + "\n\n",
    "padding": text(" , ").replace("\n", " \n"),
    "decomposed accents and hard spaces": text().replace("ö", "o\u0308", 1).replace("w Y", "w\u00a0Y", 1),
    "NA": text(missing="NA"),
    "question marks": text(missing="?"),
    "a minus sign": text(cell=when(float, lambda value: str(value).replace("-", "−"))),
    **{
        spelling: text(";", when(datetime.date, lambda day, spelling=spelling: day.strftime(spelling)))
        for spelling in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y", "%Y/%m/%d")
    },
}


def write(tmp_path, content, name="rows.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


def assert_read_right(duck, source, notices=()):
    model = duck.db.train("m", source, target="paid", algorithm="naive_bayes")
    clean = duck.db.train(
        "clean",
        duck.table(dict(zip(HEADER, zip(*ROWS, strict=True), strict=True))),
        target="paid",
        algorithm="naive_bayes",
    )
    assert model.notices == [*notices, *clean.notices]
    assert len({m.describe(full=True, notices=False).partition("\n")[2] for m in (model, clean)}) == 1
    assert clean.predict(source).to_pylist() == clean.predict(duck.last_table).to_pylist()


@pytest.mark.parametrize("name", SAME)
def test_a_variant_reads_like_the_clean_file(duck, tmp_path, name):
    notices = ['Read the two-digit years in "day" as 1969 to 2068.'] if "%y" in name else []
    assert_read_right(duck, write(tmp_path, SAME[name]), notices)


def test_gzip_and_settings(duck, tmp_path):
    assert_read_right(duck, write(tmp_path, gzip.compress(text().encode()), "rows.csv.gz"))
    odd = write(tmp_path, text("~", when(float, german), missing="none").encode("latin-1"))
    assert_read_right(duck, File(odd, delimiter="~", decimal=",", encoding="latin-1", null="none"))
    assert duck.db.model("m").validate(folds=2).rows == 5  # the settings are kept with the model


def test_a_workbook(duck, tmp_path):
    book = openpyxl.Workbook()
    for row in [["Sales"], [], HEADER, *ROWS]:
        book.active.append(row)
    book.save(path := tmp_path / "rows.xlsx")
    assert_read_right(duck, path)


REFUSED = {
    '"count" holds numbers, but also "3O"': text().replace(",30,", ",3O,"),
    r'"price" holds numbers, but also "\$': text(cell=when(float, "${}".format)),
    '"day" has 01/02/2024, in which the day or the month': "day,paid\n01/02/2024,yes\n03/04/2024,no\n",
    '"day" holds dates, but "2024-02-30"': text().replace("02-13", "02-30"),
    '"x" has 1,200, whose comma': "x;paid\n1,200;yes\n7;no\n",
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_doubtful_file_is_refused_with_the_cause(duck, tmp_path, message):
    with pytest.raises(SqlmineError, match=message):
        duck.db.train("m", write(tmp_path, REFUSED[message]), target="paid")
