"""The fields of structs and JSON objects, as features."""

import json
from datetime import date

import pyarrow as pa
import pytest

from sqlmine import SqlmineError


def account(i):
    return {
        "plan": ["free", "pro", "team"][i % 3],
        "seats": i % 7,
        "paid": i % 2 == 0,
        "since": date(2020 + i % 4, 1 + i % 12, 1 + i % 28),
        "home": {"city": ["Oslo", "Lima"][i % 5 < 2], "a/b.c": i % 5 / 2},
    }


ACCOUNTS = list(map(account, range(84)))
LABELS = ["yes" if a["plan"] == "pro" or a["seats"] > 4 else "no" for a in ACCOUNTS]
STRUCTS = pa.table({"account": ACCOUNTS, "y": LABELS})
FLAT = ["account.paid", "account.plan", "account.seats", "account.since", "account.home.city", 'account.home."a/b.c"']


def as_text(accounts):
    return pa.table({"account": [a if isinstance(a, str | None) else json.dumps(a, default=str) for a in accounts]})


TEXTS = as_text(ACCOUNTS).append_column("y", pa.array(LABELS))


def train(lab, rows, **options):
    return lab.db.train("m", lab.table(rows), target="y", **{"prune": False, "min_samples_leaf": 1} | options)


@pytest.mark.parametrize("rows", [STRUCTS, TEXTS], ids=["structs", "text"])
def test_one_representation_scores_another(lab, rows):
    model = train(lab, rows, include=["account"])
    assert sorted(model.features) == sorted(FLAT)
    assert lab.predict(model, STRUCTS) == lab.predict(model, TEXTS) == LABELS
    assert model.importance()["feature"][0].as_py() in ("account.plan", "account.seats")
    rule = model.rules()[0]
    assert lab.column(f"SELECT COUNT(*) FROM {lab.table(rows)} WHERE {rule.sql}") == [round(84 * rule.support)]


def test_a_missing_key_is_missing_and_a_wrong_value_is_refused(lab):
    model = lab.db.train("m", lab.table(TEXTS), target="y", algorithm="naive_bayes", features=FLAT[1:5:3])
    absent = lab.proba(model, as_text(["{}", ' {"plan": null, "home": null}', "null", "", None]))
    assert [row["yes"] for row in absent] == pytest.approx([LABELS.count("yes") / 84] * 5, abs=0.01)
    assert lab.proba(model, {"account": [{"other": 1}]}) == absent[:1]
    for rows, message in [
        (as_text(['{"plan": "pro"']), '"account" must hold structs or valid JSON objects'),
        (as_text([{"home": "Oslo"}]), '"account.home" must hold'),
        (as_text([{"plan": 3}]), '"account.plan" held text in training'),
        ({"account": [{"plan": 3}]}, '"account.plan" held text in training'),
        ({"account": [3]}, '"account" must hold'),
    ]:
        table = lab.table(rows)
        with pytest.raises(SqlmineError, match=message):
            model.predict(table)
        with pytest.raises(SqlmineError, match=message):
            lab.db.sql(f"SELECT sqlmine_predict('m', t) FROM {table} t")


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        ('{"plan": ', '"account" must hold structs or valid JSON objects, and has something else in 1 of'),
        ('{"plan": pro}', '"account" (must hold|cannot be read as JSON)'),
        ({"seats": "many"}, '"account.seats" changes its type: it holds numbers and text'),
        ({str(key): 1 for key in range(201)}, '"account" has more than 200 fields'),
    ],
)
def test_training_refuses_bad_json(lab, odd, message):
    with pytest.raises(SqlmineError, match=message):
        train(lab, as_text([*ACCOUNTS[1:], odd]).append_column("y", pa.array(LABELS)), include=["account"])


def test_fields_are_named_singly_and_a_real_column_keeps_its_name(duck):
    rows = STRUCTS.append_column("account.plan", pa.array([i % 2 for i in range(84)]))
    plain = train(duck, rows)
    assert plain.features == ["account.plan"]
    assert plain.notices == ['Left out "account": it is nested. Name it in include to use its fields.']
    notices = train(duck, TEXTS.append_column("x", rows["account.plan"])).notices
    assert notices[0] == 'Left out "account": it holds JSON. Name it in include to use its fields.'
    model = train(duck, rows, include="account", exclude=["account.home", "account.since"], categorical="account.seats")
    assert model.features == ['account."plan"', "account.seats", "account.paid", "account.plan"]
    assert duck.predict(model, rows) == LABELS
    with pytest.raises(SqlmineError, match='"account" holds fields, which sqlmine cannot write for sqlite'):
        model.export(duck.last_table, dialect="sqlite")
    assert model.validate(folds=2).accuracy > 0.7
    assert train(duck, rows, features=["account.home.city"]).features == ["account.home.city"]
    with pytest.raises(SqlmineError, match=r"account\.seats"):
        train(duck, rows, features=["account.seat"])


def test_objects_below_the_deepest_level_are_left_out(duck):
    deep = [{"a": {"b": {"c": {"x": a["plan"], "d": {"e": 1}}}}} for a in ACCOUNTS]
    model = train(duck, {"n": deep, "y": LABELS}, include=["n"])
    assert model.features == ["n.a.b.c.x"]
    assert "more than 4 levels deep" in model.notices[0]


@pytest.mark.postgres
def test_postgres_types_and_named_arguments(on_postgres, duck, tmp_path):
    lab = on_postgres
    train(duck, STRUCTS, features=["account.plan", "account.seats"]).save(tmp_path / "m.json")
    model, texts = lab.db.load(tmp_path / "m.json"), lab.table(TEXTS)
    lab.db.sql("CREATE TYPE holder AS (plan TEXT, seats INTEGER)")
    values = ("account::json", "account::jsonb", "JSONB_POPULATE_RECORD(NULL::holder, account::jsonb)")
    for table, value in zip("abc", values, strict=True):
        lab.db.sql(f"CREATE TABLE {table} AS SELECT {value} AS account, y FROM {texts}")
        assert model.predict(table)["prediction"].to_pylist() == LABELS
        assert lab.db._engine.records(f"SELECT BOOL_AND(sqlmine_predict('m', t) = y) FROM {table} t") == [(True,)]
    assert lab.db.train("again", table, target="y", include=["account"]).features == ["account.plan", "account.seats"]
    assert lab.column(f"SELECT sqlmine_predict_m(account => account::jsonb) FROM {texts}") == LABELS


def test_any_text_may_be_a_key(lab):
    keys = ["ab", "AB", "Ab", "*", "$.a", "a'b", 'q"x', "0", "", "~1", "b\\"]
    rows = as_text([{key: f"{at} {i % 2}" for at, key in enumerate(keys)} for i in range(8)])
    model = train(lab, rows.append_column("y", pa.array([0, 1] * 4)), include=["account"])
    found = {feature.path[1]: feature.levels for feature in model._record.fitted.schema.features}
    assert found == {key: (f"{at} 0", f"{at} 1") for at, key in enumerate(keys)}
