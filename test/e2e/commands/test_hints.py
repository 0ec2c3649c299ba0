"""Problems with one cause are reported once, and doing as a hint says cures them."""

import json
import re

import pytest

from harness.pipeline import FAILED, OK, PAUSED
from harness.targets import PostgresTarget

STATEMENT = re.compile(r"\b(?:ALTER|GRANT) [^;]*;")
TABLES = "".join(f"CREATE TABLE t{n} (id int PRIMARY KEY, v text);" for n in range(12))


def check(pipeline, expect):
    return json.loads(pipeline.command("check", "--json", expect=expect).stdout)


def having(problems, words):
    (found,) = [problem for problem in problems if words in problem["message"]]
    return found


def obey(database, hint):
    statements = STATEMENT.findall(hint)
    assert statements, hint
    database.execute("".join(statements))


@pytest.fixture
def writer(target_cluster, make_target):
    """A target database as its superuser has it, and a target on it for a plain role."""
    admin, role = make_target("postgres").database, target_cluster.create_role()
    admin.execute(f"CREATE SCHEMA driftline AUTHORIZATION {role}")
    admin.execute(f"GRANT CREATE ON SCHEMA public TO {role}")
    return admin, PostgresTarget(admin.as_role(role))


def test_one_grant_covers_the_tables_of_today_and_tomorrow(
    source, source_cluster, make_target, make_pipeline
):
    reader, owner = source_cluster.create_role("REPLICATION"), source_cluster.create_role()
    source.execute(f"GRANT CREATE ON SCHEMA public TO {owner}")
    source.as_role(owner).execute(f"{TABLES} CREATE TABLE a (n int); CREATE TABLE b (n int)")
    pipeline = make_pipeline(source, make_target("sqlite"))
    pipeline.config["source"]["url"] = source.as_role(reader).url

    report = check(pipeline, FAILED)
    unreadable = having(report["source"], "SELECT")
    assert (report["errors"], len(unreadable["others"])) == (1, 13)
    text = pipeline.command("check", expect=FAILED).stdout
    assert text.count("error:") == text.count("ALTER DEFAULT PRIVILEGES") == 1
    assert "also: 10 more" in text

    obey(source, unreadable["hint"])
    obey(source, having(report["targets"]["main"], "replica identity")["hint"])
    source.as_role(owner).execute(
        "CREATE TABLE later AS SELECT 1 id; ALTER TABLE later ADD PRIMARY KEY (id)"
    )
    assert "replica identity" not in pipeline.command("check").stdout
    pipeline.sync()


def test_a_target_that_someone_else_prepared(source, writer, make_pipeline):
    admin, target = writer
    source.execute(TABLES)
    admin.execute(TABLES)
    for n in range(1, 12):
        admin.execute(f"ALTER TABLE t{n} ADD FOREIGN KEY (id) REFERENCES t0")
    pipeline = make_pipeline(source, target)

    problems = check(pipeline, FAILED)["targets"]["main"]
    assert len(having(problems, "SELECT, INSERT")["others"]) == 11
    obey(admin, having(problems, "SELECT, INSERT")["hint"])
    obey(admin, having(problems, "does not own")["hint"])

    report = check(pipeline, FAILED)
    problems = report["targets"]["main"]
    assert [p["severity"] for p in problems if p["severity"] != "note"] == ["error"]
    hint = having(problems, "would fire")["hint"]
    if int(admin.value("SHOW server_version_num")) < 150000:
        assert "GRANT" not in hint
        pipeline.config["targets"]["main"]["url"] = admin.url
    else:
        obey(admin, hint)
    check(pipeline, OK)


@pytest.mark.parametrize("running", [False, True], ids=["stopped", "running"])
def test_row_security_at_the_target(source, writer, make_pipeline, running):
    admin, target = writer
    source.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    pipeline = make_pipeline(source, target)
    pipeline.sync()
    if running:
        run = pipeline.start("run")
        source.execute("INSERT INTO t VALUES (2)")
        pipeline.wait_until_mirrored(run)
    admin.execute("ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
    source.execute("INSERT INTO t VALUES (3)")
    if running:
        run.wait_until(lambda: "Paused" in run.stderr, "the pause")
        run.stop()
    else:
        pipeline.catch_up(expect=PAUSED)

    hint = pipeline.status()["pause"]["error"]["hint"]
    assert "GRANT" not in hint
    obey(admin, hint)
    pipeline.resume()
    pipeline.sync()


def test_a_view_blocks_a_drop(source, make_target, make_pipeline):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, v text)")
    target = make_target("postgres")
    pipeline = make_pipeline(source, target)
    pipeline.sync()
    target.query("CREATE VIEW report AS SELECT v FROM t")
    source.execute("ALTER TABLE t DROP v")

    log = pipeline.catch_up(expect=PAUSED).stderr
    assert "view public.report" in log
    assert "drop or change the objects that depend on it" in log
    assert "CASCADE" not in log
    target.query("DROP VIEW report")
    pipeline.resume()
    pipeline.sync()


def test_row_security_at_the_source(source, source_cluster, make_target, make_pipeline):
    reader = source_cluster.create_role("REPLICATION")
    source.execute(f"""CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1);
        GRANT SELECT ON t TO {reader}; ALTER TABLE t ENABLE ROW LEVEL SECURITY""")
    pipeline = make_pipeline(source, make_target("sqlite"))
    pipeline.config["source"]["url"] = source.as_role(reader).url

    log = pipeline.catch_up(expect=FAILED).stderr
    assert "GRANT" not in log
    obey(source, log)
    pipeline.sync()
