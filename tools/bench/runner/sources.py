# SPDX-License-Identifier: GPL-2.0-or-later
"""The files that can affect a benchmark's figures."""
import functools
import hashlib
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[3]
# What is compiled, and how.
BUILT = (
    "agent/**/*", "asic-shim/**/*", "bgpd-plugin/**/*", "controller/**/*", "lib/**/*",
    "weftctl/**/*", "yang/*", "zebra-dplane/**/*", "tools/bench/**/*.[ch]", "configure.ac",
    "Makefile.am", "tools/dev/frr.sh", "tools/dev/guest.sh", "tools/dev/weft.sh",
)
# The stand-in for SONiC is set up by the commands in its manual.
READ = {"streams": ("docs/sonic.md",)}
LIST_MODULES = """
import sys, bench.{}
print(*filter(None, (getattr(m, "__file__", None) for m in list(sys.modules.values()))), sep="\\n")
"""


@functools.cache
def imported(name: str) -> set[Path]:
    """A fresh interpreter is asked, as this one may have loaded other benchmarks."""
    lines = subprocess.check_output([sys.executable, "-c", LIST_MODULES.format(name)], text=True)
    paths = {Path(line).resolve() for line in lines.splitlines()}
    return {path for path in paths if path.is_relative_to(CHECKOUT)}


def files(name: str) -> set[Path]:
    """What is built, what it imports or reads, and the data and C files beside its imports."""
    beside = {path for folder in {module.parent for module in imported(name)}
              for path in folder.iterdir() if path.suffix != ".py"}
    built = {path for pattern in BUILT for path in CHECKOUT.glob(pattern)}
    read = {CHECKOUT / path for path in READ.get(name, ())}
    return read | {path for path in built | beside | imported(name)
                   if path.is_file() and path.suffix not in (".md", ".pyc")}


def digest(name: str) -> str:
    whole = hashlib.sha256()
    for path in sorted(files(name)):
        whole.update(bytes(path.relative_to(CHECKOUT)))
        whole.update(hashlib.sha256(path.read_bytes()).digest())
    return whole.hexdigest()


def commit(names: Iterable[str]) -> str:
    """In words, which say so if the sources of those benchmarks are not the commit's."""
    def git(*arguments: str | Path) -> str:
        return subprocess.check_output(["git", "-C", CHECKOUT, *arguments], text=True).strip()

    changed = git("status", "--porcelain", "--", *{path for name in names for path in files(name)})
    return git("rev-parse", "--short", "HEAD") + " with uncommitted changes" * bool(changed)
