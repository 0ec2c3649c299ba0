"""The work for one table does not grow with the number of other tables in the databases."""

import pytest

from harness.targets import PostgresTarget
from harness.waiting import wait_until

TABLES = 30
BYSTANDERS = """CREATE SCHEMA others;
    DO $$ BEGIN FOR n IN 1..1500 LOOP
        EXECUTE format(
            'CREATE TABLE others.t%s (id serial PRIMARY KEY, v text CHECK (v > ''''))', n);
        IF n % 100 = 0 THEN COMMIT; END IF;
    END LOOP; END $$;
    ANALYZE;"""
MIGRATION = """ALTER TABLE t{n} ADD c int; UPDATE t{n} SET c = 1; ALTER TABLE t{n} RENAME v TO u;
    ALTER TABLE t{n} ALTER c TYPE bigint; ALTER TABLE t{n} DROP c; CREATE INDEX ON t{n} (u);
    TRUNCATE t{n}; CREATE TABLE n{n} (id int PRIMARY KEY); ALTER TABLE n{n} RENAME TO m{n};
    DROP TABLE m{n};"""


def full_reads(database):
    """How many times each of the large catalogs has been read from end to end."""
    others = """SELECT FROM pg_stat_activity
                WHERE datname = current_database() AND pid <> pg_backend_pid()"""
    wait_until(lambda: not database.query(others), "the sessions to report their counts")
    # The server's own DDL reads all of pg_index.
    return dict(
        database.query(
            """SELECT s.relname, seq_tup_read / reltuples FROM pg_stat_sys_tables s
               JOIN pg_class c ON c.oid = relid
               WHERE reltuples >= 1500 AND c.relname <> 'pg_index'"""
        )
    )


@pytest.mark.slow
def test_no_catalog_is_read_whole_for_each_table(make_cluster, make_source, make_pipeline):
    cluster = make_cluster(autovacuum="off")
    source, target = make_source(cluster), cluster.create_database()
    for n in range(TABLES):
        source.execute(f"CREATE TABLE t{n} (id int PRIMARY KEY, v text); INSERT INTO t{n} SELECT 1")
    for database in (source, target):
        database.script(BYSTANDERS)
    pipeline = make_pipeline(source, tables=[{"match": r"public\..*"}])
    pipeline.add_target("main", PostgresTarget(target), schema="indexes")
    before = {"source": full_reads(source), "target": full_reads(target)}

    pipeline.catch_up()
    source.script("".join(MIGRATION.format(n=n) for n in range(TABLES)))
    pipeline.catch_up()
    pipeline.command("verify")

    reads = {
        f"{side}'s {catalog}": round(count - before[side][catalog])
        for side, database in (("source", source), ("target", target))
        for catalog, count in full_reads(database).items()
    }
    assert {"source's pg_class", "target's pg_constraint"} <= reads.keys()
    assert {catalog: count for catalog, count in reads.items() if count >= TABLES} == {}
