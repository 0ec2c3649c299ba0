"""Inserts, updates and deletes reach the target, by the initial copy and by the stream."""

import pytest

BOOKS = """CREATE TABLE books (id int PRIMARY KEY, title text);
           INSERT INTO books SELECT n, 'volume ' || n FROM generate_series(1, 10) n"""

# Batches keep the net effect for each key, so these revisit keys in every order.
HISTORIES = {
    "insert_update_delete": """
        INSERT INTO books VALUES (11, 'new'), (12, NULL);
        UPDATE books SET title = NULL WHERE id < 3;
        DELETE FROM books WHERE id IN (5, 12);""",
    "deleted_and_inserted_again": """
        DELETE FROM books WHERE id = 1;
        INSERT INTO books VALUES (1, 'second edition');
        DELETE FROM books WHERE id = 1;
        INSERT INTO books VALUES (1, 'third edition');""",
    "inserted_and_deleted_again": """
        INSERT INTO books VALUES (11, 'brief');
        UPDATE books SET title = 'briefer' WHERE id = 11;
        DELETE FROM books WHERE id = 11;""",
    "keys_trade_places": """
        UPDATE books SET id = 0 WHERE id = 1;
        UPDATE books SET id = 1 WHERE id = 2;
        UPDATE books SET id = 2 WHERE id = 0;""",
    "a_vacated_key_is_taken": """
        UPDATE books SET id = 20 WHERE id = 1;
        INSERT INTO books VALUES (1, 'newcomer');
        DELETE FROM books WHERE id = 2;
        UPDATE books SET id = 2 WHERE id = 20;""",
    "upserts": """
        INSERT INTO books VALUES (10, 'revised'), (11, 'new')
            ON CONFLICT (id) DO UPDATE SET title = excluded.title;
        INSERT INTO books VALUES (1, 'unwanted') ON CONFLICT DO NOTHING;""",
    "copy": "COPY books FROM STDIN;\n11\tloaded\n12\t\\N\n\\.\n",
}


@pytest.mark.parametrize("one_transaction", [False, True], ids=["apart", "together"])
@pytest.mark.parametrize("history", HISTORIES)
def test_history(source, pipeline, history, one_transaction):
    source.execute(BOOKS)
    pipeline.sync()
    sql = HISTORIES[history]
    source.script(f"BEGIN;\n{sql}\nCOMMIT;" if one_transaction else sql)
    pipeline.sync()
    assert pipeline.status()["copies"] == 1


def test_a_second_run_repeats_nothing(source, pipeline, target):
    source.execute("CREATE TABLE loans (book int); INSERT INTO loans VALUES (1)")
    pipeline.catch_up()
    source.execute("INSERT INTO loans VALUES (1)")
    for _ in range(3):
        pipeline.catch_up()
    assert target.rows("loans") == [(1,), (1,)]


def test_only_committed_work_arrives(source, pipeline, target):
    source.execute("CREATE TABLE loans (book int PRIMARY KEY)")
    pipeline.catch_up()
    with source.session() as slow, source.session() as doomed:
        slow.execute("BEGIN; INSERT INTO loans VALUES (1)")
        doomed.execute("BEGIN; INSERT INTO loans VALUES (2)")
        source.execute("INSERT INTO loans VALUES (3)")
        pipeline.catch_up()
        assert target.rows("loans") == [(3,)]
        doomed.execute("ROLLBACK")
        slow.execute("COMMIT")
    pipeline.catch_up()
    assert target.rows("loans") == [(1,), (3,)]


def test_caught_up_includes_asynchronous_commits(source, pipeline):
    source.execute(BOOKS)
    pipeline.catch_up()
    source.execute("SET synchronous_commit = off; DELETE FROM books WHERE id > 5")
    pipeline.sync()


def test_text_keys_compare_exactly(source, pipeline):
    source.execute(
        """CREATE TABLE words (prefix text, word text, uses int, PRIMARY KEY (word, prefix));
           INSERT INTO words VALUES ('', 'ab', 0), ('a', 'b', 0), ('ab', '', 0), ('', '1', 0)"""
    )
    pipeline.sync()
    source.script(
        """INSERT INTO words VALUES ('', 'AB', 1), ('', 'ab ', 1), ('', 'äb', 1), ('', '01', 1);
           UPDATE words SET uses = uses + 5 WHERE prefix || word = 'ab';
           DELETE FROM words WHERE word = '1';"""
    )
    pipeline.sync()


def test_a_key_that_is_equal_but_prints_differently(source, pipeline):
    source.execute(
        "CREATE TABLE rates (rate numeric PRIMARY KEY, uses int); INSERT INTO rates VALUES (1.0, 0)"
    )
    pipeline.sync()
    source.script("UPDATE rates SET rate = 1.00; UPDATE rates SET uses = 1;")
    pipeline.sync()


@pytest.mark.parametrize("identity", ["DEFAULT", "FULL"])
def test_large_values_survive_updates_that_leave_them_alone(source, pipeline, identity):
    source.execute(
        f"""CREATE TABLE scans (id int PRIMARY KEY, views int, front text, back bytea);
            ALTER TABLE scans REPLICA IDENTITY {identity},
                ALTER front SET STORAGE EXTERNAL, ALTER back SET STORAGE EXTERNAL;
            INSERT INTO scans SELECT n, 0, repeat(n::text, 20000), repeat('b', 9000 + n)::bytea
            FROM generate_series(1, 4) n"""
    )
    pipeline.sync()
    source.script(
        """UPDATE scans SET views = 1 WHERE id = 1;
           UPDATE scans SET front = repeat('x', 30000) WHERE id = 2;
           UPDATE scans SET back = NULL WHERE id = 2;
           UPDATE scans SET id = 30 WHERE id = 3;
           UPDATE scans SET id = 3 WHERE id = 4;
           INSERT INTO scans VALUES (4, 0, repeat('y', 30000), NULL);
           UPDATE scans SET id = 40, views = 2 WHERE id = 4;"""
    )
    pipeline.sync()
    assert pipeline.status()["copies"] == 1


def test_a_key_that_is_stored_out_of_line(source, pipeline):
    source.execute(
        """CREATE TABLE pages (url text, hits int);
           ALTER TABLE pages ALTER url SET STORAGE EXTERNAL, ADD PRIMARY KEY (url);
           INSERT INTO pages VALUES (repeat('a', 2500), 0), (repeat('b', 2500), 0)"""
    )
    pipeline.sync()
    source.script("UPDATE pages SET hits = 1; DELETE FROM pages WHERE url LIKE 'b%';")
    pipeline.sync()


def test_one_of_several_equal_rows_changes(source, pipeline):
    source.execute(
        """CREATE TABLE loans (book int, reader text);
           ALTER TABLE loans REPLICA IDENTITY FULL;
           INSERT INTO loans SELECT 1, NULL FROM generate_series(1, 4)"""
    )
    pipeline.sync()
    source.script(
        """UPDATE loans SET reader = 'Ines' WHERE ctid = '(0,1)';
           DELETE FROM loans WHERE ctid = '(0,2)';
           INSERT INTO loans VALUES (1, NULL);"""
    )
    pipeline.sync()
    assert pipeline.status()["copies"] == 1


def test_tables_outside_the_rules_are_left_alone(source, make_pipeline, target):
    source.execute(f"{BOOKS}; CREATE TABLE books_draft (id int); CREATE TABLE old_books (id int)")
    pipeline = make_pipeline(source, target, "pause", tables=[{"match": r"public\.books"}])
    pipeline.catch_up()
    source.script(
        "INSERT INTO books_draft VALUES (1); DELETE FROM books_draft; DROP TABLE old_books;"
    )
    pipeline.catch_up()
    assert list(target.tables()) == ["books"]


@pytest.mark.slow
def test_a_transaction_of_many_batches(source, pipeline):
    source.execute(BOOKS)
    pipeline.catch_up()
    source.execute(
        """INSERT INTO books SELECT n, repeat(md5(n::text), 8) FROM generate_series(11, 150000) n;
           UPDATE books SET id = -id WHERE id % 3 = 0;
           DELETE FROM books WHERE id % 5 = 0"""
    )
    pipeline.sync()
