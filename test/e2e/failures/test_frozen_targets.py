"""A target whose kernel still acknowledges packets, while no answer comes."""

import threading

import pytest

from harness.proxy import Proxy


class FreezingProxy(Proxy):
    """Once frozen, it accepts connections and says nothing on them."""

    is_frozen = False

    def __init__(self, url, thaw):
        self._thaw = thaw
        super().__init__(url)

    def _due(self, data):
        return self._thaw.wait if self.is_frozen else super()._due(data)


@pytest.mark.slow
def test_silence_is_told_from_a_long_wait(source, make_target, make_pipeline, cleanup):
    targets = {name: make_target("mariadb") for name in ("frozen", "stalled", "locked")}
    pipeline = make_pipeline(source, targets)
    thaw = threading.Event()
    proxies = {}
    for name in ("frozen", "stalled"):
        proxies[name] = cleanup.enter_context(FreezingProxy(targets[name].url, thaw))
        pipeline.config["targets"][name]["url"] = proxies[name].url
    pipeline.config["targets"]["stalled"]["url"] += "?ssl-mode=disabled"
    cleanup.callback(thaw.set)
    source.execute("CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1)")
    run = pipeline.start()
    pipeline.wait_until_mirrored(run)

    proxies["frozen"].is_frozen = True
    proxies["stalled"].before(b"the second row", thaw.wait)
    locker = cleanup.enter_context(targets["locked"].connect())
    locker.query("LOCK TABLES t WRITE")
    source.execute("INSERT INTO t VALUES (2, 'the second row')")

    def silent():
        lines = [line for line in run.stderr.splitlines() if "lost the connection" in line]
        return {name for name in targets if any(f"{name}: " in line for line in lines)}

    run.wait_until(lambda: len(silent()) >= 2, "the driver to notice", timeout=40)
    assert silent() == {"frozen", "stalled"}
    locker.query("UNLOCK TABLES")
    thaw.set()
    pipeline.wait_until_mirrored(run)
