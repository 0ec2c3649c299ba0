"""`check --thorough`, and the trial before a first run, on stand-ins with planted faults."""

import json
import re
import signal

import pytest

from harness.mysql import MysqlTarget
from harness.mysql_front import MysqlFront
from harness.pipeline import FAILED

TABLE = "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)"


def on(*engines):
    return pytest.mark.parametrize("engine", engines)


@pytest.fixture
def target(make_target, engine, cleanup):
    if engine != "tidb":
        return make_target(engine)
    front = cleanup.enter_context(MysqlFront(make_target("mariadb").url, engine))
    target = MysqlTarget(engine, front.url)
    target.front = front
    return target


def findings(pipeline, result, expect=0):
    report = json.loads(pipeline.command("check", "--thorough", "--json", expect=expect).stdout)
    return {
        each["subject"]: each.get("detail")
        for each in report["trials"]["main"]["findings"]
        if each["result"] == result
    }


# What the server does in place of what it is told, and a subject of the finding.
FAULTS = {
    "rounded-time": ("greenplum", r'" timestamp\b', '" timestamp(3)', "timestamp without time"),
    "rounded-float": ("redshift", r'" DOUBLE PRECISION', '" float(24)', "double precision"),
    "rounded-decimal": ("sqlserver", r"DECIMAL\(38,10\)", "DECIMAL(38,4)", "numeric(38,10)"),
    "cut-time": ("tidb", r"DATETIME\(6\)", "DATETIME(2)", "timestamp without time"),
    "folded-keys": ("tidb", "utf8mb4_nopad_bin$", "utf8mb4_general_ci", "keys that look alike"),
    "padded-keys": ("redshift", r" AND OCTET_LENGTH\(.*?\) = OCTET_LENGTH\(.*?\)", "", "keys that"),
    "folded-match": ("redshift", r'WHERE "k" = ', 'WHERE "k" ILIKE ', "look alike"),
    "folded-values": ("oracle", r'^(SELECT .*), "C11"', r'\1, lower("C11")', "text as CLOB"),
    "lost-default": ("greenplum", r"(ADD COLUMN .* text) DEFAULT .*", r"\1", "adding a column of"),
    "no-rollback": ("tidb", "^ROLLBACK$", "COMMIT", "a rollback"),
}


@pytest.mark.parametrize(("engine", "pattern", "template", "subject"), FAULTS.values(), ids=FAULTS)
def test_a_planted_fault_is_found(source, target, pipeline, pattern, template, subject):
    source.execute(TABLE)
    target.front.faults.append((pattern, template))
    assert [each for each in findings(pipeline, "changed", FAILED) if subject in each]
    assert target.contents() == []

    output = pipeline.catch_up(expect=FAILED).stderr
    assert "failed its trial" in output
    assert "--thorough" in output
    assert target.tables() == {}
    assert source.query("SELECT 1 FROM pg_replication_slots WHERE database = %s", source.name) == []


@on("greenplum")
def test_the_report_shows_the_value_and_nothing_of_the_users(source, target, pipeline):
    source.execute(TABLE)
    target.front.faults.append(FAULTS["rounded-time"][1:3])
    output = pipeline.command("check", "--thorough", expect=FAILED).stdout
    (report,) = [part for part in output.split("\n\n") if part.startswith("trial of Greenplum by")]
    assert "  changed timestamp without time zone as timestamp\n" in report
    assert re.search(r'should have "[-\d]+ 23:59:59.999999", and has "[-\d]+ 00:00:00"', report)
    assert "  ok      a rollback" in report
    assert not [word for word in (source.name, "127.0.0.1", "main") if word in report]

    pipeline.config["types"] = {"timestamp": "text"}
    assert findings(pipeline, "changed") == {}


@on("redshift")
def test_what_is_refused_does_not_stop_a_run(source, target, pipeline):
    source.execute(TABLE)
    target.front.faults += [("'-32768'|-32768", "1 / 0"), ("RENAME TO", "RENAME AS")]
    assert list(findings(pipeline, "refused")) == [
        '"-32768" in smallint as SMALLINT',
        "renaming a table",
    ]
    assert "the target refused renaming a table" in pipeline.catch_up().stderr
    pipeline.assert_mirrored()


@on("redshift")
def test_only_the_first_run_has_a_trial(source, target, pipeline):
    source.execute(TABLE)
    assert "trial" in pipeline.catch_up().stderr
    target.front.statements.clear()
    pipeline.sync()
    assert not [sql for sql in target.front.statements if "trial" in sql]


@on("postgres", "sqlite", "mariadb", "redis", "sqlserver")
def test_a_trial_runs_beside_the_applier(source, target, pipeline):
    source.execute(TABLE)
    pipeline.sync()
    run = pipeline.start()
    pipeline.wait_until_streaming(run)
    before = sorted(target.contents())
    assert len(findings(pipeline, "ok")) == 45
    assert sorted(target.contents()) == before
    source.execute("INSERT INTO t VALUES (2)")
    pipeline.wait_until_mirrored(run)
    assert "will try again" not in run.stderr


@on("postgres", "sqlite", "redis", "tidb", "oracle")
@pytest.mark.parametrize("command", [("check", "--thorough"), ("drop", "--yes")], ids=" ".join)
def test_a_killed_trial_is_cleared_away(target, pipeline, command):
    env = {"DRIFTLINE_FAILPOINT": "trial-part-done:3"}
    pipeline.command("check", "--thorough", expect=-signal.SIGKILL, env=env)
    assert target.contents()
    pipeline.command(*command)
    assert target.contents() == []


@on("greenplum")
def test_a_schema_that_the_user_could_not_make_again_stays(source, target, pipeline, server_of):
    role = server_of("greenplum").cluster.create_role()
    target.behind.execute(
        f"CREATE SCHEMA driftline AUTHORIZATION {role}; GRANT CREATE ON SCHEMA public TO {role}"
    )
    pipeline.config["targets"]["main"]["url"] = target.url.replace("postgres@", f"{role}@")
    source.execute(TABLE)
    pipeline.command("check", "--thorough")
    pipeline.sync()
