"""Jars from Maven's repositories, for the servers that are written in Java."""

import fcntl
import functools
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"


@functools.cache
def jars(pom: Path) -> Path:
    """The folder of those that the file lists. Maven fetches them once, as its settings say."""
    name = pom.parent.name
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "driftline"
    folder = cache / f"{name}-{hashlib.sha256(pom.read_bytes()).hexdigest()[:12]}"
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            draft = folder.with_suffix(".new")
            shutil.rmtree(draft, ignore_errors=True)
            maven = ["mvn", "--batch-mode", "--quiet", "--file", str(pom)]
            subprocess.run([*maven, COPY_JARS, f"-DoutputDirectory={draft}"], check=True)
            draft.rename(folder)
    return folder
