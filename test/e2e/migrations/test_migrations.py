"""Under `strategy: follow`, a target mirrors the source through each case in migrations/*.sql.

A case starts with `-- case: NAME`, or `-- case: NAME (PostgreSQL N)` if it needs that version.
Its set-up follows, then migrations, each after a line `-- step`. The stream alone must carry a
step, unless the line is `-- step, may copy`.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import build
from harness.pipeline import READ_MODE

CASE = re.compile(r"^-- case: (.*?)(?: \(PostgreSQL (\d+)\))?$", re.MULTILINE)
STEP = re.compile(r"^-- step(, may copy)?$", re.MULTILINE)


@dataclass
class Step:
    sql: str
    may_copy: bool


def cases():
    major = build.server_major()
    for path in sorted(Path(__file__).parent.glob("*.sql")):
        _, *parts = CASE.split(path.read_text(encoding="utf-8"))
        for name, needs, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            setup, *rest = STEP.split(body)
            steps = [Step(sql, bool(flag)) for flag, sql in zip(rest[::2], rest[1::2], strict=True)]
            assert steps, f"{path.name}: {name} has no step"
            if major >= int(needs or 0):
                yield pytest.param(setup, steps, id=re.sub(r"\W+", "_", f"{path.stem} {name}"))


def follow(pipeline, steps):
    """Catches up over steps that the source has already taken."""
    copies = pipeline.status()["copies"]
    pipeline.sync()
    if not READ_MODE and not any(step.may_copy for step in steps):
        assert pipeline.status()["copies"] == copies, "copied a table that the stream could carry"


@pytest.mark.parametrize(("setup", "steps"), list(cases()))
def test_migration(source, engine, make_target, make_pipeline, setup, steps):
    source.script(setup)
    prompt = make_pipeline(source, {"prompt": make_target(engine)})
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
