# SPDX-License-Identifier: GPL-2.0-or-later
"""Makes the man page weft-vtysh(7). Usage: man_page.py docs/commands.md VERSION

It knows only the Markdown that the command reference uses: headings, paragraphs, code spans,
links, and list items of the form "- `COMMAND`: description". It refuses anything else, rather
than print it garbled.
"""

import os
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path

COMMAND = re.compile(r"- `([^`]+)`:\s+(.+)", re.S)
UNKNOWN = re.compile(r"^(?:[-*|>#]|```|\d+\. )|\*\*|[^\n -~]", re.M)
HEADER = r""".TH WEFT\-VTYSH 7 {date} "Weft {version}" "Weft"
.nh
.ad l
.SH NAME
weft\-vtysh \- the vtysh commands that configure and inspect a Weft fabric
.SH DESCRIPTION"""
FOOTER = r""".SH SEE ALSO
.BR vtysh (1),
.BR weft\-check\-config (8),
.BR weft\-shim (8),
and the guides in \fI/usr/share/doc/weft/docs\fR."""


def blocks(markdown: str) -> list[str]:
    """Each heading, paragraph and list item."""
    return [block for block in re.split(r"\n\n+|\n(?=- )", markdown.strip()) if block]


def commands(markdown: str) -> list[str]:
    return [item[1] for item in map(COMMAND.fullmatch, blocks(markdown)) if item]


def escape(text: str) -> str:
    return text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")


def prose(text: str) -> str:
    if UNKNOWN.search(text) or text.count("`") % 2:
        raise ValueError(f"cannot convert this Markdown: {text}")
    text = re.sub(r"\[([^][`]+)\]\([^)]+\)", r"\1", " ".join(text.split()))
    # \& keeps a leading dot from being read as a request.
    return r"\&" + re.sub(r"`([^`]+)`", r"\\fB\1\\fR", escape(text))


def body(markdown: str) -> Iterator[str]:
    for block in blocks(markdown)[1:]:
        if block.startswith("## "):
            yield f".SH {escape(block[3:].upper())}"
        elif item := COMMAND.fullmatch(block):
            yield f".TP\n\\fB{escape(item[1])}\\fR\n{prose(item[2])}"
        else:
            yield f".PP\n{prose(block)}"


def main(source: str, version: str) -> None:
    built = time.gmtime(float(os.environ.get("SOURCE_DATE_EPOCH", time.time())))
    try:
        lines = list(body(Path(source).read_text(encoding="utf-8")))
    except ValueError as error:
        sys.exit(f"{source}: {error}")
    print(HEADER.format(date=time.strftime("%Y-%m-%d", built), version=version))
    print(*lines, FOOTER, sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
