"""`driftline check` lists every problem at once, and its cures work."""

import json
import re
import shutil
import subprocess

import pytest

from harness.pipeline import FAILED, OK
from harness.targets import PostgresTarget, SqliteTarget

LAMPS = "CREATE TABLE lamps (id int PRIMARY KEY); INSERT INTO lamps VALUES (1)"
STATEMENT = re.compile(r"\b(?:ALTER|CREATE EXTENSION|GRANT|SELECT pg_)[^;]*;")


def check(pipeline, expect):
    report = json.loads(pipeline.command("check", "--json", expect=expect).stdout)
    return report["source"], report["targets"]["main"]


def only(problems, words):
    """The severity of the one problem that has those words."""
    (found,) = [problem for problem in problems if words in json.dumps(problem)]
    return found["severity"]


def cures(problems):
    hints = [problem["hint"] for problem in problems if problem["severity"] != "note"]
    return "\n".join(statement for hint in hints for statement in STATEMENT.findall(hint))


def require_tls(cluster, folder):
    """Roles other than postgres need TLS and a password. Returns a URL's query for that."""
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
    request += " -subj /CN=127.0.0.1 -keyout server.key -out server.crt"
    data = cluster.folder / "data"
    subprocess.run(request.split(), cwd=data, check=True, capture_output=True)
    shutil.chown(data / "server.key", data.stat().st_uid)
    shutil.chown(data / "server.crt", data.stat().st_uid)
    (data / "pg_hba.conf").write_text(
        "host all postgres 127.0.0.1/32 trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n"
    )
    cluster.admin.execute("ALTER SYSTEM SET ssl = on")
    cluster.reload()
    return f"?sslmode=verify-full&sslrootcert={shutil.copy(data / 'server.crt', folder)}"


def test_from_a_bare_server_to_least_privilege_over_tls(make_cluster, make_pipeline, tmp_path):
    cluster = make_cluster(wal_level="replica", allow_plugin=False, max_replication_slots=1)
    source, copy = cluster.create_database(), cluster.create_database()
    cluster.admin.execute("CREATE ROLE reader LOGIN PASSWORD 'hunter2'")
    cluster.admin.execute("CREATE ROLE writer LOGIN PASSWORD 'hunter2'")
    source.execute(f"""{LAMPS}; ALTER TABLE lamps ENABLE ROW LEVEL SECURITY; CREATE SCHEMA "Odd";
                       CREATE TABLE "Odd".log (line text); INSERT INTO "Odd".log VALUES ('a')""")
    copy.execute("REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    tls = require_tls(cluster, tmp_path)
    pipeline = make_pipeline(source, PostgresTarget(copy))
    pipeline.config["source"]["url"] = source.as_role("reader", "hunter2").url + tls
    pipeline.config["targets"]["main"]["url"] = copy.as_role("writer", "hunter2").url + tls

    at_source, at_target = check(pipeline, FAILED)
    for words in ["wal_level", "REPLICATION", "max_replication_slots", "EXTENSION", "USAGE"]:
        assert only(at_source, words) == "error"
    assert only(at_source, "BYPASSRLS") == only(at_source, "IN SCHEMA public") == "error"
    assert only(at_source, "max_slot_wal_keep_size") == "warning"
    assert only(at_target, "CREATE ON SCHEMA public") == "error"
    assert only(at_source, "over TLS") == only(at_target, "over TLS") == "note"
    text = pipeline.command("check", expect=FAILED).stdout
    assert all(problem["message"] in text for problem in at_source + at_target)
    assert PostgresTarget(copy).contents() == []

    # A replica identity matters to a target, and is cured at the source.
    keyless = [problem for problem in at_target if "replica identity" in problem["message"]]
    hidden = [problem for problem in at_source if "output_plugin" in problem["message"]]
    source.script(cures([problem for problem in at_source if problem not in hidden] + keyless))
    copy.script(cures([problem for problem in at_target if problem not in keyless]))
    cluster.restart()
    assert bool(hidden) == cluster.has_setting("output_plugin_libraries")
    if hidden:
        source.script(cures(check(pipeline, FAILED)[0]))
        cluster.reload()
    assert "Ready" in (ready := pipeline.command("check").stdout)
    assert "warning" not in ready
    assert source.query("SELECT * FROM pg_replication_slots") == []

    pipeline.sync()
    source.execute(
        """ALTER TABLE lamps ADD watts int DEFAULT 40; UPDATE "Odd".log SET line = 'b'"""
    )
    pipeline.sync()
    pipeline.command("verify")
    (pipeline.path.parent / "m.sql").write_text("ALTER TABLE lamps DROP watts")
    local = {"PG_CONFIG": str(cluster.installation.bin / "pg_config")}
    assert "DROP COLUMN" in pipeline.command("plan", "m.sql", env=local).stdout
    pipeline.command("drop", "--yes")
    assert source.query("SELECT * FROM pg_replication_slots") == []

    # Both ends are looked at, though neither lets it in.
    pipeline.config["source"]["url"] = source.as_role("reader", "hunter2").url + "?sslmode=disable"
    pipeline.config["targets"]["main"]["url"] = copy.as_role("writer", "hunter22").url + tls
    at_source, at_target = check(pipeline, FAILED)
    assert only(at_source, "pg_hba.conf") == only(at_target, "password auth") == "error"
    assert not any("hunter2" in process.output for process in pipeline.processes)


def test_tables_types_and_names(source, make_pipeline, tmp_path):
    source.execute("""
        CREATE TABLE a__b (id int PRIMARY KEY); CREATE SCHEMA a;
        CREATE TABLE a.b (id int PRIMARY KEY);
        CREATE TABLE cases (id int PRIMARY KEY, "X" int, x int);
        CREATE TABLE prices (id int PRIMARY KEY, wide numeric, narrow numeric(4,2), at timestamp);
        CREATE TABLE taken (id int PRIMARY KEY); CREATE UNLOGGED TABLE cache (id int);
        CREATE TABLE parts (id int) PARTITION BY LIST (id);
        CREATE TABLE part1 PARTITION OF parts FOR VALUES IN (1);
        CREATE TABLE whole (id int); ALTER TABLE whole REPLICA IDENTITY FULL;
        CREATE TABLE secrets (id int PRIMARY KEY, email text)""")
    target = SqliteTarget(tmp_path / "copy.db")
    target.query("CREATE TABLE taken AS SELECT 1 AS id")
    rules = [{"match": ".*"}, {"match": "orders"}]
    rules.append({"match": r"public\.secrets", "columns": {"mail": "exclude"}})
    pipeline = make_pipeline(
        source, target, "safe", tables=rules, types={"numeric": "numeric(6,2)"}
    )
    before = target.path.read_bytes()

    at_source, at_target = check(pipeline, FAILED)
    for words in ["same target name", "public.cases", "in_the_way", "mask_lost"]:
        assert only(at_target, words) == "error"
    assert only(at_target, "lossy") == only(at_target, r"\"wide\"") == "warning"
    assert only(at_target, "replica identity") == only(at_target, "public.part1 REPLICA")
    assert only(at_source, "matches no table") == "warning"
    assert only(at_source, "unlogged") == "note"
    assert target.path.read_bytes() == before

    pipeline.config["targets"]["main"]["url"] = f"sqlite://{tmp_path}/no/copy.db"
    assert only(check(pipeline, FAILED)[1], "folder must exist") == "error"


def test_privileges_follow_the_strategy(source, target_cluster, make_target, make_pipeline):
    source.execute(LAMPS)
    admin, role = make_target("postgres"), target_cluster.create_role()
    admin.query(f"""CREATE SCHEMA driftline AUTHORIZATION {role};
        CREATE TABLE lamps (id int PRIMARY KEY); GRANT SELECT, INSERT ON lamps TO {role}""")
    pipeline = make_pipeline(source, PostgresTarget(admin.database.as_role(role)))

    at_target = check(pipeline, FAILED)[1]
    assert only(at_target, "GRANT UPDATE, DELETE ON") == "error"
    assert only(at_target, "ALTER and DROP") == "warning"

    admin.query(f"GRANT UPDATE, DELETE ON lamps TO {role}")
    pipeline.config["targets"]["main"]["strategy"] = "pause"
    assert [problem["severity"] for problem in check(pipeline, OK)[1]] == ["note"]
    pipeline.sync()

    source.execute("SELECT pg_drop_replication_slot(%s)", pipeline.status()["slot"])
    assert only(check(pipeline, FAILED)[1], "resync") == "error"


@pytest.mark.parametrize("engine", ["mariadb"])
def test_mysql_privileges_and_types(source, make_pipeline, target):
    source.execute("CREATE TABLE t (id int PRIMARY KEY, n numeric, m numeric(12,2), s varchar(9))")
    database = target.url.rpartition("/")[2].partition("?")[0]
    target.query("CREATE USER checked@'%'")
    target.query(f"GRANT SELECT, INSERT, UPDATE ON {database}.* TO checked@'%'")
    limited = replace_user(target.url, "checked")
    pipeline = make_pipeline(source, target)
    pipeline.config["targets"]["main"]["url"] = limited

    at_target = check(pipeline, FAILED)[1]
    assert only(at_target, "GRANT DELETE") == "error"
    assert only(at_target, "GRANT ALTER") == only(at_target, "lossy") == "warning"
    assert only(at_target, "in 2 columns") == "note"
    for statement in cures([p for p in at_target if "privilege" in p["message"]]).splitlines():
        target.query(statement)
    assert not any("privilege" in problem["message"] for problem in check(pipeline, OK)[1])
    pipeline.sync()
    target.query("DROP USER checked@'%'")


def replace_user(url, user):
    return re.sub("//[^@]*@", f"//{user}@", url)
