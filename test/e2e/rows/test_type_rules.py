"""Target types that are not the source's own, and values that do not fit them."""

from decimal import Decimal

import pytest

from harness.pauses import run_to_rejection, settle

postgres = pytest.mark.parametrize("engine", ["postgres"])


def test_the_most_specific_rule_wins_and_a_targets_own_first(source, target, make_pipeline):
    source.execute(
        """CREATE DOMAIN code AS int; CREATE TYPE mood AS ENUM ('ok');
           CREATE TABLE t (a numeric(12,2), b numeric, c code, d int, e mood, f int8)"""
    )
    types = {"numeric(12,2)": "numeric(14,2)", "numeric": "text", "code": "smallint"}
    types |= {"int4": "bigint", "enum": "text", "bigint": "numeric"}
    pipeline = make_pipeline(source, target, types=types)
    pipeline.config["targets"]["main"]["types"] = {"int8": "text"}
    pipeline.catch_up()
    declared = " ".join(target.tables()["t"].values()).lower()
    assert declared == "numeric(14,2) text smallint bigint text text"


def test_remap_and_a_changed_rule_choose_again(source, target, make_pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 5)")
    pipeline = make_pipeline(source, target, types={"bigint": "text"})
    pipeline.sync()
    source.execute("ALTER TABLE t ALTER n TYPE bigint")
    pipeline.catch_up()
    assert target.rows("t") == [(1, "5")]
    del pipeline.config["types"]
    pipeline.sync()


@postgres
def test_a_remap_to_a_narrower_target_type_rounds_nothing(source, target, make_pipeline):
    source.execute(
        "CREATE TABLE t (id int PRIMARY KEY, n numeric(8,4)); INSERT INTO t VALUES (1, 0.1234)"
    )
    pipeline = make_pipeline(source, target, types={"numeric(12,4)": "numeric(12,2)"})
    pipeline.sync()
    source.execute("ALTER TABLE t ALTER n TYPE numeric(12,4)")
    assert "would be rounded" in run_to_rejection(pipeline)["detail"]
    del pipeline.config["types"]
    pipeline.sync()


@postgres
@pytest.mark.parametrize(
    ("old", "new", "fits", "misfit"),
    [
        ("int", "bigint", "2147483647", "2147483648"),
        ("numeric(5,2)", "numeric", "1.250", "1.255"),
        ("varchar(3)", "text", "ééé", "abc "),
        ("real", "float8", "0.5", "0.123456789"),
        ("date", "timestamp", "2024-01-01", "2024-01-01 10:00"),
        ("timestamp", "text", "2024-01-01 10:00", "2024-01-01 10:00+05"),
        ("interval day", "interval", "2 days", "2 days 3 hours"),
    ],
)
def test_an_ignored_change_pauses_for_a_value_that_does_not_fit(
    source, target, make_pipeline, old, new, fits, misfit
):
    source.execute(f"CREATE TABLE t (id int PRIMARY KEY, v {old})")
    pipeline = make_pipeline(source, target, {"change_type": "ignore"})
    pipeline.sync()
    source.execute(f"ALTER TABLE t ALTER v TYPE {new}; INSERT INTO t VALUES (1, %s)", fits)
    source.execute("INSERT INTO t VALUES (2, %s)", misfit)
    rejection = run_to_rejection(pipeline)
    assert (rejection["row"], "does not fit" in rejection["detail"]) == ("(id)=(2)", True)
    target.query(f"ALTER TABLE t ALTER v TYPE {new}")
    settle(pipeline)
    assert target.rows("t")[1] == source.query("SELECT * FROM t WHERE id = 2")[0]


@pytest.mark.parametrize("engine", ["sqlite"])
@pytest.mark.parametrize(("old", "misfit"), [("int", "007"), ("float8", "0.12345678901234567891")])
def test_sqlite_never_stores_text_as_another_number(source, target, make_pipeline, old, misfit):
    source.execute(f"CREATE TABLE t (id int PRIMARY KEY, v {old})")
    pipeline = make_pipeline(source, target, {"change_type": "ignore"})
    pipeline.sync()
    source.execute("ALTER TABLE t ALTER v TYPE text; INSERT INTO t VALUES (1, '7')")
    source.execute("INSERT INTO t VALUES (2, %s)", misfit)
    assert run_to_rejection(pipeline)["row"] == "(id)=(2)"
    assert target.rows("t") == [(1, 7)]


def test_the_default_of_a_new_column_must_fit(source, target, make_pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    pipeline = make_pipeline(source, target, types={"numeric": "numeric(6,1)"})
    pipeline.sync()
    source.execute("ALTER TABLE t ADD n numeric DEFAULT 0.25")
    assert "would be rounded" in run_to_rejection(pipeline)["detail"]
    pipeline.config["types"] = {"numeric": "numeric(6,2)"}
    pipeline.catch_up()
    assert target.rows("t") == [(1, Decimal("0.25"))]
