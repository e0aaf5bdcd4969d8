# SPDX-License-Identifier: GPL-2.0-or-later
"""What a fabric is made of: switches, hosts and the cables between them. Nothing here runs."""

from dataclasses import dataclass, field
from ipaddress import IPv4Interface, IPv6Interface, ip_interface

from lab.node import BACKEND

Address = IPv4Interface | IPv6Interface

FAMILIES = (4, 6)
# One address pair has only 16,384 RoCEv2 source ports, too few flows to measure a share closely.
ADDRESSES_PER_HOST = 4
GRACEFUL_OPTIONS = {"zebra": ["-K120", "--retain"], "weft-shim": ["--retain"]}


@dataclass(frozen=True)
class Port:
    """One end of a cable. A port with no addresses is unnumbered."""

    node: str
    name: str
    gbits: int
    addresses: tuple[Address, ...] = ()

    def address(self, family: int) -> Address:
        return next(address for address in self.addresses if address.version == family)


@dataclass
class Switch:
    name: str
    asn: int
    router_id: str
    # False runs FRR without the modules and the shim.
    weft: bool = True
    mode: str | None = "capacity"
    # The one link-local address of every port, in place of the kernel's own.
    link_local: str | None = None
    # Further lines inside "router bgp".
    bgp_lines: list[str] = field(default_factory=list)
    # A whole frr.conf, in place of the one that config.py would write.
    config: str | None = None
    # Set up for restarts that lose nothing.
    graceful: bool = False
    # Its weft-shim's --backend.
    backend: str = BACKEND
    shim_options: list[str] = field(default_factory=list)
    shim_environment: dict[str, str] = field(default_factory=dict)
    zebra_modules: tuple[str, ...] = ("weft",)

    def daemon_options(self, daemon: str) -> list[str]:
        modules = {"zebra": self.zebra_modules, "bgpd": ("weft",)}.get(daemon, ()) * self.weft
        options = [word for module in modules for word in ("-M", module)]
        options += self.shim_options * (daemon == "weft-shim")
        return options + (GRACEFUL_OPTIONS.get(daemon, []) if self.graceful else [])


@dataclass
class Host:
    """A server, or anything else that is not a switch."""

    name: str
    # The switch port that its default routes point at.
    gateway: Port | None = None
    # False for one on a spine: the other spines share its AS, and so have no route to the host.
    reachable: bool = True


class Fabric:
    def __init__(self) -> None:
        self.switches: dict[str, Switch] = {}
        self.hosts: dict[str, Host] = {}
        self.cables: list[tuple[Port, Port]] = []

    def add_switch(self, name: str, asn: int, *, weft: bool = True) -> Switch:
        self.switches[name] = Switch(name, asn, f"10.0.0.{len(self.switches) + 1}", weft)
        return self.switches[name]

    def add_host(self, name: str, leaf: str, *, gbits: int = 400) -> Host:
        """The Mth host of the Nth switch lives in 10.N.M.0/24 and 2001:db8:N:M::/64."""
        n, m = list(self.switches).index(leaf) + 1, len(self.downlinks(leaf)) + 1

        def numbered(*indexes: int) -> tuple[Address, ...]:
            patterns = (f"10.{n}.{m}.{{}}/24", f"2001:db8:{n}:{m}::{{}}/64")
            return tuple(ip_interface(text.format(i)) for text in patterns for i in indexes)

        gateway = Port(leaf, f"to-{name}", gbits, numbered(1))
        nic = Port(name, "eth0", gbits, numbered(*range(2, 2 + ADDRESSES_PER_HOST)))
        self.cables.append((gateway, nic))
        self.hosts[name] = Host(name, gateway)
        return self.hosts[name]

    def add_outsider(self, name: str) -> Host:
        """A bare namespace to connect() to, such as one for a scripted BGP speaker."""
        self.hosts[name] = Host(name)
        return self.hosts[name]

    def connect(
        self, a: str, b: str, *, gbits: int = 400, links: int = 1, numbered: bool = False
    ) -> None:
        """Ports are named to-PEER, or to-PEER-1 and up if there are several.

        The Nth numbered cable is 172.16.N.0/24 and 2001:db8:ffff:N::/64, with a at 1 and b at 2.
        """
        for link in range(1, links + 1):
            suffix = f"-{link}" if links > 1 else ""
            n = 1 + sum(bool(x.addresses) and not self._is_downlink(x) for x, _ in self.cables)

            def port(node: str, peer: str, end: int) -> Port:
                texts = (f"172.16.{n}.{end}/24", f"2001:db8:ffff:{n}::{end}/64") if numbered else ()
                return Port(node, f"to-{peer}{suffix}", gbits, tuple(map(ip_interface, texts)))

            self.cables.append((port(a, b, 1), port(b, a, 2)))

    def ports(self, node: str) -> list[Port]:
        return [port for cable in self.cables for port in cable if port.node == node]

    def port(self, node: str, name: str) -> Port:
        for port in self.ports(node):
            if port.name == name:
                return port
        raise KeyError(f"{node} has no port {name}")

    def far_end(self, port: Port) -> Port:
        return next(b if a == port else a for a, b in self.cables if port in (a, b))

    def downlinks(self, switch: str) -> list[Port]:
        return [port for port in self.ports(switch) if self._is_downlink(port)]

    def fabric_ports(self, switch: str) -> list[Port]:
        return [port for port in self.ports(switch) if self.far_end(port).node in self.switches]

    def addresses(self, host: str, family: int) -> list[str]:
        every = (address for port in self.ports(host) for address in port.addresses)
        return [str(address.ip) for address in every if address.version == family]

    def subnet(self, host: str, family: int) -> str:
        return str(self.ports(host)[0].address(family).network)

    def _is_downlink(self, port: Port) -> bool:
        return any(host.gateway == port for host in self.hosts.values())
