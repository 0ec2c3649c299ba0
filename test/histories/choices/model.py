"""What each strategy does to a target, written from the contract and not from the applier.

Each method is told of a change once the source's table has taken it.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from harness.pipeline import READ_MODE
from histories.choices.source import WIDER, Row, Table, renamed
from histories.choices.strategy import Strategy
from histories.choices.target import ANY, Replica, UnspecifiedError


@dataclass
class Mapping:
    replica: Replica
    names: dict[str, str]  # source column to target column; ignored columns are left out
    types: dict[str, str]  # of the source's columns, as last seen
    preserved: bool = False  # at some time a strategy kept what the source lost
    diverged: bool = False  # at some time a strategy left values that differ from the source's

    def translate(self, row: Row) -> Row:
        return {there: row[here] for here, there in self.names.items()}

    def kept_columns(self) -> set[str]:
        return self.replica.columns.keys() - self.names.values()


def require(condition: object, unspecified: str) -> None:
    if not condition:
        raise UnspecifiedError(unspecified)


class Model:
    def __init__(self, strategy: Strategy) -> None:
        self.strategy = strategy
        self.replicas: dict[str, Replica] = {}
        self.mappings: dict[int, Mapping] = {}
        self.watched: dict[str, Mapping] = {}
        self.ignored: set[int] = set()
        # By table. They outlast a mapping, which a rename or SET UNLOGGED may end.
        self.ignored_columns: defaultdict[int, set[str]] = defaultdict(set)
        self.begin({})

    def begin(self, answers: dict[str, str]) -> None:
        self.answers = answers
        self.asked: set[str] = set()  # the events that this transaction pauses on
        self.copies = False  # what a copy finds depends on when it runs

    def decide(self, event: str, table: str) -> str:
        option = self.strategy.option(event, table)
        if option != "pause":
            return option
        self.asked.add(event)
        return self.answers[event]

    def create_table(self, table: Table, with_rows: bool = False) -> None:
        if not table.selected:
            return
        require(table.id not in self.ignored, "an ignored table is selected again")
        if table.name in self.watched:
            self._take_over(table, self.watched.pop(table.name))
        elif self.decide("create_table", table.name) == "create":
            self._make_way(table.name)
            self.map(table)
        else:
            self.ignored.add(table.id)
            return
        if with_rows:
            mapping = self.mappings[table.id]
            require(table.keyed or not mapping.preserved, "a copy has no key to merge by")
            self.copies = True
            self._merge(table, mapping)

    def map(self, table: Table) -> None:
        ignored = self.ignored_columns[table.id]
        columns = {name: kind for name, kind in table.columns.items() if name not in ignored}
        replica = Replica(columns, table.first if table.keyed else None)
        self.replicas[table.name] = replica
        self.mappings[table.id] = Mapping(replica, {n: n for n in columns}, dict(table.columns))

    def drop_table(self, table: Table, name: str) -> None:
        if mapping := self.mappings.pop(table.id, None):
            option = self.decide("drop_table", name)
            if option == "drop":
                del self.replicas[name]
            elif option == "watch":
                self.watched[name] = mapping

    def rename_table(self, table: Table, old: str, was_selected: bool) -> None:
        if table.id in self.ignored:
            require(table.name not in self.watched, "an ignored table takes a watched name")
            require(table.selected == was_selected, "an ignored table leaves its rule")
        elif was_selected and table.selected and self.decide("rename_table", old) == "rename":
            require(table.name not in self.watched, "a mapped table takes a watched name")
            self._make_way(table.name)
            self.replicas[table.name] = self.replicas.pop(old)
        else:
            self.drop_table(table, old)
            self.create_table(table, with_rows=True)

    def add_column(self, table: Table, name: str, default: str | None, rewrites: bool) -> None:
        if not (mapping := self.mappings.get(table.id)):
            return
        mapping.types[name] = table.columns[name]
        option = self.decide("add_column", table.name)
        if rewrites:
            self._check_rewrite(table, mapping)
        if option == "ignore":
            self.ignored_columns[table.id].add(name)
            return
        self._make_way_for_column(mapping, name, table)
        mapping.names[name] = name
        fill = ANY if rewrites else default
        mapping.replica.add_column(name, table.columns[name], fill if option == "add" else None)
        if option == "add" and rewrites:
            self._refresh(table, mapping, name)
        mapping.diverged |= option == "add_without_default"

    def drop_column(self, table: Table, name: str) -> None:
        self.ignored_columns[table.id].discard(name)
        if not (mapping := self.mappings.get(table.id)):
            return
        del mapping.types[name]
        if there := mapping.names.pop(name, None):
            if self.decide("drop_column", table.name) == "drop":
                mapping.replica.drop_column(there)
            else:
                mapping.preserved = True

    def rename_column(self, table: Table, old: str, new: str) -> None:
        self.ignored_columns[table.id] = {
            new if name == old else name for name in self.ignored_columns[table.id]
        }
        if not (mapping := self.mappings.get(table.id)):
            return
        mapping.types = renamed(mapping.types, old, new)
        mapping.names = renamed(mapping.names, old, new)
        there = mapping.names.get(new)
        if there and self.decide("rename_column", table.name) == "rename" and there != new:
            self._make_way_for_column(mapping, new, table)
            mapping.replica.rename_column(there, new)
            mapping.names[new] = new

    def change_type(self, table: Table, name: str, using: bool) -> None:
        if not (mapping := self.mappings.get(table.id)):
            return
        changes_nothing = mapping.types[name] == table.columns[name] and not table.rows
        if changes_nothing and READ_MODE != "pgoutput":  # which cannot tell that there are no rows
            return
        mapping.types[name] = table.columns[name]
        self._check_rewrite(table, mapping)
        if not (there := mapping.names.get(name)):
            return
        replica = mapping.replica
        option = self.decide("change_type", table.name)
        if option == "ignore":
            may_change = using or READ_MODE == "pgoutput"  # which cannot see USING
            require(not may_change or there != replica.key, "keys change, and the target's do not")
            mapping.diverged |= using
            return
        replica.columns[there] = table.columns[name]
        if using and there == replica.key:
            self._rekey(table, mapping)
        elif using:
            # No rewritten row stands for a preserved one, which keeps its value.
            self._refresh(table, mapping, name)
        elif replica.key:
            # A value that a strategy left different may be converted, or come from the rewrite.
            for row in table.rows:
                found = replica.find(row[table.first])
                if found and found[there] != row[name]:
                    found[there] = ANY

    def truncate(self, table: Table, within: Callable[[int], bool] | None = None) -> None:
        if not (mapping := self.mappings.get(table.id)):
            return
        replica = mapping.replica
        if self.decide("truncate", table.name) == "ignore":
            mapping.preserved = True
        elif within and (key := replica.key):
            if self.strategy.for_log:
                plain = not (mapping.preserved or mapping.diverged or mapping.kept_columns())
                require(plain, "a log has to copy the other partitions over preserved data")
                self.copies = True
            replica.rows = [row for row in replica.rows if not within(int(row[key] or 0))]
        else:
            replica.rows = []

    def write(self, table: Table, old: Row | None, new: Row | None) -> None:
        if not (mapping := self.mappings.get(table.id)):
            return
        if old and not table.keyed:
            self._keyless_update(table, mapping)
            return
        if old:
            mapping.replica.remove(old[table.first])
        if new:
            mapping.replica.write(mapping.translate(new))

    def _keyless_update(self, table: Table, mapping: Mapping) -> None:
        if self.decide("keyless_update", table.name) == "ignore":
            mapping.preserved = True
            return
        require(not mapping.preserved, "a table with no key is copied over preserved data")
        require(not mapping.diverged, "a copy meets values that a strategy left different")
        self.copies = True
        mapping.replica.rows = []
        self._merge(table, mapping)

    def _take_over(self, table: Table, mapping: Mapping) -> None:
        key = table.first if table.keyed else None
        require(mapping.replica.key == key, "the successor has another key")
        require(all(a == b for a, b in mapping.names.items()), "which of two names pairs")
        require(mapping.names.keys() == mapping.types.keys(), "an ignored column comes again")
        require(not self.ignored_columns[table.id], "the successor brings an ignored column")
        require(not mapping.kept_columns() & table.columns.keys(), "a kept column comes again")
        self.mappings[table.id] = mapping
        mapping.preserved = True
        for name in [name for name in mapping.types if name not in table.columns]:
            self.drop_column(table, name)
        for name, type_name in table.columns.items():
            if name not in mapping.types:
                self.add_column(table, name, table.defaults.get(name), rewrites=False)
            elif type_name != mapping.types[name]:
                require(type_name in WIDER[mapping.types[name]], "old values may not convert")
                self.change_type(table, name, using=False)

    def _make_way(self, name: str) -> None:
        if replica := self.replicas.get(name):
            require(replica.rows, "whether an empty table is compatible")
            self.decide("in_the_way", name)

    def _make_way_for_column(self, mapping: Mapping, name: str, table: Table) -> None:
        require(name not in mapping.names.values(), "an ignored rename holds the name")
        if name in mapping.replica.columns:
            self.decide("in_the_way", table.name)
            mapping.replica.drop_column(name)

    def _check_rewrite(self, table: Table, mapping: Mapping) -> None:
        plain = not mapping.preserved and not mapping.diverged
        require(table.keyed or plain, "a rewrite has no key to merge by")
        if READ_MODE == "pgoutput":
            require(plain, "the rewrite is a copy, which meets what a strategy left different")
            self.copies = True

    def _refresh(self, table: Table, mapping: Mapping, name: str) -> None:
        """A rewrite's rows belong to the change that caused it, so only that column is set."""
        if not table.keyed:
            mapping.replica.rows = []
            self._merge(table, mapping)
            return
        for row in table.rows:
            if found := mapping.replica.find(row[table.first]):
                found[mapping.names[name]] = row[name]

    def _rekey(self, table: Table, mapping: Mapping) -> None:
        require(not mapping.diverged, "new keys meet values that a strategy left different")
        require(table.rows, "whether a rewrite of no rows may have changed keys")
        replica = mapping.replica
        at_stake = len(replica.rows) > len(table.rows) or (mapping.kept_columns() and replica.rows)
        require(at_stake or not mapping.preserved, "whether data that is gone counts as preserved")
        if not at_stake or self.decide("preserved_data", table.name) == "discard":
            replica.rows = []
        self._merge(table, mapping)

    def _merge(self, table: Table, mapping: Mapping) -> None:
        """Unlike a write, this leaves the values of kept columns alone."""
        for row in table.rows:
            found = mapping.replica.find(row[table.first]) or {}
            mapping.replica.write(found | mapping.translate(row))
