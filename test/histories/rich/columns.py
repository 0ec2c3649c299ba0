"""Statements that change a table's columns."""

from histories.rich.schema import Column, Move, Relation, Schema
from histories.rich.values import NUMBERS, STRINGS, any_type, value

# Types among which a plain ALTER ... TYPE converts, with or without a rewrite.
RELATED = [
    ["smallint", "integer", "bigint", "numeric", "numeric(12,2)", "numeric(14,4)"],
    ["integer", "real", "double precision"],
    ["text", "character varying(12)", "character varying(40)", "character(6)"],
    ["date", "timestamp without time zone", "timestamp with time zone"],
    ["timestamp(0) without time zone", "timestamp without time zone"],
    ["json", "jsonb"],
    ["cidr", "inet"],
]


def _add(schema: Schema, table: Relation) -> str:
    kind = any_type(schema)
    default = f"{kind} DEFAULT {value(schema, kind, constant=True)}"
    other = schema.pick(table.columns).name
    definition = schema.pick(
        [
            *[kind, default, f"{default} NOT NULL"] * 3,
            "integer DEFAULT floor(random() * 100)",
            "integer DEFAULT answer()",
            "serial",
            "bigint GENERATED ALWAYS AS IDENTITY",
            f"boolean GENERATED ALWAYS AS ({other} IS NULL) STORED",
        ]
    )
    return f"ADD {schema.free_column_name(table)} {definition}"


def _drop(schema: Schema, table: Relation) -> str:
    return f"DROP {schema.pick(table.columns).name} CASCADE"


def _conversion(schema: Schema, column: Column) -> str:
    name, kind = column.name, any_type(schema)
    related = [other for group in RELATED if column.type in group for other in group]
    related += [each.name for each in schema.types.values() if each.base == column.type]
    choices = [
        "text",
        f"integer USING length({name}::text)",
        f"{kind} USING {value(schema, kind, constant=True)}",
        f"{kind} USING {name}::text::{kind}",
    ]
    if not column.type.endswith("[]") or schema.can_hold(column.type, "{{0}}"):
        choices += [f"{column.type}[] USING ARRAY[{name}]"]
    if related:
        choices += [schema.pick(related)] * 5
    if column.type.startswith(NUMBERS):
        choices += [f"{column.type} USING {name} + 1"] * 2
    if column.type.startswith(STRINGS):
        choices += [f"text USING {name} || '!'"] * 2
    return schema.pick(choices)


def _retype(schema: Schema, table: Relation) -> str:
    column = schema.pick(table.columns)
    first = f"ALTER {column.name} DROP DEFAULT, " if schema.chance(0.4) else ""
    return f"{first}ALTER {column.name} TYPE {_conversion(schema, column)}"


def _adjust(schema: Schema, table: Relation) -> str:
    column = schema.pick(table.columns)
    default = f"SET DEFAULT {value(schema, column.type, constant=True)}"
    actions = [default, "DROP DEFAULT", "SET NOT NULL", "DROP NOT NULL"]
    if column.generated:
        actions = ["DROP EXPRESSION IF EXISTS", "DROP IDENTITY IF EXISTS"]
    return f"ALTER {column.name} {schema.pick(actions)}"


def alter(schema: Schema) -> list[str]:
    table = schema.table()
    kinds = [_add] * 4 + [_retype] * 4 + [_drop, _drop, _adjust, _adjust]
    actions = [schema.pick(kinds)(schema, table) for _ in range(schema.pick([1, 1, 1, 2, 3]))]
    return [f"ALTER TABLE {table.name} {', '.join(actions)}"]


def rename(schema: Schema) -> list[str]:
    table = schema.table()
    old, new = schema.pick(table.columns).name, schema.free_column_name(table)
    return [f"ALTER TABLE {table.name} RENAME {old} TO {new}"]


def swap(schema: Schema) -> list[str]:
    table = schema.table()
    one, two = (schema.pick(table.columns).name for _ in range(2))
    steps = [(one, "spare"), (two, one), ("spare", two)]
    return [f"ALTER TABLE {table.name} RENAME {old} TO {new}" for old, new in steps]


def replace(schema: Schema) -> list[str]:
    table = schema.table()
    name = schema.pick(table.columns).name
    return [f"ALTER TABLE {table.name} DROP {name}, ADD {name} {any_type(schema)}"]


MOVES: dict[Move, int] = {alter: 18, rename: 2, swap: 1, replace: 1}
