# SPDX-License-Identifier: GPL-2.0-or-later
"""Links, in the brief form and the extended one."""

import re
from ipaddress import IPv4Interface, IPv6Interface

from lab.topology.document import Item
from lab.topology.model import MANAGEMENT_PORT, Command, End, Link, Topology
from lab.topology.rates import parse_rate

# containerlab's default.
MTU = 9500
VETH_KEYS = ("type", "endpoints", "mtu", "ipv4", "ipv6", "vars", "labels")
DUMMY_KEYS = ("type", "endpoint", "mtu", "labels")
END_KEYS = ("node", "interface", "mac", "ipv4", "ipv6")
# In the brief form these stand where a node's name would.
OUTSIDE = ("host", "mgmt-net", "macvlan")
ADDRESS_TYPES = {"ipv4": IPv4Interface, "ipv6": IPv6Interface}
PORT_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,14}")
KERNELS_NAMES = ("lo", "all", "default")


def parse_mtu(text: str) -> int:
    if not re.fullmatch(r"[0-9]+", text) or not 1280 <= int(text) <= 65535:
        raise ValueError(f"{text} is not from 1280 to 65535")
    return int(text)


def end_of(item: Item) -> End:
    if item.is_mapping:
        return End(item["node"].text(), item["interface"].text())
    node, _, port = item.text().partition(":")
    return End(node.strip(), port.strip())


class LinkReader:
    def __init__(self, topology: Topology) -> None:
        self.topology = topology
        self.taken: dict[End, Item] = {}

    def claim(self, item: Item) -> End:
        end = end_of(item)
        if not end.node:
            item.refuse("an endpoint is NODE:PORT, with no space after the colon")
        if end.node not in self.topology.nodes:
            item.refuse(f"there is no node {end.node}")
        if end.port in KERNELS_NAMES:
            item.refuse(f"{end}: the kernel keeps the name {end.port} for itself")
        if not PORT_NAME.fullmatch(end.port):
            item.refuse(f"{end}: an endpoint is NODE:PORT, and a port's name has up to 15 "
                        "letters, digits and _.-")
        if end.port == MANAGEMENT_PORT and self.topology.nodes[end.node].has_management:
            item.refuse(f"{end} is the management port, unless the node has network-mode: none")
        if end in self.taken:
            item.refuse(f"{end} is already used on line {self.taken[end].place.line}")
        self.taken[end] = item
        return end

    def add_setting(self, end: End, item: Item, *words: str) -> None:
        self.topology.nodes[end.node].settings.append(Command(["ip", *words], item.place))

    def add_address(self, end: End, key: str, item: Item) -> None:
        if item.text():
            address = str(item.parse(ADDRESS_TYPES[key]))
            self.add_setting(end, item, "address", "add", address, "dev", end.port)

    def read_details(self, end: End, item: Item) -> None:
        if item.is_mapping:
            item.note_others(END_KEYS, self.topology)
            if mac := item["mac"]:
                self.add_setting(end, mac, "link", "set", "dev", end.port, "address", mac.text())
            for key in ADDRESS_TYPES:
                self.add_address(end, key, item[key])

    def read_dummy(self, link: Item, mtu: int) -> None:
        end = self.claim(link["endpoint"])
        self.add_setting(end, link, "link", "add", "name", end.port, "mtu", str(mtu), "up",
                         "type", "dummy")
        self.read_details(end, link["endpoint"])

    def read_veth(self, link: Item, mtu: int) -> None:
        items = link["endpoints"].entries()
        if len(items) != 2:
            link.refuse("a link needs two endpoints")
        if any(end_of(item).node in set(OUTSIDE) - set(self.topology.nodes) for item in items):
            self.topology.note(link.place, "this link is left out: it would lead out of the lab")
            return
        ends = self.claim(items[0]), self.claim(items[1])
        for end, item in zip(ends, items):
            self.read_details(end, item)
        for key in ADDRESS_TYPES:
            if len(link[key].entries()) > 2:
                link[key].refuse(f"{key} has more addresses than the link has ends")
            for end, item in zip(ends, link[key].entries()):
                self.add_address(end, key, item)
        link["vars"].note_others(("rate",), self.topology)
        rate = link["vars"]["rate"]
        self.topology.links.append(Link(ends, mtu, rate.parse(parse_rate) if rate else 0))

    def read(self, link: Item) -> None:
        kind = link["type"].text() or "veth"
        if kind not in ("veth", "veth-stitch", "dummy"):
            self.topology.note(link.place, f"this {kind} link is left out: the lab has only veth "
                               "and dummy links, which stay inside it")
            return
        link.note_others(DUMMY_KEYS if kind == "dummy" else VETH_KEYS, self.topology)
        mtu = link["mtu"].parse(parse_mtu) if link["mtu"] else MTU
        (self.read_dummy if kind == "dummy" else self.read_veth)(link, mtu)
