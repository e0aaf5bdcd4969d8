# SPDX-License-Identifier: GPL-2.0-or-later
"""The leaf under test: FRR with Weft, unpatched FRR, or BIRD. None advertises anything."""
import json
import re
import subprocess
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from bench.common.report import CannotMeasure, from_dev
from bench.common.usage import cpu_s, resident_bytes
from bench.scale.spines import SPINE_AS, WEIGHT_COMMUNITY_AS, Scale, leaf_address, spine_address
from lab.node import Node
from lab.runner import PACKAGED_ZEBRA_OPTIONS
from lab.wait import wait_until

BACKEND = "emu"
LEAF_AS = 65001
MAX_UNITS = 8
# The kernel's weights have 8 bits, and stock FRR rounds them down.
KERNEL_TOLERANCE = 0.003


def assert_ratio(found: Sequence[float], wanted: Sequence[int], tolerance: float) -> None:
    errors = (abs(a / sum(found) - b / sum(wanted)) for a, b in zip(found, wanted))
    assert len(found) == len(wanted) and max(errors) <= tolerance, f"{found} is not {wanted}"


class Leaf:
    def __init__(self, node: Node, scale: Scale, cleanup: ExitStack) -> None:
        self.node = node
        self.scale = scale
        self.cleanup = cleanup
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def start(self) -> None:
        raise NotImplementedError

    def _run(self, program: Path, *options: str) -> None:
        process = self.node.start(str(program), *options, log=f"{program.name}.log")
        self.cleanup.callback(process.wait)
        self.cleanup.callback(process.kill)
        self.processes[program.name] = process

    def cpu_s(self) -> float:
        """The processor time that all its daemons' threads have used."""
        for name, process in self.processes.items():
            if process.poll() is not None:
                log = (self.node.logs / f"{name}.log").read_text(errors="replace")
                raise CannotMeasure(f"{name} exited with {process.returncode}:\n{log[-2000:]}")
        return sum(map(cpu_s, self.processes.values()))

    def memory_bytes(self, *daemons: str) -> int:
        return sum(resident_bytes(self.processes[name]) for name in daemons)

    def last_write_s(self) -> float:
        """When it last wrote to anything but the kernel, by time.monotonic()."""
        return 0

    def check_weights(self, wanted: Sequence[int]) -> None:
        """Asserts that every prefix has these weights, which are in the order of the spines."""
        lines = self.node.run("ip", "-oneline", "route", "show", "root", "0/1").splitlines()
        kinds = Counter(line.split(" ", 1)[1] for line in lines)
        assert len(lines) == self.scale.prefixes, f"the kernel has {len(lines)} routes"
        objects = {each["id"]: each for each in json.loads(self.node.run("ip", "-j", "nexthop"))}
        for kind in kinds:
            if group := re.search(r"nhid (\d+)", kind):
                weights = {
                    objects[member["id"]]["gateway"]: member.get("weight", 1)
                    for member in objects[int(group[1])].get("group", [])
                }
            else:
                weights = {via: int(n) for via, n in re.findall(r"via (\S+) .*?weight (\d+)", kind)}
            found = [weights.get(spine_address(spine), 0) for spine in range(self.scale.spines)]
            assert all(found), f"a route has {weights}"
            assert_ratio(found, wanted, KERNEL_TOLERANCE)


class StockLeaf(Leaf):
    PREFIX_VARIABLE = "WEFT_STOCK_PREFIX"
    MODULE: tuple[str, ...] = ()
    BGP_LINES: tuple[str, ...] = ()

    @property
    def prefix(self) -> Path:
        return from_dev(self.PREFIX_VARIABLE)

    def _config(self) -> str:
        lines = [
            "frr defaults datacenter",
            "route-map nothing deny 1",
            "exit",
            f"router bgp {LEAF_AS}",
            "bgp router-id 10.0.0.1",
            *self.BGP_LINES,
            "neighbor spines peer-group",
            f"neighbor spines remote-as {SPINE_AS}",
            "neighbor spines passive",
            "neighbor spines route-map nothing out",
        ]
        lines += [
            f"neighbor {spine_address(n)} peer-group spines" for n in range(self.scale.spines)
        ]
        return "\n".join(lines) + "\n"

    def start(self) -> None:
        node = self.node
        config = node.path(f"/etc/frr/{node.name}")
        (config / "vtysh.conf").write_text("service integrated-vtysh-config\n")
        (config / "frr.conf").write_text(self._config())
        for daemon, module in {"mgmtd": (), "zebra": self.MODULE, "bgpd": self.MODULE}.items():
            self._run(
                self.prefix / "lib/frr" / daemon,
                *node.frr_options,
                "--log=stdout",
                "--vty_port=0",
                *module,
                *PACKAGED_ZEBRA_OPTIONS * (daemon == "zebra"),
            )
            wait_until(daemon, node.path(f"/run/frr/{node.name}/{daemon}.vty").exists)
        node.run(str(self.prefix / "bin/vtysh"), *node.frr_options, "--boot")


class WeftLeaf(StockLeaf):
    PREFIX_VARIABLE = "WEFT_PREFIX"
    MODULE = ("-M", "weft")
    BGP_LINES = ("bgp fabric mode capacity",)

    def start(self) -> None:
        self._run(self.prefix / "bin/weft-shim", "--backend", BACKEND, *self.node.frr_options)
        super().start()
        wait_until("weft-shim", lambda: self.node.show("fabric summary")["shim"]["connected"])

    def last_write_s(self) -> float:
        return float(self.node.show("fabric summary")["zebra"]["lastAckMonotonicUs"] / 1e6)

    def route_writes(self) -> int:
        summary = self.node.show("fabric summary")
        return sum(summary[layer]["routeWrites"] for layer in ("bgpd", "zebra", "shim"))

    def check_weights(self, wanted: Sequence[int]) -> None:
        super().check_weights(wanted)
        sets = self.node.show("fabric groups")["pathSets"]
        assert sum(each["routes"] for each in sets) == self.scale.prefixes
        assert self.node.show("fabric summary")["shim"]["routes"] >= self.scale.prefixes
        for group in (each["groups"][0] for each in sets):
            buckets = {member["gateway"]: member["buckets"] for member in group["members"]}
            found = [buckets[spine_address(spine)] for spine in range(self.scale.spines)]
            assert_ratio(found, wanted, 1 / group["buckets"])


class BirdLeaf(Leaf):
    def start(self) -> None:
        weights = " ".join(
            f"if ({WEIGHT_COMMUNITY_AS}, {n}) ~ bgp_community then weight = {n};"
            for n in range(1, MAX_UNITS + 1)
        )
        lines = [
            "router id 10.0.0.1;",
            "protocol device {}",
            f"protocol kernel {{ merge paths yes limit {self.scale.spines};",
            f"  ipv4 {{ export filter {{ {weights} accept; }}; }}; }}",
        ]
        lines += [
            f"protocol bgp {{ local {leaf_address(n)} as {LEAF_AS}; passive;"
            f" neighbor {spine_address(n)} as {SPINE_AS};"
            " ipv4 { import all; export none; }; }"
            for n in range(self.scale.spines)
        ]
        config = self.node.logs / "bird.conf"
        config.write_text("\n".join(lines) + "\n")
        self._run(Path("/usr/sbin/bird"), "-f", "-c", str(config), "-s", "/run/frr/bird.ctl")
