"""Links to a test's own server, such as one that the test can cut or hold up."""

import re
import socket
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Self
from urllib.parse import urlsplit

from harness.cluster import HOST


def plant(faults: list[tuple[str, str]], sql: str) -> str:
    """The statement, with each of those patterns replaced in turn."""
    for pattern, template in faults:
        sql = re.sub(pattern, template, sql)
    return sql


class Listener(ABC):
    """`url` leads to the same database as the given one, through a port on loopback."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        assert parts.hostname == HOST
        self._port = parts.port
        self._listener = socket.create_server((HOST, 0))
        self._lock = threading.Lock()
        self._sockets: list[socket.socket] = []
        self.cuts = 0
        port = self._listener.getsockname()[1]
        self.url = parts._replace(netloc=f"{parts.username}@{HOST}:{port}").geturl()
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()

    def cut(self) -> None:
        """Ends every connection. New ones work."""
        with self._lock:
            sockets, self._sockets = self._sockets, []
            self.cuts += 1
        for each in sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _connect_for(self, client: socket.socket) -> socket.socket:
        """A connection to the server, which is cut along with the client's."""
        server = socket.create_connection((HOST, self._port))
        for each in (client, server):
            each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with self._lock:
            self._sockets += [client, server]
        return server

    @abstractmethod
    def _serve(self, client: socket.socket) -> None:
        """Serves a connection to its end."""


class Link(Listener):
    def _serve(self, client: socket.socket) -> None:
        with suppress(OSError), client, self._connect_for(client) as server:
            replies = threading.Thread(target=self._relay, args=(server, client), daemon=True)
            replies.start()
            self._relay(client, server)
            replies.join()

    @abstractmethod
    def _relay(self, origin: socket.socket, destination: socket.socket) -> None:
        """Carries one direction of a connection to its end."""


class Proxy(Link):
    def __init__(self, url: str) -> None:
        self._allowance: int | None = None
        self._cues: dict[bytes, Callable[[], object]] = {}
        super().__init__(url)

    def cut_after(self, size: int) -> None:
        """Cuts once that many more bytes have passed."""
        self._allowance = size

    def before(self, data: bytes, action: Callable[[], object]) -> None:
        """The next time that this is about to pass, holds it back until the action has run."""
        self._cues[data] = action

    def _relay(self, origin: socket.socket, destination: socket.socket) -> None:
        with suppress(OSError):
            while data := origin.recv(16384):
                if action := self._due(data):
                    action()
                destination.sendall(data)
        with suppress(OSError):
            destination.shutdown(socket.SHUT_RDWR)

    def _due(self, data: bytes) -> Callable[[], object] | None:
        with self._lock:
            if self._allowance is not None:
                self._allowance -= len(data)
                if self._allowance < 0:
                    self._allowance = None
                    return self.cut
            return next((self._cues.pop(cue) for cue in list(self._cues) if cue in data), None)
