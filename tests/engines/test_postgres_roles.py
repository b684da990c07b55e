"""Who may call a model, who may train, and what an administrator can do."""

import re
from contextlib import suppress

import psycopg
import pytest
from typer.testing import CliRunner

import sqlmine
from sqlmine import SqlmineError
from sqlmine.cli import app
from tests.stored.old_catalogs import old_postgres
from tests.support.data import ROOT

postgres = pytest.mark.postgres

ROWS = {"x": list(range(8)), "y": list("AAAABBBB")}
QUERY = "(SELECT 7::float8 AS x) s"
CALLS = [f"SELECT sqlmine_{call}('m', s) FROM {QUERY}" for call in ("predict", "proba", "explain")]


def allowed(lab, role, *queries):
    """Whether the role can run all of them, or else none."""
    outcomes = set()
    with lab.client(role) as client:
        for query in queries or [*CALLS, "SELECT sqlmine_predict_m(x => 7)"]:
            try:
                outcomes.add(bool(client.execute(query).fetchall()))
            except psycopg.errors.InsufficientPrivilege:
                outcomes.add(False)
    (outcome,) = outcomes
    return outcome


def rows_query(model):
    return f"TABLE {model._entry.rows_table}"


@postgres
def test_any_role_calls_a_model_without_training_rows(on_postgres):
    lab, analyst = on_postgres, on_postgres.role("analyst")
    for algorithm in ("cart", "boosting"):
        lab.fit(algorithm, ROWS)
        assert allowed(lab, analyst)
    with sqlmine.connect(lab.url_for(analyst)) as db:
        assert db.model("m").predict("SELECT 7 AS x")["prediction"].to_pylist() == ["B"]
        assert db.models()["algorithm"].to_pylist() == ["cart", "boosting"]
        with pytest.raises(SqlmineError, match="Only the owner"):
            db.model("m").training_sql()
    assert not allowed(lab, analyst, "SELECT steps FROM sqlmine_versions", "SELECT definition FROM sqlmine_versions")


@postgres
@pytest.mark.parametrize("algorithm", ["knn", "svm"])
def test_training_rows_need_a_grant_and_are_never_read(on_postgres, algorithm, tmp_path):
    lab, analyst = on_postgres, on_postgres.role("analyst")
    lab.db.sql(f"ALTER DEFAULT PRIVILEGES IN SCHEMA {lab.schema} GRANT ALL ON TABLES TO {analyst}, PUBLIC")
    lab.db.sql(f"ALTER DEFAULT PRIVILEGES IN SCHEMA {lab.schema} GRANT ALL ON FUNCTIONS TO {analyst}")
    first = lab.fit(algorithm, ROWS)
    assert not allowed(lab, analyst) and not allowed(lab, analyst, rows_query(first))
    writes = [f"UPDATE sqlmine_{name} SET id = id RETURNING 1" for name in ("versions", "definitions")]
    assert not allowed(lab, analyst, "SELECT definition FROM sqlmine_versions", *writes)
    lab.db.grant("m", analyst)
    second = lab.fit(algorithm, ROWS)
    assert allowed(lab, analyst) and not allowed(lab, lab.role("other"))
    assert not allowed(lab, analyst, rows_query(first), rows_query(second))
    with sqlmine.connect(lab.url_for(analyst)) as db:
        expected = second.predict(lab.last_table).to_pylist()
        assert db.model("m").predict(lab.last_table).to_pylist() == list(map(pytest.approx, expected))
        with pytest.raises(SqlmineError, match="owner can save or export"):
            db.model("m").save(tmp_path / "m.json")
    lab.db.revoke("m", analyst)
    lab.db.activate("m", 1)
    assert not allowed(lab, analyst)


@postgres
def test_grants_and_revokes_outlast_other_algorithms_and_dropped_versions(on_postgres):
    lab, analyst, other = on_postgres, on_postgres.role("analyst"), on_postgres.role("other")

    def command(*words):
        assert CliRunner().invoke(app, [*words, "--db", lab.url_for()], catch_exceptions=False).exit_code == 0

    lab.fit("id3", ROWS)
    with pytest.raises(SqlmineError, match=r'every role can\. Revoke it from "public"'):
        lab.db.revoke("m", other)
    command("grant", "m", analyst)
    lab.fit("knn", ROWS)
    assert (allowed(lab, analyst), allowed(lab, other)) == (True, False)
    with sqlmine.connect(lab.url_for(other)) as db, pytest.raises(SqlmineError, match='may not call "m@2"'):
        db.model("m")
    lab.fit("id3", ROWS)
    assert allowed(lab, other)
    command("revoke", "m", "public")
    lab.fit("knn", ROWS)
    lab.db.drop("m@1"), lab.db.drop("m@3")
    forest = lab.fit("random_forest", ROWS, trees=1001)  # too many for one expression
    lab.db.upgrade()
    assert (allowed(lab, analyst), allowed(lab, other), allowed(lab, other, rows_query(forest))) == (True, False, False)
    lab.db.grant("m", "public")
    lab.fit("knn", ROWS)
    assert allowed(lab, other)
    lab.db.drop("m")
    lab.fit("knn", ROWS)
    assert not allowed(lab, analyst)
    for arguments, message in {("m", "nobody"): "no role", ("n", other): "no model", ("m@7", other): "version"}.items():
        with pytest.raises(SqlmineError, match=message):
            lab.db.grant(*arguments)


@postgres
def test_an_administrators_revoke_outlasts_retraining(on_postgres):
    lab, analyst = on_postgres, on_postgres.role("analyst")
    lab.fit("id3", ROWS), lab.fit("id3", ROWS, name="named")
    lab.db.sql("REVOKE EXECUTE ON FUNCTION sqlmine_predict_named FROM PUBLIC")
    lab.fit("id3", ROWS | {"y": [0] * 4 + [1] * 4}, name="named")  # which gives the function another type
    assert not allowed(lab, analyst, "SELECT sqlmine_predict_named(7)") and allowed(lab, analyst)
    lab.db.sql(f"REVOKE EXECUTE ON ALL FUNCTIONS IN SCHEMA {lab.schema} FROM PUBLIC")
    function = lab.fit("id3", ROWS)._entry.function("predict")
    assert not allowed(lab, analyst) and not allowed(lab, analyst, f"SELECT {function}('{{7}}', '{{}}')")


@postgres
def test_the_members_of_the_owning_role_all_train_and_own_nothing(on_postgres):
    lab, team, outsider = on_postgres, on_postgres.role("team"), on_postgres.role("outsider")
    members, table = [lab.role(name, f"IN ROLE {team}") for name in ("ann", "bo")], lab.table(ROWS)
    lab.db.sql(f"ALTER SCHEMA {lab.schema} OWNER TO {team}; GRANT SELECT ON {table} TO PUBLIC")
    for member in members:
        with sqlmine.connect(lab.url_for(member)) as db:
            db.train("m", table, target="y", algorithm="knn", features=["x"])
    with sqlmine.connect(lab.url_for(members[1])) as db:
        db.drop("m@1"), db.grant("m", outsider), db.upgrade()
    for member in members:  # which PostgreSQL refuses if a role owns anything
        lab.db.sql(f"REVOKE USAGE ON SCHEMA {lab.schema} FROM {member}; DROP ROLE {member}")
    assert allowed(lab, outsider) and lab.version_objects() == lab.live_ids()
    lab.db.sql(f"GRANT CREATE ON SCHEMA {lab.schema} TO {outsider}")
    with sqlmine.connect(lab.url_for(outsider)) as db, pytest.raises(SqlmineError, match=f'to the role "{team}"'):
        db.train("m", table, target="y")
    lab.db.sql(f"ALTER TABLE sqlmine_catalog OWNER TO {outsider}")
    lab.db.upgrade()
    lab.db.sql(f"ALTER SCHEMA {lab.schema} OWNER TO postgres; DROP ROLE {team}")


@postgres
def test_the_manuals_script_removes_everything(on_postgres):
    lab = on_postgres
    lab.fit("knn", ROWS)
    lab.db.sql("CREATE TABLE sqlmine_notes ()")
    (script,) = re.findall(r"```postgresql\n(.*?)```", (ROOT / "docs/engines.md").read_text("utf-8"), re.DOTALL)
    with lab.client() as client:
        client.execute(script)
        client.execute(f"DROP TABLE sqlmine_notes, {lab.last_table}; DROP SCHEMA {lab.schema} RESTRICT")


@pytest.mark.parametrize("action", ["grant", "revoke"])
def test_an_engine_without_roles_refuses(duck, action):
    with pytest.raises(SqlmineError, match=f"Cannot {action}: only PostgreSQL"):
        getattr(duck.db, action)("m", "analyst")


@postgres
def test_grants_on_a_format_1_catalogs_tables_survive_its_migration(on_postgres):
    reader, other = on_postgres.role("reader"), on_postgres.role("other")
    with old_postgres(on_postgres.url, "granted") as url, sqlmine.connect(url) as db:

        def callable_by(role):
            with psycopg.connect(url.replace("user=postgres", f"user={role}"), autocommit=True) as client:
                for name in ("cart", "boosting", "knn", "svm"):
                    with suppress(psycopg.errors.InsufficientPrivilege):
                        client.execute(f"SELECT sqlmine_predict('{name}', t) FROM things t LIMIT 1")
                        yield name

        table = db.model("knn")._entry.rows_table
        db.sql(f"GRANT SELECT ON things TO PUBLIC; GRANT SELECT ON {table} TO {reader}")
        assert list(callable_by(other)) == ["cart", "svm"]
        db.upgrade()
        assert db.sql(f"SELECT has_table_privilege('{reader}', '{table}', 'SELECT')")[0][0].as_py()
        for _ in range(2):
            assert list(callable_by(reader)) == ["cart", "boosting", "knn"]
            assert list(callable_by(other)) == ["cart", "boosting"]
            db.train("knn", "things", target="y", algorithm="knn", k=1)


@postgres
def test_grants_reach_candidates_and_new_decision_rules(on_postgres):
    lab, analyst, other = on_postgres, on_postgres.role("analyst"), on_postgres.role("other")
    first, table = lab.fit("knn", ROWS, activate=False), lab.last_table
    lab.db.grant("m", analyst)
    lab.db.grant("m", other)
    lab.db.revoke("m", other)
    second = first.with_decision(threshold=0.3, activate=False)
    assert lab.db.promote("m", table).promoted
    assert allowed(lab, analyst) and not allowed(lab, other) and not allowed(lab, analyst, rows_query(second))
    with sqlmine.connect(lab.url_for(analyst)) as db:
        assert db.model("m").predict("SELECT 7 AS x", probabilities=True)["probability_B"].to_pylist() == [1]
        with pytest.raises(SqlmineError):
            db.model("m").with_decision(threshold=0.9)


@postgres
def test_a_model_of_candidates_stays_closed(on_postgres):
    lab = on_postgres
    lab.fit("cart", ROWS, activate=False)
    lab.db.revoke("m", "public")
    lab.fit("cart", ROWS)
    assert not allowed(lab, lab.role("analyst"))


@postgres
@pytest.mark.parametrize("by", [None, "g"])
def test_a_caller_checks_drift_but_cannot_update_or_read_rows(on_postgres, by):
    lab, analyst, other = on_postgres, on_postgres.role("analyst"), on_postgres.role("other")
    rows = {"x": [i % 10 for i in range(80)], "g": list("pq") * 40, "y": list("AAAAABBBBB") * 8}
    model, table = lab.fit("knn", rows, by=by), lab.last_table
    lab.db.grant("m", analyst)
    lab.db.sql(f"GRANT SELECT ON {table} TO {analyst}, {other}")
    model = model if by else model.update(table)
    call = "SELECT sqlmine_predict('m', s) FROM (SELECT 7 AS x, 'p' AS g) s"
    assert allowed(lab, analyst, call) and not allowed(lab, other, call)
    assert not allowed(lab, analyst, rows_query(model))
    with sqlmine.connect(lab.url_for(analyst)) as db:
        assert db.model("m").drift(table)["psi"].to_pylist() == pytest.approx(model.drift(table)["psi"].to_pylist())
        assert db.sql(f"SELECT * FROM sqlmine_drift('m', {table})").num_rows == 3
        with pytest.raises(SqlmineError, match="Cannot update a model: the"):
            db.model("m").update(table)
    with sqlmine.connect(lab.url_for(other)) as db, pytest.raises(SqlmineError, match="grant"):
        db.model("m").drift(table)
    assert lab.db.model("m").version == model.version
