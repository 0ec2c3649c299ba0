"""Every option of every event, as a strategy and as the answer to a pause."""

import json
from pathlib import Path

import pytest

from harness.pauses import pending, run_to_pause, settle
from harness.pipeline import PAUSED

SETUP = """
    CREATE TABLE t (id int PRIMARY KEY, v text NOT NULL); INSERT INTO t VALUES (1, 'a'), (2, 'b');
    CREATE TABLE log (n int); INSERT INTO log VALUES (1), (2)"""
T = ["id v", (1, "a"), (2, "b")]
BEFORE = {"t": T, "log": ["n", (1,), (2,)]}

# For each event: a transaction, and the tables that then differ from BEFORE under each option.
CASES = {
    "create_table": (
        "CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (7)",
        {"ignore": {}, "create": {"u": ["id", (7,)]}},
    ),
    "drop_table": (
        "INSERT INTO t VALUES (3, 'c'); DROP TABLE t",
        {"drop": {"t": None}, "keep": {"t": [*T, (3, "c")]}, "watch": {"t": [*T, (3, "c")]}},
    ),
    "add_column": (
        "ALTER TABLE t ADD n int NOT NULL DEFAULT 5; UPDATE t SET v = 'x' WHERE id = 2",
        {
            "ignore": {"t": ["id v", (1, "a"), (2, "x")]},
            "add": {"t": ["id v n", (1, "a", 5), (2, "x", 5)]},
            "add_without_default": {"t": ["id v n", (1, "a", None), (2, "x", 5)]},
        },
    ),
    "drop_column": (
        "ALTER TABLE t DROP v; UPDATE t SET id = 2 WHERE id = 2; INSERT INTO t VALUES (3)",
        {
            "drop": {"t": ["id", (1,), (2,), (3,)]},
            "keep": {"t": ["id v", (1, "a"), (2, None), (3, None)]},
        },
    ),
    "change_type": (
        "ALTER TABLE t ALTER v TYPE int USING ascii(v); INSERT INTO t VALUES (3, 9)",
        {"ignore": {"t": [*T, (3, "9")]}, "remap": {"t": ["id v", (1, 97), (2, 98), (3, 9)]}},
    ),
    "rename_column": (
        "ALTER TABLE t RENAME v TO w; UPDATE t SET w = 'x' WHERE id = 2",
        {
            "ignore": {"t": ["id v", (1, "a"), (2, "x")]},
            "rename": {"t": ["id w", (1, "a"), (2, "x")]},
        },
    ),
    "truncate": (
        "TRUNCATE t; INSERT INTO t VALUES (2, 'x')",
        {"ignore": {"t": ["id v", (1, "a"), (2, "x")]}, "truncate": {"t": ["id v", (2, "x")]}},
    ),
    "rename_table": (
        "ALTER TABLE t RENAME TO u; INSERT INTO u VALUES (3, 'c')",
        {"as_drop": {"u": [*T, (3, "c")]}, "rename": {"t": None, "u": [*T, (3, "c")]}},
    ),
    "keyless_update": (
        "UPDATE log SET n = 5 WHERE n = 1; DELETE FROM log WHERE n = 2; INSERT INTO log VALUES (3)",
        {"ignore": {"log": ["n", (1,), (2,), (3,)]}, "recopy": {"log": ["n", (3,), (5,)]}},
    ),
}
OPTIONS = [(event, option) for event, (_, options) in CASES.items() for option in options]
COPYING = {"as_drop", "recopy"}


def contents(target):
    return {name: [" ".join(table), *target.rows(name)] for name, table in target.tables().items()}


def expected(event, option):
    return {name: table for name, table in (BEFORE | CASES[event][1][option]).items() if table}


@pytest.mark.parametrize("event", CASES)
def test_each_option_as_a_strategy_and_as_an_answer(
    source, make_target, engine, make_pipeline, event
):
    """Two targets for each option: one is configured with it, and one pauses and is told."""
    change, options = CASES[event]
    source.execute(SETUP)
    pipeline = make_pipeline(source)
    for option in options:
        for name, choice in (option, option), (f"told-{option}", "pause"):
            pipeline.add_target(name, make_target(engine), {"drop_table": "keep", event: choice})
    pipeline.catch_up()
    source.execute(change)

    pipeline.catch_up(expect=PAUSED)
    for option in options:
        told = f"told-{option}"
        assert contents(pipeline.targets[told]) == BEFORE
        pipeline.resume("--target", told, **{event: option})
    pipeline.catch_up()

    statuses = json.loads(pipeline.command("status", "--json").stdout)["targets"]
    for name, target in pipeline.targets.items():
        option = name.removeprefix("told-")
        assert contents(target) == expected(event, option), name
        assert statuses[name]["copies"] == 2 + (option in COPYING), name
        (entry,) = (entry for entry in statuses[name]["history"] if entry["event"] == event)
        assert (entry["option"], entry["by"] == "resume") == (option, name != option)


def test_the_cases_cover_every_option(source, make_target, make_pipeline):
    pipeline = make_pipeline(source, make_target("sqlite"))
    events = json.loads(pipeline.command("strategies", "--json").stdout)["targets"]["main"][
        "events"
    ]
    offered = {
        event: [
            option
            for option in facts["offered"]
            if option != "pause" and not (option == "ignore" and "ignore_means" in facts)
        ]
        for event, facts in events.items()
    }
    assert {(event, option) for event in offered for option in offered[event]} == set(OPTIONS)


def test_the_table_in_the_docs_is_the_programs(source, make_target, make_pipeline):
    pipeline = make_pipeline(source)
    for preset in "safe", "follow":
        pipeline.add_target(preset, make_target("sqlite"), preset)
    targets = json.loads(pipeline.command("strategies", "--json").stdout)["targets"]
    rows = []
    for event, facts in targets["safe"]["events"].items():
        for option, effect in facts["effects"].items():
            presets = [
                name for name in targets if targets[name]["events"][event]["in_force"] == option
            ]
            rows.append(f"| `{event}` | `{option}` | {effect} | {', '.join(presets)} |")
    page = (Path(__file__).parents[3] / "docs/strategies.md").read_text()
    table = page.split("| event | option | at the target | in preset |\n|---|---|---|---|\n")[1]
    assert table.split("\n\n")[0].split("\n") == [row.replace("|  |", "| |") for row in rows]


@pytest.mark.parametrize(
    ("preset", "pauses"),
    [(None, {"drop_table", "drop_column", "truncate", "keyless_update"}), ("pause", set(CASES))],
    ids=["default", "pause"],
)
def test_presets(source, make_target, make_pipeline, preset, pauses):
    source.execute(SETUP)
    pipeline = make_pipeline(source, make_target("sqlite"), preset)
    pipeline.sync()
    source.execute(
        """CREATE TABLE new (id int); ALTER TABLE t ADD n int; ALTER TABLE t DROP v;
           ALTER TABLE t ALTER n TYPE bigint; ALTER TABLE t RENAME n TO m; TRUNCATE t;
           ALTER TABLE t RENAME TO u; DELETE FROM log; DROP TABLE log"""
    )
    assert set(run_to_pause(pipeline)) == pauses


def test_a_rule_overrides_its_target(source, target, make_pipeline):
    source.execute(SETUP)
    rules = [{"match": ".*"}, {"match": r"public\.log", "strategy": {"truncate": "ignore"}}]
    pipeline = make_pipeline(source, target, tables=rules)
    pipeline.sync()
    source.execute("TRUNCATE t, log")
    pipeline.catch_up()
    assert (target.rows("t"), target.rows("log")) == ([], [(1,), (2,)])


@pytest.fixture
def started(source, target, make_pipeline):
    """started(drop_column="keep"): SETUP, replicated under `follow` with those exceptions."""

    def start(**options):
        source.execute(SETUP)
        pipeline = make_pipeline(source, target, {"preset": "follow", **options})
        pipeline.sync()
        return pipeline

    return start


def test_a_watched_table_is_taken_over_by_name_and_key(source, target, started):
    pipeline = started(drop_table="watch", drop_column="pause")
    source.execute("DROP TABLE t")
    pipeline.catch_up()
    source.execute(
        """CREATE TABLE t (n int DEFAULT 4, id bigint PRIMARY KEY);
           INSERT INTO t VALUES (8, 2), (9, 3000000000)"""
    )
    assert run_to_pause(pipeline) == ["drop_column"]
    settle(pipeline, drop_column="keep")
    assert contents(target)["t"] == ["id v n", (1, "a", 4), (2, None, 8), (3000000000, None, 9)]


def test_a_watched_table_is_taken_over_by_a_renamed_one(source, target, started):
    pipeline = started(drop_table="watch")
    source.execute(
        """CREATE TABLE fresh (LIKE t INCLUDING ALL); INSERT INTO fresh VALUES (2, 'x'), (3, 'y');
           DROP TABLE t; ALTER TABLE fresh RENAME TO t"""
    )
    pipeline.catch_up()
    assert target.rows("t") == [(1, "a"), (2, "x"), (3, "y")]


def test_an_ignored_column_stays_out_through_later_changes(source, target, started):
    pipeline = started(
        add_column="ignore", rename_column="pause", change_type="pause", drop_column="pause"
    )
    source.script(
        """ALTER TABLE t ADD n float DEFAULT random(); ALTER TABLE t RENAME n TO m;
           ALTER TABLE t ALTER m TYPE text; INSERT INTO t VALUES (3, 'c', 'x');
           ALTER TABLE t DROP m; INSERT INTO t VALUES (4, 'd')"""
    )
    pipeline.catch_up()
    assert contents(target)["t"] == [*T, (3, "c"), (4, "d")]


def test_an_ignored_column_that_takes_a_dropped_ones_name(source, target, started):
    pipeline = started(add_column="ignore", drop_column="keep")
    source.execute("ALTER TABLE t DROP v; ALTER TABLE t ADD v text; INSERT INTO t VALUES (3, 'c')")
    pipeline.catch_up()
    assert contents(target)["t"] == [*T, (3, None)]


def test_an_ignored_column_that_becomes_the_key(source, target, started):
    pipeline = started(add_column="ignore", keyless_update="pause")
    source.execute("ALTER TABLE t DROP CONSTRAINT t_pkey, ADD k serial PRIMARY KEY")
    source.execute("UPDATE t SET v = 'x' WHERE id = 1")
    assert run_to_pause(pipeline) == ["keyless_update"]
    assert "lacks the values of their key" in pipeline.status()["pending"][0]["what"]
    settle(pipeline, keyless_update="recopy")
    assert contents(target)["t"] == ["id v", (1, "x"), (2, "b")]


def test_an_ignored_rename_then_a_retype_and_a_drop(source, target, started):
    pipeline = started(rename_column="ignore")
    source.script("ALTER TABLE t RENAME v TO w; ALTER TABLE t ALTER w TYPE int USING ascii(w)")
    pipeline.catch_up()
    assert contents(target)["t"] == ["id v", (1, 97), (2, 98)]
    source.execute("ALTER TABLE t DROP w")
    pipeline.catch_up()
    assert target.columns("t") == ["id"]


def test_nulls_of_add_without_default_survive_a_rewrite(source, target, started):
    pipeline = started(add_column="add_without_default")
    source.script(
        """ALTER TABLE t ADD n serial; ALTER TABLE t ALTER v TYPE text USING upper(v);
           UPDATE t SET v = 'x' WHERE id = 2"""
    )
    pipeline.catch_up()
    assert target.rows("t") == [(1, "A", None), (2, "x", 2)]


def test_an_ignored_change_of_type_is_made_good_by_a_later_remap(source, target, started):
    pipeline = started(change_type="pause")
    source.execute("ALTER TABLE t ALTER v TYPE text USING upper(v)")
    run_to_pause(pipeline)
    settle(pipeline, change_type="ignore")
    source.execute("ALTER TABLE t ALTER v TYPE varchar")
    assert run_to_pause(pipeline) == ["change_type"]
    pipeline.resume(change_type="remap")
    pipeline.sync()


def test_the_hint_for_a_keyless_update_cures_it(source, started):
    pipeline = started(keyless_update="pause")
    source.execute("DELETE FROM log WHERE n = 1")
    run_to_pause(pipeline)
    source.execute(pipeline.status()["pending"][0]["hint"].split(": ")[-1])
    pipeline.resume(keyless_update="recopy")
    assert "warning" in pipeline.catch_up().stderr
    source.execute("UPDATE log SET n = 9")
    pipeline.sync()
    assert pending(pipeline) == []


def test_keyless_updates_are_copied_at_a_bounded_rate(source, started):
    pipeline = started()
    with pipeline.start() as run:
        source.execute("UPDATE log SET n = n + 1")
        pipeline.wait_until_mirrored(run)
        for n in range(3, 8):
            source.execute(f"UPDATE log SET n = n + 1; INSERT INTO t VALUES ({n}, '')")
            run.wait_until(lambda n=n: len(pipeline.targets["main"].rows("t")) == n, "the row")
        status = pipeline.status()
    assert (status["copies"], status["awaiting_copy"]) == (3, ["public.log"])
    pipeline.sync()
