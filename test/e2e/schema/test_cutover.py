"""`driftline cutover` moves an application, loses no write, and can be undone."""

import itertools
import signal
import threading
from contextlib import contextmanager

import psycopg2
import pytest
from psycopg2.errors import ReadOnlySqlTransaction

from harness.compare import differences
from harness.pipeline import FAILED, PAUSED
from harness.process import Process
from harness.schemas import assert_same_schema, dump
from harness.targets import PostgresTarget
from harness.waiting import wait_until

SHOP = """
CREATE TABLE customers (id serial PRIMARY KEY, email text UNIQUE);
CREATE TABLE orders (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
                     customer int REFERENCES customers, total int CHECK (total > 0));
CREATE SEQUENCE unused START 7;
CREATE MATERIALIZED VIEW counted AS SELECT count(*) FROM customers;
INSERT INTO customers (email) VALUES ('a@b'); INSERT INTO orders VALUES (DEFAULT, 1, 5);
GRANT ALL ON ALL TABLES IN SCHEMA public TO app;
GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO app"""
ORDER = "INSERT INTO orders (customer, total) VALUES (1, 1) RETURNING id"
BEFORE_OPENING = ["prepared", "fenced", "drained", "opening"]


@pytest.fixture
def shop(source, mirror):
    source.execute(SHOP)
    mirror.catch_up()
    return mirror


@pytest.fixture
def make_two_way(source, source_cluster, make_database, make_mirror):
    """The target is on a server that can be a source too."""

    def make(read_mode=None):
        source.execute(SHOP)
        target = PostgresTarget(make_database(source_cluster))
        pipeline = make_mirror(source, target=target, read_mode=read_mode)
        pipeline.catch_up()
        return pipeline

    return make


def back(pipeline, command, *arguments):
    return Process([pipeline.program, command, "-c", "back.yaml", *arguments], pipeline.path.parent)


def kill_at(pipeline, point, *arguments):
    harm = {"DRIFTLINE_FAILPOINT": f"cutover-{point}"}
    pipeline.command("cutover", "--yes", *arguments, expect=-signal.SIGKILL, env=harm)


def takes_writes(database):
    try:
        database.as_role("app").execute(ORDER)
    except ReadOnlySqlTransaction:
        return False
    return True


def slots(database):
    return database.query("SELECT FROM pg_replication_slots WHERE database = current_database()")


@contextmanager
def application(database):
    """Writes on one open session until it is refused. Gives the IDs that were acknowledged."""
    acknowledged, ended = [], threading.Event()

    def write():
        with database.as_role("app").session() as session:
            try:
                while not ended.wait(0.005):
                    session.execute(ORDER)
                    acknowledged.append(session.fetchone()[0])
            except (ReadOnlySqlTransaction, psycopg2.OperationalError):
                return

    writers = [threading.Thread(target=write) for _ in range(2)]
    for writer in writers:
        writer.start()
    try:
        wait_until(lambda: acknowledged, "the first write")
        yield acknowledged
    finally:
        ended.set()
        for writer in writers:
            writer.join()


def order_ids(database):
    return set(itertools.chain(*database.query("SELECT id FROM orders")))


def test_the_application_moves(source, shop):
    source.execute(f"ALTER DATABASE {source.name} SET work_mem = '5MB'")
    source.execute("INSERT INTO customers (email) VALUES ('c@d')")
    assert "Writes were stopped for" in shop.command("cutover", "--yes").stdout
    app = shop.copy.as_role("app")
    assert (app.value(ORDER), app.value("SELECT nextval('unused')")) == (2, 7)
    assert (app.value("TABLE counted"), app.value("SHOW work_mem")) == (2, "5MB")
    with pytest.raises(psycopg2.errors.ForeignKeyViolation):
        app.execute("DELETE FROM customers")
    assert_same_schema(source, shop.copy)
    assert (slots(source), shop.status()["state"]) == ([], "moved")

    # Nothing may overwrite what the application has written since.
    for command in (["run"], ["resync", "--all"]):
        assert "has been moved" in shop.command(*command, expect=FAILED).stderr
    assert "is done" in shop.command("cutover", "--abort", expect=FAILED).stderr
    shop.command("drop", "--yes")
    assert order_ids(shop.copy) == {1, 2}


@pytest.mark.parametrize(
    "write",
    [
        ORDER,
        f"SET default_transaction_read_only = off; {ORDER}",
        "TRUNCATE orders",
        "COPY orders FROM PROGRAM 'true'",
        "CREATE TABLE more (id int)",
        "ALTER TABLE orders DISABLE TRIGGER ALL",
    ],
)
def test_an_open_session_cannot_write(source, shop, write):
    with source.session() as session:
        session.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        shop.command("cutover", "--yes")
        with pytest.raises(ReadOnlySqlTransaction):
            session.execute(write)
    assert order_ids(source) == {1}


@pytest.mark.parametrize("read_mode", ["driftline", "pgoutput"])
@pytest.mark.parametrize("is_running", [False, True], ids=["alone", "beside run"])
def test_no_acknowledged_write_is_lost(source, make_mirror, is_running, read_mode):
    source.execute(SHOP)
    mirror = make_mirror(source, read_mode=read_mode)
    mirror.catch_up()
    run = mirror.start() if is_running else None
    if run:
        mirror.wait_until_streaming(run)
    with application(source) as acknowledged, source.session() as migrator:
        # The fence waits for this transaction, and so cannot refuse the migration.
        migrator.execute(f"BEGIN; {ORDER}")
        cutover = mirror.start("cutover", "--yes")
        migrator.execute(
            "ALTER TABLE orders ADD n serial UNIQUE; GRANT ALL ON orders_n_seq TO app; COMMIT"
        )
        cutover.wait()
    assert order_ids(mirror.copy) == order_ids(source) >= set(acknowledged)
    assert_same_schema(source, mirror.copy)
    assert mirror.copy.value(ORDER) > max(acknowledged)
    if run:
        run.wait()


def test_a_transaction_that_stays_open_is_ended(source, shop):
    kill_at(shop, "fenced")
    with source.session() as session:
        source.execute("SELECT setval('driftline_fence.state', 0)")
        session.execute(f"BEGIN; {ORDER}")
        source.execute("SELECT setval('driftline_fence.state', 1)")
        assert "ended 1 session" in shop.command("cutover", "--yes").stderr
        with pytest.raises(psycopg2.OperationalError):
            session.execute("COMMIT")
    assert order_ids(source) == order_ids(shop.copy) == {1}


def test_a_transaction_that_was_open_before_is_waited_for(source, shop):
    with source.session() as session:
        session.execute(f"BEGIN; {ORDER}")
        cutover = shop.start("cutover", "--yes")
        cutover.wait_until(lambda: "comparing" in cutover.stderr, "the cut-over to begin")
        assert takes_writes(source)
        session.execute("COMMIT")
    cutover.wait()
    assert order_ids(shop.copy) == {1, 2, 3}


def test_a_dry_run_and_no_answer_change_nothing(source, shop):
    before = dump(source)
    assert "stop the source's writes" in shop.command("cutover", "--dry-run").stdout
    assert "--yes" in shop.command("cutover", expect=None).stderr
    assert "driftline_fence" not in before + dump(source)
    assert takes_writes(source)


def test_a_dry_run_lists_every_obstacle(source, make_mirror):
    source.execute(f"{SHOP}; CREATE TABLE notes (id int PRIMARY KEY, a int, b int, c int)")
    source.execute("CREATE TABLE skipped (id int); SELECT lo_create(0)")
    mirror = make_mirror(source, strategy={"preset": "safe", "drop_column": "keep"})
    (mirror.path.parent / "same.lua").write_text("function transform(row) return row end")
    mirror.config["targets"]["main"]["pause_scope"] = "table"
    mirror.config["tables"] = [
        {"match": r"public\.customers", "columns": {"email": {"mask": "constant", "value": "-"}}},
        {"match": r"public\.notes", "transform": {"script": "same.lua"}},
        {"match": r"public\.orders"},
    ]
    mirror.catch_up()
    source.script("ALTER TABLE notes DROP c; TRUNCATE orders")
    mirror.catch_up(expect=PAUSED)
    printed = mirror.command("cutover", "--dry-run", expect=FAILED).stdout
    for words in [
        'column "email" of "public.customers"',
        '"public.notes" has a transform',
        'has preserved data: the kept column "c"',
        '"public.orders" is held',
        '"public.skipped" is not replicated',
        "large objects",
    ]:
        assert words in printed
    mirror.command("cutover", "--yes", expect=FAILED)
    assert "driftline_fence" not in dump(source)


@pytest.mark.parametrize("engine", ["postgres", "sqlite"])
def test_a_target_without_the_whole_schema_is_refused(pipeline):
    assert "schema: full" in pipeline.command("cutover", "--yes", expect=FAILED).stdout


def test_rows_that_differ_are_refused(source, shop):
    shop.copy.execute("UPDATE orders SET total = 6")
    assert '"public.orders" is not as' in shop.command("cutover", "--yes", expect=FAILED).stderr
    assert takes_writes(source)


def test_a_failure_behind_the_fence_undoes_it(source, shop):
    kill_at(shop, "fenced")
    shop.copy.execute("DROP MATERIALIZED VIEW counted; CREATE TABLE counted ()")
    shop.command("cutover", "--yes", expect=FAILED)
    assert takes_writes(source)
    assert "driftline_fence" not in dump(source)


@pytest.mark.parametrize("point", [*BEFORE_OPENING, "opened", "released"])
def test_a_killed_cutover_is_finished(source, make_two_way, point):
    shop = make_two_way()
    with application(source) as acknowledged:
        kill_at(shop, point, "--reverse", "back.yaml")
        shop.command("cutover", "--yes")
    assert order_ids(shop.copy) >= set(acknowledged)
    assert (takes_writes(source), takes_writes(shop.copy)) == (False, True)
    back(shop, "run", "--until-caught-up").wait()
    assert order_ids(source) == order_ids(shop.copy)


@pytest.mark.parametrize("point", BEFORE_OPENING)
def test_a_killed_cutover_is_aborted(source, make_two_way, point):
    shop = make_two_way()
    kill_at(shop, point, "--reverse", "back.yaml")
    assert takes_writes(source) == (point == "prepared")
    back(shop, "run", "--until-caught-up").wait(FAILED)
    shop.command("cutover", "--abort")
    assert takes_writes(source)
    assert ("driftline_fence" in dump(source), slots(shop.copy)) == (False, [])
    shop.sync_all()


@pytest.mark.parametrize("read_mode", ["driftline", "pgoutput"])
def test_there_and_back_with_no_copy(source, make_two_way, read_mode):
    shop = make_two_way(read_mode)
    shop.command("cutover", "--yes", "--reverse", "back.yaml")
    assert (shop.path.parent / "back.yaml").stat().st_mode & 0o077 == 0
    with back(shop, "run") as run, application(shop.copy) as acknowledged:
        shop.copy.execute("ALTER TABLE orders ADD note text DEFAULT 'n' CHECK (note <> '')")
        run.wait_until(lambda: len(order_ids(source)) > 5, "rows to come back")
        assert not takes_writes(source)
        back(shop, "cutover", "--yes").wait()
        assert "copying" not in run.wait().stderr
    assert order_ids(source) >= set(acknowledged)
    assert differences(shop.copy, PostgresTarget(source)) == []
    assert_same_schema(shop.copy, source)
    assert (takes_writes(source), takes_writes(shop.copy)) == (True, False)
    assert "driftline_fence" not in dump(source)


def test_the_way_back_needs_logical_decoding(shop):
    printed = shop.command("cutover", "--dry-run", "--reverse", "back.yaml", expect=FAILED).stdout
    assert "wal_level" in printed
    assert not (shop.path.parent / "back.yaml").exists()
