# SPDX-License-Identifier: GPL-2.0-or-later
"""Dynamic mode runs in [the simulator](../tools/bench/README.md#the-simulator) at 400G, from 16
leaves x 8 spines to 128 x 64. It has many small flows on degraded links, then permutations of
line-rate flows. A real switch has 1,000 samples a second, slow counters and 256 redirects.

The seeds are fixed, so the figures do not depend on the machine. Sensors saturate, and remote data
is stale unless it comes by the channel. common/small_flows.py has the method for small flows.

In a permutation, each leaf has one NIC for each spine, and each NIC sends at line rate to one
other, chosen at random. The figure is goodput, as a part of capacity. With a real switch's limits
the flows have no gaps. With exact counts they have.

Two leaves that collide take turns by their rank. Where that gives both the same turn, as with four
spines and leaves 4 ranks apart, a second turn or chance has to part them, which can take over 5 s.
"""
from statistics import fmean

from bench.common.report import SIMULATED, Report, at_least, at_most
from bench.common.simulator import simulate
from bench.common.small_flows import OTHERS, OURS, small_flows

WIDE = "--leaves 128 --spines 64"
REAL_SWITCH = "--gapless 1 --samples 1000 --counter-ms 1000 --redirects 256"


def permutation(report: Report, title: str, options: str, schemes: list[str], seeds: int) -> None:
    runs = [simulate(f"--pattern permutation --seconds 30 {options}", schemes, seed)
            for seed in range(1, seeds + 1)]
    goodput = {scheme: fmean(run.goodput(scheme, 30) for run in runs) for scheme in schemes}

    report.section(f"Line-rate permutation, {title}", "ECMP", backend=SIMULATED)
    report.figure("goodput at 30 s", goodput[OURS], goodput["ecmp"], at_least(0.9),
                  row="exact counts: goodput at 30 s")
    if seeds > 1:
        report.figure("  the worst seed", min(run.goodput(OURS, 30) for run in runs))
    for scheme in schemes[1:-1]:
        report.figure(f"{scheme}: goodput", goodput[scheme], goodput["ecmp"])
    if "spray" in schemes:
        report.figure("spray: packets reordered", fmean(run.reordered["spray"] for run in runs),
                      spec=".0%")


def on_real_switch(report: Report, name: str, options: str, *, seconds: int, seeds: int,
                   least: float, scheme: str = OURS) -> None:
    options = f"--pattern permutation {REAL_SWITCH} --seconds {seconds} {options}"
    runs = [simulate(options, ["ecmp", scheme], seed) for seed in range(1, seeds + 1)]
    ours, ecmp = ([run.goodput(each, seconds) for run in runs] for each in (scheme, "ecmp"))

    report.figure(f"{name} at {seconds} s, {seeds} seeds", fmean(ours), fmean(ecmp),
                  at_least(least), row=f"real switch, {name.rstrip(',')}: goodput at {seconds} s")
    report.figure("  the worst seed", min(ours), min(ecmp))
    report.figure("  moves for each NIC, and so reorderings",
                  fmean(run.moved_per_s(scheme, 0, seconds) for run in runs) * seconds, spec=".1f")


def settles(report: Report) -> None:
    options = f"--pattern permutation {REAL_SWITCH} --seconds 90"
    runs = [simulate(options, [OURS], seed) for seed in range(1, 17)]
    report.figure("16 x 8: flows moved a second, from 60 to 90 s",
                  fmean(run.moved_per_s(OURS, 60, 90) for run in runs), None, at_most(0.001), ".2%",
                  row="real switch: flows moved a second, once settled")


def real_switch(report: Report) -> None:
    turns = "--queue-pairs 4"
    report.section("A permutation with no gaps, on switches with 1,000 samples a second, "
                   "counters once a second and 256 redirects", "ECMP", backend=SIMULATED)
    on_real_switch(report, "16 x 8", "", seconds=10, seeds=200, least=0.93)
    on_real_switch(report, "128 x 64", WIDE, seconds=30, seeds=2, least=0.90)
    on_real_switch(report, "16 x 8, controller,", "", seconds=10, seeds=16, least=0.95,
                   scheme="controller")
    on_real_switch(report, "128 x 64, controller,", WIDE, seconds=30, seeds=2, least=0.95,
                   scheme="controller")
    on_real_switch(report, "16 x 8, 4 queue pairs,", turns, seconds=10, seeds=200, least=0.90)
    on_real_switch(report, "128 x 64, 4 queue pairs,", f"{WIDE} {turns}", seconds=30, seeds=2,
                   least=0.85)
    settles(report)


def few_flows(report: Report, name: str, pattern: str) -> None:
    options = f"--leaves 3 --spines 4 --seconds 5 --transit-ms 0 --pattern {pattern}"
    runs = [simulate(options, ["ecmp", OURS], seed) for seed in range(1, 51)]
    ours, ecmp = ([run.goodput(scheme, 5) for run in runs] for scheme in (OURS, "ecmp"))

    report.figure(f"{name}: mean", fmean(ours), fmean(ecmp), at_least(0.95),
                  row="four spines: goodput at 5 s, mean")
    report.figure(f"{name}: worst", min(ours), min(ecmp), at_least(0.9),
                  row="four spines: goodput at 5 s, worst")


def measure(report: Report) -> None:
    small_flows(report)
    real_switch(report)

    permutation(report, "16 x 8, 8 seeds", "", ["ecmp", *OTHERS, OURS], 8)
    permutation(report, "16 x 8, senders that never slow down, 8 seeds", "--open-loop 1",
                ["ecmp", OURS], 8)
    permutation(report, "128 x 64, 1 seed", WIDE, ["ecmp", OURS], 1)

    report.section("Four spines, readings by the channel, goodput at 5 s, 50 seeds", "ECMP",
                   backend=SIMULATED)
    few_flows(report, "4 flows", "pair --flows 4")
    few_flows(report, "8 flows", "pair --flows 8")
    few_flows(report, "2 leaves with 2 flows each", "collide --flows 2")
    for step in (2, 4):
        few_flows(report, f"2 leaves {step} ranks apart", f"collide --flows 2 --rank-step {step}")
