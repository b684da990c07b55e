"""How a file's cells get their types, and what a model remembers of that."""

from datetime import date

import duckdb
import pytest

from sqlmine import File, SqlmineError
from sqlmine.query.engine import Expected, Notation
from sqlmine.query.kinds import Kind
from sqlmine.sources.opening import open_local
from sqlmine.sources.reader import Reader
from tests.files.test_input import text, write


def test_a_stray_cell_matters_only_in_a_column_that_is_used_as_numbers(duck, tmp_path):
    path = write(tmp_path, text().replace(",30,", ",many,"))
    for way_out in ({"exclude": ["count"]}, {"categorical": ["count"], "features": ["count"]}):
        assert duck.db.train("m", path, target="paid", algorithm="id3", **way_out).predict(path).num_rows == 5


def test_labels_stay_as_typed(duck, tmp_path):
    for labels in (["007", "7"], ["1.1", "1.10"], ["no", "yes"], ["1", "2", "3", "4", "none"], ["EU", "NA"]):
        path = write(tmp_path, "x,y\n" + "".join(f"{at},{label}\n" for at, label in enumerate(labels)))
        assert duck.db.train("m", path, target="y", algorithm="id3").classes == labels


def test_a_file_for_scoring_is_read_with_the_training_types(duck, tmp_path):
    model = duck.fit("id3", {"code": ["7", "007", "NA"], "x": [1.0, 1.0, None], "y": list("ABC")})
    scored = model.predict(write(tmp_path, "code,x\n7,01\nNA,NA\n"))
    assert scored.select(["code", "x", "prediction"]).to_pylist() == [
        {"code": "7", "x": 1, "prediction": "A"},
        {"code": "NA", "x": None, "prediction": "C"},
    ]
    with pytest.raises(SqlmineError, match='"x" holds numbers, but also "one"'):
        model.predict(write(tmp_path, "code,x\n7,one\n"))


@pytest.mark.parametrize("trained", ["TRUE", "True", "true"])
def test_true_and_false_match_in_any_case(duck, tmp_path, trained):
    false = {"TRUE": "FALSE", "True": "False", "true": "false"}[trained]
    rows = f"{trained},{false}\n{false},{trained}\n" * 2
    model = duck.db.train("m", write(tmp_path, f"x,y\n{rows}"), target="y", algorithm="id3")
    other = write(tmp_path, "x,y\nTRUE,false\nfalse,TRUE\nFalse,True\n", "other.csv")
    assert model.predict(other)["prediction"].to_pylist() == [false, trained, trained]
    assert model.evaluate(other).accuracy == 1


def test_thousands_points_beside_whole_numbers_are_not_taken_for_decimals(reader, tmp_path):
    assert_gives(read_x(reader, write(tmp_path, "x\ty\n500\ta\n1.200\tb\n"), Expected()), "1.200, whose point")
    assert_gives(read_x(reader, write(tmp_path, "x\ty\n500\ta\n1.125\tb\n"), Expected()), [500, 1.125])
    assert_gives(read_x(reader, write(tmp_path, "x\ty\n500\t0.5\n1.200\t2\n"), Expected()), [500, 1.2])


def test_the_advice_on_a_category_named_like_a_missing_number_works(duck, tmp_path):
    rows = "x,region,y\n1,NA,a\n{},EU,b\n3,NA,a\n"
    model = duck.db.train("m", write(tmp_path, rows.format("NA")), target="y", algorithm="id3")
    assert any("leave the missing numbers' cells empty" in notice for notice in model.notices)
    model = duck.db.train("m", path := write(tmp_path, rows.format("")), target="y", algorithm="id3")
    assert model.predict(path)["region"].to_pylist() == ["NA", "EU", "NA"]


def test_two_digit_years_get_a_notice(duck, tmp_path):
    model = duck.db.train("m", write(tmp_path, "born,y\n25/01/68,a\n26/02/69,b\n"), target="y", algorithm="id3")
    assert 'Read the two-digit years in "born" as 1969 to 2068.' in model.notices
    assert [day.year for day in model.predict(tmp_path / "rows.csv")["born"].to_pylist()] == [2068, 1969]


UNTIDY = [" Self", " Ko\u0308ln", "\tNew\u00a0York", " Self ", " Ko\u0308ln", "\tNew\u00a0York"]


def train_on_untidy_file(lab, tmp_path):
    labels = [" a", " b", " c"] * 2
    path = write(tmp_path, "work,y\n" + "".join(f"{work},{y}\n" for work, y in zip(UNTIDY, labels, strict=True)))
    return lab.db.train("m", File(path, delimiter=","), target="y", algorithm="id3"), lab.table(
        {"work": UNTIDY, "y": labels}
    )


def test_the_raw_rows_of_an_untidy_file_get_the_same_answers_in_sql(lab, tmp_path):
    model, raw = train_on_untidy_file(lab, tmp_path)
    scored = lab.db.sql(f"SELECT y, sqlmine_predict('m', r) AS label FROM {raw} r").to_pylist()
    assert [row["label"] for row in scored] == [row["y"].strip() for row in scored]
    assert model.evaluate(raw).accuracy == 1
    assert [lab.db.sql(f"SELECT y FROM {raw} WHERE {rule.sql}").num_rows for rule in model.rules()] == [2, 2, 2]


def test_tidying_is_stored_with_the_model(duck, tmp_path):
    model, raw = train_on_untidy_file(duck, tmp_path)
    model.save(tmp_path / "m.json")
    duck.db.load(tmp_path / "m.json", name="loaded")
    assert duck.db.sql(f"FROM sqlmine_evaluate('loaded', '{raw}')")["accuracy"].to_pylist() == [1]


@pytest.fixture(scope="module")
def reader():
    with duckdb.connect() as connection:
        yield Reader(connection)


def read_x(reader, path, expected, **options):
    """The values of "x", or why it cannot be used."""
    with open_local(reader, File(path, **options), expected) as source:
        return source.column("x").problem or [x for (x,) in reader.records(f"SELECT x FROM {source.relation.name}")]


def assert_gives(found, wanted):
    assert wanted in found if isinstance(wanted, str) else found == wanted


@pytest.mark.parametrize(
    ("cells", "wanted"),
    [
        ("1 021,97|1\u00a0000|−2\u202f000,5", [1021.97, 1000, -2000.5]),
        ("1'021.97|1’000’000", [1021.97, 1e6]),
        ("1 200|7", [1200, 7]),
        ("1 02,5|1,5|2|3", 'but also "1 02,5"'),
        ("1|2|3|0x1F", 'but also "0x1F"'),
        ("1.200|7", "1.200, whose point"),
        ("2024-01-02 10:00 PM|2024-02-30 10:00 PM", '"2024-02-30 10:00 PM" cannot'),
    ],
)
def test_spellings_between_semicolons(reader, tmp_path, cells, wanted):
    path = write(tmp_path, "x;y\n" + "".join(f"{cell};a\n" for cell in cells.split("|")))
    assert_gives(read_x(reader, path, Expected()), wanted)


COMMAS, POINTS = Notation(";", ","), Notation(",", ".")
MONTH_FIRST = Notation(",", date_formats={"x": "%m/%d/%Y"})


@pytest.mark.parametrize(
    ("trained", "content", "options", "wanted"),
    [
        ([POINTS], 'x,y\n"1,200",a', {}, [1200]),
        ([COMMAS], "x;y\n1,200;a\n1.200;a", {}, [1.2, 1200]),
        ([COMMAS], "x;y\n1,200;a", {"decimal": "."}, [1200]),
        ([COMMAS], "x;y\n1.200;a\n1.5;a", {}, [1.2, 1.5]),
        ([COMMAS], "x;version\n1.200;1.5", {}, "whose point"),
        ([COMMAS], "x,y\n1.200,a", {}, "whose point"),
        ([POINTS], "x;y\n1,200;a", {}, "whose comma"),
        ([COMMAS, Notation(";", ".")], "x;y\n1,200;a", {}, "whose comma"),
        ([MONTH_FIRST], "x,y\n01/02/2024,a", {"date_format": "%d/%m/%Y"}, [date(2024, 2, 1)]),
        ([MONTH_FIRST], "x,y\n01/02/2024,a\n13/02/2024,a", {}, [date(2024, 2, 1), date(2024, 2, 13)]),
        ([MONTH_FIRST], "x,y\n01/02/2024,13/02/2024", {}, "the day or the month"),
        ([MONTH_FIRST], "x,y\n20240201,a", {"date_format": "%Y%m%d"}, [date(2024, 2, 1)]),
        ([MONTH_FIRST], "x,y\n2024-02-01,a", {}, [date(2024, 2, 1)]),
    ],
)
def test_the_training_file_settles_only_what_is_left_open(reader, tmp_path, trained, content, options, wanted):
    expected = Expected({"x": Kind.DATE if trained == [MONTH_FIRST] else Kind.FLOAT}, notations=tuple(trained))
    assert_gives(read_x(reader, write(tmp_path, content), expected, **options), wanted)


def test_a_model_remembers_how_its_file_was_read(lab, tmp_path):
    rows = "".join(f"{13 + at}/0{at + 1}/2024;{at},5;{'uv'[at % 2]};g;{'ab'[at // 3]}\n" for at in range(6))
    path = write(tmp_path, "day;x;c;g;y\n" + rows)
    model = lab.db.train("m", File(path, null="gone"), target="y", algorithm="naive_bayes")
    model.save(tmp_path / "m.json")
    lab.db.load(tmp_path / "m.json", name="loaded").with_decision(positive="b", threshold=0.4)
    few = write(tmp_path, "day;x;c;y\n01/02/2024;1,200;gone;a\n03/04/2024;gone;u;b\n", "few.csv")
    assert lab.db.model("loaded").update(few).predict(few).select(["day", "x", "c"]).to_pydict() == {
        "day": [date(2024, 2, 1), date(2024, 4, 3)],
        "x": [1.2, None],
        "c": [None, "u"],
    }


def test_a_label_that_is_read_as_missing_and_a_lone_code_get_notices(duck, tmp_path):
    with pytest.raises(SqlmineError, match=r'only one class.*Read None in "y" as missing.*--null'):
        duck.db.train("m", write(tmp_path, "x,y\n1,None\n2,1\n"), target="y")
    path = write(tmp_path, "x,y\n1,None\n2,1\n3,2\n4,1\n05,2\n")
    notices = duck.db.train("m", path, target="y", algorithm="id3", features=["x"]).notices
    assert 'Read None in "y" as missing. If it is a class, --null "" keeps it.' in notices
    assert 'Read "x" as categories, because 05 looks like a code.' in notices
    assert duck.db.train("m", File(path, null=""), target="y", algorithm="id3", features=["x"]).classes == [
        "1",
        "2",
        "None",
    ]
