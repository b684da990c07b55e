"""How a file is found, and split into rows and cells."""

import gzip

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sqlmine import File, SqlmineError
from sqlmine.query.engine import Expected
from sqlmine.sources.opening import open_source

CLEAN = 'x,note,y\n1,"a, ""b""",p\n2,c,q\n3,d,p\n'
ROWS = {"x": [1, 2, 3], "note": ['a, "b"', "c", "d"], "y": ["p", "q", "p"]}
BODY = CLEAN.partition("\n")[2]


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def written(content, name="rows.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            pq.write_table(pa.table(content), tmp_path / name)
        else:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return written


def read(duck, source, target="y"):
    """The columns, and the notices as one text."""
    engine = duck.db._engine
    with open_source(engine, source, Expected(target=target)) as opened:
        return engine.fetch(f"FROM {opened.relation.sql('duckdb')}").to_pydict(), " ".join(opened.notices)


SAME = {
    "tabs": CLEAN.replace(",", "\t").replace("\t ", ", "),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "more notes than rows": "# a note\n" * 5 + CLEAN,
    "a title": "Sales, first quarter\n" + CLEAN,
    "a title from a spreadsheet": "Sales,,\n,,\n" + CLEAN,
    "mixed line endings": CLEAN.replace("\n", "\r\n", 2),
    "old Mac line endings": CLEAN.replace("\n", "\r"),
    "a line of spaces": CLEAN.replace("\n2", "\n   \n2"),
    "lined up with spaces": ' x  note        y\n 1  "a, \\"b\\""  p\n 2  c           q \n 3  d\tp\n',
    "backslashes before quotes": CLEAN.replace('""b""', '\\"b\\"'),
    "a title as wide as the table": "Sales, first quarter, north\n\n" + CLEAN,
}


@pytest.mark.parametrize("name", SAME)
def test_a_layout_gives_the_clean_rows(duck, write, name):
    assert read(duck, write(SAME[name])) == (ROWS, "")


REFUSED = {
    "3 columns, but fewer cells on line 4": 'x,note,y\n1,"a,\nb",p\n2,"c"\n3,"d ""e""",p\n',
    "3 columns, but more cells on line 3": "x,y,note\n1,p,a\n2,p,q,\n3,q,b\n",
    "2 columns, but more cells on line 2": "name,y\nLee, Ann,p\nRoe, Bo,q\n",
    "quote .* line 3": 'x,y\n1,p\n2,"q\n3,p\n',
    "header again on line 5, in another order": CLEAN + "note,x,y\ne,4,q\n",
    "no header.*--no-header.*column1 to column3": BODY,
    "is empty": "\n",
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_broken_layout_is_refused_with_its_line(duck, write, message):
    with pytest.raises(SqlmineError, match=message):
        read(duck, write(REFUSED[message]))


def test_a_first_row_of_data_is_never_lost_in_silence(duck, write):
    for content, target in ((BODY, "p"), (BODY, "1"), ("e,x\np,b\ne,x\ne,b\np,x\n", "e"), ("u,v\nw,z\n", "column2")):
        with pytest.raises(SqlmineError, match="--no-header"):
            read(duck, write(content), target)
    assert "--no-header" in read(duck, write("ham,hello\nspam,win\nham,bye\n"), "ham")[1]
    assert read(duck, File(write(BODY), header=False))[0] == {f"column{at}": c for at, c in enumerate(ROWS.values(), 1)}


def test_a_header_may_hold_numbers(duck, write):
    assert read(duck, write("2023,2024,y\n1,2,p\n3,4,q\n"))[0] == {"2023": [1, 3], "2024": [2, 4], "y": ["p", "q"]}
    assert read(duck, File(write("0,1\n5,6\n"), header=True), "1") == ({"0": [5], "1": [6]}, "")


@pytest.mark.parametrize("width", [3, 12])
def test_duckdbs_own_column_numbers_are_refused_since_they_start_at_zero(duck, write, width):
    path = write("".join("7," * (width - 2) + f"{x},{x % 2}\n" for x in (1, 2)))
    feature, names = f"column{width - 1}", [f"column{at + 1}" for at in range(width)]
    model = duck.db.train("m", File(path, header=False), target=names[-1], algorithm="id3", features=[feature])
    for call in ("sqlmine_predict", "sqlmine_proba", "sqlmine_explain"):
        with pytest.raises(SqlmineError, match="from column0, and the model"):
            duck.db.sql(f"SELECT {call}('m', t) FROM read_csv('{path}') t")
    with pytest.raises(SqlmineError, match="from column0, and the model"):
        model.predict(f"FROM read_csv('{path}')")
    assert duck.column(f"SELECT sqlmine_predict('m', t) FROM read_csv('{path}', names = {names}) t") == [1, 0]


@pytest.mark.parametrize(("target", "content"), [("column1", "p,1,7\nq,2,7\n"), ("column3", "7,1,p\n7,2,q\n")])
def test_columns_without_a_header_keep_their_places_in_scoring(duck, write, target, content):
    duck.db.train("m", File(write(content), header=False), target=target, algorithm="id3", features=["column2"])
    model = duck.db.model("m")
    assert model.predict(File("rows.csv", header=False))["prediction"].to_pylist() == ["p", "q"]
    assert model.predict(write("column2\n2\n", "named.csv"))["prediction"].to_pylist() == ["q"]
    with pytest.raises(SqlmineError, match="--no-header"):
        model.predict("rows.csv")
    unlabelled = File(write("1,2\n", "new.csv"), header=False)
    if target == "column3":
        assert model.predict(unlabelled)["prediction"].to_pylist() == ["q"]
    else:
        with pytest.raises(SqlmineError, match="2 columns, and the training file had 3"):
            model.predict(unlabelled)


def test_row_names_as_r_writes_them(duck, write):
    columns, notice = read(duck, write('"x" "y"\n"1" 5 "p q"\n"2" 6 "r"\n'))
    assert columns == {"column0": [1, 2], "x": [5, 6], "y": ["p q", "r"]} and "row's name" in notice


@pytest.mark.parametrize("start", ["", "\ufeff"])
def test_the_header_of_a_joined_file_is_dropped(duck, write, start, caplog):
    columns, notice = read(duck, write(f'{start}"x",y\na,p\n' * 2))
    assert columns == {"x": ["a", "a"], "y": ["p", "p"]} and "repeats the header" in notice
    assert read(duck, "rows.csv", target=None)[0] == columns and "repeats the header" in caplog.text  # as in scoring


def test_a_backslash_may_end_a_quoted_cell(duck, write):
    assert read(duck, write('x,y\n"C:\\",p\n"a\nb",q\n'))[0] == {"x": ["C:\\", "a\nb"], "y": ["p", "q"]}


def test_a_windows_code_page(duck, write):
    content = "x,y\r\né’,5 €\r\n".encode("cp1252")
    for path, encoding in ((write(content), "latin-1"), (write(gzip.compress(content), "rows.csv.gz"), "cp1252")):
        assert read(duck, File(path, encoding=encoding))[0] == {"x": ["é’"], "y": ["5 €"]}
    for encoding, message in (
        (None, r"near 'x,y.*\ufffd,5 \ufffd.*--encoding, such as cp1252"),
        ("nope", "unknown encoding"),
    ):
        with pytest.raises(SqlmineError, match=message):
            read(duck, File(path, encoding=encoding))


def test_a_name_that_no_file_can_have(duck):
    with pytest.raises(SqlmineError, match="cannot hold a NUL"):
        duck.db.train("m", "a\0b.csv", target="y")


def test_the_ending_picks_the_reader(duck, write):
    lines = gzip.compress(b'{"x": 1, "y": "01-02-2024"}\n')
    for name, content in (
        ("d.data", "x,y\n1,p\n"),
        ("d.jsonl.gz", lines),
        ("d.pq", {"x": [1]}),
    ):
        assert read(duck, write(content, name))[0]["x"] == read(duck, f"./{name}")[0]["x"] == [1]
    assert read(duck, "d.jsonl.gz")[0]["y"] == ["01-02-2024"]
    duck.db.sql("CREATE SCHEMA raw; CREATE TABLE raw.data AS SELECT 2 AS x")
    assert read(duck, "raw.data")[0] == {"x": [2]}


def test_several_files_are_joined_by_name(duck, write):
    first = write("x,y\n1,p\n", "a.csv")
    for second in ("y,x\nq,2\n", "Title\ny;x\nq;2\n"):
        paths = [first, write(second, "b.csv")]
        assert read(duck, paths)[0] == read(duck, "*.csv")[0] == {"x": [1, 2], "y": ["p", "q"]}
    with pytest.raises(SqlmineError, match="csv and parquet"):
        read(duck, [first, write(ROWS, "c.parquet")])


def test_a_folder_and_a_list_train_on_every_engine(lab, write):
    parts = [write({"x": [at], "y": [y]}, f"parts/month={at}/0.parquet") for at, y in enumerate("pq")]
    write({"x": [9], "y": ["unfinished"]}, "parts/_temporary/0.parquet")
    for source in ("parts", parts):
        lab.db.train("m", source, target="y", algorithm="id3", features=["month"])
        model = lab.db.model("m")
        assert model.classes == ["p", "q"]
        with pytest.raises(SqlmineError, match="training file"):
            model.predict_to_file(source, parts[0])


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_file_that_exists_is_read_as_it_is(duck, write, ending):
    def saved(name, value):
        return write(f"c,y\n{value},p\n" if ending == "csv" else {"c": [value], "y": ["p"]}, f"{name}.{ending}")

    for source in (saved("exp/c=v2/d", "own"), f"exp/*/d.{ending}", saved("run=2/d", "own"), saved("data[1]", "own")):
        other = saved("data1", "other")
        assert read(duck, source)[0] == {"c": ["own"], "y": ["p"]}
    model = duck.fit("id3", {"c": ["own", "other"], "y": ["p", "q"]})
    for output in (other, f"out[1].{ending}"):
        model.predict_to_file(source, output)
        assert read(duck, output)[0]["c"] == ["own"]
    for same, output in ((source, source), (f"SELECT c FROM '{source}'", other)):
        with pytest.raises(SqlmineError, match="is the input"):
            model.predict_to_file(same, output)


def test_an_irregular_file_leaves_an_open_transaction_alive(duck, write):
    model = duck.fit("id3", ROWS)
    duck.connection.execute("BEGIN")
    assert model.predict(write(SAME["mixed line endings"])).num_rows == 3
    duck.connection.execute("COMMIT")
