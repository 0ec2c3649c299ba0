"""`mode: soft_delete` and `mode: history`. test_version_histories.py has the random cases."""

import json

import pytest

from harness.cluster import Cluster
from harness.modes import STAMPS, engines_with_modes, instant, read
from harness.pauses import dump, run_to_pause, run_to_rejection, settle
from harness.pipeline import DIFFERENT, PAUSED, USAGE

TABLE = "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a'), (2, 'b');"
KEYLESS = """CREATE TABLE t (id int, v text); ALTER TABLE t REPLICA IDENTITY FULL;
             INSERT INTO t VALUES (1, 'a'), (1, 'a'), (2, 'b');"""
HASH = {"mask": "hash", "key": "k"}

both = pytest.mark.parametrize("mode", ["soft_delete", "history"])
everywhere = pytest.mark.parametrize("engine", engines_with_modes())
postgres = pytest.mark.parametrize("engine", ["postgres"])


@pytest.fixture(scope="module")
def source_cluster(installation):
    with Cluster(installation, track_commit_timestamp="on") as cluster:
        yield cluster


@pytest.fixture
def start(source, target, make_pipeline):
    def make(mode, setup=TABLE, strategy="follow", **rule):
        source.execute(setup)
        pipeline = make_pipeline(source, target, strategy, tables=[{"match": ".*", **rule}])
        pipeline.config["targets"]["main"]["mode"] = mode
        pipeline.catch_up()
        return pipeline

    return make


def commit(source, sql):
    """Returns the time of the commit."""
    xid = source.value(f"{sql}; SELECT txid_current()::text")
    return instant(source.value("SELECT pg_xact_commit_timestamp(%s::xid)", xid))


def states(target, mode, *columns):
    """Each row, and whether it is live."""
    rows = read(target, "t", *(columns or ["id", "v"]), STAMPS[mode][1])
    return [(*row[:-1], row[-1] is None) for row in rows]


def set_mode(pipeline, mode):
    pipeline.config["targets"]["main"]["mode"] = mode


@pytest.mark.every_engine
@everywhere
def test_a_deleted_row_stays_until_its_key_returns(source, target, start):
    pipeline = start("soft_delete")
    changed = commit(source, "UPDATE t SET v = 'c' WHERE id = 1")
    deleted = commit(source, "DELETE FROM t WHERE id = 2")
    pipeline.catch_up()
    columns = ["id", "v", "_changed_at", "_deleted_at"]
    assert read(target, "t", *columns) == [("1", "c", changed, None), ("2", "b", deleted, deleted)]
    pipeline.command("verify")

    emptied = commit(source, "TRUNCATE t; INSERT INTO t VALUES (2, 'd')")
    pipeline.catch_up()
    assert read(target, "t", *columns) == [("1", "c", emptied, emptied), ("2", "d", emptied, None)]


@pytest.mark.every_engine
@everywhere
def test_each_transaction_leaves_one_version(source, target, start):
    pipeline = start("history", "CREATE TABLE t (id int PRIMARY KEY, v text)")
    first = commit(
        source,
        "INSERT INTO t VALUES (1, 'x'), (9, 'x'); UPDATE t SET v = 'a'; DELETE FROM t WHERE id = 9",
    )
    second = commit(source, "UPDATE t SET v = 'y'; UPDATE t SET v = 'b'")
    third = commit(source, "DELETE FROM t")
    pipeline.catch_up()
    rows = read(target, "t", "v", "_valid_from", "_valid_to", "_lsn")
    assert [row[:3] for row in rows] == [("a", first, second), ("b", second, third)]
    assert int(rows[0][3]) < int(rows[1][3])


@postgres
def test_the_position_is_that_of_the_commit(source, target, start):
    pipeline = start("history")
    before = source.value("SELECT pg_current_wal_lsn() - '0/0'")
    source.execute("UPDATE t SET v = 'c' WHERE id = 1")
    after = source.value("SELECT pg_current_wal_insert_lsn() - '0/0'")
    pipeline.catch_up()
    assert before < target.database.value("SELECT _lsn FROM t WHERE v = 'c'") < after


@pytest.mark.every_engine
@everywhere
@both
def test_a_key_of_several_columns_and_awkward_text(source, target, start, mode):
    pipeline = start(
        mode,
        r"""CREATE TABLE t (a varchar(20), b int, v int, PRIMARY KEY (a, b));
            INSERT INTO t SELECT a, b, 0 FROM generate_series(1, 150) b,
              unnest(ARRAY['x', 'X', 'q"\'',{', 'NULL']) a""",
    )
    source.script("UPDATE t SET v = 1 WHERE b % 2 = 0; DELETE FROM t WHERE a = 'X'")
    pipeline.catch_up()
    before = read(target, "t", "a", "b", "v", *STAMPS[mode])
    assert len(before) == (900 if mode == "history" else 600)
    pipeline.command("resync", "--all")
    pipeline.catch_up()
    assert read(target, "t", "a", "b", "v", *STAMPS[mode]) == before
    pipeline.command("verify")


@both
@pytest.mark.parametrize(
    "read_mode", ["pgoutput", pytest.param("wal2json", marks=pytest.mark.wal2json)]
)
def test_other_read_modes(source, target, make_pipeline, mode, read_mode):
    source.execute(TABLE)
    pipeline = make_pipeline(source, target, tables=[{"match": r"public\.t", "mode": mode}])
    pipeline.config["source"]["read_mode"] = read_mode
    pipeline.catch_up()
    deleted = commit(source, "DELETE FROM t WHERE id = 2")
    pipeline.catch_up()
    assert read(target, "t", "id", STAMPS[mode][1]) == [("1", None), ("2", deleted)]


@both
def test_a_hold_ends_with_a_version_where_a_row_differs(source, target, start, mode):
    setup = f"{TABLE} INSERT INTO t VALUES (3, 'c'); ALTER TABLE t ADD gone int"
    pipeline = start(mode, setup, "safe")
    pipeline.config["targets"]["main"]["pause_scope"] = "table"
    untouched = read(target, "t", "id", STAMPS[mode][0])[2]
    source.script(
        "ALTER TABLE t DROP gone; UPDATE t SET v = 'z' WHERE id = 1; DELETE FROM t WHERE id = 2"
    )
    pipeline.catch_up(expect=PAUSED)
    settle(pipeline, "--table", "public.t", drop_column="drop")
    old = [("1", "a", False)] if mode == "history" else []
    assert states(target, mode) == [*old, ("1", "z", True), ("2", "b", False), ("3", "c", True)]
    assert read(target, "t", "id", STAMPS[mode][0])[-1] == untouched


@both
def test_ignored_truncates_and_kept_columns(source, target, start, mode):
    pipeline = start(
        mode, strategy={"preset": "follow", "truncate": "ignore", "drop_column": "keep"}
    )
    source.script("TRUNCATE t; ALTER TABLE t DROP v; INSERT INTO t VALUES (2)")
    pipeline.catch_up()
    old = [("2", "b", False)] if mode == "history" else []
    assert states(target, mode) == [("1", "a", True), *old, ("2", None, True)]


@pytest.mark.every_engine
@everywhere
@both
def test_a_dropped_partition_ends_its_rows(source, target, start, mode):
    pipeline = start(
        mode,
        """CREATE TABLE t (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
           CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (2);
           CREATE TABLE high PARTITION OF t FOR VALUES FROM (2) TO (9);
           INSERT INTO t VALUES (1, 'a'), (2, 'b')""",
        match=r"public\.t",
    )
    source.execute("ALTER TABLE t DETACH PARTITION low")
    pipeline.catch_up()
    assert states(target, mode) == [("1", "a", False), ("2", "b", True)]
    source.execute("ALTER TABLE t ATTACH PARTITION low FOR VALUES FROM (0) TO (2)")
    pipeline.catch_up()
    old = [("1", "a", False)] if mode == "history" else []
    assert states(target, mode) == [*old, ("1", "a", True), ("2", "b", True)]


@both
def test_a_new_mask_covers_old_versions(source, target, start, mode):
    pipeline = start(mode, TABLE.replace("'a'", "'secret1'").replace("'b'", "'secret2'"))
    source.script("UPDATE t SET v = 'secret3' WHERE id = 1; DELETE FROM t WHERE id = 2")
    pipeline.catch_up()
    stamps = read(target, "t", "id", *STAMPS[mode])
    pipeline.config["tables"][0]["columns"] = {"v": HASH}
    pipeline.catch_up()
    assert "secret" not in dump(target)
    assert read(target, "t", "id", *STAMPS[mode]) == stamps
    assert {(v and len(v), live) for v, live in states(target, mode, "v")} == {
        (64, True),
        (None, False),
    }


@both
def test_a_new_mask_on_the_key_asks_before_it_discards(source, target, start, mode):
    pipeline = start(mode)
    source.execute("DELETE FROM t WHERE id = 2")
    pipeline.catch_up()
    pipeline.config["tables"][0]["columns"] = {"id": HASH}
    assert run_to_pause(pipeline) == ["preserved_data"]
    settle(pipeline, preserved_data="discard")
    assert [(len(key), v, live) for key, v, live in states(target, mode)] == [(64, "a", True)]


@pytest.mark.every_engine
@everywhere
def test_a_higher_mode_keeps_every_row(source, target, start):
    pipeline = start("mirror")
    set_mode(pipeline, "soft_delete")
    pipeline.catch_up()
    source.execute("DELETE FROM t WHERE id = 2")
    pipeline.catch_up()
    set_mode(pipeline, "history")
    pipeline.catch_up()
    source.script("UPDATE t SET v = 'c'; INSERT INTO t VALUES (2, 'd')")
    pipeline.catch_up()
    assert states(target, "history") == [
        ("1", "a", False),
        ("1", "c", True),
        ("2", "b", False),
        ("2", "d", True),
    ]
    assert pipeline.status()["copies"] == 1


@pytest.mark.every_engine
@everywhere
@pytest.mark.parametrize(
    ("old", "new"), [("history", "soft_delete"), ("history", "mirror"), ("soft_delete", "mirror")]
)
def test_a_lower_mode_asks_before_it_discards(source, target, start, old, new):
    pipeline = start(old)
    source.script("UPDATE t SET v = 'c'; DELETE FROM t WHERE id = 2")
    pipeline.catch_up()
    before = states(target, old)
    set_mode(pipeline, new)
    assert run_to_pause(pipeline) == ["preserved_data"]
    assert states(target, old) == before
    settle(pipeline, preserved_data="discard")
    assert read(target, "t", "id", "v") == [("1", "c")]
    assert len(target.columns(target.table_name("public", "t"))) == 2 + len(STAMPS[new])
    pipeline.command("verify")


def test_going_back_to_the_old_mode_ends_the_pause(source, target, start):
    pipeline = start("history")
    set_mode(pipeline, "mirror")
    assert run_to_pause(pipeline) == ["preserved_data"]
    set_mode(pipeline, "history")
    source.execute("DELETE FROM t")
    pipeline.catch_up()
    assert states(target, "history") == [("1", "a", False), ("2", "b", False)]


def test_the_columns_can_have_other_names(source, target, start):
    pipeline = start("soft_delete", mode_columns={"_deleted_at": "gone"})
    assert target.columns("t") == ["id", "v", "gone", "_changed_at"]
    pipeline.config["targets"]["main"]["mode_columns"] = {"_deleted_at": "no", "_changed_at": "at"}
    pipeline.catch_up()
    assert target.columns("t") == ["id", "v", "gone", "at"]
    source.execute("ALTER TABLE t ADD at date")
    assert run_to_pause(pipeline) == ["conflict"]


@pytest.mark.every_engine
@everywhere
@both
def test_a_table_with_no_key(source, target, start, mode):
    pipeline = start(mode, KEYLESS)
    source.script(
        """DELETE FROM t WHERE ctid = '(0,1)';
           BEGIN; UPDATE t SET v = 'x' WHERE id = 2; UPDATE t SET v = 'c' WHERE id = 2; COMMIT"""
    )
    pipeline.catch_up()
    old = [("2", "b", False)] if mode == "history" else []
    assert states(target, mode) == [("1", "a", False), ("1", "a", True), *old, ("2", "c", True)]
    pipeline.command("verify")


@both
def test_a_table_with_no_key_asks_before_a_copy(source, target, start, mode):
    pipeline = start(mode, "CREATE TABLE t (id int, v text); INSERT INTO t VALUES (1, 'a')")
    source.execute("UPDATE t SET v = 'b'")
    assert run_to_pause(pipeline) == ["keyless_update"]
    pipeline.resume(keyless_update="recopy")
    assert run_to_pause(pipeline) == ["preserved_data"]
    settle(pipeline, preserved_data="keep")
    assert states(target, mode) == [("1", "a", False), ("1", "b", True)]


@pytest.mark.every_engine
@everywhere
@both
def test_the_key_can_be_replaced(source, target, start, mode):
    pipeline = start(mode, TABLE.replace("text", "varchar(9)"))
    source.script(
        """DELETE FROM t WHERE id = 2; ALTER TABLE t DROP CONSTRAINT t_pkey;
           ALTER TABLE t ADD PRIMARY KEY (v); UPDATE t SET id = 5"""
    )
    pipeline.catch_up()
    old = [("1", "a", False)] if mode == "history" else []
    assert states(target, mode) == [*old, ("2", "b", False), ("5", "a", True)]


@postgres
def test_old_versions_that_a_new_type_cannot_hold(source, target, start):
    pipeline = start("history")
    source.script("UPDATE t SET v = id; ALTER TABLE t ALTER v TYPE int USING v::int")
    assert run_to_rejection(pipeline)["preserved_rows"]
    assert len(target.rows("t")) == 4
    settle(pipeline, preserved_data="discard")
    assert states(target, "history") == [("1", "1", True), ("2", "2", True)]


@postgres
def test_a_document_that_a_script_respells_is_no_new_version(target, start):
    script = """function transform(row)
                  row.v = '{"bb":[1.0,"\\\\u0041"],"a":0,"c":{},"a":null}'
                  return row
                end"""
    setup = "CREATE TABLE t (id int PRIMARY KEY, v jsonb); INSERT INTO t VALUES (1)"
    pipeline = start("history", setup, transform={"lua": script})
    pipeline.command("resync", "--all")
    pipeline.catch_up()
    assert target.query("SELECT v::text FROM t") == [('{"a": null, "c": {}, "bb": [1.0, "A"]}',)]
    pipeline.command("verify")
    target.query("UPDATE t SET v = jsonb_set(v, '{c}', '[]')")
    pipeline.command("verify", expect=DIFFERENT)


@postgres
@pytest.mark.parametrize(
    ("old", "new", "value", "asks"),
    [
        ("numeric(9,3)", "numeric(9,0)", "1.234", True),
        ("float8", "int", "1.5", True),
        ("timestamp", "date", "2024-01-01 12:00", True),
        ("timestamp", "timestamptz(0)", "2024-01-01 12:00:00.5", True),
        ("timestamp", "timestamptz", "2024-01-01 12:00", False),
        ("date", "timestamp", "2024-01-01", False),
        ("numeric(9,3)", "int", "1.5", True),
        ("bigint", "int", "1", False),
        ("bigint", "float8", "9007199254740993", True),
        ("int", "real", "16777217", True),
        ("int", "numeric(12,2)", "1", False),
        ("numeric(19)", "int", "1", False),
        ("numeric(9,3)", "numeric(6,3)", "1.234", False),
        ("numeric(9,3)", "numeric", "1.234", False),
    ],
)
def test_a_type_that_would_round_old_versions_asks(source, target, start, old, new, value, asks):
    pipeline = start("history", f"CREATE TABLE t (id int PRIMARY KEY, v {old})")
    source.script(
        f"INSERT INTO t VALUES (1, '{value}'); DELETE FROM t; ALTER TABLE t ALTER v TYPE {new}"
    )
    if asks:
        assert run_to_pause(pipeline) == ["preserved_data"]
        pipeline.resume(preserved_data="keep")
    pipeline.catch_up()
    assert states(target, "history", "id") == [("1", False)]


@pytest.mark.parametrize("chunk_rows", ["1", "100"])
def test_no_version_is_lost_while_a_copy_is_due(source, target, start, chunk_rows):
    script = "function transform(row, change) row.how = change.operation return row end"
    pipeline = start("history", transform={"lua": script, "columns": {"how": "text"}})
    source.execute("ALTER TABLE t ADD n int")
    times = [commit(source, f"UPDATE t SET n = {n} WHERE id = 1") for n in (1, 2, 3)]
    pipeline.catch_up(env={"DRIFTLINE_CHUNK_ROWS": chunk_rows})
    assert pipeline.status()["copies"] == 2
    rows = read(target, "t", "n", "how", "_valid_from")
    assert rows[:3] == [(str(n), "update", time) for n, time in enumerate(times, 1)]
    assert [row[:2] for row in rows[3:]] == [(None, "copy")] * 2


@both
def test_verify_compares_the_live_rows(source, target, start, mode):
    pipeline = start(mode)
    source.script("UPDATE t SET v = 'c'; DELETE FROM t WHERE id = 2")
    pipeline.catch_up()
    pipeline.command("verify")
    target.query(f"UPDATE t SET {STAMPS[mode][1]} = NULL WHERE id = 2 AND v = 'c'")
    assert "id=2" in pipeline.command("verify", expect=DIFFERENT).stdout


@postgres
def test_indexes_are_not_unique(source, target, start):
    pipeline = start("history", f"{TABLE} CREATE UNIQUE INDEX ON t (v)")
    pipeline.config["targets"]["main"]["schema"] = "indexes"
    pipeline.catch_up()
    source.execute("UPDATE t SET v = v")
    pipeline.catch_up()
    indexes = target.query("SELECT indexdef FROM pg_indexes WHERE tablename = 't'")
    assert sorted(("UNIQUE" in d, d.partition("(")[2]) for (d,) in indexes) == [
        (False, "v)"),
        (True, "id, _lsn)"),
    ]


def test_a_unique_index_of_yours_on_the_live_versions(source, target, start):
    pipeline = start("history")
    target.query("CREATE UNIQUE INDEX live ON t (id) WHERE _valid_to IS NULL")
    source.script("UPDATE t SET v = 'c'; DELETE FROM t WHERE id = 2; UPDATE t SET id = 2")
    pipeline.catch_up()
    assert [row for row in states(target, "history") if row[-1]] == [("2", "c", True)]


@postgres
def test_plan_shows_a_truncate_as_an_update(start, tmp_path):
    pipeline = start("soft_delete")
    (tmp_path / "m.sql").write_text("TRUNCATE t;")
    report = json.dumps(
        json.loads(pipeline.command("plan", "--json", str(tmp_path / "m.sql")).stdout)
    )
    assert "UPDATE" in report
    assert "DELETE" not in report
    assert "those rows" not in report


@pytest.mark.parametrize(
    ("target_keys", "read_mode", "cause"),
    [
        ({"url": "redis://127.0.0.1:1"}, "driftline", "cannot look rows up"),
        ({"url": "postgresql://127.0.0.1:1/x", "schema": "full"}, "driftline", "schema: full"),
        ({"url": "sqlite:///x"}, "poll", "polling sees no commits"),
    ],
)
@pytest.mark.parametrize("rule", [{"mode": "history"}, {"merge_by": "tenant"}])
def test_where_it_is_not_offered(source, make_pipeline, target_keys, read_mode, cause, rule):
    pipeline = make_pipeline(source, tables=[{"match": ".*", **rule}])
    pipeline.config["targets"]["main"] = target_keys
    pipeline.config["source"]["read_mode"] = read_mode
    assert cause in pipeline.command("strategies", expect=USAGE).stderr
