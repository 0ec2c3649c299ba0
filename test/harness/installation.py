"""A private copy of PG_CONFIG's server with the freshly built extension in it.

PostgreSQL finds its libraries and extensions relative to its own program, so a copy of the tree
needs no privilege, changes nothing on the system, and works where the server's account cannot read
the repository.
"""

import os
import pwd
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import build, conda

# What a server does not need, and any driftline that is installed on the system.
LEFT_OUT = shutil.ignore_patterns("driftline*", "bitcode", "pgxs", "man", "doc", "*.a")


@dataclass(frozen=True)
class Installation:
    folder: Path
    bin: Path
    major: int
    account: pwd.struct_passwd | None  # who runs the servers; None for the caller

    def install_extension(self, tree: Path = build.ROOT) -> None:
        with build.extension(tree) as extension:
            extension.install(self.folder / "server")
        subprocess.run(["chmod", "-R", "a+rX", self.folder / "server"], check=True)


@contextmanager
def private_installation(tree: Path = build.ROOT) -> Iterator[Installation]:
    """Clusters live in the installation's folder, and everything goes when the block ends."""
    with bare_installation(build.PG_CONFIG) as installation:
        installation.install_extension(tree)
        yield installation


@contextmanager
def bare_installation(server: str) -> Iterator[Installation]:
    """The same without the extension, for the server whose pg_config is given."""
    _forget_libpq_defaults()
    account = _server_account()
    with tempfile.TemporaryDirectory(prefix="driftline-", dir=_scratch(account)) as name:
        folder = Path(name)
        parts = ("bindir", "pkglibdir", "sharedir")
        originals = [Path(build.pg_config(part, server)) for part in parts]
        copies = [folder / "server" / path.relative_to("/") for path in originals]
        for original, copy in zip(originals, copies, strict=True):
            shutil.copytree(original, copy, symlinks=True, ignore=LEFT_OUT, dirs_exist_ok=True)
        if prefix := conda.prefix_of(originals[0]):
            conda.relocate(prefix, copies[0].parent)
        subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
        yield Installation(folder, copies[0], build.server_major(server), account)


def _forget_libpq_defaults() -> None:
    """PGHOST and its like could lead a client to someone's real server."""
    for name in list(os.environ):
        if name.startswith("PG") and not name.startswith("PG_"):
            del os.environ[name]


def _server_account() -> pwd.struct_passwd | None:
    """PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return None
    try:
        return pwd.getpwnam("postgres")
    except KeyError:
        return pwd.getpwnam("nobody")


def _scratch(account: pwd.struct_passwd | None) -> Path:
    """The usual temporary folder, unless it is root's private one."""
    usual = Path(tempfile.gettempdir())
    reachable = all(path.stat().st_mode & stat.S_IXOTH for path in (usual, *usual.parents))
    return usual if account is None or reachable else Path("/tmp")
