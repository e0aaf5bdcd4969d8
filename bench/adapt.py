# SPDX-License-Identifier: GPL-2.0-or-later
"""Dynamic mode in the simulator, with sensors that saturate and remote data 1-3 s old."""
from statistics import fmean

from bench.common.report import Report, at_least, at_most, build_folder
from bench.common.simulator import Result, simulate

OURS = "bottleneck"
ALL = ["ecmp", "flowlet", "spray", "capacity", "undamped", "sum", OURS]
SETTLED_S, END_S = 20, 40


def mice(leaves: int, spines: int, load: int) -> str:
    """One link in 13 is degraded, and a group has 32 buckets for each spine."""
    return (f"--leaves {leaves} --spines {spines} --load {load} --pinned 10 "
            f"--faults {leaves * spines * 10 // 128} --buckets {32 * spines} --seconds {END_S}")


def excess(runs: list[Result], scheme: str, start_s: int = SETTLED_S, end_s: int = END_S) -> float:
    return fmean(run.excess(scheme, start_s, end_s) for run in runs)


def moved(runs: list[Result], scheme: str) -> float:
    return fmean(run.moved_per_s(scheme, SETTLED_S, END_S) for run in runs)


def swing(runs: list[Result], scheme: str) -> float:
    loads = [run.ticks(scheme, "busiest", SETTLED_S, END_S) for run in runs]
    return fmean(max(load) - min(load) for load in loads)


def convergence(report: Report, title: str, runs: list[Result]) -> None:
    report.section(f"Small flows, {title}", "ECMP")
    ecmp = excess(runs, "ecmp")
    report.figure("busiest link / best at 20 s", excess(runs, OURS, SETTLED_S - 1, SETTLED_S),
                  ecmp, at_most(1.05))
    if len(runs) > 1:
        report.figure("  the worst seed",
                      max(run.excess(OURS, SETTLED_S - 1, SETTLED_S) for run in runs))
    report.figure("busiest link / best afterwards", excess(runs, OURS), ecmp, at_most(1.05))
    report.figure("traffic moved per second afterwards", moved(runs, OURS), moved(runs, "ecmp"),
                  at_most(0.01), ".2%")


def comparison(report: Report, runs: list[Result]) -> None:
    report.section("The same under other schemes, from 20 s on", OURS)
    for scheme in ALL[1:-1]:
        # The default rule must be the better of the two.
        target = at_least(excess(runs, OURS)) if scheme == "sum" else None
        report.figure(f"{scheme}: busiest link / best", excess(runs, scheme), excess(runs, OURS),
                      target)
    report.figure("undamped: traffic moved per second", moved(runs, "undamped"), moved(runs, OURS),
                  at_least(0.01), ".2%")
    report.figure("undamped: swing of the busiest link's load", swing(runs, "undamped"),
                  swing(runs, OURS), at_least(0.25), ".0%")


def small_flows(report: Report) -> None:
    seeds = range(1, 13)
    runs = [simulate(mice(16, 8, 44), ["ecmp", OURS], seed, solve=True) for seed in seeds]
    convergence(report, "16 x 8 at 44% load, 12 seeds", runs)

    picture = build_folder() / "adapt.svg"
    runs = [simulate(mice(16, 8, 70), ALL, seed, solve=True, picture=picture if seed == 1 else None)
            for seed in seeds]
    convergence(report, "16 x 8 at 70% load, 12 seeds", runs)
    comparison(report, runs)
    print(f"  Link load over time: {picture}")

    runs = [simulate(mice(16, 8, 80), ["ecmp", OURS], seed, solve=True) for seed in seeds]
    report.section("Small flows, 16 x 8 at 80% load, where links saturate, 12 seeds", "ECMP")
    report.figure("best possible load", fmean(run.best_load for run in runs))
    report.figure("busiest link / best from 20 s on", excess(runs, OURS), excess(runs, "ecmp"))

    runs = [simulate(mice(32, 16, 65), ["ecmp", OURS], seed, solve=True) for seed in range(1, 5)]
    convergence(report, "32 x 16 at 65% load, 4 seeds", runs)
    convergence(report, "128 x 64 at 65% load, 1 seed, against a lower bound",
                [simulate(mice(128, 64, 65), ["ecmp", OURS], 1)])


def permutation(report: Report, title: str, options: str, schemes: list[str], seeds: int) -> None:
    runs = [simulate(f"--pattern permutation --seconds 30 {options}", schemes, seed)
            for seed in range(1, seeds + 1)]
    goodput = {scheme: fmean(run.goodput(scheme, 30) for run in runs) for scheme in schemes}

    report.section(f"Line-rate permutation, {title}", "ECMP")
    report.figure("goodput at 30 s", goodput[OURS], goodput["ecmp"], at_least(0.9))
    if seeds > 1:
        report.figure("  the worst seed", min(run.goodput(OURS, 30) for run in runs))
    for scheme in schemes[1:-1]:
        report.figure(f"{scheme}: goodput", goodput[scheme], goodput["ecmp"])
    if "spray" in schemes:
        report.figure("spray: packets reordered", fmean(run.reordered["spray"] for run in runs),
                      spec=".0%")


def few_flows(report: Report, name: str, pattern: str, checked: bool = True) -> None:
    options = f"--leaves 3 --spines 4 --seconds 5 --transit-ms 100 --pattern {pattern}"
    runs = [simulate(options, ["ecmp", OURS], seed) for seed in range(1, 51)]
    ours, ecmp = ([run.goodput(scheme, 5) for run in runs] for scheme in (OURS, "ecmp"))
    report.figure(f"{name}: mean", fmean(ours), fmean(ecmp), at_least(0.95) if checked else None)
    report.figure(f"{name}: worst", min(ours), min(ecmp), at_least(0.9) if checked else None)


def measure(report: Report) -> None:
    small_flows(report)
    permutation(report, "16 x 8, 8 seeds", "", ALL, 8)
    permutation(report, "16 x 8, senders that never slow down, 8 seeds", "--open-loop 1",
                ["ecmp", OURS], 8)
    permutation(report, "128 x 64, 1 seed", "--leaves 128 --spines 64", ["ecmp", OURS], 1)

    report.section("Four spines, BGP in 0.1-0.2 s, goodput at 5 s, 50 seeds", "ECMP")
    few_flows(report, "4 flows", "pair --flows 4")
    few_flows(report, "8 flows", "pair --flows 8")
    few_flows(report, "2 leaves with 2 flows each", "collide --flows 2")
    few_flows(report, "  router IDs 4 apart", "collide --flows 2 --id-step 4", checked=False)
