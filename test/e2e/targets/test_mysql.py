"""What the MySQL family must do beyond the conformance suite."""

import re
import signal

import pytest

from harness.engines import selected
from harness.mysql import MysqlTarget
from harness.pipeline import FAILED, PAUSED, USAGE

FAMILY = ["mariadb", "mysql", "tidb", "sequoiadb"]


pytestmark = [
    pytest.mark.mysql_family,
    pytest.mark.parametrize("engine", [e for e in selected() if e in FAMILY]),
]


@pytest.fixture
def server(server_of, engine):
    return server_of(engine)


def database_of(target):
    return target.url.rsplit("/", 1)[1]


def as_user(server, target, privileges):
    """The same database, reached as a new user with only these privileges."""
    name = database_of(target)
    server.admin.query(f"CREATE USER {name}@'%' IDENTIFIED BY 'p@ss/word'")
    server.admin.query(f"CREATE USER {name}@localhost IDENTIFIED BY 'p@ss/word'")
    server.admin.query(f"GRANT {privileges} ON {name}.* TO {name}@'%', {name}@localhost")
    return MysqlTarget(target.engine, server.url(name, f"{name}:p%40ss%2Fword"))


def test_wide_rows(source, pipeline):
    names = [f"c{n}" for n in range(120)]
    source.execute(
        f"""CREATE TABLE t (id int PRIMARY KEY, {", ".join(f"{c} varchar(255)" for c in names)});
            INSERT INTO t VALUES (1, {", ".join("repeat('é', 255)" for _ in names)})"""
    )
    pipeline.sync()
    source.execute(
        """ALTER TABLE t ADD big varchar(16000) DEFAULT 'it''s', ALTER c0 TYPE varchar(9000);
           INSERT INTO t (id, c0) VALUES (2, repeat('x', 9000))"""
    )
    pipeline.sync()
    pipeline.command("verify")


def test_large_decimals_are_exact(source, pipeline):
    source.execute(
        """CREATE TABLE t (id numeric(40) PRIMARY KEY, a numeric(65,30), b numeric(90,40),
               c numeric);
           INSERT INTO t SELECT 1e39 + n, 1e34 + 1e-30, 1e49 + 1e-40, 1e34 + 1e-30
           FROM generate_series(1, 3) n"""
    )
    pipeline.sync()
    source.execute("DELETE FROM t WHERE id = 1e39 + 2; UPDATE t SET a = 0 WHERE id = 1e39 + 3")
    pipeline.sync()
    pipeline.command("verify")


def test_a_retype_that_would_round_is_refused(source, target, pipeline):
    source.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v numeric(80,40)); INSERT INTO t VALUES (1, 1e-40)"
    )
    pipeline.sync()
    source.execute("ALTER TABLE t ALTER v TYPE numeric")
    assert "rounded" in pipeline.catch_up(expect=PAUSED).stderr
    # The server is not trusted to convert text, so the table is emptied for a copy.
    assert target.rows("t") == []
    assert pipeline.status()["awaiting_copy"] == ["public.t"]

    pipeline.config["types"] = {"numeric": "longtext"}
    pipeline.catch_up()
    assert target.rows("t") == [(1, "0." + "0" * 39 + "1")]


def test_a_column_narrowed_by_hand_rounds_nothing(source, target, pipeline):
    source.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v numeric(10,4)); INSERT INTO t VALUES (1, 1)"
    )
    pipeline.sync()
    target.query("ALTER TABLE t MODIFY v DECIMAL(10,2)")
    source.execute("INSERT INTO t VALUES (2, 1.2345)")
    assert "(id)=(2)" in pipeline.catch_up(expect=PAUSED).stderr
    assert len(target.rows("t")) == 1


def test_batches_large_enough_for_arrays(source, target, pipeline):
    source.execute(
        """CREATE TABLE t (n numeric(30), b bigint, k varchar(9), raw bytea, f float8, ok boolean,
               at timestamptz, v numeric(10,4), j jsonb, PRIMARY KEY (n, b, k))"""
    )
    pipeline.catch_up()
    source.execute(
        r"""INSERT INTO t SELECT 1e29 + i % 3, 9223372036854775807 - i / 3, k,
                nullif(decode(repeat('00ff5c', i % 4), 'hex'), '\x00ff5c'), i * 0.1::float8, i > 9,
                '2040-01-01 01:02:03.000004+00', i, '["é\\"]'
            FROM generate_series(0, 29) i, unnest(ARRAY['a', 'A', 'a ', '']) k"""
    )
    pipeline.sync()
    source.execute("UPDATE t SET f = f / 3, ok = NULL, raw = 'x' WHERE k = 'a' OR n = 1e29")
    source.execute("DELETE FROM t WHERE k = 'A'")
    pipeline.sync()

    target.query("ALTER TABLE t MODIFY v DECIMAL(10,2)")
    source.execute("UPDATE t SET v = v + (v = 7 AND k = '')::int * 0.001")
    assert "9223372036854775805" in pipeline.catch_up(expect=PAUSED).stderr
    pipeline.resume("--skip-row")
    target.query("DELETE FROM t WHERE v = 29 AND k = 'a'")
    assert "not in the target" in pipeline.catch_up(expect=PAUSED).stderr


def test_columns_widen_in_place(source, pipeline):
    source.execute("""CREATE TABLE t (id int PRIMARY KEY, a varchar(9), b varchar(9),
                          c numeric(5,2));
                      INSERT INTO t VALUES (1, 'a  ', 'b', 1.5)""")
    pipeline.sync()
    source.execute("ALTER TABLE t ALTER a TYPE text, ALTER b TYPE varchar(20)")
    source.execute("ALTER TABLE t ALTER c TYPE numeric(9,2)")
    pipeline.sync()
    assert pipeline.status()["copies"] == 1


def test_a_key_outgrows_a_primary_key_and_back(source, pipeline):
    source.execute(
        "CREATE TABLE t (k varchar(9) PRIMARY KEY, v int); INSERT INTO t VALUES ('a', 1), ('a ', 2)"
    )
    for change in ("ALTER k TYPE text", "ALTER k TYPE varchar(2000)", "ALTER k TYPE varchar(5)"):
        pipeline.sync()
        source.execute(f"ALTER TABLE t {change}; UPDATE t SET v = v + 1 WHERE k = 'a '")
    pipeline.sync()


def test_a_loose_key_stays_unique(source, target, pipeline):
    source.execute("CREATE TABLE t (k text PRIMARY KEY)")
    pipeline.sync()
    target.query("INSERT INTO t VALUES ('taken')")
    source.execute("INSERT INTO t VALUES ('free'), ('taken')")
    assert "(k)=(taken)" in pipeline.catch_up(expect=PAUSED).stderr
    assert target.rows("t") == [("taken",)]


def test_a_missing_privilege_leaves_a_first_part_and_says_so(source, target, server, make_pipeline):
    user = as_user(server, target, "SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, TRIGGER")
    pipeline = make_pipeline(source, user)
    source.execute("CREATE TABLE t (id int PRIMARY KEY, v text); CREATE TABLE log (line text)")
    pipeline.catch_up()
    source.execute(
        """INSERT INTO log VALUES ('before'); ALTER TABLE t DROP v, ADD w int DEFAULT 3;
           INSERT INTO log VALUES ('after'); INSERT INTO t VALUES (1)"""
    )
    output = pipeline.catch_up(expect=PAUSED).output
    assert "ALTER" in output
    assert "p@ss" not in output
    assert pipeline.status()["pause"]["partial"]
    assert target.rows("log") == [("before",)]

    pipeline.resume("--by-hand", expect=FAILED)
    target.query("ALTER TABLE t DROP v, ADD w int DEFAULT 3")
    pipeline.resume("--by-hand")
    pipeline.catch_up()
    assert target.rows("log") == [("after",), ("before",)]
    assert target.rows("t") == [(1, 3)]


def test_a_refused_remap_takes_the_operators_type(source, target, make_pipeline):
    pipeline = make_pipeline(source, target, types={"bigint": "DECIMAL(99)"})
    source.execute("CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1)")
    pipeline.sync()
    source.execute("ALTER TABLE t ALTER v TYPE bigint; INSERT INTO t VALUES (2, 5000000000)")
    pipeline.catch_up(expect=PAUSED)
    target.query("ALTER TABLE t MODIFY v BIGINT")
    pipeline.resume()
    pipeline.sync()


@pytest.mark.parametrize(
    "change", ["CREATE TABLE u (v bigint)", "ALTER TABLE t DROP v, ADD w bigint"]
)
def test_a_new_configuration_replaces_a_step_that_cannot_run(source, target, make_pipeline, change):
    pipeline = make_pipeline(source, target, types={"bigint": "DECIMAL(99)"})
    source.execute("CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1)")
    pipeline.sync()
    source.execute(f"{change}; INSERT INTO t VALUES (2, 2)")
    pipeline.catch_up(expect=PAUSED)
    del pipeline.config["types"]
    pipeline.sync()


def test_someone_elses_column_is_not_taken_over(source, target, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    pipeline.sync()
    target.query("ALTER TABLE t ADD note int DEFAULT 9")
    source.execute("ALTER TABLE t ADD note int DEFAULT 1")
    pipeline.catch_up(expect=PAUSED)
    pipeline.resume()
    pipeline.catch_up(expect=PAUSED)
    assert target.rows("t") == [(1, 9)]
    target.query("ALTER TABLE t DROP note")
    pipeline.resume()
    pipeline.sync()


@pytest.mark.parametrize("point", ["mid-step", "step-done"])
def test_a_kill_within_each_kind_of_step(source, pipeline, point):
    source.execute(
        """CREATE TABLE t (k varchar(9) PRIMARY KEY, n text NOT NULL DEFAULT '1', gone int);
           CREATE TABLE kept (id int PRIMARY KEY, n text NOT NULL, ignored int);
           INSERT INTO t VALUES ('a'), ('b'); INSERT INTO kept VALUES (1, '1')"""
    )
    pipeline.sync()
    source.execute(
        """ALTER TABLE t ADD a int, ADD b text NOT NULL DEFAULT 'old', ALTER k TYPE text, DROP gone;
           ALTER TABLE t ADD c int DEFAULT 1, ALTER c SET DEFAULT 2,
               ADD d int, ALTER d SET DEFAULT 3;
           ALTER TABLE t ADD at timestamptz NOT NULL DEFAULT now();
           ALTER TABLE kept ALTER n TYPE int USING n::int + 1; INSERT INTO t VALUES ('c')"""
    )
    kills = 0
    while (
        pipeline.catch_up(
            expect=None, env={"DRIFTLINE_FAILPOINT": f"{point}:{1 + kills % 2}"}
        ).returncode
        == -signal.SIGKILL
    ):
        kills += 1
        assert kills < 60
    assert kills > 0
    pipeline.sync()
    pipeline.command("verify")


def test_the_server_is_killed_under_load(source, server, pipeline):
    source.execute("CREATE TABLE log (n int)")
    run = pipeline.start()
    for n in range(3):
        pipeline.wait_until_mirrored(run)
        source.execute(
            f"INSERT INTO log SELECT generate_series(1, 20000); "
            f"ALTER TABLE log ADD c{n} int DEFAULT 1"
        )
        if n == 1:
            server.crash()
            server.launch()
    pipeline.wait_until_mirrored(run)


def test_a_value_over_the_packet_limit_pauses(source, target, pipeline):
    ((limit,),) = target.query("SELECT @@max_allowed_packet")
    source.execute("CREATE TABLE t (id int PRIMARY KEY, v text)")
    pipeline.sync()
    source.execute(f"INSERT INTO t VALUES (1, 'small'), (2, repeat('x', {limit}))")
    assert re.search(
        r"\(id\)=\(2\).*max_allowed_packet", pipeline.catch_up(expect=PAUSED).stderr, re.S
    )


def test_tls(source, target, server, make_pipeline):
    user = as_user(server, target, "ALL")
    name = database_of(target)
    server.admin.query(f"ALTER USER {name}@'%', {name}@localhost REQUIRE SSL")
    pipeline = make_pipeline(source, user)
    source.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")

    def catch_up(host, query, expect):
        url = server.url(name, f"{name}:p%40ss%2Fword", host)
        pipeline.config["targets"]["main"]["url"] = f"{url}?{query}"
        output = pipeline.catch_up(expect=expect).output
        assert "p@ss" not in output
        assert "p%40ss" not in output

    catch_up("localhost", "ssl-mode=disabled", FAILED)
    catch_up("localhost", "ssl-mode=verify_identity", FAILED)
    catch_up("127.0.0.1", f"ssl-ca={server.certificate}", FAILED)
    catch_up("localhost", "sslmode=required", USAGE)
    catch_up("127.0.0.1", "ssl-mode=required", 0)
    catch_up("localhost", f"ssl-ca={server.certificate}", 0)
    assert target.rows("t") == [(1,)]
