"""This needs no browser, but a network namespace, in which 0.0.0.0 is open to nobody else."""

import subprocess

import pytest

from harness.process import Process

TOKEN = "0123456789abcdef"
CONFIG = """
name: shop
source: {{url: 'postgresql://127.0.0.1:1/shop'}}
targets: {{main: {{url: 'sqlite://{folder}/main.db'}}}}
listen: {{address: '0.0.0.0:8432', token: {token}, {keys}}}
"""


@pytest.mark.parametrize(("keys", "console"), [("", 403), ("plain_http: true", 200)])
def test_without_tls_only_metrics_and_health_are_served(program, tmp_path, keys, console):
    (tmp_path / "shop.yaml").write_text(CONFIG.format(folder=tmp_path, token=TOKEN, keys=keys))
    script = 'ip link set lo up && exec "$0" run -c shop.yaml'
    with Process(["unshare", "-rn", "sh", "-c", script, program], tmp_path) as run:
        run.wait_until(lambda: "will try again" in run.stderr, "the start")

        def status(path):
            enter = f"nsenter -t {run.pid} -U -n --preserve-credentials"
            get = f"curl -s --noproxy * -w %{{stderr}}%{{http_code}} --oauth2-bearer {TOKEN}"
            words = f"{enter} {get} 127.0.0.1:8432{path}".split()
            return int(subprocess.run(words, capture_output=True, check=True).stderr)

        assert [status(path) for path in ("/metrics", "/health", "/health/live")] == [200, 503, 200]
        assert {status(path) for path in ("/", "/api/v1/overview", "/console.js")} == {console}
        assert ("listen.certificate" in run.stderr) == (console == 403)
