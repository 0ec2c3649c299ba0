"""A hidden value gets out through no other column, name or rule. Each contains "SECRET"."""

import json

import pytest

from harness.pauses import dump, run_to_pause, settle
from harness.pipeline import PAUSED, USAGE

PEOPLE = """CREATE TABLE people (id int PRIMARY KEY, name text, email text);
            INSERT INTO people VALUES (1, 'Ann', 'SECRET 1');"""
GENERATED = "ALTER TABLE people ADD shout text GENERATED ALWAYS AS (upper(email)) STORED;"
HASH = {"mask": "hash", "key": "k"}
READ_MODES = ["driftline", "pgoutput", "poll", pytest.param("wal2json", marks=pytest.mark.wal2json)]
sqlite_only = pytest.mark.parametrize("engine", ["sqlite"])


@pytest.fixture
def prepare(source, target, make_pipeline):
    def make(columns, strategy="follow", sql=PEOPLE, read_mode="driftline"):
        source.execute(sql)
        rule = {"match": r"public\.people.*", **({"columns": columns} if columns else {})}
        pipeline = make_pipeline(source, target, strategy, tables=[rule])
        pipeline.config["source"]["read_mode"] = read_mode
        return pipeline

    return make


def columns_of(pipeline):
    return pipeline.config["tables"][0]["columns"]


@sqlite_only
@pytest.mark.parametrize("read_mode", READ_MODES)
def test_a_generated_column_needs_a_mask_of_its_own(source, target, prepare, read_mode):
    pipeline = prepare({"email": "exclude"}, sql=PEOPLE + GENERATED, read_mode=read_mode)
    assert run_to_pause(pipeline) == ["mask_lost"]
    columns_of(pipeline)["shout"] = "exclude"
    pipeline.catch_up()
    source.script(GENERATED.replace("shout", "again") + "UPDATE people SET name = 'Bo'")
    assert run_to_pause(pipeline) == ["mask_lost"]
    assert 'generated from "email"' in pipeline.status()["pending"][0]["what"]
    assert "SECRET" not in dump(target)


@sqlite_only
def test_an_accepted_generated_column_asks_again_for_another_input(source, target, prepare):
    both = GENERATED.replace("upper(email)", "name || email")
    pipeline = prepare({"email": HASH}, sql=PEOPLE + both)
    run_to_pause(pipeline)
    settle(pipeline, mask_lost="accept")
    source.execute("ALTER TABLE people ADD n int GENERATED ALWAYS AS (id + 1) STORED")
    pipeline.catch_up()
    assert [row[3:] for row in target.rows("people")] == [("AnnSECRET 1", 2)]
    columns_of(pipeline)["name"] = "exclude"
    assert run_to_pause(pipeline) == ["mask_lost"]


@sqlite_only
@pytest.mark.parametrize("read_mode", READ_MODES)
def test_safe_asks_before_a_column_that_may_be_derived(source, target, prepare, read_mode):
    pipeline = prepare({"email": HASH}, "safe", read_mode=read_mode)
    pipeline.catch_up()
    source.execute("ALTER TABLE people ADD login text; UPDATE people SET login = email")
    assert run_to_pause(pipeline) == ["add_column"]
    settle(pipeline, add_column="ignore")
    source.execute("ALTER TABLE people ALTER name TYPE text USING email")
    assert run_to_pause(pipeline) == ["change_type"]
    pipeline.resume(change_type="ignore", expect=USAGE)
    columns_of(pipeline)["name"] = HASH
    source.execute("UPDATE people SET id = 2")
    pipeline.catch_up()
    assert [key for key, *_ in target.rows("people")] == [2]
    assert "SECRET" not in dump(target)


@sqlite_only
@pytest.mark.parametrize(
    "swap",
    [
        "DROP TABLE people; ALTER TABLE n RENAME TO people",
        "ALTER TABLE people RENAME TO old; COMMIT; ALTER TABLE n RENAME TO people",
    ],
    ids=["dropped", "renamed"],
)
def test_and_when_the_table_is_built_anew_with_one(source, target, prepare, swap):
    pipeline = prepare({"email": "exclude"}, {"drop_table": "drop"})
    pipeline.catch_up()
    source.script(f"BEGIN; CREATE TABLE n AS SELECT *, email AS login FROM people; {swap}; COMMIT")
    assert run_to_pause(pipeline) == ["add_column"]
    settle(pipeline, add_column="ignore")
    assert target.rows("people") == [(1, "Ann")]


@sqlite_only
def test_and_when_the_hidden_column_is_gone_by_then(source, prepare):
    pipeline = prepare({"email": "exclude"}, "safe", read_mode="poll")
    pipeline.catch_up()
    source.script(
        "ALTER TABLE people ADD mail text; UPDATE people SET mail = email; "
        "ALTER TABLE people DROP email"
    )
    assert run_to_pause(pipeline) == ["add_column", "mask_lost"]


@sqlite_only
def test_safe_goes_on_where_the_user_has_spoken(source, target, prepare):
    pipeline = prepare({"email": HASH}, "safe")
    pipeline.catch_up()
    source.script(
        """ALTER TABLE people ALTER id TYPE bigint, ALTER email TYPE text USING lower(email);
           ALTER TABLE people RENAME email TO old; ALTER TABLE people ADD email text"""
    )
    pipeline.catch_up()
    pipeline.config["targets"]["main"]["strategy"] = {"preset": "safe", "add_column": "add"}
    source.execute("ALTER TABLE people ADD age int")
    pipeline.catch_up()
    assert target.columns("people") == ["id", "name", "old", "email", "age"]


def test_a_list_of_columns_lets_no_other_through(source, target, prepare):
    pipeline = prepare(["id", {"name": {"rename": "who"}}, "later"], "safe")
    pipeline.catch_up()
    source.script(
        GENERATED
        + """ALTER TABLE people ADD login text DEFAULT 'SECRET', ADD later int DEFAULT 7;
             ALTER TABLE people RENAME later TO n; INSERT INTO people VALUES (2, 'Bo', 'SECRET')"""
    )
    pipeline.catch_up()
    assert target.columns("people") == ["id", "who", "n"]
    assert target.rows("people") == [(1, "Ann", 7), (2, "Bo", 7)]
    assert "SECRET" not in dump(target)
    pipeline.command("verify")

    columns_of(pipeline)[1:] = ["n", {"email": HASH}]
    pipeline.catch_up()
    assert target.columns("people") == ["id", "n", "email"]
    assert all(len(row[2]) == 64 for row in target.rows("people"))


@sqlite_only
def test_an_unlisted_column_that_takes_a_listed_name(source, target, prepare):
    pipeline = prepare(["id", "name"])
    pipeline.catch_up()
    source.script("ALTER TABLE people DROP name; ALTER TABLE people RENAME email TO name")
    assert run_to_pause(pipeline) == ["mask_lost"]
    assert "SECRET" not in dump(target)
    settle(pipeline, mask_lost="accept")
    assert target.rows("people") == [(1, "SECRET 1")]


@sqlite_only
def test_a_list_needs_the_key(prepare):
    pipeline = prepare(["name"])
    assert run_to_pause(pipeline) == ["conflict"]
    assert "must be in the rule's list" in pipeline.status()["pending"][0]["what"]


@sqlite_only
@pytest.mark.parametrize(
    ("columns", "cause"),
    [([], "lists no column"), (["id", "id"], "listed twice"), (["id", ["a"]], "names no column")],
)
def test_a_malformed_list(source, target, make_pipeline, columns, cause):
    pipeline = make_pipeline(source, target, tables=[{"match": ".*", "columns": columns}])
    assert cause in pipeline.command("strategies", expect=2).stderr


@sqlite_only
@pytest.mark.parametrize(
    ("columns", "status", "options"),
    [({"email": "exclude"}, PAUSED, ["pause", "pause"]), (["id", "name"], 0, ["ignore"])],
    ids=["exclusion", "list"],
)
def test_plan_shows_what_becomes_of_a_new_column(installation, prepare, columns, status, options):
    pipeline = prepare(columns, "safe")
    pipeline.catch_up()
    (pipeline.path.parent / "1.sql").write_text(GENERATED)
    env = {"PG_CONFIG": str(installation.bin / "pg_config")}
    done = pipeline.command("plan", "--json", "1.sql", expect=status, env=env)
    changes = json.loads(done.stdout)["targets"]["main"]["changes"]
    assert [(c["column"], c["option"]) for c in changes] == [("shout", o) for o in options]


@sqlite_only
@pytest.mark.parametrize("read_mode", ["driftline", "pgoutput", "poll"])
def test_a_pattern_that_cannot_be_decided_pauses(source, target, make_pipeline, read_mode):
    source.execute(PEOPLE.replace("people", "customer_billing_address_history_entries"))
    rule = {"match": r"public\.(\w+_?)+_old|public\.customer_.*", "columns": {"email": "exclude"}}
    pipeline = make_pipeline(source, target, tables=[{"match": ".*"}, rule])
    pipeline.config["source"]["read_mode"] = read_mode
    assert "backtracks too much" in pipeline.catch_up(expect=PAUSED).stderr
    rule["match"] = r"public\.customer_.*"
    pipeline.catch_up()
    assert target.rows("customer_billing_address_history_entries") == [(1, "Ann")]


AWAY_AND_BACK = {
    "renamed": ("ALTER TABLE people RENAME TO away", "ALTER TABLE away RENAME TO people2"),
    "unlogged": ("ALTER TABLE people SET UNLOGGED", "ALTER TABLE people SET LOGGED"),
    "attached": (
        """CREATE TABLE root (LIKE people) PARTITION BY RANGE (id);
           ALTER TABLE root ATTACH PARTITION people DEFAULT""",
        "ALTER TABLE root DETACH PARTITION people",
    ),
}


@sqlite_only
@pytest.mark.parametrize("read_mode", ["driftline", "pgoutput", "poll"])
@pytest.mark.parametrize("way", AWAY_AND_BACK)
def test_masks_stay_with_a_table_that_leaves_and_returns(source, target, prepare, way, read_mode):
    strategy = {"preset": "follow", "add_column": "ignore"}
    pipeline = prepare({"email": "exclude"}, strategy, read_mode=read_mode)
    pipeline.catch_up()
    source.execute("ALTER TABLE people RENAME email TO mail")
    source.execute("ALTER TABLE people ADD email text, ADD ssn text DEFAULT 'SECRET'")
    for statement in AWAY_AND_BACK[way]:
        pipeline.catch_up()
        source.execute(statement)
    pipeline.catch_up()
    assert [target.rows(table) for table in target.tables()] == [[(1, "Ann")]]
    pipeline.status()


@sqlite_only
def test_a_table_that_returns_to_a_rule_that_hides_less(source, target, prepare):
    pipeline = prepare({"email": "exclude"})
    pipeline.config["tables"].append({"match": r"public\.folk"})
    pipeline.catch_up()
    source.script("ALTER TABLE people RENAME TO away; ALTER TABLE away RENAME TO folk")
    assert run_to_pause(pipeline) == ["mask_lost"]
    assert "SECRET" not in dump(target)


@sqlite_only
def test_an_ignored_table_keeps_its_masks_for_resync(source, target, prepare):
    pipeline = prepare({"email": "exclude"}, {"create_table": "ignore"}, "SELECT")
    pipeline.catch_up()
    source.script(
        PEOPLE
        + """ALTER TABLE people RENAME email TO t; ALTER TABLE people RENAME name TO email;
             ALTER TABLE people RENAME t TO name"""
    )
    pipeline.catch_up()
    pipeline.command("resync", "public.people")
    assert target.rows("people") == [(1,)]


@pytest.mark.parametrize("drop_table", ["keep", "drop", "watch"])
def test_an_ignored_column_stays_so_through_table_renames(source, target, prepare, drop_table):
    pipeline = prepare(None, {"add_column": "ignore", "drop_table": drop_table}, PEOPLE)
    source.execute("UPDATE people SET email = 'a'")
    pipeline.catch_up()
    source.execute("ALTER TABLE people ADD ssn text DEFAULT 'SECRET'")
    source.execute("ALTER TABLE people RENAME TO people2")
    pipeline.catch_up()
    source.execute(f"ALTER TABLE people2 RENAME TO people{'' if drop_table == 'watch' else 3}")
    pipeline.catch_up()
    assert {tuple(target.rows(table)) for table in target.tables()} == {((1, "Ann", "a"),)}
