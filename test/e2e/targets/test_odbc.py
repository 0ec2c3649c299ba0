"""The ODBC layer, through FreeTDS and psqlODBC."""

from urllib.parse import quote

import pytest

from harness.cluster import HOST, free_port
from harness.pipeline import FAILED, PAUSED, USAGE

on_both = pytest.mark.parametrize("engine", ["sqlserver", "oracle"])
on_freetds = pytest.mark.parametrize("engine", ["sqlserver"])


@on_both
def test_a_refused_row_leaves_none_of_its_array(source, target, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY)")
    pipeline.sync()
    target.query(f"INSERT INTO {target.quoted('t')} VALUES (5)")
    source.execute("INSERT INTO t SELECT generate_series(1, 9)")
    assert "(id)=(5)" in pipeline.catch_up(expect=PAUSED).output
    assert target.rows("t") == [("5",)]


@on_both
def test_a_row_that_is_missing_from_an_array_pauses(source, target, pipeline):
    source.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t SELECT generate_series(1, 9)"
    )
    pipeline.sync()
    target.query(f"DELETE FROM {target.quoted('t')} WHERE {target.column('id')} = 5")
    source.execute("UPDATE t SET v = 1")
    assert "(id)=(5)" in pipeline.catch_up(expect=PAUSED).output


@on_freetds
def test_rows_that_a_trigger_changes_are_not_counted(source, target, pipeline):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t SELECT generate_series(1, 4);
           CREATE TABLE lines (n int); ALTER TABLE lines REPLICA IDENTITY FULL;
           INSERT INTO lines VALUES (NULL), (NULL)"""
    )
    pipeline.sync()
    target.behind.execute(
        """CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql
               AS $$ BEGIN RAISE NOTICE 'counted'; RETURN NULL; END $$;
           CREATE TRIGGER driftline_ok_audit AFTER UPDATE ON dbo.t EXECUTE FUNCTION audit();
           CREATE TRIGGER driftline_ok_audit AFTER DELETE ON dbo.lines EXECUTE FUNCTION audit()"""
    )
    source.execute("UPDATE t SET v = 1; DELETE FROM lines WHERE ctid = '(0,1)'")
    pipeline.sync()
    target.query(f"DELETE FROM {target.quoted('lines')}")
    source.execute("DELETE FROM lines")
    assert "lines" in pipeline.catch_up(expect=PAUSED).output


@on_both
def test_values_longer_than_a_fetch(source, pipeline):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, a text, b bytea);
           INSERT INTO t SELECT n, repeat('🦭é', n), repeat('b', 3 * n)::bytea
           FROM unnest(ARRAY[1, 5461, 5462, 10922, 10923, 90000]) n"""
    )
    pipeline.sync()
    pipeline.command("verify")


@on_freetds
@pytest.mark.parametrize("password", ["p;w=d", "{brace", "end}", "ü ?"])
def test_a_password_arrives_as_it_is_and_is_never_shown(target, pipeline, password):
    pipeline.config["targets"]["main"]["url"] = target.url.replace(
        "postgres@", f"nobody:{quote(password)}@"
    )
    output = pipeline.catch_up(expect=FAILED).output
    assert "Login failed" in output
    assert password not in output
    assert target.front.logins == [("nobody", password)]


@on_freetds
def test_a_data_source(source, target, pipeline, tmp_path):
    port = target.url.rsplit(":", 1)[1].split("/")[0]
    sources = tmp_path / "odbc.ini"
    sources.write_text(f"[reports]\nDriver=FreeTDS\nServer={HOST}\nPort={port}\nTDS_Version=7.4\n")
    pipeline.config["targets"]["main"]["url"] = "sqlserver://postgres@?dsn=reports"
    source.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    pipeline.catch_up(env={"ODBCINI": str(sources)})
    pipeline.assert_mirrored()


@pytest.mark.parametrize(
    ("url", "status", "says"),
    [
        ("oracle://u:hidden@{}/db", FAILED, "Instant Client"),
        ("sqlserver://u:hidden@{}/db?driver=none", FAILED, "Can't open lib"),
        ("sqlserver://u:hidden@{}/db", FAILED, "could not connect to the target"),
        ("sqlserver://u:hidden@{}", USAGE, "a host and a database"),
        ("sqlserver://u:hidden%3B%7D@{}/db", USAGE, "?dsn=NAME"),
        ("sqlserver://u:hidden@{}/db%3BUID=x", USAGE, "cannot hold"),
    ],
)
def test_a_bad_url_is_explained(source, make_pipeline, url, status, says):
    pipeline = make_pipeline(source)
    pipeline.config["targets"]["main"] = {"url": url.format(f"{HOST}:{free_port()}")}
    output = pipeline.command("check", expect=status).output
    assert says in output
    assert "hidden" not in output
