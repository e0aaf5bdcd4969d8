# SPDX-License-Identifier: GPL-2.0-or-later
"""One leaf of a large cluster, with default options: two servers, two colours, scripted spines.

The first half of its uplinks are gray, and the rest black, which is exclusive. host2's packets are
black. host1's have no class, and in static mode are pinned to the first gray uplink.
"""
import random
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.common.report import CannotMeasure
from bench.common.usage import cpu_s, resident_bytes
from bench.scale.spines import SPINE_AS, WHOLE_UNITS, Scale, Spines, spine_address, spine_port
from lab import probe
from lab.fabric import Fabric
from lab.flows import ROCE_SOURCE_PORTS, Flow
from lab.runner import Lab, running
from lab.wait import eventually

GRAY, BLACK = 200, 100
HOSTS = {"host1": GRAY, "host2": BLACK}
FLOWS_PER_HOST = 500
QUIET_S = 1.5
LONGEST_S = 300


def uplink(spine: int) -> str:
    return f"to-spines-{spine + 1}"


def colors(scale: Scale) -> list[int]:
    return [GRAY if spine < scale.spines // 2 else BLACK for spine in range(scale.spines)]


def describe(scale: Scale, mode: str, backend: str) -> Fabric:
    fabric = Fabric()
    leaf = fabric.add_switch("leaf1", 65001)
    leaf.backend = backend
    for host in HOSTS:
        fabric.add_host(host, leaf.name)
    fabric.add_outsider("spines")
    fabric.connect(leaf.name, "spines", links=scale.spines, numbered=True)
    leaf.bgp_lines += [
        f"bgp fabric mode {mode}", f"bgp fabric color {BLACK} exclusive",
        f"bgp fabric class 10 source {fabric.subnet('host2', scale.family)} color {BLACK}",
        "neighbor spines peer-group", f"neighbor spines remote-as {SPINE_AS}",
        "neighbor spines passive"]
    if mode == "static":
        gray = map(uplink, range(scale.spines // 2))
        leaf.bgp_lines.append(f"bgp fabric uplinks {' '.join(gray)}")
    for spine, color in enumerate(colors(scale)):
        leaf.bgp_lines += [f"neighbor {spine_address(spine)} peer-group spines",
                           f"neighbor {spine_address(spine)} fabric-color {color}"]
    leaf.bgp_lines += [f"address-family ipv{scale.family} unicast", "neighbor spines activate",
                       "exit-address-family"]
    return fabric


class Cluster:
    def __init__(self, network: Lab, spines: Spines) -> None:
        self.network = network
        self.leaf = network["leaf1"]
        self.daemons = network.daemons["leaf1"].processes
        self.spines = spines
        self.scale = spines.scale
        self.flows = {host: [self._flow(host) for _ in range(FLOWS_PER_HOST)] for host in HOSTS}

    def _flow(self, host: str) -> Flow:
        return Flow(self.network.fabric.addresses(host, self.scale.family)[0],
                    self.scale.address_in(random.randrange(self.scale.prefixes)),
                    random.choice(ROCE_SOURCE_PORTS), 2)

    def cpu_s(self) -> dict[str, float]:
        for name, process in self.daemons.items():
            if process.poll() is not None:
                raise CannotMeasure(f"{name} exited with {process.returncode}")
        return {name: cpu_s(process) for name, process in self.daemons.items()}

    def memory_bytes(self) -> dict[str, int]:
        return {name: resident_bytes(process) for name, process in self.daemons.items()}

    def exits(self) -> list[tuple[int, str | None]]:
        """Sends a packet of each flow. Returns the colour that it is meant for, and its uplink."""
        return [(HOSTS[host], port) for host, flows in self.flows.items()
                for port in probe.send(self.network, host, flows).ports("leaf1")]

    def wait_until_quiet(self) -> None:
        """Until bgpd has the paths of every spine that is left, and nothing is being written."""
        paths = self.scale.prefixes * (self.scale.spines - len(self.spines.silenced))

        def writes() -> object:
            summary = self.leaf.show("fabric summary")
            assert summary["shim"].get("routes", 0) >= self.scale.prefixes
            return [summary[layer].get(kind) for layer in ("bgpd", "zebra", "shim")
                    for kind in ("routeWrites", "groupWrites")]

        def check() -> None:
            before = writes()
            time.sleep(QUIET_S)
            peers = self.leaf.show(f"bgp ipv{self.scale.family} unicast summary")["peers"]
            assert sum(peer["pfxRcd"] for peer in peers.values()) == paths and writes() == before

        eventually(check, LONGEST_S)

    def announce(self) -> None:
        self.spines.send_together([self.spines.table(spine, WHOLE_UNITS)
                                   for spine in range(self.scale.spines)])

    def cut_uplink(self, spine: int) -> None:
        self.spines.silence(spine)
        self.network.set_link("spines", spine_port(spine), up=False)

    def end_session(self, spine: int) -> None:
        self.spines.silence(spine)
        self.spines.sessions[spine].shutdown(socket.SHUT_RDWR)


def wait_for_ended_namespaces() -> None:
    """Linux frees them later, one batch at a time, and holds its lock on routing for seconds while
    it goes through a large table. Once a new one has gone with its veth, so have those."""
    subprocess.run(["unshare", "--net", "sh", "-ec",
                    "unshare --net ip link add name inner type veth peer name outer netns $$; "
                    "while grep -q outer: /proc/net/dev; do sleep 0.1; done"],
                   check=True, timeout=LONGEST_S)


@contextmanager
def clustered(scale: Scale, mode: str, backend: str, logs: Path | None = None) -> Iterator[Cluster]:
    wait_for_ended_namespaces()
    with running(describe(scale, mode, backend), logs) as network:
        # Or the socket behind a cut uplink keeps the namespace until well into the next case.
        network["leaf1"].set_sysctls({"ipv4/tcp_orphan_retries": 1})
        spines = Spines(network["spines"], scale, weft=True, mode=mode, colors=colors(scale))
        try:
            yield Cluster(network, spines)
        finally:
            spines.close()
