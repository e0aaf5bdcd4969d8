# SPDX-License-Identifier: GPL-2.0-or-later
"""Line-rate flows over four uplinks, with real packets: dynamic mode beside the kernel's ECMP."""
import os
import random
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from bench.common.bursts import Flow, Outcome, Pattern, run_flows
from bench.common.report import CannotMeasure, Report, at_least, at_most
from lab.clos import LEAF_ASN, SPINE_ASN
from lab.fabric import Fabric
from lab.network import Network
from lab.runner import running

SPINES = 4
LINK_MBITS = 20
LINK_BYTES_PER_S = LINK_MBITS * 125_000
QUEUE_BYTES = 32768
NIC_QUEUE_BYTES = 2_000_000
NICS = {"leaf1": 8, "leaf2": 2, "leaf3": 8}

DRAWS = 20
DEADLINE_S = 5
ECMP_S = 1
# Goodput is the mean over this many bursts, the last before the deadline.
BURSTS_COUNTED = 3

BURSTS = Pattern(burst_s=0.15, gap_s=0.04)
GAPLESS = Pattern(burst_s=0.15, gap_s=0)


@dataclass(frozen=True)
class Scenario:
    title: str
    flows_from: dict[str, int]  # all go to leaf3, each to a NIC of its own
    pattern: Pattern = BURSTS


SCENARIOS = [
    Scenario("4 flows from one leaf", {"leaf1": 4}),
    Scenario("8 flows from one leaf", {"leaf1": 8}),
    Scenario("2 flows each from two leaves, meeting on the spines' downlinks",
             {"leaf1": 2, "leaf2": 2}),
    Scenario("4 flows from one leaf, with no gaps", {"leaf1": 4}, GAPLESS),
]


def build_fabric(weft: bool) -> Fabric:
    fabric = Fabric()
    for n, (leaf, nics) in enumerate(NICS.items(), 1):
        fabric.add_switch(leaf, LEAF_ASN + n, weft=weft)
        for nic in range(nics):
            fabric.add_host(f"{leaf}-n{nic}", leaf)
    for n in range(1, SPINES + 1):
        fabric.add_switch(f"spine{n}", SPINE_ASN, weft=weft)
        for leaf in NICS:
            fabric.connect(leaf, f"spine{n}")
    return fabric


def shape(network: Network, name: str, mbits: int = LINK_MBITS) -> None:
    node, ports = network[name], [port.name for port in network.fabric.ports(name)]
    limit = NIC_QUEUE_BYTES if name in network.fabric.hosts else QUEUE_BYTES
    node.run("tc", "-batch", "-", stdin="".join(
        f"qdisc add dev {port} root tbf rate {mbits}mbit burst 6000 limit {limit}\n"
        for port in ports))
    # A veth hands packets to whichever CPU sent them, which would reorder them by itself.
    node.run("mount", "-t", "sysfs", "sysfs", "/sys")
    cpu = min(os.sched_getaffinity(0))
    mask = f"{1 << cpu % 32:x}" + ",00000000" * (cpu // 32)
    for port in ports:
        for queue in node.path(f"/sys/class/net/{port}/queues").glob("rx-*/rps_cpus"):
            queue.write_text(mask)


@contextmanager
def shaped_fabric(weft: bool) -> Iterator[Network]:
    fabric = build_fabric(weft)
    with tempfile.TemporaryDirectory() as logs, running(fabric, Path(logs)) as network:
        for name in network.nodes:
            shape(network, name)
        for name, switch in fabric.switches.items():
            network[name].configure(*(line for port in fabric.ports(name) for line in (
                f"interface {port.name}", f"bandwidth {LINK_MBITS}")))
            if weft:
                network[name].configure(f"router bgp {switch.asn}", "bgp fabric mode dynamic")
        yield network


def draw_flows(scenario: Scenario, chance: random.Random) -> list[Flow]:
    sources = [f"{leaf}-n{n}" for leaf, count in scenario.flows_from.items() for n in range(count)]
    return [Flow(source, f"leaf3-n{n}", chance.randrange(49152, 65536))
            for n, source in enumerate(sources)]


def goodput(outcome: Outcome) -> float:
    if not outcome.packets:
        raise CannotMeasure("no packet crossed the fabric")
    return fmean(outcome.bytes_per_s[-BURSTS_COUNTED:]) / (SPINES * LINK_BYTES_PER_S)


def compare(report: Report, scenario: Scenario, weft: Network, stock: Network) -> None:
    chance = random.Random()
    ours, ecmp = [], []
    for _ in range(DRAWS):
        flows = draw_flows(scenario, chance)
        ecmp.append(run_flows(stock, flows, scenario.pattern, LINK_BYTES_PER_S, ECMP_S))
        ours.append(run_flows(weft, flows, scenario.pattern, LINK_BYTES_PER_S, DEADLINE_S))

    # Without gaps, nothing may move.
    can_move = scenario.pattern.gap_s > 0
    report.section(f"{scenario.title}, {DRAWS} draws", baseline="ECMP")
    report.figure(f"goodput at {DEADLINE_S} s, mean", fmean(map(goodput, ours)),
                  fmean(map(goodput, ecmp)), at_least(0.95) if can_move else None)
    report.figure(f"goodput at {DEADLINE_S} s, worst", min(map(goodput, ours)),
                  min(map(goodput, ecmp)), at_least(0.90) if can_move else None)
    report.figure("packets delivered", sum(each.packets for each in ours),
                  sum(each.packets for each in ecmp), spec="d")
    report.figure("packets reordered", sum(each.reordered for each in ours),
                  sum(each.reordered for each in ecmp), at_most(0), spec="d")


def measure(report: Report) -> None:
    with shaped_fabric(weft=False) as stock, shaped_fabric(weft=True) as weft:
        for scenario in SCENARIOS:
            compare(report, scenario, weft, stock)
