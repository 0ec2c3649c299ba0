"""Holds a copy up at a PostgreSQL target."""

from collections.abc import Iterator
from contextlib import contextmanager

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
