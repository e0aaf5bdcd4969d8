# SPDX-License-Identifier: GPL-2.0-or-later
"""The controller and agents with real packets: permutation traffic, and a spine that degrades."""
import random
import socket
import struct
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import fmean, median

from bench.common.bursts import SO_RCVBUFFORCE, SO_TIMESTAMPNS, Flow, Outcome, Pattern, run_flows
from bench.common.rails import NICS, nic
from bench.common.report import CannotMeasure, Report, at_least, at_most
from bench.elephants import shape
from bench.pins import LEAVES, PLACES, scattered
from lab import degraded_spine
from lab.clos import LEAF_ASN, SPINE_ASN
from lab.fabric import Fabric
from lab.flows import ROCE_SOURCE_PORTS
from lab.load import PAYLOAD_BYTES, set_speeds, steady_flows
from lab.network import Network
from lab.probe import ETH_P_ALL
from lab.runner import running
from lab.station import STATION, Station, managed

LINK_MBITS = 5
LINK_BYTES_PER_S = LINK_MBITS * 125_000
BURSTS = Pattern(burst_s=0.3, gap_s=0.12)
DRAWS = 10
ECMP_S = 1.5
DEADLINE_S = 6
BURSTS_COUNTED = 3

TRIALS = 5
SETTLE_S = 4
DEGRADED_S = 5
# So few that each one's packets are closer together than a full queue is long.
LARGE_FLOWS = 16


@contextmanager
def with_agents(fabric: Fabric) -> Iterator[tuple[Network, Station]]:
    with (
        tempfile.TemporaryDirectory() as logs,
        running(fabric, Path(logs)) as network,
        managed(network) as station,
    ):
        yield network, station


def permutation_fabric() -> Fabric:
    fabric = Fabric()
    spines = [fabric.add_switch(f"spine{n}", SPINE_ASN).name for n in range(1, NICS + 1)]
    for n in range(1, LEAVES + 1):
        leaf = fabric.add_switch(f"leaf{n}", LEAF_ASN + n)
        for position, spine in enumerate(spines, 1):
            fabric.connect(leaf.name, spine)
            fabric.add_host(nic(n, position), leaf.name)
    fabric.add_outsider(STATION)
    return fabric


def goodput(outcome: Outcome) -> float:
    if not outcome.packets:
        raise CannotMeasure("no packet crossed the fabric")
    return fmean(outcome.bytes_per_s[-BURSTS_COUNTED:]) / (len(PLACES) * LINK_BYTES_PER_S)


def permutation(report: Report) -> None:
    draws = [[Flow(nic(*source), nic(*target), random.choice(ROCE_SOURCE_PORTS))
              for source, target in zip(PLACES, scattered())] for _ in range(DRAWS)]
    with with_agents(permutation_fabric()) as (network, station):
        fabric = network.fabric
        for name in network.nodes.keys() - {STATION}:
            shape(network, name, LINK_MBITS)
        for name in fabric.switches:
            set_speeds(network[name], {port.name: LINK_MBITS for port in fabric.ports(name)})
        hashed = [run_flows(network, flows, BURSTS, LINK_BYTES_PER_S, ECMP_S) for flows in draws]
        station.start_controller()
        station.wait_until_active(len(fabric.switches))
        ours = [run_flows(network, flows, BURSTS, LINK_BYTES_PER_S, DEADLINE_S) for flows in draws]

    report.section(f"{len(PLACES)} line-rate flows with real packets, {DRAWS} draws", "ECMP")
    report.figure(f"goodput at {DEADLINE_S} s, mean", fmean(map(goodput, ours)),
                  fmean(map(goodput, hashed)), at_least(0.95))
    report.figure("  the worst draw", min(map(goodput, ours)), min(map(goodput, hashed)))
    report.figure("packets delivered", sum(each.packets for each in ours), spec="d")
    report.figure("packets reordered", sum(each.reordered for each in ours),
                  sum(each.reordered for each in hashed), spec="d")


def last_arrival_s(tap: socket.socket) -> float:
    """Of the tenant's packets, by the kernel's clock."""
    last_s = 0.0
    with suppress(BlockingIOError):
        while True:
            packet, control, _, _ = tap.recvmsg(2048, 64)
            if len(packet) > PAYLOAD_BYTES:
                seconds, nanoseconds = struct.unpack("@ll", control[0][2])
                last_s = seconds + nanoseconds / 1e9
    return last_s


def degrade(network: Network, queue_pairs: int) -> tuple[float, int]:
    """How long the tenant still used black, and how many packets the queues dropped."""
    flows = degraded_spine.tenant_flows(network, queue_pairs)
    with (
        steady_flows(network, "host1", flows, degraded_spine.TENANT_MBITS),
        network["spine1"].socket(socket.AF_PACKET, socket.SOCK_DGRAM) as tap,
    ):
        time.sleep(SETTLE_S + random.random())
        tap.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 64 << 20)
        tap.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        tap.setblocking(False)
        tap.bind(("to-leaf1", ETH_P_ALL))
        before, begun_s = degraded_spine.queue_drops(network), time.time()
        with degraded_spine.black_degraded(network):
            time.sleep(DEGRADED_S)
            last_s, drops = last_arrival_s(tap), degraded_spine.queue_drops(network) - before
    if not last_s:
        raise CannotMeasure("the tenant was not on black")
    return last_s - begun_s, drops


def degraded(report: Report) -> None:
    with with_agents(degraded_spine.describe_fabric()) as (network, station):

        def trials(queue_pairs: int = degraded_spine.QUEUE_PAIRS) -> list[tuple[float, int]]:
            results = []
            for _ in range(TRIALS):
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
    report.section(f"A spine loses three of four links for {DEGRADED_S} s, {TRIALS} trials",
                   "Agents only")
    report.figure("s until the tenant has left it, median", median(times_s))
    report.figure("  the worst", max(times_s), None, at_most(2))
    report.figure(f"  the worst, as {LARGE_FLOWS} large flows",
                  max(time_s for time_s, _ in gapless), None, at_most(2))
    report.figure("packets dropped: our worst, their best", max(drops for _, drops in ours),
                  least_drops, at_most(least_drops - 1), "d")


def measure(report: Report) -> None:
    permutation(report)
    degraded(report)
