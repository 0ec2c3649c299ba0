"""Builds the program and the extension from the working tree, under the build folder."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import conda

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
PG_CONFIG = os.environ.get("PG_CONFIG", "pg_config")
PRODUCTS = (".o", ".so", ".bc", ".Po")
# The commit that wrote version 1 of everything that driftline stores.
RELEASE = "2320169"


def pg_config(option: str, server: str = PG_CONFIG) -> str:
    return subprocess.check_output([server, f"--{option}"], text=True).strip()


def server_major(server: str = PG_CONFIG) -> int:
    return int(re.findall(r"\d+", pg_config("version", server))[0])


def program() -> Path:
    """The program that DRIFTLINE names, or else the working tree's, brought up to date."""
    if named := os.environ.get("DRIFTLINE"):
        return Path(named).resolve()
    _make_applier("all")
    return BUILD / "driftline"


def unit_tests() -> list[Path]:
    _make_applier("unit-tests")
    return [BUILD / "unit" / source.stem for source in sorted(ROOT.glob("test/unit/test_*.c"))]


def released_tree() -> Path:
    """The release's sources, from this clone's history, with its program in `build/`."""
    tree = BUILD / f"release-{RELEASE}"
    with _locked(tree.name):
        if not (tree / "build/driftline").exists():
            tree.mkdir(exist_ok=True)
            archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
            subprocess.run(["tar", "-x"], cwd=tree, input=archive, check=True)
            _check(_make(tree / "applier", f"-j{os.cpu_count()}", "BUILD=build", "CFLAGS=-O0"))
    return tree


@contextmanager
def extension(tree: Path = ROOT) -> Iterator["ExtensionBuild"]:
    """The extension built for PG_CONFIG's server. Other processes wait until the block ends."""
    name = "extension-" + _digest(tree.name, pg_config("pgxs"), pg_config("version"))[:8]
    with _locked(name):
        yield ExtensionBuild(tree, BUILD / name)


class ExtensionBuild:
    """PGXS builds beside the sources, so each server version gets its own copy of them."""

    def __init__(self, tree: Path, folder: Path) -> None:
        self.folder = folder
        self._variables = [f"PG_CONFIG={PG_CONFIG}", "with_llvm=no"]
        if conda.prefix_of(Path(pg_config("bindir"))):
            headers = BUILD / "conda-include"
            self._variables += conda.use_system_gcc(pg_config("cflags"), headers, folder / "plugin")
        sources = [tree / "META.json", *_plugin_sources(tree)]
        wanted = _digest(*self._variables, *(f"{path}\n{path.read_bytes()!r}" for path in sources))
        stamp = folder / "stamp"
        if stamp.exists() and stamp.read_text() == wanted:
            return
        shutil.rmtree(folder, ignore_errors=True)
        for path in sources:
            copy = folder / path.relative_to(tree)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)
        for name in ("sql", "expected"):
            (folder / name).symlink_to(os.path.relpath(tree / name, folder))
        # A build in the working tree may have left generated files among the sources.
        _check(self.make("clean"))
        _check(self.make(f"-j{os.cpu_count()}"))
        stamp.write_text(wanted)

    def make(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return _make(self.folder / "plugin", *self._variables, *arguments)

    def install(self, destination: Path) -> None:
        _check(self.make("install", f"DESTDIR={destination}"))


def _make_applier(goal: str) -> None:
    with _locked("applier"):
        _check(_make(ROOT / "applier", f"-j{os.cpu_count()}", goal))


def _plugin_sources(tree: Path) -> list[Path]:
    paths = sorted((tree / "plugin").rglob("*"))
    return [path for path in paths if path.is_file() and path.suffix not in PRODUCTS]


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


@contextmanager
def _locked(name: str) -> Iterator[None]:
    BUILD.mkdir(parents=True, exist_ok=True)
    with (BUILD / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _make(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    # An enclosing make's job server is not passed down to this one.
    environment = {name: value for name, value in os.environ.items() if name != "MAKEFLAGS"}
    return subprocess.run(
        ["make", "--silent", *arguments],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


def _check(done: subprocess.CompletedProcess[str]) -> None:
    if done.returncode != 0:
        raise RuntimeError(f"the build failed:\n{done.stdout}")


def _build_extension() -> None:
    with extension():
        pass


if __name__ == "__main__":
    parts: dict[str, Callable[[], object]] = {
        "program": program,
        "unit": unit_tests,
        "extension": _build_extension,
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
