"""Every value arrives exactly, whatever its type and the settings of either server."""

import pytest

from harness.database import identifier

# Each type, and values at its edges, as PostgreSQL reads them.
SAMPLES = {
    "smallint": ["-32768", "32767"],
    "integer": ["-2147483648", "0"],
    "bigint": ["-9223372036854775808", "9223372036854775807", "9007199254740993"],
    "numeric": ["0.10", "-1e-40", "1234567890123456789012345678901234567.89", "NaN", "Infinity"],
    "numeric(12,4)": ["99999999.9999", "5"],
    "real": ["1.1", "3.4028235e38", "1e-45", "NaN"],
    "double precision": [
        "0.30000000000000004",
        "5e-324",
        "1.7976931348623157e308",
        "-Infinity",
        "NaN",
    ],
    "money": ["-1234.56"],
    "boolean": ["true", "false"],
    "text": [
        "",
        " ",
        "NULL",
        "\\N",
        "\\.",
        "007",
        "1e3",
        "a\tb\r\nc\\",
        "'\"",
        "naïve 数据 🦭",
        "\x01",
    ],
    "varchar(3)": ["äöü", "1.0"],
    "character(5)": ["ab", ""],
    '"char"': ["x"],
    "name": ["pg_class"],
    "bytea": ["", "\\x00", "\\x5c0a09ff"],
    "date": ["2024-02-29", "0001-01-01 BC", "12345-06-07", "-infinity"],
    "time": ["24:00:00", "00:00:00.000001"],
    "timetz": ["12:00:00+05:45"],
    "timestamp": ["1969-12-31 23:59:59.999999", "2025-03-30 02:30", "infinity"],
    "timestamptz": ["2025-10-26 02:30:00.5+02", "1800-01-01 00:00+00", "-infinity"],
    "interval": ["-1 year +2 days -03:00:00.5", "-1 day -2 hours", "0"],
    "uuid": ["00000000-0000-0000-0000-000000000000"],
    "json": ['{"b":1,  "b" : 2.50}', "null", "12"],
    "jsonb": ['{"n": 1.000000000000000000001, "s": "\\u00e9\\n"}', '"text"'],
    "xml": ["<a>1 &amp; 2</a>"],
    "integer[]": ["{}", "{1,NULL}", "[0:1][5:5]={{1},{2}}"],
    "text[]": ['{"",NULL,"NULL","a,b","q\\"\\\\"}'],
    "bit(4)": ["0011"],
    "varbit": ["", "000101"],
    "inet": ["2001:db8::1/64", "192.0.2.1"],
    "macaddr": ["08:00:2b:01:02:03"],
    "point": ["(0.1,-2e-7)"],
    "polygon": ["((0,0),(1,1),(2,0))"],
    "daterange": ["empty", "[2025-01-02,)"],
    "int4multirange": ["{[1,3),[7,9)}"],
    "tsvector": ["'fox':2A 'red':1"],
    "pg_lsn": ["FF/10"],
    "oid": ["4294967295"],
}

ODD_SETTINGS = {
    "datestyle": "German, DMY",
    "intervalstyle": "sql_standard",
    "timezone": "Pacific/Chatham",
    "extra_float_digits": "-5",
    "bytea_output": "escape",
    "standard_conforming_strings": "off",
    "client_encoding": "LATIN2",
    "search_path": "nowhere",
    "array_nulls": "off",
}


# A table for each type, named after it so that a difference names the type.
TABLES = {name: "public." + identifier(f"of {name}") for name in SAMPLES}


def insert_samples(source):
    with source.session() as session:
        session.execute("SET array_nulls = on")
        for name, values in SAMPLES.items():
            insert = f"INSERT INTO {TABLES[name]} (value) VALUES (%s)"
            session.executemany(insert, [(value,) for value in [*values, None]])


def round_trip(source, pipeline, identity):
    key = "PRIMARY KEY" if identity == "DEFAULT" else ""
    source.execute(
        "".join(
            f"""CREATE TABLE {table} (id serial {key}, seen boolean, value {name});
                ALTER TABLE {table} REPLICA IDENTITY {identity};"""
            for name, table in TABLES.items()
        )
    )
    insert_samples(source)
    pipeline.sync()
    insert_samples(source)
    pipeline.sync()
    source.execute("".join(f"UPDATE {table} SET seen = true;" for table in TABLES.values()))
    pipeline.sync()
    assert pipeline.status()["copies"] == len(TABLES)


@pytest.mark.parametrize("identity", ["DEFAULT", "FULL"], ids=["by_key", "by_whole_row"])
def test_every_type(source, pipeline, identity):
    round_trip(source, pipeline, identity)


def test_every_type_under_odd_settings(source, pipeline, target):
    for database in [source, *([target.database] if target.engine == "postgres" else [])]:
        for name, value in ODD_SETTINGS.items():
            database.execute(f"ALTER DATABASE {database.name} SET {name} = %s", value)
    round_trip(source, pipeline, "DEFAULT")


@pytest.mark.parametrize(
    ("encoding", "word"), [("LATIN1", "größe"), ("WIN1251", "размер"), ("EUC_JP", "寸法")]
)
def test_a_source_in_another_encoding(make_source, make_pipeline, target, encoding, word):
    source = make_source(options=f"ENCODING '{encoding}' LOCALE 'C'")
    source.execute(
        f"""CREATE TYPE kind AS ENUM ('{word}');
            CREATE TABLE "{word}" (name text PRIMARY KEY, kind kind);
            INSERT INTO "{word}" VALUES ('{word} 1', '{word}')"""
    )
    pipeline = make_pipeline(source, target)
    pipeline.sync()
    source.execute(
        f"""ALTER TABLE "{word}" ADD "{word}" text DEFAULT '{word}';
            INSERT INTO "{word}" VALUES ('{word} 2', '{word}')"""
    )
    pipeline.sync()
    assert target.rows(word) == [(f"{word} 1", word, word), (f"{word} 2", word, word)]
