# SPDX-License-Identifier: GPL-2.0-or-later
"""A far leaf loses its link to a spine under 5,000 packets a second, in capacity mode. Each case
fails four times in IPv4 and four in IPv6. The lab's switches share one kernel's lock on routing.

leaf2 has half of its prefixes below host2's, and half above. A stream of 5,000 packets a second
crosses the spine whose link to leaf2 then loses its carrier. The loss is the packets that never
arrive, as time. The spines take turns, so that no link counts as flapping. The baseline is the same
daemons with no mode.

The lab's switches share one kernel, and so its lock on routing. While the spine or leaf2 goes
through its routes, leaf1 on `kernel` cannot rewrite a group, as it could on a machine of its own.
So in "large-apart" all carry the prefixes in BGP, and only leaf1 puts them in the kernel.
"""
import argparse
import itertools
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address
from statistics import median

from bench.common.failover import stream_loss_ms
from bench.common.options import add_backends, add_parts
from bench.common.report import CannotMeasure, Report, at_least, at_most
from lab import probe
from lab.clos import five_stage, leaf_spine
from lab.fabric import FAMILIES, Fabric
from lab.network import Network
from lab.node import Node
from lab.runner import running
from lab.wait import eventually

SPINES = 4
FLOWS = 200
TIMEOUT_S = 300
LINES_AT_ONCE = 5000
FIRST_IPV4 = ("3.0.0.0", "20.0.0.0")
FIRST_IPV6 = ("2001:db8::", "2001:db8:f000::")


@dataclass(frozen=True)
class Scenario:
    stages: int
    prefixes: int
    stream_s: float
    median_ms: float | None
    worst_ms: float | None
    all_install: bool = True


SCENARIOS = {
    "small": Scenario(3, 100, 1.5, 3, 10),
    "large": Scenario(3, 100_000, 6, 10, 50),
    "large-apart": Scenario(3, 100_000, 6, 10, 50, all_install=False),
    "five-stage": Scenario(5, 100, 1.5, None, None),
}
SPLIT_BY = ("parts", "backends")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_backends(parser)
    add_parts(parser, SCENARIOS)


def describe(scenario: Scenario, backend: str, *, mode: bool) -> Fabric:
    fabric = (leaf_spine(spines=SPINES, links_per_leaf=(1, 1)) if scenario.stages == 3
              else five_stage(planes=[[400]] * SPINES, links_per_leaf=(1, 1)))
    for switch in fabric.switches.values():
        switch.backend = backend
        switch.bgp_lines += ["no bgp fabric mode"] * (not mode)
    return fabric


def keep_out_of_the_kernel(spine: Node) -> None:
    """All that `originate` adds."""
    spine.configure(
        *(f"ip prefix-list many permit {first}/8 le 24" for first in FIRST_IPV4),
        *(f"ipv6 prefix-list many permit {first}/48 ge 64 le 64" for first in FIRST_IPV6),
        "route-map few4 deny 10", "match ip address prefix-list many", "route-map few4 permit 20",
        "route-map few6 deny 10", "match ipv6 address prefix-list many", "route-map few6 permit 20",
        "exit", "ip protocol bgp route-map few4", "ipv6 protocol bgp route-map few6",
    )


def originate(network: Network, scenario: Scenario) -> None:
    """Half of the prefixes in each family."""
    each, leaf = range(scenario.prefixes // 4), network["leaf2"]
    prefixes = {
        4: [f"{IPv4Address(first) + (n << 8)}/24" for first in FIRST_IPV4 for n in each],
        6: [f"{IPv6Address(first) + (n << 64)}/64" for first in FIRST_IPV6 for n in each],
    }
    for family in FAMILIES:
        lines = ["router bgp", "no bgp network import-check", f"address-family ipv{family}"]
        if scenario.all_install:
            leaf.ip(*(f"route add blackhole {prefix}" for prefix in prefixes[family]))
            leaf.configure(*lines, "redistribute kernel")
        else:
            for at in range(0, len(prefixes[family]), LINES_AT_ONCE):
                leaf.configure(*lines, *(f"network {prefix}"
                                         for prefix in prefixes[family][at:at + LINES_AT_ONCE]))


def check_settled(network: Network, prefixes: int) -> None:
    for name in network.fabric.switches:
        for family in network[name].show("bgp summary").values():
            for peer in family["peers"].values():
                assert peer["state"] == "Established" and not peer["inq"] and not peer["outq"]
                assert name != "leaf1" or peer["pfxRcd"] > prefixes // 2
        zebra = network[name].show("fabric summary")["zebra"]
        assert zebra.get("backlog") == 0, f"{name}: {zebra}"
    for family in FAMILIES:
        trace = probe.send(network, "host1", probe.flows_between(
            network.fabric, "host1", "host2", family, FLOWS))
        assert not trace.lost and len(trace.port_shares("leaf1")) == SPINES


def check_kernels(network: Network, scenario: Scenario) -> None:
    for name in network.fabric.switches:
        for family, prefix in ((4, f"{FIRST_IPV4[0]}/24"), (6, f"{FIRST_IPV6[0]}/64")):
            routes = network[name].run("ip", f"-{family}", "route", "show", prefix)
            if bool(routes) != (scenario.all_install or name == "leaf1"):
                raise CannotMeasure(f"{name}'s kernel {'has' if routes else 'lacks'} {prefix}")


def fail_once(network: Network, scenario: Scenario, family: int, port: str) -> tuple[float, int]:
    """Returns the loss, and how many flows on other spines have moved."""
    eventually(lambda: check_settled(network, scenario.prefixes), TIMEOUT_S)
    flows = probe.flows_between(network.fabric, "host1", "host2", family, FLOWS)
    spine = network.fabric.far_end(network.fabric.port("leaf2", port)).node
    before = probe.send(network, "host1", flows)
    victim = next(flow for flow, exits in zip(flows, before.exits) if spine in exits)
    lost_ms = stream_loss_ms(network, victim, "leaf2", port, scenario.stream_s)
    after = probe.send(network, "host1", flows)
    network.set_link("leaf2", port, up=True)
    return lost_ms, sum(spine not in old and old != new
                        for old, new in zip(before.exits, after.exits))


def run(scenario: Scenario, backend: str, *, mode: bool) -> dict[int, list[tuple[float, int]]]:
    trials: dict[int, list[tuple[float, int]]] = {family: [] for family in FAMILIES}
    with running(describe(scenario, backend, mode=mode)) as network:
        if not scenario.all_install:
            for n in range(1, SPINES + 1):
                keep_out_of_the_kernel(network[f"spine{n}"])
        originate(network, scenario)
        eventually(lambda: check_settled(network, scenario.prefixes), TIMEOUT_S)
        check_kernels(network, scenario)
        for family, port in itertools.product(FAMILIES, network.fabric.fabric_ports("leaf2")):
            trials[family].append(fail_once(network, scenario, family, port.name))
    return trials


def measure(report: Report, arguments: argparse.Namespace) -> None:
    for name, backend in itertools.product(arguments.parts, arguments.backends):
        scenario = SCENARIOS[name]
        ours, plain = (run(scenario, backend, mode=mode) for mode in (True, False))
        where = f"{scenario.prefixes:,} " + ("prefixes" if scenario.all_install
                                             else "in the near leaf's kernel alone")
        for family in FAMILIES:
            report.section(f"{scenario.stages} stages, {scenario.prefixes:,} prefixes, "
                           f"IPv{family}, on {backend} ({name})", "No mode", backend=backend)
            (lost, moved), (baseline, moved_plain) = (zip(*each[family]) for each in (ours, plain))
            for what, value, other, limit in (
                ("median", median(lost), median(baseline), scenario.median_ms),
                ("worst", max(lost), max(baseline), scenario.worst_ms),
            ):
                report.figure(f"loss in ms, {what}", value, other,
                              at_most(limit) if limit else None, ".1f",
                              row=f"{where}: ms lost, {what}")
            report.figure("times less loss", sum(baseline) / max(sum(lost), 0.2), None,
                          at_least(10), ".0f", row="times less loss, in five stages too")
            report.figure("flows on other spines that moved", sum(moved), sum(moved_plain),
                          at_most(0), "d")
