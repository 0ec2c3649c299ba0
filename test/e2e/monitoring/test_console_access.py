"""The port under TLS, and the limits on a request."""

import socket
import ssl
import subprocess
from http.client import HTTPException
from urllib.parse import urlsplit

import pytest

from harness.cluster import HOST
from harness.pipeline import USAGE
from harness.web import Web

pytestmark = pytest.mark.parametrize("engine", ["sqlite"])


def certify(folder, name):
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    files = f"-addext subjectAltName=IP:{HOST} -keyout {name}.key -out {name}.pem"
    subprocess.run(f"{request} {files}".split(), cwd=folder, check=True, capture_output=True)
    return {"address": 0, "certificate": f"{name}.pem", "key": f"{name}.key"}


def test_with_a_certificate_the_port_speaks_only_tls(pipeline):
    folder = pipeline.path.parent
    pipeline.config["listen"] = certify(folder, "server")
    with pipeline.start() as run:
        web = Web(run, tls=ssl.create_default_context(cafile=folder / "server.pem"))
        assert web.url.startswith("https://")
        web.wait_for("streaming")
        assert web.request("/health").status == 200
        assert web.request("/api/v1/status").status == 401
        assert web.api("status", None, {"Host": "console.shop.test"}).status == 200
        with pytest.raises((HTTPException, ConnectionError)):
            Web(run).api("status")


def test_a_bad_certificate_or_key_is_named(pipeline):
    folder = pipeline.path.parent
    good = certify(folder, "server")
    certify(folder, "other")
    encrypt = "openssl pkey -in server.key -aes128 -passout pass:secret -out locked.key"
    subprocess.run(encrypt.split(), cwd=folder, check=True)
    for change, words in [
        ({"key": "absent.key"}, 'could not read "absent.key"'),
        ({"key": "other.key"}, 'the key in "other.key" is not that of'),
        ({"key": "locked.key"}, '"locked.key" holds no unencrypted private key'),
        ({"certificate": "server.key"}, '"server.key" holds no certificate'),
        ({"certificate": "/dev/zero"}, "the limit of 1 MB"),
    ]:
        pipeline.config["listen"] = good | change
        assert words in pipeline.catch_up(expect=USAGE).stderr


def test_an_endless_request_is_refused_without_being_read(pipeline):
    pipeline.config["listen"] = 0
    with pipeline.start() as run:
        web = Web(run)
        address = (HOST, urlsplit(web.url).port)
        opening = f"POST /api/v1/resume HTTP/1.1\r\nHost: {HOST}\r\n".encode()
        with socket.create_connection(address, timeout=10) as client:
            client.sendall(opening + b"Content-Length: 10000000000\r\n\r\n")
            assert client.recv(100).startswith(b"HTTP/1.1 413")
        for rest, piece in [
            (b"Transfer-Encoding: chunked\r\n\r\n", b"10000\r\n" + b"x" * 0x10000 + b"\r\n"),
            (b"X-Long: ", b"x" * 0x10000),
        ]:
            with socket.create_connection(address, timeout=10) as client:
                client.sendall(opening + rest)
                with pytest.raises(ConnectionError):
                    client.sendall(piece * 1000)
        assert web.request("/health/live").status == 200
