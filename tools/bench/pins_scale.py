# SPDX-License-Identifier: GPL-2.0-or-later
"""One leaf in static mode with 64 uplinks and 8,192 remote hosts: its entries, and its writes.

Scripted spines announce the IPv4 hosts of 128 leaves. The shim may hold two routes for each host,
beside the leaf's own, a path set for each leaf, and in each set a group for each pin and one for
the fallback. A packet to each host checks the pins before and after an uplink fails. The failure
may write no more routes than it does with no remote hosts.
"""
import re
import socket
import struct
import time
from collections import Counter
from contextlib import ExitStack
from ipaddress import IPv4Address

from bench.common import bgp
from bench.common.rails import greet_gateway, static_lines
from bench.common.report import CannotMeasure, Report, at_least, at_most
from lab import probe
from lab.fabric import Fabric
from lab.flows import Flow
from lab.network import Network
from lab.node import Node
from lab.runner import running
from lab.wait import eventually, wait_until

UPLINKS = 64
ORIGINS = 128
HOSTS_PER_ORIGIN = 64
HOSTS = ORIGINS * HOSTS_PER_ORIGIN
SPINE_ASN, FIRST_ORIGIN_ASN = 65100, 4_200_001_000
# The tenant's, 65000:1.
ROUTE_TARGET = struct.pack("!BBHI", 0, 2, 65000, 1)
# Connected subnets, the leaf's own addresses and its local hosts.
OTHER_ROUTES = 4 * UPLINKS + 64
TIMEOUT_S = 600
QUIET_S = 3


def describe(backend: str) -> Fabric:
    fabric = Fabric()
    leaf = fabric.add_switch("leaf1", 65001)
    leaf.backend = backend
    fabric.add_host("host1", "leaf1")
    fabric.add_host("host2", "leaf1")
    fabric.add_outsider("spines")
    fabric.connect("leaf1", "spines", links=UPLINKS, numbered=True)
    leaf.bgp_lines += static_lines([f"to-spines-{n}" for n in range(1, UPLINKS + 1)])
    leaf.bgp_lines += [
        "neighbor spines peer-group", "neighbor spines remote-as external",
        "neighbor spines passive",
        *(f"neighbor {port.address(4).ip} peer-group spines" for port in fabric.ports("spines")),
        "address-family ipv4 unicast", "neighbor spines activate",
        # A prefix list that does not exist denies everything.
        "neighbor spines prefix-list nothing out", "exit-address-family",
    ]
    return fabric


def hosts_of(origin: int) -> list[IPv4Address]:
    return [IPv4Address(f"10.128.{origin}.{n}") for n in range(1, HOSTS_PER_ORIGIN + 1)]


def announce(network: Network, cleanup: ExitStack) -> None:
    """Opens a session on each uplink, and sends it every host. What the leaf sends is not read."""
    sessions = {}
    for port in network.fabric.ports("spines"):
        address = str(port.address(4).ip)
        session = sessions[address] = cleanup.enter_context(
            network["spines"].socket(socket.AF_INET, socket.SOCK_STREAM))
        session.settimeout(TIMEOUT_S)
        session.bind((address, 0))
        session.connect((str(network.fabric.far_end(port).address(4).ip), bgp.BGP_PORT))
        session.sendall(bgp.opening(SPINE_ASN, address))

    tag = bgp.item(bgp.OPTIONAL, bgp.EXTENDED_COMMUNITIES, value=ROUTE_TARGET)
    for origin in range(ORIGINS):
        nlri = b"".join(bytes([32]) + host.packed for host in hosts_of(origin))
        for address, session in sessions.items():
            session.sendall(bgp.update(SPINE_ASN, FIRST_ORIGIN_ASN + origin, address, tag, nlri))


def route_writes(leaf: Node) -> dict[str, int]:
    """Zebra's own count of bgpd's messages covers the tenants' tables, and owes nothing to Weft."""
    summary = leaf.show("fabric summary")
    counts = re.findall(r"^IPv[46] +(\d+) +(\d+) +(\d+)",
                        leaf.vtysh("show zebra client").partition("Client: bgp")[2], re.MULTILINE)
    return {"bgpd": sum(int(count) for row in counts[:2] for count in row),
            "zebra": summary["zebra"]["routeWrites"], "the shim": summary["shim"]["routeWrites"]}


def wait_until_quiet(leaf: Node, paths: int) -> None:
    def state() -> object:
        summary = leaf.show("fabric summary")
        return summary["bgpd"], summary["zebra"], summary["shim"].get("groupWrites")

    def check() -> None:
        before = state()
        time.sleep(QUIET_S)
        peers = leaf.show("bgp ipv4 unicast summary")["peers"].values()
        assert sum(peer["pfxRcd"] for peer in peers) == paths and state() == before

    eventually(check, TIMEOUT_S)


def exits(network: Network, host: str) -> Counter[str | None]:
    """Sends one packet to each remote host, and counts them by the leaf's uplink."""
    source = network.fabric.addresses(host, 4)[0]
    flows = [Flow(source, str(target), 50000, 2)
             for origin in range(ORIGINS) for target in hosts_of(origin)]
    return Counter(probe.send(network, host, flows).ports("leaf1"))


def measure_entries(report: Report, network: Network) -> None:
    summary = network["leaf1"].show("fabric summary")
    groups = sum(len(each["groups"]) for each in network["leaf1"].show("fabric groups")["pathSets"])
    report.section(f"{UPLINKS} uplinks, {HOSTS} remote hosts on {ORIGINS} leaves", "Per-pin",
                   backend=network.fabric.switches["leaf1"].backend)
    report.figure("routes in the shim", summary["shim"]["routes"], HOSTS * UPLINKS,
                  at_most(2 * HOSTS + OTHER_ROUTES), "d")
    report.figure("path sets", summary["pathSets"], None, at_most(ORIGINS), "d")
    report.figure("groups", groups, None, at_most(ORIGINS * (UPLINKS + 1)), "d")
    report.figure("rules", summary["shim"]["rules"], spec="d")
    report.figure("hosts reached by the pinned uplink", exits(network, "host1")["to-spines-1"],
                  None, at_least(HOSTS), "d", row="hosts reached")


def fail_uplink(network: Network, paths_left: int) -> dict[str, int]:
    """Returns the routes written. With no paths, they are only the port's own subnets."""
    leaf = network["leaf1"]
    before = route_writes(leaf)
    network.set_link("spines", "to-leaf1-1", up=False)
    wait_until_quiet(leaf, paths_left)
    return {layer: count - before[layer] for layer, count in route_writes(leaf).items()}


def measure_failure(report: Report, network: Network, without_hosts: dict[str, int]) -> None:
    if route_writes(network["leaf1"])["bgpd"] < HOSTS:
        raise CannotMeasure("zebra's count of bgpd's routes cannot be read")
    report.section("One of those uplinks fails", "No hosts",
                   backend=network.fabric.switches["leaf1"].backend)
    for layer, count in fail_uplink(network, HOSTS * (UPLINKS - 1)).items():
        report.figure(f"routes written by {layer}", count, without_hosts[layer],
                      at_most(without_hosts[layer]), "d", row="routes written for a failure")
    spread = exits(network, "host1")
    report.figure("hosts reached by its source", HOSTS - spread.pop(None, 0), None,
                  at_least(HOSTS), "d", row="hosts reached")
    report.figure("uplinks that it uses", len(spread), None, at_least(UPLINKS - 1), "d",
                  row="uplinks in the fallback")
    report.figure("hosts reached by another source's pin", exits(network, "host2")["to-spines-2"],
                  None, at_least(HOSTS), "d", row="hosts reached")


def measure(report: Report, backend: str) -> None:
    with running(describe(backend)) as network, ExitStack() as cleanup:
        leaf = network["leaf1"]
        for host in ("host1", "host2"):
            greet_gateway(network, host)
        wait_until("the hosts", lambda: len(leaf.show("fabric tenants")["hosts"]) == 2)
        wait_until_quiet(leaf, 0)
        without_hosts = fail_uplink(network, 0)
        network.set_link("spines", "to-leaf1-1", up=True)
        wait_until_quiet(leaf, 0)
        announce(network, cleanup)
        wait_until_quiet(leaf, HOSTS * UPLINKS)
        measure_entries(report, network)
        measure_failure(report, network, without_hosts)
