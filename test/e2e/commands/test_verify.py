"""`driftline verify` finds every difference that no strategy explains, and no other."""

import json
import subprocess

import pytest

from harness.pipeline import DIFFERENT, FAILED, OK, PAUSED, USAGE
from harness.proxy import Proxy

SHOP = """CREATE TABLE cups (id int PRIMARY KEY, name text, price numeric);
          CREATE TABLE sales (amount int); ALTER TABLE sales REPLICA IDENTITY FULL;
          INSERT INTO cups SELECT n, 'cup ' || n, n FROM generate_series(1, 4) n;
          INSERT INTO sales VALUES (5), (5), (6)"""


def verify(pipeline, *tables, expect=OK):
    output = pipeline.command("verify", "--json", *tables, expect=expect).stdout
    found = json.loads(output)["targets"]["main"]["tables"]
    return {name.removeprefix("public."): result for name, result in found.items()}


def keys(result):
    kinds = ("missing", "extra", "different", "preserved")
    return {kind: sorted(result[kind]["keys"]) for kind in kinds if kind in result}


@pytest.fixture
def shop(source, pipeline):
    source.execute(SHOP)
    pipeline.sync()
    return pipeline


def test_differing_keys_are_named(target, shop):
    assert verify(shop)["cups"] == {"result": "equal", "rows": 4}
    target.query("UPDATE cups SET id = 9 WHERE id = 1")
    target.query("UPDATE cups SET price = '2.0' WHERE id = 2")
    target.query("UPDATE cups SET name = NULL WHERE id = 3")
    assert list(verify(shop, "public.sales")) == ["sales"]
    target.query("INSERT INTO sales VALUES (5)")

    found = verify(shop, expect=DIFFERENT)
    assert keys(found["cups"]) == {
        "missing": ["id=1"],
        "extra": ["id=9"],
        "different": ["id=2", "id=3"],
    }
    assert found["sales"]["extra"] == {"count": 1, "keys": ["amount=5"]}
    assert "id=9" in shop.command("verify", expect=DIFFERENT).stdout
    shop.command("verify", "public.mugs", expect=USAGE)


def test_differing_columns_are_named(target, shop):
    target.query("ALTER TABLE cups RENAME COLUMN name TO title")
    assert verify(shop, expect=DIFFERENT)["cups"]["columns"] == [
        'column "name" is missing',
        'column "title" is only in the target',
    ]


def test_unapplied_rows_hide_no_other_difference(source, target, shop):
    source.execute("""UPDATE cups SET id = 7 WHERE id = 1; DELETE FROM cups WHERE id = 2;
                      UPDATE sales SET amount = amount + 1; DELETE FROM sales WHERE amount = 7""")
    assert verify(shop)["cups"]["in_flight"]["count"] == 3
    target.query("DELETE FROM cups WHERE id = 4")
    target.query("DELETE FROM sales WHERE amount = 6")
    found = verify(shop, expect=DIFFERENT)
    assert keys(found["cups"]) == {"missing": ["id=4"]}
    assert keys(found["sales"]) == {"missing": ["amount=6"]}


def test_an_unapplied_migration_is_no_difference(source, target, make_pipeline):
    source.execute(SHOP)
    pipeline = make_pipeline(source, target, "safe")
    assert "has not been copied" in pipeline.command("verify", expect=FAILED).stderr
    pipeline.sync()
    source.execute("ALTER TABLE cups DROP name; CREATE TABLE mugs (); INSERT INTO sales VALUES (1)")
    expected = {"cups": "not_compared", "mugs": "not_compared", "sales": "equal"}

    assert {n: r["result"] for n, r in verify(pipeline, expect=FAILED).items()} == expected
    pipeline.catch_up(expect=PAUSED)
    assert {n: r["result"] for n, r in verify(pipeline, expect=PAUSED).items()} == expected


def test_what_strategies_left_is_listed_apart(source, target, make_pipeline):
    source.execute(SHOP)
    strategy = {"truncate": "ignore", "drop_column": "keep", "add_column": "add_without_default"}
    pipeline = make_pipeline(source, target, {**strategy, "rename_column": "ignore"})
    pipeline.sync()
    source.execute("""ALTER TABLE cups DROP name; ALTER TABLE cups RENAME price TO cost;
                      ALTER TABLE sales ADD day int DEFAULT 1;
                      TRUNCATE cups; INSERT INTO cups VALUES (1, 0), (2, 0)""")
    pipeline.catch_up()

    found = verify(pipeline)
    assert keys(found["cups"]) == {"preserved": ["id=3", "id=4"]}
    assert found["cups"]["uncompared_columns"] == ["name"]
    assert found["sales"]["uncompared_columns"] == ["day"]
    target.query("UPDATE cups SET price = 1 WHERE id = 2")
    assert keys(verify(pipeline, expect=DIFFERENT)["cups"])["different"] == ["id=2"]


def test_masks_scripts_and_type_rules_are_followed(source, target, make_pipeline):
    source.execute(f"""{SHOP}; CREATE TABLE people (email text PRIMARY KEY, pin int, note text);
                       INSERT INTO people VALUES ('ann@shop', 1234, 'secret')""")
    script = "function transform(r) r.twice = r.id * 2; if r.id > 1 then return r end end"
    masks = {
        "email": {"mask": "hash", "key": "k"},
        "pin": "exclude",
        "note": {"mask": "constant", "value": "hidden"},
    }
    rules = [
        {"match": r"public\.cups", "transform": {"lua": script, "columns": {"twice": "int"}}},
        {"match": r"public\.people", "columns": masks},
    ]
    pipeline = make_pipeline(source, target, tables=rules, types={"numeric": "numeric(12,3)"})
    pipeline.catch_up()
    assert sorted(verify(pipeline)) == ["cups", "people"]

    target.query("UPDATE cups SET twice = 0 WHERE id = 2")
    target.query("DELETE FROM people")
    found = verify(pipeline, expect=DIFFERENT)
    assert keys(found["cups"]) == {"different": ["id=2"]}
    assert found["people"]["missing"]["count"] == 1
    assert "ann" not in json.dumps(found)


def test_awkward_values_are_equal_to_themselves(source, pipeline):
    source.execute(r"""
        CREATE TABLE odd (b bool, r real, d float8, n numeric, c char(4), x bytea, t timestamptz,
                          j jsonb, a text[], m money, i interval, p point);
        INSERT INTO odd VALUES
            (true, 0.1, 'NaN', 1.500, 'a', '\x', '2024-01-01', '{"a": 1.0}', '{"\t",NULL}', 1,
             '1 mon', '(1,2)'),
            (false, '-Infinity', '-0', 'NaN', '', '\x00ff', 'infinity', 'null', '{}', -1, '0',
             NULL),
            (NULL, 1e-45, 1e308, 1e100, E'\\N', NULL, '0044-03-15 BC', NULL, NULL, NULL, NULL,
             NULL);
        CREATE TABLE computed (id int, twice int GENERATED ALWAYS AS (id * 2) STORED);
        INSERT INTO computed VALUES (1)""")
    pipeline.catch_up()
    assert verify(pipeline)["odd"] == {"result": "equal", "rows": 3}


@pytest.mark.parametrize("engine", ["postgres"])
@pytest.mark.parametrize("side", ["source", "target"])
def test_a_label_renamed_while_it_reads_is_no_difference(source, pipeline, cleanup, side):
    def rename():
        source.execute("ALTER TYPE size RENAME VALUE 'small' TO 'short'")
        pipeline.catch_up()

    source.execute("""CREATE TYPE size AS ENUM ('small');
                      CREATE TABLE cups (id int PRIMARY KEY, s size);
                      INSERT INTO cups VALUES (1, 'small')""")
    pipeline.sync()
    end = pipeline.config["source"] if side == "source" else pipeline.config["targets"]["main"]
    proxy = cleanup.enter_context(Proxy(end["url"]))
    end["url"] = proxy.url
    proxy.before(b"COPY (SELECT id" if side == "source" else b"COPY (SELECT", rename)

    assert verify(pipeline)["cups"]["result"] == "equal"
    assert pipeline.targets["main"].rows("cups") == [(1, "short")]


@pytest.mark.slow
def test_no_false_alarm_under_load_and_migrations(source, target, pipeline, cleanup):
    source.client("pgbench", "--initialize", "--quiet")
    pipeline.catch_up()
    command = source.client_command("pgbench", "--no-vacuum", "--client=2", "--rate=200", "-T600")
    load = cleanup.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
    cleanup.callback(load.kill)
    small = [f"public.pgbench_{name}" for name in ("tellers", "branches", "history")]

    with pipeline.start() as run:
        run.wait_until(lambda: target.query("SELECT 1 FROM pgbench_history"), "the load")
        for migration in (
            "ALTER TABLE pgbench_tellers ADD badge uuid DEFAULT gen_random_uuid()",
            "ALTER TABLE pgbench_history DROP filler",
            "CREATE TABLE fees AS SELECT 1 AS n",
        ):
            check = pipeline.start("verify", *small)
            source.execute(migration)
            check.wait()
        assert len(verify(pipeline)) == 5
    assert {result["result"] for result in verify(pipeline, *small).values()} == {"equal"}
    assert load.poll() is None
