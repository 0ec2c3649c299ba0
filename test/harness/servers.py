"""What supplies tests with empty targets."""

import itertools
import os
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Self

from harness import build
from harness.cluster import Cluster
from harness.database import Database
from harness.installation import Installation, bare_installation
from harness.targets import PostgresTarget, SqliteTarget, Target


class Server(ABC):
    """An engine's throwaway server, which all the tests of a worker share."""

    def __init__(self, installation: Installation) -> None:
        self.installation = installation
        self.cleanup = ExitStack()

    def __enter__(self) -> Self:
        with self.cleanup:
            self.start()
            self.cleanup = self.cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    @abstractmethod
    def start(self) -> None:
        """Starts it, and leaves in `cleanup` what stops it."""

    @abstractmethod
    def target(self) -> AbstractContextManager[Target]:
        """An empty target, for as long as the block lasts. A test may hold several."""

    @classmethod
    @abstractmethod
    def at(cls, url: str) -> Target:
        """The target at a URL, on a server that is not ours."""


@contextmanager
def checked_database(
    cluster: Cluster, options: str = "", template: str = "template0"
) -> Iterator[Database]:
    """A new database, during whose life no process of the server may crash."""
    log_start = cluster.log_size()
    database = cluster.create_database(options, template=template)
    try:
        yield database
    finally:
        log = cluster.log(log_start)
        print(log[-4000:])
        cluster.drop_database(database)
    if "was terminated by signal" in log:
        raise AssertionError("a server process crashed")


class PostgresServer(Server):
    def start(self) -> None:
        if server := os.environ.get("TARGET_PG_CONFIG"):
            self.installation = self.cleanup.enter_context(bare_installation(server))
        cluster = Cluster(self.installation, wal_level="replica", allow_plugin=False)
        self.cluster = self.cleanup.enter_context(cluster)

    @contextmanager
    def target(self) -> Iterator[Target]:
        with checked_database(self.cluster) as database:
            yield PostgresTarget(database)

    @staticmethod
    def at(url: str) -> Target:
        return PostgresTarget(Database(url, Path(build.pg_config("bindir"))))


class SqliteServer(Server):
    def start(self) -> None:
        self._folder = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory()))
        self._serial = itertools.count(1)

    @contextmanager
    def target(self) -> Iterator[Target]:
        with tempfile.TemporaryDirectory(dir=self._folder) as folder:
            yield SqliteTarget(Path(folder) / f"target{next(self._serial)}.sqlite")

    @staticmethod
    def at(url: str) -> Target:
        return SqliteTarget(Path(url.partition("://")[2]))


class BorrowedServer(Server):
    """A user's scratch database, as the only target there is. It is left as empty as it was."""

    def __init__(self, installation: Installation, target: Target) -> None:
        super().__init__(installation)
        self._target = target

    def start(self) -> None:
        """It runs already."""

    @contextmanager
    def target(self) -> Iterator[Target]:
        if contents := self._target.contents():
            raise RuntimeError(f"the database is not empty: it holds {contents[0]}")
        try:
            yield self._target
        finally:
            self._target.clear()

    @staticmethod
    def at(url: str) -> Target:
        raise NotImplementedError("only an engine's own server class can read a URL")
