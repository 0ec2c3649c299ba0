"""A driver notices within 40 seconds that its server's packets have stopped coming."""

import ctypes
import socket
import struct

import pytest

from harness.proxy import Proxy

SO_ATTACH_FILTER = 26
RETURN_NOTHING = ctypes.create_string_buffer(struct.pack("HBBI", 0x06, 0, 0, 0))


class VanishingProxy(Proxy):
    def vanish(self):
        """From now on the kernel drops what its connections get, and so acknowledges nothing."""
        program = struct.pack("HP", 1, ctypes.addressof(RETURN_NOTHING))
        with self._lock:
            for each in self._sockets:
                if each.fileno() >= 0:
                    each.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER, program)


@pytest.mark.slow
def test_a_dead_link_is_noticed(source, make_target, make_pipeline, cleanup):
    targets = {engine: make_target(engine) for engine in ("mariadb", "redis", "sqlserver")}
    pipeline = make_pipeline(source, targets)
    proxies = []
    for name, target in targets.items():
        proxies.append(cleanup.enter_context(VanishingProxy(target.url)))
        pipeline.config["targets"][name]["url"] = proxies[-1].url.replace("None@", "")
    source.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    run = pipeline.start()
    pipeline.wait_until_mirrored(run)

    for proxy in proxies:
        proxy.vanish()
    source.execute("INSERT INTO t VALUES (2)")

    def have_noticed():
        lines = [line for line in run.stderr.splitlines() if "will try again" in line]
        return all(any(f"{name}: " in line for line in lines) for name in targets)

    run.wait_until(have_noticed, "every driver to notice", timeout=40)
