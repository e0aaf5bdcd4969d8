# SPDX-License-Identifier: GPL-2.0-or-later
"""The controller places permutations of line-rate flows: simulated up to 128 leaves x 64 spines,
and as packets at 4 x 4 on 5 Mbit/s links. It moves a tenant off a spine that degrades, and serves
1,000 simulated switches through a real NATS server.

Each NIC sends at line rate to one other, on another leaf. Goodput is a part of capacity. The
simulator runs the real planner once a second, and carries a plan out 0.5 s later.

placement_packets.py and placement_scale.py have the methods of the other two parts.
"""
import argparse
from statistics import fmean

from bench import placement_packets, placement_scale
from bench.common.options import add_backends, add_parts, positive
from bench.common.report import SIMULATED, Report, at_least
from bench.common.simulator import simulate

SECONDS = 10
PARTS = ("simulated", "scale", "packets")
SPLIT_BY = ("parts",)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_backends(parser)
    add_parts(parser, PARTS)
    parser.add_argument(
        "--draws", type=positive, default=placement_packets.DRAWS,
        help=f"of real packets; a spine degrades in up to {placement_packets.TRIALS} of them")


def simulated(report: Report, title: str, options: str, seeds: int) -> None:
    runs = [simulate(f"--pattern permutation --seconds {SECONDS} {options}",
                     ["ecmp", "controller"], seed) for seed in range(1, seeds + 1)]
    ecmp = [run.goodput("ecmp", SECONDS) for run in runs]
    report.section(f"Simulated line-rate permutation, {title}, {seeds} seeds", "ECMP",
                   backend=SIMULATED)
    for second in (2, SECONDS):
        ours = [run.goodput("controller", second) for run in runs]
        report.figure(f"goodput at {second} s, mean", fmean(ours), fmean(ecmp), at_least(0.99),
                      row="goodput from 2 s on, mean")
    report.figure("  the worst seed", min(ours), min(ecmp))
    for name, start_s, end_s in (("in the first second", 0, 1), ("afterwards", 1, SECONDS)):
        moved = fmean(run.moved_per_s("controller", start_s, end_s) for run in runs)
        report.figure(f"flows moved {name}", moved * (end_s - start_s), spec=".1%")


def measure(report: Report, arguments: argparse.Namespace) -> None:
    if "simulated" in arguments.parts:
        simulated(report, "16 x 8", "", 8)
        simulated(report, "16 x 8, senders that never slow down", "--open-loop 1", 8)
        simulated(report, "128 x 64", "--leaves 128 --spines 64", 2)
    if "scale" in arguments.parts:
        placement_scale.measure(report)
    if "packets" in arguments.parts:
        placement_packets.measure(report, arguments)
