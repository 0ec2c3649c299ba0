"""A lone commit goes to PostgreSQL in one round trip, as prepared statements."""

import pytest

from harness.pipeline import PAUSED

pytestmark = pytest.mark.parametrize("engine", ["postgres"])

LAMPS = "CREATE TABLE lamps (id int PRIMARY KEY, watts int, note text)"


@pytest.fixture
def commit(source, target, pipeline):
    """Commits each statement while `run` is running, and waits until it has been applied."""
    source.execute(f"{LAMPS}; CREATE TABLE beats (id serial PRIMARY KEY)")
    with pipeline.start() as run:
        pipeline.wait_until_streaming(run)

        def commit(*statements, until=None):
            for statement in statements:
                beat = source.value(f"{statement}; INSERT INTO beats DEFAULT VALUES RETURNING id")
                run.wait_until(until or (lambda at=beat: (at,) in target.rows("beats")), statement)

        yield commit


def test_a_statement_that_is_prepared_takes_any_values(commit, pipeline):
    notes = ["'a'", "''", "NULL", r"E'\\ \' ü'", "repeat('x', 50000)", "'b'", "NULL", "''"]
    commit(*(f"INSERT INTO lamps VALUES ({n}, NULL, {note})" for n, note in enumerate(notes)))
    pipeline.assert_mirrored()
    commit(*(f"UPDATE lamps SET note = {note} WHERE id = {7 - n}" for n, note in enumerate(notes)))
    pipeline.assert_mirrored()


def test_it_outlasts_changes_to_its_table(commit, pipeline):
    changes = [
        "ALTER TABLE lamps ALTER watts TYPE text",
        "ALTER TABLE lamps ALTER watts TYPE int USING watts::int",
        f"ALTER TABLE lamps RENAME TO old_lamps; {LAMPS}",
        f"DROP TABLE lamps; {LAMPS}",
    ]
    for at, change in enumerate(changes):
        commit(change, *(f"INSERT INTO lamps VALUES ({10 * at + n}, '1')" for n in range(3)))
        pipeline.assert_mirrored()


def test_more_statements_than_are_kept(source, commit, pipeline):
    def for_each(statement, first, last):
        return "; ".join(statement.format(n) for n in range(first, last))

    commit(for_each("CREATE TABLE t{} (id serial PRIMARY KEY)", 0, 300))
    for first in (0, 100, 200, 0):
        commit(*[for_each("INSERT INTO t{} DEFAULT VALUES", first, first + 100)] * 3)
    pipeline.assert_mirrored()


@pytest.mark.parametrize("change", ["UPDATE lamps SET watts = 9", "DELETE FROM lamps"])
def test_nothing_commits_if_a_row_is_missing(commit, target, pipeline, change):
    commit("INSERT INTO lamps VALUES (1, 1)", *["UPDATE lamps SET watts = watts + 1"] * 3)
    target.query("DELETE FROM lamps")
    commit(change, until=lambda: pipeline.status()["state"] == "paused")
    assert len(target.rows("beats")) == 4
    assert "is not in the target" in pipeline.command("status", expect=PAUSED).output


def test_a_harmless_trigger_that_is_added_meanwhile_does_not_pause(commit, target, pipeline):
    commit(*(f"INSERT INTO lamps VALUES ({n})" for n in range(3)))
    target.query("ALTER TABLE lamps ADD FOREIGN KEY (watts) REFERENCES lamps")
    commit(*(f"INSERT INTO lamps VALUES ({n}, -1)" for n in range(3, 6)))
    pipeline.assert_mirrored()
