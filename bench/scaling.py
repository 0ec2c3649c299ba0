"""Costs that could grow faster than the job: each is timed at two sizes."""

import time
from collections.abc import Callable, Mapping

from bench.loads import Load
from bench.postgres import driftline
from bench.rig import Contender, Rig, Track, catch_up, open_track, race, run_rounds
from bench.samples import Sample, report, spread
from bench.stores import redis_url, sqlite_url, verified
from bench.stream import plugin
from harness.mysql import MariadbServer


def _compare(rig: Rig, title: str, loads: Mapping[str, Load], contender: Contender) -> None:
    samples = {name: run_rounds(rig, load, {"": contender})[""] for name, load in loads.items()}
    report(title, samples, None)


def _keyless(rows: int, backlog: str) -> Load:
    schema = f"""CREATE TABLE t AS SELECT n AS id, 0 AS v, md5(n::text) AS s
                 FROM generate_series(1, {rows}) n"""
    return Load("keyless", schema, backlog, 0)


def keyless(rig: Rig) -> None:
    rows = int(1e5 * rig.scale)
    backlog = "ALTER TABLE t REPLICA IDENTITY FULL; UPDATE t SET v = 1 WHERE id % 100 = 0;"
    loads = {f"{n:,} rows": _keyless(n, backlog) for n in (rows, 10 * rows)}
    with MariadbServer(rig.installation) as mariadb:
        contenders = {
            "PostgreSQL": driftline(),
            "SQLite": verified(sqlite_url),
            "MariaDB": verified(lambda track: track.cleanup.enter_context(mariadb.target()).url),
        }
        for name, contender in contenders.items():
            _compare(rig, f"a hundredth of a table with no key, into {name}", loads, contender)


def recopy(rig: Rig) -> None:
    """A table with no identity is copied again for its updates."""
    written: list[float] = []

    def prepare(track: Track) -> Callable[[], Sample]:
        run = driftline()(track)

        def run_and_count() -> Sample:
            target = rig.destination.admin
            before = target.value("SELECT pg_current_wal_lsn()")
            sample = run()
            written.append(target.value("SELECT (pg_current_wal_lsn() - %s)::int8", before) / 1e6)
            return sample

        return run_and_count

    # A publication would refuse the updates.
    backlog = "DROP PUBLICATION everything; UPDATE t SET v = 1 WHERE id % 10000 = 0;"
    load = _keyless(int(1e6 * rig.scale), backlog)
    race(rig, "a copy after a ten-thousandth of the rows has changed", load, {"driftline": prepare})
    print(f"  {'WAL at the target':<24}{spread(written, ' MB')}")


def wide(rig: Rig) -> None:
    backlog = "".join(f"ALTER TABLE t ADD added{n} int;" for n in range(100))
    loads = {
        f"{width:,} columns": Load(
            "wide",
            f"CREATE TABLE t (id int PRIMARY KEY{''.join(f', c{n} int' for n in range(width))})",
            backlog,
            0,
        )
        for width in (10, 1000)
    }
    _compare(rig, "100 added columns", loads, driftline())


def _creations(count: int, name: str) -> str:
    return "".join(
        f"""CREATE SCHEMA s{n}; CREATE TABLE s{n}.{name.format(n)} (id int PRIMARY KEY);
            INSERT INTO s{n}.{name.format(n)} VALUES (1);"""
        for n in range(count)
    )


def tables(rig: Rig) -> None:
    count = int(200 * rig.scale)
    loads = {
        f"{n:,} tables": Load("tables", "", _creations(n, "t{}"), 0) for n in (count, 10 * count)
    }
    contenders = {"SQLite": verified(sqlite_url), "Redis": verified(redis_url)}
    for name, contender in contenders.items():
        _compare(rig, f"new tables, into {name}", loads, contender)

    backlog = "".join(f"ALTER TABLE s{n}.t{n} ADD v int;" for n in range(count))
    loads = {
        f"{n:,} tables": Load("tables", _creations(n, "t{}"), backlog, 0)
        for n in (count, 10 * count)
    }
    _compare(rig, f"a column added to {count} of them, in SQLite", loads, contenders["SQLite"])


def namesakes(rig: Rig) -> None:
    def copy(track: Track) -> Callable[[], Sample]:
        def run() -> Sample:
            pipeline = track.pipeline(track.database().url)
            sample = catch_up(pipeline)
            pipeline.command("verify")
            return sample

        return run

    count = int(500 * rig.scale)
    names = {"distinct names": "t{}", "one name": "orders"}
    loads = {key: Load(key, "", _creations(count, name), 0) for key, name in names.items()}
    _compare(rig, f"the first copy of {count} tables, a schema each", loads, copy)


def partitions(rig: Rig) -> None:
    schema = "CREATE TABLE t (id int PRIMARY KEY) PARTITION BY LIST (id)"
    samples: dict[str, list[Sample]] = {}
    statements: dict[str, list[Sample]] = {}
    for count in [int(n * rig.scale) for n in (100, 500)] * rig.runs:
        with open_track(rig, Load("partitions", schema, "", 0)) as track:
            source = {"url": track.source.url, "read_mode": "pgoutput"}
            pipeline = track.pipeline(track.database().url)
            pipeline.config["source"] = source
            pipeline.catch_up()
            start = time.perf_counter()
            track.source.script(
                "".join(
                    f"CREATE TABLE p{n} PARTITION OF t FOR VALUES IN ({n});" for n in range(count)
                )
            )
            name = f"{count} partitions"
            statements.setdefault(name, []).append(Sample(time.perf_counter() - start))
            track.source.execute("INSERT INTO t SELECT generate_series(0, %s)", count - 1)
            samples.setdefault(name, []).append(catch_up(pipeline))
            pipeline.command("verify")
    report("new partitions under pgoutput: the application's statements", statements, None)
    report("new partitions under pgoutput: catching up", samples, None)


def migration(rig: Rig) -> None:
    """Each step is followed by a row."""
    count = int(1000 * rig.scale)
    steps = {
        "new tables, each altered": """CREATE TABLE t{n} (id int PRIMARY KEY);
            ALTER TABLE t{n} ADD v text; INSERT INTO t{n} VALUES (1);""",
        "new partitions": """CREATE TABLE t{n} PARTITION OF p FOR VALUES IN ({n});
            INSERT INTO p VALUES ({n});""",
        "changes to one column": """ALTER TABLE t ALTER id SET DEFAULT {n};
            INSERT INTO t VALUES (1);""",
    }
    schema = "CREATE TABLE t (id int); CREATE TABLE p (id int) PARTITION BY LIST (id)"
    contenders = {
        "driftline": plugin("driftline", [b'{"op":"insert"']),
        "test_decoding": plugin("test_decoding", [b": INSERT:"]),
    }
    for what, step in steps.items():
        backlog = f"BEGIN; {''.join(step.format(n=n) for n in range(count))} COMMIT;"
        load = Load(f"{count:,} {what}", schema, backlog, count)
        race(rig, "decoding one transaction", load, contenders)
