"""Text arrives as the same characters, whatever the source's encoding, or does not arrive."""

import pytest

from harness.pipeline import FAILED, PAUSED


def encoded(name):
    return f"ENCODING '{name}' LC_COLLATE 'C' LC_CTYPE 'C'"


@pytest.mark.parametrize(
    ("encoding", "word"), [("LATIN1", "crème"), ("EUC_JP", "表計算"), ("SQL_ASCII", "crème表")]
)
def test_names_defaults_labels_and_values(make_source, make_pipeline, target, encoding, word):
    source = make_source(options=encoded(encoding))
    source.execute(f"""CREATE TYPE kind AS ENUM ('{word}');
                       CREATE TABLE "{word}" ("{word}" text PRIMARY KEY, k kind);
                       INSERT INTO "{word}" VALUES ('{word} 1', '{word}')""")
    pipeline = make_pipeline(source, target, tables=[{"match": rf"public\.{word}"}])
    pipeline.catch_up()
    source.execute(f"""ALTER TABLE "{word}" ADD "{word}2" text DEFAULT '{word}';
                       INSERT INTO "{word}" VALUES ('{word} 2', '{word}')""")
    pipeline.catch_up()

    assert target.columns(word) == [word, "k", f"{word}2"]
    assert target.rows(word) == [(f"{word} {n}", word, word) for n in (1, 2)]
    pipeline.command("verify")


def test_sql_ascii_names_that_are_not_utf8(make_source, make_pipeline, target):
    source = make_source(options=encoded("SQL_ASCII"))
    source.execute(r"""DO $$BEGIN EXECUTE format('CREATE TABLE %I AS SELECT 1 AS %1$I',
                                                 convert_from('caf\351', 'SQL_ASCII')); END$$""")
    pipeline = make_pipeline(source, target)
    pipeline.catch_up()
    assert target.query('SELECT t."café" FROM "café" t') == [(1,)]
    pipeline.command("verify")


@pytest.mark.parametrize(("encoding", "copy"), [("SQL_ASCII", PAUSED), ("WIN1252", FAILED)])
def test_bytes_that_are_no_character(make_source, make_pipeline, target, encoding, copy):
    source = make_source(options=encoded(encoding))
    source.execute("CREATE TABLE notes (id int PRIMARY KEY, body text)")
    spoil = rf"INSERT INTO notes VALUES (%s, convert_from('\x81', '{encoding}'))"
    source.execute(spoil, 1)
    pipeline = make_pipeline(source, target)
    assert "notes" in pipeline.catch_up(expect=copy).stderr
    source.execute("UPDATE notes SET body = 'mended'")
    pipeline.command("resync")

    source.execute(spoil, 2)
    assert "(id)=(2)" in pipeline.catch_up(expect=PAUSED).stderr
    assert target.rows("notes") == [(1, "mended")]
