# SPDX-License-Identifier: GPL-2.0-or-later
"""A priority job among six others, by a colour or by the controller, and a backup colour."""
import argparse
import math
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from bench.common.failover import loss_ms, primary_and_backup
from bench.common.priority import measure_priority
from bench.common.report import CannotMeasure, Report, at_most, build_folder
from lab.jobs import build_fabric, running_cluster
from lab.runner import running

ITERATIONS = 100
ITERATIONS_WITHOUT_GRAY = 20
SLOWDOWN_LIMIT = 1.05

FAILURES = {"carrier lost": ("spine1", "to-leaf1"), "port shut": ("leaf1", "to-spine1")}
TRIALS = 10
LOSS_LIMIT_MS = 10


@dataclass
class Run:
    alone_ms: list[float] = field(default_factory=list)
    contended_ms: list[float] = field(default_factory=list)
    without_gray_ms: list[float] = field(default_factory=list)
    black_bytes: Counter[str] = field(default_factory=Counter)
    black_bytes_without_gray: Counter[str] = field(default_factory=Counter)


def run_jobs(colored: bool) -> Run:
    run = Run()
    with running_cluster(build_fabric(colored)) as cluster:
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


def draw(path: Path, ours: Run, ecmp: Run) -> None:
    """Each iteration's time: alone, then with the others, then with gray failed as well."""
    left, top, width, height = 60, 40, 660, 300
    series = {
        name: (ink, run.alone_ms + run.contended_ms + run.without_gray_ms)
        for name, ink, run in (("ECMP", "#c2410c", ecmp), ("colours", "#111", ours))
    }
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
    for name, (ink, times) in series.items():
        points = " ".join(f"{x(n):.1f},{y(each):.1f}" for n, each in enumerate(times))
        parts += [f'<polyline points="{points}" fill="none" stroke="{ink}" stroke-width="2"/>',
                  f'<text x="{x(count) + 6}" y="{y(times[-1]) + 4:.1f}" fill="{ink}">{name}</text>']
    path.write_text('<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 800 370" font-size="13"'
                    ' font-family="sans-serif">\n' + "\n".join(parts) + "\n</svg>\n")


def measure_jobs(report: Report) -> None:
    ecmp, ours = run_jobs(colored=False), run_jobs(colored=True)
    report.section(f"The priority job, {ITERATIONS} iterations", baseline="ECMP")
    for name, percent in (("median", 50), ("99th percentile", 99)):
        alone = [percentile(run.alone_ms, percent) for run in (ours, ecmp)]
        contended = [percentile(run.contended_ms, percent) for run in (ours, ecmp)]
        report.figure(f"{name} alone, ms", alone[0], alone[1], spec=".1f")
        report.figure(f"{name} with the others, ms", contended[0], contended[1], spec=".1f")
        report.figure(f"{name}, times as long as alone", contended[0] / alone[0],
                      contended[1] / alone[1], at_most(SLOWDOWN_LIMIT))
    report.figure("median with gray failed, times as long as alone",
                  median(ours.without_gray_ms) / median(ours.alone_ms),
                  median(ecmp.without_gray_ms) / median(ecmp.alone_ms), at_most(SLOWDOWN_LIMIT))
    report.figure("foreign MB on black links", ours.black_bytes["foreign"] / 1e6,
                  ecmp.black_bytes["foreign"] / 1e6, at_most(0), spec=".6g")
    report.figure("the same while gray fails", ours.black_bytes_without_gray["foreign"] / 1e6,
                  ecmp.black_bytes_without_gray["foreign"] / 1e6, at_most(0), spec=".6g")
    draw(build_folder() / "jobs.svg", ours, ecmp)
    print(f"  Drawn in {build_folder() / 'jobs.svg'}")


def measure_failover(report: Report) -> None:
    def losses_ms(colored: bool) -> dict[str, list[float]]:
        with running(primary_and_backup(colored=colored)) as network:
            return {name: [loss_ms(network, *end) for _ in range(TRIALS)]
                    for name, end in FAILURES.items()}

    stock, ours = losses_ms(colored=False), losses_ms(colored=True)
    report.section(f"Loss on failing over to the backup, {TRIALS} trials", baseline="FRR alone")
    for name in FAILURES:
        report.figure(f"{name}, median, ms", median(ours[name]), median(stock[name]), spec=".1f")
        report.figure(f"{name}, worst, ms", max(ours[name]), max(stock[name]),
                      at_most(LOSS_LIMIT_MS), spec=".1f")


PARTS = {"colors": measure_jobs, "priority": measure_priority, "failover": measure_failover}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))


def measure(report: Report, arguments: argparse.Namespace) -> None:
    for part in arguments.parts:
        PARTS[part](report)
