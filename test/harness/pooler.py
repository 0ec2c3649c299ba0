"""PgBouncer on loopback, in front of a test's own cluster."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg2

from harness.cluster import HOST, free_port
from harness.installation import Installation
from harness.waiting import wait_until


@contextmanager
def pooler(installation: Installation, url: str, mode: str, **settings: object) -> Iterator[str]:
    """Yields a URL that leads to the same database through a pool in that mode."""
    parts, port = urlsplit(url), free_port()
    folder = Path(tempfile.mkdtemp(prefix="pooler-", dir=installation.folder))
    folder.chmod(0o755)
    settings = {
        "listen_addr": HOST,
        "listen_port": port,
        "unix_socket_dir": "",
        "auth_type": "trust",
        "auth_file": folder / "users",
        "pool_mode": mode,
        **settings,
    }
    (folder / "users").write_text(f'"{parts.username}" ""\n')
    (folder / "ini").write_text(
        f"[databases]\n* = host={HOST} port={parts.port}\n[pgbouncer]\n"
        + "".join(f"{name} = {value}\n" for name, value in settings.items())
    )
    prefix = ["setpriv", "--pdeathsig=KILL"]
    if account := installation.account:
        prefix += [f"--reuid={account.pw_uid}", f"--regid={account.pw_gid}", "--clear-groups"]
    pooled = parts._replace(netloc=f"{parts.username}@{HOST}:{port}").geturl()

    def answers() -> bool:
        try:
            psycopg2.connect(pooled).close()
        except psycopg2.OperationalError:
            return False
        return True

    with subprocess.Popen([*prefix, "/usr/sbin/pgbouncer", "--quiet", folder / "ini"]) as process:
        try:
            wait_until(answers, "the pooler to start")
            yield pooled
        finally:
            process.kill()
            shutil.rmtree(folder)
