# SPDX-License-Identifier: GPL-2.0-or-later
"""In static mode, 16 NICs on four leaves each send at line rate to their like on the next leaf,
over 10 Mbit/s links. Then a pinned path fails, and last, one leaf has 64 uplinks and 8,192 remote
hosts.

The baseline is FRR alone, with the kernel's ECMP and the same flows. Every NIC sends one flow,
never slows down, and receives one. Goodput is a part of capacity.

Scattered flows have no target, as they show a limit: NICs in one position on different leaves share
a spine, and collide when they send to the same leaf.

pins_failure.py and pins_scale.py have the methods of the other two parts.
"""
import argparse
import random
from collections.abc import Callable
from statistics import fmean, median

from bench import pins_failure, pins_scale
from bench.common.bursts import Flow, Pattern, run_flows
from bench.common.options import add_backends, add_parts
from bench.common.rails import LINK_BYTES_PER_S, NICS, nic, rail_fabric, shape
from bench.common.report import CannotMeasure, Report, at_least
from lab.flows import ROCE_SOURCE_PORTS
from lab.network import Network
from lab.shaped import ECMP

LEAVES = 4
DRAWS = 10
DRAW_S = 1.2
GAPLESS = Pattern(burst_s=0.2, gap_s=0)

Place = tuple[int, int]  # a leaf, and a NIC's position on it
PLACES = [(leaf, position) for leaf in range(1, LEAVES + 1) for position in range(1, NICS + 1)]


def aligned() -> list[Place]:
    """One job on whole leaves: each NIC sends to its like on the next leaf of a ring."""
    ring = random.sample(range(1, LEAVES + 1), LEAVES)
    following = dict(zip(ring, ring[1:] + ring[:1]))
    return [(following[leaf], position) for leaf, position in PLACES]


def scattered() -> list[Place]:
    """Each NIC sends to one other, anywhere on another leaf, and receives from one."""
    while True:
        targets = random.sample(PLACES, len(PLACES))
        if all(source[0] != target[0] for source, target in zip(PLACES, targets)):
            return targets


def goodput(network: Network, flows: list[Flow]) -> float:
    outcome = run_flows(network, flows, GAPLESS, LINK_BYTES_PER_S, DRAW_S)
    if not outcome.packets or not outcome.bytes_per_s:
        raise CannotMeasure("no packet crossed the fabric")
    return median(outcome.bytes_per_s) / (len(flows) * LINK_BYTES_PER_S)


def compare(pinned: Network, stock: Network,
            draw: Callable[[], list[Place]]) -> tuple[list[float], list[float]]:
    ours, ecmp = [], []
    for _ in range(DRAWS):
        flows = [Flow(nic(*source), nic(*target), random.choice(ROCE_SOURCE_PORTS))
                 for source, target in zip(PLACES, draw())]
        ours.append(goodput(pinned, flows))
        ecmp.append(goodput(stock, flows))
    return ours, ecmp


def measure_goodput(report: Report, backend: str) -> None:
    with rail_fabric(LEAVES, backend) as pinned, rail_fabric(LEAVES, ECMP) as stock:
        for network in (pinned, stock):
            for switch in network.fabric.switches:
                shape(network, switch)
        for draw, target in ((aligned, at_least(0.99)), (scattered, None)):
            report.section(f"{len(PLACES)} line-rate flows, {draw.__name__}, {DRAWS} draws, "
                           f"on {backend}", ECMP, backend=backend)
            ours, ecmp = compare(pinned, stock, draw)
            report.figure("goodput, mean", fmean(ours), fmean(ecmp), target)
            report.figure("goodput, worst", min(ours), min(ecmp))


PARTS = {"goodput": measure_goodput, "failure": pins_failure.measure, "scale": pins_scale.measure}
SPLIT_BY = ("parts", "backends")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_backends(parser)
    add_parts(parser, PARTS)


def measure(report: Report, arguments: argparse.Namespace) -> None:
    for part in arguments.parts:
        for backend in arguments.backends:
            PARTS[part](report, backend)
