# SPDX-License-Identifier: GPL-2.0-or-later
"""Open MPI's ring all-reduce runs over TCP, with eight ranks on 10 Mbit/s links in dynamic mode,
back to back or with pauses for compute.

Eight ranks, one a server, alternate between two leaves. So every step of the ring crosses the four
spines, with four flows each way. Links are shaped to 10 Mbit/s. Each draw is a new job of eight
iterations, with new connections. An all-reduce lasts from when the last rank enters it until the
last one leaves. Its time is given as a multiple of the same job's median with its flows placed
apart by hand on a stock fabric. Iterations count from the fourth on. Compute pauses are left out.
The library is Debian's, but a rank that waits sleeps in poll() where it would spin.
"""
import argparse
from dataclasses import dataclass
from functools import partial
from statistics import fmean, median

from bench.common.contest import (APART, Contest, add_congestion_argument, add_contest_arguments,
                                  contest, require_programs)
from bench.common.report import Report, at_least, at_most
from bench.mpi.job import Job, prepare_servers, run_job
from lab.shaped import ECMP, SPINES, Links, Transfer, server

LINKS = Links(mbits=10)
DRAWS = 5
ITERATIONS = 8
UNCOUNTED = 3
LIMIT = 1.15
RANKS = [server(leaf, n) for n in range(SPINES) for leaf in (1, 2)]
# Sorted by leaf, so that taking the spines in turn gives each of a leaf's flows its own.
RING = [Transfer(*pair) for pair in sorted(zip(RANKS, RANKS[1:] + RANKS[:1]))]


@dataclass(frozen=True)
class Scenario:
    title: str
    job: Job


SCENARIOS = {
    "back-to-back": Scenario("512 KiB, back to back", Job(512 << 10, ITERATIONS, 0)),
    "paused": Scenario("384 KiB, and then 0.3 s of compute", Job(384 << 10, ITERATIONS, 0.3)),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_contest_arguments(parser, SCENARIOS, DRAWS)
    add_congestion_argument(parser)


def wire_s(job: Job) -> float:
    """In a ring each rank sends all of the data but its own part, twice."""
    return 2 * job.size_bytes * (1 - 1 / len(RANKS)) / LINKS.bytes_per_s


def compare(report: Report, scenario: Scenario, fabrics: Contest) -> None:
    job, draws = scenario.job, fabrics.options.draws
    apart_s = []
    ratios: dict[str, list[float]] = {name: [] for name in fabrics.networks}
    print(f"\n{scenario.title}")
    for draw in range(1, draws + 1):
        times_s = fabrics.run(partial(run_job, job, RANKS), RING)
        apart_s.append(median(times_s[APART][UNCOUNTED:]))
        print(f"  draw {draw}: {apart_s[-1]:.3f} s apart", flush=True)
        for name, each in times_s.items():
            multiples = [time_s / apart_s[-1] for time_s in each]
            ratios[name] += multiples[UNCOUNTED:]
            print(f"    {name:<8}", *(f"{multiple:.2f}" for multiple in multiples), flush=True)
            if name in fabrics.backends and max(multiples[UNCOUNTED:]) > LIMIT:
                fabrics.explain(name, "too slow")

    report.section(f"{scenario.title}: each all-reduce from the fourth on, {draws} draws, "
                   f"{fabrics.options.congestion}", ECMP, backend=ECMP)
    for name in fabrics.backends:
        report.figure(f"{name}, mean", fmean(ratios[name]), fmean(ratios[ECMP]))
        report.figure(f"{name}, worst", max(ratios[name]), max(ratios[ECMP]), at_most(LIMIT),
                      row="slowest from the fourth on, times that with flows apart", backend=name)
    report.figure("apart, worst", max(ratios[APART]))
    report.condition("apart, seconds of an iteration with its compute", max(apart_s) + job.pause_s,
                     at_most(1))
    # Less would mean that the data did not cross the links.
    report.condition("apart, as a multiple of the wire's time", min(apart_s) / wire_s(job),
                     at_least(1))
    fabrics.report_load(report)


def measure(report: Report, options: argparse.Namespace) -> None:
    require_programs("mpirun")
    with contest(options, (SPINES, SPINES), LINKS) as fabrics:
        fabrics.run(partial(prepare_servers, congestion=options.congestion))
        for name in options.parts:
            compare(report, SCENARIOS[name], fabrics)
