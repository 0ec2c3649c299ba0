"""Two URLs for one database are noticed, though they look nothing alike."""

import shutil
import subprocess
from dataclasses import replace

import pytest

from harness.pipeline import FAILED
from harness.proxy import Proxy
from harness.targets import PostgresTarget


@pytest.mark.parametrize("engine", ["postgres"])
def test_a_target_that_is_the_source(source, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY)")
    with Proxy(source.url) as proxy:
        pipeline.config["targets"]["main"]["url"] = proxy.url
        assert "is the source database itself" in pipeline.command("check", expect=FAILED).stdout
        assert "is the source database itself" in pipeline.catch_up(expect=FAILED).stderr
    assert source.value("SELECT to_regnamespace('driftline')") is None
    assert not source.query("SELECT FROM pg_replication_slots WHERE database = current_database()")


@pytest.mark.parametrize("engine", ["postgres"])
def test_two_targets(source, target, pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY)")
    with Proxy(target.url) as proxy:
        pipeline.config["targets"]["twin"] = {"url": proxy.url}
        assert "are the same database" in pipeline.command("check", expect=FAILED).stdout
        assert "are the same database" in pipeline.catch_up(expect=FAILED).stderr
    assert target.query("SELECT count(DISTINCT pipeline) FROM driftline.state") == [(1,)]


def test_a_target_that_is_the_primary_of_the_source(make_cluster, make_pipeline):
    primary, standby = make_cluster(), make_cluster()
    database = primary.create_database()
    database.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    primary.stop()
    standby.stop()
    settings = (standby.folder / "data/postgresql.conf").read_text()
    shutil.rmtree(standby.folder / "data")
    subprocess.run(["cp", "-a", primary.folder / "data", standby.folder], check=True)
    (standby.folder / "data/postgresql.conf").write_text(settings)
    (standby.folder / "data/standby.signal").touch()
    primary.start()
    standby.start()

    source = replace(database, url=standby.url(database.name))
    pipeline = make_pipeline(source, PostgresTarget(database))
    pipeline.config["source"]["read_mode"] = "poll"
    assert "or its primary" in pipeline.catch_up(expect=FAILED).stderr
    assert database.query("TABLE t") == [(1,)]
