# SPDX-License-Identifier: GPL-2.0-or-later
"""The lab as its user runs it, with a state folder of its own."""

import json
import os
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import lab

EXAMPLES = Path(lab.__file__).parent / "examples"
TIMEOUT_S = 300


class LabProgram:
    """Its ./dev leaves out the build, which would replace programs that other tests are using."""

    def __init__(self, folder):
        self.folder = folder
        self.environment = {**os.environ, "WEFT_LAB": str(folder / "state"),
                            "WEFT_LAB_PROGRAM": "./dev lab"}
        dev = folder / "dev"
        python = shlex.quote(sys.executable)
        dev.write_text(f'#!/bin/sh\nshift\nexec {python} -m lab.explore "$@"\n')
        dev.chmod(0o755)

    def attempt(self, *arguments):
        return subprocess.run(["./dev", "lab", *arguments], cwd=self.folder, env=self.environment,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, text=True, timeout=TIMEOUT_S)

    def __call__(self, *arguments):
        result = self.attempt(*arguments)
        assert result.returncode == 0, result.stdout
        return result.stdout

    def sent(self, node, what="packets"):
        """By port, from the kernel's counters."""
        devices = json.loads(self("run", node, "ip", "-json", "-stats", "link"))
        return {each["ifname"]: each["stats64"]["tx"][what] for each in devices}


@contextmanager
def lab_in(folder, files=None):
    for name, content in (files or {}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode())
    program = LabProgram(folder)
    try:
        yield program
    finally:
        program("down")
