"""Rows have been through the source's triggers already, so the target's own may not change them."""

import pytest

from harness.pauses import run_to_rejection


@pytest.mark.parametrize("engine", ["postgres"])
def test_postgres_triggers_do_not_fire(source, pipeline, target):
    source.execute("CREATE TABLE lamps (id int PRIMARY KEY, watts int)")
    source.execute("INSERT INTO lamps VALUES (1, 40), (2, 60)")
    pipeline.sync()
    target.query(
        """CREATE FUNCTION complain() RETURNS trigger LANGUAGE plpgsql
               AS $$ BEGIN RAISE 'fired for %', TG_OP; END $$;
           CREATE TRIGGER each_row BEFORE INSERT OR UPDATE OR DELETE ON lamps
               FOR EACH ROW EXECUTE FUNCTION complain();
           CREATE TRIGGER each_statement AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON lamps
               EXECUTE FUNCTION complain()"""
    )
    for change in [
        "INSERT INTO lamps VALUES (3, 9); UPDATE lamps SET watts = 5",
        "DELETE FROM lamps WHERE id = 2",
        "ALTER TABLE lamps ALTER watts TYPE bigint USING watts * 2",
        "TRUNCATE lamps; INSERT INTO lamps VALUES (4, 25)",
    ]:
        source.execute(change)
        pipeline.sync()
    assert target.query("SELECT count(*) FROM pg_trigger WHERE tgname LIKE 'each%'") == [(2,)]


def add_trigger(target, when, body, table="lamps"):
    kind = "CONSTRAINT TRIGGER" if "DEFERRED" in when else "TRIGGER"
    target.query(
        f"""CREATE OR REPLACE FUNCTION act() RETURNS trigger LANGUAGE plpgsql
                SET search_path = public AS $$ BEGIN {body}; RETURN coalesce(NEW, OLD); END $$;
            CREATE {kind} meddle {when.format(table)} FOR EACH ROW EXECUTE FUNCTION act();
            ALTER TABLE {table} ENABLE ALWAYS TRIGGER meddle"""
    )


TABLES = """
    CREATE TABLE lamps (id int PRIMARY KEY, watts int); INSERT INTO lamps VALUES (0, 0);
    CREATE TABLE notes (line text); ALTER TABLE notes REPLICA IDENTITY FULL"""

# The trigger's timing and body, a change at the source, and what the pause blames it for.
MEDDLING = [
    ("BEFORE INSERT ON {}", "NEW.watts = 9", "INSERT INTO lamps VALUES (1, 1)", 'column "watts"'),
    ("BEFORE INSERT ON {}", "RETURN NULL", "INSERT INTO lamps VALUES (2, 1)", "being written"),
    ("BEFORE UPDATE ON {}", "NEW.id = NEW.id + 9", "UPDATE lamps SET watts = 2", 'column "id"'),
    ("BEFORE DELETE ON {}", "RETURN NULL", "DELETE FROM lamps WHERE id = 1", "being written"),
    (
        "AFTER INSERT ON {}",
        "UPDATE lamps SET watts = 9",
        "INSERT INTO lamps VALUES (3, 1)",
        '"public.lamps"',
    ),
    (
        "AFTER INSERT ON {} INITIALLY DEFERRED",
        "INSERT INTO notes VALUES ('new')",
        "INSERT INTO lamps VALUES (4, 1)",
        '"public.notes"',
    ),
    ("AFTER UPDATE ON {}", "TRUNCATE notes", "UPDATE lamps SET watts = 3", '"public.notes"'),
]


@pytest.mark.parametrize("engine", ["postgres"])
def test_a_trigger_that_is_added_while_running_changes_nothing_unnoticed(source, pipeline, target):
    source.execute(TABLES)
    run = pipeline.start()
    for when, body, change, blame in MEDDLING:
        # The applier has just written the table, and knows of no trigger.
        source.execute("UPDATE lamps SET watts = watts + 10 WHERE id = 0")
        pipeline.wait_until_mirrored(run)
        before = target.rows("lamps")
        add_trigger(target, when, body)
        source.execute(change)
        run.wait_until(lambda: pipeline.status()["state"] == "paused", "the pause")
        detail = pipeline.status()["pause"]["error"]["detail"]
        assert '"meddle"' in detail
        assert blame in detail
        assert target.rows("lamps") == before
        target.query("DROP TRIGGER meddle ON lamps")
        pipeline.resume()
    pipeline.wait_until_mirrored(run)


@pytest.mark.parametrize("engine", ["postgres"])
def test_a_trigger_may_keep_the_users_own_data(source, pipeline, target):
    source.execute(TABLES)
    pipeline.sync()
    target.query("CREATE TABLE mine (op text); ALTER TABLE lamps ADD seen bool")
    body = """INSERT INTO mine VALUES (TG_OP);
              IF TG_TABLE_NAME = 'lamps' AND TG_OP <> 'DELETE' THEN NEW.seen = true; END IF"""
    for table in ("lamps", "notes"):
        add_trigger(target, "BEFORE INSERT OR UPDATE OR DELETE ON {}", body, table)
    for change in [
        "INSERT INTO lamps VALUES (1, 1); INSERT INTO notes VALUES ('a'), ('a'), (NULL)",
        "UPDATE lamps SET watts = 5 WHERE id = 1; DELETE FROM lamps WHERE id = 0",
        "DELETE FROM notes WHERE ctid <> '(0,1)'",
    ]:
        source.execute(change)
        pipeline.catch_up()
    assert target.rows("lamps") == [(1, 5, True)]
    assert target.rows("notes") == [("a",)]
    assert len(target.rows("mine")) == 8
    assert '"meddle"' in pipeline.command("check").stdout


@pytest.mark.parametrize("engine", ["postgres"])
def test_a_trigger_cannot_keep_rows_from_a_copy(source, pipeline, target):
    source.execute(TABLES + "; INSERT INTO notes VALUES ('a')")
    pipeline.sync()
    add_trigger(target, "BEFORE DELETE ON {}", "RETURN NULL", "notes")
    pipeline.command("resync", "public.notes", expect=None)
    assert "being deleted" in run_to_rejection(pipeline)["detail"]
    assert target.rows("notes") == [("a",)]
