"""As much of ClickHouse's HTTP interface as driftline uses, in front of the engine in chdb.

It runs under the Python that has chdb, and prints its two ports: without TLS, and with it.
"""

import argparse
import base64
import importlib
import queue
import re
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

chdb = importlib.import_module("chdb")

# The parameters that are not settings. Every answer here waits for the end of its query.
OF_THE_INTERFACE = {"database", "default_format", "query", "query_id", "wait_end_of_query"}


class Engine:
    """Sessions of the one engine, each of which keeps the settings that it was opened with."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._idle: dict[str, queue.SimpleQueue[Any]] = {}
        self._lock = threading.Lock()
        self._running: set[str] = set()

    @contextmanager
    def _session(self, settings: dict[str, str]) -> Iterator[Any]:
        listed = ", ".join(f"{name} = '{value}'" for name, value in settings.items())
        idle = self._idle.setdefault(listed, queue.SimpleQueue())
        try:
            session = idle.get_nowait()
        except queue.Empty:
            session = chdb.connect(self._folder)
            if listed:
                session.query(f"SET {listed}")
        try:
            yield session
        finally:
            idle.put(session)

    @contextmanager
    def _as_only(self, query_id: str | None) -> Iterator[None]:
        with self._lock:
            if query_id in self._running:
                raise RuntimeError(f"Code: 216. DB::Exception: {query_id} is already running.")
            self._running |= {query_id} if query_id else set()
        try:
            yield
        finally:
            with self._lock:
                self._running -= {query_id}

    def run(self, parameters: dict[str, str], body: bytes) -> bytes:
        settings = {k: v for k, v in parameters.items() if k not in OF_THE_INTERFACE}
        with self._as_only(parameters.get("query_id")), self._session(settings) as session:
            session.query(f"USE `{parameters.get('database', 'default')}`")
            # The data follows its statement. chdb's send_insert would hide a refused row.
            start = f"{parameters['query']}\n".encode() if "query" in parameters else b""
            return bytes(session.query(start + body, parameters["default_format"]).bytes())


class Front(ThreadingHTTPServer):
    def __init__(self, engine: Engine, login: str) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.engine = engine
        self.authorization = f"Basic {base64.b64encode(login.encode()).decode()}"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Front

    def handle(self) -> None:
        # Tests kill their clients, and have them refuse the certificate.
        with suppress(OSError):
            super().handle()

    def log_message(self, *_: object) -> None:
        """Nothing is logged."""

    def do_POST(self) -> None:
        length = int(self.headers["Content-Length"])
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionResetError
        status, reply = HTTPStatus.OK, b""
        try:
            if self.headers["Authorization"] != self.server.authorization:
                raise RuntimeError("Code: 516. DB::Exception: Authentication failed.")
            reply = self.server.engine.run(dict(parse_qsl(urlsplit(self.path).query)), body)
        except RuntimeError as error:
            message = re.sub(r"^.*?(?=Code: )", "", str(error), count=1)
            status, reply = HTTPStatus.INTERNAL_SERVER_ERROR, message.encode(errors="replace")
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


def main() -> None:
    parser = argparse.ArgumentParser()
    for name in ("folder", "login", "certificate", "key"):
        parser.add_argument(name)
    arguments = parser.parse_args()
    engine = Engine(arguments.folder)
    plain, secure = Front(engine, arguments.login), Front(engine, arguments.login)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(arguments.certificate, arguments.key)
    secure.socket = context.wrap_socket(
        secure.socket, server_side=True, do_handshake_on_connect=False
    )
    threading.Thread(target=secure.serve_forever, daemon=True).start()
    print(plain.server_port, secure.server_port, flush=True)
    plain.serve_forever()


if __name__ == "__main__":
    main()
