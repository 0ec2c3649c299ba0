"""With `schema: full`, pg_dump prints the same for the source and the target."""

import signal
from pathlib import Path

import pytest

from harness.cases import read_cases
from harness.schemas import assert_same_schema

HERE = Path(__file__).parent
MIGRATIONS = read_cases(HERE.parent / "migrations")
DEFERRED = [case for case in MIGRATIONS if "row_type" in case.name]
CASES = [
    *(pytest.param(case, id=case.name) for case in read_cases(HERE)),
    *(
        pytest.param(case, id=case.name, marks=pytest.mark.thorough)
        for case in MIGRATIONS
        if case not in DEFERRED
    ),
]


@pytest.mark.parametrize("case", CASES)
def test_in_step_and_lagging(source, make_mirror, case):
    source.script(case.setup)
    prompt, late = make_mirror(source, "prompt"), make_mirror(source, "late")
    prompt.sync_all()
    if len(case.steps) > 1:
        late.catch_up()
    for step in case.steps:
        source.script(step.sql)
        prompt.sync_all()
    prompt.command("verify")
    late.sync_all()


@pytest.mark.thorough
@pytest.mark.parametrize("case", CASES)
def test_with_pgoutput(source, make_mirror, case):
    source.script(case.setup)
    mirror = make_mirror(source, read_mode="pgoutput")
    mirror.sync_all()
    for step in case.steps:
        source.script(step.sql)
        mirror.sync_all()


@pytest.mark.thorough
@pytest.mark.parametrize("case", CASES)
def test_through_kills(source, mirror, case):
    kills = 0
    source.execute("CREATE VIEW something_to_mirror AS SELECT 1")
    for sql in [case.setup, *(step.sql for step in case.steps)]:
        source.script(sql)
        for count in (1, 2, 5):
            harm = {"DRIFTLINE_FAILPOINT": f"object-mirrored:{count}"}
            if mirror.catch_up(expect=None, env=harm).returncode != -signal.SIGKILL:
                break
            kills += 1
        mirror.sync_all()
    assert kills > 0


@pytest.mark.parametrize("case", DEFERRED, ids=lambda case: case.name)
def test_a_row_type_is_text_until_the_cutover(source, mirror, case):
    for sql in [case.setup, *(step.sql for step in case.steps)]:
        source.script(sql)
        mirror.sync()
        assert [each["state"] for each in mirror.status()["left_out"]] == ["deferred"]
    mirror.command("cutover", "--yes")
    assert_same_schema(source, mirror.copy)
    mirror.assert_mirrored()
