"""The grammar of Oracle 12.2, from its SQL Language Reference."""

from harness.warehouses.grammar import (
    NAME,
    NAMES,
    TEXT,
    THE_COLUMN,
    THE_TABLE,
    Grammar,
    LackedError,
    Rule,
    definitions,
    refuse_if,
    same,
)

LONGEST_CONSTANT = 4000
COMMIT = "COMMIT AND CHAIN"
ALTER = rf"ALTER TABLE ({NAME})"
TYPE = (
    r"(?:CLOB|BLOB|DATE|BINARY_FLOAT|BINARY_DOUBLE|RAW\(1000\)|TIMESTAMP\(\d\)(?: WITH TIME ZONE)?"
    r"|NUMBER(?:\((?:[12]?\d|3[0-8])(?:,\d+)?\))?|VARCHAR2\((?:[1-3]?\d{1,3}|4000) (?:BYTE|CHAR)\))"
)
VALUE = rf"(?:{TEXT}|-?[\d.]+|[A-Z_]+\((?:[A-Z_]+\(|{TEXT}|, |\))*\))"
COLUMN = rf"{NAME} {TYPE}(?: DEFAULT {VALUE})?(?: NOT NULL)?"
IS_NOT_NULL = f"(attribute({THE_COLUMN})).attnotnull"
RETYPES = rf"(attribute({THE_COLUMN})).atttypid <> $y$\3$y$::regtype"

DDL: list[Rule] = [
    (rf"(DROP TABLE {NAME}) PURGE", r"\1"),
    (rf"{ALTER} ADD \(({COLUMN})\)", r"ALTER TABLE \1 ADD \2"),
    (
        rf"{ALTER} MODIFY \(({NAME}) NULL\)",
        refuse_if(f"NOT {IS_NOT_NULL}", "ORA-01451: column cannot be modified to NULL")
        + r"ALTER TABLE \1 ALTER \2 DROP NOT NULL",
    ),
    (
        rf"{ALTER} MODIFY \(({NAME}) NOT NULL\)",
        refuse_if(IS_NOT_NULL, "ORA-01442: column is already NOT NULL")
        + r"ALTER TABLE \1 ALTER \2 SET NOT NULL",
    ),
    (
        rf"{ALTER} MODIFY \(({NAME}) DEFAULT (NULL|{VALUE})\)",
        r"ALTER TABLE \1 ALTER \2 SET DEFAULT \3",
    ),
    (
        rf"{ALTER} MODIFY \(({NAME}) ({TYPE})\)",
        refuse_if(RETYPES, "ORA-01439: column must be empty to change datatype")
        + r"ALTER TABLE \1 ALTER \2 TYPE \3",
    ),
    (
        rf"{ALTER} DROP COLUMN {NAME}",
        refuse_if(
            f"count_columns({THE_TABLE}) = 1", "ORA-12983: cannot drop all columns in a table"
        )
        + r"\g<0>",
    ),
    *same(
        rf"CREATE TABLE {NAME} {definitions(COLUMN)}",
        rf"CREATE INDEX {NAME} ON {NAME} \({NAMES}\)",
        rf"DROP INDEX {NAME}",
        rf"{ALTER} RENAME (?:COLUMN {NAME} )?TO {NAME}",
        rf"{ALTER} ADD PRIMARY KEY \({NAMES}\)",
        rf"{ALTER} DROP CONSTRAINT {NAME}",
    ),
]


def _constant(text: str) -> str:
    if len(text.replace("''", "'").encode()) > LONGEST_CONSTANT + 2:
        raise LackedError("ORA-01704: string literal too long")
    return "NULL" if text == "''" else text


ORACLE = Grammar(
    forms=[
        # DDL commits before and after.
        *((pattern, f"{COMMIT}; {template}; {COMMIT}") for pattern, template in DDL),
        (rf"ALTER SESSION SET(?: [A-Z_]+ = (?:{TEXT}|\w+))+", "SET jit = off"),
        ("(COMMIT) WRITE WAIT", r"\1"),
        (r"(SELECT .+) AND ROWNUM = 1", r"\1 LIMIT 1"),
        (
            rf"DELETE FROM ({NAME}) WHERE (.+) AND ROWNUM = 1",
            r"DELETE FROM \1 WHERE ctid = (SELECT ctid FROM \1 WHERE \2 LIMIT 1)",
        ),
        (
            rf"UPDATE ({NAME}) SET (.+) WHERE (.+) AND ROWNUM = 1",
            r"UPDATE \1 SET \2 WHERE ctid = (SELECT ctid FROM \1 WHERE \3 LIMIT 1)",
        ),
        *same(
            "ROLLBACK",
            r"SELECT .+ FROM .+",
            rf"INSERT INTO {NAME} \({NAMES}\) VALUES \((?!.*\), \().+\)",
            rf"UPDATE {NAME} SET .+",
            rf"DELETE FROM {NAME}(?: WHERE .+)?",
        ),
    ],
    words=[
        (r"\b(?:(?:user|all)_\w+|dual|session_privs|product_component_version)\b", r"sys.\g<0>"),
        (r"\b(?:TO_CHAR|TO_DATE|TO_TIMESTAMP)\(", r"sys.\g<0>"),
        (r"\b(?:DBMS_LOB|UTL_RAW)\.", "sys."),
        (r"\|\|", "|||"),
        (r"(?<!AS )(?<!\$y\$)VARCHAR2\((\d+) BYTE\)", r'varchar(\1) COLLATE "C"'),
        (r"VARCHAR2\((\d+) \w+\)", r"varchar(\1)"),
        (r"\bNUMBER\b", "numeric"),
        (r"\bBINARY_FLOAT\b", "float4"),
        (r"\bBINARY_DOUBLE\b", "float8"),
        (r"\bRAW\(1000\)|\bDATE\b", r'"\g<0>"'),
    ],
    functions=(
        "cast coalesce dbms_lob.compare empty_blob empty_clob from_tz hextoraw rawtohex "
        "to_binary_double to_binary_float to_blob to_char to_clob to_date to_number to_timestamp "
        "sys_extract_utc utl_raw.cast_to_raw number raw timestamp varchar2"
    ),
    lacks=r"\bLIMIT\b|::|\b(?:TRUE|FALSE|USING|RETURNING)\b|ON CONFLICT"
    rf"|FROM {NAME} AS |AS [BC]LOB|IF (?:NOT )?EXISTS"
    # A large object cannot be compared, even with a VARCHAR2.
    rf"|(?:WHERE|AND|WHEN) {NAME} = EMPTY_CLOB",
    constant=_constant,
    takes_batches=False,
)
