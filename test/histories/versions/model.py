"""What a row mode must hold, worked out from a table's rows after each statement."""

from dataclasses import dataclass, field

Values = dict[str, str | None]

# Stands for the time of the transaction that is open, and of the first copy.
NOW = "now"
COPY = "copy"


@dataclass
class Version:
    values: Values
    began: str
    ended: str | None = None


@dataclass
class Table:
    name: str
    mode: str
    columns: list[str]
    versions: list[Version] = field(default_factory=list)
    places: dict[str, str] = field(default_factory=dict)  # of the rows on disk, by key

    def observe(self, rows: dict[str, tuple[str, Values]], is_rewrite: bool) -> None:
        """A row has been written if it has moved. A rewrite moves all, and counts by values."""
        live = {v.values["id"]: v for v in self.versions if v.ended is None}
        for key, version in live.items():
            if key not in rows:
                self._end(version)
        for key, (place, values) in rows.items():
            old = live.get(key)
            if not old or (old.values != values if is_rewrite else place != self.places[key]):
                self._put(old, values)
        self.places = {key: place for key, (place, _) in rows.items()}

    def commit(self, time: str) -> None:
        for version in self.versions:
            version.began = time if version.began == NOW else version.began
            version.ended = time if version.ended == NOW else version.ended

    def add_column(self, name: str, value: str | None) -> None:
        self.columns.append(name)
        for version in self.versions:
            version.values[name] = value

    def drop_column(self, name: str) -> None:
        self.columns.remove(name)
        for version in self.versions:
            del version.values[name]

    def rename_column(self, old: str, new: str) -> None:
        self.columns[self.columns.index(old)] = new
        for version in self.versions:
            version.values[new] = version.values.pop(old)

    def _end(self, version: Version) -> None:
        if self.mode == "mirror" or (self.mode == "history" and version.began == NOW):
            self.versions = [v for v in self.versions if v is not version]
        version.ended = NOW
        if self.mode == "soft_delete":
            version.began = NOW

    def _put(self, old: Version | None, values: Values) -> None:
        if self.mode != "history":
            self.versions = [v for v in self.versions if v.values["id"] != values["id"]]
        elif old:
            self._end(old)
        self.versions.append(Version(values, NOW))
