# SPDX-License-Identifier: GPL-2.0-or-later
"""Starting and ending the process that holds a lab."""

import argparse
import fcntl
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from lab.explore.deploy import deploy
from lab.explore.options import BACKEND, design_of
from lab.explore.state import LOGS, PROGRAM, RECORD, STATE, Lab
from lab.topology.generate import write_topology
from lab.topology.model import Refused
from lab.topology.read import read_topology

INSIDE = "--inside"
SELF = [sys.executable, "-BP", "-m", "lab.explore", INSIDE]
LOCK = STATE / "keeper"
GUIDE = LOGS / "guide.txt"
# It also marks the folder as a lab's, since $WEFT_LAB may name any.
KEEPER_LOG = LOGS / "keeper.log"


def live_pid(path: Path) -> int | None:
    """The process holds a lock while it lives, so a reused process id is never taken for it."""
    try:
        with open(path) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return int(file.read())
    except FileNotFoundError:
        pass
    return None


def record_pid(path: Path, pid: str, cleanup: ExitStack) -> None:
    lock = cleanup.enter_context(open(path, "w"))
    print(pid, file=lock, flush=True)
    fcntl.flock(lock, fcntl.LOCK_EX)


def end(pid: int, signal_number: int) -> None:
    process = os.pidfd_open(pid)
    signal.pidfd_send_signal(process, signal_number)
    select.select([process], [], [])


def guide(lab: Lab, sessions: list[str]) -> str:
    kinds = {"Switches": list(lab.fabric.switches), "Hosts": list(lab.fabric.hosts)}
    lines = [f"{kind}: {' '.join(names)}" for kind, names in kinds.items() if names]
    examples = {
        "vtysh SWITCH": "open vtysh; \"run NODE\" opens a shell",
        "send": "send many flows, and draw the shares that they get",
        "tcp HOST HOST": "run iperf3; \"rdma\" runs ib_write_bw",
        "watch": "show each link's load",
        "fail NODE PORT": "cut a link; also \"slow\", \"corrupt\" and \"restore\"",
        **({"page": "show the controller's page in your browser"} if lab.station else {}),
        "down": "end it all",
    }
    lines += [*sessions, f"The lab is up. Its logs are in {LOGS}.", ""]
    lines += [f"  {PROGRAM} {command:16}{text}" for command, text in examples.items()]
    return "\n".join(lines) + "\n"


def keep(options: argparse.Namespace) -> None:
    """Runs in new namespaces. It prints what it could not honour, and then an empty line."""
    if os.getpid() != 1:
        raise Refused(f"{INSIDE} is for the lab's own use")
    # /proc is still the caller's, so this is our process id as the caller sees it.
    outer_pid = os.readlink("/proc/self")
    subprocess.run(["mount", "-t", "proc", "proc", "/proc"], check=True)
    # So that the credentials go when the logs do.
    tempfile.tempdir = str(LOGS)
    with ExitStack() as cleanup:
        record_pid(LOCK, outer_pid, cleanup)
        path = options.file or write_topology(design_of(options), LOGS / "topology")
        topology = read_topology(path, options.rate)
        try:
            lab, sessions = deploy(topology, options.backend, BACKEND,
                                   options.file and options.mode, cleanup)
        finally:
            print("".join(f"{note}\n" for note in topology.notes), end="", flush=True)
        GUIDE.write_text(guide(lab, sessions))
        lab.save()
        print(flush=True)
        while True:
            signal.pause()


def up(options: argparse.Namespace, arguments: list[str]) -> None:
    if live_pid(LOCK) and (arguments or not RECORD.exists()):
        raise Refused(f"a lab is already up; end it with \"{PROGRAM} down\", "
                      "or set WEFT_LAB to a folder for another")
    if not live_pid(LOCK):
        down()
        if theirs := [path for path in (LOGS, LOCK, RECORD) if os.path.lexists(path)]:
            raise Refused(f"{theirs[0]} is in the way; set WEFT_LAB to a folder of the lab's own")
        LOGS.mkdir(parents=True, mode=0o700)
        KEEPER_LOG.touch()
        print("Starting the lab...", flush=True)
        try:
            start_keeper(arguments)
        except KeyboardInterrupt:
            down()
            raise
    print(GUIDE.read_text(), end="")


def start_keeper(arguments: list[str]) -> None:
    with open(KEEPER_LOG, "w") as errors:
        keeper = subprocess.Popen(
            ["unshare", "--mount", "--pid", "--net", "--fork", *SELF, *arguments], text=True,
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors, start_new_session=True)
    for line in keeper.stdout or ():
        if line == "\n":
            return
        print(line, end="", file=sys.stderr, flush=True)
    keeper.wait()
    problem = KEEPER_LOG.read_text()
    if not (LOGS / "nodes").exists():
        down()
        sys.exit(problem.rstrip())
    sys.exit(f"{problem}The lab did not come up. Its logs are in {LOGS}.")


def down() -> None:
    # Process 1 is the last of its namespace to go.
    if pid := live_pid(LOCK):
        end(pid, signal.SIGKILL)
    elif not KEEPER_LOG.exists():
        return
    for path in (LOCK, RECORD):
        path.unlink(missing_ok=True)
    shutil.rmtree(LOGS, ignore_errors=True)
    # It may hold other files, or be a link or a mount point.
    with suppress(OSError):
        STATE.rmdir()
