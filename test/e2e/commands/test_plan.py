"""`driftline plan` foretells what `run` then does, and approvals keep that from pausing."""

import json
from pathlib import Path

import pytest

from harness.pipeline import FAILED, OK, PAUSED, USAGE

SCHEMA = """
CREATE TABLE t (id int PRIMARY KEY, gone int, fax text, n int, old text);
ALTER TABLE t DROP gone; INSERT INTO t VALUES (1, 'f', 1, 'o');
CREATE TABLE log (line text); INSERT INTO log VALUES ('a');
CREATE TABLE drafts (id int PRIMARY KEY); INSERT INTO drafts VALUES (1);
CREATE TABLE p (id int PRIMARY KEY, v int) PARTITION BY HASH (id);
CREATE TABLE p0 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE p1 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO p SELECT i, i FROM generate_series(1, 9) i;
"""
MIGRATION = """
BEGIN;
ALTER TABLE t DROP fax, ADD r float8 DEFAULT random();
ALTER TABLE t ALTER n TYPE int USING n * 2;
COMMIT;
CREATE INDEX CONCURRENTLY ON t (n);
ALTER TABLE t ADD old int;
ALTER TABLE p ALTER v TYPE int USING v + 1;
TRUNCATE p1;
UPDATE log SET line = 'b';
DROP TABLE drafts;
CREATE TABLE fresh AS SELECT id FROM t;
UPDATE fresh SET id = 2;
ALTER TABLE fresh ADD PRIMARY KEY (id);
"""
ON_SQLITE = pytest.mark.parametrize("engine", ["sqlite"])


def write(pipeline, name, text):
    path = pipeline.path.parent / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def plan(pipeline, *words, expect):
    return json.loads(pipeline.command("plan", "--json", *words, expect=expect).stdout)["targets"]


def rulings(changes):
    keys = ("event", "table", "column", "option")
    return [tuple(change.get(key) for key in keys) for change in changes if "option" in change]


def test_the_forecast_comes_true(source, make_target, make_pipeline):
    source.execute(SCHEMA)
    targets = {"safe": make_target("postgres"), "mirror": make_target("sqlite")}
    pipeline = make_pipeline(source, {"safe": targets["safe"]}, "safe", approvals="migrations")
    pipeline.add_target("mirror", targets["mirror"], "follow")
    write(pipeline, "migrations/1.sql", MIGRATION)
    pipeline.catch_up()
    source.execute("ALTER TABLE t DROP old")
    pipeline.catch_up(expect=PAUSED)
    pipeline.resume(drop_column="keep")
    pipeline.catch_up()
    before = {name: pipeline.status(name) for name in targets}

    told = plan(pipeline, "migrations/1.sql", expect=PAUSED)
    pending = [change["event"] for change in told["safe"]["pending"]]
    assert pending[:3] == ["drop_column", "in_the_way", "truncate"]
    assert pending[3:] == ["keyless_update", "drop_table", "keyless_update"]
    assert not told["mirror"]["pauses"]
    assert told["mirror"]["copies"] == ["public.p", "public.log", "public.fresh"]
    drop = next(change for change in told["mirror"]["changes"] if change["event"] == "drop_table")
    assert (drop["sql"], drop["file"]) == (['DROP TABLE "drafts"'], "migrations/1.sql")
    assert "rows" in drop["discards"]
    pipeline.command("verify")

    answers = ["drop_column=drop", "in_the_way=set_aside", "truncate=truncate", "drop_table=keep"]
    withs = [f"--with={answer}" for answer in [*answers, "keyless_update=recopy"]]
    pipeline.command("plan", "migrations/1.sql", *withs, "--approve")
    told = plan(pipeline, "migrations/1.sql", expect=OK)

    source.script(MIGRATION)
    assert "is paused" not in pipeline.catch_up().stderr
    for name in targets:
        now = pipeline.status(name)
        assert rulings(now["history"][len(before[name]["history"]) :]) == rulings(
            told[name]["changes"]
        )
        assert now["copies"] - before[name]["copies"] == len(told[name]["copies"])
    by = [entry["by"] for entry in pipeline.status("safe")["history"]]
    assert by.count("approval in migrations/1.approvals.yaml") == 6
    assert targets["safe"].rows("drafts") == [(1,)]

    # An approval is no standing permission.
    source.execute("TRUNCATE p")
    pipeline.catch_up(expect=PAUSED)


@ON_SQLITE
def test_approvals_written_by_hand(source, make_pipeline, target):
    source.execute(SCHEMA)
    pipeline = make_pipeline(source, target, "safe")
    entries = """version: 1\napprovals:
    - {event: drop_column, table: public.t, option: ignore}
    - {event: truncate, table: public.log, option: truncate, expires: 2001-01-01}
    - {event: truncate, table: public.log, option: truncate, expires: SOON, target: another}
    - {event: truncate, table: public.drafts, option: truncate, expires: SOON}\n"""
    entries = entries.replace("SOON", source.value("SELECT (current_date + 30)::text"))
    pipeline.catch_up()
    write(pipeline, "a.approvals.yaml", entries)
    write(pipeline, "b.approvals.yaml", entries.replace("ignore", "kep"))
    assert "b.approvals.yaml:3" in pipeline.command("check").stdout
    assert '"keep"?' in pipeline.command("plan", "-", expect=USAGE).stderr

    source.execute("ALTER TABLE t DROP fax, DROP old; TRUNCATE log")
    pipeline.catch_up(env={"DRIFTLINE_FAILPOINT": "pause"}, expect=None)
    assert "b.approvals.yaml:3" in pipeline.catch_up(expect=PAUSED).stderr
    assert [change["event"] for change in pipeline.status()["pending"]] == ["truncate"]

    # One that is deployed late ends the pause.
    with pipeline.start() as run:
        run.wait_until(lambda: "is paused" in run.stderr, "the pause")
        write(pipeline, "b.approvals.yaml", entries.replace(", target: another", ""))
        run.wait_until(lambda: target.rows("log") == [], "the truncate")
    assert target.rows("t") == [(1, "f", 1, "o")]


@ON_SQLITE
def test_objects_keep_their_owners(source, source_cluster, make_pipeline, target):
    role = source_cluster.create_role("")
    source.execute(f"""{SCHEMA} CREATE DOMAIN code AS text; ALTER TABLE t ADD c code;
        ALTER DOMAIN code OWNER TO {role}; ALTER TABLE drafts OWNER TO {role}""")
    pipeline = make_pipeline(source, target, "safe")
    write(pipeline, "1.sql", f"DROP OWNED BY {role} CASCADE; DROP ROLE {role}")

    changes = plan(pipeline, "1.sql", expect=PAUSED)["main"]["changes"]
    assert {(c["event"], c["table"], c.get("column")) for c in changes} == {
        ("drop_table", "public.drafts", None),
        ("drop_column", "public.t", "c"),
    }


@ON_SQLITE
def test_without_production(source, source_cluster, make_pipeline, target):
    """The schema comes from a file, the scratch server is given, and the target is out of reach."""
    pipeline = make_pipeline(source, target, "safe")
    pipeline.config["source"]["url"] = "postgresql://127.0.0.1:1/none"
    pipeline.config["targets"]["main"]["url"] = "postgresql://127.0.0.1:1/neither"
    databases = source.query("SELECT datname FROM pg_database ORDER BY 1")
    write(pipeline, "schema.sql", SCHEMA)
    offline = ["--schema", "schema.sql", "--scratch", source_cluster.admin.url]

    def run(text, *words, expect):
        write(pipeline, "m/1.sql", text)
        return pipeline.command("plan", "m/1.sql", *offline, *words, expect=expect).output

    text = run("ALTER TABLE t ADD x int; ALTER TABLE t DROP fax", expect=PAUSED)
    for words in ['ADD COLUMN "x"', "would PAUSE", "DISCARDS", "fresh copy", "=keep --approve"]:
        assert words in text
    rekey = "ALTER TABLE t ADD k int DEFAULT 1, DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id, k)"
    text = run(f"{rekey}, ADD r float8 DEFAULT random()", expect=OK)
    assert text.count('ADD COLUMN "k"') == text.count("ADD PRIMARY KEY") == 1
    assert "UPDATE" not in text
    assert "rewritten rows follow" in text
    text = run("TRUNCATE t", "--with=truncate=ignore", "--approve", expect=OK)
    assert "will not find m/1.approvals.yaml" in text
    text = run("TRUNCATE t; DROP TABLE t", "--with=drop_table=keep", "--approve", expect=OK)
    assert "recorded 1 approval " in text
    assert "answers nothing" in run("BEGIN; DROP TABLE t; ROLLBACK", expect=OK)
    assert 'm/1.sql:2: ERROR: table "nope"' in run("SELECT 1;\nDROP TABLE nope;", expect=FAILED)
    assert "leaves a transaction open" in run("BEGIN; DROP TABLE t;", expect=FAILED)
    assert "m/1.sql:1" in run("\\c postgres\n", expect=USAGE)
    assert "connects to another" in run("SELECT 1; \\c postgres", expect=USAGE)
    assert source.query("SELECT datname FROM pg_database ORDER BY 1") == databases

    assert "--schema" in pipeline.command("plan", "m/1.sql", expect=FAILED).stderr
    pipeline.config["source"]["url"] = source.url
    assert (
        "is the source's" in pipeline.command("plan", "m/1.sql", *offline[2:], expect=USAGE).stderr
    )


@pytest.mark.slow
@ON_SQLITE
def test_it_borrows_the_surroundings_and_leaves_nothing(
    source, source_cluster, make_pipeline, target
):
    role = source_cluster.create_role("REPLICATION")
    source.execute(f"""CREATE SCHEMA app; CREATE TABLE app.t (id int PRIMARY KEY);
        CREATE TABLE hidden (id int); GRANT USAGE ON SCHEMA app TO {role};
        GRANT SELECT ON app.t TO {role};
        ALTER DATABASE {source.name} SET search_path = app, public""")
    pipeline = make_pipeline(source.as_role(role), target, tables=[{"match": r"app\..*"}])
    write(
        pipeline, "1.sql", f"ALTER TABLE t ADD v text; GRANT ALL ON t TO {role}; CREATE ROLE stray"
    )
    write(pipeline, "2.sql", "ALTER TABLE t RENAME v TO w")
    environment = {"PGHOSTADDR": "127.0.0.1", "PGPORT": str(source_cluster.port)}
    environment["PG_CONFIG"] = str(source.bin / "pg_config")

    done = pipeline.command(
        "plan", "1.sql", "2.sql", "--json", "--single-transaction", env=environment
    )
    changes = json.loads(done.stdout)["targets"]["main"]["changes"]
    assert [(c["file"], c["event"]) for c in changes] == [
        ("1.sql", "add_column"),
        ("2.sql", "rename_column"),
    ]
    assert source.value("SELECT to_regrole('stray')") is None
    assert not target.path.exists()

    # Its server's folder is the one that the migration writes the name of.
    write(pipeline, "3.sql", "SHOW data_directory \\g where\nSELECT pg_sleep(60)")
    where = pipeline.path.parent / "where"
    run = pipeline.start("plan", "3.sql", env=environment)
    run.wait_until(lambda: where.exists() and "/data" in where.read_text(), "the migration")
    (folder,) = [Path(word) for word in where.read_text().split() if word.endswith("/data")]
    assert folder.exists()
    run.stop(expect=FAILED)
    assert not folder.parent.exists()
