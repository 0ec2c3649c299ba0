"""`driftline apply`, on what pg_recvlogical prints."""

import json
import subprocess

import pytest

from harness.pipeline import FAILED, OK, PAUSED, USAGE
from harness.stream import Stream

LAMPS = "CREATE TABLE lamps (id int PRIMARY KEY, v text); INSERT INTO lamps VALUES (1, 'a')"
ON_SQLITE = pytest.mark.parametrize("engine", ["sqlite"])


def apply(pipeline, text, *words, expect=OK):
    data = text if isinstance(text, bytes) else text.encode()
    (pipeline.path.parent / "in.jsonl").write_bytes(data)
    return pipeline.command("apply", "in.jsonl", *words, expect=expect).stderr


@pytest.mark.every_engine
def test_a_migration_and_its_replay(source, stream, pipeline):
    source.script(r"""
        CREATE TABLE t (id int8 PRIMARY KEY, n numeric(40,20), f float8, b bool, s text, big text);
        INSERT INTO t VALUES (9223372036854775807, 0.12345678901234567891, 1e-300, true,
                              E'"\\\n\t é 😀', (SELECT string_agg(md5(i::text), '')
                                                FROM generate_series(1, 500) i)),
                             (2, NULL, 0.1, false, '', 'null');
        CREATE TABLE log (line text); ALTER TABLE log REPLICA IDENTITY FULL;
        INSERT INTO log VALUES ('a'), ('a'), (NULL)""")
    first = stream.receive()
    source.script("""
        UPDATE t SET id = 3 WHERE id = 2; DELETE FROM log WHERE line IS NULL;
        ALTER TABLE t ALTER b TYPE int USING b::int + 5, ADD r int DEFAULT 7;
        ALTER TABLE t RENAME s TO words; CREATE INDEX ON t (f)""")
    second = stream.receive()
    apply(pipeline, first)
    assert "applied 5 transactions, and skipped 5" in apply(pipeline, first + second)
    pipeline.assert_mirrored()
    assert "applied 0 transactions" in apply(pipeline, second + first)
    pipeline.assert_mirrored()


@ON_SQLITE
def test_a_bad_line_is_named_and_its_transaction_left_out(source, stream, pipeline, target):
    source.execute(LAMPS)
    good = stream.receive()
    source.execute("INSERT INTO lamps VALUES (2, 'b'); INSERT INTO lamps VALUES (3, 'c')")
    source.execute("INSERT INTO lamps VALUES (4, 'd')")
    lines = (good + stream.receive()).splitlines(keepends=True)
    at = next(i for i, line in enumerate(lines) if '"id":3' in line)
    head, row, tail = "".join(lines[:at]), lines[at], "".join(lines[at + 1 :])
    pipeline.config["source"]["url"] = "postgresql://127.0.0.1:1/none"

    spoiled = [
        row[:40] + "\n",
        "[]\n",
        row.rstrip() + row,
        row.replace("insert", "upsert"),
        row.replace(',"v":"c"', ""),
        row.replace('"v"', '"w"'),
        row.replace('"c"', '"c","v":"d"'),
        row.replace('"c"', "{}"),
        row.replace('"c"', r'"\ud800"'),
        row.replace('"c"', r'"\u0000"'),
        row.replace('"id":3', '"id":03'),
        row.replace('"new"', '"old"'),
        row.replace('"oid":', '"oid":1'),
        lines[-1],
    ]
    cases = [(head + line + tail, at + 1) for line in spoiled]
    cases += [(head + row[:-5], at + 1), (head + row, at + 1)]
    cases += [(head + row + "".join(lines[at + 2 :]), at + 2)]
    cases += [((head + row + tail).encode().replace(b'"c"', b'"\xff"'), at + 1)]
    for text, number in cases:
        assert f"in.jsonl, line {number}: " in apply(pipeline, text, expect=FAILED), text
        assert target.rows("lamps") == [(1, "a")]
    assert "lacks the transaction" in apply(pipeline, "".join(lines[at + 2 :]), expect=FAILED)
    assert "outside any transaction" in apply(pipeline, row, expect=FAILED)
    pipeline.command("apply", "missing.jsonl", expect=USAGE)

    # As after a lost connection, and then a trip through other tools.
    rewritten = [json.dumps(json.loads(line), sort_keys=True) for line in lines[: at + 1] + lines]
    apply(pipeline, "\ufeff" + "\r\n\r\n".join(rewritten))
    pipeline.assert_mirrored()


@ON_SQLITE
def test_pauses_and_copies(source, make_pipeline, target):
    source.execute(LAMPS)
    stream = Stream(source)
    pipeline = make_pipeline(source, target, {"drop_table": "drop"})
    source.execute("INSERT INTO lamps VALUES (2, 'b')")
    source.execute("INSERT INTO lamps VALUES (3, 'c'); ALTER TABLE lamps DROP v")
    text = stream.receive()
    assert "include-lsns" in apply(pipeline, text.replace('"lsn"', '"x"'), expect=FAILED)

    assert "older than the stream" in apply(pipeline, text, expect=PAUSED)
    pipeline.resume(partial_table="accept")
    errors = apply(pipeline, text, expect=PAUSED)
    assert "--with drop_column=keep" in errors
    assert target.rows("lamps") == [(2, "b")]
    pipeline.resume(drop_column="keep")

    # A pipe would have let go of the paused transaction.
    source.execute("INSERT INTO lamps VALUES (4)")
    later = stream.receive()
    assert "lacks the transaction" in apply(pipeline, later, expect=FAILED)
    apply(pipeline, text)
    apply(pipeline, "".join(line for line in later.splitlines(True) if '"op":"table"' not in line))
    assert target.rows("lamps") == [(2, "b"), (3, "c"), (4, None)]

    source.execute("ALTER TABLE lamps RENAME TO lights")
    text = stream.receive()
    assert "needs a copy" in apply(pipeline, text, expect=PAUSED)
    assert list(target.tables()) == ["lamps"]
    pipeline.config["targets"]["main"]["strategy"] = "follow"
    apply(pipeline, text)
    assert list(target.tables()) == ["lights"]

    assert "resync" in pipeline.catch_up(expect=FAILED).stderr
    pipeline.command("resync", "--all")
    assert [row[0] for row in target.rows("lights")] == [1, 2, 3, 4]


def test_a_live_pipe_after_a_copy(source, stream, make_target, make_pipeline, cleanup):
    source.execute(LAMPS)
    targets = {engine: make_target(engine) for engine in ("postgres", "sqlite")}
    pipeline = make_pipeline(source, targets)
    pipeline.catch_up("--target", "postgres")

    words = source.client_command("pg_recvlogical", f"--slot={stream.slot}", "--start", "-f", "-")
    sender = cleanup.enter_context(subprocess.Popen(words, stdout=subprocess.PIPE))
    cleanup.callback(sender.kill)
    run = pipeline.start("apply", stdin=sender.stdout.fileno())
    pipeline.wait_until_mirrored(run)
    targets["postgres"].query("""SELECT pg_terminate_backend(pid) FROM pg_stat_activity
        WHERE application_name = 'driftline' AND datname = current_database()""")
    source.execute("UPDATE lamps SET v = 'b'; INSERT INTO lamps VALUES (2, 'c')")
    pipeline.wait_until_mirrored(run)
    run.stop()

    pipeline.config["tables"] = [{"match": "public.*"}]
    assert "--until-caught-up" in apply(pipeline, "", "--target", "postgres", expect=FAILED)
