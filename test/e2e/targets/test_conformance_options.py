"""Every driver carries out each option of a strategy that it offers."""

import json

import pytest

from harness.compare import differences
from harness.conformance import follow, table
from harness.pipeline import OK, PAUSED

pytestmark = pytest.mark.every_engine


def log(rows):
    return f"CREATE TABLE t (v text); INSERT INTO t VALUES {rows};"


# For each event: the source before it, the change, and for each option a database that the target
# must then equal; None stands for the source.
STRATEGIES = {
    "create_table": (table(), table("u"), {"ignore": table(), "create": None}),
    "drop_table": (
        table(),
        "DROP TABLE t",
        {"drop": None, "keep": table(), "watch": table(), "ignore": table()},
    ),
    "add_column": (
        table(),
        "ALTER TABLE t ADD c int DEFAULT 7; UPDATE t SET v = 'b' WHERE id = 2",
        {
            "ignore": table(),
            "add": None,
            "add_without_default": table("t", "(1, 'a', NULL), (2, 'b', 7)", "v varchar(5), c int"),
        },
    ),
    "drop_column": (
        table(),
        "ALTER TABLE t DROP v; UPDATE t SET id = 2 WHERE id = 2",
        {"drop": None} | dict.fromkeys(["keep", "ignore"], table(rows="(1, 'a'), (2, NULL)")),
    ),
    "change_type": (
        table(),
        "ALTER TABLE t ALTER v TYPE varchar(9) USING upper(v); INSERT INTO t VALUES (3, 'c')",
        {"ignore": table(rows="(1, 'a'), (2, 'b'), (3, 'c')"), "remap": None},
    ),
    "rename_column": (
        table(),
        "ALTER TABLE t RENAME v TO w; UPDATE t SET w = 'c' WHERE id = 2",
        {"ignore": table(rows="(1, 'a'), (2, 'c')"), "rename": None},
    ),
    "truncate": (
        table(),
        "TRUNCATE t; INSERT INTO t VALUES (2, NULL)",
        {"ignore": table(rows="(1, 'a'), (2, NULL)"), "truncate": None},
    ),
    "rename_table": (
        table(),
        "ALTER TABLE t RENAME TO u; INSERT INTO u VALUES (3, 'c')",
        {"as_drop": None, "ignore": None, "rename": None},
    ),
    "keyless_update": (
        log("('a')"),
        "UPDATE t SET v = 'b'; INSERT INTO t VALUES ('c')",
        {"ignore": log("('a'), ('c')"), "recopy": None},
    ),
}
OPTIONS = [(event, option) for event, (*_, ends) in STRATEGIES.items() for option in ends]


def offers(pipeline):
    (described,) = json.loads(pipeline.command("strategies", "--json").stdout)["targets"].values()
    return described["events"]


def test_every_offered_option_has_a_case(pipeline):
    offered = {(event, o) for event, each in offers(pipeline).items() for o in each["offered"]}
    assert offered - set(OPTIONS) == {(event, "pause") for event in STRATEGIES}


@pytest.mark.parametrize(("event", "option"), OPTIONS)
def test_an_option_after_a_pause(source, target, make_source, make_pipeline, event, option):
    before, change, ends = STRATEGIES[event]
    pipeline = make_pipeline(source, target, {"preset": "follow", event: "pause"})
    follow(pipeline, before)
    source.execute(change)
    pipeline.catch_up(expect=PAUSED)
    assert [pending["event"] for pending in pipeline.status()["pending"]] == [event]

    if option not in offers(pipeline)[event]["offered"]:
        assert pipeline.resume(expect=None, **{event: option}).returncode != OK
        pipeline.catch_up(expect=PAUSED)
        return
    pipeline.resume(**{event: option})
    pipeline.catch_up()
    expected = source
    if ends[option]:
        expected = make_source()
        expected.execute(ends[option])
    assert differences(expected, target) == []
