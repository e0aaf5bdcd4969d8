# SPDX-License-Identifier: GPL-2.0-or-later
"""./dev demo colors: a priority job keeps its pace whatever six other jobs do."""

from pathlib import Path
from statistics import median

from lab.jobs import DRAWING, Cluster, build_fabric, running_cluster
from lab.report import bar

ITERATIONS = 7
SLOWDOWN_LIMIT = 1.05
FULL_BAR_MS = 800


def show_times(cluster: Cluster, title: str, *, contended: bool, gray_up: bool = True) -> float:
    times_s = [
        cluster.iterate(contended=contended, others_finish=gray_up) for _ in range(ITERATIONS)
    ]
    time_ms = 1000 * median(times_s)
    print(f"  {title:26}{time_ms:5.0f} ms  {bar(min(time_ms, FULL_BAR_MS), FULL_BAR_MS)}",
          flush=True)
    return time_ms


def tell_story(logs: Path) -> bool:
    print(f"{DRAWING}\n")
    print("Each job's GPUs do all-reduce bursts over shaped links. The times are job 1's medians.")

    print("\n1. Plain ECMP: every job uses all six spines. Starting eight switches...", flush=True)
    with running_cluster(build_fabric(False), logs / "ecmp") as cluster:
        show_times(cluster, "alone", contended=False)
        show_times(cluster, "with the others' bursts", contended=True)
        print(f"  Other jobs' bytes on spines 1 to 3: {cluster.take_black_bytes()['foreign']:,}")

    print("\n2. Colours: job 1 has three spines to itself. Starting again...", flush=True)
    with running_cluster(build_fabric(True), logs / "colors") as cluster:
        alone_ms = show_times(cluster, "alone", contended=False)
        worst_ms = show_times(cluster, "with the others' bursts", contended=True)
        counts = cluster.take_black_bytes()
        with cluster.gray_failed():
            failed_ms = show_times(cluster, "and with gray failed", contended=True, gray_up=False)
            counts += cluster.take_black_bytes()
    print(f"  Other jobs' bytes on spines 1 to 3: {counts['foreign']:,}")

    slowdown = max(worst_ms, failed_ms) / alone_ms
    good = slowdown <= SLOWDOWN_LIMIT and counts["priority"] > 0 and not counts["foreign"]
    print(f"  {'OK' if good else 'FAILED'}: job 1 takes {slowdown:.2f} times as long as alone",
          f"(limit {SLOWDOWN_LIMIT})")
    return good
