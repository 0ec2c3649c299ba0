"""A column that the user has added to a target table keeps its values."""

import pytest

from harness.pauses import run_to_pause, settle

pytestmark = pytest.mark.parametrize("engine", ["postgres", "sqlite", "mariadb"])
MINE = "SELECT id, mine FROM t ORDER BY id"


@pytest.fixture
def start(source, target, pipeline):
    def start(key="PRIMARY KEY"):
        source.execute(f"CREATE TABLE t (id int {key}, n int); INSERT INTO t VALUES (1, 1), (2, 2)")
        pipeline.catch_up()
        target.query("ALTER TABLE t ADD mine text")
        target.query("UPDATE t SET mine = 'gold'")

    return start


def test_through_rewrites_copies_and_changed_keys(source, target, pipeline, start):
    start()
    for statement in [
        "ALTER TABLE t ADD u uuid DEFAULT gen_random_uuid()",
        "ALTER TABLE t RENAME n TO m; ALTER TABLE t ALTER m TYPE text USING m || '!'",
        "ALTER TABLE t ALTER id TYPE bigint",
        "UPDATE t SET id = 3 WHERE id = 2",
    ]:
        source.execute(statement)
        pipeline.catch_up()
    pipeline.config["tables"][0]["columns"] = {"u": {"mask": "constant", "value": "-"}}
    pipeline.catch_up()
    target.query("INSERT INTO t (id, mine) VALUES (9, 'stray')")
    pipeline.command("resync", "--all")
    assert list(target.query("SELECT id, m, u, mine FROM t ORDER BY id")) == [
        (1, "1!", "-", "gold"),
        (3, "2!", "-", "gold"),
    ]


def test_an_excluded_column_of_a_dumped_schema_is_not_one(source, target, make_pipeline):
    source.execute("CREATE TABLE t (id int, ip text); INSERT INTO t VALUES (1, 'a')")
    target.query("CREATE TABLE t (id int, ip text)")
    pipeline = make_pipeline(source, target, tables=[{"match": ".*", "columns": {"ip": "exclude"}}])
    pipeline.catch_up()
    pipeline.command("resync", "--all")
    pipeline.command("verify")
    assert target.rows("t") == [(1, None)]


@pytest.mark.parametrize(
    ("key", "rewrite"), [("", "n TYPE int USING -n"), ("PRIMARY KEY", "id TYPE int USING -id")]
)
def test_rows_that_cannot_be_matched_are_asked_about(source, target, pipeline, start, key, rewrite):
    start(key)
    source.execute(f"ALTER TABLE t ALTER {rewrite}")
    assert run_to_pause(pipeline) == ["preserved_data"]
    assert list(target.query(MINE)) == [(1, "gold"), (2, "gold")]
    options = pipeline.status()["pending"][0]["options"]
    assert [each["option"] for each in options] == (["keep", "discard"] if key else ["discard"])
    settle(pipeline, preserved_data="discard")
    assert [mine for _, mine in target.query(MINE)] == [None, None]
