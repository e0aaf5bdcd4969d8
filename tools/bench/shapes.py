# SPDX-License-Identifier: GPL-2.0-or-later
"""Eight NICs send to their twins at line rate in static mode, from servers on a bridge or over
parallel links.

There are two leaves, with four NICs each. The figure is mean goodput, as a part of that with routed
ports and single links.
"""
import argparse
import random
from dataclasses import replace
from ipaddress import ip_interface
from statistics import fmean

from bench.common.bursts import Flow
from bench.common.options import add_backends, positive
from bench.common.rails import NICS, greet_gateway, nic, shape, static_lines, wait_until_pinned
from bench.common.report import Report, at_least
from bench.pins import goodput
from lab.clos import LEAF_ASN, SPINE_ASN
from lab.config import frr_conf
from lab.fabric import Fabric, Host, Port
from lab.flows import ROCE_SOURCE_PORTS
from lab.network import Network
from lab.runner import running

LEAVES = (1, 2)
BRIDGE = "br0"
GBITS = 400


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_backends(parser)
    parser.add_argument("--draws", type=positive, default=10, help="of source ports")


def add_bridged_hosts(fabric: Fabric, n: int) -> None:
    leaf, gateway = fabric.switches[f"leaf{n}"], ip_interface(f"10.{n}.0.1/24")
    hosts = [nic(n, position) for position in range(1, NICS + 1)]
    leaf.config = frr_conf(fabric, leaf.name) + f"interface {BRIDGE}\n ip address {gateway}\nexit\n"
    for index, host in enumerate(hosts, 2):
        member = Port(leaf.name, f"to-{host}", GBITS, (gateway,))
        address = ip_interface(f"10.{n}.0.{index}/24")
        fabric.cables.append((member, Port(host, "eth0", GBITS, (address,))))
        fabric.hosts[host] = Host(host, member, reachable=False)


def describe(backend: str, links: int, bridged: bool) -> Fabric:
    fabric = Fabric()
    spines = [f"spine{n}" for n in range(1, NICS // links + 1)]
    for spine in spines:
        fabric.add_switch(spine, SPINE_ASN).bgp_lines += [
            "bgp fabric mode static", "neighbor fabric fabric-trust"]
    for n in LEAVES:
        leaf = fabric.add_switch(f"leaf{n}", LEAF_ASN + n)
        for spine in spines:
            fabric.connect(leaf.name, spine, links=links)
        leaf.bgp_lines += static_lines([port.name for port in fabric.ports(leaf.name)])
        if bridged:
            add_bridged_hosts(fabric, n)
        else:
            for position in range(1, NICS + 1):
                fabric.add_host(nic(n, position), leaf.name)
    fabric.switches = {name: replace(each, backend=backend)
                       for name, each in fabric.switches.items()}
    return fabric


def make_bridge(network: Network, leaf: str) -> None:
    members = [port.name for port in network.fabric.downlinks(leaf)]
    network[leaf].ip(f"link add name {BRIDGE} up type bridge",
                     *(f"link set dev {member} master {BRIDGE}" for member in members))


def goodputs(backend: str, draws: int, *, links: int = 1, bridged: bool = False) -> list[float]:
    fabric = describe(backend, links, bridged)
    with running(fabric) as network:
        for n in LEAVES if bridged else ():
            make_bridge(network, f"leaf{n}")
        for name in network.nodes:
            shape(network, name)
        for host in fabric.hosts:
            greet_gateway(network, host)
        wait_until_pinned(network)
        twins = [(nic(near, position), nic(far, position))
                 for near, far in (LEAVES, LEAVES[::-1]) for position in range(1, NICS + 1)]
        return [goodput(network, [Flow(*pair, random.choice(ROCE_SOURCE_PORTS)) for pair in twins])
                for _ in range(draws)]


def measure(report: Report, arguments: argparse.Namespace) -> None:
    draws = arguments.draws
    for backend in arguments.backends:
        report.section(f"{backend}: {len(LEAVES) * NICS} line-rate flows, {draws} draws", "Routed",
                       backend=backend)
        plain = goodputs(backend, draws)
        for name, shaped in (("on one bridge", goodputs(backend, draws, bridged=True)),
                             ("two links to each spine", goodputs(backend, draws, links=2))):
            report.figure(f"{name}: goodput, mean", fmean(shaped), fmean(plain))
            report.figure(f"{name}: goodput, worst", min(shaped), min(plain))
            report.figure(f"{name}: against routed", fmean(shaped) / fmean(plain),
                          target=at_least(0.98), row="goodput / that with routed, single links")
