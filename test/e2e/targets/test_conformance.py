"""What every driver must do. Nothing here uses SQL at the target, or more than one target."""

import hmac
import itertools
import json
import re
import signal

import pytest

from harness import engines
from harness.build import ROOT
from harness.compare import differences
from harness.copies import chunks_of
from harness.pipeline import DIFFERENT, FAILED, OK, PAUSED

pytestmark = pytest.mark.every_engine

# Too long and too random to be stored in its row.
TOASTED = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 400) n)"


def follow(pipeline, *transactions):
    for sql in transactions:
        pipeline.source.execute(sql)
        pipeline.sync()


def test_copy_and_stream(pipeline):
    follow(
        pipeline,
        """CREATE SCHEMA shop;
           CREATE TABLE shop.lines (a int, b text, v text, PRIMARY KEY (a, b));
           CREATE TABLE t (id int PRIMARY KEY, v text);
           INSERT INTO shop.lines VALUES (1, 'x', 'old'), (1, 'y', NULL);
           INSERT INTO t SELECT n, n FROM generate_series(1, 3000) n""",
        """UPDATE t SET v = NULL WHERE id % 3 = 0; DELETE FROM t WHERE id % 5 = 0;
           UPDATE t SET id = -id WHERE id % 7 = 0; INSERT INTO t VALUES (5, 'again');
           UPDATE shop.lines SET b = 'z' WHERE b = 'x';
           UPDATE shop.lines SET b = 'x' WHERE b = 'y'""",
    )
    assert pipeline.status()["copies"] == 2


VALUES = {
    "smallint": ["-32768", "32767"],
    "integer": ["-2147483648", "0"],
    "bigint": ["-9223372036854775808", "9223372036854775807", "9007199254740993"],
    "numeric(30,10)": ["-99999999999999999999.9999999999", "0.1"],
    "numeric": ["0.10", "1234567890123456789012345678.89"],
    "real": ["1.5", "3.4028235e38"],
    "double precision": ["0.30000000000000004", "1.7976931348623157e308"],
    "boolean": ["true", "false"],
    "text": ["", " ", "NULL", "\\N", "007", "a\tb\r\nc\\", "'\"%", "naïve 数据 🦭", "\x01"],
    "varchar(3)": ["äöü"],
    "character(5)": ["ab"],
    "bytea": ["", "\\x00", "\\x5c0a09ff"],
    "date": ["2024-02-29", "0001-01-01", "9999-12-31"],
    "time": ["00:00:00.000001", "23:59:59"],
    "timestamp": ["1969-12-31 23:59:59.999999", "2040-01-01 00:00"],
    "timestamptz": ["2025-10-26 02:30:00.5+02"],
    "interval": ["2 days 03:00:00.5"],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    "jsonb": ['{"n": 1.000000000000000000001, "s": "\\u00e9\\n"}', "null"],
    "integer[]": ["{}", "{1,NULL}"],
}
EXTREMES = [
    ("numeric", "NaN"),
    ("numeric", "1e80"),
    ("numeric", "1e-40"),
    ("double precision", "NaN"),
    ("double precision", "-Infinity"),
    ("date", "0001-01-01 BC"),
    ("timestamp", "12345-06-07 00:00:00"),
    ("timestamptz", "infinity"),
]


def test_types(source, target, pipeline):
    held = {name: list(texts) for name, texts in VALUES.items()}
    for name, text in EXTREMES:
        held[name] += [text] if target.can_hold(name, text) else []
    columns = {name: re.sub(r"\W", "_", f"of_{name}") for name in held}
    declared = ", ".join(f"{column} {name}" for name, column in columns.items())
    source.execute(f"CREATE TABLE t (id serial PRIMARY KEY, {declared})")
    for _ in ("copied", "streamed"):
        with source.session() as session:
            for name, texts in held.items():
                insert = f"INSERT INTO t ({columns[name]}) VALUES (%s)"
                session.executemany(insert, [(text,) for text in texts])
        pipeline.sync()
    if target.verifiable:
        pipeline.command("verify")


def test_an_extreme_value_arrives_or_pauses(source, target, pipeline):
    for n, (name, _) in enumerate(EXTREMES):
        source.execute(f"CREATE TABLE t{n} (id int PRIMARY KEY, extreme {name})")
    pipeline.sync()
    for n, (name, text) in enumerate(EXTREMES):
        source.execute(f"INSERT INTO t{n} VALUES (4711, %s)", text)
        if not target.can_hold(name, text):
            output = pipeline.catch_up(expect=PAUSED).output
            assert all(word in output for word in (f"t{n}", "extreme", "4711"))
            pipeline.resume("--skip-row")
            pipeline.catch_up()
    pipeline.catch_up()
    skipped = [f"t{n}" for n, each in enumerate(EXTREMES) if not target.can_hold(*each)]
    assert [line.split(":")[0] for line in differences(source, target)] == skipped


def test_keys_that_look_alike(target, pipeline):
    transactions = (
        """CREATE TABLE t (k text PRIMARY KEY, v int);
           CREATE TABLE pairs (a text, b text, v int, PRIMARY KEY (a, b));
           INSERT INTO t SELECT unnest(ARRAY['a', 'A', 'á', 'a ', '', ' ', '*', '%', '%25']), 0;
           INSERT INTO pairs VALUES ('a:b', 'c'), ('a', 'b:c'), ('', 'ab'), ('ab', '')""",
        """INSERT INTO t VALUES ('a  ', 1), ('Á', 1), ('ss', 1), ('ß', 1);
           UPDATE t SET v = 2 WHERE k = 'a '; DELETE FROM t WHERE k IN ('A', '');
           UPDATE pairs SET v = 1 WHERE a = 'a'; DELETE FROM pairs WHERE a = ''""",
    )
    empty = "''" if target.holds_empty_keys else "'  '"
    follow(pipeline, *(sql.replace("''", empty) for sql in transactions))


def test_long_keys(target, pipeline):
    pipeline.config["types"] = target.types_for_long_keys
    follow(
        pipeline,
        """CREATE TABLE t (k text PRIMARY KEY, v int);
           INSERT INTO t SELECT repeat('é', 1200) || n, n FROM generate_series(1, 3) n""",
        """INSERT INTO t VALUES (repeat('é', 1200), 4);
           UPDATE t SET v = 0 WHERE v = 1; DELETE FROM t WHERE v = 2""",
    )


def test_an_unchanged_toast_value_survives(pipeline):
    follow(
        pipeline,
        f"""CREATE TABLE t (id int PRIMARY KEY, big text, v int);
            INSERT INTO t SELECT n, n || {TOASTED}, 0 FROM generate_series(1, 3) n""",
        "UPDATE t SET v = 1 WHERE id = 1; UPDATE t SET id = 20 WHERE id = 2",
        """UPDATE t SET id = 0 WHERE id = 1; UPDATE t SET id = 1 WHERE id = 3;
           UPDATE t SET id = 3, v = NULL WHERE id = 0""",
        f"INSERT INTO t VALUES (4, {TOASTED}, 0); UPDATE t SET id = 5 WHERE id = 4",
    )
    assert pipeline.status()["copies"] == 1


def test_tables_with_no_key(pipeline):
    follow(
        pipeline,
        """CREATE TABLE t (a int, b text); ALTER TABLE t REPLICA IDENTITY FULL;
           CREATE TABLE log (line text);
           INSERT INTO t VALUES (1, 'x'), (1, 'x'), (1, 'X'), (2, NULL), (NULL, NULL), (NULL, NULL);
           INSERT INTO log VALUES ('same'), ('same')""",
        """DELETE FROM t WHERE ctid = (SELECT min(ctid) FROM t WHERE b = 'x');
           DELETE FROM t WHERE ctid = (SELECT min(ctid) FROM t WHERE a IS NULL);
           UPDATE t SET b = 'y' WHERE a = 2; INSERT INTO t VALUES (2, 'y');
           INSERT INTO log VALUES ('same'), (NULL)""",
        "ALTER TABLE t ADD c int DEFAULT 7; UPDATE t SET a = 3 WHERE b IN ('y', 'X')",
    )


def test_a_migration(pipeline):
    follow(
        pipeline,
        """CREATE TYPE mood AS ENUM ('up', 'down');
           CREATE TABLE t (id int PRIMARY KEY, a text, b text, n text, gone int, m mood);
           INSERT INTO t VALUES (1, 'a1', 'b1', '10', 0, 'up'), (2, 'a2', NULL, '20', 0, 'down');
           CREATE TABLE p (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
           CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (-5) TO (10);
           CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (10) TO (100);
           INSERT INTO p VALUES (-5, 'a'), (9, 'b'), (10, 'c'), (99, 'd')""",
        """ALTER TABLE t ADD c int NOT NULL DEFAULT 5, DROP gone;
           INSERT INTO t VALUES (3, NULL, 'b3', '30', NULL, 6)""",
        """ALTER TABLE t RENAME a TO x; ALTER TABLE t RENAME b TO a; ALTER TABLE t RENAME x TO b;
           UPDATE t SET a = 'new' WHERE id = 2""",
        "ALTER TABLE t ALTER n TYPE int USING n::int + 1, ADD r float8 DEFAULT random()",
        "ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (n); DELETE FROM t WHERE id = 3",
        """ALTER TYPE mood RENAME VALUE 'up' TO 'x'; ALTER TYPE mood RENAME VALUE 'down' TO 'up';
           ALTER TYPE mood RENAME VALUE 'x' TO 'down'""",
        """CREATE TABLE fresh (id int PRIMARY KEY, w text); INSERT INTO fresh VALUES (1, 'w');
           ALTER TABLE t RENAME TO old; ALTER TABLE fresh RENAME TO t;
           ALTER TABLE old RENAME TO fresh; INSERT INTO t VALUES (2, 'after')""",
        "ALTER TABLE p DETACH PARTITION p1",
        """CREATE TABLE p3 (LIKE p); INSERT INTO p3 VALUES (100, 'e');
           ALTER TABLE p ATTACH PARTITION p3 FOR VALUES FROM (100) TO (200); TRUNCATE p2""",
        "TRUNCATE t; INSERT INTO t VALUES (2, 'last'); DROP TABLE fresh",
    )


# For each type of key: the bounds of three partitions, and values at and around them.
RETAINED = {
    "date": (
        ["MINVALUE", "'2024-01-01'", "'2024-02-01'", "MAXVALUE"],
        "0001-01-01,2023-12-31,2024-01-01,2024-01-31,2024-02-01,2024-01-15 BC,20240-01-15,infinity",
    ),
    "timestamp": (
        ["'-infinity'", "'2024-01-01 10:00'", "'2024-01-01 10:00:00.5'", "'2025-01-01'"],
        "-infinity,2024-01-01 09:59:59.999999,2024-01-01 10:00,2024-01-01 10:00:00.49,"
        "2024-01-01 10:00:00.5,2024-01-01 10:00:00.500001",
    ),
    "timestamptz": (
        ["'2023-01-01+00'", "'2024-01-01 00:00+09'", "'2024-02-01 00:00-03:30'", "MAXVALUE"],
        "2023-12-31 14:59:59.999999+00,2023-12-31 15:00+00,2023-12-31 15:00:00.000001+00,"
        "2024-02-01 03:29:59.5+00,2024-02-01 03:30+00,9999-12-31+00",
    ),
}


@pytest.mark.parametrize("name", RETAINED)
def test_old_partitions_go_without_a_copy(source, target, pipeline, name):
    bounds, values = RETAINED[name]
    source.execute(
        f"CREATE TABLE t (id serial, at {name}, PRIMARY KEY (id, at)) PARTITION BY RANGE (at)"
    )
    for n, (start, end) in enumerate(itertools.pairwise(bounds)):
        source.execute(f"CREATE TABLE t{n} PARTITION OF t FOR VALUES FROM ({start}) TO ({end})")
    held = [text for text in values.split(",") if target.can_hold(name, text)]
    source.execute(f"INSERT INTO t (at) SELECT unnest(%s::{name}[])", held)
    pipeline.sync()
    follow(pipeline, "DROP TABLE t1", "TRUNCATE t2", "DROP TABLE t0")
    assert target.is_log or pipeline.status()["copies"] == 1


def table(name="t", rows="(1, 'a'), (2, 'b')", columns="v varchar(5)"):
    create = f"CREATE TABLE {name} (id int PRIMARY KEY, {columns});"
    return f"{create} INSERT INTO {name} VALUES {rows};"


def log(rows):
    return f"CREATE TABLE t (v text); INSERT INTO t VALUES {rows};"


# For each event: the source before it, the change, and for each option a database that the target
# must then equal; None stands for the source.
STRATEGIES = {
    "create_table": (table(), table("u"), {"ignore": table(), "create": None}),
    "drop_table": (
        table(),
        "DROP TABLE t",
        {"drop": None, "keep": table(), "watch": table(), "ignore": table()},
    ),
    "add_column": (
        table(),
        "ALTER TABLE t ADD c int DEFAULT 7; UPDATE t SET v = 'b' WHERE id = 2",
        {
            "ignore": table(),
            "add": None,
            "add_without_default": table("t", "(1, 'a', NULL), (2, 'b', 7)", "v varchar(5), c int"),
        },
    ),
    "drop_column": (
        table(),
        "ALTER TABLE t DROP v; UPDATE t SET id = 2 WHERE id = 2",
        {"drop": None} | dict.fromkeys(["keep", "ignore"], table(rows="(1, 'a'), (2, NULL)")),
    ),
    "change_type": (
        table(),
        "ALTER TABLE t ALTER v TYPE varchar(9) USING upper(v); INSERT INTO t VALUES (3, 'c')",
        {"ignore": table(rows="(1, 'a'), (2, 'b'), (3, 'c')"), "remap": None},
    ),
    "rename_column": (
        table(),
        "ALTER TABLE t RENAME v TO w; UPDATE t SET w = 'c' WHERE id = 2",
        {"ignore": table(rows="(1, 'a'), (2, 'c')"), "rename": None},
    ),
    "truncate": (
        table(),
        "TRUNCATE t; INSERT INTO t VALUES (2, NULL)",
        {"ignore": table(rows="(1, 'a'), (2, NULL)"), "truncate": None},
    ),
    "rename_table": (
        table(),
        "ALTER TABLE t RENAME TO u; INSERT INTO u VALUES (3, 'c')",
        {"as_drop": None, "ignore": None, "rename": None},
    ),
    "keyless_update": (
        log("('a')"),
        "UPDATE t SET v = 'b'; INSERT INTO t VALUES ('c')",
        {"ignore": log("('a'), ('c')"), "recopy": None},
    ),
}
OPTIONS = [(event, option) for event, (*_, ends) in STRATEGIES.items() for option in ends]


def offers(pipeline):
    (described,) = json.loads(pipeline.command("strategies", "--json").stdout)["targets"].values()
    return described["events"]


def test_every_offered_option_has_a_case(pipeline):
    offered = {(event, o) for event, each in offers(pipeline).items() for o in each["offered"]}
    assert offered - set(OPTIONS) == {(event, "pause") for event in STRATEGIES}


@pytest.mark.parametrize(("event", "option"), OPTIONS)
def test_an_option_after_a_pause(source, target, make_source, make_pipeline, event, option):
    before, change, ends = STRATEGIES[event]
    pipeline = make_pipeline(source, target, {"preset": "follow", event: "pause"})
    follow(pipeline, before)
    source.execute(change)
    pipeline.catch_up(expect=PAUSED)
    assert [pending["event"] for pending in pipeline.status()["pending"]] == [event]

    if option not in offers(pipeline)[event]["offered"]:
        assert pipeline.resume(expect=None, **{event: option}).returncode != OK
        pipeline.catch_up(expect=PAUSED)
        return
    pipeline.resume(**{event: option})
    pipeline.catch_up()
    expected = source
    if ends[option]:
        expected = make_source()
        expected.execute(ends[option])
    assert differences(expected, target) == []


def test_verify_and_resync(source, target, pipeline):
    follow(pipeline, table(), "ALTER TABLE t ADD c int DEFAULT 7; INSERT INTO t VALUES (3, 'c')")
    # Changes the two older rows, and leaves nothing in the WAL to say so.
    source.execute(
        """UPDATE pg_attribute SET attmissingval = array_in('{8}', 'int'::regtype, -1)
           WHERE attrelid = 't'::regclass AND attname = 'c'"""
    )
    pipeline.catch_up()
    assert pipeline.differences()
    if target.verifiable:
        report = json.loads(pipeline.command("verify", "--json", expect=DIFFERENT).stdout)
        assert report["targets"]["main"]["tables"]["public.t"]["different"]["count"] == 2

    pipeline.command("resync", "public.t")
    pipeline.assert_mirrored()
    if target.verifiable:
        pipeline.command("verify")


def test_a_thorough_check_passes_and_leaves_nothing(source, target, pipeline):
    source.execute(table())
    before = target.contents()
    report = json.loads(pipeline.command("check", "--thorough", "--json").stdout)
    findings = report["trials"]["main"]["findings"]
    assert [each for each in findings if each["result"] != "ok"] == []
    assert len(findings) == (0 if target.is_log else 45)
    assert target.contents() == before


def test_a_second_applier_is_kept_out(source, pipeline):
    follow(pipeline, table())
    first = pipeline.start()
    first.wait_until(lambda: pipeline.status()["running"], "the claim")
    assert pipeline.catch_up(expect=FAILED).stderr
    source.execute("INSERT INTO t VALUES (3, 'c')")
    pipeline.wait_until_mirrored(first)
    first.kill()
    follow(pipeline, "DELETE FROM t WHERE id = 1")


FAILPOINTS = {
    name
    for path in ROOT.glob("applier/**/*.c")
    for name in re.findall(r'failpoint\("(.*?)"\)', path.read_text(encoding="utf-8"))
}
IN_A_COPY = ["slot-created", "snapshot-taken", "chunk-read", "table-loaded", "chunk-written"]
IN_A_PAUSE = ["pause", "resume", "hold", "release"]
IN_A_MIGRATION = ["step-done", "batch-written", "before-commit", "after-commit", "before-confirm"]
# Only large tables reach this one, and test_parallel_copy.py has those.
IN_A_PARALLEL_COPY = ["slice-written"]
# The tests in schema/ have these.
IN_THE_SCHEMA = ["index-built", "object-mirrored"]
# test_trial.py, test_tidb_and_sequoiadb.py and test_s3.py have these.
ELSEWHERE = ["trial-part-done", "part-committed", "files-uploaded"]
# And the tests in buffer/ these.
IN_THE_BUFFER = ["buffer-partial", "move-joined", "move-slot-copied", "replay-begun"]
CUTOVER_STEPS = ["prepared", "fenced", "drained", "opening", "opened", "released"]

# The points that only some drivers pass, with the schemes of their URLs.
MYSQL = {"mysql", "mariadb", "tidb", "sequoiadb"}
WAREHOUSES = {"greenplum", "opengauss", "redshift", "sqlserver", "oracle"}
HIVE = {"hive", "inceptor"}
IN_SOME_DRIVERS = {
    "journalled": MYSQL | HIVE | {"redis", "rediss", "redshift", "oracle", "clickhouse"},
    "mid-step": MYSQL | WAREHOUSES | {"clickhouse"},
    "keys-changed": {"redis", "rediss"},
    "kafka-delivered": {"kafka"},
    "files-committed": HIVE,
    "lines-written-ahead": {"clickhouse"},
    "lines-committed": {"clickhouse"},
    "lines-published": {"clickhouse"},
}


def test_every_failure_point_is_tried():
    tried = {*IN_A_COPY, *IN_A_PAUSE, *IN_A_MIGRATION, *IN_A_PARALLEL_COPY, *IN_SOME_DRIVERS}
    tried |= {
        *IN_THE_SCHEMA,
        *ELSEWHERE,
        *IN_THE_BUFFER,
        *(f"cutover-{step}" for step in CUTOVER_STEPS),
    }
    assert tried == FAILPOINTS


def killed_at(pipeline, point):
    """Tries to catch up, and says whether that reached the failure point."""
    process = pipeline.catch_up(expect=None, env={"DRIFTLINE_FAILPOINT": point})
    assert process.returncode in (OK, -signal.SIGKILL), process
    return process.returncode != OK


def test_kills_in_a_copy_and_a_pause(source, target, make_pipeline):
    pipeline = make_pipeline(source, target, {"preset": "follow", "drop_column": "pause"})
    source.execute(table() + table("u"))
    for point in IN_A_COPY:
        assert killed_at(pipeline, point)
    pipeline.sync()

    source.execute("ALTER TABLE t DROP v; INSERT INTO t VALUES (3)")
    assert killed_at(pipeline, "pause")
    pipeline.catch_up(expect=PAUSED)
    pipeline.resume(drop_column="drop")
    assert killed_at(pipeline, "resume")
    pipeline.sync()

    pipeline.config["targets"]["main"]["pause_scope"] = "table"
    source.execute("ALTER TABLE u DROP v; INSERT INTO u VALUES (3); INSERT INTO t VALUES (4)")
    assert killed_at(pipeline, "hold")
    pipeline.catch_up(expect=PAUSED)
    pipeline.resume(drop_column="drop")
    assert killed_at(pipeline, "release")
    pipeline.sync()


WORDS = ["it's", '"', "\\", "\\N", "a\tb\n", "{a,b}", "NULL", "a:%", "é", "É", "x "]
# Many rows have the same word, so that a page of keys ends among them.
AWKWARD_ROWS = r"""
    INSERT INTO t SELECT (%s)[mod(n, 11) + 1], date '1999-12-25' + n / 11,
                         ('\x005c27ff' || to_hex(16 + mod(n, 7)))::bytea, n, 'old'
    FROM generate_series(%s, %s) n"""


@pytest.mark.parametrize(
    ("key", "masked"),
    [("word, day", False), ("raw, day, word", False), ("word, day", True)],
    ids=["text", "binary", "masked"],
)
def test_a_recopy_in_chunks(source, target, make_source, make_pipeline, key, masked):
    def killed_in(step, point, *command):
        env = chunks_of(40) | {"DRIFTLINE_FAILPOINT": point}
        pipeline.command(*command, expect=-signal.SIGKILL, env=env)
        assert pipeline.status()["copy"]["step"] == step
        (name,) = target.tables()
        return len(target.stored_rows(name, [target.column_name("n")]))

    # A log cannot keep a column through a copy.
    strategy = {"preset": "follow", "drop_column": "drop" if target.is_log else "keep"}
    pipeline = make_pipeline(source, target, strategy)
    if masked:
        pipeline.config["tables"][0]["columns"] = {"word": {"mask": "hash", "key": "k"}}
    expected = make_source()
    for database in (source, expected):
        database.execute(
            f"""CREATE TABLE t (word text, day date, raw bytea, n int, v text,
                                kept text DEFAULT 'kept', PRIMARY KEY ({key}))"""
        )
        database.execute(AWKWARD_ROWS, WORDS, 1, 600)
        database.execute("ALTER TABLE t ALTER kept DROP DEFAULT")
    pipeline.catch_up()
    source.execute("ALTER TABLE t DROP kept")
    pipeline.catch_up()

    source.drop_slots()
    for database in (source, expected):
        database.execute("DELETE FROM t WHERE n % 4 = 0; UPDATE t SET v = 'new' WHERE n % 3 = 0")
        database.execute(AWKWARD_ROWS, WORDS, 601, 900)
    if target.is_log:
        assert killed_in("loading", "chunk-written:5", "resync", "--all") == 5 * 40
        expected.execute("ALTER TABLE t DROP kept")
    else:
        assert 450 < killed_in("pruning", "batch-written:2", "resync", "--all") < 600
        assert 450 <= killed_in("loading", "batch-written:17", "run") < 750
    pipeline.catch_up(env=chunks_of(40))

    if masked:
        for (word,) in expected.query("SELECT DISTINCT word FROM t"):
            digest = hmac.new(b"k", word.encode(), "sha256").hexdigest()
            expected.execute("UPDATE t SET word = %s WHERE word = %s", digest, word)
    assert differences(expected, target) == []


# It can be run any number of times, and none of it may be done twice or left out.
MIGRATION = """
    INSERT INTO log VALUES ('before');
    ALTER TABLE t DROP a; ALTER TABLE t RENAME b TO a;
    ALTER TABLE t ADD b text DEFAULT 'round {n}';
    UPDATE t SET id = id + 10 WHERE m = 'm{n}';
    ALTER TYPE mood RENAME VALUE 'm{n}' TO 'm{next}';
    ALTER TABLE u{n} RENAME TO u{next};
    INSERT INTO log VALUES ('after')"""


# The rows that are there get another value than the default, so this takes two statements.
TWO_STATEMENTS = "; ALTER TABLE t ADD d{n} date DEFAULT current_date"


def points_of(engine):
    scheme = engines.scheme_of(engine)
    return IN_A_MIGRATION + [point for point, where in IN_SOME_DRIVERS.items() if scheme in where]


@pytest.mark.parametrize(
    ("engine", "point"), [(name, point) for name in engines.selected() for point in points_of(name)]
)
def test_a_kill_at_every_occurrence(source, pipeline, point):
    follow(
        pipeline,
        f"""CREATE TYPE mood AS ENUM ('m1', 'other');
            CREATE TABLE t (id int PRIMARY KEY, m mood, a text, b text);
            INSERT INTO t VALUES (1, 'm1', 'a', 'b'), (2, 'other', 'c', NULL);
            CREATE TABLE log (line text); {table("u1")}""",
    )
    migration = MIGRATION + (TWO_STATEMENTS if point == "mid-step" else "")
    for n in range(1, 200):
        source.execute(migration.format(n=n, next=n + 1))
        if not killed_at(pipeline, f"{point}:{n}"):
            break
        pipeline.sync()
    else:
        pytest.fail("the failure point keeps coming")
    pipeline.assert_mirrored()
    assert n > 1, "the migration never reaches this point"
