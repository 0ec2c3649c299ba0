"""Debian's Redis on loopback, and a target in one of its databases."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

import redis

from harness.catalog import Column
from harness.cluster import HOST, free_port
from harness.database import Row
from harness.servers import Server
from harness.targets import Target
from harness.waiting import wait_until

DATABASES = 64
# Tests kill processes, never the kernel, so its cache is durable enough.
SETTINGS = {"bind": HOST, "appendonly": "yes", "appendfsync": "no", "save": ""}
OWN_KEYS = ("driftline_tables", "driftline_naming", "driftline_state_", "driftline_notes_")
TLS_OPTIONS = {"cacert": "ssl_ca_certs", "cert": "ssl_certfile", "certkey": "ssl_keyfile"}


class RedisProcess:
    """A running server. Keyword arguments are its settings, with _ for -."""

    def __init__(self, *, tls: bool = False, **settings: object) -> None:
        self.port = free_port()
        self._folder = tempfile.TemporaryDirectory(prefix="driftline-redis-")
        self._log = Path(self._folder.name) / "log"
        ports = {"port": 0, "tls_port": self.port} if tls else {"port": self.port}
        self._settings = {**SETTINGS, **ports, "databases": DATABASES, **settings}
        # The checker is the server under another name, in a package that starts no service.
        program = shutil.which("redis-server") or "/usr/bin/redis-check-rdb"
        self._log.with_name("redis-server").symlink_to(program)
        self.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.crash()
        self._folder.cleanup()

    def url(self, database: int = 0) -> str:
        return f"redis://{HOST}:{self.port}/{database}"

    def start(self) -> None:
        words = [
            word
            for name, value in self._settings.items()
            for word in (f"--{name.replace('_', '-')}", str(value))
        ]
        with self._log.open("wb") as log:
            self._child = subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", "./redis-server", *words],
                cwd=self._folder.name,
                stdout=log,
                stderr=log,
            )
        wait_until(self._is_ready, "Redis to start")

    def crash(self) -> None:
        self._child.kill()
        self._child.wait()

    def _is_ready(self) -> bool:
        if self._child.poll() is not None:
            raise RuntimeError(f"Redis did not start:\n{self._log.read_text()}")
        return "Ready to accept connections" in self._log.read_text()


class RedisTarget(Target):
    engine = "redis"

    def __init__(self, url: str) -> None:
        self.url = url
        parts = urlsplit(url)
        query = dict(parse_qsl(parts.query))
        options = {TLS_OPTIONS[name]: path for name, path in query.items() if name in TLS_OPTIONS}
        self.client: Any = redis.Redis.from_url(parts._replace(query="").geturl(), **options)

    def contents(self) -> list[str]:
        return sorted(key.decode(errors="replace") for key in self.client.scan_iter(count=1000))

    def clear(self) -> None:
        starts = (b"driftline_", *self.client.hkeys("driftline_tables"))
        if keys := [key for key in self.client.scan_iter(count=1000) if key.startswith(starts)]:
            self.client.unlink(*keys)

    def table_name(self, schema: str, table: str) -> str:
        return table if schema == "public" else f"{schema}__{table}"

    def tables(self) -> dict[str, dict[str, str]]:
        """Keys that belong to no table count as one each, so that leftovers are noticed."""
        shapes = self._shapes()
        found = {
            shape["name"]: {column["name"]: column["type"] for column in shape.get("columns", [])}
            for shape in shapes.values()
        }
        own = (*OWN_KEYS, *shapes)
        return found | {key: {} for key in self.contents() if not key.startswith(own)}

    def stored_rows(self, table: str, columns: list[str]) -> list[Row]:
        ((start, shape),) = (item for item in self._shapes().items() if item[1]["name"] == table)
        known = {column["name"].encode() for column in shape.get("columns", [])}
        reads = self.client.pipeline(transaction=False)
        for key in set(self.client.scan_iter(count=1000)):
            if key.startswith(start.encode()):
                reads.hgetall(key)
        rows: list[Row] = []
        for fields in reads.execute():
            count = 1 if shape.get("key") else int(fields.pop(b"driftline_count"))
            # A field that is no column makes the row longer, and so different.
            strays = sorted(fields.keys() - known)
            rows += [(*(fields.get(name.encode()) for name in columns), *strays)] * count
        return rows

    def stored_form(self, column: Column) -> Callable[[str], object]:
        if column.base_type == "bytea":
            return lambda text: bytes.fromhex(text[2:])
        return str.encode

    def _shapes(self) -> dict[str, Any]:
        shapes = self.client.hgetall("driftline_tables")
        return {start.decode(): json.loads(shape) for start, shape in shapes.items()}


class RedisServer(Server):
    def start(self) -> None:
        self._process = self.cleanup.enter_context(RedisProcess())
        self._free = list(range(DATABASES))

    @contextmanager
    def target(self) -> Iterator[Target]:
        number = self._free.pop(0)
        target = RedisTarget(self._process.url(number))
        target.client.flushdb()
        try:
            yield target
        finally:
            target.client.connection_pool.disconnect()
            self._free.append(number)

    @staticmethod
    def at(url: str) -> Target:
        return RedisTarget(url)
