"""No command prints a password, whether it succeeds or fails, and no target stores one."""

import pytest

from harness.pipeline import FAILED, OK

SECRET = "hunter2zebra"
COMMANDS = [["run", "--until-caught-up"], ["status"], ["status", "--json"]]

SPELLINGS = {
    "url": "postgresql://{role}:{password}@127.0.0.1:{port}/{database}",
    "url_parameter": "postgresql://{role}@127.0.0.1:{port}/{database}?password={password}",
    "variable": "postgresql://{role}:${{DB_PASSWORD}}@127.0.0.1:{port}/{database}",
    "keywords": "host=127.0.0.1 port={port} user={role} password='{password}' dbname={database}",
}

pytestmark = pytest.mark.parametrize("engine", ["postgres"])


@pytest.fixture
def point(source, source_cluster, target, target_cluster, pipeline):
    """point(side, spelling) gives that side a role whose password is SECRET, and a URL for it."""
    source.execute("CREATE TABLE lamps (id int PRIMARY KEY); INSERT INTO lamps VALUES (1)")
    sides = {
        "source": (source_cluster, source, pipeline.config["source"]),
        "target": (target_cluster, target.database, pipeline.config["targets"]["main"]),
    }

    def set_url(side, spelling, password=SECRET):
        cluster, database, section = sides[side]
        role = cluster.create_role("SUPERUSER", password=SECRET)
        section["url"] = spelling.format(
            role=role, password=password, port=cluster.port, database=database.name
        )

    return set_url


def run_all(pipeline):
    """Returns the exit status of `run`."""
    env = {"DB_PASSWORD": SECRET}
    runs = [pipeline.command(*command, expect=None, env=env) for command in COMMANDS]
    for run in runs:
        assert SECRET not in run.output
    return runs[0].returncode


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_right_password(pipeline, target, point, spelling):
    point("source", SPELLINGS[spelling])
    # A target's URL names its driver, so it cannot be in libpq's keyword form.
    point("target", SPELLINGS["url" if spelling == "keywords" else spelling])
    assert run_all(pipeline) == OK
    pipeline.assert_mirrored()
    assert SECRET not in target.database.client("pg_dump")


@pytest.mark.parametrize("side", ["source", "target"])
def test_a_wrong_password(pipeline, point, side):
    point(side, SPELLINGS["url"], password=f"not{SECRET}")
    assert run_all(pipeline) == FAILED
    assert "password authentication failed" in pipeline.processes[0].stderr


@pytest.mark.parametrize("side", ["source", "target"])
@pytest.mark.parametrize(
    "spelling",
    [
        "postgresql://{role}:{password}%zz@127.0.0.1:{port}/{database}",
        "postgresql://{role}:{password}@[::1:{port}/{database}",
        "postgresql://{role}:{password}@127.0.0.1:{port}/{database}?nonsense=1",
        "postgersql://{role}:{password}@127.0.0.1:{port}/{database}",
    ],
    ids=["bad_escape", "open_bracket", "unknown_parameter", "misspelt_scheme"],
)
def test_a_malformed_url(pipeline, point, side, spelling):
    """libpq's own messages about these quote the password, or the whole URL."""
    point(side, spelling)
    assert run_all(pipeline) != OK
