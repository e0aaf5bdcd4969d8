# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs the tutorial's commands, and looks for the lines that it shows."""

import re
import shlex
from pathlib import Path

from lab.wait import eventually
from topotests.harness.lab_program import lab_in

PAGE = Path(__file__).parents[2] / "docs/tutorial.md"
# These change nothing, so a reader could repeat them until the fabric has caught up.
LOOKS = ("vtysh", "send", "watch")
TOLERANCE_POINTS = 1.5


def steps():
    for block in re.findall(r"(?s)```console\n(.*?)```", PAGE.read_text()):
        for step in re.split(r"(?m)^\$ ", block)[1:]:
            command, *shown = step.splitlines()
            yield shlex.split(command), [line for line in shown if line != "..."]


def same_word(shown, got):
    """A share must be close. A rate may be any, and a bar of any length but none."""
    if re.fullmatch(r"\d+\.\d%", shown) and re.fullmatch(r"\d+\.\d%", got):
        return abs(float(shown[:-1]) - float(got[:-1])) <= TOLERANCE_POINTS
    if re.fullmatch(r"\d+\.\d", shown):
        return bool(re.fullmatch(r"\d+\.\d", got))
    return got.startswith("#") if shown.startswith("#") else shown == got


def same_line(shown, got):
    start, dots, end = (part.split() for part in shown.partition("..."))
    words = got.split()
    spare = len(words) - len(start) - len(end)
    if spare < 0 or (spare and not dots):
        return False
    return all(map(same_word, start + end, words[:len(start)] + words[len(start) + spare:]))


def check_step(lab, arguments, shown):
    result = lab.attempt(*arguments)
    assert result.returncode == 0 or "show fabric check" in arguments, result.stdout
    lines = iter(result.stdout.splitlines())
    for line in shown:
        assert any(same_line(line, got) for got in lines), f"no {line!r} in:\n{result.stdout}"


def test_the_tutorial_shows_what_happens(tmp_path):
    every = list(steps())
    assert len(every) == PAGE.read_text().count("\n$ ") > 10
    with lab_in(tmp_path) as lab:
        # The page's shares are those of this back end.
        lab.environment.pop("WEFT_BACKEND", None)
        for (dev, command, *arguments), shown in every:
            assert (dev, command) == ("./dev", "lab")
            if arguments and arguments[0] in LOOKS:
                eventually(lambda: check_step(lab, arguments, shown), 90)
            else:
                check_step(lab, arguments, shown)
        assert not (tmp_path / "state").exists()
