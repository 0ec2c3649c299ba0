"""A rejected row is named by its key. Its values, which contain "SECRET", are shown on request."""

import pytest

from harness.pauses import run_to_rejection

ROW = "INSERT INTO t VALUES (2, 0, 'SECRET ' || repeat('4111 ', 100))"
RAISE = """CREATE FUNCTION judge(text) RETURNS bool LANGUAGE plpgsql
           AS 'BEGIN RAISE ''no card like %'', $1 USING HINT = $1; END';
           ALTER TABLE t ADD CHECK (judge(card)) NOT VALID"""


@pytest.mark.parametrize(
    ("engine", "key", "guard", "cause"),
    [
        ("postgres", "PRIMARY KEY", "ALTER TABLE t ADD CHECK (n > 0)", "t_n_check"),
        ("postgres", "", "ALTER TABLE t ADD CHECK (n > 0)", "t_n_check"),
        ("postgres", "PRIMARY KEY", "CREATE UNIQUE INDEX ON t (left(card, 6))", "card"),
        ("postgres", "PRIMARY KEY", "ALTER TABLE t ADD CHECK (card::int > 0) NOT VALID", "integer"),
        ("postgres", "PRIMARY KEY", RAISE, "o card like"),
        ("mariadb", "PRIMARY KEY", "CREATE UNIQUE INDEX cards ON t (card(13))", "cards"),
        ("sqlite", "PRIMARY KEY", None, "bad card"),
    ],
    ids=["check", "no key", "unique", "cast", "raise", "mariadb", "script"],
)
def test_a_rejected_row(source, target, pipeline, key, guard, cause):
    source.execute(
        f"""CREATE TABLE t (id int {key}, n int, card text);
            INSERT INTO t VALUES (1, 1, 'SECRET 4111 4')"""
    )
    pipeline.config["on_pause"] = "cat > page"
    if guard is None:
        fail = "if row.id == 2 then error('bad card ' .. row.card) end"
        lua = f"function transform(row) {fail} return row end"
        pipeline.config["tables"][0]["transform"] = {"lua": lua}
    pipeline.catch_up()
    if guard:
        target.query(guard)
    source.execute(ROW)
    rejection = run_to_rejection(pipeline)
    assert rejection["row"] == ("(id)=(2)" if key else "(no key)")
    assert cause in rejection["detail"]

    told = "".join(process.output for process in pipeline.processes)
    told += (pipeline.path.parent / "page").read_text()
    assert "SECRET" not in told
    assert "4111 4111" not in told
    assert "SECRET 4111" in pipeline.command("status", "--show-values", expect=3).stdout


@pytest.mark.parametrize(
    ("engine", "value", "new_type"),
    [
        ("mariadb", "SECRET", "int"),
        ("postgres", "41114111411141", "int"),
        ("postgres", 'a" SECRET', "int"),
        ("postgres", "SECRET", "jsonb"),
    ],
)
def test_a_preserved_row_that_fails_an_alter(source, target, make_pipeline, value, new_type):
    source.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, %s)", value
    )
    pipeline = make_pipeline(source, target, {"truncate": "ignore"})
    pipeline.catch_up()
    source.script(f"TRUNCATE t; ALTER TABLE t ALTER v TYPE {new_type} USING v::{new_type}")
    assert value[-6:] not in repr(run_to_rejection(pipeline))


@pytest.mark.parametrize("engine", ["mariadb"])
def test_values_that_the_server_joins(source, target, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, a int, b int)")
    pipeline.catch_up()
    target.query("CREATE UNIQUE INDEX pair ON t (a, b)")
    source.execute("INSERT INTO t VALUES (1, 737, 919), (2, 737, 919)")
    detail = run_to_rejection(pipeline)["detail"]
    assert "pair" in detail
    assert "737" not in detail
