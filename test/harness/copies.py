"""Holds a copy up at a PostgreSQL target, or slows it down at any."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from harness.pipeline import Pipeline
from harness.process import Process
from harness.targets import PostgresTarget


@contextmanager
def copy_held_at(pipeline: Pipeline, target: PostgresTarget, table: str) -> Iterator[Process]:
    """A resync, which for the length of the block is stuck on its first write to the table."""
    target.query(f"""CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql
                         AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
                     CREATE TRIGGER hold BEFORE INSERT ON {table} EXECUTE FUNCTION hold();
                     ALTER TABLE {table} ENABLE ALWAYS TRIGGER hold""")
    with target.database.session() as holder:
        holder.execute("SELECT pg_advisory_lock(1)")
        resync = pipeline.start("resync")
        resync.wait_until(lambda: pipeline.status()["state"] == "waiting", "the copy")
        yield resync
    resync.wait()


def chunks_of(rows: int) -> dict[str, str]:
    """The environment of a command whose chunks have at most that many rows."""
    return {"DRIFTLINE_CHUNK_ROWS": str(rows)}


def kill_after(chunks: int, rows: int) -> dict[str, str]:
    """The same, for one that is killed once it has written that many."""
    return {**chunks_of(rows), "DRIFTLINE_FAILPOINT": f"chunk-written:{chunks}"}


def progress(pipeline: Pipeline, table: str) -> dict[str, Any]:
    """What `status` says of the table's copy; empty unless one has begun."""
    copies = [
        each.get("copy", {}) for each in pipeline.status()["tables"] if each["table"] == table
    ]
    return copies[0] if copies else {}


def start_slow_copy(pipeline: Pipeline, table: str, rate: int) -> Process:
    """A `run` with that copy_rate, which has loaded some of the table's rows.

    The whole copy should take a minute or more at that rate, or it may end unseen.
    """
    pipeline.config["targets"]["main"]["copy_rate"] = rate
    run = pipeline.start()
    run.wait_until(lambda: progress(pipeline, table).get("rows"), "the copy to begin")
    return run


def hasten_copy(pipeline: Pipeline, run: Process) -> None:
    """Has a slow copy's `run` reload its configuration without the copy_rate."""
    del pipeline.config["targets"]["main"]["copy_rate"]
    pipeline.status()  # any command writes the file
    run.send(signal.SIGHUP)
