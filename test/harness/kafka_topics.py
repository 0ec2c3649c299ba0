"""Reads the topics under a prefix, as a consumer that sees only committed records."""

import ctypes
import json
import time
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from confluent_kafka import Consumer, KafkaError, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from harness.waiting import wait_until

TIMEOUT = 60


class Digits(str):
    """A JSON number with a fraction or an exponent, as it was written."""


@dataclass(frozen=True)
class Record:
    topic: str
    partition: int
    key: bytes | None
    value: bytes | None
    headers: dict[str, bytes]

    @cached_property
    def document(self) -> Any:
        return self.value and json.loads(self.value, parse_float=Digits)

    @property
    def payload(self) -> Any:
        """None for a tombstone."""
        return self.document and self.document.get("payload", self.document)

    @property
    def revision(self) -> int:
        return int(self.headers["__driftline.revision"])


@cache
def _client(kind: Any, settings: frozenset[tuple[str, str]]) -> Any:
    """Shared, and never destroyed: librdkafka can hang in that, after topics have been deleted."""
    client = kind(dict(settings))
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(client))
    return client


class Topics:
    def __init__(self, settings: dict[str, str], isolation: str = "read_committed") -> None:
        self._settings = settings | {"log_level": "0", "socket.nagle.disable": "true"}
        reading = {
            # The client wants one, though it joins no group.
            "group.id": "driftline-tests",
            "enable.auto.commit": "false",
            "enable.partition.eof": "true",
            "auto.offset.reset": "earliest",
            "isolation.level": isolation,
            "fetch.wait.max.ms": "2",
            "reconnect.backoff.max.ms": "500",
        }
        self._consumer = _client(Consumer, frozenset((self._settings | reading).items()))
        self._records: dict[tuple[str, int], list[Record]] = defaultdict(list)
        self._offsets: dict[tuple[str, int], int] = defaultdict(int)

    @cached_property
    def admin(self) -> Any:
        return _client(AdminClient, frozenset(self._settings.items()))

    def partitions(self) -> dict[str, int]:
        topics = self._consumer.list_topics(timeout=TIMEOUT).topics
        return {name: len(topic.partitions) for name, topic in topics.items()}

    def read(self, *topics: str) -> list[Record]:
        """All the records so far, partition by partition. A missing topic has none."""
        counts = self.partitions()
        places = [(topic, n) for topic in topics for n in range(counts.get(topic, 0))]
        unread = set(places)
        deadline = time.monotonic() + TIMEOUT
        self._consumer.assign([TopicPartition(*p, self._offsets[p]) for p in places])
        while unread:
            if time.monotonic() > deadline:
                raise TimeoutError(f"could not read {unread}")
            message = self._consumer.poll(0.1)
            if message is None:
                continue
            place = (message.topic(), message.partition())
            if not message.error():
                headers = dict(message.headers() or [])
                self._records[place].append(Record(*place, message.key(), message.value(), headers))
                self._offsets[place] = message.offset() + 1
            elif message.error().code() == KafkaError._PARTITION_EOF:
                unread.discard(place)
        self._consumer.unassign()
        return [record for place in places for record in self._records[place]]

    def create(self, settings: dict[str, dict[str, str]]) -> None:
        """Topics of one partition. The broker hears of them after the controller has answered."""
        topics = [NewTopic(name, 1, config=config) for name, config in settings.items()]
        for outcome in self.admin.create_topics(topics).values():
            outcome.result()
        wait_until(lambda: settings.keys() <= self.partitions().keys(), "the topics to appear")

    def lose(self, topic: str) -> None:
        """Deletes it, and waits until the broker knows."""
        self.delete([topic])
        wait_until(lambda: topic not in self.partitions(), "the topic to go")

    def delete(self, topics: list[str]) -> None:
        for outcome in self.admin.delete_topics(topics).values() if topics else ():
            outcome.result()
        for place in [place for place in self._offsets if place[0] in topics]:
            del self._offsets[place]
            self._records.pop(place, None)
