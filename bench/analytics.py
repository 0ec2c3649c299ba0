"""Row modes against a mirror, and a migration that rolls through merged tenants."""

from collections.abc import Callable

from bench import loads
from bench.postgres import driftline
from bench.rig import Contender, Rig, Track, catch_up, race, run_rounds
from bench.samples import Sample, report


def with_rule(**rule: str) -> Contender:
    def prepare(track: Track) -> Callable[[], Sample]:
        target = track.database()
        pipeline = track.pipeline(target.url)
        pipeline.config["tables"] = [{"match": ".*", **rule}]
        pipeline.status()  # which writes that out
        catch_up(pipeline)
        target.execute("VACUUM ANALYZE")

        def run() -> Sample:
            copies = pipeline.status()["copies"]
            sample = catch_up(pipeline)
            pipeline.command("verify")
            if pipeline.status()["copies"] != copies:
                raise RuntimeError("a table was copied again")
            return sample

        return run

    return prepare


def modes(rig: Rig) -> None:
    contenders = {
        "history": with_rule(mode="history"),
        "soft_delete": with_rule(mode="soft_delete"),
        "mirror": driftline(),
    }
    for load in loads.standard(rig.scale):
        race(rig, "row modes in PostgreSQL", load, contenders)


def rolling_migration(tenants: int) -> loads.Load:
    create = """CREATE SCHEMA s{0}; CREATE TABLE s{0}.t (id int PRIMARY KEY, v text, old int);
                INSERT INTO s{0}.t SELECT generate_series(1, 100), 'v', 0;"""
    migrate = """BEGIN; ALTER TABLE s{0}.t ALTER id TYPE bigint, ADD n int DEFAULT 1, DROP old;
                 ALTER TABLE s{0}.t RENAME v TO w;
                 INSERT INTO s{0}.t VALUES (5000000000); COMMIT;"""
    return loads.Load(
        f"{tenants} tenants",
        "".join(map(create.format, range(tenants))),
        "".join(map(migrate.format, range(tenants))),
        tenants,
    )


def tenants(rig: Rig) -> None:
    merged = {"": with_rule(target_schema="public", merge_by="tenant")}
    samples = {
        load.name: run_rounds(rig, load, merged)[""]
        for load in (rolling_migration(int(count * rig.scale)) for count in (100, 1000))
    }
    report("a migration of merged tenants", samples, None)
