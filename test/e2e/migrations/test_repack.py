"""pg_repack changes no row, so it pauses nothing and leaves nothing at the target."""

import subprocess
from urllib.parse import urlsplit

import pytest

from harness.pipeline import PAUSED

pytestmark = [pytest.mark.repack, pytest.mark.parametrize("engine", ["sqlite"])]

MODES = ["driftline", "pgoutput", pytest.param("wal2json", marks=pytest.mark.wal2json), "poll"]
NOTES = """CREATE EXTENSION pg_repack; CREATE TABLE notes (id int PRIMARY KEY, v text);
           INSERT INTO notes VALUES (1, 'a'), (2, 'b')"""


def repack(source):
    url = urlsplit(source.url)
    server = [f"--host={url.hostname}", f"--port={url.port}", f"--username={url.username}"]
    subprocess.run(["pg_repack", *server, "--table=notes", source.name], check=True)


@pytest.mark.parametrize("read_mode", MODES)
def test_a_repack_goes_unnoticed(source, make_pipeline, target, read_mode):
    source.execute(NOTES)
    pipeline = make_pipeline(source, target, "safe")
    pipeline.config["source"]["read_mode"] = read_mode
    pipeline.sync()
    source.execute("ALTER TABLE notes ADD n int DEFAULT 7; DELETE FROM notes WHERE id = 2")
    repack(source)
    source.execute("UPDATE notes SET v = 'c'; INSERT INTO notes VALUES (3, 'd')")
    pipeline.sync()
    source.execute("ALTER TABLE notes ADD w text; UPDATE notes SET w = v")
    pipeline.sync()


@pytest.mark.slow
def test_the_release_leaves_no_scratch_table(released, make_source, make_pipeline, target):
    source = make_source(released.cluster)
    source.execute(NOTES)
    pipeline = make_pipeline(source, target, "safe")
    pipeline.program = released.program
    pipeline.sync()
    repack(source)
    pipeline.catch_up(expect=PAUSED)
    assert len(target.tables()) > 1

    released.upgrade(pipeline)
    pipeline.resume(drop_table="drop")
    pipeline.sync()
