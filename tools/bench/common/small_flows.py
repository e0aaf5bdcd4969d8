# SPDX-License-Identifier: GPL-2.0-or-later
"""How well the weights balance countless small flows, in the simulator with default settings.

30% of the pairs of leaves exchange traffic. One link in 13 has lost one to three of its four lanes,
and one in 10 is 70% full of traffic that cannot be moved. Load is the busiest leaf's traffic, as a
part of what its links carry when whole.

A figure is the busiest link's offered load as a multiple of the best possible, averaged over the
seeds. The best possible is the optimum of a linear program, solved by GLPK. From 64 x 32 on it is a
lower bound on that optimum, which can only make the figure worse.

`sum` must do no better than `bottleneck`, which is the default for that reason. The undamped rule
is a control: it weights each path by its free bandwidth, and must be seen to oscillate.

Two cases have no target, as they show limits. Sensors cannot tell one overloaded link from another,
which tells where the optimum itself fills a link. And a bucket is the smallest share that a path
can have: at 128 x 64, a Tomahawk 4's table has too few for each path.
"""
from dataclasses import dataclass, replace
from statistics import fmean

from bench.common.report import SIMULATED, Report, at_least, at_most, build_folder
from bench.common.simulator import Result, simulate

OURS = "bottleneck"
OTHERS = ["flowlet", "spray", "capacity", "undamped", "sum"]
SETTLED_S, END_S = 20, 40
NEAR_BEST = at_most(1.05)
EXCESS_ROW = "small flows: busiest link / best, from 20 s"
MOVED_ROW = "small flows: traffic moved a second"
# The linear program of a wider fabric takes too long, so a lower bound stands in for its optimum.
MOST_SPINES_SOLVED = 16


@dataclass(frozen=True)
class Case:
    leaves: int
    spines: int
    load: int
    seeds: int

    @property
    def solved(self) -> bool:
        return self.spines <= MOST_SPINES_SOLVED

    @property
    def options(self) -> str:
        """One link in 13 is degraded."""
        return (f"--leaves {self.leaves} --spines {self.spines} --load {self.load} --pinned 10 "
                f"--faults {self.leaves * self.spines * 10 // 128} --seconds {END_S}")

    def run(self, schemes: list[str]) -> list[Result]:
        return [simulate(self.options, schemes, seed, solve=self.solved)
                for seed in range(1, self.seeds + 1)]

    def rerun(self, runs: list[Result], options: str) -> list[Result]:
        """The same draws on other switches. Their optimum is known already."""
        return [replace(simulate(f"{self.options} {options}", [OURS], seed),
                        best_load=run.best_load) for seed, run in enumerate(runs, 1)]

    def __str__(self) -> str:
        seeds = "1 seed" if self.seeds == 1 else f"{self.seeds} seeds"
        bound = "" if self.solved else ", against a lower bound"
        return f"{self.leaves} x {self.spines} at {self.load}% load, {seeds}{bound}"


def excess(runs: list[Result], scheme: str, start_s: int = SETTLED_S, end_s: int = END_S) -> float:
    return fmean(run.excess(scheme, start_s, end_s) for run in runs)


def moved(runs: list[Result], scheme: str) -> float:
    return fmean(run.moved_per_s(scheme, SETTLED_S, END_S) for run in runs)


def swing(runs: list[Result], scheme: str) -> float:
    loads = [run.ticks(scheme, "busiest", SETTLED_S, END_S) for run in runs]
    return fmean(max(load) - min(load) for load in loads)


def convergence(report: Report, case: Case, others: list[str] | None = None) -> list[Result]:
    runs = case.run(["ecmp", *(others or []), OURS])
    ecmp = excess(runs, "ecmp")

    report.section(f"Small flows, {case}", "ECMP", backend=SIMULATED)
    report.figure("busiest link / best at 20 s", excess(runs, OURS, SETTLED_S - 1, SETTLED_S),
                  ecmp, NEAR_BEST, row=EXCESS_ROW)
    if len(runs) > 1:
        report.figure("  the worst seed",
                      max(run.excess(OURS, SETTLED_S - 1, SETTLED_S) for run in runs))
    report.figure("busiest link / best afterwards", excess(runs, OURS), ecmp, NEAR_BEST,
                  row=EXCESS_ROW)
    report.figure("  with counters read once a second",
                  excess(case.rerun(runs, "--counter-ms 1000"), OURS), ecmp, NEAR_BEST,
                  row=EXCESS_ROW)
    by_channel = case.rerun(runs, "--transit-ms 0")
    report.figure("  with readings by the channel", excess(by_channel, OURS), ecmp, NEAR_BEST,
                  row=EXCESS_ROW)
    report.figure("  in a Tomahawk 4's table",
                  excess(case.rerun(runs, "--profile tomahawk4"), OURS), ecmp)
    report.figure("traffic moved per second afterwards", moved(runs, OURS), moved(runs, "ecmp"),
                  at_most(0.01), ".2%", row=MOVED_ROW)
    report.figure("  with readings by the channel", moved(by_channel, OURS), moved(runs, "ecmp"),
                  at_most(0.01), ".2%", row=MOVED_ROW)
    return runs


def comparison(report: Report, runs: list[Result]) -> None:
    report.section("The same under other schemes, from 20 s on", OURS, backend=SIMULATED)
    for scheme in OTHERS:
        # The default rule must be the better of the two.
        target = at_least(excess(runs, OURS)) if scheme == "sum" else None
        report.figure(f"{scheme}: busiest link / best", excess(runs, scheme), excess(runs, OURS),
                      target, row=f"`{scheme}` instead: busiest link / best")
    report.figure("undamped: traffic moved per second", moved(runs, "undamped"), moved(runs, OURS),
                  at_least(0.01), ".2%")
    report.figure("undamped: swing of the busiest link's load", swing(runs, "undamped"),
                  swing(runs, OURS), at_least(0.25), ".0%")


def saturation(report: Report, case: Case) -> None:
    runs = case.run(["ecmp", OURS])
    report.section(f"Small flows where links saturate, {case}", "ECMP", backend=SIMULATED)
    report.figure("best possible load", fmean(run.best_load for run in runs))
    report.figure("busiest link / best from 20 s on", excess(runs, OURS), excess(runs, "ecmp"))


def small_flows(report: Report) -> None:
    convergence(report, Case(16, 8, 44, seeds=12))

    busy, picture = Case(16, 8, 70, seeds=12), build_folder() / "adapt.svg"
    comparison(report, convergence(report, busy, OTHERS))
    simulate(busy.options, ["ecmp", *OTHERS, OURS], 1, picture=picture)
    report.plot(picture, "Simulated link load over time, under each scheme")

    saturation(report, Case(16, 8, 80, seeds=12))
    convergence(report, Case(32, 16, 65, seeds=4))
    convergence(report, Case(64, 32, 65, seeds=2))
    convergence(report, Case(128, 64, 65, seeds=1))
