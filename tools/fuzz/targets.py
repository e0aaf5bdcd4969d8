# SPDX-License-Identifier: GPL-2.0-or-later
"""Starting each target. All of them run in namespaces that have no way out."""

import os
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lab.clos import leaf_spine
from lab.node import Node
from lab.runner import add_node, running
from lab.wait import NotYet, eventually, wait_until

BUILD = Path(os.environ["WEFT_FUZZ_BUILD"])
DAEMONS = Path(os.environ["WEFT_PREFIX"]) / "lib/frr"
START_FILE = "/run/frr/start-fuzzing"

Started = Iterator["subprocess.Popen[bytes]"]


@dataclass
class Run:
    folder: Path
    flags: list[str]

    @property
    def log(self) -> Path:
        return self.folder / "fuzz.log"

    def start(self, node: Node, cleanup: ExitStack, *argv: str) -> "subprocess.Popen[bytes]":
        environment = [
            "WEFT_FUZZ_FLAGS=" + "\n".join(self.flags),
            f"WEFT_FUZZ_START={START_FILE}",
            "ASAN_OPTIONS=verify_asan_link_order=0:detect_odr_violation=0",
            "UBSAN_OPTIONS=print_stacktrace=1",
        ]
        self.log.write_bytes(b"")
        process = node.start("env", *environment, *argv, log=str(self.log))
        cleanup.callback(process.kill)
        return process


def lone_switch(run: Run, cleanup: ExitStack) -> Node:
    """Four ports, cabled to each other."""
    node = add_node("switch", run.folder, cleanup)
    node.ip(*(f"link add name port{n} type veth peer name port{n + 1}" for n in (1, 3)))
    node.ip(*(f"link set dev port{n} up" for n in range(1, 5)), "address add 10.1.1.1/24 dev port1")
    node.ip("link set dev lo up")
    node.set_sysctls({"ipv4/ip_forward": 1, "ipv6/conf/all/forwarding": 1})
    node.run("chown", "frr:frr", "/run/frr")
    return node


@contextmanager
def program(name: str, options: list[str], run: Run) -> Started:
    with ExitStack() as cleanup:
        program = str(BUILD / "tests/fuzz" / name)
        yield run.start(lone_switch(run, cleanup), cleanup, program, *options)


def preloaded(daemon: str, folder: str, node: Node) -> list[str]:
    """The real daemon, with the fuzzer ahead of the sanitizers, which have stubs of its calls."""
    return [
        f"LD_PRELOAD={BUILD}/tests/fuzz/.libs/{daemon}.so {os.environ['WEFT_ASAN_LIBRARY']}",
        str(DAEMONS / daemon),
        *node.frr_options,
        *("--vty_port=0", "--log=stdout", "--log-level=critical"),
        *("-M", f"{BUILD}/{folder}/.libs/{daemon}_weft.so"),
    ]


@contextmanager
def zebra(run: Run) -> Started:
    with ExitStack() as cleanup:
        node = lone_switch(run, cleanup)
        mgmtd = node.start(str(DAEMONS / "mgmtd"), *node.frr_options, "--vty_port=0", log="mgmtd")
        cleanup.callback(mgmtd.kill)
        node.path(START_FILE).touch()
        yield run.start(node, cleanup, *preloaded("zebra", "zebra-dplane", node))


def check_both_paths(node: Node) -> None:
    if len(node.show("bgp ipv4 10.2.1.0/24").get("paths", [])) < 2:
        raise NotYet("leaf1 lacks a spine's path")


@contextmanager
def bgpd(mode: str, lines: list[str], run: Run) -> Started:
    """On leaf1 of a small fabric, in place of the bgpd that the lab started."""
    fabric = leaf_spine(spines=2, links_per_leaf=(1, 1))
    for switch in fabric.switches.values():
        switch.bgp_lines.append(f"bgp fabric mode {mode}")
    idle = ["neighbor 172.31.0.2 remote-as 1", "neighbor 172.31.0.2 passive"]
    fabric.switches["leaf1"].bgp_lines += idle + lines

    with running(fabric, run.folder) as net, ExitStack() as cleanup:
        node = net["leaf1"]
        vty = node.path("/run/frr/leaf1/bgpd.vty")
        pid = int(vty.with_suffix(".pid").read_text())
        os.kill(pid, signal.SIGKILL)
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        vty.unlink()
        process = run.start(node, cleanup, *preloaded("bgpd", "bgpd-plugin", node))
        wait_until("the fuzzed bgpd", vty.exists)
        node.run("vtysh", *node.frr_options, "--boot")
        eventually(lambda: check_both_paths(node))
        node.path(START_FILE).touch()
        yield process


TENANTS = [
    "bgp fabric uplinks to-spine1 to-spine2",
    "bgp fabric tenant red route-target 1:1",
    "bgp fabric tenant red source 10.1.1.0/24",
    "bgp fabric tenant red source 2001:db8:1:1::/64",
]
COLORS = ["neighbor to-spine1 fabric-color 1", "bgp fabric class 1 dscp 26 color 2"]
# Small enough for an input to fill.
TABLES = ["--max-routes=8", "--max-groups=4"]
SONIC_DATABASES = "--backend-option=database-config=/run/frr/databases.json"

TARGETS: dict[str, Callable[[Run], AbstractContextManager["subprocess.Popen[bytes]"]]] = {
    "communities": partial(program, "communities", []),
    "words": partial(program, "words", []),
    "fabric": partial(program, "fabric", []),
    "pipeline": partial(program, "pipeline", []),
    "shim-emu": partial(program, "shim", ["--backend=emu", *TABLES]),
    "shim-kernel": partial(program, "shim", ["--backend=kernel", *TABLES]),
    "shim-sonic": partial(program, "sonic", ["--backend=sonic", SONIC_DATABASES, *TABLES]),
    "advice": partial(program, "advice",
                      ["--backend=emu", *TABLES, "--max-flows=64", "--hold-time=86400"]),
    "agent": partial(program, "agent", ["--stamp=10.1.1.1"]),
    "channel": partial(program, "channel", []),
    "stamp": partial(program, "stamp", []),
    "page": partial(program, "page", []),
    "page-password": partial(program, "page", ["password"]),
    "zebra": zebra,
    "bgpd-dynamic": partial(bgpd, "dynamic", COLORS),
    "bgpd-static": partial(bgpd, "static", TENANTS),
}
