"""A front in MySQL's protocol, which records statements and rewrites them for a test."""

import socket
from contextlib import suppress

from harness.proxy import Link, plant

QUERY = b"\x03"


class MysqlFront(Link):
    """The scheme is that of the URL. A statement must fit into one packet, of 16 MB."""

    def __init__(self, url: str, scheme: str) -> None:
        self.statements: list[str] = []
        self.faults: list[tuple[str, str]] = []
        super().__init__(url)
        self.url = f"{scheme}://{self.url.partition('://')[2]}?ssl-mode=disabled"

    def _relay(self, origin: socket.socket, destination: socket.socket) -> None:
        with suppress(OSError), origin.makefile("rb") as stream:
            is_client = origin.getpeername()[1] != self._port
            while len(head := stream.read(4)) == 4:
                body = stream.read(int.from_bytes(head[:3], "little"))
                if is_client and head[3] == 0 and body.startswith(QUERY):
                    self.statements.append(body[1:].decode())
                    body = QUERY + plant(self.faults, body[1:].decode()).encode()
                destination.sendall(len(body).to_bytes(3, "little") + head[3:] + body)
        with suppress(OSError):
            destination.shutdown(socket.SHUT_RDWR)
