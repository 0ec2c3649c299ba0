"""Rows and columns that a strategy preserved, through rewrites and copies."""

import pytest

from harness.pauses import run_to_pause, run_to_rejection, settle


@pytest.fixture
def preserving(source, target, make_pipeline):
    """The target has row 1, which the source has lost, and row 2."""
    source.execute("CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a')")
    pipeline = make_pipeline(source, target, {"truncate": "ignore", "drop_column": "keep"})
    pipeline.sync()
    source.execute("TRUNCATE t; INSERT INTO t VALUES (2, 'b')")
    return pipeline


def test_rewrites_merge_by_key(source, target, preserving):
    source.execute("ALTER TABLE t ALTER id TYPE bigint, ALTER v TYPE text USING v || '!'")
    source.execute("ALTER TABLE t ADD n serial")
    preserving.catch_up()
    assert target.rows("t") == [(1, "a", None), (2, "b!", 1)]
    assert preserving.status()["tables"][0]["preserved_rows"]
    assert "preserved" in preserving.command("verify").stdout


def test_a_key_that_comes_again_overwrites(source, target, preserving):
    source.execute("UPDATE t SET id = 1")
    preserving.catch_up()
    assert target.rows("t") == [(1, "b")]


@pytest.mark.parametrize(
    ("option", "rows"),
    [("keep", [(1, "a"), (2, "b"), (20, "b")]), ("discard", [(20, "b")])],
    ids=["keep", "discard"],
)
def test_a_rewrite_of_the_key_pauses(source, target, preserving, option, rows):
    source.execute("ALTER TABLE t ALTER id TYPE int USING id * 10")
    assert run_to_pause(preserving) == ["preserved_data"]
    settle(preserving, preserved_data=option)
    assert target.rows("t") == rows


@pytest.mark.parametrize(
    ("option", "rows"),
    [("keep", [(1, "a"), (2, "b")]), ("discard", [(2, "b")])],
    ids=["keep", "discard"],
)
def test_a_copy_that_cannot_tell_preserved_from_deleted(target, preserving, option, rows):
    preserving.catch_up()
    preserving.command("resync", "public.t", expect=None)
    assert run_to_pause(preserving) == ["preserved_data"]
    settle(preserving, preserved_data=option)
    assert target.rows("t") == rows


def test_a_kept_column_survives_a_rewrite_and_a_copy(source, target, make_pipeline):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, v text, n text);
           INSERT INTO t VALUES (1, 'a', 'x'), (2, 'b', 'yy')"""
    )
    pipeline = make_pipeline(source, target, {"drop_column": "keep"})
    pipeline.sync()
    source.script("ALTER TABLE t DROP v; ALTER TABLE t ALTER n TYPE int USING length(n)")
    pipeline.catch_up()
    assert target.rows("t") == [(1, "a", 1), (2, "b", 2)]
    target.query("INSERT INTO t VALUES (3, 'stray', 3)")
    pipeline.command("resync", "public.t")
    assert target.rows("t") == [(1, "a", 1), (2, "b", 2)]


def test_a_rewrite_without_a_key_pauses(source, target, make_pipeline):
    source.execute("CREATE TABLE t AS SELECT 1 AS n, 'a' AS v")
    pipeline = make_pipeline(source, target, {"drop_column": "keep"})
    pipeline.sync()
    source.script("ALTER TABLE t DROP v; ALTER TABLE t ALTER n TYPE int USING -n")
    assert run_to_pause(pipeline) == ["preserved_data"]
    assert target.rows("t") == [(1, "a")]


@pytest.mark.parametrize("engine", ["postgres", "sqlite", "mariadb", "redis", "oracle"])
def test_preserved_rows_that_break_a_new_key_can_be_given_up(source, target, make_pipeline):
    source.execute("CREATE TABLE t (id int); INSERT INTO t VALUES (1), (1)")
    pipeline = make_pipeline(source, target, {"keyless_update": "ignore"})
    pipeline.sync()
    source.script(
        "DELETE FROM t; INSERT INTO t VALUES (1), (2); ALTER TABLE t ADD PRIMARY KEY (id)"
    )
    run_to_rejection(pipeline)
    assert "--with preserved_data=discard" in pipeline.command("status", expect=None).stdout
    pipeline.resume(preserved_data="discard")
    pipeline.sync()


@pytest.mark.parametrize("engine", ["mariadb", "redis"])
def test_giving_up_rows_survives_kills_and_spares_other_tables(source, target, make_pipeline):
    tables = ("a", "b")
    source.script(
        "".join(f"CREATE TABLE {t} (id int); INSERT INTO {t} VALUES (1);" for t in tables)
    )
    pipeline = make_pipeline(source, target, {"keyless_update": "ignore"})
    pipeline.sync()
    source.script("".join(f"DELETE FROM {t}; INSERT INTO {t} VALUES (1);" for t in tables))
    source.execute("".join(f"ALTER TABLE {t} ADD PRIMARY KEY (id);" for t in tables))
    run_to_rejection(pipeline)
    pipeline.resume(preserved_data="discard")
    for point in ("after-commit:3", "step-done:1", "before-commit:3"):
        pipeline.catch_up(expect=None, env={"DRIFTLINE_FAILPOINT": point})
    run_to_rejection(pipeline)
    pipeline.resume()
    run_to_rejection(pipeline)
    assert len(target.stored_rows("b", ["id"])) == 2
    pipeline.resume(preserved_data="discard")
    pipeline.sync()
