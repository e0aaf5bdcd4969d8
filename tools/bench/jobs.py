# SPDX-License-Identifier: GPL-2.0-or-later
"""A job of 32 GPU addresses shares six spines and lossless 10 Mbit/s links with six jobs of 16. It
has three spines as an exclusive colour, or a priority at the controller. Last, a stream of 5,000
packets a second fails over to its backup colour.

In an iteration each GPU sends 28 packets of 1,400 bytes to the next in its ring, which is on the
other leaf. The iteration ends when the last arrives. The six other jobs all start just ahead of the
priority job. The baseline is FRR alone, with ECMP over all six spines. Packet sockets on the black
spines count the foreign bytes.

Alone, the job is slower on its colour, where it has half the links. Source ports are drawn once for
each fabric, so the times in milliseconds vary with the hash. common/priority.py has the method for
priority.

For the failover, a leaf has one uplink of the primary colour and one of the backup, and one end of
the primary link is taken down. The loss is the packets that never arrive, as time. The baseline is
FRR alone, which prefers one spine by `weight`.
"""
import argparse
import math
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from bench.common.failover import loss_ms, primary_and_backup
from bench.common.options import add_backends, add_parts
from bench.common.priority import measure_priority
from bench.common.report import CannotMeasure, Report, at_most, build_folder
from lab.fabric import Fabric
from lab.jobs import build_fabric, running_cluster
from lab.runner import running
from lab.shaped import ECMP

ITERATIONS = 100
ITERATIONS_WITHOUT_GRAY = 20
SLOWDOWN_LIMIT = 1.05

FAILURES = {"carrier lost": ("spine1", "to-leaf1"), "port shut": ("leaf1", "to-spine1")}
TRIALS = 10
LOSS_LIMIT_MS = 10

INKS = {ECMP: "#c2410c", "kernel": "#111", "emu": "#2563eb"}


@dataclass
class Run:
    alone_ms: list[float] = field(default_factory=list)
    contended_ms: list[float] = field(default_factory=list)
    without_gray_ms: list[float] = field(default_factory=list)
    black_bytes: Counter[str] = field(default_factory=Counter)
    black_bytes_without_gray: Counter[str] = field(default_factory=Counter)


def run_jobs(backend: str) -> Run:
    run, colored = Run(), backend != ECMP
    fabric = build_fabric(colored)
    for switch in fabric.switches.values() if colored else ():
        switch.backend = backend
    with running_cluster(fabric) as cluster:
        # In turn, so that whatever else the machine does hits both alike.
        for _ in range(ITERATIONS):
            run.alone_ms.append(1000 * cluster.iterate(contended=False))
            run.contended_ms.append(1000 * cluster.iterate(contended=True))
            run.black_bytes += cluster.take_black_bytes()

        # Gray fails with its queues full.
        cluster.iterate(contended=True, others_finish=False)
        with cluster.gray_failed():
            for _ in range(ITERATIONS_WITHOUT_GRAY):
                seconds = cluster.iterate(contended=True, others_finish=not colored)
                run.without_gray_ms.append(1000 * seconds)
                run.black_bytes_without_gray += cluster.take_black_bytes()
    # Every ratio is to the time alone, so an infinite one would meet its target.
    if math.inf in run.alone_ms:
        raise CannotMeasure("the priority job lost packets when it was alone")
    if not run.black_bytes["priority"] or not run.black_bytes_without_gray["priority"]:
        raise CannotMeasure("the taps on the black spines saw nothing")
    return run


def percentile(values: list[float], percent: int) -> float:
    return sorted(values)[math.ceil(percent * len(values) / 100) - 1]


def draw(path: Path, runs: dict[str, Run]) -> None:
    """Each iteration's time: alone, then with the others, then with gray failed as well."""
    left, top, width, height = 60, 40, 660, 300
    series = {name: (INKS[name], run.alone_ms + run.contended_ms + run.without_gray_ms)
              for name, run in runs.items()}
    count = 2 * ITERATIONS + ITERATIONS_WITHOUT_GRAY
    longest_ms = max(each for _, times in series.values() for each in times if each < math.inf)
    full_ms = 200 * math.ceil(longest_ms / 200)

    def x(index: int) -> float:
        return left + width * index / count

    def y(time_ms: float) -> float:
        return top + height * (1 - min(time_ms, full_ms) / full_ms)

    parts = ['<rect width="100%" height="100%" fill="white"/>',
             f'<text x="{left}" y="20">The priority job\'s time for each iteration, in ms</text>']
    for tick in range(0, full_ms + 1, 200):
        parts += [f'<path d="M{left} {y(tick):.1f}h{width}" stroke="#ddd"/>',
                  f'<text x="{left - 8}" y="{y(tick) + 4:.1f}" text-anchor="end">{tick}</text>']
    for n, phase in enumerate(("alone", "with six other jobs", "and gray failed")):
        parts += [f'<path d="M{x(n * ITERATIONS):.1f} {top}v{height}" stroke="#999"/>',
                  f'<text x="{x(n * ITERATIONS):.1f}" y="{top + height + 18}">{phase}</text>']
    for rank, (name, (ink, times)) in enumerate(series.items()):
        points = " ".join(f"{x(n):.1f},{y(each):.1f}" for n, each in enumerate(times))
        parts += [f'<polyline points="{points}" fill="none" stroke="{ink}" stroke-width="2"/>',
                  f'<text x="{x(count) + 6}" y="{top + 12 + 18 * rank}" fill="{ink}">{name}</text>']
    path.write_text('<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 800 370" font-size="13"'
                    ' font-family="sans-serif">\n' + "\n".join(parts) + "\n</svg>\n")


def compare(report: Report, backend: str, ours: Run, ecmp: Run) -> None:
    report.section(f"The priority job, {ITERATIONS} iterations, on {backend}", ECMP,
                   backend=backend)
    foreign = "foreign MB on the colour"
    for name, percent in (("median", 50), ("99th percentile", 99)):
        alone = [percentile(run.alone_ms, percent) for run in (ours, ecmp)]
        contended = [percentile(run.contended_ms, percent) for run in (ours, ecmp)]
        report.figure(f"{name} alone, ms", alone[0], alone[1], spec=".1f")
        report.figure(f"{name} with the others, ms", contended[0], contended[1],
                      at_most(SLOWDOWN_LIMIT * alone[0]), ".1f",
                      row=f"on a colour: {name} ms, within {SLOWDOWN_LIMIT} times alone there")
        report.figure(f"{name}, times as long as alone", contended[0] / alone[0],
                      contended[1] / alone[1])
    report.figure("median with gray failed, times as long as alone",
                  median(ours.without_gray_ms) / median(ours.alone_ms),
                  median(ecmp.without_gray_ms) / median(ecmp.alone_ms), at_most(SLOWDOWN_LIMIT),
                  row="with the other colour failed: median, times alone")
    report.figure("foreign MB on black links", ours.black_bytes["foreign"] / 1e6,
                  ecmp.black_bytes["foreign"] / 1e6, at_most(0), ".6g", row=foreign)
    report.figure("the same while gray fails", ours.black_bytes_without_gray["foreign"] / 1e6,
                  ecmp.black_bytes_without_gray["foreign"] / 1e6, at_most(0), ".6g", row=foreign)


def measure_jobs(report: Report, backends: list[str]) -> None:
    runs, picture = {ECMP: run_jobs(ECMP)}, build_folder() / "jobs.svg"
    for backend in backends:
        runs[backend] = run_jobs(backend)
        compare(report, backend, runs[backend], runs[ECMP])
    draw(picture, runs)
    report.plot(picture, "The priority job's time for each iteration, on a colour and under ECMP")


def losses_ms(fabric: Fabric) -> dict[str, list[float]]:
    with running(fabric) as network:
        return {name: [loss_ms(network, *end) for _ in range(TRIALS)]
                for name, end in FAILURES.items()}


def measure_failover(report: Report, backends: list[str]) -> None:
    stock = losses_ms(primary_and_backup(colored=False))
    for backend in backends:
        ours = losses_ms(primary_and_backup(colored=True, backend=backend))
        report.section(f"Loss on failing over to the backup, {TRIALS} trials, on {backend}",
                       "FRR alone", backend=backend)
        for name in FAILURES:
            report.figure(f"{name}, median, ms", median(ours[name]), median(stock[name]),
                          spec=".1f")
            report.figure(f"{name}, worst, ms", max(ours[name]), max(stock[name]),
                          at_most(LOSS_LIMIT_MS), ".1f", row="failover: ms lost, worst")


PARTS = {"colors": measure_jobs, "priority": measure_priority, "failover": measure_failover}
SPLIT_BY = ("parts",)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_backends(parser)
    add_parts(parser, PARTS)


def measure(report: Report, arguments: argparse.Namespace) -> None:
    for part in arguments.parts:
        PARTS[part](report, arguments.backends)
