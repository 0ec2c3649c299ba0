"""Checks that the applier's includes run one way: between layers, folders and modules."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

# Each layer may include these, and whatever they may include.
USES = {
    "cli": ["config", "web"],
    "config": ["drivers", "engine"],
    "web": ["command"],
    "command": ["engine"],
    "engine": ["mirror", "transform", "target"],
    "mirror": ["source", "strategy"],
    "transform": ["strategy"],
    "drivers": ["target"],
    "source": ["model"],
    "strategy": ["model"],
    "target": ["model"],
    "model": ["base"],
    "base": [],
}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^/">]+/[^">]+)')


class Include(NamedTuple):
    """Both files are relative to the applier's folder."""

    file: Path
    header: Path
    place: str


def read_includes(applier: Path) -> Iterator[Include]:
    for path in sorted(applier.glob("*/**/*.[ch]")):
        for number, line in enumerate(path.read_text("utf-8").split("\n"), start=1):
            if (found := INCLUDE.match(line)) and found[1].split("/")[0] in {*USES, ".", ".."}:
                yield Include(path.relative_to(applier), Path(found[1]), f"{path}:{number}")


def reachable(layer: str) -> set[str]:
    return {layer}.union(*map(reachable, USES[layer]))


def layer_violations(includes: list[Include]) -> Iterator[str]:
    for file, header, place in includes:
        layer = file.parts[0]
        if layer not in USES:
            yield f"{place}: {layer}/ is not a layer"
        elif header.parts[0] not in reachable(layer):
            yield f"{place}: {layer}/ may not include {header}"


def cycles(kind: str, arrows: dict[tuple[Path, Path], str]) -> Iterator[str]:
    """Each arrow goes from a user to what it uses, and has the place of one such include."""
    graph: dict[Path, list[Path]] = defaultdict(list)
    for user, used in arrows:
        if user != used:
            graph[user].append(used)
    while True:
        try:
            TopologicalSorter(graph).prepare()
            return
        except CycleError as error:
            cycle = list(pairwise(reversed(error.args[1])))
        lines = [f"  {arrows[user, used]}: {user} uses {used}" for user, used in cycle]
        yield "\n".join([f"these {kind} include each other:", *lines])
        user, used = cycle[0]
        graph[user].remove(used)


def violations(applier: Path) -> Iterator[str]:
    includes = list(read_includes(applier))
    yield from layer_violations(includes)

    # A module is x.c with x.h.
    yield from cycles(
        "modules", {(i.file.with_suffix(""), i.header.with_suffix("")): i.place for i in includes}
    )

    # The files at the top of a layer may both use its folders and be used by them.
    in_folders = [i for i in includes if len(i.file.parts) > 2 and len(i.header.parts) > 2]
    yield from cycles("folders", {(i.file.parent, i.header.parent): i.place for i in in_folders})


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]))) or None)
