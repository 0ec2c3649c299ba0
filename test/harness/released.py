"""The released driftline, for tests of an upgrade on data that it really wrote."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import build
from harness.cluster import Cluster
from harness.installation import private_installation
from harness.pipeline import Pipeline

# Until the upgrade. The stand-ins let pass what the release is known to get wrong.
in_use = threading.Event()


@dataclass(frozen=True)
class Release:
    program: Path
    cluster: Cluster  # a server with the release's extension

    def upgrade(self, *pipelines: Pipeline) -> None:
        """Gives the server the working tree's extension, and the pipelines its program."""
        in_use.clear()
        self.cluster.stop()
        self.cluster.installation.install_extension()
        self.cluster.start()
        for pipeline in pipelines:
            pipeline.program = build.program()


@contextmanager
def release() -> Iterator[Release]:
    tree = build.released_tree()
    with private_installation(tree) as installation, Cluster(installation) as cluster:
        in_use.set()
        try:
            yield Release(tree / "build/driftline", cluster)
        finally:
            in_use.clear()
