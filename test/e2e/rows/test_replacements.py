"""Type rules that say what to write in place of a value."""

import pytest

from harness.compare import differences
from harness.pipeline import OK, PAUSED, USAGE


@pytest.mark.every_engine
def test_values_are_replaced_on_every_path(source, target, make_source, make_pipeline):
    types = {
        "float8": {"replace": {"NaN": None, "Infinity": "1e+308"}},
        "date": {"replace": {"infinity": "9999-12-31"}},
    }
    pipeline = make_pipeline(source, target, types=types)
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, f float8 NOT NULL);
           INSERT INTO t VALUES (1, 'NaN'), (2, 0.5)"""
    )
    pipeline.catch_up()
    source.execute(
        """ALTER TABLE t ADD until date NOT NULL DEFAULT 'infinity';
           INSERT INTO t VALUES (3, 'Infinity', '2030-01-01')"""
    )
    pipeline.catch_up()

    expected = make_source()
    expected.execute(
        """CREATE TABLE t (id int PRIMARY KEY, f float8, until date);
           INSERT INTO t VALUES (1, NULL, '9999-12-31'), (2, 0.5, '9999-12-31'),
               (3, 1e308, '2030-01-01')"""
    )
    assert differences(expected, target) == []
    if target.verifiable:
        pipeline.command("verify")


@pytest.mark.every_engine
@pytest.mark.parametrize("copied", [0, 1, 2])
def test_a_replacement_merges_no_keys(source, target, make_pipeline, copied):
    pipeline = make_pipeline(
        source, target, types={"date": {"replace": {"infinity": "9999-12-31"}}}
    )
    inserts = ["INSERT INTO t VALUES ('infinity', 1)", "INSERT INTO t VALUES ('9999-12-31', 2)"]
    source.execute("; ".join(["CREATE TABLE t (d date PRIMARY KEY, n int)", *inserts[:copied]]))
    for insert in inserts[copied:]:
        # A log cannot be searched for the other key, so the first row pauses it already.
        pipeline.catch_up(expect=PAUSED if target.is_log and "9999" in insert else OK)
        source.execute(insert)
    assert "(d)=(" in pipeline.catch_up(expect=PAUSED).output


@pytest.mark.parametrize("engine", ["mariadb"])
def test_a_changed_replacement_reaches_the_rows_that_are_there(source, target, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, f float8); INSERT INTO t VALUES (1, 2)")
    pipeline.catch_up()
    source.execute("INSERT INTO t VALUES (2, 'NaN')")
    pipeline.catch_up(expect=PAUSED)
    for replace, values, copies in [
        ({"NaN": 0}, [2, 0], 1),
        ({"NaN": -1}, [2, -1], 2),
        ({"NaN": -1, "2": 3}, [3, -1], 3),
    ]:
        pipeline.config["types"] = {"float8": {"replace": replace}}
        pipeline.catch_up()
        assert [f for _, f in target.rows("t")] == values
        assert pipeline.status()["copies"] == copies


@pytest.mark.parametrize("engine", ["sqlite"])
@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ({}, 'needs "type" or "replace"'),
        ({"replace": {"NaN": [0]}}, "one value, or null"),
        ({"replce": {"NaN": 0}}, '"replace"'),
    ],
)
def test_a_malformed_rule_is_a_configuration_error(source, target, make_pipeline, rule, cause):
    pipeline = make_pipeline(source, target, types={"float8": rule})
    assert cause in pipeline.catch_up(expect=USAGE).stderr
