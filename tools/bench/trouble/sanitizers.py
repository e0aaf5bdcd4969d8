# SPDX-License-Identifier: GPL-2.0-or-later
"""Running the daemons with Weft's code built with ASan and UBSan, and reading what they find."""
import os
import re
import shlex
import subprocess
from pathlib import Path

from bench.common.report import CannotMeasure, build_folder

CFLAGS = "-O1 -g1 -fno-omit-frame-pointer -fsanitize=address,undefined"
ERROR = re.compile(r".*(?:ERROR: AddressSanitizer|runtime error:|Sanitizer has enc).*")
# FRR's own programs are installed in a lib/frr/ too, so there it takes a source file to match.
OUR_FRAME = re.compile(
    r"asic-shim/|bgpd-plugin/|zebra-dplane/|lib/(core|daemon|frr|protocol)/[\w.-]+\.[ch]\b"
    r"|_weft\.so")
# FRR's own count, at exit, of what a module has not freed.
OUR_MEMORY = re.compile(r"memstats: +Weft")


def built_folder() -> Path:
    """Holds asic-shim/weft-shim, and modules/ for bgpd and zebra."""
    return build_folder() / "sanitized"


def build() -> None:
    """Builds with the ordinary build's options and the sanitizers, and installs nothing."""
    folder, usual = built_folder(), build_folder()
    folder.mkdir(exist_ok=True)
    commands = [["make", f"-j{os.cpu_count()}", f"CFLAGS={CFLAGS}", "WERROR=", "sanitized-parts"]]
    if not (folder / "Makefile").exists():
        options = subprocess.check_output([usual / "config.status", "--config"], text=True)
        commands.insert(0, [f"{usual}.src/configure", *shlex.split(options)])
    print("Building Weft with the sanitizers", flush=True)
    for command in commands:
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if result.returncode:
            raise CannotMeasure(f"the build failed:\n{result.stderr[-2000:]}")


def runtime() -> str:
    """ASan's library. FRR itself is built without it, so it has to be preloaded."""
    return subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()


def environment() -> dict[str, str]:
    return {
        "PATH": f"{built_folder() / 'asic-shim'}:{os.environ['PATH']}",
        "ASAN_OPTIONS": "detect_leaks=1:quarantine_size_mb=16:malloc_context_size=12",
        "UBSAN_OPTIONS": "print_stacktrace=1",
    }


def findings(logs: Path) -> list[str]:
    """Every error, and every leak of memory that our code allocated."""
    found = []
    for log in sorted(logs.glob("*/*.log")):
        text = log.read_text(errors="replace")
        errors = ERROR.findall(text)
        leaks = re.findall(r"Direct leak of .*\n(?: +#.*\n)+", text)
        kept = [line for line in text.splitlines() if OUR_MEMORY.search(line)]
        found += [f"{log}: {each}" for each in [*errors, *filter(OUR_FRAME.search, leaks), *kept]]
    return found
