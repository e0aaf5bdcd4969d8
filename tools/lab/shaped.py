# SPDX-License-Identifier: GPL-2.0-or-later
"""A leaf-spine fabric whose links are slow enough to fill, so that flows can really collide."""

import itertools
import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from ipaddress import IPv4Address

from lab.clos import LEAF_ASN, SPINE_ASN
from lab.fabric import Fabric
from lab.load import QUEUE_BYTES, set_speeds, shape_ports
from lab.network import Network
from lab.node import Node
from lab.runner import Lab, running
from lab.wait import NotYet, eventually

# In place of a back end: FRR with no module and no shim, so that the kernel's hash decides.
ECMP = "ECMP"
BACKENDS = ("kernel", "emu")
SPINES = 4
NIC_QUEUE_BYTES = 2_000_000
FIRST_ROUTER_ID = IPv4Address("10.0.0.1")
FIRST_TABLE = 100

# Fabrics that run side by side take the processors in turn.
cpus_in_turn = itertools.cycle(sorted(os.sched_getaffinity(0)))


@dataclass(frozen=True)
class Links:
    mbits: int
    # For the cables between servers and leaves, if they are faster than the rest.
    server_mbits: int | None = None
    # At each port of a switch.
    queue_bytes: int = QUEUE_BYTES

    @property
    def bytes_per_s(self) -> int:
        return self.mbits * 125_000


@dataclass(frozen=True)
class Transfer:
    """What one server sends to another over IPv4, from one source port or from any."""

    source: str
    destination: str
    source_port: int | None = None


def server(leaf: int, n: int) -> str:
    """Leaves are counted from 1, and each one's servers from 0."""
    return f"leaf{leaf}-n{n}"


def describe(servers: Sequence[int], backend: str, *, router_id_step: int = 1) -> Fabric:
    """The Nth leaf has servers[N] servers, and one cable to each spine."""
    fabric = Fabric()
    leaves = [f"leaf{n}" for n in range(1, len(servers) + 1)]
    for n, (leaf, count) in enumerate(zip(leaves, servers), 1):
        fabric.add_switch(leaf, LEAF_ASN + n)
        for index in range(count):
            fabric.add_host(server(n, index), leaf)
    for n in range(1, SPINES + 1):
        fabric.add_switch(f"spine{n}", SPINE_ASN)
        for leaf in leaves:
            fabric.connect(leaf, f"spine{n}")
    for n, switch in enumerate(fabric.switches.values()):
        switch.router_id = str(FIRST_ROUTER_ID + n * router_id_step)
        if backend == ECMP:
            switch.weft = False
        else:
            switch.backend = backend
    return fabric


def steer_ports(node: Node, ports: Iterable[str], cpu: int) -> None:
    """Has one CPU receive all the packets of these ports.

    A veth hands a packet to whichever CPU sent it, and that alone would reorder a flow.
    """
    mask = f"{1 << cpu % 32:x}" + ",00000000" * (cpu // 32)
    # Only a fresh sysfs shows the ports of this namespace.
    with tempfile.TemporaryDirectory() as sysfs:
        node.run("mount", "-t", "sysfs", "sysfs", sysfs)
        for port in ports:
            for queue in node.path(f"{sysfs}/class/net/{port}/queues").glob("rx-*/rps_cpus"):
                queue.write_text(mask)
        node.run("umount", sysfs)


def steer_to_cpu(network: Network, name: str, cpu: int) -> None:
    steer_ports(network[name], (port.name for port in network.fabric.ports(name)), cpu)


def shape_node(network: Network, name: str, links: Links, cpu: int) -> None:
    node, fabric = network[name], network.fabric
    speeds = {port.name: links.server_mbits or links.mbits for port in fabric.ports(name)}
    if name in fabric.switches:
        speeds |= {port.name: links.mbits for port in fabric.fabric_ports(name)}
        set_speeds(node, speeds)
    else:
        # A cable carries single packets, where a veth would carry a batch of TCP's as one.
        node.ip(*(f"link set dev {port} gso_max_segs 1" for port in speeds))
    shape_ports(node, speeds, links.queue_bytes if name in fabric.switches else NIC_QUEUE_BYTES)
    steer_to_cpu(network, name, cpu)


def shape(network: Network, links: Links) -> None:
    """Gives every port its real rate and queue, and tells the switches their ports' speeds."""
    cpu = next(cpus_in_turn)
    for name in network.nodes:
        if network.fabric.ports(name):
            shape_node(network, name, links, cpu)


def set_mode(network: Network, mode: str) -> None:
    for name, switch in network.fabric.switches.items():
        if switch.weft:
            network[name].configure(f"router bgp {switch.asn}", f"bgp fabric mode {mode}")


def check_even(network: Network) -> None:
    """Raises NotYet until every leaf gives each spine an equal share, as it does when idle."""
    fabric = network.fabric
    one_server = {host.gateway.node: name for name, host in fabric.hosts.items() if host.gateway}
    for leaf, other in itertools.permutations(one_server, 2):
        prefix = fabric.subnet(one_server[other], 4)
        if fabric.switches[leaf].weft:
            paths = network[leaf].show(f"fabric route {prefix}").get("paths", [])
            shares = [path.get("programmedPercent", 0) for path in paths]
        else:
            route = network[leaf].show(f"ip route {prefix}").get(prefix, [{}])[0]
            shares = [100 / SPINES for path in route.get("nexthops", []) if path.get("fib")]
        if len(shares) != SPINES or max(shares) - min(shares) > 1:
            raise NotYet(f"{leaf} shares {prefix} out as {shares}")


@contextmanager
def shaped_fabric(fabric: Fabric, links: Links,
                  prepare: Callable[[Network], None] | None = None) -> Iterator[Lab]:
    """Runs a fabric with shaped links. Switches with Weft are in dynamic mode, untuned."""
    with running(fabric, prepare=prepare) as network:
        shape(network, links)
        set_mode(network, "dynamic")
        eventually(lambda: check_even(network))
        yield network


def link_local(network: Network, name: str, port: str) -> str:
    shown = network[name].run("ip", "-json", "-6", "address", "show", "dev", port, "scope", "link")
    return str(next(each["local"] for each in json.loads(shown)[0]["addr_info"] if each))


@contextmanager
def placed_apart(network: Network, transfers: Sequence[Transfer]) -> Iterator[None]:
    """Sends the transfers by the spines in turn, with policy routes on an ECMP fabric's leaves."""
    fabric = network.fabric
    with ExitStack() as cleanup:
        for n, transfer in enumerate(transfers):
            gateway = fabric.hosts[transfer.source].gateway
            assert gateway
            leaf, table = network[gateway.node], FIRST_TABLE + n % SPINES
            uplink = fabric.fabric_ports(gateway.node)[n % SPINES]
            far = fabric.far_end(uplink)
            rule = f"iif {gateway.name} to {fabric.subnet(transfer.destination, 4)} lookup {table}"
            if transfer.source_port:
                rule += f" sport {transfer.source_port}"
            leaf.ip(f"route replace 0.0.0.0/0 via inet6 {link_local(network, far.node, far.name)} "
                    f"dev {uplink.name} table {table}", f"rule add {rule}")
            cleanup.callback(leaf.ip, f"rule del {rule}")
        yield
