"""A backlog as ready-made batches, for a target that is timed without driftline."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

from harness.database import Database

BATCH_CHANGES = 50_000


def create_slot(source: Database) -> None:
    source.execute(
        """SELECT pg_create_logical_replication_slot('batches', 'driftline')
           WHERE NOT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = 'batches')"""
    )


def batches_of(source: Database) -> Iterator[list[dict[str, Any]]]:
    """The inserts and updates since `create_slot`."""
    end = source.value("SELECT pg_current_wal_lsn()")
    arguments = ["--start", "--slot=batches", f"--endpos={end}", "--file=-"]
    records = map(json.loads, source.client("pg_recvlogical", *arguments).splitlines())
    changes = (record for record in records if "new" in record)
    return iter(lambda: list(itertools.islice(changes, BATCH_CHANGES)), [])
