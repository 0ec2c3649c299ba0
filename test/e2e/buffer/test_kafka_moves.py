"""Moving a pipeline to the buffer and back, with no copy."""

import signal

import pytest

from harness.pipeline import FAILED, PAUSED

# With no key, a row that came twice would show.
LEDGER = "CREATE TABLE ledger (n int); INSERT INTO ledger VALUES (0)"
ENTRY = "INSERT INTO ledger SELECT max(n) + 1 FROM ledger"


@pytest.fixture
def pipeline(make_pipeline, source, target, make_target):
    source.execute(LEDGER)
    return make_pipeline(source, {"main": target, "other": make_target("sqlite")})


def assert_never_copied_again(pipeline):
    assert [pipeline.status(name)["copies"] for name in pipeline.targets] == [1, 1]


@pytest.mark.parametrize(
    "mode", ["driftline", "pgoutput", pytest.param("wal2json", marks=pytest.mark.wal2json)]
)
def test_there_and_back_with_a_backlog(source, pipeline, topic, slots, mode):
    pipeline.config["source"]["read_mode"] = mode
    pipeline.sync()
    own = slots()
    for lap in range(2):
        source.execute(f"ALTER TABLE ledger ADD there{lap} int; {ENTRY}")
        pipeline.config["buffer"] = topic.url
        pipeline.sync()
        assert slots() == [f"driftline_{source.name}"]

        source.execute(f"ALTER TABLE ledger ADD back{lap} int; {ENTRY}")
        pipeline.catch_up("--capture")
        source.execute(ENTRY)
        del pipeline.config["buffer"]
        pipeline.sync()
        assert slots() == own
    assert_never_copied_again(pipeline)


def test_a_reload_moves_a_running_pipeline(source, pipeline, topic, slots):
    pipeline.sync()
    own = slots()
    run = pipeline.start()

    def reload_while_writing(expected):
        pipeline.command("strategies")
        run.send(signal.SIGHUP)
        run.wait_until(lambda: source.execute(ENTRY) or slots() == expected, "the slots to change")
        pipeline.wait_until_mirrored(run)

    source.execute(ENTRY)
    pipeline.wait_until_mirrored(run)
    pipeline.config["buffer"] = topic.url
    reload_while_writing([f"driftline_{source.name}"])
    del pipeline.config["buffer"]
    reload_while_writing(own)
    assert_never_copied_again(pipeline)


def test_kills_in_the_moves(source, pipeline, topic, slots):
    pipeline.sync()
    own = slots()
    pipeline.config["buffer"] = topic.url
    for point, expected in ("move-joined", [f"driftline_{source.name}"]), ("move-slot-copied", own):
        source.execute(ENTRY)
        pipeline.catch_up(expect=-signal.SIGKILL, env={"DRIFTLINE_FAILPOINT": point})
        source.execute(ENTRY)
        pipeline.sync()
        assert slots() == expected
        pipeline.config.pop("buffer", None)
    assert_never_copied_again(pipeline)


def test_a_paused_target_moves_once_it_has_resumed(source, pipeline, topic, slots):
    pipeline.config["targets"]["other"]["strategy"] = "pause"
    pipeline.sync()
    source.execute(f"ALTER TABLE ledger ADD v int; {ENTRY}")
    pipeline.config["buffer"] = topic.url
    pipeline.catch_up(expect=PAUSED)
    assert slots() == [f"driftline_{source.name}", f"driftline_{source.name}_other"]
    pipeline.resume("--target", "other", add_column="add")
    pipeline.sync()
    assert slots() == [f"driftline_{source.name}"]
    assert_never_copied_again(pipeline)


def test_a_former_buffer_is_named_for_its_secret(source, pipeline, topic):
    pipeline.config["buffer"] = {"url": topic.url, "secret": "open sesame"}
    pipeline.sync()
    source.execute(ENTRY)
    pipeline.catch_up("--capture")
    former = pipeline.config.pop("buffer")
    assert "former_buffer" in pipeline.catch_up(expect=FAILED).stderr
    pipeline.config["former_buffer"] = former
    pipeline.sync()
    assert_never_copied_again(pipeline)


@pytest.mark.thorough
def test_without_its_former_buffer_a_target_is_copied_again(source, pipeline, topic):
    pipeline.config["buffer"] = topic.url
    pipeline.sync()
    source.execute(ENTRY)
    pipeline.catch_up("--capture")
    del pipeline.config["buffer"]
    topic.clear()
    assert "resync" in pipeline.catch_up(expect=FAILED).stderr
    pipeline.command("resync", "--all")
    source.execute(ENTRY)
    pipeline.sync()


@pytest.mark.wal2json
def test_a_move_keeps_the_changes_that_only_the_catalog_shows(source, pipeline, topic, target):
    pipeline.config["source"]["read_mode"] = "wal2json"
    source.execute("CREATE TABLE old (id int)")
    pipeline.sync()
    source.execute("DROP TABLE old; ALTER TABLE ledger ADD v int DEFAULT 5")
    pipeline.config["buffer"] = topic.url
    pipeline.sync()
    assert target.query("SELECT to_regclass('old')") == [(None,)]


def test_a_capture_that_outlasts_the_move_back_leaves_no_slot(source, pipeline, topic, slots):
    pipeline.sync()
    own = slots()
    pipeline.config["buffer"] = topic.url
    pipeline.sync()
    capture = pipeline.start("run", "--capture")
    capture.wait_until(lambda: "(capture): streaming" in pipeline.command("status").stdout, "it")
    del pipeline.config["buffer"]
    assert f'"driftline_{source.name}" keeps WAL' in pipeline.catch_up().stderr
    capture.stop()
    pipeline.sync()
    assert slots() == own
