# SPDX-License-Identifier: GPL-2.0-or-later
"""A fabric whose namespaces exist, whether the lab's runner made them or FRR's topotest harness."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any
from zlib import crc32

from lab.config import sessions
from lab.fabric import FAMILIES, Fabric, Host, Switch
from lab.node import Node
from lab.wait import NotYet

SWITCH_SYSCTLS = {
    "ipv4/ip_forward": 1,
    "ipv6/conf/all/forwarding": 1,
    # As FRR's manual advises.
    "ipv4/conf/all/ignore_routes_with_linkdown": 1,
    "ipv6/conf/all/ignore_routes_with_linkdown": 1,
    "ipv6/conf/all/keep_addr_on_down": 1,
    # Otherwise the kernel walks every route whenever a nexthop group changes.
    "ipv4/nexthop_compat_mode": 0,
    # Hash the 5-tuple. Any other policy reuses the sender's socket hash across a veth.
    "ipv4/fib_multipath_hash_policy": 3,
    "ipv4/fib_multipath_hash_fields": 0x37,
    "ipv6/fib_multipath_hash_policy": 3,
    "ipv6/fib_multipath_hash_fields": 0x37,
}


def set_switch_sysctls(node: Node) -> None:
    node.set_sysctls(SWITCH_SYSCTLS)
    # FRR advises this too, but a user namespace has no such setting.
    with suppress(FileNotFoundError):
        node.set_sysctls({"ipv6/route/skip_notify_on_dev_down": 1})


def check_sessions_whole(fabric: Fabric, switch: str, neighbors: Mapping[str, Any]) -> None:
    """By "show bgp neighbors json": each session is up, and has sent all its routes."""
    for peer, families in sessions(fabric, switch):
        state = neighbors.get(peer, {})
        ends = state.get("gracefulRestartInfo", {}).get("endOfRibRecv", ())
        if state.get("bgpState") != "Established" or len(ends) < len(families):
            raise NotYet(f"{switch}: the session with {peer} is {state.get('bgpState')}")


class Network:
    def __init__(self, fabric: Fabric, nodes: Mapping[str, Node]) -> None:
        self.fabric = fabric
        self.nodes = nodes

    def __getitem__(self, name: str) -> Node:
        return self.nodes[name]

    def prepare(self) -> None:
        """Sets up what FRR does not. Call it once the cables exist, before the daemons start."""
        for name, node in self.nodes.items():
            ports = [port.name for port in self.fabric.ports(name)]
            for port in ["all", *ports]:
                node.set_sysctls(
                    {f"ipv6/conf/{port}/accept_dad": 0, f"ipv4/conf/{port}/rp_filter": 0}
                )
            node.ip(*(f"link set dev {port} up" for port in ["lo", *ports]))
        for switch in self.fabric.switches.values():
            self._prepare_switch(switch)
        for host in self.fabric.hosts.values():
            self._prepare_host(host)

    def _prepare_switch(self, switch: Switch) -> None:
        node = self[switch.name]
        set_switch_sysctls(node)
        # Before Linux 6.11 all namespaces hash alike, and a second tier uses few of its links.
        with suppress(FileNotFoundError):
            node.set_sysctls({"ipv4/fib_multipath_hash_seed": crc32(switch.name.encode()) >> 1})
        if switch.link_local:
            for port in self.fabric.ports(switch.name):
                node.ip(
                    f"link set dev {port.name} down",
                    f"link set dev {port.name} addrgenmode none",
                    f"link set dev {port.name} up",
                )

    def _prepare_host(self, host: Host) -> None:
        node = self[host.name]
        node.set_sysctls({"ipv4/ip_forward": 0, "ipv6/conf/all/forwarding": 0})
        for port in self.fabric.ports(host.name):
            node.ip(*(f"address add {address} dev {port.name}" for address in port.addresses))
        if host.gateway:
            node.ip(*(f"route add default via {near.ip}" for near in host.gateway.addresses))

    def set_link(self, node: str, port: str, *, up: bool) -> None:
        """The far end sees its carrier follow."""
        self[node].ip(f"link set dev {self.fabric.port(node, port).name} {'up' if up else 'down'}")

    @contextmanager
    def link_down(self, node: str, port: str) -> Iterator[None]:
        self.set_link(node, port, up=False)
        try:
            yield
        finally:
            self.set_link(node, port, up=True)

    def forgive_flaps(self, *switches: str) -> None:
        """So that a link can be failed again and again, and still be used in between."""
        for name in switches or self.fabric.switches:
            if self.fabric.switches[name].weft:
                self[name].attempt(*self[name].vtysh_argv("clear fabric dampening"))

    def check_converged(self) -> None:
        """Raises NotYet unless every session between switches is up and every host has routes."""
        for name in self.fabric.switches:
            summary = self[name].show("bgp summary")
            for peer, families in sessions(self.fabric, name):
                for family in families:
                    state = summary.get(f"ipv{family}Unicast", {}).get("peers", {}).get(peer, {})
                    if state.get("state") != "Established":
                        raise NotYet(f"{name}: the session with {peer} is {state.get('state')}")
        for name in self.fabric.switches:
            self._check_routes(name)

    def _check_routes(self, switch: str) -> None:
        if not self.fabric.fabric_ports(switch):
            return
        for family in FAMILIES:
            table = self[switch].run("ip", f"-{family}", "route").split()
            for host in self.fabric.hosts.values():
                wanted = host.gateway and host.reachable
                if wanted and self.fabric.subnet(host.name, family) not in table:
                    raise NotYet(f"{switch}: no IPv{family} route to {host.name}")
