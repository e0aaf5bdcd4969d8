# SPDX-License-Identifier: GPL-2.0-or-later
"""A whole topology file."""

from ipaddress import IPv4Network, IPv6Network, ip_address, ip_interface
from pathlib import Path

from lab.fabric import FAMILIES, Address
from lab.topology.document import Item, load
from lab.topology.links import LinkReader, parse_mtu
from lab.topology.model import MAX_LINKS, MAX_NODES, Refused, Topology
from lab.topology.nodes import Settings, read_node
from lab.topology.rates import DEFAULT_MBITS, choose_rates

# containerlab's defaults.
SUBNETS = {4: "172.20.20.0/24", 6: "3fff:172:20:20::/64"}
MANAGEMENT_KEYS = ("network", "bridge", "mtu", "ipv4-subnet", "ipv6-subnet", "ipv4-gw", "ipv6-gw")


def read_management(section: Item, settings: dict[str, Settings], topology: Topology) -> None:
    """The gateway has the first address, and a node that names none has the next that is free."""
    section.note_others(MANAGEMENT_KEYS, topology)
    if section["mtu"]:
        topology.management_mtu = section["mtu"].parse(parse_mtu)
    nodes = [node for node in topology.nodes.values() if node.has_management]
    for family in FAMILIES:
        given = section[f"ipv{family}-subnet"]

        def parse_subnet(text: str) -> IPv4Network | IPv6Network:
            text = SUBNETS[family] if text in ("", "auto") else text
            return IPv4Network(text, False) if family == 4 else IPv6Network(text, False)

        subnet = given.parse(parse_subnet)
        taken = set()

        def take(text: str) -> Address:
            if ip_address(text) not in subnet or ip_address(text) in taken:
                raise ValueError(f"{text} is not a free address in {subnet}")
            taken.add(ip_address(text))
            return ip_interface(f"{text}/{subnet.prefixlen}")

        gateway = section[f"ipv{family}-gw"]
        first = str(next(iter(subnet.hosts())))
        topology.gateways[family] = gateway.parse(lambda text: take(text or first))
        for node in nodes:
            if fixed := settings[node.name].value(f"mgmt-ipv{family}"):
                node.management[family] = fixed.parse(take)
        free = (address for address in subnet.hosts() if address not in taken)
        for node in nodes:
            if family not in node.management:
                address = next(free, None) or given.refuse(f"{subnet} is too small for the nodes")
                node.management[family] = take(str(address))


def read_root(root: Item) -> Topology:
    topology = Topology(root["name"].text() or "lab")
    section = root["topology"]
    root.note_others(("name", "prefix", "mgmt", "topology"), topology)
    section.note_others(("nodes", "links", "defaults", "kinds", "groups"), topology)
    nodes, links = section["nodes"].fields(), section["links"].entries()
    if not 1 <= len(nodes) <= MAX_NODES:
        section["nodes"].refuse(f"a topology has 1 to {MAX_NODES} nodes, not {len(nodes)}")
    if len(links) > MAX_LINKS:
        section["links"].refuse(f"a topology has up to {MAX_LINKS} links, not {len(links)}")

    settings = {name: Settings(item, section, topology.name) for name, item in nodes.items()}
    if images := [image.place for each in settings.values() if (image := each.value("image"))]:
        topology.note(min(images), "images are ignored: nodes run this machine's FRR and programs")
    topology.nodes = {name: read_node(each, topology) for name, each in settings.items()}
    for n, node in enumerate(node for node in topology.nodes.values() if node.is_controller):
        if n or not node.has_management:
            nodes[node.name].refuse("a lab can have one controller, on the management network")
    reader = LinkReader(topology)
    for link in links:
        reader.read(link)
    read_management(root["mgmt"], settings, topology)
    return topology


def read_topology(path: Path, default_mbits: int = DEFAULT_MBITS) -> Topology:
    try:
        topology = read_root(load(path))
    except RecursionError:
        raise Refused(f"{path}: an anchor or a bound folder contains itself") from None
    choose_rates(topology, default_mbits)
    return topology
