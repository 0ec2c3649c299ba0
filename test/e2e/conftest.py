"""Fixtures for the end-to-end tests. docs/testing.md describes them.

Two clusters serve all the tests of a worker, and each test gets databases of its own. A test that
stops or reconfigures a server takes one from `make_cluster`.
"""

import functools
import itertools
import os
import re
from contextlib import ExitStack

import pytest

from harness import build, engines
from harness.cluster import Cluster
from harness.installation import private_installation
from harness.pipeline import Pipeline
from harness.released import release
from harness.servers import checked_database
from harness.stream import Stream

# These need Java and a broker; `make test-kafka` runs them.
collect_ignore_glob = [] if "kafka" in engines.selected() else ["*/test_kafka*.py"]
# The same goes for Hive and `make test-hive`, and for MinIO and `make test-warehouses`.
collect_ignore_glob += [] if "hive" in engines.selected() else ["targets/test_hive*.py"]
collect_ignore_glob += [] if "redshift_s3" in engines.selected() else ["targets/test_s3.py"]
# These need chdb, which `make test-clickhouse` installs.
collect_ignore_glob += [] if "clickhouse" in engines.selected() else ["targets/test_clickhouse*.py"]
# And these need parsers that `make test-warehouses` fetches.
collect_ignore = [] if "SQLFLUFF" in os.environ else ["targets/test_warehouse_grammars.py"]


def applies(item):
    marks = list(item.iter_markers())
    # Such as a test of row modes, where no chosen engine has them.
    if any(mark.name == "parametrize" and not mark.args[1] for mark in marks):
        return False
    # Some builds of the server lack it.
    if any(mark.name == "icu" for mark in marks) and "--with-icu" not in build.pg_config(
        "configure"
    ):
        return False
    # These are packaged only for the system's own server.
    is_system = os.environ.get("PG_CONFIG", "pg_config") == "pg_config"
    return is_system or not any(mark.name in {"wal2json", "repack"} for mark in marks)


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not applies(item)])
    items[:] = filter(applies, items)


def pytest_generate_tests(metafunc):
    """Runs a test that uses `engine` on each, unless it is parametrized with its own choice."""
    marks = metafunc.definition.iter_markers("parametrize")
    chosen = [re.findall(r"\w+", str(mark.args[0])) for mark in marks]
    if "engine" in metafunc.fixturenames and not any("engine" in names for names in chosen):
        every = metafunc.definition.get_closest_marker("every_engine")
        metafunc.parametrize("engine", engines.selected() if every else engines.USUAL)


@pytest.fixture(scope="session")
def installation():
    with private_installation() as private:
        yield private


@pytest.fixture(scope="session")
def program():
    return build.program()


@pytest.fixture(scope="session")
def source_cluster(installation):
    with Cluster(installation) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def server_of(installation):
    """server_of(engine): its shared server, which starts when first asked for."""
    with ExitStack() as stack:
        yield functools.cache(lambda name: stack.enter_context(engines.server(name, installation)))


@pytest.fixture(scope="session")
def target_cluster(server_of):
    return server_of("postgres").cluster


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def make_cluster(installation, cleanup):
    """make_cluster(encoding="LATIN1", wal_level="replica"): a server for this test alone."""
    return lambda **options: cleanup.enter_context(Cluster(installation, **options))


@pytest.fixture
def released(cleanup):
    """The release's `program`, and a `cluster` with its extension, until `upgrade(pipeline)`."""
    return cleanup.enter_context(release())


@pytest.fixture
def make_database(cleanup):
    """make_database(shared_cluster, options): a database that is dropped after the test."""
    return lambda cluster, options="": cleanup.enter_context(checked_database(cluster, options))


@pytest.fixture
def make_source(request, make_database):
    """A database with the extension, on the shared cluster or on one from `make_cluster`."""

    def make(cluster=None, options=""):
        if cluster:
            database = cluster.create_database(options)
        else:
            database = make_database(request.getfixturevalue("source_cluster"), options)
        database.execute("CREATE EXTENSION driftline")
        return database

    return make


@pytest.fixture
def source(make_source):
    return make_source()


@pytest.fixture
def stream(source):
    return Stream(source)


@pytest.fixture
def make_target(server_of, cleanup):
    return lambda engine: cleanup.enter_context(server_of(engine).target())


@pytest.fixture
def target(make_target, engine):
    return make_target(engine)


@pytest.fixture
def make_pipeline(program, tmp_path, cleanup, make_target):
    """make_pipeline(source, target or {name: target}, strategy="follow", tables=[...], ...)"""
    serial = itertools.count(1)

    def make(source, targets=None, strategy="follow", **config):
        number = next(serial)
        folder = tmp_path / f"pipeline{number}"
        folder.mkdir()
        if os.environ.get("BUFFER"):
            # A pipeline's name is that of its capture's slot.
            config.setdefault("name", source.name + "again" * (number - 1))
            config.setdefault("buffer", make_target("kafka").url)
        pipeline = cleanup.enter_context(Pipeline(program, folder, source, **config))
        # pytest shows what a failed test printed.
        cleanup.callback(lambda: print(*pipeline.processes[-10:], sep="\n"))
        if not isinstance(targets, dict):
            targets = {"main": targets} if targets else {}
        for name, target in targets.items():
            pipeline.add_target(name, target, strategy)
        return pipeline

    return make


@pytest.fixture
def pipeline(make_pipeline, source, target):
    """Every table of `source` into `target`, which is named "main", under `strategy: follow`."""
    return make_pipeline(source, target)
