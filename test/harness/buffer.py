"""What tests do to a buffer's topic, and what an intruder could read in it."""

import ctypes
import hashlib
import struct
from typing import Any

from confluent_kafka.admin import ConfigResource, ConfigSource

from harness.database import Database
from harness.kafka_target import KafkaTarget
from harness.waiting import wait_until

NONCE, TAG = 12, 16


def configure(topic: KafkaTarget, settings: dict[str, str]) -> None:
    """Replaces the settings of the buffer's own topic."""
    resource = ConfigResource("topic", topic.prefix, settings)
    for outcome in topic.topics.admin.alter_configs([resource]).values():
        outcome.result()

    def in_force() -> dict[str, str]:
        (outcome,) = topic.topics.admin.describe_configs([resource]).values()
        own = ConfigSource.DYNAMIC_TOPIC_CONFIG.value
        return {name: each.value for name, each in outcome.result().items() if each.source == own}

    # The broker hears of them a moment after the controller has answered.
    wait_until(lambda: in_force() == settings, "the settings to take effect")


def raw_bytes(topic: KafkaTarget) -> bytes:
    """Every key and value of the buffer and of the capture's state."""
    records = topic.topics.read(*topic.contents())
    return b"".join((record.key or b"") + (record.value or b"") for record in records)


def unsealed_bytes(topic: KafkaTarget, source: Database) -> bytes:
    """The records, as anyone can get them who may also log in to the source, by docs/buffer.md."""
    system = str(source.value("SELECT system_identifier FROM pg_control_system()"))
    root = hashlib.pbkdf2_hmac(
        "sha256", system.encode(), f"driftline_{source.name}".encode(), 65536
    )
    key = hashlib.sha256(root.hex().encode()).digest()
    values = (record.value for record in topic.topics.read(topic.prefix))
    return b"".join(_expand(_decrypt(key, value)) for value in values if value)


def _decrypt(key: bytes, sealed: bytes) -> bytes:
    """AES-256-GCM, whose tag the expansion makes it needless to check."""
    crypto: Any = ctypes.CDLL("libcrypto.so.3")
    crypto.EVP_CIPHER_CTX_new.restype = crypto.EVP_aes_256_gcm.restype = ctypes.c_void_p
    context = ctypes.c_void_p(crypto.EVP_CIPHER_CTX_new())
    body = sealed[NONCE:-TAG]
    plain = ctypes.create_string_buffer(len(body))
    cipher = ctypes.c_void_p(crypto.EVP_aes_256_gcm())
    crypto.EVP_DecryptInit_ex(context, cipher, None, key, sealed[:NONCE])
    crypto.EVP_DecryptUpdate(context, plain, ctypes.byref(ctypes.c_int()), body, len(body))
    crypto.EVP_CIPHER_CTX_free(context)
    return plain.raw


def _expand(packed: bytes) -> bytes:
    (length,) = struct.unpack(">I", packed[:4])
    records = ctypes.create_string_buffer(length)
    expanded = ctypes.CDLL("liblz4.so.1").LZ4_decompress_safe(
        packed[4:], records, len(packed) - 4, length
    )
    if expanded != length:
        raise ValueError("a record of the buffer is not as documented")
    return records.raw
