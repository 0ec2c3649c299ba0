"""Tables that are at the target before driftline, such as those of pg_dump --schema-only."""

import pytest

from harness.pauses import run_to_pause, run_to_rejection, settle
from harness.pipeline import FAILED, OK, PAUSED

pytestmark = pytest.mark.parametrize("engine", ["postgres"])


def prepare(source, target, schema):
    source.execute(schema)
    target.database.script(source.client("pg_dump", "--schema-only"))


def follow(source, pipeline, *changes):
    for change in changes:
        source.execute(change)
        pipeline.sync()
    pipeline.command("verify")


def test_a_dumped_schema_keeps_what_it_has(source, pipeline, target):
    prepare(
        source,
        target,
        """CREATE DOMAIN code AS varchar(3) CHECK (VALUE <> ''); CREATE TYPE size AS ENUM ('s');
           CREATE TABLE shops (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, c code, cs code[]);
           CREATE TABLE ids (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
           CREATE TABLE items (id serial PRIMARY KEY, shop int REFERENCES shops ON UPDATE CASCADE,
               n int, twice int GENERATED ALWAYS AS (n * 2) STORED, s size DEFAULT 's',
               ticket int GENERATED ALWAYS AS IDENTITY, big text);
           CREATE TABLE seats (id int PRIMARY KEY, place text NOT NULL UNIQUE);
           ALTER TABLE seats REPLICA IDENTITY USING INDEX seats_place_key;
           CREATE TABLE ranks (n int PRIMARY KEY DEFERRABLE);
           ALTER TABLE ranks REPLICA IDENTITY FULL;
           CREATE TABLE days (day int PRIMARY KEY, v text) PARTITION BY RANGE (day);
           CREATE TABLE early PARTITION OF days FOR VALUES FROM (0) TO (10);
           CREATE TABLE late PARTITION OF days DEFAULT;
           INSERT INTO shops (c, cs) VALUES ('a', '{b,c}'); INSERT INTO ids DEFAULT VALUES;
           INSERT INTO items (shop, n) SELECT 1, generate_series(1, 600);
           INSERT INTO seats VALUES (1, 'a'); INSERT INTO ranks VALUES (1), (2);
           INSERT INTO days VALUES (1, 'a'), (20, 'b')""",
    )
    columns = """SELECT attrelid::regclass::text, attname, attidentity, attgenerated, atttypid
                 FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
                 WHERE relnamespace = 'public'::regnamespace ORDER BY 1, 2"""
    before = target.query(columns)
    pipeline.command("check")
    follow(
        source,
        pipeline,
        "SELECT",
        """UPDATE items SET n = n + 1; UPDATE shops SET c = 'z'; UPDATE seats SET place = 'b';
           UPDATE ranks SET n = n + 1; UPDATE days SET day = day + 10;
           UPDATE ids SET id = DEFAULT""",
        "UPDATE items SET ticket = DEFAULT WHERE id < 3; UPDATE shops SET id = DEFAULT",
        "TRUNCATE shops, items, early; INSERT INTO items (n) VALUES (1)",
    )
    assert target.query(columns) == before

    follow(
        source,
        pipeline,
        "ALTER TABLE items ALTER twice DROP EXPRESSION; UPDATE items SET twice = 7",
        "ALTER TABLE items ALTER s DROP DEFAULT, ALTER s TYPE text, ALTER id TYPE bigint",
        "DROP TABLE shops CASCADE",
    )
    source.execute("ALTER TABLE days DETACH PARTITION early")
    assert run_to_pause(pipeline) == ["in_the_way"]
    assert "partition" in pipeline.status()["pending"][0]["what"]


def test_a_parent_and_its_child_are_two_tables(source, pipeline, target):
    prepare(
        source,
        target,
        """CREATE TABLE young (id int PRIMARY KEY, v text);
           CREATE TABLE old (LIKE young INCLUDING ALL); ALTER TABLE young INHERIT old;
           INSERT INTO old VALUES (1, 'a'), (2, 'b');
           INSERT INTO young VALUES (1, 'c'), (2, 'd')""",
    )
    follow(
        source, pipeline, "SELECT", "UPDATE ONLY old SET v = 'e'; DELETE FROM ONLY old WHERE id = 2"
    )
    pipeline.command("resync", "public.old")
    follow(
        source,
        pipeline,
        "ALTER TABLE old ADD n int DEFAULT 1; ALTER TABLE old RENAME v TO w",
        "ALTER TABLE old ALTER n TYPE bigint USING n + id",
        "TRUNCATE ONLY old",
    )
    assert target.rows("old") == [(1, "c", 2), (2, "d", 3)]


OBSTACLES = {
    "CREATE TABLE {t} (id int PRIMARY KEY)": 'column "v" is missing',
    "CREATE TABLE {t} (id int PRIMARY KEY, v int)": 'column "v" has type integer',
    "CREATE TABLE {t} (id int PRIMARY KEY, v jsonb)": 'column "v" has type jsonb',
    "CREATE TABLE {t} (id int, v text PRIMARY KEY)": 'column "id" is not in its primary key',
    "CREATE TABLE {t} (id int, v json, w int NOT NULL)": 'column "w" is NOT NULL',
    "CREATE TABLE {t} (id int, v text GENERATED ALWAYS AS ('') STORED)": 'column "v" is generated',
    "CREATE TABLE {t} (id int PRIMARY KEY DEFERRABLE, v json)": "DEFERRABLE",
    "CREATE UNLOGGED TABLE {t} (id int, v json)": "it is UNLOGGED",
    """CREATE TABLE {t} (id int, v json) PARTITION BY LIST (id);
       CREATE UNLOGGED TABLE rest PARTITION OF {t} DEFAULT""": 'partition "rest" is UNLOGGED',
    """CREATE TABLE {t} (id int, v json); CREATE RULE mute AS ON INSERT TO {t} DO INSTEAD NOTHING;
       ALTER TABLE {t} ENABLE REPLICA RULE mute""": 'rule "mute"',
    "CREATE VIEW {t} AS SELECT 1 AS id, '1'::json AS v": "it is a view",
    """CREATE FOREIGN DATA WRAPPER none; CREATE SERVER nowhere FOREIGN DATA WRAPPER none;
       CREATE FOREIGN TABLE {t} (id int, v json) SERVER nowhere""": "it is a foreign table",
}


def test_check_and_the_pause_say_what_is_in_the_way(source, pipeline, target):
    for number, definition in enumerate(OBSTACLES):
        source.execute(f"CREATE TABLE t{number} (id int PRIMARY KEY, v json)")
        target.query(definition.format(t=f"t{number}"))
    report = pipeline.command("check", expect=FAILED).stdout
    pipeline.catch_up(expect=PAUSED)
    pending = {change["table"]: change for change in pipeline.status()["pending"]}
    for number, reason in enumerate(OBSTACLES.values()):
        assert reason in pending[f"public.t{number}"]["what"]
        assert reason in report
    pipeline.resume(in_the_way="merge", expect=None)
    pipeline.catch_up(expect=PAUSED)


def test_row_security_that_applies_is_in_the_way(source, pipeline, target, target_cluster):
    role = target_cluster.create_role()
    source.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    target.query(
        f"""CREATE TABLE t (id int PRIMARY KEY); ALTER TABLE t ENABLE ROW LEVEL SECURITY;
            GRANT ALL ON t TO {role}; GRANT CREATE ON DATABASE {target.database.name} TO {role}"""
    )
    pipeline.config["targets"]["main"]["url"] = target.database.as_role(role).url
    assert "row security" in pipeline.catch_up(expect=PAUSED).stderr
    target.query("ALTER TABLE t DISABLE ROW LEVEL SECURITY")
    settle(pipeline)
    pipeline.assert_mirrored()


def test_another_expression_is_noticed(source, pipeline, target):
    table = "CREATE TABLE t (id int PRIMARY KEY, n int GENERATED ALWAYS AS (id {}) STORED)"
    source.execute(table.format("* 2") + "; INSERT INTO t VALUES (2), (3)")
    target.query(table.format("+ 2"))
    error = run_to_rejection(pipeline)
    assert "(id)=(3)" in error["message"]
    target.query(error["hint"].partition("run: ")[2])
    settle(pipeline)
    pipeline.assert_mirrored()


def test_two_pipelines_never_share_a_table(source, make_pipeline, target):
    source.execute("CREATE TABLE visits (page text); CREATE TABLE other (id int)")
    target.query("CREATE TABLE visits (page text)")
    rules = [{"match": r"public\.visits"}]
    pair = [make_pipeline(source, target, name=f"{source.name}_{n}", tables=rules) for n in "ab"]
    runs = [each.start("run", "--until-caught-up") for each in pair]
    statuses = [run.wait(None).returncode for run in runs]
    assert sorted(statuses) == [OK, PAUSED]
    first, second = pair if statuses[0] == OK else pair[::-1]
    assert first.config["name"] in second.command("check", expect=FAILED).stdout

    # A table can move from one pipeline to another, but not back while that has it.
    first.config["tables"] = [{"match": r"public\.other"}]
    first.catch_up()
    settle(second)
    first.config["tables"] = rules
    source.execute("INSERT INTO visits VALUES ('home')")
    second.catch_up()
    assert run_to_pause(first) == ["conflict"]
    assert target.rows("visits") == [("home",)]


@pytest.mark.slow
def test_pipelines_of_the_release_own_their_tables(released, make_source, make_pipeline, target):
    source = make_source(released.cluster)
    source.execute("CREATE TABLE visits (page text)")
    first, second, third = (make_pipeline(source, target, name=name) for name in "abc")
    for old in (first, second):
        old.program = released.program
        old.catch_up()
    released.upgrade(first, second)
    source.execute("INSERT INTO visits VALUES ('home')")
    for each in (first, second, third):
        assert run_to_pause(each) == ["conflict"]
    second.command("drop", "--yes")
    settle(first)
    first.assert_mirrored()
