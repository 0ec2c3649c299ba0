"""The grammars of Greenplum 6, openGauss and Redshift, from their SQL references."""

import re

from harness.warehouses.grammar import (
    NAME,
    NAMES,
    TABLE,
    TEXT,
    THE_COLUMN,
    THE_TABLE,
    Grammar,
    Rule,
    definitions,
    refuse_if,
    same,
)

ALTER = rf"ALTER TABLE ({TABLE})"
VALUE = rf"(?:{TEXT}|-?[\d.]+)"
CATALOG = "has_database_privilege has_schema_privilege has_table_privilege version"
FUNCTIONS = f"{CATALOG} current_database cast count length pg_backend_pid row_number"
NEWER = r"ON CONFLICT|MERGE|IF NOT EXISTS|GENERATED|\bPROCEDURE\b"

DROP_COLUMN = (
    rf"{ALTER} DROP COLUMN {NAME}",
    refuse_if(f"count_columns({THE_TABLE}) = 1", "must have at least one column") + r"\g<0>",
)


def create_table(types: str) -> str:
    column = rf"{NAME} (?:{types})(?: DEFAULT {VALUE})?(?: NOT NULL)?"
    return rf"CREATE (?:TEMPORARY )?TABLE ({TABLE}) {definitions(column)}"


def shared(types: str) -> list[Rule]:
    return same(
        "BEGIN|COMMIT|ROLLBACK",
        r"SELECT .+",
        rf"INSERT INTO {TABLE} (?:\({NAMES}\) )?(?:VALUES|SELECT) .+",
        rf"UPDATE {TABLE} SET .+",
        rf"DELETE FROM {TABLE}(?: USING \w+)?(?: WHERE .+)?",
        rf"ANALYZE {TABLE}",
        rf"(?:CREATE|DROP) SCHEMA {NAME}",
        rf"DROP TABLE (?:{TABLE}|\w+)",
        r"CREATE TEMPORARY TABLE \w+ AS SELECT .+",
        rf"{ALTER} RENAME (?:COLUMN {NAME} )?TO {NAME}",
        rf"{ALTER} ADD COLUMN {NAME} (?:{types})(?: DEFAULT {VALUE}(?: NOT NULL)?)?",
        rf"{ALTER} DROP CONSTRAINT {NAME}",
    )


TYPES_92 = (
    r"(?:boolean|smallint|integer|bigint|real|double precision|text|bytea|date|time|timestamp"
    r"|timestamptz|interval|uuid|jsonb?|numeric(?:\(\d+,\d+\))?"
    r"|character varying|(?:var)?char\(\d+\))(?:\[\])?"
)
SETTINGS_92 = (
    "search_path|DateStyle|TimeZone|IntervalStyle|bytea_output|extra_float_digits"
    "|array_nulls|standard_conforming_strings|statement_timeout|synchronous_commit"
)
FORMS_92 = shared(TYPES_92) + same(
    rf"SET (?:{SETTINGS_92}) = \S+",
    "BEGIN ISOLATION LEVEL READ COMMITTED",
    rf"COPY {TABLE} \({NAMES}\) FROM STDIN",
    rf"TRUNCATE {TABLE}",
    rf"CREATE INDEX {NAME} ON {TABLE} \({NAMES}\)",
    rf"DROP INDEX {TABLE}",
    rf"{ALTER} SET SCHEMA {NAME}",
    rf"{ALTER} ALTER COLUMN {NAME} TYPE {TYPES_92}(?: USING NULL)?",
    rf"{ALTER} ALTER COLUMN {NAME} (?:(?:SET|DROP) NOT NULL|DROP DEFAULT|SET DEFAULT {VALUE})",
)
FUNCTIONS_92 = (
    f"{FUNCTIONS} current_setting format_type pg_has_role set_config "
    "numeric varchar char character varying"
)

DISTRIBUTE = (
    r"CREATE OR REPLACE TRIGGER distribution BEFORE UPDATE OF \2 ON \1 EXECUTE FUNCTION nothing()"
    r"; CALL hide_distribution($t$\1$t$)"
)
HAS_KEY = refuse_if(f"has_key({THE_TABLE})", "the distribution policy must suit the primary key")
CREATE_92 = create_table(TYPES_92)

GREENPLUM = Grammar(
    forms=[
        *FORMS_92,
        *same(rf"{ALTER} DROP COLUMN {NAME}", rf"(?=.*PRIMARY KEY){CREATE_92}"),
        (rf"{CREATE_92} DISTRIBUTED BY \(({NAMES})\)", rf"\g<0>; {DISTRIBUTE}"),
        (rf"(?!.*PRIMARY KEY){CREATE_92} DISTRIBUTED RANDOMLY", r"\g<0>"),
        (rf"{ALTER} SET DISTRIBUTED BY \(({NAMES})\)", HAS_KEY + DISTRIBUTE),
        (
            rf"{ALTER} SET DISTRIBUTED RANDOMLY",
            HAS_KEY + r"DROP TRIGGER IF EXISTS distribution ON \1",
        ),
        (
            rf"{ALTER} ADD PRIMARY KEY \(({NAMES})\)",
            refuse_if(
                rf"NOT is_distributed_within({THE_COLUMN})",
                "PRIMARY KEY and DISTRIBUTED BY definitions are incompatible",
            )
            + r"\g<0>",
        ),
    ],
    words=[(rf" DISTRIBUTED (?:RANDOMLY|BY \({NAMES}\))", "")],
    functions=FUNCTIONS_92,
    # A ctid is unique only within a segment.
    lacks=rf"{NEWER}|\bctid\b",
)

OPENGAUSS = Grammar(
    forms=[*FORMS_92, DROP_COLUMN, *same(CREATE_92, rf"{ALTER} ADD PRIMARY KEY \({NAMES}\)")],
    words=[("pg_settings", "sys.settings")],
    functions=FUNCTIONS_92,
    lacks=NEWER,
)

REDSHIFT_TYPES = (
    r"BOOLEAN|SMALLINT|INTEGER|BIGINT|DOUBLE PRECISION|DATE|TIME|TIMESTAMP|TIMESTAMPTZ"
    r"|DECIMAL\((?:[12]?\d|3[0-8]),\d+\)"
    r"|VARCHAR\((?:[1-5]?\d{1,4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5])\)"
)


def _unescape(constant: str) -> str:
    return re.sub(
        r"\\(.)",
        lambda found: {"'": "''", "n": "\n", "t": "\t"}.get(found[1], found[1]),
        constant,
        flags=re.DOTALL,
    )


def _lower_ascii(name: str) -> str:
    return re.sub("[A-Z]", lambda found: found[0].lower(), name)


REDSHIFT = Grammar(
    forms=[
        *shared(REDSHIFT_TYPES),
        (
            rf"{ALTER} DROP COLUMN ({NAME})",
            refuse_if(f"stores_by({THE_COLUMN})", "cannot drop distkey or sortkey column")
            + DROP_COLUMN[1],
        ),
        (
            rf"(?#alone){ALTER} ALTER (DISTSTYLE|SORTKEY) (?:EVEN|NONE)",
            rf"DELETE FROM storage_keys WHERE rel = {THE_TABLE}::regclass AND kind = $k$\2$k$",
        ),
        (rf"(?#alone){ALTER} ALTER (?:DISTSTYLE|SORTKEY) AUTO", "SET jit = off"),
        # The front has fetched the files, and left their rows under that name.
        (
            rf"COPY ({TABLE}) \(({NAMES})\) FROM ({TEXT}) IAM_ROLE (?:default|{TEXT}) "
            rf"REGION {TEXT} FORMAT CSV GZIP NULL AS ({TEXT}) TIMEFORMAT {TEXT} "
            "COMPUPDATE OFF STATUPDATE OFF",
            rf"CALL load({THE_COLUMN}, \3, \4)",
        ),
        *same(
            create_table(REDSHIFT_TYPES),
            rf"SET (?:(?:datestyle|timezone) TO {TEXT}|extra_float_digits TO [012])",
            "SET statement_timeout TO 0",
            rf"CREATE TABLE {TABLE} \(LIKE {TABLE} INCLUDING DEFAULTS\)",
        ),
        (
            rf"(?#alone){ALTER} ALTER COLUMN ({NAME}) TYPE VARCHAR\(\d+\)",
            refuse_if(
                f"is_held({THE_COLUMN})",
                "cannot alter a column that has a default or is part of a key",
            )
            + r"\g<0>",
        ),
        (
            rf"{ALTER} ADD PRIMARY KEY \(({NAMES})\)",
            refuse_if(
                rf"any_nullable({THE_COLUMN})",
                "can not make a nullable column a primary key",
            )
            + r"\g<0>",
        ),
    ],
    words=[
        (r"a\.attisdistkey", "(a.attrelid, a.attname, $$DISTSTYLE$$) IN (TABLE storage_keys)"),
        (r"a\.attsortkeyord <> 0", "(a.attrelid, a.attname, $$SORTKEY$$) IN (TABLE storage_keys)"),
    ],
    functions=(
        f"{FUNCTIONS} db_collation octet_length pg_last_copy_count varchar varying decimal numeric"
    ),
    lacks=rf"{NEWER}|\bctid\b|\bE'|RETURNING|SAVEPOINT|\b(?:ARRAY|ANY)\b|\$\d"
    rf"|DELETE FROM {TABLE} (?!USING|WHERE)\w",
    constant=_unescape,
    name=_lower_ascii,
    escapes_backslashes=True,
)
