"""A source that is not ready fails the run, with the command that cures it."""

import re

from harness.pipeline import FAILED

LAMPS = "CREATE TABLE lamps (id int PRIMARY KEY); INSERT INTO lamps VALUES (1)"


def cure(pipeline, start):
    """The SQL that the failed run's hint offers: from `start` to the last semicolon."""
    errors = pipeline.catch_up(expect=FAILED).stderr
    found = re.search(rf"^hint: .*?({start}.*;)", errors, re.MULTILINE)
    assert found, f"no hint offers {start}"
    return found[1]


def test_wal_level(make_cluster, make_source, make_pipeline, target):
    cluster = make_cluster(wal_level="replica")
    source = make_source(cluster)
    source.execute(LAMPS)
    pipeline = make_pipeline(source, target)

    source.script(cure(pipeline, "ALTER SYSTEM SET wal_level"))
    assert "restart" in pipeline.processes[-1].stderr.lower()
    cluster.restart()
    pipeline.sync()


def test_missing_extension(source, pipeline):
    source.execute(f"DROP EXTENSION driftline; {LAMPS}")
    source.script(cure(pipeline, "CREATE EXTENSION"))
    pipeline.sync()


def test_plugin_not_allowed(make_cluster, make_source, make_pipeline, target):
    cluster = make_cluster(allow_plugin=False)
    source = make_source(cluster)
    source.execute(LAMPS)
    pipeline = make_pipeline(source, target)

    # A server without the setting loads any plugin, and must not be told to set it.
    if cluster.has_setting("output_plugin_libraries"):
        before = source.value("SHOW output_plugin_libraries")
        source.script(cure(pipeline, "ALTER SYSTEM SET output_plugin_libraries"))
        cluster.reload()
        assert source.value("SHOW output_plugin_libraries") == f"{before}, driftline"
    pipeline.sync()


def test_missing_replication_privilege(source_cluster, source, make_pipeline, target):
    role = source_cluster.create_role()
    source.execute(f"{LAMPS}; GRANT SELECT ON lamps TO {role}")
    pipeline = make_pipeline(source.as_role(role), target)

    source.script(cure(pipeline, "ALTER ROLE"))
    pipeline.sync()


def test_missing_select_privilege(source_cluster, source, make_pipeline, target):
    role = source_cluster.create_role("REPLICATION")
    source.execute(LAMPS)
    pipeline = make_pipeline(source.as_role(role), target)

    source.script(cure(pipeline, "GRANT"))
    pipeline.sync()


def test_row_security_never_thins_a_copy(source_cluster, source, make_pipeline, target):
    role = source_cluster.create_role("REPLICATION")
    source.execute(f"{LAMPS}; GRANT SELECT ON lamps TO {role}")
    source.execute("ALTER TABLE lamps ENABLE ROW LEVEL SECURITY")
    pipeline = make_pipeline(source.as_role(role), target)

    assert "lamps" in pipeline.catch_up(expect=FAILED).stderr
    source.execute(f"ALTER ROLE {role} BYPASSRLS")
    pipeline.sync()
