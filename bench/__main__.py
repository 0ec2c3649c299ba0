import argparse
import os
import time
from pathlib import Path

from bench.analytics import modes, tenants
from bench.buffer import buffer
from bench.chunks import chunks, kills
from bench.clickhouse import clickhouse
from bench.first_copy import copy
from bench.kafka import kafka
from bench.large import large
from bench.latency import latency
from bench.mariadb import mariadb
from bench.overhead import overhead
from bench.parallel import parallel
from bench.postgres import growth, postgres
from bench.rig import open_rig
from bench.scaling import keyless, migration, namesakes, partitions, recopy, tables, wide
from bench.schema import cutover, swaps
from bench.stores import redis, sqlite
from bench.stream import stream
from harness import build

MEASURES = [
    stream,
    postgres,
    large,
    parallel,
    copy,
    chunks,
    kills,
    cutover,
    swaps,
    modes,
    tenants,
    latency,
    growth,
    keyless,
    recopy,
    wide,
    tables,
    namesakes,
    partitions,
    migration,
    overhead,
    mariadb,
    clickhouse,
    kafka,
    buffer,
    sqlite,
    redis,
]


def main() -> None:
    measures = {measure.__name__: measure for measure in MEASURES}
    parser = argparse.ArgumentParser(prog="make bench")
    parser.add_argument("measures", nargs="*", help=f"of {', '.join(measures)}; by default all")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--program", type=Path, help="another build of driftline, to compare with")
    arguments = parser.parse_args()
    if unknown := set(arguments.measures) - set(measures):
        parser.error(f"there is no measure {min(unknown)}; choose from {', '.join(measures)}")
    print(f"{build.pg_config('version')}, {os.cpu_count()} cores, {arguments.runs} runs")
    with open_rig(arguments.program or build.program(), arguments.runs, arguments.scale) as rig:
        for name in arguments.measures or measures:
            started = time.monotonic()
            measures[name](rig)
            print(f"({name} took {time.monotonic() - started:.0f} s)", flush=True)


main()
