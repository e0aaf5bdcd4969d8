# SPDX-License-Identifier: GPL-2.0-or-later
"""Leaves with a NIC for each spine, in static mode or with plain FRR. The NICs are shaped."""
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from lab.clos import LEAF_ASN, SPINE_ASN
from lab.fabric import Fabric
from lab.load import NIC_QUEUE_BYTES, QUEUE_BYTES, shape_ports
from lab.network import Network
from lab.runner import running
from lab.shaped import ECMP
from lab.wait import wait_until

NICS = 4
LINK_MBITS = 10
LINK_BYTES_PER_S = LINK_MBITS * 125_000
DISCARD_PORT = 9


def nic(leaf: int, position: int) -> str:
    return f"l{leaf}n{position}"


def static_lines(uplinks: list[str]) -> list[str]:
    return ["bgp fabric mode static",
            f"bgp fabric uplinks {' '.join(uplinks)}",
            "bgp fabric tenant job route-target 65000:1",
            "bgp fabric tenant job source 10.0.0.0/8"]


def describe(leaves: int, backend: str) -> Fabric:
    fabric, weft = Fabric(), backend != ECMP
    spines = [f"spine{n}" for n in range(1, NICS + 1)]
    for spine in spines:
        switch = fabric.add_switch(spine, SPINE_ASN, weft=weft)
        if weft:
            switch.bgp_lines += ["bgp fabric mode static", "neighbor fabric fabric-trust"]
    for n in range(1, leaves + 1):
        leaf = fabric.add_switch(f"leaf{n}", LEAF_ASN + n, weft=weft)
        if weft:
            leaf.bgp_lines += static_lines([f"to-{spine}" for spine in spines])
        for position, spine in enumerate(spines, 1):
            fabric.connect(leaf.name, spine)
            fabric.add_host(nic(n, position), leaf.name)
    for switch in fabric.switches.values():
        if weft:
            switch.backend = backend
        # By default bgpd waits over a second before it sends a new session its routes.
        switch.bgp_lines.append("coalesce-time 100")
    return fabric


def shape(network: Network, name: str) -> None:
    limit = NIC_QUEUE_BYTES if name in network.fabric.hosts else QUEUE_BYTES
    speeds = {port.name: LINK_MBITS for port in network.fabric.ports(name)}
    shape_ports(network[name], speeds, limit)


def greet_gateway(network: Network, host: str) -> None:
    """The ARP request that this causes makes the host known to its leaf."""
    gateway = network.fabric.far_end(network.fabric.ports(host)[0]).address(4).ip
    with network[host].socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        sender.sendto(b"", (str(gateway), DISCARD_PORT))


def wait_until_pinned(network: Network) -> None:
    def is_pinned(leaf: str) -> bool:
        remote = network[leaf].show("fabric tenants")["tenants"][0]["remoteRoutes"]
        states = [pin["state"] for pin in network[leaf].show("fabric pins")["pins"]]
        return bool(remote == len(network.fabric.hosts) - NICS and states == ["pinned"] * NICS)

    leaves = [name for name in network.fabric.switches if network.fabric.downlinks(name)]
    wait_until("the pins", lambda: all(map(is_pinned, leaves)))


@contextmanager
def rail_fabric(leaves: int, backend: str) -> Iterator[Network]:
    fabric = describe(leaves, backend)
    with running(fabric) as network:
        for host in fabric.hosts:
            shape(network, host)
            greet_gateway(network, host)
        if backend != ECMP:
            wait_until_pinned(network)
        yield network
