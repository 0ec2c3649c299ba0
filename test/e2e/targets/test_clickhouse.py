"""ClickHouse's traps: what it would change, drop or show twice without an error."""

import json
import signal
import time

import pytest

from harness.copies import chunks_of
from harness.pipeline import FAILED, PAUSED, USAGE

pytestmark = pytest.mark.parametrize("engine", ["clickhouse"])

TABLE = "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a'), (2, 'b');"
EVENTS = """CREATE TABLE t (id int PRIMARY KEY, kind text, at timestamptz, note text);
            INSERT INTO t SELECT n, 'k' || n % 3, date '2024-01-15' + 20 * n, 'old'
            FROM generate_series(1, 9) n;"""
TOASTED = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 400) n)"


def follow(pipeline, *transactions):
    for sql in transactions:
        pipeline.source.execute(sql)
        pipeline.sync()


def killed_at(pipeline, point):
    pipeline.catch_up(expect=-signal.SIGKILL, env={"DRIFTLINE_FAILPOINT": point})


def stored(target, what, table="t"):
    (row,) = target.query(
        f"""SELECT {what} FROM system.tables
            WHERE database = currentDatabase() AND name = '{table}$versions'"""
    )
    return row


def place(pipeline, **keys):
    pipeline.config["tables"] = [{"match": ".*", **keys}]


def test_the_view_shows_current_rows_under_any_filter(source, target, pipeline):
    follow(pipeline, TABLE)
    target.query("SYSTEM STOP MERGES `t$versions`")
    follow(pipeline, "UPDATE t SET v = 'new' WHERE id = 1; DELETE FROM t WHERE id = 2")
    assert target.query("SELECT count() FROM `t$versions`") == [(4,)]
    assert target.rows("t") == [(1, "new")]
    assert target.query("SELECT id FROM t WHERE v IN ('a', 'b')") == []

    before = source.value("SELECT (pg_current_wal_lsn() - '0/0')::bigint")
    follow(pipeline, "INSERT INTO t VALUES (3, 'c')")
    ((version,),) = target.query("SELECT _version FROM `t$versions` WHERE id = 3")
    assert before < version <= source.value("SELECT (pg_current_wal_lsn() - '0/0')::bigint")


def test_old_rows_keep_the_value_that_a_column_was_added_with(target, pipeline):
    follow(
        pipeline,
        TABLE,
        "ALTER TABLE t ADD n int DEFAULT 5",
        "ALTER TABLE t ALTER n SET DEFAULT 7; INSERT INTO t VALUES (3, 'c')",
        "ALTER TABLE t ALTER n DROP DEFAULT; INSERT INTO t VALUES (4, 'd')",
    )
    assert target.query("SELECT n FROM t ORDER BY id") == [(5,), (5,), (7,), (None,)]
    assert "DEFAULT" not in stored(target, "create_table_query")[0]


@pytest.mark.parametrize(
    ("declared", "chosen", "fitting", "misfit"),
    [
        ("bigint", "Int32", "2147483647", "5000000000"),
        ("numeric", "Decimal(5, 2)", "1.23", "1.239"),
        ("numeric", "Decimal(5, 2)", "-999.99", "NaN"),
        ("double precision", "Float32", "1.5", "1.7091234567"),
        ("timestamp", "DateTime64(3)", "1960-01-01 00:00:00.125", "2024-01-01 00:00:00.0001"),
        ("date", "Date32", "1960-01-01", "10000-01-01"),
        ("text", "Date32", "2024-02-29", "2023-02-29"),
        ("text", "UUID", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "z" * 36),
    ],
)
def test_a_value_that_would_be_changed_pauses(
    source, target, pipeline, declared, chosen, fitting, misfit
):
    pipeline.config["types"] = {declared: chosen}
    source.execute(f"CREATE TABLE t (id int PRIMARY KEY, v {declared})")
    pipeline.catch_up()
    source.execute("INSERT INTO t VALUES (1, %s)", fitting)
    source.execute("INSERT INTO t VALUES (4711, %s)", misfit)
    output = pipeline.catch_up(expect=PAUSED).output
    assert 'does not fit column "v"' in output
    assert "4711" in output
    assert target.query("SELECT toString(v) FROM t") == [(fitting,)]


@pytest.mark.parametrize("chosen", ["Date", "UInt32", "Int8", "DateTime64(9)", "Nullable(Int32)"])
def test_a_type_whose_limits_are_not_checked_is_refused(source, target, pipeline, chosen):
    pipeline.config["types"] = {"text": chosen}
    source.execute(TABLE)
    assert "could change values" in pipeline.command("check", expect=FAILED).output
    assert "could change values" in pipeline.catch_up(expect=PAUSED).output
    assert target.tables() == {}


def test_floats_arrive_to_the_bit(pipeline):
    follow(
        pipeline,
        """CREATE TABLE t (id int PRIMARY KEY, f float8, r real);
           INSERT INTO t VALUES (-1, 1.7091, 1.7091), (-2, 5e-324, 1e-45), (-3, '-0', '-0');
           INSERT INTO t SELECT n, random() * 10 ^ (n % 600 - 300), random() * 10 ^ (n % 60 - 30)
           FROM generate_series(1, 5000) n""",
        "ALTER TABLE t ADD g float8 DEFAULT 1.7091",
    )


def test_a_type_rule_changes_a_column_that_has_rows(source, target, pipeline):
    follow(
        pipeline,
        """CREATE TABLE t (id int PRIMARY KEY, n bigint, kind text);
           INSERT INTO t VALUES (1, 5000000000, 'a'), (2, 2, NULL)""",
    )
    pipeline.config["types"] = {"bigint": "Int32", "text": "LowCardinality(String)"}
    assert "does not fit" in pipeline.catch_up(expect=PAUSED).output
    assert (705032704,) not in target.query("SELECT n FROM t")

    pipeline.config["types"]["bigint"] = "Decimal(20, 0)"
    pipeline.catch_up()
    source.execute("INSERT INTO t VALUES (3, -3, 'c')")
    pipeline.catch_up()
    assert target.rows("t") == [(1, 5000000000, "a"), (2, 2, None), (3, -3, "c")]
    pipeline.command("verify")


@pytest.mark.parametrize(
    ("first", "second", "merged", "value"),
    [
        ("int", "numeric(12,2)", "Decimal(12, 2)", -2147483648),
        ("numeric(5,2)", "text", "String", "1.50"),
    ],
)
def test_values_that_only_the_target_has_are_converted(
    source, target, pipeline, first, second, merged, value
):
    place(pipeline, target_table="t", merge_by="tenant")
    source.execute(
        f"CREATE TABLE a (id int PRIMARY KEY, v {first}); INSERT INTO a VALUES (1, {value})"
    )
    pipeline.catch_up()
    source.execute(f"CREATE TABLE b (id int PRIMARY KEY, v {second})")
    pipeline.catch_up()
    assert target.tables()["t"]["v"] == merged
    assert target.query("SELECT v FROM t") == [(value,)]


def test_a_column_that_was_narrowed_by_hand_is_not_written(source, target, pipeline):
    follow(pipeline, "CREATE TABLE t (id int PRIMARY KEY, n bigint); INSERT INTO t VALUES (1, 1)")
    run = pipeline.start()
    source.execute("INSERT INTO t VALUES (2, 2)")
    pipeline.wait_until_mirrored(run)
    target.query("ALTER TABLE `t$versions` MODIFY COLUMN n Nullable(Int32)")
    source.execute("INSERT INTO t VALUES (3, 5000000000)")
    run.wait_until(lambda: pipeline.status()["state"] == "paused", "the pause")
    assert target.rows("t") == [(1, 1), (2, 2)]


@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE t RENAME id TO number",
        "ALTER TABLE t ALTER id TYPE bigint",
        "ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (v)",
    ],
)
def test_a_rebuild_survives_a_kill_on_either_side_of_the_exchange(
    source, make_target, make_pipeline, engine, change
):
    source.execute(TABLE + "ALTER TABLE t ALTER v SET NOT NULL")
    pipelines = [
        make_pipeline(source, make_target(engine), name=f"{source.name}_{n}") for n in "12"
    ]
    for pipeline in pipelines:
        pipeline.sync()
    source.execute(f"UPDATE t SET v = 'c' WHERE id = 1; {change}; INSERT INTO t VALUES (3, 'd')")
    for n, pipeline in enumerate(pipelines, 1):
        killed_at(pipeline, f"mid-step:{n}")
        assert any(name.startswith("driftline_new") for name in pipeline.targets["main"].contents())
        pipeline.sync()
        assert len(pipeline.targets["main"].contents()) == 4


@pytest.mark.parametrize("point", ["lines-written-ahead", "lines-committed", "lines-published"])
def test_changes_that_cannot_be_replayed_apply_once(source, target, pipeline, point):
    follow(
        pipeline,
        f"""CREATE TABLE t (id int PRIMARY KEY, big text); CREATE TABLE log (line text);
            INSERT INTO t SELECT n, n || {TOASTED} FROM generate_series(1, 2) n""",
    )
    source.execute(
        """UPDATE t SET id = 0 WHERE id = 1; UPDATE t SET id = 1 WHERE id = 2;
           UPDATE t SET id = 2 WHERE id = 0; INSERT INTO log VALUES ('once')"""
    )
    killed_at(pipeline, point)
    pipeline.sync()
    assert target.query("SELECT count() FROM driftline_pending") == [(0,)]


def test_committed_rows_that_a_table_refuses_wait_for_it(source, target, pipeline):
    follow(pipeline, TABLE)
    target.query("ALTER TABLE `t$versions` ADD CONSTRAINT small CHECK id < 3")
    source.execute("INSERT INTO t VALUES (3, 'c')")
    for _ in range(2):
        assert "refuses rows that have been committed" in pipeline.catch_up(expect=FAILED).stderr
    target.query("ALTER TABLE `t$versions` DROP CONSTRAINT small")
    pipeline.sync()


def test_an_applier_that_has_lost_its_claim_commits_nothing(source, target, pipeline):
    follow(pipeline, TABLE)
    run = pipeline.start()
    source.execute("INSERT INTO t VALUES (3, 'c')")
    pipeline.wait_until_mirrored(run)
    target.query(
        """INSERT INTO driftline_state SELECT pipeline, key, 'another' FROM driftline_state FINAL
           WHERE key = '~claim'"""
    )
    source.execute("INSERT INTO t VALUES (4, 'd')")
    run.wait_until(lambda: "another applier has claimed" in run.stderr, "the refusal")
    pipeline.wait_until_mirrored(run)


def test_small_changes_to_many_large_rows(source, target, pipeline):
    """They fetch more than the applier keeps in memory, and then change what has gone to a file."""
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, n int, big text);
           INSERT INTO t SELECT n, 0, repeat(md5(n::text), 8000) FROM generate_series(1, 300) n"""
    )
    pipeline.catch_up()
    source.execute("UPDATE t SET n = 1; UPDATE t SET id = -id WHERE id IN (1, 300)")
    killed_at(pipeline, "lines-published")
    pipeline.catch_up()
    digests = "SELECT id, n, {} FROM t ORDER BY id"
    assert target.query(digests.format("lower(hex(MD5(big)))")) == source.query(
        digests.format("md5(big)")
    )


def test_a_row_that_moves_is_not_shown_twice(target, pipeline):
    place(pipeline, sort_key=["kind", "at"], partition_by="month(at)")
    follow(pipeline, EVENTS)
    assert stored(target, "sorting_key, partition_key") == ("kind, at, id", "toYYYYMM(at)")
    follow(
        pipeline,
        """UPDATE t SET kind = 'other' WHERE id = 1; UPDATE t SET at = '2030-01-01' WHERE id = 2;
           UPDATE t SET kind = NULL, at = NULL WHERE id = 3; DELETE FROM t WHERE id = 4;
           UPDATE t SET note = 'new' WHERE id = 5; UPDATE t SET id = 60 WHERE id = 6""",
        "UPDATE t SET kind = 'k1' WHERE id IN (1, 3); DELETE FROM t WHERE id = 2",
    )
    assert target.query("SELECT id FROM t WHERE toYYYYMM(at) = 202402") == [(1,)]
    target.query("OPTIMIZE TABLE `t$versions` FINAL")
    pipeline.assert_mirrored()
    pipeline.command("resync", "public.t")
    pipeline.assert_mirrored()


def test_the_placement_follows_the_rule_and_the_columns(target, pipeline):
    follow(pipeline, EVENTS)
    place(pipeline, sort_key="kind", partition_by="year(at)")
    follow(pipeline, "UPDATE t SET kind = 'x' WHERE id = 1")
    assert stored(target, "sorting_key, partition_key") == ("kind, id", "toYear(at)")

    follow(
        pipeline,
        "ALTER TABLE t RENAME kind TO sort; ALTER TABLE t RENAME at TO made",
        "UPDATE t SET sort = 'y', made = now() WHERE id = 2",
    )
    assert stored(target, "sorting_key, partition_key") == ("sort, id", "toYear(made)")
    assert "has no column" not in pipeline.command("check").output

    follow(pipeline, "ALTER TABLE t DROP sort; DELETE FROM t WHERE id = 3")
    assert stored(target, "sorting_key, partition_key") == ("(id)", "toYear(made)")
    assert 'has no column "kind" for its sort_key' in pipeline.command("check").output
    assert pipeline.status()["copies"] == 1


def test_merged_tables_agree_on_the_placement(source, target, pipeline):
    def storage():
        return stored(target, "uuid, sorting_key")

    place(pipeline, target_table="t", merge_by="tenant", sort_key=["kind"])
    source.execute("".join(EVENTS.replace(" t ", f" t{n} ") for n in (1, 2, 3)))
    pipeline.catch_up()
    before = storage()
    source.script("ALTER TABLE t1 ADD n int; ALTER TABLE t2 ADD n int; ALTER TABLE t3 ADD n int")
    pipeline.catch_up()
    assert storage() == before
    for table, key in [("t1", "kind"), ("t2", "kind"), ("t3", "sort")]:
        source.execute(f"ALTER TABLE {table} RENAME kind TO sort")
        pipeline.catch_up()
        assert storage()[1] == f"{key}, tenant, id"
        pipeline.command("verify")


def test_a_label_in_the_sort_key_is_renamed(pipeline):
    place(pipeline, sort_key=["m"], partition_by="m")
    follow(
        pipeline,
        """CREATE TYPE mood AS ENUM ('up', 'down');
           CREATE TABLE t (id int PRIMARY KEY, m mood);
           INSERT INTO t VALUES (1, 'up'), (2, 'down')""",
        "ALTER TYPE mood RENAME VALUE 'up' TO 'risen'; UPDATE t SET m = 'down' WHERE id = 1",
    )


def test_other_targets_ignore_the_placement(source, make_target, make_pipeline, engine):
    pipeline = make_pipeline(source, {"house": make_target(engine), "lite": make_target("sqlite")})
    place(pipeline, sort_key=["kind"], partition_by="day(at)")
    follow(pipeline, EVENTS, "UPDATE t SET kind = 'x'")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"partition_by": "toYYYYMM(at)"}, "takes no SQL"),
        ({"sort_key": ["a", "a"]}, "twice"),
        ({"sort_key": []}, "1 to 16 columns"),
    ],
)
def test_a_bad_placement_is_refused(pipeline, keys, message):
    place(pipeline, **keys)
    assert message in pipeline.catch_up(expect=USAGE).stderr


def test_names_and_values_stay_text(pipeline):
    follow(
        pipeline,
        r"""CREATE TABLE "a`\'b; --" ("k\`" text PRIMARY KEY, "a.x" int[], "a.y" int[], "$t" text);
            CREATE TABLE same (k text); ALTER TABLE same REPLICA IDENTITY FULL;
            INSERT INTO "a`\'b; --" VALUES (E'\uFEFF'')\\', '{1}', '{1,2}', '{x:String}');
            INSERT INTO same VALUES ('k'), ('String'), (E'\uFEFFk'), ('\N')""",
        r"""UPDATE "a`\'b; --" SET "k\`" = '\'; ALTER TABLE "a`\'b; --" ADD "\" text DEFAULT '\''';
            DELETE FROM same WHERE k IN (E'\uFEFFk', '\N')""",
        r"""ALTER TABLE "a`\'b; --" RENAME "k\`" TO "k'" """,
    )


def test_a_hidden_columns_name_is_a_conflict(source, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, _version int)")
    assert "keeps for itself" in pipeline.catch_up(expect=PAUSED).output


def test_a_dropped_view_comes_back(target, pipeline):
    follow(pipeline, TABLE)
    target.query("DROP VIEW t")
    follow(pipeline, "INSERT INTO t VALUES (3, 'c')")


def test_a_table_of_the_users_is_in_the_way(source, target, pipeline):
    target.query("CREATE TABLE t (id Int32, v Nullable(String)) ENGINE = MergeTree ORDER BY id")
    source.execute(TABLE)
    assert "driftline has not made it" in pipeline.catch_up(expect=PAUSED).output
    pipeline.resume(in_the_way="set_aside")
    pipeline.catch_up()
    assert (target.rows("t"), target.rows("t_old")) == ([(1, "a"), (2, "b")], [])


def test_an_adopted_tables_tombstones_hide_nothing(source, target, make_pipeline):
    first = make_pipeline(source, target)
    follow(first, TABLE)
    first.command("drop", "--yes")
    target.query("INSERT INTO `t$versions` SELECT bitShiftLeft(toUInt64(1), 60), 1, id, v FROM t")
    assert target.rows("t") == []
    make_pipeline(source, target).sync()


def test_a_column_of_the_users_keeps_its_values(source, target, pipeline):
    follow(pipeline, TABLE)
    target.query("ALTER TABLE `t$versions` ADD COLUMN mine Nullable(String)")
    target.query("ALTER TABLE `t$versions` UPDATE mine = v WHERE 1 SETTINGS mutations_sync = 2")
    source.execute("UPDATE t SET v = 'c' WHERE id = 1; ALTER TABLE t RENAME id TO n")
    pipeline.catch_up()
    assert target.rows("t") == [(1, "c", "a"), (2, "b", "b")]


def test_a_plan_shows_the_rebuild(source, pipeline, tmp_path):
    follow(pipeline, TABLE)
    (tmp_path / "migration.sql").write_text("ALTER TABLE t RENAME id TO n")
    report = json.loads(pipeline.command("plan", "--json", str(tmp_path / "migration.sql")).stdout)
    assert "EXCHANGE TABLES `driftline_new` AND `t$versions`" in json.dumps(report)


def test_commits_at_the_head_wait_for_the_interval(source, target, pipeline):
    follow(pipeline, TABLE)
    target.query("SYSTEM STOP MERGES `t$versions`")
    pipeline.config["targets"]["main"]["url"] = target.url.replace("&interval=0", "")
    run = pipeline.start()
    started = time.monotonic()
    for n in range(3, 100):
        source.execute("INSERT INTO t VALUES (%s)", n)
        time.sleep(0.03)
    pipeline.wait_until_mirrored(run)
    assert stored(target, "active_parts")[0] <= 3 + time.monotonic() - started


def test_a_copy_gives_a_zero_its_sign(source, target, pipeline):
    follow(pipeline, "CREATE TABLE t AS SELECT n, 0::float8 AS f FROM generate_series(1, 300) n")
    source.execute("UPDATE t SET f = '-0' WHERE n = 1")
    pipeline.catch_up(env=chunks_of(100))
    assert target.query("SELECT n FROM t WHERE toString(f) = '-0'") == [(1,)]
    pipeline.command("verify")


def test_a_delete_tells_the_two_zeros_apart(source, target, pipeline):
    follow(pipeline, "CREATE TABLE t (n int, f float8); ALTER TABLE t REPLICA IDENTITY FULL")
    source.execute("""INSERT INTO t VALUES (1, '0'), (1, '-0'), (2, '0'), (2, '-0');
                      DELETE FROM t WHERE (n, f::text) IN ((1, '0'), (2, '-0'))""")
    pipeline.catch_up()
    assert target.query("SELECT toString(f) FROM t ORDER BY n") == [("-0",), ("0",)]
