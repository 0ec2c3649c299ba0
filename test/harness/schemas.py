"""Compares the schemas of two PostgreSQL databases by what pg_dump prints."""

import difflib
import re
from dataclasses import replace
from urllib.parse import urlsplit

from harness.database import Database

HEADING = re.compile(r"^--\n-- (Name: .*)\n--\n", re.M)
NOISE = re.compile(r"^(\\(un)?restrict|SET default_table|--$|-- PostgreSQL database dump).*", re.M)
# From PostgreSQL 18, a NOT NULL has a name, and a child can have one of its own.
NOT_NULL_NAME = re.compile(r'CONSTRAINT (\w+|"(?:[^"]|"")*") (?=NOT NULL)')
OWN_NOT_NULL = re.compile(r"^ +NOT NULL .*\n", re.M)


def dump(database: Database) -> str:
    return database.client("pg_dump", "--schema-only", "--no-publications")


def entries(database: Database) -> dict[str, str]:
    """The SQL under each heading, without driftline's own objects."""
    _, *parts = HEADING.split(dump(database))
    return {
        heading: NOISE.sub("", sql).strip()
        for heading, sql in zip(parts[::2], parts[1::2], strict=True)
        if "driftline" not in heading
    }


def restored_entries(source: Database, target: Database) -> dict[str, str]:
    """As the target's server prints the source's schema, once it has parsed it again."""
    name = f"{target.name}_restored"
    url = urlsplit(target.url)._replace(path=f"/{name}").geturl()
    restored = replace(target, url=url)
    script = replace(source, bin=target.bin).client(
        "pg_dump", "--schema-only", "--no-publications", "--exclude-schema=driftline*"
    )
    target.execute(f"CREATE DATABASE {name} TEMPLATE template0")
    try:
        restored.client("psql", "--no-psqlrc", "--quiet", stdin=script)
        return entries(restored)
    finally:
        target.execute(f"DROP DATABASE {name} WITH (FORCE)")


def as_before_18(listed: dict[str, str]) -> dict[str, str]:
    def plain(sql: str) -> str:
        sql = OWN_NOT_NULL.sub("", NOT_NULL_NAME.sub("", sql)).replace(",\n)", "\n)")
        return sql.replace(" NOT NULL", "") if "\nINHERITS (" in sql else sql

    return {heading: plain(sql) for heading, sql in listed.items()}


def schema_differences(source: Database, target: Database) -> list[str]:
    wanted, found = entries(replace(source, bin=target.bin)), entries(target)
    if wanted == found:
        return []
    restored = restored_entries(source, target)
    is_18 = "SELECT current_setting('server_version_num')::int >= 180000"
    if target.value(is_18) and not source.value(is_18):
        wanted, found, restored = map(as_before_18, (wanted, found, restored))
    return [
        "\n".join([heading, *difflib.ndiff(sql.splitlines(), found.get(heading, "").splitlines())])
        for heading in sorted(wanted.keys() | found.keys())
        for sql in [wanted.get(heading, "")]
        if found.get(heading) not in (sql, restored.get(heading, sql))
    ]


def assert_same_schema(source: Database, target: Database) -> None:
    if lines := schema_differences(source, target):
        raise AssertionError("\n".join(["the target's schema is not the source's:", *lines]))
