"""A front in SQL Server's protocol, TDS 7.4: as much of it as the ODBC drivers use.

Binary values are sent as VARBINARY(MAX), and all others as NVARCHAR(MAX).
"""

import io
import re
import select
import socket
import struct
from collections.abc import Iterator
from contextlib import closing, suppress

import psycopg2
from psycopg2.extensions import cursor as Cursor  # noqa: N812

from harness import released
from harness.database import SESSION
from harness.warehouses.front import Front
from harness.warehouses.grammar import Grammar

BATCH, RPC, REPLY, ATTENTION, LOGIN, PRELOGIN = 1, 3, 4, 6, 16, 18
DONE, DONE_PROC, DONE_IN_PROC = b"\xfd", b"\xfe", b"\xff"
MORE, FAILED, COUNTED, ATTENDED = 1, 2, 16, 32
EXECUTESQL, PREPARE, EXECUTE, PREPEXEC, UNPREPARE = 10, 11, 12, 13, 15
NAMED = {"sp_execute": EXECUTE, "[sys].sp_datatype_info_100": 0}
INTEGER, IMAGE, NTEXT, VARBINARY, NVARCHAR = 0x26, 0x22, 0x63, 0xA5, 0xE7
UNLIMITED = 0xFFFF
COLLATION = bytes([0x09, 0x04, 0xD0, 0x00, 0x34])
PACKET_BYTES = 4096
BYTEA = 17
NUMBERS = {"40P01": 1205, "57P01": 596, "23505": 2627, "53200": 701}

# Hides the counts of a statement's triggers, and gives 1 or 0 for its own.
QUIET = re.compile(
    r"SET NOCOUNT ON; (.+); DECLARE @rows INT = @@ROWCOUNT; DECLARE @found TABLE \(n INT\); "
    r"SET NOCOUNT OFF; INSERT INTO @found SELECT 1 WHERE @rows > 0",
    re.DOTALL,
)

Parameter = int | str | bytes | None


def _wide(text: str, length_bytes: int = 1) -> bytes:
    data = text.encode("utf-16-le")
    return (len(data) // 2).to_bytes(length_bytes, "little") + data


def _token(kind: int, body: bytes) -> bytes:
    return struct.pack("<BH", kind, len(body)) + body


def _done(kind: bytes, status: int, count: int = 0) -> bytes:
    return kind + struct.pack("<HHQ", status, 0, count)


def _error(number: int, message: str) -> bytes:
    return _token(0xAA, struct.pack("<iBB", number, 1, 16) + _wide(message[:2000], 2) + bytes(6))


def _rows(cursor: Cursor) -> bytes:
    binary = [column.type_code == BYTEA for column in cursor.description or []]
    out = [struct.pack("<BH", 0x81, len(binary))]
    for is_binary in binary:
        out.append(struct.pack("<IHBH", 0, 1, VARBINARY if is_binary else NVARCHAR, UNLIMITED))
        out.append((b"" if is_binary else COLLATION) + _wide(""))
    for row in cursor.fetchall():
        out.append(b"\xd1")
        for value, is_binary in zip(row, binary, strict=True):
            if value is None:
                out.append(b"\xff" * 8)
                continue
            data = bytes(value) if is_binary else str(value).encode("utf-16-le")
            out += [
                struct.pack("<Q", len(data)),
                struct.pack("<I", len(data)) + data if data else b"",
                bytes(4),
            ]
    return b"".join(out)


class Request(io.BytesIO):
    def number(self, size: int) -> int:
        return int.from_bytes(self.read(size), "little")

    def calls(self) -> Iterator[tuple[int, list[Parameter]]]:
        end = len(self.getbuffer())
        while self.tell() < end:
            if (length := self.number(2)) == UNLIMITED:
                procedure = self.number(2)
            else:
                procedure = NAMED[self.read(2 * length).decode("utf-16-le")]
            self.read(2)
            parameters = []
            while self.tell() < end and (name_length := self.number(1)) != 0xFF:
                self.read(2 * name_length + 1)
                parameters.append(self._parameter())
            yield procedure, parameters

    def _parameter(self) -> Parameter:
        kind = self.number(1)
        if kind == INTEGER:
            self.read(1)
            return self.number(self.number(1))
        size = 4 if kind in (IMAGE, NTEXT) else 2
        is_unlimited = self.number(size) == UNLIMITED and size == 2
        is_text = kind in (NTEXT, NVARCHAR)
        assert is_text or kind in (IMAGE, VARBINARY), f"a parameter of type {kind:#x}"
        self.read(len(COLLATION) if is_text else 0)
        size = 8 if is_unlimited else size
        if (length := self.number(size)) == 256**size - 1:
            return None
        data = (
            b"".join(iter(lambda: self.read(self.number(4)), b""))
            if is_unlimited
            else self.read(length)
        )
        return data.decode("utf-16-le") if is_text else data


class Session:
    def __init__(self, front: Front, client: socket.socket, cursor: Cursor) -> None:
        self.front = front
        self.client = client
        self.cursor = cursor
        self.options: set[str] = set()
        self.prepared: list[tuple[str, bool]] = []

    def in_transaction(self) -> bool:
        return bool(self.cursor.connection.info.transaction_status)

    def execute(self, sql: str, parameters: list[Parameter] | None = None) -> None:
        """Gives up when the client sends anything: it has cancelled, or gone."""
        link = self.cursor.connection
        self.cursor.execute(sql, parameters and {f"P{i}": p for i, p in enumerate(parameters, 1)})
        while (state := link.poll()) != psycopg2.extensions.POLL_OK:
            writing = [link] if state == psycopg2.extensions.POLL_WRITE else []
            client = self.client.fileno()
            if client in select.select([link.fileno(), client], writing, [])[0]:
                link.cancel()

    def translate(self, sql: str) -> tuple[str, bool]:
        quiet = QUIET.fullmatch(sql)
        return self.front.translate(quiet[1] if quiet else sql, self.in_transaction()), bool(quiet)

    def run(self, sql: str, is_quiet: bool, parameters: list[Parameter], done: bytes) -> bytes:
        """A trigger's notice "counted" stands for a statement of its own that changes a row."""
        notices = self.cursor.connection.notices
        notices.clear()
        begins = "IMPLICIT_TRANSACTIONS" in self.options and not self.in_transaction()
        try:
            if begins and sql not in ("COMMIT", "ROLLBACK"):
                self.execute("BEGIN")
            self.execute(
                re.sub(r"@(P\d+)", r"%(\1)s", sql.replace("%", "%%")) if parameters else sql,
                parameters or None,
            )
        except psycopg2.Error as error:
            if self.cursor.connection.closed:
                raise ConnectionError from error
            # As under XACT_ABORT. Later calls in the same request still run.
            self.execute("ROLLBACK")
            return _error(
                NUMBERS.get(error.pgcode or "", 50000), error.diag.message_primary or ""
            ) + _done(done, FAILED | (MORE if done == DONE_IN_PROC else 0))
        rows = _rows(self.cursor) if self.cursor.description else b""
        counted = COUNTED if self.cursor.rowcount >= 0 else 0
        count = max(self.cursor.rowcount, 0)
        if is_quiet:
            count = min(count, 1)
        else:
            rows += _done(DONE_IN_PROC, COUNTED | MORE, 1) * notices.count("NOTICE:  counted\n")
        return rows + _done(done, counted | (MORE if done == DONE_IN_PROC else 0), count)

    def batch(self, sql: str) -> bytes:
        if found := re.fullmatch("SET (.+) ON", sql):
            self.options.update(found[1].split(", "))
        # The driver's own.
        if sql.startswith(("set ", "select ", "sp_datatype_info")):
            return _done(DONE, 0)
        return self.run(*self.translate(sql), [], DONE)

    def call(self, procedure: int, parameters: list[Parameter]) -> bytes:
        reply = b""
        if procedure in (PREPARE, PREPEXEC, EXECUTESQL):
            sql = parameters[0 if procedure == EXECUTESQL else 2]
            self.prepared.append(self.translate(str(sql)))
            if "ntext" in str(parameters[1]).lower():
                self.front.lacked.append("a database with an _SC or _UTF8 collation has no ntext")
        handle = parameters[0] if procedure == EXECUTE else len(self.prepared)
        assert isinstance(handle, int)
        if procedure in (EXECUTE, PREPEXEC, EXECUTESQL):
            first = {EXECUTE: 1, EXECUTESQL: 2, PREPEXEC: 3}[procedure]
            reply = self.run(*self.prepared[handle - 1], parameters[first:], DONE_IN_PROC)
        reply += b"\x79" + bytes(4)
        if procedure in (PREPARE, PREPEXEC):
            reply += struct.pack("<BHBBIHBBBi", 0xAC, 0, 0, 1, 0, 0, INTEGER, 4, 4, handle)
        return reply

    def answer(self, kind: int, data: bytes) -> bytes:
        if kind == ATTENTION:
            return _done(DONE, ATTENDED)
        data = data[int.from_bytes(data[:4], "little") :]
        if kind == BATCH:
            return self.batch(data.decode("utf-16-le"))
        assert kind == RPC, f"a request of type {kind}"
        replies = [self.call(*call) for call in Request(data).calls()]
        return _done(DONE_PROC, MORE).join(replies) + _done(DONE_PROC, 0)


class TdsFront(Front):
    def __init__(self, url: str, grammar: Grammar) -> None:
        self._database = url
        self.logins: list[tuple[str, str]] = []
        self.is_recovering = False
        super().__init__(url, grammar)

    def _serve(self, client: socket.socket) -> None:
        with suppress(OSError), client:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self._lock:
                self._sockets.append(client)
            self._receive(client)
            # Version 13, with no encryption.
            self._send(client, struct.pack(">BHHBHHB6sB", 0, 11, 6, 1, 17, 1, 0xFF, b"\x0d", 2))
            user = self._log_in(self._receive(client)[1])
            refusal = _error(18456, f"Login failed for user '{user}'.") + _done(DONE, FAILED)
            if self.is_recovering:
                self._send(client, _error(4060, "Cannot open database.") + refusal)
                return
            link = psycopg2.connect(self._database, user=user, options=SESSION, async_=True)
            with closing(link):
                try:
                    while link.poll() != psycopg2.extensions.POLL_OK:
                        select.select([link], [], [], 0.001)
                except psycopg2.OperationalError:
                    self._send(client, refusal)
                    return
                welcome = _token(
                    0xAD, b"\x01\x74\0\0\x04" + _wide("Microsoft SQL Server") + b"\x0d\0\0\0"
                )
                self._send(
                    client, _token(0xE3, b"\x07\x05" + COLLATION + b"\0") + welcome + _done(DONE, 0)
                )
                session = Session(self, client, link.cursor())
                while True:
                    self._send(client, session.answer(*self._receive(client)))

    def _log_in(self, packet: bytes) -> str:
        user, hidden = (
            packet[at : at + 2 * length] for at, length in struct.iter_unpack("<HH", packet[40:48])
        )
        password = bytes((byte ^ 0xA5) >> 4 | (byte ^ 0xA5) << 4 & 0xFF for byte in hidden)
        at, length = struct.unpack_from("<HH", packet, 52)
        if (
            "\0" in packet[at : at + 2 * length].decode("utf-16-le")
            and not released.in_use.is_set()
        ):
            self.lacked.append("the login names a server with a NUL in it")
        self.logins.append((user.decode("utf-16-le"), password.decode("utf-16-le")))
        return self.logins[-1][0]

    @staticmethod
    def _receive(client: socket.socket) -> tuple[int, bytes]:
        parts = []
        while len(head := client.recv(8, socket.MSG_WAITALL)) == 8:
            size = int.from_bytes(head[2:4]) - 8
            parts.append(client.recv(size, socket.MSG_WAITALL) if size else b"")
            if head[1] & 1:
                return head[0], b"".join(parts)
        raise ConnectionError

    @staticmethod
    def _send(client: socket.socket, data: bytes) -> None:
        room = PACKET_BYTES - 8
        parts = [data[at : at + room] for at in range(0, len(data), room)]
        heads = (
            struct.pack(">BBH4x", REPLY, n == len(parts), len(part) + 8)
            for n, part in enumerate(parts, 1)
        )
        client.sendall(b"".join(head + part for head, part in zip(heads, parts, strict=True)))
