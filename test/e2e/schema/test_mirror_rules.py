"""How `schema: full` meets rules, strategies, the target's own objects and the other commands."""

import json
import signal

import pytest

from harness.pauses import run_to_pause, settle
from harness.pipeline import DIFFERENT, FAILED
from harness.schemas import assert_same_schema, dump, schema_differences

SHOP = """
CREATE TABLE customers (id serial PRIMARY KEY, email text UNIQUE, n int CHECK (n > 0));
CREATE TABLE orders (id serial PRIMARY KEY, customer int REFERENCES customers, total int DEFAULT 0);
CREATE INDEX ON orders (customer);
CREATE VIEW totals AS SELECT customer, sum(total) FROM orders GROUP BY 1;
INSERT INTO customers VALUES (1, 'a@b', 1); INSERT INTO orders VALUES (1, 1, 5)"""


def left_out(pipeline):
    return {each["object"]: each["state"] for each in pipeline.status()["left_out"]}


@pytest.mark.parametrize("start", ["tables", "indexes"])
def test_the_level_is_raised_on_a_running_pipeline(source, mirror, start):
    source.execute(SHOP)
    mirror.config["targets"]["main"]["schema"] = start
    mirror.sync()
    copies = mirror.status()["copies"]
    with mirror.start() as run:
        run.wait_until(lambda: mirror.status()["running"], "the applier")
        mirror.config["targets"]["main"]["schema"] = "full"
        mirror.status()
        run.send(signal.SIGHUP)
        run.wait_until(lambda: not schema_differences(source, mirror.copy), "the schema")
        source.execute("ALTER TABLE orders ADD note text DEFAULT '' CHECK (note <> 'x')")
        run.wait_until(lambda: not schema_differences(source, mirror.copy), "the migration")
    assert mirror.status()["copies"] == copies
    mirror.config["targets"]["main"]["schema"] = start
    assert "cannot be lowered" in mirror.catch_up(expect=FAILED).stderr


def test_a_target_that_was_made_from_a_dump(source, mirror):
    source.execute(SHOP)
    mirror.copy.script(source.client("pg_dump", "--schema-only"))
    mirror.sync_all()
    source.execute("DROP VIEW totals; ALTER TABLE orders DROP CONSTRAINT orders_customer_fkey")
    mirror.sync_all()


@pytest.mark.parametrize("rule", [{"exclude": True}, {"mask": "constant", "value": "-"}])
@pytest.mark.parametrize("is_late", [False, True], ids=["from the start", "later"])
def test_no_definition_shows_a_hidden_value(source, mirror, rule, is_late):
    source.execute(
        """CREATE TABLE t (id int PRIMARY KEY, n int CHECK (n > 0),
                           secret text DEFAULT 'hunter2' CHECK (secret <> 'hunter3'));
           COMMENT ON COLUMN t.secret IS 'such as hunter4';
           CREATE INDEX ON t (n) WHERE secret = 'hunter5';
           CREATE VIEW v AS SELECT id FROM t WHERE secret = 'hunter6';
           CREATE POLICY p ON t USING (secret = 'hunter7'); INSERT INTO t VALUES (1, 1)"""
    )
    if is_late:
        mirror.sync_all()
    mirror.config["tables"][0]["columns"] = {"secret": rule}
    mirror.catch_up()
    assert "hunter" not in mirror.copy.client("pg_dump") + mirror.command("status").stdout
    assert "t_n_check" in dump(mirror.copy)
    assert left_out(mirror)["view public.v"] == "left_out"
    mirror.command("verify")


def test_what_needs_an_unselected_table_is_left_out(source, mirror):
    source.execute(SHOP)
    mirror.config["tables"] = [{"match": r"public\.orders"}]
    mirror.catch_up()
    assert left_out(mirror) == {"constraint orders_customer_fkey on public.orders": "left_out"}
    assert "customers" not in dump(mirror.copy)
    assert mirror.copy.query("TABLE totals") == [(1, 5)]


def test_the_strategies_still_rule_columns(source, make_mirror):
    source.execute(SHOP)
    mirror = make_mirror(source, strategy={"preset": "safe", "add_column": "ignore"})
    mirror.sync_all()
    source.execute("ALTER TABLE orders ADD note text CHECK (note <> ''), ADD CHECK (total >= 0)")
    source.execute("ALTER TABLE customers DROP n")
    assert run_to_pause(mirror) == ["drop_column"]
    settle(mirror, drop_column="keep")
    source.execute("INSERT INTO customers VALUES (2, 'c@d')")
    mirror.catch_up()
    assert mirror.copy.query("TABLE customers ORDER BY 1") == [(1, "a@b", 1), (2, "c@d", None)]
    assert left_out(mirror) == {"constraint orders_note_check on public.orders": "left_out"}
    assert "orders_total_check" in dump(mirror.copy)


def test_the_users_own_objects_stay(source, mirror):
    source.execute(SHOP)
    mirror.sync_all()
    mirror.copy.execute(
        """CREATE VIEW mine AS SELECT customer FROM totals; CREATE INDEX my_index ON orders (total);
           GRANT SELECT ON totals, orders TO reader"""
    )
    source.execute("DROP VIEW totals; CREATE VIEW totals AS SELECT 1 AS n, customer FROM orders")
    mirror.catch_up()
    reader = mirror.copy.as_role("reader")
    assert reader.query("SELECT * FROM totals JOIN orders USING (customer)") == [(1, 1, 1, 5)]
    assert mirror.copy.query("SELECT *, 'my_index'::regclass::text FROM mine") == [(1, "my_index")]

    source.execute("DROP VIEW totals")
    mirror.catch_up()
    assert left_out(mirror) == {"view public.totals": "different"}
    assert "view public.mine" in mirror.command("verify", expect=DIFFERENT).stdout


@pytest.mark.parametrize("mode", ["", "ALWAYS", "REPLICA"])
def test_triggers_are_silent(source, mirror, mode):
    source.execute(
        f"""CREATE TABLE t (id int PRIMARY KEY, n int);
            CREATE FUNCTION bump() RETURNS trigger LANGUAGE plpgsql
              AS 'BEGIN NEW.n := NEW.n + 1; RETURN NEW; END';
            CREATE TRIGGER bump BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION bump();
            ALTER TABLE t ENABLE {mode} TRIGGER bump"""
    )
    mirror.sync()
    source.execute("INSERT INTO t VALUES (1, 1)")
    mirror.sync()
    assert set(left_out(mirror).values()) == ({"deferred"} if mode else set())
    mirror.command("cutover", "--yes")
    assert_same_schema(source, mirror.copy)


@pytest.mark.parametrize(
    "damage",
    [
        "ALTER TABLE orders DROP CONSTRAINT orders_customer_fkey",
        "ALTER TABLE customers DROP CONSTRAINT customers_email_key",
        "ALTER TABLE orders ALTER total SET DEFAULT 1",
        "CREATE OR REPLACE VIEW totals AS SELECT 0 AS customer, 0::int8 AS sum",
        "GRANT DELETE ON orders TO PUBLIC",
    ],
)
def test_verify_finds_a_difference_and_run_mends_it(source, mirror, damage):
    source.execute(SHOP)
    mirror.sync_all()
    mirror.copy.execute(damage)
    report = json.loads(mirror.command("verify", "--json", expect=DIFFERENT).stdout)
    assert report["targets"]["main"]["schema"]["result"] == "different"
    mirror.sync_all()
    assert "the schema: equal" in mirror.command("verify").stdout


def test_check_names_the_roles_that_the_target_lacks(source, mirror, target_cluster):
    role = f"only_at_{source.name}"
    source.execute(f"{SHOP}; CREATE ROLE {role}; GRANT SELECT ON orders TO {role}, reader")
    assert f"schema names: {role}\n" in mirror.command("check", expect=FAILED).stdout
    mirror.catch_up()
    assert mirror.copy.as_role("reader").query("TABLE orders") == [(1, 1, 5)]
    assert role in mirror.command("verify", expect=DIFFERENT).stdout
    target_cluster.admin.execute(f"CREATE ROLE {role}")
    mirror.sync_all()


def test_check_names_the_extensions_that_the_target_lacks(source, mirror):
    source.execute("CREATE EXTENSION citext")
    source.execute("UPDATE pg_extension SET extname = 'rare' WHERE extname = 'citext'")
    assert "that the source has: rare\n" in mirror.command("check", expect=FAILED).stdout


def test_plan_shows_the_rest(source, mirror):
    source.execute(SHOP)
    mirror.catch_up()
    (mirror.path.parent / "m.sql").write_text(
        "DROP VIEW totals; CREATE INDEX big ON orders (total); ALTER TABLE orders ADD z int"
    )
    report = json.loads(mirror.command("plan", "--json", "m.sql").stdout)["targets"]["main"]
    assert [change["event"] for change in report["changes"]] == ["add_column"]
    assert report["objects"] == [
        {"action": "drop", "object": "view public.totals"},
        {"action": "create", "object": "index public.big"},
    ]


def test_reading_the_schema_gives_way_to_a_migration(source, mirror):
    source.execute(SHOP)
    mirror.sync_all()
    with mirror.start() as run, source.session() as migration:
        migration.execute("BEGIN; LOCK orders")
        source.execute("CREATE VIEW one AS SELECT 1")
        waiting = "SELECT FROM pg_locks WHERE NOT granted AND relation = 'orders'::regclass"
        run.wait_until(lambda: source.query(waiting), "pg_dump to hold one table and want another")
        migration.execute("ALTER TABLE customers ADD z int; COMMIT")
        run.wait_until(lambda: not schema_differences(source, mirror.copy), "the schema")


def test_a_target_role_that_is_no_superuser(source, target_cluster, mirror):
    role = target_cluster.create_role("IN ROLE app")
    source.execute(f"GRANT CREATE ON SCHEMA public TO app; SET ROLE app; {SHOP}")
    mirror.copy.execute(f"ALTER DATABASE {mirror.copy.name} OWNER TO {role}")
    mirror.config["targets"]["main"]["url"] = mirror.copy.as_role(role).url
    assert "session_replication_role" in mirror.command("check", expect=FAILED).stdout
    if target_cluster.installation.major >= 15:
        mirror.copy.execute(f"GRANT SET ON PARAMETER session_replication_role TO {role}")
        mirror.sync_all()


def test_a_source_role_that_can_only_read(source, source_cluster, mirror):
    role = source_cluster.create_role("REPLICATION")
    source.execute(f"{SHOP}; GRANT pg_read_all_data TO {role}")
    mirror.config["source"]["url"] = source.as_role(role).url
    mirror.sync_all()
    assert "superuser" in mirror.command("cutover", "--dry-run", expect=FAILED).output


def test_a_held_table_waits_while_the_rest_follows(source, make_mirror):
    source.execute(SHOP)
    mirror = make_mirror(source, strategy="safe")
    mirror.config["targets"]["main"]["pause_scope"] = "table"
    mirror.sync_all()
    source.script(
        """ALTER TABLE customers DROP n; ALTER TABLE customers ADD CHECK (email <> '');
           INSERT INTO customers VALUES (2, 'c@d'); INSERT INTO orders VALUES (2, 2, 1);
           CREATE INDEX by_total ON orders (total)"""
    )
    assert run_to_pause(mirror) == ["drop_column"]
    assert "by_total" in dump(mirror.copy)
    mirror.resume(drop_column="drop")
    mirror.sync_all()
