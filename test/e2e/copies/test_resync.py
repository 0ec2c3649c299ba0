"""`driftline resync` copies tables again. test_continuity.py has `--all` after a break."""

import signal

import pytest

from harness.pipeline import DIFFERENT, PAUSED, USAGE

SHOP = """CREATE TYPE size AS ENUM ('small');
          CREATE TABLE cups (id int PRIMARY KEY, s size NOT NULL, price int);
          CREATE TABLE sales (amount int);
          INSERT INTO cups SELECT n, 'small', n FROM generate_series(1, 3) n;
          INSERT INTO sales VALUES (5)"""


@pytest.fixture
def shop(source, pipeline):
    source.execute(SHOP)
    pipeline.sync()
    return pipeline


def test_only_the_named_table_is_copied(target, shop):
    target.query("UPDATE cups SET id = 9, price = 0 WHERE id = 1")
    target.query("DELETE FROM sales")
    shop.command("resync", "public.cups")
    assert [line.split(":")[0] for line in shop.differences()] == ["target main, table sales"]
    assert 'mean "public.sales"' in shop.command("resync", "sales", expect=USAGE).stderr
    shop.command("resync")
    shop.assert_mirrored()


def test_the_running_applier_copies_while_writes_go_on(source, target, shop):
    target.query("DELETE FROM sales")
    with shop.start() as run:
        run.wait_until(lambda: shop.status()["running"], "the applier")
        resync = shop.start("resync", "public.sales")
        while resync.returncode is None:
            source.execute("INSERT INTO sales VALUES (1); UPDATE cups SET price = price + 1")
        resync.wait()
        assert (5,) in target.rows("sales")
        shop.wait_until_mirrored(run)
    assert "copied public.sales" in run.stderr
    assert shop.status()["copies"] == 3


@pytest.mark.parametrize("point", ["chunk-read", "batch-written"])
def test_a_killed_resync_leaves_the_old_rows_and_its_request(source, target, shop, point):
    target.query("INSERT INTO sales VALUES (0)")
    fuse = {"DRIFTLINE_FAILPOINT": point}
    shop.command("resync", "public.sales", expect=-signal.SIGKILL, env=fuse)
    assert target.rows("sales") == [(0,), (5,)]
    assert shop.status()["awaiting_copy"] == ["public.sales"]
    source.execute("INSERT INTO sales VALUES (6)")
    shop.sync()


@pytest.mark.parametrize("damage", ["DROP TABLE cups", "ALTER TABLE cups DROP COLUMN s"])
def test_what_was_dropped_at_the_target_is_put_back(source, target, shop, damage):
    target.query(damage)
    if target.engine == "postgres":
        target.query("DROP TYPE size")
    assert "is missing" in shop.command("verify", expect=DIFFERENT).stdout
    shop.command("resync", "public.cups")
    source.execute("UPDATE cups SET price = 0")
    shop.sync()
    shop.command("verify")


def test_it_ends_a_pause_for_a_missing_row(source, target, shop):
    target.query("DELETE FROM cups WHERE id = 2")
    source.execute("UPDATE cups SET price = 0; INSERT INTO sales VALUES (6)")
    shop.catch_up(expect=PAUSED)
    shop.command("resync", "public.cups")
    shop.assert_mirrored()


def test_it_does_not_pass_a_pause_that_needs_a_decision(source, target, make_pipeline):
    source.execute(SHOP)
    pipeline = make_pipeline(source, target, "safe")
    pipeline.sync()
    source.execute("ALTER TABLE cups DROP s; DELETE FROM cups WHERE id > 1")
    pipeline.command("resync", "public.cups", expect=PAUSED)
    pipeline.resume(drop_column="keep")
    pipeline.catch_up()
    assert target.rows("cups") == [(1, "small", 1)]


def test_an_ignored_table_has_to_be_named(source, target, make_pipeline):
    pipeline = make_pipeline(source, target, {"preset": "follow", "create_table": "ignore"})
    pipeline.catch_up()
    source.execute(SHOP)
    pipeline.catch_up()
    pipeline.command("resync", "--all")
    assert target.tables() == {}

    pipeline.command("resync", "public.sales")
    source.execute("INSERT INTO sales VALUES (6)")
    pipeline.catch_up()
    assert list(target.tables()) == ["sales"]
    assert target.rows("sales") == [(5,), (6,)]


def test_preserved_rows_are_not_discarded_unasked(source, target, make_pipeline):
    source.execute(SHOP)
    pipeline = make_pipeline(source, target, {"preset": "follow", "truncate": "ignore"})
    pipeline.sync()
    source.execute("TRUNCATE cups; INSERT INTO cups VALUES (1, 'small', 0)")
    pipeline.command("resync", "public.cups", expect=PAUSED)
    pipeline.resume(preserved_data="keep")
    pipeline.catch_up()
    assert target.query("SELECT id, price FROM cups ORDER BY id") == [(1, 0), (2, 2), (3, 3)]
