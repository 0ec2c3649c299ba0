"""What is hidden stays so through a hold, although no comparison shows how values have moved."""

import pytest

from harness.pauses import dump, pending, run_to_pause

pytestmark = pytest.mark.parametrize("engine", ["sqlite"])

SETUP = """
    CREATE TABLE t (id int PRIMARY KEY, ssn text, a text, b text);
    INSERT INTO t VALUES (1, 'secret', 'a', 'b')
"""


@pytest.fixture
def held(source, target, make_pipeline):
    """The table has a hidden column, and is held for a dropped one."""
    source.execute(SETUP)
    rules = [{"match": r"public\.t", "columns": {"ssn": "exclude"}}, {"match": ".*"}]
    pipeline = make_pipeline(source, target, strategy="safe", tables=rules)
    pipeline.config["targets"]["main"]["pause_scope"] = "table"
    pipeline.catch_up()
    source.execute("ALTER TABLE t DROP a")
    assert run_to_pause(pipeline) == ["drop_column"]
    return pipeline


def asked_after_resume(pipeline):
    pipeline.catch_up(expect=None)
    pipeline.resume(drop_column="drop")
    pipeline.catch_up(expect=None)
    return pending(pipeline)


def test_using_is_remembered(source, target, held):
    source.execute("ALTER TABLE t ALTER b TYPE text USING ssn")
    assert asked_after_resume(held) == ["change_type"]
    assert "secret" not in dump(target)


def test_a_mask_follows_a_column_that_had_its_name(source, target, held):
    source.execute("ALTER TABLE t RENAME ssn TO old; ALTER TABLE t ADD ssn text DEFAULT 'secret'")
    source.execute("ALTER TABLE t RENAME ssn TO tax")
    held.catch_up(expect=None)
    assert "secret" not in dump(target)
    assert asked_after_resume(held) == []
    assert (target.rows("t"), "secret" in dump(target)) == ([(1, "b")], False)


def test_the_root_that_a_held_table_joins_is_held(source, target, held):
    source.execute("CREATE TABLE p (id int PRIMARY KEY, ssn text, b text) PARTITION BY LIST (id)")
    source.execute("ALTER TABLE p ATTACH PARTITION t DEFAULT")
    held.catch_up(expect=None)
    held.resume()
    assert run_to_pause(held) == ["mask_lost"]
    assert "secret" not in dump(target)

    held.config["tables"][0]["match"] = r"public\.[tp]"
    held.catch_up()
    assert (target.rows("p"), list(target.tables())) == ([(1, "b")], ["p"])


def test_a_namesake_is_checked_after_the_old_table_has_gone(source, target, held):
    source.execute("""
        CREATE TEMP TABLE old AS SELECT id, ssn, ssn AS copied FROM t; DROP TABLE t;
        CREATE TABLE t AS SELECT * FROM old
    """)
    held.catch_up(expect=None)
    held.resume(drop_table="drop")
    assert run_to_pause(held) == ["add_column"]
    assert "secret" not in dump(target)


def test_no_default_is_stored_while_a_mask_is_lost(source, target, held):
    source.execute("ALTER TABLE t DROP ssn, ADD tax text DEFAULT 'secret'")
    assert "mask_lost" in run_to_pause(held)
    assert "secret" not in dump(target)


@pytest.mark.parametrize(
    "change",
    [
        "DROP TABLE t",
        "ALTER TABLE t RENAME TO u; DELETE FROM u",
        "DROP TABLE t; CREATE TABLE t (id int PRIMARY KEY, ssn text, a text, b text)",
    ],
    ids=["dropped", "renamed", "replaced"],
)
def test_a_mask_that_is_added_reaches_a_table_that_is_watched(source, target, held, change):
    source.execute(change)
    held.catch_up(expect=None)
    held.config["tables"][0].update(
        match=r"public\.[tu]", columns={"ssn": "exclude", "b": "exclude"}
    )
    held.catch_up(expect=None)
    held.resume(drop_table="watch")
    if "CREATE" in change:
        assert run_to_pause(held) == ["add_column"]
        held.resume(add_column="add")
    held.catch_up()
    assert target.rows("t") == [(1, "a")]
