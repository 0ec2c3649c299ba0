"""Throwaway Apache Kafka brokers on loopback, from the jars that test/kafka/pom.xml lists."""

import itertools
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from harness import maven
from harness.build import ROOT
from harness.cluster import HOST, free_port
from harness.database import Database
from harness.kafka_target import KafkaTarget
from harness.kafka_topics import TIMEOUT, Topics
from harness.servers import Server
from harness.waiting import wait_until

FOLDER = ROOT / "test/kafka"
USER, PASSWORD = "etl", "s3cret&=% word"
# It has the same password, and only the rights that a test grants it.
LIMITED_USER = "limited"
LOGINS = {
    "listener.name.secure.sasl.enabled.mechanisms": "PLAIN",
    "listener.name.secure.plain.sasl.jaas.config": (
        "org.apache.kafka.common.security.plain.PlainLoginModule required"
        f' user_{USER}="{PASSWORD}" user_{LIMITED_USER}="{PASSWORD}";'
    ),
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": f"User:ANONYMOUS;User:{USER}",
    "ssl.keystore.type": "PEM",
}
SETTINGS = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SECURE:SASL_SSL",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "log.cleaner.dedupe.buffer.size": 8 << 20,
    "log.cleaner.backoff.ms": 500,
    "log.index.size.max.bytes": 1 << 16,
    "log.segment.delete.delay.ms": 1000,
    "log.retention.check.interval.ms": 500,
    "log.initial.task.delay.ms": 0,
    "controller.quorum.append.linger.ms": 1,
    # A broker that has been killed may not come back until its old session is over.
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 4000,
    "num.io.threads": 2,
    "num.network.threads": 1,
}
# What a cluster of three needs so as to lose nothing, and to go on, when any one is killed.
REPLICATED = {
    "default.replication.factor": 3,
    "offsets.topic.replication.factor": 3,
    "transaction.state.log.replication.factor": 3,
    "transaction.state.log.min.isr": 2,
}
# Tests are over before the optimizing compiler would pay.
QUICK_START = ("-Xmx512m", "-XX:TieredStopAtLevel=1")


def jars() -> Path:
    return maven.jars(FOLDER / "pom.xml")


def java(*arguments: str | Path, options: Sequence[str] = QUICK_START) -> list[str]:
    """The command for a class among the jars, or for a source file that uses them."""
    options = [*options, "-XX:+UseSerialGC", "-XX:-UsePerfData"]
    command = ["setpriv", "--pdeathsig=KILL", "java", *options, "-cp", f"{jars()}/*"]
    return [*command, *map(str, arguments)]


def debezium_settings(source: Database, broker: str, prefix: str) -> dict[str, object]:
    url = urlsplit(source.url)
    return {
        "name": "peer",
        "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
        "offset.storage": "org.apache.kafka.connect.storage.MemoryOffsetBackingStore",
        "bootstrap.servers": broker,
        "database.hostname": url.hostname,
        "database.port": url.port,
        "database.user": url.username,
        "database.dbname": source.name,
        "plugin.name": "pgoutput",
        "publication.autocreate.mode": "disabled",
        "topic.prefix": prefix,
        "message.prefix.exclude.list": "driftline.*",
    }


class Broker:
    """One process, which is also a controller. Its data outlives a `crash`."""

    def __init__(
        self, folder: Path, settings: Mapping[str, object], options: Sequence[str] = QUICK_START
    ) -> None:
        folder.mkdir()
        self._data = folder / "data"
        self._log = folder / "broker.log"
        properties = folder / "broker.properties"
        settings = {**SETTINGS, "log.dirs": self._data, **settings}
        properties.write_text("".join(f"{k}={v}\n" for k, v in settings.items()))
        arguments = ["--cluster-id", "ZHJpZnRsaW5lLXRlc3RzIQ", "--config", str(properties)]
        _run(java("kafka.tools.StorageTool", "format", *arguments))
        self._command = java("kafka.Kafka", properties, options=options)
        self.spawn()

    def spawn(self) -> None:
        with self._log.open("wb") as output:
            self._process = subprocess.Popen(self._command, stdout=output, stderr=output)

    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def is_ready(self) -> bool:
        if self.has_ended():
            raise RuntimeError(f"the broker has ended:\n{self._log.read_text()[-4000:]}")
        return "Kafka Server started" in self._log.read_text(errors="replace")

    def launch(self) -> None:
        self.spawn()
        wait_until(self.is_ready, "the Kafka broker", timeout=180)

    def crash(self) -> None:
        self._process.kill()
        self._process.wait()

    def send(self, number: signal.Signals) -> None:
        self._process.send_signal(number)

    def stored_bytes(self, topic: str) -> int:
        """Of the first partition, with the records of transactions that are open or aborted."""
        return sum(path.stat().st_size for path in self._data.glob(f"{topic}-0/*.log"))


class KafkaCluster:
    """Three brokers that are open to all, and that run until `cleanup` closes."""

    def __init__(self, cleanup: ExitStack) -> None:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        addresses = _free_addresses(6)
        public, controllers = addresses[:3], addresses[3:]
        self.address = ",".join(public)
        self.brokers: list[Broker] = []
        voters = ",".join(f"{n}@{address}" for n, address in enumerate(controllers))
        for n in range(3):
            settings = REPLICATED | {
                "node.id": n,
                "listeners": f"PLAINTEXT://{public[n]},CONTROLLER://{controllers[n]}",
                "advertised.listeners": f"PLAINTEXT://{public[n]}",
                "controller.quorum.voters": voters,
            }
            self.brokers.append(Broker(folder / str(n), settings, (*QUICK_START, "-Xmx256m")))
            cleanup.callback(self.brokers[n].crash)
        self._topics = Topics({"bootstrap.servers": self.address})
        self.mend()

    def is_whole(self) -> bool:
        """Whether every replica is in sync, so that any one broker may be killed."""
        if not all(broker.is_ready() for broker in self.brokers):
            return False
        found = self._topics.admin.list_topics(timeout=TIMEOUT)
        partitions = (p for topic in found.topics.values() for p in topic.partitions.values())
        return len(found.brokers) == 3 and all(len(p.isrs) == len(p.replicas) for p in partitions)

    def mend(self) -> None:
        """Starts any broker that has been killed, and waits until it has caught up."""
        for broker in self.brokers:
            if broker.has_ended():
                broker.spawn()
        wait_until(self.is_whole, "the Kafka cluster", timeout=180)

    def delete_topics(self) -> None:
        self._topics.delete([name for name in self._topics.partitions() if name[:2] != "__"])

    def leader(self, topic: str) -> Broker:
        """Of its first partition."""
        found = self._topics.admin.list_topics(timeout=TIMEOUT)
        number: int = found.topics[topic].partitions[0].leader
        return self.brokers[number]


class KafkaServer(Server):
    """`address` is open to all. `secure_address` wants TLS, and USER and PASSWORD by SASL."""

    java_options: Sequence[str] = QUICK_START

    def start(self) -> None:
        self.folder = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory()))
        self.certificate = self.folder / "certificate.pem"
        self.address, self.secure_address, controller = _free_addresses(3)
        self._serial = itertools.count(1)
        listeners = f"PLAINTEXT://{self.address},SECURE://{self.secure_address}"
        settings = LOGINS | {
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": listeners,
            "controller.quorum.voters": f"1@{controller}",
            "ssl.keystore.location": self._make_keystore(),
        }
        self.broker = Broker(self.folder / "broker", settings, self.java_options)
        self.cleanup.callback(self.crash)
        wait_until(self.broker.is_ready, "the Kafka broker", timeout=180)

    def launch(self) -> None:
        self.broker.launch()

    def crash(self) -> None:
        self.broker.crash()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        self.broker.send(signal.SIGSTOP)
        try:
            yield
        finally:
            self.broker.send(signal.SIGCONT)

    @contextmanager
    def target(self) -> Iterator[KafkaTarget]:
        target = KafkaTarget(f"kafka://{self.address}/p{next(self._serial)}")
        try:
            yield target
        finally:
            target.clear()

    @staticmethod
    def at(url: str) -> KafkaTarget:
        return KafkaTarget(url)

    def _make_keystore(self) -> Path:
        key, store = self.folder / "key.pem", self.folder / "keystore.pem"
        request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
        names = ["-subj", f"/CN={HOST}", "-addext", f"subjectAltName=IP:{HOST}"]
        _run([*request, *names, "-keyout", str(key), "-out", str(self.certificate)])
        store.write_text(key.read_text() + self.certificate.read_text())
        return store


def _free_addresses(count: int) -> list[str]:
    ports: set[int] = set()
    while len(ports) < count:
        ports.add(free_port())
    return [f"{HOST}:{port}" for port in ports]


def _run(command: list[str]) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
