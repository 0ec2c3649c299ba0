import pytest

from harness.schemas import assert_same_schema

ROLES = ("app", "reader", "other")


@pytest.fixture(scope="session", autouse=True)
def roles(source_cluster, target_cluster):
    """Both servers have these, and none of them has any privilege."""
    for cluster in (source_cluster, target_cluster):
        for role in ROLES:
            cluster.admin.execute(f"CREATE ROLE {role} LOGIN")


def copy_roles(source, target):
    """Those that a migration case has named after its database."""
    named = "SELECT rolname FROM pg_roles WHERE starts_with(rolname, %s)"
    prefix = f"{source.name}_"
    for (role,) in set(source.query(named, prefix)) - set(target.query(named, prefix)):
        target.execute(f"CREATE ROLE {role}")


@pytest.fixture
def make_mirror(make_pipeline, make_target):
    """make_mirror(source): a pipeline with `schema: full`, whose target is `.copy`."""

    def make(source, name="main", target=None, strategy="follow", read_mode=None):
        target = target or make_target("postgres")
        pipeline = make_pipeline(source)
        pipeline.add_target(name, target, strategy, schema="full")
        pipeline.copy = target.database
        if read_mode:
            pipeline.config["source"]["read_mode"] = read_mode

        def sync_all():
            copy_roles(source, pipeline.copy)
            pipeline.sync()
            assert pipeline.status()["left_out"] == []
            assert_same_schema(source, pipeline.copy)

        pipeline.sync_all = sync_all
        return pipeline

    return make


@pytest.fixture
def mirror(make_mirror, source):
    return make_mirror(source)
