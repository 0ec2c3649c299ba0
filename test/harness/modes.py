"""Reads tables with a row mode, or merged ones, in the same form from every target."""

from datetime import datetime

from harness import engines
from harness.targets import Target

# When a row or version began, and when it ended.
STAMPS = {
    "mirror": [],
    "soft_delete": ["_changed_at", "_deleted_at"],
    "history": ["_valid_from", "_valid_to"],
}

WITHOUT_MODES = {"redis", "kafka", "hive", "inceptor"}


def engines_with_modes() -> list[str]:
    return [name for name in engines.selected() if engines.scheme_of(name) not in WITHOUT_MODES]


def instant(value: object) -> str:
    """All targets have these in UTC."""
    return datetime.fromisoformat(str(value)).replace(tzinfo=None).isoformat(" ", "microseconds")


def read(target: Target, table: str, *columns: str) -> list[tuple[str | None, ...]]:
    """The rows of a table of schema `public` as text, in order."""
    stamps = {name for names in STAMPS.values() for name in names}
    forms = [instant if column in stamps else str for column in columns]
    rows = target.stored_rows(
        target.table_name("public", table), [*map(target.column_name, columns)]
    )
    texts = [
        tuple(
            None if value is None else form(value) for form, value in zip(forms, row, strict=True)
        )
        for row in rows
    ]
    return sorted(texts, key=lambda row: [(value is None, value) for value in row])
