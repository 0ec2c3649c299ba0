"""`driftline drop`."""

import os

import pytest

from harness.pipeline import FAILED, OK, USAGE

LAMPS = "CREATE TABLE lamps (id int PRIMARY KEY); INSERT INTO lamps VALUES (1)"


def slots(source):
    sql = "SELECT count(*) FROM pg_replication_slots WHERE database = current_database()"
    return source.value(sql)


def answer(pipeline, text, *words, expect):
    reading, writing = os.pipe()
    os.write(writing, text.encode())
    os.close(writing)
    process = pipeline.start("drop", *words, stdin=reading)
    os.close(reading)
    return process.wait(expect)


@pytest.mark.every_engine
def test_it_leaves_only_the_tables(source, pipeline, target):
    source.execute(LAMPS)
    pipeline.command("check")
    assert "nothing to drop" in pipeline.command("drop", "--yes").stdout
    assert target.contents() == []
    pipeline.sync()
    pipeline.command("check")

    pipeline.command("drop", "--yes")
    assert slots(source) == 0
    assert pipeline.status()["state"] == "new"
    assert any("lamps" in name for name in target.contents())
    if not target.is_log:
        assert not [name for name in target.contents() if "driftline" in name]


def test_it_asks_and_takes_only_what_is_meant(source, make_target, make_pipeline):
    source.execute(f"{LAMPS}; CREATE TABLE shades (id int PRIMARY KEY)")
    shared, other = make_target("postgres"), make_target("sqlite")
    pipeline = make_pipeline(source, {"a": shared, "b": other}, tables=[{"match": ".*lamps"}])
    neighbour = make_pipeline(
        source, shared, name=f"{source.name}x", tables=[{"match": ".*shades"}]
    )
    pipeline.catch_up()
    neighbour.catch_up()

    assert "--yes" in answer(pipeline, "", expect=USAGE).stderr
    answer(pipeline, "no\n", expect=FAILED)
    assert slots(source) == 3
    answer(pipeline, "y\n", "--target", "a", expect=OK)
    assert slots(source) == 2
    source.execute("INSERT INTO shades VALUES (7)")
    neighbour.catch_up()
    assert shared.rows("shades") == [(7,)]

    # The state stays for as long as the slot may.
    url = pipeline.config["source"]["url"]
    pipeline.config["source"]["url"] = source.as_role("nobody").url
    pipeline.command("drop", "--yes", "--target", "b", expect=FAILED)
    pipeline.config["source"]["url"] = url
    assert pipeline.status("b")["state"] == "stopped"

    # The slot of a target that is beyond use still goes.
    other.path.write_text("no database" * 100)
    assert "dropped" in pipeline.command("drop", "-y", "--target", "b", expect=FAILED).stdout
    assert slots(source) == 1


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["sqlite"])
def test_not_under_a_running_applier(source, pipeline):
    source.execute(LAMPS)
    with pipeline.start() as run:
        pipeline.wait_until_mirrored(run)
        assert "another applier" in pipeline.command("drop", "--yes", expect=FAILED).stderr
        source.execute("INSERT INTO lamps VALUES (2)")
        pipeline.wait_until_mirrored(run)
