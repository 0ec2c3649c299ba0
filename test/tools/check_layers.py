"""Checks that includes between the applier's folders run one way."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Each folder may include these, and whatever they may include.
USES = {
    "cli": ["config", "web"],
    "config": ["drivers", "engine"],
    "web": ["command"],
    "command": ["engine"],
    "engine": ["source", "transform", "target"],
    "transform": ["strategy"],
    "drivers": ["target"],
    "source": ["model"],
    "strategy": ["model"],
    "target": ["model"],
    "model": ["base"],
    "base": [],
}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^/">]+)/')


def reachable(layer: str) -> set[str]:
    return {layer}.union(*map(reachable, USES[layer]))


def violations(applier: Path) -> Iterator[str]:
    for path in sorted(applier.glob("*/**/*.[ch]")):
        layer = path.relative_to(applier).parts[0]
        if layer not in USES:
            yield f"{path}: {layer}/ is not a layer"
            continue
        forbidden = {*USES, ".", ".."} - reachable(layer)
        for number, line in enumerate(path.read_text("utf-8").split("\n"), start=1):
            if (found := INCLUDE.match(line)) and found[1] in forbidden:
                yield f"{path}:{number}: {layer}/ may not include from {found[1]}/"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]))) or None)
