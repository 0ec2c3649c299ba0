"""Every driver survives a kill at each failure point."""

import hmac
import re
import signal

import pytest

from harness import engines
from harness.build import ROOT
from harness.compare import differences
from harness.conformance import follow, table
from harness.copies import chunks_of
from harness.pipeline import OK, PAUSED

pytestmark = pytest.mark.every_engine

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
