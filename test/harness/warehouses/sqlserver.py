"""The grammar of SQL Server 2016, from the Transact-SQL reference."""

import re

from harness.warehouses.grammar import (
    NAME,
    NAMES,
    TABLE,
    TEXT,
    THE_COLUMN,
    THE_TABLE,
    Grammar,
    definitions,
    refuse_if,
    same,
)

ALTER = rf"ALTER TABLE ({TABLE})"

# A column with no collation of its own would ignore case.
TYPE = (
    r"(?i:BIT|SMALLINT|INT|BIGINT|FLOAT|DATE|UNIQUEIDENTIFIER|DECIMAL\((?:[12]?\d|3[0-8]),\d+\)"
    r"|(?:TIME|DATETIME2|DATETIMEOFFSET)\([0-7]\)|VARBINARY\((?:800|MAX)\)"
    r"|NVARCHAR\((?:[1-3]?\d{1,3}|4000|MAX)\) COLLATE Latin1_General_100_BIN2)"
)
VALUE = (
    rf"(?:(?:CAST\(N{TEXT} AS NVARCHAR\(MAX\)\) \+ )?N{TEXT}(?: \+ N{TEXT})*|-?[\d.]+|0x[0-9a-f]*"
    rf"|CAST\(N{TEXT} AS DATETIMEOFFSET\))"
)
COLUMN = rf"{NAME} {TYPE}(?: DEFAULT {VALUE})?(?: NOT NULL)?"
OPTION = (
    "(?:IMPLICIT_TRANSACTIONS|XACT_ABORT|QUOTED_IDENTIFIER|ANSI_NULLS|ANSI_NULL_DFLT_ON|ANSI_PADDING"
    "|ANSI_WARNINGS|ARITHABORT|CONCAT_NULL_YIELDS_NULL|NOCOUNT|NUMERIC_ROUNDABORT)"
)
DEPENDED_ON = "failed because one or more objects access this column."
RETYPES = rf"(attribute({THE_COLUMN})).atttypid <> $y$\3$y$::regtype"

SQLSERVER = Grammar(
    forms=[
        (
            rf"SET {OPTION}(?:, {OPTION})* (?:ON|OFF)"
            r"|SET (?:DATEFORMAT ymd|TEXTSIZE \d+|ROWCOUNT 0)",
            "SET jit = off",
        ),
        ("SET TRANSACTION ISOLATION LEVEL READ COMMITTED", "SET jit = off"),
        (r"IF @@TRANCOUNT > 0 (COMMIT|ROLLBACK) TRANSACTION", r"\1"),
        (r"SELECT TOP \(1\) (.+)", r"SELECT \1 LIMIT 1"),
        (
            rf"DELETE TOP \(1\) FROM ({TABLE}) WHERE (.+)",
            r"DELETE FROM \1 WHERE ctid = (SELECT ctid FROM \1 WHERE \2 LIMIT 1)",
        ),
        (
            rf"UPDATE TOP \(1\) ({TABLE}) SET (.+) WHERE (.+)",
            r"UPDATE \1 SET \2 WHERE ctid = (SELECT ctid FROM \1 WHERE \3 LIMIT 1)",
        ),
        (r"EXEC sp_rename (.+)", r"CALL sp_rename(\1)"),
        (rf"ALTER SCHEMA ({NAME}) TRANSFER ({TABLE})", r"ALTER TABLE \2 SET SCHEMA \1"),
        (rf"DROP INDEX ({NAME}) ON ({TABLE})", r"CALL drop_index($t$\2$t$, $c$\1$c$)"),
        (rf"{ALTER} DROP CONSTRAINT ({NAME})", f"CALL drop_constraint({THE_COLUMN})"),
        (rf"({ALTER} ADD {NAME} {TYPE} DEFAULT {VALUE}) WITH VALUES", r"\1"),
        # Without that clause, the rows that are there read NULL.
        (
            rf"{ALTER} ADD ({NAME}) ({TYPE}) DEFAULT ({VALUE})",
            r"ALTER TABLE \1 ADD \2 \3, ALTER \2 SET DEFAULT \4",
        ),
        (
            rf"{ALTER} ADD DEFAULT (?=.* FOR ({NAME}))({VALUE}) FOR {NAME}",
            refuse_if(
                f"(attribute({THE_COLUMN})).atthasdef", "Column already has a DEFAULT bound to it."
            )
            + r"ALTER TABLE \1 ALTER \2 SET DEFAULT \3",
        ),
        (
            rf"{ALTER} ALTER COLUMN ({NAME}) ({TYPE}) (NOT )?NULL",
            refuse_if(
                f"is_indexed({THE_COLUMN}) OR is_held({THE_COLUMN}) AND {RETYPES}",
                f"ALTER COLUMN {DEPENDED_ON}",
            )
            + r"ALTER TABLE \1 ALTER \2 TYPE \3, ALTER \2 <\4NULL>",
        ),
        (
            rf"{ALTER} DROP COLUMN ({NAME})",
            refuse_if(f"is_held({THE_COLUMN})", f"DROP COLUMN {DEPENDED_ON}")
            + refuse_if(
                f"count_columns({THE_TABLE}) = 1", "A table must have at least one data column."
            )
            + r"\g<0>",
        ),
        (
            rf"{ALTER} ADD PRIMARY KEY \(({NAMES})\)",
            refuse_if(
                f"any_nullable({THE_COLUMN})",
                "Cannot define PRIMARY KEY constraint on nullable column.",
            )
            + r"\g<0>",
        ),
        *same(
            r"SELECT .+",
            rf"INSERT INTO {TABLE} \({NAMES}\) VALUES \(.+\)",
            rf"UPDATE {TABLE} SET .+",
            rf"DELETE FROM {TABLE}(?: WHERE .+)?",
            rf"(?:CREATE|DROP) SCHEMA {NAME}",
            rf"DROP TABLE {TABLE}",
            rf"CREATE TABLE {TABLE} {definitions(COLUMN)}",
            rf"CREATE INDEX {NAME} ON {TABLE} \({NAMES}\)",
            rf"{ALTER} ADD {NAME} {TYPE}(?: DEFAULT {VALUE} NOT NULL)?",
        ),
    ],
    words=[
        ("<NOT NULL>", "SET NOT NULL"),
        ("<NULL>", "DROP NOT NULL"),
        (r"\bN'", "'"),
        (r" COLLATE \w+", ""),
        (r"(?<=[')]) \+ ", " || "),
        ("@@VERSION", "version()"),
        (r"\b0x([0-9a-f]*)", r"$x$\\x\1$x$::bytea"),
        (r"CONVERT\(NVARCHAR\(\d+\), ", "as_text("),
        (r"(?i)NVARCHAR\(MAX\)", "varchar"),
        (r"(?i)NVARCHAR", "varchar"),
        (r"(?i)\bVARBINARY\(MAX\)", '"VARBINARY(MAX)"'),
        (r"(?i)\bVARBINARY\(800\)", '"VARBINARY(800)"'),
        (r"(?i)\bBIT\b", '"BIT"'),
        ("(?i)DATETIME2", "timestamp"),
        ("(?i)DATETIMEOFFSET", "timestamptz"),
        ("(?i)UNIQUEIDENTIFIER", "uuid"),
    ],
    functions=(
        "cast concat convert datalength db_name has_perms_by_name lower ltrim object_id quotename "
        "rtrim switchoffset user_name datetime2 datetimeoffset decimal nvarchar time varbinary"
    ),
    lacks=r"\bLIMIT\b|::|\|\||\b(?:TRUE|FALSE|USING|RETURNING)\b|ON CONFLICT|"
    # A constant without its N would lose what the database's code page lacks.
    r"(?<!N)'\d+'(?!\) AS DATETIME2)",
    constant=lambda text: re.sub(r"\\\r?\n", "", text),
)
