"""Under `strategy: follow`, a target mirrors the source through each case in migrations/*.sql."""

from pathlib import Path

import pytest

from harness import engines
from harness.cases import Step, read_cases
from harness.pipeline import PAUSED, READ_MODE


def follow(pipeline, steps):
    """Catches up over steps that the source has already taken."""
    copies = pipeline.status()["copies"]
    pipeline.sync()
    if not READ_MODE and not any(step.may_copy for step in steps):
        assert pipeline.status()["copies"] == copies, "copied a table that the stream could carry"


@pytest.mark.parametrize("engine", engines.for_migrations())
@pytest.mark.parametrize("case", read_cases(Path(__file__).parent), ids=lambda case: case.name)
def test_migration(source, engine, make_target, make_pipeline, case):
    steps = case.steps
    source.script(case.setup)
    prompt = make_pipeline(source, {"prompt": make_target(engine)})
    if " BC'" in case.setup and not prompt.targets["prompt"].can_hold("date", "0001-01-01 BC"):
        assert "only the years 1 to 9999" in prompt.catch_up(expect=PAUSED).output
        return
    prompt.sync()
    # This one reads each step only when the source's catalog has moved on past it.
    late = make_pipeline(source, {"late": make_target(engine)}) if len(steps) > 1 else None
    if late:
        late.sync()

    for step in steps:
        source.script(step.sql)
        follow(prompt, [step])
    if late:
        follow(late, steps)


def test_hundreds_of_migrations_behind(source, pipeline):
    source.execute("CREATE TABLE log0 (id int PRIMARY KEY, c0 int); INSERT INTO log0 VALUES (0, 0)")
    pipeline.sync()
    rounds = (
        f"""ALTER TABLE log{n - 1} RENAME TO log{n};
            ALTER TABLE log{n} ADD draft int DEFAULT {n};
            ALTER TABLE log{n} ALTER draft TYPE bigint USING draft + c{n - 1};
            ALTER TABLE log{n} RENAME draft TO c{n};
            ALTER TABLE log{n} DROP c{n - 1};
            INSERT INTO log{n} VALUES ({n}, {n});"""
        for n in range(1, 61)
    )
    steps = [Step("\n".join(rounds), may_copy=False)]
    source.script(steps[0].sql)
    follow(pipeline, steps)
