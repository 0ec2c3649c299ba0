"""Rows that a target loses at an awkward moment are a loud stop, and resync brings them back."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from harness.pipeline import FAILED
from harness.proxy import Proxy

TABLES = "CREATE TABLE t (id int PRIMARY KEY, v text); CREATE TABLE u (id int PRIMARY KEY)"


@pytest.mark.parametrize("engine", ["sqlite"])
@pytest.mark.parametrize("then", ["write", "stop"])
def test_a_backup_is_copied_over_the_open_file(source, target, pipeline, then):
    path = target.url.removeprefix("sqlite://")
    source.execute(TABLES)
    pipeline.sync()
    shutil.copy(path, f"{path}.backup")
    source.execute("INSERT INTO t VALUES (1)")
    pipeline.sync()
    run = pipeline.start()
    source.execute("INSERT INTO u VALUES (1)")
    pipeline.wait_until_mirrored(run)

    shutil.copy(f"{path}.backup", path)
    if then == "write":
        source.execute("INSERT INTO u VALUES (2)")
        run.wait(FAILED)
    else:
        run.stop(expect=None)
    assert "overwritten" in pipeline.catch_up(expect=FAILED).stderr
    pipeline.command("resync", "--all")
    pipeline.assert_mirrored()


@pytest.mark.parametrize("engine", ["sqlite"])
def test_the_checkpoints_of_others_are_no_overwriting(source, target, pipeline):
    source.execute(TABLES)
    run = pipeline.start()
    for number, mode in enumerate(["PASSIVE", "PASSIVE", "RESTART", "TRUNCATE", "FULL"]):
        source.execute(f"INSERT INTO u VALUES ({number})")
        pipeline.wait_until_mirrored(run)
        with closing(sqlite3.connect(target.url.removeprefix("sqlite://"))) as other:
            other.execute(f"PRAGMA wal_checkpoint({mode})")
    run.stop()
    pipeline.sync()


@pytest.mark.parametrize("engine", ["redis"])
@pytest.mark.parametrize("is_partial", [True, False])
def test_the_reply_to_a_transaction_is_lost(source, target, pipeline, cleanup, is_partial):
    proxy = cleanup.enter_context(Proxy(target.url.replace("//", "//nobody@")))
    pipeline.config["targets"]["main"]["url"] = proxy.url.replace("nobody@", "")
    source.execute(TABLES)
    pipeline.sync()

    def interfere():
        if is_partial:
            target.client.set("t:1", "cached")

        # Only the reply to EXEC has two integers in a row, or an error.
        proxy.before(b"-WRONGTYPE" if is_partial else b"\r\n:0\r\n:", proxy.cut)

    proxy.before(b"the row", interfere)
    source.execute("INSERT INTO t VALUES (1, 'the row')")
    if is_partial:
        assert "only a part" in pipeline.catch_up(expect=FAILED).stderr
        target.client.delete("t:1")
        pipeline.command("resync", "--all")
    pipeline.sync()
    assert proxy.cuts == 1
