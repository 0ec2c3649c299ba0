"""Hidden values never reach the target. They all contain "SECRET", which each test looks for."""

import hmac

import pytest

from harness.pauses import dump, run_to_pause, run_to_rejection, settle

PEOPLE = """
    CREATE TYPE status AS ENUM ('SECRET label');
    CREATE TABLE people (id int PRIMARY KEY, name text, email text DEFAULT 'SECRET default',
                         note text NOT NULL DEFAULT 'SECRET note', ssn status);
    INSERT INTO people VALUES (1, 'Ann', 'SECRET 1', DEFAULT, 'SECRET label');"""
HASH = {"mask": "hash", "key": "k"}


def masks():
    return {"email": HASH, "note": {"mask": "constant", "value": "-"}, "ssn": "exclude"}


def hashed(value, key="k"):
    return hmac.new(key.encode(), value.encode(), "sha256").hexdigest()


ANN = (1, "Ann", hashed("SECRET 1"), "-")


@pytest.fixture
def started(source, target, make_pipeline):
    """Masks the tables whose names start with "people", and replicates the others as they are."""

    def start(sql=PEOPLE, strategy="follow", **rule):
        source.execute(sql)
        rules = [{"match": r"public\.people.*", "columns": masks(), **rule}, {"match": ".*"}]
        pipeline = make_pipeline(source, target, strategy, tables=rules)
        pipeline.catch_up()
        return pipeline

    return start


def assert_hidden(pipeline):
    assert "SECRET" not in dump(pipeline.targets["main"])
    assert not any("SECRET" in process.output for process in pipeline.processes)


def test_the_copy_the_stream_and_rewrites(source, target, started):
    pipeline = started(columns=masks() | {"name": {"rename": "who"}})
    assert (target.columns("people"), target.rows("people")) == (
        ["id", "who", "email", "note"],
        [ANN],
    )
    source.script(
        """INSERT INTO people VALUES (2, 'Bo'), (3, 'Cy');
           UPDATE people SET email = NULL WHERE id = 3;
           ALTER TYPE status RENAME VALUE 'SECRET label' TO 'SECRET other';
           ALTER TABLE people ALTER email TYPE varchar USING email || '!', ALTER note TYPE char(20),
                              ALTER note SET DEFAULT 'SECRET again'"""
    )
    pipeline.catch_up()
    assert target.rows("people") == [
        (1, "Ann", hashed("SECRET 1!"), "-"),
        (2, "Bo", hashed("SECRET default!"), "-"),
        (3, "Cy", None, "-"),
    ]
    pipeline.command("verify")
    assert_hidden(pipeline)


@pytest.mark.parametrize("rename_table", ["rename", "as_drop"])
def test_a_mask_follows_both_the_column_and_the_name(source, target, started, rename_table):
    pipeline = started(strategy={"preset": "follow", "rename_table": rename_table})
    source.script(
        """ALTER TABLE people RENAME email TO old; ALTER TABLE people RENAME ssn TO tax;
           ALTER TABLE people ADD email text DEFAULT 'SECRET new', ADD ssn text DEFAULT 'SECRET';
           ALTER TABLE people RENAME TO people2"""
    )
    pipeline.catch_up()
    pipeline.command("resync", "--all")
    assert target.rows("people2") == [(*ANN, hashed("SECRET new"))]
    assert_hidden(pipeline)


def test_what_a_pause_stores(source, target, started):
    pipeline = started(PEOPLE + "ALTER TABLE people DROP CONSTRAINT people_pkey", "pause")
    source.execute(
        """ALTER TABLE people RENAME email TO old; ALTER TABLE people ADD email text
           DEFAULT 'SECRET new'; ALTER TABLE people RENAME note TO n2;
           ALTER TABLE people ADD note text DEFAULT 'SECRET' || random()"""
    )
    assert run_to_pause(pipeline) == ["rename_column", "add_column"] * 2
    assert_hidden(pipeline)
    settle(pipeline, rename_column="rename", add_column="add")
    target.query("CREATE UNIQUE INDEX mine ON people (email)")
    source.execute("INSERT INTO people TABLE people")
    assert run_to_rejection(pipeline)["row"] == "(no key)"
    assert hashed("SECRET 1") in pipeline.command("status", "--show-values", expect=3).stdout
    assert_hidden(pipeline)
    settle(pipeline, "--skip-row")
    assert_hidden(pipeline)


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("error(row.email)", "withheld"),
        ("row[row.ssn] = 1", "withheld"),
        ("row.id = 7", "part of the key"),
    ],
    ids=["error", "column", "harmless"],
)
def test_the_error_of_a_script(source, started, line, told):
    lua = f"function transform(row) if row.id == 2 then {line} end return row end"
    pipeline = started(transform={"lua": lua})
    source.execute("INSERT INTO people VALUES (2, 'Bo', 'SECRET 2', 'SECRET', 'SECRET label')")
    assert told in run_to_rejection(pipeline)["detail"]
    assert_hidden(pipeline)


def test_a_masked_name_that_the_table_lacks(source, target, started):
    pipeline = started()
    source.execute("CREATE TABLE people2 AS SELECT id, email AS mail, note, ssn FROM people")
    assert run_to_pause(pipeline) == ["mask_lost"]
    assert_hidden(pipeline)
    pipeline.config["tables"][0]["columns"]["mail"] = HASH
    for table in "public.people", "public.people2":
        assert run_to_pause(pipeline) == ["mask_lost"]
        pipeline.resume("--table", table, mask_lost="accept")
    pipeline.catch_up()
    assert target.rows("people2") == [(1, hashed("SECRET 1"), "-")]
    assert_hidden(pipeline)


def test_an_accepted_mask_waits_for_its_column(source, target, started):
    pipeline = started()
    pipeline.config["tables"][0]["columns"]["phone"] = HASH
    assert run_to_pause(pipeline) == ["mask_lost"]
    settle(pipeline, mask_lost="accept")
    source.execute("ALTER TABLE people ADD phone text DEFAULT 'SECRET phone'")
    source.execute(
        """ALTER TABLE people ADD tel text; UPDATE people SET tel = phone;
           ALTER TABLE people DROP phone"""
    )
    assert run_to_pause(pipeline) == ["mask_lost"]
    assert target.rows("people") == [(*ANN, hashed("SECRET phone"))]
    assert_hidden(pipeline)


@pytest.mark.parametrize(
    ("setup", "move"),
    [
        ("", "ALTER TABLE people RENAME TO folk"),
        (
            "CREATE TABLE folk (LIKE people) PARTITION BY RANGE (id)",
            "ALTER TABLE folk ATTACH PARTITION people DEFAULT",
        ),
        (
            """ALTER TABLE people RENAME TO part;
               CREATE TABLE people (LIKE part) PARTITION BY RANGE (id);
               ALTER TABLE people ATTACH PARTITION part DEFAULT""",
            "ALTER TABLE people DETACH PARTITION part",
        ),
    ],
    ids=["renamed", "attached", "detached"],
)
def test_rows_that_move_to_a_rule_that_masks_less(source, started, setup, move):
    pipeline = started(PEOPLE.replace("SECRET label", "label") + setup)
    source.execute(move)
    assert run_to_pause(pipeline) == ["mask_lost"] * 3
    assert_hidden(pipeline)
    pipeline.resume(mask_lost="accept")
    pipeline.catch_up()
    assert "SECRET 1" in dump(pipeline.targets["main"])


def test_a_key_takes_only_the_hash(source, target, make_pipeline):
    source.execute(
        "CREATE TABLE t (k text PRIMARY KEY, n int); INSERT INTO t VALUES ('SECRET 1', 1)"
    )
    rule = {"match": ".*", "columns": {"k": "exclude"}}
    pipeline = make_pipeline(source, target, tables=[rule])
    assert run_to_pause(pipeline) == ["conflict"]
    rule["columns"]["k"] = HASH
    pipeline.catch_up()
    source.script(
        """INSERT INTO t VALUES ('SECRET 2', 2); UPDATE t SET k = 'SECRET 3' WHERE n = 1;
           DELETE FROM t WHERE n = 2; UPDATE t SET n = 3"""
    )
    pipeline.catch_up()
    assert target.rows("t") == [(hashed("SECRET 3"), 3)]
    assert_hidden(pipeline)


def test_new_masks_clear_what_was_there_even_in_preserved_rows(source, target, started):
    sql = PEOPLE.replace("SECRET label", "label")
    pipeline = started(sql, {"truncate": "ignore"}, columns={"name": {"rename": "name"}})
    source.execute("TRUNCATE people; INSERT INTO people VALUES (2, 'Bo', 'SECRET 2')")
    pipeline.catch_up()
    pipeline.config["tables"][0]["columns"] = masks()
    pipeline.catch_up()
    assert target.rows("people") == [(1, "Ann", None, None), (2, "Bo", hashed("SECRET 2"), "-")]
    assert_hidden(pipeline)


def test_a_changed_or_removed_mask_copies_the_table_again(source, target, started):
    pipeline = started(PEOPLE + "CREATE TABLE other (id int)")
    pipeline.config["tables"][0]["columns"]["email"] = {"mask": "hash", "key": "new"}
    pipeline.catch_up()
    assert target.rows("people") == [(1, "Ann", hashed("SECRET 1", "new"), "-")]
    assert pipeline.status()["copies"] == 3
    del pipeline.config["tables"][0]
    pipeline.sync()
    assert target.engine != "postgres" or target.tables()["people"]["ssn"].endswith("status")
    source.execute("INSERT INTO people VALUES (2, 'Bo', '', '', 'SECRET label')")
    pipeline.sync()


def test_a_partition_of_a_masked_column_goes_by_a_copy(source, target, make_pipeline):
    source.execute(
        """CREATE TABLE t (k text PRIMARY KEY) PARTITION BY LIST (k);
           CREATE TABLE one PARTITION OF t FOR VALUES IN ('SECRET 1');
           CREATE TABLE two PARTITION OF t FOR VALUES IN ('SECRET 2');
           INSERT INTO t VALUES ('SECRET 1'), ('SECRET 2')"""
    )
    pipeline = make_pipeline(
        source, target, "safe", tables=[{"match": ".*", "columns": {"k": HASH}}]
    )
    pipeline.catch_up()
    source.execute("DROP TABLE one")
    run_to_pause(pipeline)
    assert_hidden(pipeline)
    settle(pipeline, truncate="truncate")
    assert target.rows("t") == [(hashed("SECRET 2"),)]
