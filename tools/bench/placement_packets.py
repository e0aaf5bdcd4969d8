# SPDX-License-Identifier: GPL-2.0-or-later
"""The controller and agents with real packets: permutation traffic, and a spine that degrades.

Each flow of a permutation sends bursts of 300 ms, with gaps of 120 ms or none. Goodput is that of
the last three before 6 s. The baseline is the same flows on the same fabric, before the controller
starts.

Then a tenant with `color auto` sends 14 Mbit/s over two colours, each of one spine with four
5 Mbit/s downlinks. It is 400 queue pairs, or 16 large flows that leave no gap. One spine loses
three of its links for 5 s, which on `kernel` is hidden from BGP. The time runs to the tenant's last
packet into that spine. The worst trial must drop fewer packets than the best with agents only.
"""
import argparse
import random
import socket
import time
from statistics import fmean, median

from bench.common.bursts import Flow, Outcome, Pattern, run_flows
from bench.common.rails import NICS, nic
from bench.common.report import CannotMeasure, Report, at_least, at_most
from bench.pins import LEAVES, PLACES, scattered
from lab import degraded_spine
from lab.clos import LEAF_ASN, SPINE_ASN
from lab.fabric import Fabric
from lab.flows import ROCE_SOURCE_PORTS
from lab.load import PAYLOAD_BYTES, steady_flows
from lab.network import Network
from lab.runner import running
from lab.shaped import Links, shape
from lab.sockets import ETH_P_ALL, SO_RCVBUFFORCE, SO_TIMESTAMPNS, stamped_packets
from lab.station import STATION, managed

LINK_MBITS = 5
LINK_BYTES_PER_S = LINK_MBITS * 125_000
PATTERNS = {"120 ms gaps": Pattern(burst_s=0.3, gap_s=0.12),
            "no gaps": Pattern(burst_s=0.3, gap_s=0)}
DRAWS = 10
ECMP_S = 1.5
DEADLINE_S = 6
BURSTS_COUNTED = 3

TRIALS = 5
SETTLE_S = 4
DEGRADED_S = 5
# So few that each one's packets are closer together than a full queue is long.
LARGE_FLOWS = 16
LEAVING_ROW = "seconds to leave a degraded spine"


def permutation_fabric(backend: str) -> Fabric:
    fabric = Fabric()
    spines = [fabric.add_switch(f"spine{n}", SPINE_ASN).name for n in range(1, NICS + 1)]
    for n in range(1, LEAVES + 1):
        leaf = fabric.add_switch(f"leaf{n}", LEAF_ASN + n)
        for position, spine in enumerate(spines, 1):
            fabric.connect(leaf.name, spine)
            fabric.add_host(nic(n, position), leaf.name)
    fabric.add_outsider(STATION)
    for switch in fabric.switches.values():
        switch.backend = backend
    return fabric


def goodput(outcome: Outcome) -> float:
    if not outcome.packets:
        raise CannotMeasure("no packet crossed the fabric")
    return fmean(outcome.bytes_per_s[-BURSTS_COUNTED:]) / (len(PLACES) * LINK_BYTES_PER_S)


def draw_flows() -> list[Flow]:
    return [Flow(nic(*source), nic(*target), random.choice(ROCE_SOURCE_PORTS))
            for source, target in zip(PLACES, scattered())]


def permutation(report: Report, backend: str, count: int) -> None:
    """Each draw has flows of its own, as a placement would last from one run to the next."""
    draws = {name: [draw_flows() for _ in range(count)] for name in PATTERNS}
    with running(permutation_fabric(backend)) as network, managed(network) as station:

        def run(name: str, seconds: float) -> list[Outcome]:
            return [run_flows(network, flows, PATTERNS[name], LINK_BYTES_PER_S, seconds)
                    for flows in draws[name]]

        def moves() -> int:
            return int(station.state()["controller"]["flow_moves"])

        shape(network, Links(LINK_MBITS))
        by_hash = {name: run(name, ECMP_S) for name in PATTERNS}
        station.start_controller()
        station.wait_until_active(len(network.fabric.switches))
        for name, hashed in by_hash.items():
            before = moves()
            ours = run(name, DEADLINE_S)
            report.section(f"{len(PLACES)} line-rate flows, {name}, {backend}, {count} draws",
                           "ECMP", backend=backend)
            report.figure(f"goodput at {DEADLINE_S} s, mean", fmean(map(goodput, ours)),
                          fmean(map(goodput, hashed)), at_least(0.95))
            report.figure("  the worst draw", min(map(goodput, ours)), min(map(goodput, hashed)))
            report.figure("moves in a draw", (moves() - before) / count, spec=".1f")
            report.figure("packets delivered", sum(each.packets for each in ours), spec="d")
            report.figure("packets reordered", sum(each.reordered for each in ours),
                          sum(each.reordered for each in hashed), spec="d")


def last_arrival_s(tap: socket.socket) -> float:
    """When the tenant's last packet arrived, or 0. No other packet is as long as the tenant's."""
    return max((time_s for time_s, packet, _ in stamped_packets(tap, 2048)
                if len(packet) > PAYLOAD_BYTES), default=0)


def degrade(network: Network, queue_pairs: int) -> tuple[float, int]:
    """How long the tenant still used black, and how many packets the queues dropped."""
    flows = degraded_spine.half_on_each_color(network, queue_pairs)
    with (
        steady_flows(network, "host1", flows, degraded_spine.TENANT_MBITS),
        network["spine1"].socket(socket.AF_PACKET, socket.SOCK_DGRAM) as tap,
    ):
        time.sleep(SETTLE_S + random.random())
        tap.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 64 << 20)
        tap.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        tap.bind(("to-leaf1", ETH_P_ALL))
        before, begun_s = degraded_spine.queue_drops(network), time.time()
        with degraded_spine.black_degraded(network):
            time.sleep(DEGRADED_S)
            last_s, drops = last_arrival_s(tap), degraded_spine.queue_drops(network) - before
    if not last_s:
        raise CannotMeasure("the tenant was not on black")
    return last_s - begun_s, drops


def degraded(report: Report, backend: str, count: int) -> None:
    with running(degraded_spine.describe_fabric(backend)) as network, managed(network) as station:

        def trials(queue_pairs: int = degraded_spine.QUEUE_PAIRS) -> list[tuple[float, int]]:
            results = []
            for _ in range(count):
                degraded_spine.wait_for_both_colors(network)
                results.append(degrade(network, queue_pairs))
            return results

        degraded_spine.declare_speeds(network)
        with degraded_spine.shaped_downlinks(network):
            without = trials()
            station.start_controller("controller1", "--hold=1")
            station.wait_until_active(len(network.fabric.switches))
            ours, gapless = trials(), trials(LARGE_FLOWS)

    times_s, least_drops = [time_s for time_s, _ in ours], min(drops for _, drops in without)
    unseen = "" if backend == "emu" else ", unseen by BGP"
    report.section(f"A spine loses three of four links for {DEGRADED_S} s{unseen}, {backend}, "
                   f"{count} trials", "Agents only", backend=backend)
    report.figure("s until the tenant has left it, median", median(times_s))
    report.figure("  the worst", max(times_s), None, at_most(2), row=LEAVING_ROW)
    report.figure(f"  the worst, as {LARGE_FLOWS} large flows",
                  max(time_s for time_s, _ in gapless), None, at_most(2), row=LEAVING_ROW)
    report.figure("packets dropped: our worst, their best", max(drops for _, drops in ours),
                  least_drops, at_most(least_drops - 1), "d", row="packets dropped meanwhile")


def measure(report: Report, arguments: argparse.Namespace) -> None:
    for backend in arguments.backends:
        permutation(report, backend, arguments.draws)
        degraded(report, backend, min(arguments.draws, TRIALS))
