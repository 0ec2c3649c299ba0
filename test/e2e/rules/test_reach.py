"""Rules that exclude tables, and rules that are for only some targets."""

import pytest

from harness.pipeline import USAGE

TABLES = """CREATE TABLE users (id int PRIMARY KEY, email text);
            INSERT INTO users VALUES (1, 'a@b'); CREATE TABLE audit (id int)"""


@pytest.mark.parametrize("engine", ["sqlite"])
@pytest.mark.parametrize("read_mode", ["driftline", "pgoutput", "poll"])
def test_an_exclusion_wins_wherever_it_stands(source, target, make_pipeline, read_mode):
    source.execute(TABLES)
    rules = [{"match": r"public\.audit.*", "exclude": True}, {"match": r"public\..*"}]
    pipeline = make_pipeline(source, target, tables=rules)
    pipeline.config["source"]["read_mode"] = read_mode
    pipeline.catch_up()
    source.script(
        "INSERT INTO audit VALUES (1); UPDATE audit SET id = 2; CREATE TABLE audit2 (id int)"
    )
    pipeline.catch_up()
    assert list(target.tables()) == ["users"]

    del rules[0]
    pipeline.sync()


def test_one_file_serves_a_masked_and_an_unmasked_target(source, make_target, make_pipeline):
    source.execute(TABLES)
    plain, masked = make_target("postgres"), make_target("sqlite")
    rules = [
        {"match": ".*"},
        {"match": ".*", "targets": ["plain"], "mode": "soft_delete"},
        {"match": r"public\.users", "targets": ["masked"], "columns": {"email": "exclude"}},
        {"match": r"public\.audit", "targets": "masked", "exclude": True},
    ]
    pipeline = make_pipeline(source, {"plain": plain, "masked": masked}, tables=rules)
    pipeline.catch_up()
    assert plain.query("SELECT email, _deleted_at FROM users") == [("a@b", None)]
    assert set(plain.tables()) == {"users", "audit"}
    assert {table: masked.rows(table) for table in masked.tables()} == {"users": [(1,)]}
    pipeline.command("verify")


@pytest.mark.parametrize("engine", ["sqlite"])
@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ([{"match": ".*", "targets": ["mian"]}], 'unknown target "mian"'),
        ([{"match": ".*", "targets": []}], "lists no targets"),
        ([{"match": "x", "exclude": True}], 'no rule selects tables for target "main"'),
        (
            [{"match": ".*"}, {"match": "x", "exclude": True, "columns": ["id"]}],
            "has other settings",
        ),
        ([{"match": ".*", "mode": "history"}, {"match": ".*"}], 'differs in "mode"'),
        ([{"match": ".*", "mode": "soft-delete"}], "soft_delete"),
    ],
)
def test_mistakes(source, target, make_pipeline, rules, cause):
    pipeline = make_pipeline(source, target, tables=rules)
    assert cause in pipeline.command("strategies", expect=USAGE).stderr
