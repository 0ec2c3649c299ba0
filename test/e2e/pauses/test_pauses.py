"""What a pause holds back, what it tells, and the answers that end it."""

import json
import shlex

import pytest

from harness.pauses import pending, run_to_pause, settle
from harness.pipeline import FAILED, PAUSED, USAGE
from harness.process import Process

SETUP = """
    CREATE TABLE t (id int PRIMARY KEY, a text, b text); INSERT INTO t VALUES (1, 'a', 'b');
    CREATE TABLE u (LIKE t INCLUDING ALL); INSERT INTO u TABLE t"""
one_engine = pytest.mark.parametrize("engine", ["sqlite"])


@pytest.fixture
def pipeline(source, target, make_pipeline):
    source.execute(SETUP)
    started = make_pipeline(source, target, "pause")
    started.sync()
    return started


def type_in(pipeline, command):
    return Process([pipeline.program, *shlex.split(command)[1:]], pipeline.path.parent).wait()


def test_all_before_is_applied_and_nothing_of_it_or_after(source, target, pipeline):
    source.execute("INSERT INTO t VALUES (2)")
    source.execute("INSERT INTO t VALUES (3); ALTER TABLE u DROP a; INSERT INTO t VALUES (4)")
    source.execute("INSERT INTO t VALUES (5)")
    for _restart in range(2):
        assert run_to_pause(pipeline) == ["drop_column"]
        assert target.query("SELECT id FROM t ORDER BY id") == [(1,), (2,)]
    pipeline.resume()
    assert run_to_pause(pipeline) == ["drop_column"]
    pipeline.resume(drop_column="drop")
    pipeline.sync()

    source.execute("ALTER TABLE u DROP b")
    assert run_to_pause(pipeline) == ["drop_column"], "an answer is for one transaction"


@pytest.mark.slow
def test_a_million_rows_with_the_ddl_last(source, target, pipeline):
    source.execute("INSERT INTO t SELECT generate_series(2, 1000001); ALTER TABLE t DROP b")
    assert run_to_pause(pipeline) == ["drop_column"]
    assert target.rows("t") == [(1, "a", "b")]
    settle(pipeline, drop_column="drop")
    assert target.query("SELECT count(*), max(id) FROM t") == [(1000001, 1000001)]


def test_the_report_says_what_why_and_what_to_type(source, target, pipeline):
    source.execute("ALTER TABLE t DROP a; TRUNCATE u")
    log = pipeline.catch_up(expect=PAUSED).stderr
    for text in log, pipeline.command("status", expect=PAUSED).stdout:
        for fact in (
            "before the source transaction that committed at 20",
            'Column "a" of "public.t" was dropped.',
            'paused by preset "pause" of target "main"',
            'DROP COLUMN "a";',
            "DISCARDS the column's values",
            "2 changes need a decision: 1 drop_column, 1 truncate",
            "of WAL for this target",
            "--target main --with drop_column=drop --with truncate=truncate",
        ):
            assert fact in text

    type_in(pipeline, pipeline.status()["pause"]["commands"][0]["command"])
    pipeline.catch_up()
    assert target.rows("t") == target.rows("u") == [(1, "a", "b")], "the first discards nothing"


def test_one_resume_settles_eighty_retypes(source, target, make_pipeline):
    names = [f"c{n}" for n in range(80)]
    source.execute(f"CREATE TABLE t AS SELECT {', '.join(f'1 AS {name}' for name in names)}")
    pipeline = make_pipeline(source, target, "pause")
    pipeline.sync()
    source.execute(";".join(f"ALTER TABLE t ALTER {name} TYPE text USING 'x'" for name in names))
    assert run_to_pause(pipeline) == ["change_type"] * 80
    report = pipeline.command("status", expect=PAUSED).stdout
    assert all(f'Column "{name}"' in report for name in names)
    assert report.count("\n") < 250
    pipeline.resume(change_type="remap")
    pipeline.sync()


@one_engine
def test_answers_narrowed_to_a_table_and_a_column(source, target, pipeline):
    source.execute("ALTER TABLE t DROP a, DROP b; ALTER TABLE u DROP a, DROP b")
    run_to_pause(pipeline)
    pipeline.resume("--table", "public.t", "--column", "b", drop_column="keep")
    pipeline.resume("--table", "public.u", drop_column="ignore")
    assert run_to_pause(pipeline) == ["drop_column"]
    settle(pipeline, drop_column="drop")
    assert (target.columns("t"), target.columns("u")) == (["id", "b"], ["id", "a", "b"])


@one_engine
def test_an_answer_leaves_alone_what_the_strategy_decided(source, target, pipeline):
    pipeline.config["tables"].append({"match": r"public\.u", "strategy": {"drop_column": "keep"}})
    source.execute("ALTER TABLE t DROP a; ALTER TABLE u DROP a")
    assert run_to_pause(pipeline) == ["drop_column"]
    settle(pipeline, drop_column="drop")
    assert (target.rows("t"), target.rows("u")) == ([(1, "b")], [(1, "a", "b")])


@one_engine
def test_an_answer_that_raises_another_question(source, target, pipeline):
    source.execute("ALTER TABLE t RENAME TO w")
    run_to_pause(pipeline)
    pipeline.resume(rename_table="as_drop")
    assert run_to_pause(pipeline) == ["drop_table", "create_table"]
    pipeline.resume(drop_table="drop", create_table="create")
    pipeline.sync()


@one_engine
def test_a_dry_run_and_a_mistake_record_nothing(source, pipeline):
    source.execute("ALTER TABLE t DROP a")
    run_to_pause(pipeline)
    shown = pipeline.resume("--dry-run", drop_column="drop").stdout
    assert 'DROP COLUMN "a"' in shown
    assert "DISCARDS" in shown
    for words, says in [
        ("--with drop_column=kep", 'Did you mean "keep"?'),
        ("--with drop_column=pause", "is not an answer"),
        ("--with drop_column", "takes EVENT=OPTION"),
        ("--with truncate=ignore", "answers none"),
        ("--with drop_column=drop --table public.u", "answers none"),
        ("--skip-row", "not about a rejected row"),
    ]:
        assert says in pipeline.resume(*words.split(), expect=USAGE).stderr
    assert run_to_pause(pipeline) == ["drop_column"]


@one_engine
def test_a_changed_strategy_ends_the_pause(source, pipeline):
    source.execute("ALTER TABLE t DROP a")
    run_to_pause(pipeline)
    pipeline.config["targets"]["main"]["strategy"] = "follow"
    pipeline.sync()


def test_a_change_made_by_hand_is_checked(source, target, pipeline):
    source.execute(
        """INSERT INTO t VALUES (2, 'a', 'b'); ALTER TABLE t DROP a; ALTER TABLE t RENAME b TO c;
           ALTER TABLE t ADD n int DEFAULT 7; INSERT INTO t VALUES (3, 'c', 8);
           INSERT INTO u VALUES (2); DROP TABLE u"""
    )
    run_to_pause(pipeline)
    for missing, statement in [
        ('still has a column "a"', "ALTER TABLE t DROP a"),
        ('still has a column "b"', "ALTER TABLE t RENAME b TO c"),
        ('has no column "n"', "ALTER TABLE t ADD n integer"),
        ("is still there", "DROP TABLE u"),
    ]:
        assert missing in pipeline.resume("--by-hand", expect=FAILED).stderr
        target.query(statement)
    pipeline.resume("--by-hand")
    pipeline.sync()
    assert "by_hand" in [entry["event"] for entry in pipeline.status()["history"]]


def test_a_table_renamed_by_hand(source, target, pipeline):
    target.query("CREATE TABLE w (id int)")
    source.execute("INSERT INTO t VALUES (2); ALTER TABLE t RENAME TO w; INSERT INTO w VALUES (3)")
    assert run_to_pause(pipeline) == ["rename_table", "in_the_way"]
    assert "not been renamed" in pipeline.resume("--by-hand", expect=FAILED).stderr
    target.query("DROP TABLE w")
    target.query("ALTER TABLE t RENAME TO w")
    pipeline.resume("--by-hand")
    pipeline.sync()


@one_engine
def test_on_pause_gets_the_facts_once(source, pipeline):
    pipeline.config["on_pause"] = "cat >> told"
    source.execute("ALTER TABLE t DROP a")
    run_to_pause(pipeline)
    run_to_pause(pipeline)
    facts = json.loads((pipeline.path.parent / "told").read_text())
    assert (facts["target"], facts["pending"]) == ("main", pipeline.status()["pending"])
    assert facts["wal"]["retained_bytes"] > 0


@one_engine
def test_a_failed_on_pause_is_a_warning(source, pipeline):
    pipeline.config["on_pause"] = "exit 1"
    source.execute("ALTER TABLE t DROP a")
    assert "on_pause command failed" in pipeline.catch_up(expect=PAUSED).stderr


@pytest.mark.every_engine
def test_a_pause_is_shown_and_settled_while_the_source_is_away(source, source_cluster, pipeline):
    source.execute("ALTER TABLE t DROP a")
    pipeline.catch_up(expect=PAUSED)

    door = f'ALTER DATABASE "{source.name}" ALLOW_CONNECTIONS %s'
    source_cluster.admin.execute(door, False)
    assert pending(pipeline) == ["drop_column"]
    pipeline.resume(drop_column="drop")
    source_cluster.admin.execute(door, True)
    pipeline.sync()


def test_a_paused_or_unreachable_target_holds_up_no_other(
    source, make_target, make_pipeline, target_cluster
):
    source.execute(SETUP)
    mirror, archive, careful = (make_target(e) for e in ("postgres", "sqlite", "postgres"))
    pipeline = make_pipeline(source, {"mirror": mirror})
    pipeline.add_target("archive", archive, {"drop_column": "keep", "truncate": "ignore"})
    pipeline.add_target("careful", careful, "safe")
    pipeline.sync()
    door = f'ALTER DATABASE "{careful.database.name}" ALLOW_CONNECTIONS %s'
    target_cluster.admin.execute(door, False)
    with pipeline.start() as run:
        source.script("ALTER TABLE t DROP a; TRUNCATE t; INSERT INTO t VALUES (2, 'x')")
        run.wait_until(lambda: mirror.rows("t") == [(2, "x")], "the mirror")
        run.wait_until(lambda: archive.rows("t") == [(1, "a", "b"), (2, None, "x")], "the archive")
        target_cluster.admin.execute(door, True)
        run.wait_until(lambda: pending(pipeline, "careful") == ["drop_column"], "the pause")
        source.execute("INSERT INTO u VALUES (2)")
        run.wait_until(lambda: len(mirror.rows("u")) == len(archive.rows("u")) == 2, "the others")
        assert "the running applier" in pipeline.resume(drop_column="drop").stdout
        run.wait_until(lambda: pending(pipeline, "careful") == ["truncate"], "the next pause")


def test_an_answer_goes_to_the_targets_that_it_suits(source, make_target, make_pipeline):
    source.execute(SETUP)
    pipeline = make_pipeline(source)
    for name, event in ("one", "drop_column"), ("two", "truncate"):
        pipeline.add_target(name, make_target("sqlite"), {"preset": "follow", event: "pause"})
    pipeline.sync()
    source.execute("ALTER TABLE t DROP a; TRUNCATE u")
    pipeline.catch_up(expect=PAUSED)
    pipeline.resume(add_column="add", expect=USAGE)
    assert "two: stays paused" in pipeline.resume(drop_column="drop").stdout
    assert (pending(pipeline, "one"), pending(pipeline, "two")) == ([], ["truncate"])


@one_engine
def test_an_unlimited_slot_is_a_warning(pipeline):
    assert "max_slot_wal_keep_size is unlimited" in pipeline.catch_up().stderr


@one_engine
def test_shrinking_headroom_is_a_warning(make_cluster, make_source, target, make_pipeline):
    source = make_source(make_cluster(max_slot_wal_keep_size="128MB"))
    source.execute(SETUP)
    pipeline = make_pipeline(source, target, "pause")
    pipeline.config["source"]["max_retained_wal"] = "off"
    assert "warning" not in pipeline.catch_up().stderr
    source.execute("TRUNCATE t")
    run_to_pause(pipeline)
    source.script("INSERT INTO u VALUES (2); DELETE FROM u; SELECT pg_switch_wal();" * 6)
    log = pipeline.catch_up(expect=PAUSED).stderr
    assert "the source retains" in log
    assert 0 < pipeline.status()["wal"]["headroom_bytes"] < 64 * 2**20
