# SPDX-License-Identifier: GPL-2.0-or-later
"""The command reference, and the man page made from it, against the commands in the built module.

Each syntax is expanded into all the lines that it allows, so the reference may group commands
differently. Keywords and ranges must agree, but the names of other arguments need not.
"""

import itertools
import json
import os
import re
from pathlib import Path

import pytest

from tools.dev import man_page

REFERENCE = (Path(__file__).parents[2] / "docs/commands.md").read_text()
CLOSING = {"<": ">", "[": "]", "![": "]", "{": "}"}


def alternatives(tokens, closing):
    """Reads up to the closing token. Gives each alternative's lines, as tuples of words."""
    found = [{()}]
    for token in itertools.takewhile(lambda token: token != closing, tokens):
        if token == "|":
            found.append({()})
        else:
            ends = expand(token, tokens)
            found[-1] = {start + end for start in found[-1] for end in ends}
    return found


def expand(token, tokens):
    if token not in CLOSING:
        return {("ARGUMENT" if token[0].isupper() else token,)}
    choices = alternatives(tokens, CLOSING[token])
    if token == "{":
        # Any of them, which the reference gives in this one order.
        picks = itertools.product(*(choice | {()} for choice in choices))
        return {sum(pick, ()) for pick in picks} - {()}
    # Only the "no" form may leave out what is in ![].
    return set().union(*choices, [()] if token == "[" else [])


def lines_of(syntaxes):
    lines = set()
    for syntax in syntaxes:
        bare = re.sub(r"\$\w+|^\[no\]", "", syntax)
        lines.update(*alternatives(iter(re.findall(r"!\[|[][<>{}|]|[^][<>{}|!\s]+", bare)), None))
    return {" ".join(line) for line in lines}


def documented():
    """The reference says once that every view takes a VRF and has JSON."""
    return lines_of(re.sub(r"^show fabric (.*)", r"show fabric [vrf NAME] \1 [json]", command)
                    for command in man_page.commands(REFERENCE))


def defined():
    xref = json.loads(Path(os.environ["WEFT_BUILD"], "bgpd-plugin/bgpd_weft.xref").read_text())
    syntaxes = [each["string"] for command in xref["cli"].values() for each in command.values()]
    assert len(syntaxes) > 30
    return lines_of(syntaxes)


def test_every_command_is_in_the_reference():
    lines = documented()
    missing = [line for line in defined() - lines
               if not any(f"no {each}".startswith(f"{line} ") for each in lines)]
    assert sorted(missing) == []


def test_the_reference_has_only_real_commands():
    assert sorted(documented() - defined()) == []


def test_the_installed_man_page_has_every_command():
    page = Path(os.environ["WEFT_PREFIX"], "share/man/man7/weft-vtysh.7").read_text()
    tags = re.findall(r"^\.TP\n\\fB(.*)\\fR$", page.replace(r"\-", "-"), re.M)
    assert tags == man_page.commands(REFERENCE)


@pytest.mark.parametrize("markdown", ["| a | table |", "- a list", "**bold**", "one `", "5 µs"])
def test_markdown_that_the_man_page_would_garble_is_refused(markdown):
    with pytest.raises(ValueError):
        list(man_page.body(f"# Title\n\n{markdown}\n"))
