# SPDX-License-Identifier: GPL-2.0-or-later
"""Checks that includes point one way. Run from the top of the checkout."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

PROGRAMS = ("agent", "asic-shim", "bgpd-plugin", "controller", "weftctl", "zebra-dplane")
LIB = Path("lib")
CORE = LIB / "core"


def includes() -> Iterator[tuple[Path, Path]]:
    """Each file with each header of ours that it names. Some headers are generated."""
    for top in (LIB, *map(Path, PROGRAMS)):
        for file in sorted(top.rglob("*.[ch]")):
            for name in re.findall(r'^#\s*include "([^"]+/[^"]+)"', file.read_text(), re.M):
                for header in (Path(name), LIB / name):
                    if header.parent.is_dir() and header.parent != LIB:
                        yield file, header


def faults() -> Iterator[str]:
    edges: dict[Path, dict[Path, str]] = defaultdict(dict)
    for file, header in includes():
        include = f"{file} includes {header}"
        if header.parts[0] not in (file.parts[0], LIB.name):
            yield f"{include}, which belongs to another program"
        elif file.parent == CORE != header.parent:
            yield f"{include}, but {CORE} includes nothing"
        elif file.parent != header.parent:
            edges[file.parent].setdefault(header.parent, include)
    try:
        TopologicalSorter(edges).prepare()
    except CycleError as error:
        steps = (edges[upper][lower] for upper, lower in pairwise(reversed(error.args[1])))
        yield "\n    ".join(["These folders include each other:", *steps])


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
