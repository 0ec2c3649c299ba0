"""Random histories with faults, in each mode. HISTORIES seeds run, from FIRST_SEED on."""

import os

import pytest

from harness.cluster import Cluster
from harness.modes import engines_with_modes
from histories.journal import Journal
from histories.versions import history

FIRST_SEED = int(os.environ.get("FIRST_SEED", "1"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("HISTORIES", "1")))

pytestmark = [pytest.mark.every_engine, pytest.mark.parametrize("engine", engines_with_modes())]


@pytest.fixture(scope="module")
def source_cluster(installation):
    with Cluster(installation, **history.SERVER_SETTINGS) as cluster:
        yield cluster


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("mode", "merges"),
    [
        ("soft_delete", False),
        ("history", False),
        ("mirror", True),
        ("soft_delete", True),
        ("history", True),
    ],
)
def test_history(pipeline, mode, merges, seed):
    journal = Journal()
    try:
        faults = history.run(pipeline, journal, seed, mode, merges)
    except Exception:
        print(f"-- The history of seed {seed}\n{journal}\n-- End of the history")
        raise
    print(f"survived: {dict(sorted(faults.items()))}")
