"""The read modes that find schema changes without triggers: wal2json and poll."""

import json

import pytest

from harness.pipeline import PAUSED, USAGE

MODES = [pytest.param("wal2json", marks=pytest.mark.wal2json), "poll"]
BLIND = {"wal2json": [], "poll": ["keyless_update", "truncate"]}

TABLE = "CREATE TABLE {t} (id int PRIMARY KEY, v varchar(5)); INSERT INTO {t} VALUES (1, 'a');"
CHANGES = {
    "create_table": "CREATE TABLE {t}_2 (id int PRIMARY KEY); INSERT INTO {t}_2 VALUES (9);",
    "drop_table": "DROP TABLE {t};",
    "add_column": "ALTER TABLE {t} ADD n int DEFAULT 7; INSERT INTO {t} VALUES (2, 'b', 8);",
    "drop_column": "ALTER TABLE {t} DROP v; INSERT INTO {t} VALUES (2);",
    "change_type": "ALTER TABLE {t} ALTER v TYPE varchar(9); INSERT INTO {t} VALUES (2, 'b');",
    "rename_column": "ALTER TABLE {t} RENAME v TO w; INSERT INTO {t} VALUES (2, 'b');",
    "truncate": "TRUNCATE {t}; INSERT INTO {t} VALUES (2, 'b');",
    "rename_table": "ALTER TABLE {t} RENAME TO {t}_2; INSERT INTO {t}_2 VALUES (2, 'b');",
}
ONE, BOTH = [(1, "a")], [(1, "a"), (2, "b")]
# For each option, the target's tables afterwards: {suffix: (columns, rows)}.
OUTCOMES = {
    ("create_table", "ignore"): {"": ("id v", ONE)},
    ("create_table", "create"): {"": ("id v", ONE), "_2": ("id", [(9,)])},
    ("drop_table", "drop"): {},
    ("drop_table", "keep"): {"": ("id v", ONE)},
    ("drop_table", "watch"): {"": ("id v", ONE)},
    ("add_column", "ignore"): {"": ("id v", BOTH)},
    ("add_column", "add"): {"": ("id v n", [(1, "a", 7), (2, "b", 8)])},
    ("add_column", "add_without_default"): {"": ("id v n", [(1, "a", None), (2, "b", 8)])},
    ("drop_column", "drop"): {"": ("id", [(1,), (2,)])},
    ("drop_column", "keep"): {"": ("id v", [(1, "a"), (2, None)])},
    ("change_type", "ignore"): {"": ("id v", BOTH)},
    ("change_type", "remap"): {"": ("id v", BOTH)},
    ("rename_column", "ignore"): {"": ("id v", BOTH)},
    ("rename_column", "rename"): {"": ("id w", BOTH)},
    ("truncate", "ignore"): {"": ("id v", BOTH)},
    ("truncate", "truncate"): {"": ("id v", [(2, "b")])},
    ("rename_table", "as_drop"): {"_2": ("id v", BOTH)},
    ("rename_table", "rename"): {"_2": ("id v", BOTH)},
}


@pytest.fixture
def source(source_cluster, make_database):
    """Without the extension."""
    return make_database(source_cluster)


def use(pipeline, mode, **keys):
    pipeline.config["source"].update(read_mode=mode, **keys)


@pytest.mark.parametrize("engine", ["postgres"])
@pytest.mark.parametrize("mode", MODES)
def test_each_option(source, target, pipeline, mode):
    use(pipeline, mode)
    cases = {
        f"{event}_{option}_t": (event, option)
        for event, option in OUTCOMES
        if event not in BLIND[mode] or option == "ignore"
    }
    pipeline.config["tables"] = [
        {"match": rf"public\.{t}(_2)?", "strategy": {event: option}}
        for t, (event, option) in cases.items()
    ]
    if mode == "poll":
        for rule in pipeline.config["tables"]:
            rule.update(cursor="id", overlap=1)
    source.script("".join(TABLE.format(t=t) for t in cases))
    pipeline.sync()
    source.script("".join(CHANGES[event].format(t=t) for t, (event, _) in cases.items()))
    source.script(TABLE.format(t="drop_table_watch_t").replace("(1, 'a')", "(2, 'b')"))
    pipeline.catch_up()

    tables = target.tables()
    for t, case in cases.items():
        wanted = OUTCOMES[case]
        if case == ("drop_table", "watch"):
            wanted = {"": ("id v", BOTH)}
        found = {
            suffix: (" ".join(tables[t + suffix]), target.rows(t + suffix))
            for suffix in ("", "_2")
            if t + suffix in tables
        }
        assert found == wanted, case
    assert tables["change_type_ignore_t"]["v"] == "character varying(5)"
    assert tables["change_type_remap_t"]["v"] == "character varying(9)"


@pytest.mark.parametrize("engine", ["sqlite"])
@pytest.mark.parametrize("mode", MODES)
def test_each_event_can_pause_unless_it_is_refused(source, pipeline, mode):
    use(pipeline, mode)
    main = pipeline.config["targets"]["main"]
    for event in BLIND[mode]:
        main["strategy"] = {event: "pause"}
        assert mode in pipeline.command("strategies", expect=USAGE).stderr

    main["strategy"] = "pause"
    events = [event for event in CHANGES if event not in BLIND[mode]]
    source.script("".join(TABLE.format(t=f"{event}_t") for event in events))
    pipeline.sync()
    source.execute("".join(CHANGES[event].format(t=f"{event}_t") for event in events))
    answers = dict(OUTCOMES.keys()) | {"drop_table": "drop", "drop_column": "drop"}
    answers["add_column"] = "add"
    seen = set()
    while pipeline.catch_up(expect=None).returncode == PAUSED:
        pending = {change["event"] for change in pipeline.status()["pending"]}
        assert pending
        assert not pending & seen
        seen |= pending
        pipeline.resume(**{event: answers[event] for event in pending})
    assert seen == set(events)
    pipeline.assert_mirrored()
    pipeline.command("verify")
    pipeline.command("check")
    pipeline.command("drop", "--yes")


@pytest.mark.wal2json
@pytest.mark.parametrize("engine", ["postgres"])
def test_wal2json_tells_shapes_apart_or_pauses(source, target, pipeline):
    use(pipeline, "wal2json")
    pipeline.config["targets"]["main"]["strategy"] = {"preset": "follow", "drop_column": "keep"}
    source.script("""
        CREATE SCHEMA "S"; CREATE TYPE "S".mood AS ENUM ('ok');
        CREATE TABLE t (id int PRIMARY KEY, a int, y bytea, m "S".mood, big text);
        ALTER TABLE t ALTER big SET STORAGE EXTERNAL;
        CREATE TABLE f (id int PRIMARY KEY, x float8 NOT NULL, maybe float8);
        CREATE TABLE hop (id int PRIMARY KEY);""")
    pipeline.sync()
    source.script(r"""
        INSERT INTO t VALUES (1, 1, '\x00ff', 'ok', repeat('x', 9000));
        ALTER TABLE t RENAME a TO b;
        UPDATE t SET b = 2;""")
    pipeline.sync()
    assert pipeline.status()["copies"] == 3

    source.script("""
        INSERT INTO f VALUES (1, 'NaN');
        ALTER TABLE hop RENAME TO away; INSERT INTO away VALUES (1);
        ALTER TABLE away RENAME TO hop;""")
    pipeline.sync()

    source.execute("UPDATE t SET b = 3; ALTER TABLE t DROP big")
    pipeline.catch_up(expect=PAUSED)
    assert "unchanged" in json.dumps(pipeline.status()["pending"])
    assert target.query("SELECT b, length(big) FROM t") == [(2, 9000)]


def test_poll_needs_only_select_and_sees_late_commits(source, pipeline):
    role = f"{source.name}_poller"
    source.script(f"""
        CREATE ROLE {role} LOGIN;
        CREATE TABLE t (id int PRIMARY KEY, at timestamptz DEFAULT now());
        INSERT INTO t VALUES (1, now() - interval '1 day'), (2, now() + interval '1 day');
        CREATE TABLE whole (n int); INSERT INTO whole VALUES (1), (2);
        GRANT SELECT ON t, whole TO {role};""")
    use(pipeline, "poll", url=source.as_role(role).url, poll_interval=1, refresh_interval=1)
    pipeline.config["tables"] = [{"match": r"public\.t", "cursor": "at"}, {"match": ".*whole"}]
    run = pipeline.start()
    with source.session() as slow:
        slow.execute("BEGIN; INSERT INTO t VALUES (3)")
        source.execute("INSERT INTO t VALUES (4); DELETE FROM whole WHERE n = 1")
        pipeline.wait_until_mirrored(run)
        slow.execute("COMMIT")
    pipeline.wait_until_mirrored(run)
    run.stop()

    source.execute("DELETE FROM t WHERE id = 1")
    pipeline.sync()
    source.execute("ALTER TABLE t ALTER id TYPE int USING id + 10")
    pipeline.sync()
    source.execute("""
        ALTER TABLE t ADD n int; UPDATE t SET n = id; ALTER TABLE t ALTER n SET NOT NULL;
        INSERT INTO whole VALUES (2)""")
    pipeline.sync()
    source.execute("TRUNCATE whole; ALTER TABLE whole ADD PRIMARY KEY (n)")
    pipeline.sync()

    del pipeline.config["source"]["read_mode"]
    assert "does not poll" in pipeline.command("check", expect=USAGE).stderr


@pytest.mark.wal2json
@pytest.mark.parametrize("engine", ["sqlite"])
def test_wal2json_copies_what_its_rows_cannot_tell(source, pipeline):
    use(pipeline, "wal2json")
    source.script("""
        CREATE TABLE moved (id int PRIMARY KEY) PARTITION BY RANGE (id);
        CREATE TABLE moved_1 PARTITION OF moved FOR VALUES FROM (0) TO (10);
        CREATE TABLE moved_rest PARTITION OF moved DEFAULT;
        CREATE TABLE swapped (id int PRIMARY KEY, a int, b int) PARTITION BY RANGE (id);
        CREATE TABLE swapped_all PARTITION OF swapped DEFAULT;
        CREATE TABLE loaded (id int PRIMARY KEY);
        CREATE TABLE aged (id int PRIMARY KEY) PARTITION BY LIST (id);
        CREATE TABLE aged_1 PARTITION OF aged FOR VALUES IN (1);
        CREATE TABLE aged_2 PARTITION OF aged FOR VALUES IN (2);
        INSERT INTO moved VALUES (1); INSERT INTO aged VALUES (1);""")
    pipeline.sync()
    source.script("""
        DROP TABLE moved_1; INSERT INTO moved VALUES (2);
        ALTER TABLE swapped RENAME a TO c; ALTER TABLE swapped RENAME b TO a;
        ALTER TABLE swapped RENAME c TO b; INSERT INTO swapped VALUES (1, 2, 3);
        ALTER TABLE loaded SET UNLOGGED; INSERT INTO loaded VALUES (1);
        ALTER TABLE loaded SET LOGGED;
        DROP TABLE aged_1; INSERT INTO aged VALUES (2);""")
    pipeline.sync()
    assert pipeline.status()["copies"] == 4 + 3


@pytest.mark.parametrize("engine", ["sqlite"])
def test_poll_reads_a_reloaded_table_from_its_start(source, target, pipeline):
    use(pipeline, "poll")
    pipeline.config["tables"] = [{"match": r"public\.t", "cursor": "id", "overlap": 1}]
    source.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (10)")
    pipeline.sync()
    source.execute("TRUNCATE t; INSERT INTO t VALUES (1), (20)")
    pipeline.catch_up()
    assert target.rows("t") == [(1,), (20,)]
