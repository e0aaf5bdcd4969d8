# SPDX-License-Identifier: GPL-2.0-or-later
"""What a running process has used."""
import os
from pathlib import Path
from subprocess import Popen


def cpu_s(process: "Popen[bytes]") -> float:
    threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(each.read_text().split()[0]) for each in threads) / 1e9


def resident_bytes(process: "Popen[bytes]") -> int:
    pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE")
