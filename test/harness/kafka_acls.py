"""Grants rights in Kafka's own protocol: librdkafka 2.0 cannot name a transactional id for that."""

import argparse
import shlex
import socket
import struct

from harness.waiting import wait_until

DESCRIBE_ACLS, CREATE_ACLS = 29, 30
TOPIC, TRANSACTIONAL_ID = 2, 5
PATTERNS = {"literal": 3, "prefixed": 4}
OPERATIONS = {
    "Read": 3,
    "Write": 4,
    "Create": 5,
    "Describe": 8,
    "DescribeConfigs": 10,
    "AlterConfigs": 11,
}
ALLOW = 3


def kafka_acls(broker: str, arguments: str) -> None:
    """Does what `kafka-acls.sh --add` would, as a superuser and at that broker only."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--bootstrap-server")
    parser.add_argument("--add", action="store_true", required=True)
    parser.add_argument("--allow-principal", required=True)
    parser.add_argument("--operation", action="append", choices=OPERATIONS, required=True)
    parser.add_argument("--resource-pattern-type", choices=PATTERNS, default="literal")
    resource = parser.add_mutually_exclusive_group(required=True)
    resource.add_argument("--topic")
    resource.add_argument("--transactional-id")
    given = parser.parse_args(shlex.split(arguments))
    start = bytes([TOPIC if given.topic else TRANSACTIONAL_ID])
    start += _string(given.topic or given.transactional_id)
    start += bytes([PATTERNS[given.resource_pattern_type]])
    start += _string(given.allow_principal) + _string("*")
    for operation in given.operation:
        _create(broker, start + bytes([OPERATIONS[operation], ALLOW]))


def _create(broker: str, entry: bytes) -> None:
    reply = _ask(broker, CREATE_ACLS, struct.pack(">i", 1) + entry)
    if struct.unpack_from(">iih", reply)[2] != 0:
        raise RuntimeError(f"the broker refused {entry!r}: {reply!r}")
    # The broker hears of it a moment after the controller has answered.
    wait_until(lambda: b"User:" in _ask(broker, DESCRIBE_ACLS, entry), "the right to take effect")


def _string(text: str) -> bytes:
    return struct.pack(">h", len(text.encode())) + text.encode()


def _ask(broker: str, key: int, body: bytes) -> bytes:
    """Sends version 1 of a request, and returns the reply without its header."""
    host, port = broker.split(":")
    request = struct.pack(">hhi", key, 1, 0) + _string("tests") + body
    with socket.create_connection((host, int(port)), timeout=60) as link:
        link.sendall(struct.pack(">i", len(request)) + request)
        with link.makefile("rb") as reply:
            return reply.read(int.from_bytes(reply.read(4)))[4:]
