"""A Kafka target, read as a consumer would: it folds each topic's records into a table."""

import json
import re
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import unquote, urlsplit

from harness.catalog import Column
from harness.database import Row
from harness.kafka_topics import Record, Topics
from harness.kafka_values import text_of
from harness.targets import Target

Values = dict[str, str | None]


class Fold:
    """One topic's table. It knows nothing but what docs/targets/kafka.md tells a consumer."""

    def __init__(self, announcements: Iterable[Record], records: Iterable[Record]) -> None:
        self.name: str | None = None  # None once it is dropped
        self.types: dict[str, str] = {}
        self.rows: dict[object, Values] = {}
        self._key: list[str] = []
        self._deleted: Values = {}
        waiting = deque(announcements)
        for record in records:
            while waiting and waiting[0].revision <= record.revision:
                self._revise(waiting.popleft().payload)
            if record.value is not None:
                self._apply(record)
        for announcement in waiting:
            self._revise(announcement.payload)

    def _revise(self, payload: Any) -> None:
        ((change,), source) = payload["tableChanges"], payload["source"]
        if change["type"] != "ALTER" and self.rows:
            raise AssertionError(f"{change['id']} has rows at its {change['type']}")
        if change["type"] == "DROP":
            self.name = None
            return
        schema, table, columns = source["schema"], source["table"], change["table"]["columns"]
        self.name = table if schema == "public" else f"{schema}.{table}"
        self.types = {column["name"]: column["typeExpression"] for column in columns}
        self._key = change["table"]["primaryKeyColumnNames"]
        revised = [
            {c["name"]: row.get(c["previousName"], c["existingRowsValue"]) for c in columns}
            for row in self.rows.values()
        ]
        self.rows = {self._place(row): row for row in revised}

    def _place(self, row: Values) -> object:
        return tuple(row[name] for name in self._key) or object()

    def _apply(self, record: Record) -> None:
        op = record.payload["op"]
        if op == "t":
            self.rows.clear()
            return
        before, after = (self._decode(record, side) for side in ("before", "after"))
        old = self._deleted if "__debezium.oldkey" in record.headers else {}
        if before is not None:
            old = self._deleted = self.rows.pop(self._find(before), {})
        if after is not None:
            old = old or self.rows.get(self._place(after), {})
            for name in json.loads(record.headers.get("__driftline.unchanged", "[]")):
                after[name] = old.get(name)
            self.rows[self._place(after)] = after

    def _find(self, old: Values) -> object:
        if self._key:
            return self._place(old)
        # A strategy may have left other values in some columns than the source has.
        return max(self.rows, key=lambda place: len(self.rows[place].items() & old.items()))

    def _decode(self, record: Record, side: str) -> Values | None:
        if (row := record.payload[side]) is None:
            return None
        fields = record.document["schema"]["fields"][0]["fields"]
        if not list(row) == list(self.types) == [field["field"] for field in fields]:
            raise AssertionError(f"{record} is not as announced: {self.types}")
        return {f["field"]: text_of(row[f["field"]], f, self.types[f["field"]]) for f in fields}


class KafkaTarget(Target):
    """Folding needs the schemas, and the order that only a single partition gives."""

    engine = "kafka"
    verifiable = False
    is_log = True

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        pairs = (pair.partition("=") for pair in parts.query.split("&"))
        self.url = f"{url}{'&' if parts.query else '?'}partitions=1"
        self.prefix = parts.path[1:]
        # driftline's own settings have no dot.
        self.settings = {name: unquote(value) for name, _, value in pairs if "." in name}
        self.settings["bootstrap.servers"] = parts.netloc
        self.topics = Topics(self.settings)
        self._folds: dict[str, Fold] = {}

    def records(self, table: str) -> list[Record]:
        return self.topics.read(f"{self.prefix}.public.{table}")

    def contents(self) -> list[str]:
        ours = re.compile(rf"{re.escape(self.prefix)}($|\.|-driftline_)")
        return sorted(filter(ours.match, self.topics.partitions()))

    def clear(self) -> None:
        self.topics.delete(self.contents())

    def table_name(self, schema: str, table: str) -> str:
        return table if schema == "public" else f"{schema}.{table}"

    def tables(self) -> dict[str, dict[str, str]]:
        announced: dict[str, list[Record]] = {}
        for record in self.topics.read(self.prefix):
            for change in record.payload["tableChanges"]:
                announced.setdefault(change["topic"], []).append(record)
        records = self.topics.read(*announced)
        folds = (Fold(announced[t], (r for r in records if r.topic == t)) for t in announced)
        self._folds = {fold.name: fold for fold in folds if fold.name is not None}
        return {name: fold.types for name, fold in self._folds.items()}

    def stored_rows(self, table: str, columns: list[str]) -> list[Row]:
        """As of the last call of `tables`."""
        return [tuple(row[name] for name in columns) for row in self._folds[table].rows.values()]

    def stored_form(self, column: Column) -> Callable[[str], object]:
        return str

    def can_hold(self, type_name: str, text: str) -> bool:
        if type_name.endswith("[]") and text.startswith(("{{", "[")):
            return False
        is_number = type_name.startswith(("numeric", "float", "real", "double"))
        return not (is_number and re.search("NaN|Infinity", text))
