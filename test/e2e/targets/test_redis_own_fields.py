"""Redis is searched for the user's own fields only at a change that would wipe them."""

import pytest

from harness.pauses import pending
from harness.pipeline import PAUSED

pytestmark = [
    pytest.mark.parametrize("engine", ["redis"]),
    pytest.mark.parametrize("earlier", ["RENAME a TO c", "DROP a"]),
]
SETUP = "CREATE TABLE t (a text, b int); INSERT INTO t VALUES ('a', 1)"
MIGRATION = "ALTER TABLE t {}; ALTER TABLE t ALTER b TYPE numeric(12, 2)"


def test_a_field_that_the_transaction_has_changed_is_not_the_users(source, pipeline, earlier):
    source.execute(SETUP)
    pipeline.sync()
    source.execute(MIGRATION.format(earlier))
    pipeline.sync()


def test_the_users_field_is_still_found(source, target, pipeline, earlier):
    source.execute(SETUP)
    pipeline.sync()
    (key,) = target.client.keys("t:*")
    target.client.hset(key, "mine", "kept")
    source.execute(MIGRATION.format(earlier))
    pipeline.catch_up(expect=PAUSED)
    assert list(pending(pipeline)) == ["preserved_data"]
    assert target.client.hget(key, "mine") == b"kept"
