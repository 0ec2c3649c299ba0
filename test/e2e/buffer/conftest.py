import pytest


@pytest.fixture
def target(make_target):
    return make_target("postgres")


@pytest.fixture
def topic(make_target):
    """The buffer, with a reader for the tests. Its `prefix` is the topic's name."""
    return make_target("kafka")


@pytest.fixture
def pipeline(make_pipeline, source, topic, target):
    return make_pipeline(source, target, buffer=topic.url)


@pytest.fixture
def slots(source):
    """slots(): the names of the source's lasting slots."""
    query = (
        "SELECT slot_name FROM pg_replication_slots "
        "WHERE database = current_database() AND NOT temporary ORDER BY 1"
    )
    return lambda: [name for (name,) in source.query(query)]
