# SPDX-License-Identifier: GPL-2.0-or-later
"""Checks that each relative link in the Markdown files leads to a file, and to a heading if it
names one, and that the manual's index lists every page. Run from the top of the checkout."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

INDEX = Path("docs/README.md")


def without_code_blocks(page: Path) -> str:
    """The lines keep their numbers."""
    return re.sub(r"^```.*?^```", lambda block: "\n" * block[0].count("\n"),
                  page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors(page: Path) -> Iterator[str]:
    """As GitHub names them."""
    seen: Counter[str] = Counter()
    for heading in re.findall(r"^#+ (.*)", without_code_blocks(page), re.M):
        name = re.sub(r"[^\w -]", "", heading.strip().lower()).replace(" ", "-")
        yield f"{name}-{seen[name]}" if seen[name] else name
        seen[name] += 1


def links(page: Path) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(without_code_blocks(page).split("\n"), 1):
        for target in re.findall(r"\]\(([^) ]+)\)", re.sub(r"`[^`]*`", "", line)):
            if not re.match(r"[a-z]+:", target):
                yield number, target


def faults() -> Iterator[str]:
    for page in sorted(Path().rglob("*.md")):
        if page.parts[0].startswith(".") or page.parts[0] == "dist":
            continue
        for number, target in links(page):
            name, _, anchor = target.partition("#")
            file = page.parent / name if name else page
            if not file.exists():
                yield f"{page}:{number}: there is no {name}"
            elif anchor and file.suffix == ".md" and anchor not in anchors(file):
                yield f"{page}:{number}: {file.name} has no heading for #{anchor}"
    listed = {INDEX.name, *(target for _, target in links(INDEX))}
    for page in sorted(INDEX.parent.glob("*.md")):
        if page.name not in listed:
            yield f"{INDEX}: {page.name} is not listed"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
