"""Where a vendor's manual, or a run on an engine that others wrote, has shown a trap."""

import re

import pytest

from harness.engines import WAREHOUSES
from harness.pipeline import FAILED, PAUSED

TABLE = "CREATE TABLE t (id int PRIMARY KEY, v text)"


def on(*engines):
    return pytest.mark.parametrize("engine", engines)


@on(*WAREHOUSES)
@pytest.mark.parametrize("key", ["int", "text"])
def test_a_first_copy_only_inserts(source, target, pipeline, engine, key):
    source.execute(
        f"CREATE TABLE t (k {key} PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 50)"
    )
    pipeline.sync()
    table = re.escape(target.quoted("t"))
    writes = [sql for sql in target.front.statements if re.match(rf"\w+ \w* ?{table}", sql)]
    verbs = {sql.split()[0] for sql in writes if " WHERE " in sql or "(" in sql} - {"CREATE"}
    assert verbs == {"COPY" if engine in ("greenplum", "opengauss") else "INSERT"}


@pytest.mark.parametrize(
    ("engine", "code", "message"),
    [
        ("greenplum", "58M01", "a segment is lost"),
        ("greenplum", "53200", "out of memory"),
        ("opengauss", "YY006", "memory is temporarily unavailable"),
        ("opengauss", "YY001", "connection reset by peer"),
        ("opengauss", "53500", "out of buffers"),
        ("redshift", "53200", "out of memory"),
        ("redshift", "XX000", "Disk Full"),
        ("sqlserver", "53200", "There is insufficient system memory"),
    ],
)
def test_a_passing_fault_is_waited_out(source, target, pipeline, code, message):
    source.execute(TABLE)
    run = pipeline.start()
    pipeline.wait_until_streaming(run)
    target.behind.execute(
        f"""CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql
                AS $$ BEGIN RAISE '{message}' USING ERRCODE = '{code}'; END $$;
            CREATE TRIGGER driftline_ok_fail BEFORE INSERT ON {target.quoted("t")}
                EXECUTE FUNCTION fail()"""
    )
    source.execute("INSERT INTO t VALUES (1)")
    run.wait_until(lambda: f"{message}; will try again" in run.stderr, "a retry")
    target.behind.execute("DROP FUNCTION fail CASCADE")
    pipeline.wait_until_mirrored(run)
    assert "paused" not in run.stderr


@on("sqlserver")
def test_a_database_that_is_still_recovering_is_awaited(source, target, pipeline):
    source.execute(TABLE)
    target.front.is_recovering = True
    run = pipeline.start()
    run.wait_until(lambda: "Cannot open database" in run.stderr, "a retry")
    assert "will try again" in run.stderr
    target.front.is_recovering = False
    pipeline.wait_until_mirrored(run)


@on("redshift")
def test_a_database_that_ignores_case_is_refused(target, pipeline):
    target.behind.execute(
        f"ALTER DATABASE {target.behind.name} SET redshift.case_rule = 'case_insensitive'"
    )
    assert "COLLATE CASE_SENSITIVE" in pipeline.catch_up(expect=FAILED).stderr
    assert target.contents() == []


@on("redshift")
def test_a_column_that_ignores_case_is_not_adopted(source, target, pipeline):
    source.execute("CREATE TABLE t (k text PRIMARY KEY)")
    target.behind.execute('CREATE TABLE t (k varchar(65535) COLLATE "POSIX")')
    assert "takes distinct values for one" in pipeline.catch_up(expect=PAUSED).output


@on("redshift")
def test_the_catalog_gives_each_type_with_its_size(source, target, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, v varchar(3), n numeric(9,2), c text)")
    target.behind.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v varchar(12), n char(4), c numeric(19,3))"
    )
    output = pipeline.catch_up(expect=PAUSED).output
    assert "char(4)" in output
    assert "numeric(19,3)" in output
    assert 'column "v"' not in output


@on("redshift")
def test_a_column_that_the_server_arranges_by_can_change(source, target, pipeline):
    source.execute(f"{TABLE}; INSERT INTO t VALUES (1, 'a')")
    pipeline.sync()
    target.behind.execute(
        """INSERT INTO storage_keys
           VALUES ('t', 'id', 'DISTSTYLE'), ('t', 'id', 'SORTKEY'), ('t', 'v', 'SORTKEY')"""
    )
    source.execute("ALTER TABLE t ALTER id TYPE bigint; INSERT INTO t VALUES (5000000000)")
    pipeline.sync()
    assert re.findall("ALTER ((?:DISTSTYLE|SORTKEY) .*)", "\n".join(target.front.statements)) == [
        "DISTSTYLE EVEN",
        "DISTSTYLE AUTO",
        "SORTKEY NONE",
        "SORTKEY AUTO",
    ]


@on("greenplum", "opengauss")
@pytest.mark.parametrize(
    ("encoding", "says"), [("SQL_ASCII", "error: .*SQL_ASCII"), ("LATIN1", "warning: .*not UTF8")]
)
def test_the_encoding_is_checked(target, pipeline, encoding, says):
    target.front.faults.append((r"current_setting\('server_encoding'\)", f"'{encoding}'"))
    assert re.search(says, pipeline.command("check", expect=None).stdout)
    pipeline.catch_up(expect=FAILED if encoding == "SQL_ASCII" else 0)


@pytest.mark.parametrize(
    ("engine", "name"),
    [
        ("opengauss", "xc_node_id"),
        ("opengauss", "tablebucketid"),
        ("opengauss", "gs_tuple_uid"),
        ("greenplum", "gp_segment_id"),
        ("redshift", "oid"),
        ("oracle", "rowid"),
    ],
)
def test_a_reserved_name_is_a_conflict_until_a_rule_gives_another(source, target, pipeline, name):
    source.execute(f"CREATE TABLE t ({name} int); INSERT INTO t VALUES (1)")
    assert f'"{name}" is one that' in pipeline.command("check", expect=FAILED).stdout
    pipeline.catch_up(expect=PAUSED)
    pipeline.config["tables"][0]["columns"] = {name: {"rename": "other"}}
    pipeline.catch_up()
    assert (target.columns("t"), target.rows("t")) == (["other"], [("1",)])


@on("oracle")
def test_no_parameter_after_a_lob_can_exceed_4000_bytes(source, pipeline, tmp_path):
    source.execute(
        """CREATE TABLE t (k text PRIMARY KEY, v text);
           INSERT INTO t VALUES ('short'), (repeat('é', 700))"""
    )
    pipeline.sync()
    trace = pipeline.path.with_name("trace")
    settings = "[ODBC]\nTrace=Yes\nTraceFile=trace\n[PostgreSQL Unicode]\nDriver=psqlodbcw.so\n"
    (tmp_path / "odbcinst.ini").write_text(settings)
    source.execute("UPDATE t SET v = repeat('x', 3000)")
    pipeline.catch_up(env={"ODBCSYSINI": str(tmp_path)})
    pipeline.assert_mirrored()
    sizes = " ".join(re.findall(r"Col Def = (\d+)", trace.read_text(errors="replace")))
    # The long key goes as a constant, so its statement has no parameter after the LOB.
    assert (sizes.count("3000"), sizes.count("3000 1000")) == (2, 1)
    assert "3000 2000" not in sizes


@on("sqlserver")
def test_floats_are_read_back_whatever_pads_them(source, target, pipeline):
    source.execute("CREATE TABLE t (f float8); INSERT INTO t VALUES (0.1), (-1e300)")
    target.front.faults.append((r"as_text\(CAST\(\S+ AS FLOAT\), 3\)", r"' ' || \g<0> || '  '"))
    pipeline.sync()
    pipeline.command("verify")
