"""Catching up into SQLite and Redis, which have no peer here."""

from collections.abc import Callable

from bench import loads
from bench.rig import Contender, Rig, Track, catch_up, race
from bench.samples import Sample
from harness.redis_server import RedisProcess


def verified(make_url: Callable[[Track], str]) -> Contender:
    def prepare(track: Track) -> Callable[[], Sample]:
        pipeline = track.pipeline(make_url(track))
        pipeline.catch_up()

        def run() -> Sample:
            sample = catch_up(pipeline)
            pipeline.command("verify")
            return sample

        return run

    return prepare


def sqlite_url(track: Track) -> str:
    return f"sqlite://{track.folder()}/target.sqlite"


def redis_url(track: Track) -> str:
    server = RedisProcess(appendfsync="everysec", auto_aof_rewrite_percentage=0)
    return track.cleanup.enter_context(server).url()


def sqlite(rig: Rig) -> None:
    for load in loads.standard(rig.scale):
        race(rig, "catch-up into SQLite", load, {"driftline": verified(sqlite_url)})


def redis(rig: Rig) -> None:
    for load in loads.standard(rig.scale):
        race(rig, "catch-up into Redis", load, {"driftline": verified(redis_url)})
