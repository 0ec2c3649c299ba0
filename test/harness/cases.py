"""Migration cases, as files of SQL.

A case starts with `-- case: NAME`, or `-- case: NAME (PostgreSQL N)` if it needs that version.
Its set-up follows, then migrations, each after a line `-- step`. The stream alone must carry a
step, unless the line is `-- step, may copy`.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from harness import build

CASE = re.compile(r"^-- case: (.*?)(?: \(PostgreSQL (\d+)\))?$", re.MULTILINE)
STEP = re.compile(r"^-- step(, may copy)?$", re.MULTILINE)


@dataclass
class Step:
    sql: str
    may_copy: bool


@dataclass
class Case:
    name: str
    setup: str
    steps: list[Step]


def read_cases(folder: Path) -> list[Case]:
    """Those that PG_CONFIG's server can run."""
    major = build.server_major()
    cases = []
    for path in sorted(folder.glob("*.sql")):
        _, *parts = CASE.split(path.read_text(encoding="utf-8"))
        for name, needs, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            setup, *rest = STEP.split(body)
            steps = [Step(sql, bool(flag)) for flag, sql in zip(rest[::2], rest[1::2], strict=True)]
            assert steps, f"{path.name}: {name} has no step"
            if major >= int(needs or 0):
                cases.append(Case(re.sub(r"\W+", "_", f"{path.stem} {name}"), setup, steps))
    return cases
