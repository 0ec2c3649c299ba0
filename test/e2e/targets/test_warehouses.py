"""What Greenplum, openGauss, Redshift, SQL Server and Oracle must do beyond conformance."""

import signal

import pytest

from harness.compare import differences
from harness.engines import WAREHOUSES, target_at
from harness.pipeline import FAILED, OK, PAUSED
from harness.waiting import wait_until


def on(*engines):
    return pytest.mark.parametrize("engine", engines)


def follow(pipeline, *transactions):
    for sql in transactions:
        pipeline.source.execute(sql)
        pipeline.sync()


def paused_by(pipeline, sql):
    pipeline.source.execute(sql)
    return pipeline.catch_up(expect=PAUSED).output


def real_columns(target, table):
    """With driftline's own, which the target's reader hides."""
    return target.behind.value(
        """SELECT array_agg(lower(attname) ORDER BY attname) FROM pg_attribute JOIN pg_class c
           ON c.oid = attrelid WHERE lower(relname) = %s AND attnum > 0 AND NOT attisdropped""",
        table,
    )


@on("greenplum", "opengauss", "redshift")
def test_keys_with_backslashes(pipeline):
    follow(
        pipeline,
        r"""CREATE TABLE t (k text PRIMARY KEY, v int);
            INSERT INTO t SELECT 'a\' || n, n FROM generate_series(1, 9) n""",
        "UPDATE t SET v = -v; ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (v)",
    )
    pipeline.command("verify")


def test_postgresql_is_not_taken_for_redshift(source, make_target, make_pipeline):
    url = make_target("postgres").url.replace("postgresql", "redshift")
    assert "backslashes" in make_pipeline(source, target_at(url)).catch_up(expect=FAILED).stderr


@on("redshift", "sqlserver", "oracle")
def test_many_keys_that_differ_only_in_padding(pipeline):
    follow(
        pipeline,
        """CREATE TABLE t (k text PRIMARY KEY, v int);
           INSERT INTO t SELECT 'a' || repeat(' ', n), n FROM generate_series(0, 19) n""",
        "UPDATE t SET v = -v WHERE v % 2 = 0; DELETE FROM t WHERE v % 3 = 1",
        "INSERT INTO t SELECT 'a' || repeat(' ', n), n FROM generate_series(20, 29) n",
    )


@on("sqlserver")
def test_keys_that_differ_only_in_trailing_zeros(pipeline):
    follow(
        pipeline,
        r"""CREATE TABLE t (k bytea PRIMARY KEY, v int);
            INSERT INTO t VALUES ('', 0), ('\x00', 1), ('\x01', 2), ('\x0100', 3)""",
        "UPDATE t SET v = -v WHERE v = 1; DELETE FROM t WHERE v = 2",
    )


@on("redshift", "sqlserver")
@pytest.mark.parametrize("count", [1, 9])
def test_a_key_that_nothing_enforces_stays_unique(source, target, pipeline, count):
    follow(pipeline, "CREATE TABLE t (k text PRIMARY KEY)")
    target.query(f"INSERT INTO {target.quoted('t')} VALUES ('1')")
    output = paused_by(pipeline, f"INSERT INTO t SELECT generate_series(1, {count})")
    assert "already has a row with that key" in output
    assert target.rows("t") == [("1",)]


@on("redshift")
def test_a_scale_that_redshift_lacks_is_text(source, target, pipeline):
    follow(
        pipeline,
        """CREATE TABLE t (id int PRIMARY KEY, fits numeric(38,37), over numeric(38,38));
           INSERT INTO t VALUES (1, 1e-37, 1e-38)""",
    )
    assert target.behind.query(
        """SELECT column_name, data_type FROM information_schema.columns
           WHERE table_name = 't' AND column_name <> 'id' ORDER BY 1"""
    ) == [("fits", "numeric"), ("over", "character varying")]


@on("redshift", "sqlserver")
@pytest.mark.parametrize("others", [0, 9])
def test_two_spellings_of_a_key_in_one_batch_pause(source, target, make_pipeline, others):
    pipeline = make_pipeline(source, target, types={"varchar": "DECIMAL(9,2)"})
    source.execute(
        f"""CREATE TABLE t (k varchar, n {"int" if target.engine == "redshift" else "text"},
                PRIMARY KEY (k, n));
            INSERT INTO t SELECT n, 0 FROM generate_series(1, 5) n"""
    )
    pipeline.catch_up()
    output = paused_by(
        pipeline,
        f"""INSERT INTO t SELECT n, 1 FROM generate_series(1, {others}) n;
            INSERT INTO t VALUES ('100', 0), ('100.0', 0)""",
    )
    assert "(k, n)=(100.0, 0)" in output
    assert "already has a row with that key" in output
    assert len(target.rows("t")) == 5


@on("redshift", "sqlserver")
def test_a_row_is_not_moved_onto_a_replaced_key(source, target, make_pipeline):
    pipeline = make_pipeline(source, target, types={"text": {"replace": {"": "none"}}})
    source.execute(
        """CREATE TABLE t (k text PRIMARY KEY, big text);
           ALTER TABLE t ALTER big SET STORAGE EXTERNAL;
           INSERT INTO t VALUES ('', 'small'), ('a', repeat('x', 9000))"""
    )
    pipeline.catch_up()
    source.execute("UPDATE t SET k = 'b' WHERE k = 'a'")
    pipeline.catch_up()
    output = paused_by(pipeline, "UPDATE t SET k = 'none' WHERE k = 'b'")
    assert "already has a row with that key" in output
    assert sorted(key for _, key in target.rows("t")) == ["b", "none"]


@on("greenplum", "sqlserver", "oracle")
def test_a_copy_merges_into_kept_columns(source, target, make_pipeline):
    pipeline = make_pipeline(source, target, {"preset": "follow", "drop_column": "keep"})
    follow(
        pipeline,
        """CREATE TABLE t (id int PRIMARY KEY, old int DEFAULT 5, v int);
           INSERT INTO t SELECT n, n, 0 FROM generate_series(11, 30) n""",
    )
    source.execute("ALTER TABLE t DROP old")
    pipeline.catch_up()
    table, key = target.quoted("t"), target.column("id")
    target.query(f"DELETE FROM {table} WHERE {key} IN (12, 13, 25)")
    target.query(
        f"UPDATE {table} SET {key} = {key} + 50, {target.column('v')} = 1 WHERE {key} = 30"
    )
    pipeline.command("resync", "public.t")
    lost = (12, 13, 25, 30)
    assert target.rows("t") == [(str(n), None if n in lost else str(n), "0") for n in range(11, 31)]


@on("redshift", "sqlserver", "oracle")
def test_a_rebuild_survives_a_kill_after_each_statement(source, target, pipeline):
    follow(
        pipeline,
        """CREATE TABLE t (id int PRIMARY KEY, a text NOT NULL DEFAULT 'x', b int NOT NULL);
           INSERT INTO t VALUES (1, 'one', 1), (2, 'two', 2)""",
    )
    # The key and the column change their types at the target, and no rows come to refill them.
    changes = [
        "ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (a), ALTER id DROP NOT NULL",
        "ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id)",
    ]
    for n in range(1, 40):
        ends = []
        for change in changes:
            source.execute(change)
            ends.append(
                pipeline.catch_up(
                    expect=None, env={"DRIFTLINE_FAILPOINT": f"mid-step:{n}"}
                ).returncode
            )
            pipeline.sync()
            assert real_columns(target, "t") == ["a", "b", "id"]
        assert set(ends) <= {OK, -signal.SIGKILL}
        if ends == [OK, OK]:
            break
    assert 1 < n < 39
    assert pipeline.status()["copies"] == 1


@on("opengauss", "sqlserver", "oracle")
def test_a_retype_does_not_round_preserved_rows(source, target, make_pipeline):
    pipeline = make_pipeline(source, target, {"preset": "follow", "truncate": "ignore"})
    follow(
        pipeline,
        """CREATE TABLE t (id int PRIMARY KEY, exact numeric(6,2), rounded numeric(6,2));
           INSERT INTO t VALUES (1, 1.5, 1.25)""",
    )
    source.execute("TRUNCATE t; ALTER TABLE t ALTER exact TYPE numeric(6,1)")
    pipeline.catch_up()
    assert "would change it" in paused_by(pipeline, "ALTER TABLE t ALTER rounded TYPE numeric(6,1)")
    assert target.rows("t") == [("1.5", "1", "1.25")]
    assert real_columns(target, "t") == ["exact", "id", "rounded"]


@on("greenplum", "opengauss")
def test_rows_that_have_gone_do_not_stand_in_the_way_of_a_key(pipeline):
    follow(
        pipeline,
        """CREATE TABLE t (k text);
           INSERT INTO t SELECT string_agg(md5(n::text), '') FROM generate_series(1, 150) n""",
        "TRUNCATE t; ALTER TABLE t ADD PRIMARY KEY (k)",
    )


@on("oracle")
def test_an_integer_kept_as_a_decimal_counts_as_one(source, target, make_pipeline):
    pipeline = make_pipeline(source, target, {"preset": "follow", "truncate": "ignore"})
    follow(pipeline, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (10)")
    source.execute("TRUNCATE t; INSERT INTO t VALUES (20); ALTER TABLE t ALTER id TYPE text")
    pipeline.catch_up()
    assert target.rows("t") == [("10",), ("20",)]


@pytest.mark.parametrize(
    ("engine", "rule", "fits", "too_much"),
    [
        ("redshift", "VARCHAR(4)", "éé", "ééa"),
        ("sqlserver", "NVARCHAR(4)", "éé🦭", "ééé🦭"),
        ("oracle", "VARCHAR2(4 BYTE)", "éé", "ééa"),
        ("oracle", "VARCHAR2(4 CHAR)", "éé🦭🦭", "aaaaa"),
    ],
)
def test_a_length_is_counted_as_the_target_does(
    source, target, make_pipeline, rule, fits, too_much
):
    pipeline = make_pipeline(source, target, types={"text": rule})
    follow(
        pipeline, f"CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, '{fits}')"
    )
    assert "too long" in paused_by(pipeline, f"INSERT INTO t VALUES (2, '{too_much}')")


@on("sqlserver", "oracle")
def test_a_long_key_pauses_until_a_rule_holds_it(source, target, pipeline):
    follow(pipeline, "CREATE TABLE t (k text PRIMARY KEY); INSERT INTO t VALUES ('short')")
    assert "type rule" in paused_by(pipeline, "INSERT INTO t VALUES (repeat('é', 1100))")
    pipeline.config["types"] = target.types_for_long_keys
    assert "too long for an index" in pipeline.command("check").stdout
    pipeline.resume()
    pipeline.sync()


@on("oracle")
def test_an_instant_in_a_key_has_no_zone(target, pipeline):
    follow(
        pipeline,
        """CREATE TABLE t (a timestamptz PRIMARY KEY, b timestamptz DEFAULT '2024-03-01 01:00+02');
           INSERT INTO t VALUES ('2024-01-01 10:00:00.123456+05'), ('2024-01-02+00')""",
        "UPDATE t SET b = a",
        "ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (b)",
        "DELETE FROM t WHERE a = '2024-01-02+00'",
    )
    assert target.tables()["t"] == {"a": "TIMESTAMP(6) WITH TIME ZONE", "b": "TIMESTAMP(6)"}
    pipeline.command("verify")


@on("sqlserver", "oracle")
def test_a_bounded_value_that_takes_several_constants(pipeline):
    follow(
        pipeline,
        """CREATE TABLE t (k varchar(800) PRIMARY KEY, v int);
           INSERT INTO t VALUES (repeat('€', 800), 1), (repeat('🦭', 700), 2)""",
        "UPDATE t SET v = -v",
        "DELETE FROM t WHERE v = -1",
    )


@on("oracle")
def test_an_empty_string_is_never_taken_for_null(source, target, pipeline):
    follow(
        pipeline,
        """CREATE TABLE t (k text PRIMARY KEY, short varchar(5), long text);
           INSERT INTO t VALUES (' ', NULL, ''), ('a', NULL, NULL)""",
    )
    assert (
        "an empty string would pause the target, in 2 columns" in pipeline.command("check").stdout
    )
    assert '"k"' in paused_by(pipeline, "INSERT INTO t VALUES ('')")
    pipeline.resume("--skip-row")
    assert '"short"' in paused_by(pipeline, "INSERT INTO t VALUES ('b', '')")
    pipeline.config["types"] = {"varchar": {"replace": {"": None}}}
    pipeline.resume()
    pipeline.catch_up()
    assert target.rows("t") == [(" ", "", None), ("a", None, None), ("b", None, None)]


@on("oracle")
def test_an_empty_label_or_default_is_never_taken_for_null(source, pipeline):
    follow(
        pipeline,
        """CREATE TYPE e AS ENUM ('a'); CREATE TABLE t (id int PRIMARY KEY, e e);
           INSERT INTO t VALUES (1, 'a')""",
        "ALTER TABLE t ADD note text DEFAULT ''",
    )
    assert "it is empty" in paused_by(pipeline, "ALTER TYPE e RENAME VALUE 'a' TO ''")


@on(*WAREHOUSES)
def test_awkward_names_and_constants(source, target, pipeline):
    name = "it's a ? {x} %s $table"
    long = "é" * 2500 + "\\\n'"
    follow(
        pipeline,
        f"""CREATE TYPE e AS ENUM (E'a\\\\\\n', 'a');
            CREATE TABLE "{name}" ("{name}" int PRIMARY KEY, e e); CREATE TABLE lines (line text);
            ALTER TABLE lines REPLICA IDENTITY FULL;
            INSERT INTO "{name}" VALUES (1, E'a\\\\\\n'), (2, 'a');
            INSERT INTO lines VALUES ($${long}$$), ($${long} $$)""",
        f"""ALTER TABLE "{name}" ADD v text DEFAULT $${long}$$;
            ALTER TABLE "{name}" RENAME e TO "?";
            ALTER TYPE e RENAME VALUE E'a\\\\\\n' TO E'b\\\\\\r\\n';
            DELETE FROM lines WHERE line NOT LIKE '% '""",
    )
    pipeline.command("verify")


@on("redshift", "oracle")
def test_names_are_folded(source, target, pipeline):
    source.execute(
        'CREATE TABLE "Orders" ("Id" int PRIMARY KEY, "A" int); INSERT INTO "Orders" VALUES (1, 2)'
    )
    pipeline.catch_up()
    source.execute(
        """ALTER TABLE "Orders" RENAME "A" TO a; ALTER TABLE "Orders" RENAME TO "ORDERS";
           ALTER TABLE "ORDERS" ADD "New" int DEFAULT 3"""
    )
    for n in (1, 2, 3):
        pipeline.catch_up(expect=None, env={"DRIFTLINE_FAILPOINT": f"step-done:{n}"})
    pipeline.catch_up()
    assert {name: list(columns) for name, columns in target.tables().items()} == {
        "orders": ["id", "a", "new"]
    }
    assert target.rows("orders") == [("2", "1", "3")]
    pipeline.command("verify")
    assert "one name" in paused_by(pipeline, 'ALTER TABLE "ORDERS" ADD "NEW" int')


@on("sqlserver")
def test_a_table_that_only_the_collation_takes_for_the_same_is_not_adopted(target, pipeline):
    follow(pipeline, 'CREATE TABLE "é" (id int PRIMARY KEY)')
    output = paused_by(
        pipeline, 'CREATE TABLE "É" (id int PRIMARY KEY); INSERT INTO "É" VALUES (1)'
    )
    assert "already an object" in output
    assert target.rows("é") == []


@on("opengauss")
def test_opengauss_must_be_compatible_with_postgresql(target, pipeline):
    target.behind.execute("UPDATE sys.settings SET setting = 'A'")
    assert "DBCOMPATIBILITY 'PG'" in pipeline.catch_up(expect=FAILED).stderr
    assert target.contents() == []


@on("opengauss")
def test_its_own_login_is_explained(target, pipeline):
    pipeline.config["targets"]["main"]["url"] = target.url.replace("postgres@", "sha256:secret@")
    output = pipeline.command("check", expect=FAILED).output
    assert "password_encryption_type" in output
    assert "secret" not in output


@on("redshift", "sqlserver", "oracle")
def test_check_names_missing_privileges(source, target, pipeline, server_of, engine):
    source.execute("CREATE TABLE t (id int PRIMARY KEY)")
    role = server_of(engine).cluster.create_role()
    pipeline.config["targets"]["main"]["url"] = target.url.replace("postgres@", f"{role}@")
    output = pipeline.command("check", expect=FAILED).stdout
    assert f'user "{role}" lacks the CREATE' in output
    assert "never run on" in output
    assert "check --thorough" in output


@on("greenplum", "sqlserver")
def test_an_applier_that_has_lost_its_claim_cannot_commit(source, target, pipeline):
    follow(pipeline, "CREATE TABLE t (id int PRIMARY KEY)")
    run = pipeline.start()
    follow_up = "INSERT INTO t SELECT count(*) FROM t"
    source.execute(follow_up)
    pipeline.wait_until_mirrored(run)
    target.behind.execute("UPDATE driftline.state SET value = 'another' WHERE key = '~claim'")
    source.execute(follow_up)
    run.wait_until(lambda: "another applier has claimed" in run.stderr, "the refusal")
    pipeline.wait_until_mirrored(run)


@on("redshift", "sqlserver", "oracle")
def test_a_wait_can_be_cut_or_stopped(source, target, pipeline):
    def is_waiting():
        return target.behind.query("SELECT 1 FROM pg_locks WHERE NOT granted")

    follow(pipeline, "CREATE TABLE t (id int PRIMARY KEY)")
    with target.behind.session() as holder:
        holder.execute(f"BEGIN; LOCK TABLE {target.quoted('t')}")
        source.execute("INSERT INTO t SELECT generate_series(1, 9)")
        run = pipeline.start()
        run.wait_until(is_waiting, "the applier to wait")
        target.front.cut()
        run.wait_until(lambda: "will try again" in run.stderr, "a retry")
        holder.execute("COMMIT")
        pipeline.wait_until_mirrored(run)

        holder.execute(f"BEGIN; LOCK TABLE {target.quoted('t')}")
        source.execute("INSERT INTO t VALUES (10)")
        run.wait_until(is_waiting, "the applier to wait")
        run.stop()
        wait_until(lambda: not is_waiting(), "the statement to be cancelled")
    assert len(differences(source, target)) == 1
    pipeline.sync()
