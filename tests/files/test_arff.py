"""ARFF files, as Weka's specification describes them."""

import gzip
import random
import re
from datetime import UTC, date, datetime, time

import pytest

from sqlmine import File, SqlmineError
from sqlmine.sources.arff import read_arff

WEATHER = """% The weather
@RELATION weather
@attribute 'wind speed' integer [1,10] % knots
@attribute sky {sunny, 'hava güzel', '?'} {0.5}
@attribute day date "yyyy-MM-dd"
@attribute note string
@attribute play {1, 02}
@data
1.8, sunny, 2024-01-31, "it's 5%", 1 % a comment
?\t'hava güzel'\t2024-02-01\t'a\\tb\\101'\t02,{5}
3 '?' ? ? 02
{2 2024-02-03, 3 x} {2}
"""


def write(tmp_path, content, name="rows.arff"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


def read(tmp_path, content, **settings):
    return read_arff(File(write(tmp_path, content), **settings))[1].to_pydict()


def test_the_weights_count_and_numbered_classes_stay_as_typed(duck, tmp_path):
    path = write(tmp_path, gzip.compress(WEATHER.replace("\n", "\r\n").encode("utf-8-sig")), "w.arff.gz")
    model = duck.db.train("m", path, target="play", algorithm="naive_bayes", features=["sky"])
    assert model.predict(path).drop_columns("probability").to_pydict() == {
        "wind speed": [1.8, None, 3, 0],
        "sky": ["sunny", "hava güzel", "?", "sunny"],
        "day": [date(2024, 1, 31), date(2024, 2, 1), None, date(2024, 2, 3)],
        "note": ["it's 5%", "a\tbA", None, "x"],
        "play": ["1", "02", "02", "1"],
        "row_weight": [1, 5, 1, 2],
        "prediction": ["1", "02", "02", "1"],
    }
    # A weight counts as that many rows.
    copies = duck.table({"sky": ["sunny"] * 3 + ["hava güzel"] * 5 + ["?"], "play": ["1"] * 3 + ["02"] * 6})
    copied = duck.db.train("copied", copies, target="play", algorithm="naive_bayes")
    mine, theirs = (one.predict(path)["probability"].to_pylist() for one in (model, copied))
    assert mine == pytest.approx(theirs)
    assert 'Ignored the weight of "sky"' in model.notices[0]
    assert "count in training" in model.notices[1]
    with pytest.raises(SqlmineError, match="weights of their own"):
        duck.db.validate(path, target="play", sample_weight="wind speed")
    with pytest.raises(SqlmineError, match="weights, which the first training lacked"):
        copied.update(path)


def test_settings(tmp_path):
    found = read(tmp_path, WEATHER.encode("cp1252"), encoding="cp1252", null=["3", "sunny"])
    assert (found["wind speed"][2], found["sky"][:2]) == (None, [None, "hava güzel"])
    with pytest.raises(SqlmineError, match=r"line 4: this is not UTF-8\. Pass --encoding"):
        read(tmp_path, WEATHER.encode("cp1252"))


@pytest.mark.parametrize(
    ("pattern", "text", "value"),
    [
        ("", "2001-04-03T12:12:13", datetime(2001, 4, 3, 12, 12, 13)),
        ("yyyy", "1817", date(1817, 1, 1)),
        ("dd/MM", "29/3", date(1970, 3, 29)),
        ("yyyyMMddHHmmss.SSS", "20010704120856.235", datetime(2001, 7, 4, 12, 8, 56, 235_000)),
        ("EEE, MMM d, ''yy", "Wed, Jul 4, '01", date(2001, 7, 4)),
        ("hh 'o''clock' a", "01 o'clock PM", time(13)),
        ("d MMMM yyyy H:mm Z", "4 July 2001 12:08 -0700", datetime(2001, 7, 4, 19, 8, tzinfo=UTC)),
        ("yyyy-MM-dd HH:mm z", "2001-07-04 12:08 UTC", datetime(2001, 7, 4, 12, 8, tzinfo=UTC)),
        ("yyyy-MM-dd HH:mm z", "2001-07-04 12:08 GMT+04:30", datetime(2001, 7, 4, 7, 38, tzinfo=UTC)),
        ("yyyy-MM-dd HH:mmX", "2001-07-04 12:08-07", datetime(2001, 7, 4, 19, 8, tzinfo=UTC)),
    ],
)
def test_javas_date_patterns(tmp_path, pattern, text, value):
    declared = pattern and f'"{pattern}"'
    assert read(tmp_path, f'@relation r\n@attribute d date {declared}\n@data\n"{text}"') == {"d": [value]}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("note string", "note relational", 'line 6: "note" is a relational attribute'),
        ("note string", "my note string", 'line 6: "my" has the type "note"'),
        ("yyyy-MM-dd", "YYYY-ww", 'line 5: "day" has the date pattern "YYYY-ww", whose "YYYY"'),
        ("02}", "02", 'line 7: the values of "play" have no closing brace'),
        ("@data\n", "", 'line 8: expected @attribute or @data, not "1.8"'),
        ("1.8", "1.8x", 'line 9: "wind speed" has "1.8x", which is not a number'),
        ("? 02", "? 2", 'line 11: "play" has "2", which is not one of the values'),
        ("02-01", "02-30", 'line 10: "day" has "2024-02-30", which is not a date'),
        ("? 02", "02", "line 11: expected 5 values, but found 4"),
        ("? 02", "? 02 1", "line 11: expected 5 values, but found 6"),
        ("3 x", "3 O'Brien", "line 12: a quote is not closed"),
        ("3 x", "5 x", "line 12: a sparse row may have each index from 0 to 4 once"),
        ("3 x", "3 x, 3 y", "line 12: a sparse row may have each index from 0 to 4 once"),
        ("3 x", "3", "line 12: a sparse row is pairs"),
        ("{5}", "{-5}", "line 10: a weight must be a number"),
    ],
)
def test_an_error_names_its_line(tmp_path, old, new, message):
    with pytest.raises(SqlmineError, match=re.escape(message)):
        read(tmp_path, WEATHER.replace(old, new))


def random_file(draw):
    """A random table, and one of its many spellings."""

    def text():
        return "".join(draw.choices("ab1é ,%'\"{}?\\\t\n\r\xa0\u2028@", k=draw.randint(0, 3)))

    def spelled(value):
        if not isinstance(value, str):
            return "?" if value is None else draw.choice([repr(value), f"{value:.17e}", f"'{value}'"])
        if value != "?" and re.fullmatch(r"""[^\x00-\x20,%'"{}]+""", value) and draw.random() < 0.7:
            return value
        quote = draw.choice("'\"")
        escapes = {quote: "\\" + quote, "\\": r"\\", "\n": r"\n", "\r": r"\015", "%": draw.choice(["%", r"\%"])}
        return quote + "".join(escapes.get(letter, letter) for letter in value) + quote

    def listed(parts):
        return draw.choice([",", ", ", " , ", "\t", " "]).join(parts)

    lines, table, zeros, rows = ["@relation r"], {}, [], range(draw.randint(0, 5))
    for at in range(draw.randint(1, 4)):
        values = list(dict.fromkeys(text() for _ in range(3)))
        kind, values, zero = draw.choice(
            [
                (draw.choice(["numeric", "REAL", "Integer [1,10]"]), [0, 7, draw.gauss(0, 1e6)], 0),
                ("string", values, "never left out"),
                ("{" + listed(map(spelled, values)) + "}", values, values[0]),
            ]
        )
        lines.append(f"{draw.choice(['@attribute ', '@ATTRIBUTE' + chr(9)])}{spelled(name := f'{text()}{at}x')} {kind}")
        table[name] = [draw.choice([*values, None]) for _ in rows]
        zeros.append(zero)
    lines.append(draw.choice(["@data", "@DATA"]))
    weights = [draw.choice([1, 1, 1, 0.25]) for _ in rows]
    for *row, weight in zip(*table.values(), weights, strict=True):
        sparse = "{" + listed(f"{at} {spelled(value)}" for at, value in enumerate(row) if value != zeros[at]) + "}"
        lines.append(listed([draw.choice([sparse, listed(map(spelled, row))]), *[f"{{{weight}}}"] * (weight != 1)]))
    end = draw.choice(["\n", "\r\n", "\r"])
    content = "".join(line + draw.choice(["", "", " ", " % it's {", end, f"{end}%"]) + end for line in lines)
    return table | ({"row_weight": weights} if 0.25 in weights else {}), content.encode(
        draw.choice(["utf-8", "utf-8-sig"])
    )


def test_random_tables_are_read_back(tmp_path, rounds=150):
    for seed in range(rounds):
        table, content = random_file(random.Random(seed))
        assert read(tmp_path, content) == table, content


def test_a_damaged_file_is_read_or_refused_with_its_line(tmp_path, rounds=300):
    refusals = []
    for seed in range(rounds):
        draw = random.Random(seed)
        content = bytearray(WEATHER.encode() if seed % 3 else random_file(draw)[1])
        for _ in range(draw.randint(1, 3)):
            at, added = draw.randrange(len(content)), [draw.randrange(256), *b"{}'\"\\%?,\n 9yZ"]
            content[at : at + draw.randint(0, 3)] = draw.choices(added, k=draw.randint(0, 2))
        try:
            read(tmp_path, bytes(content))
        except SqlmineError as error:
            refusals.append(str(error))
    assert 0 < len(refusals) < rounds
    assert all(re.search(r", line \d+: ", refusal) for refusal in refusals)
