"""A column compares at a PostgreSQL target as it does at the source."""

import pytest

from harness.pauses import run_to_pause, run_to_rejection, settle

pytestmark = pytest.mark.parametrize("engine", ["postgres"])

MODES = ["driftline", "pgoutput", pytest.param("wal2json", marks=pytest.mark.wal2json), "poll"]
CI = (
    "CREATE COLLATION ci (provider = icu, locale = '@colStrength=secondary', deterministic = false)"
)
TAGS = f"""{CI}; CREATE DOMAIN word AS text COLLATE "C";
           CREATE TABLE t (tag varchar(9) COLLATE ci PRIMARY KEY, w word, v text);
           INSERT INTO t VALUES ('Gold', 'a', 'b')"""
COLLATIONS = """SELECT attname, attcollation::regcollation::text FROM pg_attribute
                WHERE attrelid = 't'::regclass AND attnum > 0 ORDER BY 1"""


@pytest.mark.parametrize("read_mode", ["driftline", "poll"])
def test_a_collation_of_the_c_library(source, pipeline, target, read_mode):
    source.execute(
        """CREATE COLLATION bytes (locale = 'C');
           CREATE TABLE t (v text COLLATE bytes, w text[] COLLATE "POSIX", n name)"""
    )
    pipeline.config["source"]["read_mode"] = read_mode
    pipeline.sync()
    assert target.query(COLLATIONS) == source.query(COLLATIONS)


@pytest.mark.icu
@pytest.mark.slow
def test_only_the_sources_own_may_take_two_keys_for_one(source, pipeline, target):
    source.execute(f"{TAGS}; CREATE TABLE u (tag text PRIMARY KEY)")
    target.database.script(source.client("pg_dump", "--schema-only"))
    target.query("ALTER TABLE u ALTER tag TYPE text COLLATE ci")
    assert run_to_pause(pipeline) == ["in_the_way"]
    assert 'column "tag" has the nondeterministic' in pipeline.status()["pending"][0]["what"]
    settle(pipeline, in_the_way="replace")
    assert target.query("SELECT tag FROM t WHERE tag = 'GOLD'") == [("Gold",)]


@pytest.mark.icu
@pytest.mark.slow
@pytest.mark.parametrize("read_mode", MODES)
def test_collations_are_followed(source, pipeline, target, read_mode):
    source.execute(TAGS)
    pipeline.config["source"]["read_mode"] = read_mode
    for change in [
        "SELECT",
        "UPDATE t SET tag = 'gold'; ALTER TABLE t ALTER v TYPE text COLLATE ci",
        'ALTER TABLE t ALTER tag TYPE text COLLATE ci, ADD x text COLLATE "POSIX"',
        "ALTER TABLE t ALTER v TYPE text",
    ]:
        source.execute(change)
        pipeline.sync()
        assert target.query(COLLATIONS) == source.query(COLLATIONS)
    assert target.query("SELECT tag FROM t WHERE tag = 'GOLD'") == [("gold",)]


@pytest.mark.icu
@pytest.mark.slow
def test_a_new_collation_is_a_change_of_type(source, make_pipeline, target):
    source.execute(TAGS)
    pipeline = make_pipeline(source, target, {"change_type": "pause"})
    pipeline.sync()
    before = target.query(COLLATIONS)
    source.execute("ALTER TABLE t ALTER v TYPE text COLLATE ci")
    assert run_to_pause(pipeline) == ["change_type"]
    settle(pipeline, change_type="ignore")
    source.execute("UPDATE t SET v = 'c'")
    pipeline.sync()
    assert target.query(COLLATIONS) == before


@pytest.mark.icu
@pytest.mark.slow
def test_a_namesake_must_be_the_same(source, pipeline, target):
    source.execute(TAGS)
    target.query('CREATE COLLATION ci FROM "C"')
    assert "another definition" in run_to_rejection(pipeline)["detail"]
    target.query(f"DROP COLLATION ci; {CI}")
    settle(pipeline)
    assert target.query(COLLATIONS) == source.query(COLLATIONS)


@pytest.mark.icu
@pytest.mark.slow
@pytest.mark.parametrize("read_mode", ["driftline", "poll"])
def test_a_table_of_the_release_gets_them(released, make_source, make_pipeline, target, read_mode):
    source = make_source(released.cluster)
    source.execute(TAGS)
    pipeline = make_pipeline(source, target, {"change_type": "pause"})
    pipeline.config["source"]["read_mode"] = read_mode
    pipeline.program = released.program
    pipeline.sync()
    released.upgrade(pipeline)
    source.execute("UPDATE t SET v = 'c'")
    pipeline.sync()
    assert target.query(COLLATIONS) == source.query(COLLATIONS)
