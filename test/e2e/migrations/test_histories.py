"""Random histories with faults. HISTORIES seeds, from FIRST_SEED on, run in each flavour."""

import os
import sys

import pytest

from harness.cluster import Cluster
from histories.choices import history as choices
from histories.copies import history as copies
from histories.copies.application import SERVER_SETTINGS
from histories.journal import Journal
from histories.rich import history as rich

FIRST_SEED = int(os.environ.get("FIRST_SEED", "1"))
FLAVOURS = {"rich": rich.run, "choices": choices.run, "copies": copies.run}
HISTORIES = [
    (flavour, FIRST_SEED + offset)
    for flavour, default in {"rich": 3, "choices": 3, "copies": 1}.items()
    for offset in range(int(os.environ.get("HISTORIES", default)))
]

pytestmark = pytest.mark.every_engine


@pytest.fixture(scope="module")
def source_cluster(installation):
    """No other module's tests should meet the absent standby."""
    with Cluster(installation, **SERVER_SETTINGS) as cluster:
        yield cluster


@pytest.mark.parametrize(("flavour", "seed"), HISTORIES)
def test_history(pipeline, target, cleanup, engine, flavour, seed):
    for database in (pipeline.source, getattr(target, "database", pipeline.source)):
        cleanup.enter_context(database.held())
    journal = Journal()
    try:
        faults = FLAVOURS[flavour](pipeline, journal, seed)
    except Exception as error:
        print(f"-- The history of seed {seed}\n{journal}\n-- End of the history")
        error.add_note(
            f"Again: FIRST_SEED={seed} HISTORIES=1 DRIFTLINE_ENGINES={engine} "
            f"{sys.executable} -m pytest test/e2e/migrations/test_histories.py -k {flavour}"
        )
        raise
    print(f"survived: {dict(sorted(faults.items()))}")
