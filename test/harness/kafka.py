"""A throwaway Apache Kafka broker on loopback, from the jars that test/kafka/pom.xml lists."""

import itertools
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from harness import maven
from harness.build import ROOT
from harness.cluster import HOST, free_port
from harness.database import Database
from harness.kafka_target import KafkaTarget
from harness.servers import Server
from harness.waiting import wait_until

FOLDER = ROOT / "test/kafka"
USER, PASSWORD = "etl", "s3cret&=% word"
# It has the same password, and only the rights that a test grants it.
LIMITED_USER = "limited"
SETTINGS = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SECURE:SASL_SSL",
    "listener.name.secure.sasl.enabled.mechanisms": "PLAIN",
    "listener.name.secure.plain.sasl.jaas.config": (
        "org.apache.kafka.common.security.plain.PlainLoginModule required"
        f' user_{USER}="{PASSWORD}" user_{LIMITED_USER}="{PASSWORD}";'
    ),
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": f"User:ANONYMOUS;User:{USER}",
    "ssl.keystore.type": "PEM",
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


def jars() -> Path:
    return maven.jars(FOLDER / "pom.xml")


def java(*arguments: str | Path) -> list[str]:
    """The command for a class among the jars, or for a source file that uses them."""
    options = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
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


class KafkaServer(Server):
    """`address` is open to all. `secure_address` wants TLS, and USER and PASSWORD by SASL."""

    def start(self) -> None:
        self.folder = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory()))
        self.certificate = self.folder / "certificate.pem"
        ports: set[int] = set()
        while len(ports) < 3:
            ports.add(free_port())
        self.address, self.secure_address, controller = (f"{HOST}:{port}" for port in ports)
        self._serial = itertools.count(1)
        self._properties = self.folder / "broker.properties"
        listeners = f"PLAINTEXT://{self.address},SECURE://{self.secure_address}"
        settings = SETTINGS | {
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": listeners,
            "controller.quorum.voters": f"1@{controller}",
            "log.dirs": self.folder / "data",
            "ssl.keystore.location": self._make_keystore(),
        }
        self._properties.write_text("".join(f"{k}={v}\n" for k, v in settings.items()))
        arguments = ["--cluster-id", "ZHJpZnRsaW5lLXRlc3RzIQ", "--config", str(self._properties)]
        _run(java("kafka.tools.StorageTool", "format", *arguments))
        self.launch()

    def launch(self) -> None:
        log = self.folder / "broker.log"
        with log.open("wb") as output:
            command = java("kafka.Kafka", self._properties)
            self._broker = subprocess.Popen(command, stdout=output, stderr=output)
        self.cleanup.callback(self.crash)

        def is_ready() -> bool:
            if self._broker.poll() is not None:
                raise RuntimeError(f"the broker did not start:\n{log.read_text()[-4000:]}")
            return "Kafka Server started" in log.read_text(errors="replace")

        wait_until(is_ready, "the Kafka broker", timeout=180)

    def crash(self) -> None:
        self._broker.kill()
        self._broker.wait()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        self._broker.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._broker.send_signal(signal.SIGCONT)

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


def _run(command: list[str]) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
