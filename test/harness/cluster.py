"""Throwaway PostgreSQL clusters on loopback."""

import fcntl
import itertools
import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Self

import psycopg2

from harness.database import Database
from harness.installation import Installation
from harness.waiting import wait_until

HOST = "127.0.0.1"
SETTINGS = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",
    "wal_level": "logical",
    "max_replication_slots": 32,
    "max_wal_senders": 32,
    "max_prepared_transactions": 4,
    # Tests kill processes, never the kernel, so its cache is durable enough.
    "fsync": "off",
    "jit": "off",
    "timezone": "UTC",
    "log_timezone": "UTC",
}


class Cluster:
    """A running server, where the superuser `postgres` needs no password.

    Keyword arguments are server settings. Without `allow_plugin`, output_plugin_libraries keeps
    its default.
    """

    def __init__(
        self,
        installation: Installation,
        *,
        encoding: str = "UTF8",
        allow_plugin: bool = True,
        **settings: object,
    ) -> None:
        self.installation = installation
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="cluster-", dir=installation.folder))
        self.admin = Database(self.url("postgres"), installation.bin)
        self._serial = itertools.count(1)
        self._server: subprocess.Popen[bytes] | None = None
        if account := installation.account:
            os.chown(self.folder, account.pw_uid, account.pw_gid)
        locale = "C.UTF-8" if encoding == "UTF8" else "C"
        initdb = ["--username=postgres", "--auth=trust", "--no-sync", f"--locale={locale}"]
        if self._spawn("initdb", *initdb, f"--encoding={encoding}").wait() != 0:
            raise RuntimeError(f"initdb failed:\n{self.log()}")
        self._configure({**SETTINGS, "port": self.port, **settings})
        self.start()
        if allow_plugin:
            self._allow_plugin()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.crash()
        shutil.rmtree(self.folder)

    def start(self) -> None:
        self._server = self._spawn("postgres")
        wait_until(self._accepts_connections, "the server to start")

    def stop(self) -> None:
        self._shut_down(signal.SIGINT)

    def crash(self) -> None:
        """An immediate stop, with no checkpoint: the next start runs recovery."""
        self._shut_down(signal.SIGQUIT)

    def restart(self, **settings: object) -> None:
        self.stop()
        self._configure(settings)
        self.start()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Its connections stay open and new ones are accepted, but nothing is answered."""
        assert self._server is not None
        pid = self._server.pid
        os.kill(pid, signal.SIGSTOP)
        children = [int(n) for n in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
        try:
            for child in children:
                os.kill(child, signal.SIGSTOP)
            yield
        finally:
            for each in (*children, pid):
                os.kill(each, signal.SIGCONT)

    def log(self, start: int = 0) -> str:
        """With a `start` that `log_size` gave, only what has been written since."""
        with (self.folder / "log").open("rb") as log:
            log.seek(start)
            return log.read().decode(errors="replace")

    def log_size(self) -> int:
        return (self.folder / "log").stat().st_size

    def url(self, database: str) -> str:
        return f"postgresql://postgres@{HOST}:{self.port}/{database}"

    def has_setting(self, name: str) -> bool:
        return bool(self.admin.query("SELECT 1 FROM pg_settings WHERE name = %s", name))

    def create_database(
        self, options: str = "", name: str | None = None, template: str = "template0"
    ) -> Database:
        name = name or f"db{next(self._serial)}"
        self.admin.execute(f"CREATE DATABASE {name} TEMPLATE {template} {options}")
        return Database(self.url(name), self.installation.bin)

    def drop_database(self, database: Database) -> None:
        """Its slots go with it, once they are idle."""
        busy = """SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots
                  WHERE database = %s AND active"""
        with self.admin.held():
            wait_until(lambda: not self.admin.query(busy, database.name), "slots to be released")
            self.admin.execute(f"DROP DATABASE {database.name} WITH (FORCE)")

    def create_role(self, options: str = "", password: str | None = None) -> str:
        """Returns the name of a new login role. If it has a password, the server asks for it."""
        name = f"role{next(self._serial)}"
        self.admin.execute(f"CREATE ROLE {name} LOGIN {options} PASSWORD %s", password)
        if password is not None:
            rules = self.folder / "data/pg_hba.conf"
            rules.write_text(f"host all {name} {HOST}/32 scram-sha-256\n{rules.read_text()}")
            self.reload()
        return name

    def reload(self) -> None:
        """Returns once new connections see the configuration files as they are now."""
        loaded = "SELECT pg_conf_load_time()"
        before = self.admin.value(loaded)
        self.admin.execute("SELECT pg_reload_conf()")
        wait_until(lambda: self.admin.value(loaded) != before, "the server to reload")

    def _allow_plugin(self) -> None:
        if self.has_setting("output_plugin_libraries"):
            listed = self.admin.value("SHOW output_plugin_libraries")
            self._configure({"output_plugin_libraries": f"{listed}, driftline, wal2json"})
            self.reload()

    def _configure(self, settings: dict[str, object]) -> None:
        with (self.folder / "data/postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())

    def _spawn(self, program: str, *arguments: str) -> subprocess.Popen[bytes]:
        # The parent-death signal stops the server even if the tests are killed outright.
        prefix = ["setpriv", "--pdeathsig=QUIT"]
        if account := self.installation.account:
            prefix += [f"--reuid={account.pw_uid}", f"--regid={account.pw_gid}", "--clear-groups"]
        with (self.folder / "log").open("ab") as log:
            return subprocess.Popen(
                [*prefix, self.installation.bin / program, "-D", "data", *arguments],
                cwd=self.folder,
                env={**os.environ, "LC_ALL": "C"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _accepts_connections(self) -> bool:
        if self._server is None or self._server.poll() is not None:
            raise RuntimeError(f"the server did not start:\n{self.log()}")
        # Until our server says that it holds the port, someone else's might.
        pid_file = self.folder / "data/postmaster.pid"
        try:
            lines = pid_file.read_text().split()
            return lines[-1:] == ["ready"] and bool(self.admin.value("SELECT true"))
        except (FileNotFoundError, psycopg2.OperationalError):
            return False

    def _shut_down(self, mode: signal.Signals) -> None:
        if self._server is not None:
            self._server.send_signal(mode)
            self._server.wait(timeout=120)
            self._server = None


@cache
def _port_ledger() -> int:
    """A file of which each process of the tests locks one byte for each port that it has taken."""
    path = Path(tempfile.gettempdir(), f"driftline-ports-{os.getuid()}")
    return os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)


@cache
def _untried_ports() -> list[int]:
    """Below the ephemeral range, so that no client takes one while its server restarts."""
    return random.SystemRandom().sample(range(15000, 32000), 17000)


def free_port() -> int:
    """One that no other test gets, although its server has yet to start or is down for a while."""
    while True:
        port = _untried_ports().pop()
        with socket.socket() as probe:
            try:
                fcntl.lockf(_port_ledger(), fcntl.LOCK_EX | fcntl.LOCK_NB, 1, port)
                probe.bind((HOST, port))
            except OSError:
                continue
        return port
