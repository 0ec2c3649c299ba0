"""Features that only newer servers have. A test exists only where its feature does."""

from harness import build
from harness.stream import Stream, changes

MAJOR = build.server_major()


def prepared(source, sql):
    source.execute(sql)
    return Stream(source)


def outline(records):
    """The records between `begin` and `commit`, with each row's values."""
    return [r.get("new", r["op"]) for r in records if r["op"] not in ("begin", "commit", "table")]


def retypes(records):
    return [(c["column"], c["using"], c["values"]) for c in changes(records)]


if MAJOR >= 15:

    def test_set_access_method_is_silent_unless_values_change_too(source):
        stream = prepared(
            source,
            """CREATE ACCESS METHOD other TYPE TABLE HANDLER heap_tableam_handler;
               CREATE TABLE t AS SELECT 1 AS id""",
        )
        source.execute("ALTER TABLE t SET ACCESS METHOD other")
        assert stream.read() == []
        source.execute("ALTER TABLE t SET ACCESS METHOD heap, ALTER id TYPE int USING id + 1")
        assert outline(stream.read()) == ["ddl", "rewrite", {"id": 2}]


if MAJOR >= 17:
    GENERATED = """
        CREATE TABLE t (id int, g int GENERATED ALWAYS AS (id) STORED) PARTITION BY LIST (id);
        CREATE TABLE one PARTITION OF t FOR VALUES IN (1);
        CREATE TABLE two PARTITION OF t FOR VALUES IN (2);
        INSERT INTO t VALUES (1), (2)"""

    def test_set_expression_rewrites_the_column(source):
        stream = prepared(source, GENERATED)
        source.execute("ALTER TABLE t ALTER g SET EXPRESSION AS (-id)")
        records = stream.read()
        assert retypes(records) == [("g", True, "rewrite")]
        assert outline(records) == ["ddl", "rewrite", {"id": 1, "g": -1}, {"id": 2, "g": -2}]

    def test_one_leaf_is_not_the_whole_table(source):
        stream = prepared(source, GENERATED)
        source.execute("ALTER TABLE one ALTER g SET EXPRESSION AS (-id)")
        records = stream.read()
        assert (outline(records), retypes(records)) == (["ddl"], [("g", True, "unknown")])

    def test_nor_is_it_when_the_root_was_altered_unseen(source):
        stream = prepared(source, f"{GENERATED}; DROP EXTENSION driftline")
        source.execute("ALTER TABLE t ADD n int; ALTER TABLE one ALTER g SET EXPRESSION AS (-id)")
        records = stream.read()
        assert outline(records) == ["ddl"]
        assert {change["values"] for change in changes(records)} == {"unknown"}


if MAJOR >= 18:

    def test_virtual_columns_are_computed_where_they_can_be(source):
        stream = prepared(
            source,
            """CREATE TABLE t (gone int, id int PRIMARY KEY, big text STORAGE EXTERNAL,
                               share text GENERATED ALWAYS AS (10 / id || '%'),
                               size int GENERATED ALWAYS AS (length(big)));
               ALTER TABLE t DROP gone""",
        )
        source.execute("""INSERT INTO t VALUES (2, repeat('x', 9000)), (0, NULL);
                          UPDATE t SET id = 5 WHERE id = 2""")
        rows = [record for record in stream.read() if "new" in record]
        assert [(r["new"].get("share"), r["new"].get("size"), r.get("unknown")) for r in rows] == [
            ("5%", 9000, None),
            (None, None, ["share"]),
            ("2%", None, ["size"]),
        ]
        assert rows[2]["old"] == {"id": 2}

    def test_a_virtual_column_changes_with_no_rows_sent(source):
        stream = prepared(source, "CREATE TABLE t AS SELECT 1 AS id")
        source.execute("ALTER TABLE t ADD v int GENERATED ALWAYS AS (id + 1)")
        assert [change["values"] for change in changes(stream.read())] == ["unknown"]
        source.execute("ALTER TABLE t ALTER v SET EXPRESSION AS (id + 2)")
        assert retypes(stream.read()) == [("v", True, "unknown")]

    def test_not_null_counts_once_it_is_valid(source):
        stream = prepared(source, "CREATE TABLE t (id int)")
        source.execute("ALTER TABLE t ADD CONSTRAINT present NOT NULL id NOT VALID")
        assert stream.read() == []
        source.execute("ALTER TABLE t VALIDATE CONSTRAINT present")
        assert [(c["event"], c["new"]) for c in changes(stream.read())] == [
            ("change_not_null", True)
        ]
