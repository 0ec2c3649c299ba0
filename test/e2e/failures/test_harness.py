"""The harness must be able to fail: other tests mean nothing if it cannot."""

import pytest

from harness.compare import differences
from harness.process import Process

TABLE = [
    "CREATE TABLE stock (sku integer, note text)",
    "INSERT INTO stock VALUES (1, 'dry'), (1, 'dry'), (2, NULL)",
]


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        ("UPDATE stock SET note = '' WHERE sku = 2", "1 rows only in the source"),
        ("UPDATE stock SET note = 'dry ' WHERE sku = 1", "2 rows only in the source"),
        ("INSERT INTO stock VALUES (1, 'dry')", "1 rows only in the target"),
        ("ALTER TABLE stock DROP COLUMN note", "column note is not in the target"),
        ("ALTER TABLE stock ADD COLUMN spare integer", "column spare is not in the source"),
        ("DROP TABLE stock", "not in the target"),
        ("CREATE TABLE spare (id integer)", "not in the source"),
    ],
)
def test_comparison_notices(source, target, damage, complaint):
    for statement in TABLE:
        source.execute(statement)
        target.query(statement)
    assert differences(source, target) == []

    target.query(damage)
    assert complaint in differences(source, target)[0]


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("kill -TERM $$", "died of SIGTERM"),
        ("echo 'a.c:1:2: runtime error: overflow' >&2", "a sanitizer reported"),
        ("echo '==1==ERROR: LeakSanitizer: detected memory leaks' >&2", "a sanitizer reported"),
    ],
)
def test_a_run_that_ends_badly_fails_whatever_status_was_expected(tmp_path, script, complaint):
    with pytest.raises(AssertionError, match=complaint):
        Process(["sh", "-c", script], tmp_path).wait(expect=None)


def test_a_crashed_cluster_recovers(make_cluster, make_source):
    cluster = make_cluster(encoding="LATIN1")
    source = make_source(cluster)
    source.execute("CREATE TABLE kept AS SELECT 'é' AS letter")
    cluster.crash()
    cluster.start()
    assert source.query("SELECT letter, octet_length(letter) FROM kept") == [("é", 1)]
    assert "automatic recovery in progress" in cluster.log()
