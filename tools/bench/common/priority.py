# SPDX-License-Identifier: GPL-2.0-or-later
"""The seven jobs of lab/jobs.py with no colours, where the controller gives one priority.

The yardstick is that job alone, with policy routes that spread its flows over all six spines. The
first ten iterations, in which the flows are found, are not counted.
"""
import math
from statistics import median

from bench.common.report import CannotMeasure, Report, at_most
from lab.jobs import BLACK, GRAY, LEAVES, LINK_MBITS, Cluster, build_fabric, running_cluster
from lab.load import set_speeds
from lab.shaped import FIRST_TABLE, link_local
from lab.station import STATION, managed

ITERATIONS = 30
# The controller must first see the flows.
FIRST_ITERATIONS = 10
SLOWDOWN_LIMIT = 1.4


def route_apart(cluster: Cluster) -> None:
    """Policy routes send each leaf's part of the priority job by the spines in turn."""
    network, spines = cluster.network, BLACK + GRAY
    for first, leaf in enumerate(LEAVES):
        for table, spine in enumerate(spines, FIRST_TABLE):
            gateway = link_local(network, spine, f"to-{leaf}")
            network[leaf].ip(f"route add 0/0 via inet6 {gateway} dev to-{spine} table {table}")
        for n, address in enumerate(cluster.priority.addresses[first::len(LEAVES)]):
            network[leaf].ip(f"rule add from {address} lookup {FIRST_TABLE + n % len(spines)}")


def contended_ms(cluster: Cluster, iterations: int) -> tuple[list[float], list[float]]:
    """The priority job's times, and those of the last of the others."""
    ours, theirs = [], []
    for _ in range(iterations):
        ours.append(1000 * cluster.iterate(contended=True, others_finish=False))
        theirs.append(1000 * max(job.finish_burst() for job in cluster.others))
    return ours, theirs


def steered_ms(backend: str) -> tuple[list[float], list[float]]:
    fabric = build_fabric(colored=False)
    fabric.add_outsider(STATION)
    for switch in fabric.switches.values():
        switch.weft, switch.backend = True, backend
    with running_cluster(fabric) as cluster, managed(cluster.network) as station:
        for name in fabric.switches:
            set_speeds(cluster.network[name],
                       {port.name: LINK_MBITS for port in fabric.fabric_ports(name)})
        station.start_controller()
        station.wait_until_active(len(fabric.switches))
        station.ask("job", "add", "1", "--priority=1", *cluster.priority.addresses)
        return contended_ms(cluster, FIRST_ITERATIONS + ITERATIONS)


def measure_priority(report: Report, backends: list[str]) -> None:
    with running_cluster(build_fabric(colored=False)) as cluster:
        ecmp, ecmp_others = contended_ms(cluster, ITERATIONS)
        route_apart(cluster)
        alone_ms = median(1000 * cluster.iterate(contended=False) for _ in range(ITERATIONS))
    if alone_ms == math.inf:
        raise CannotMeasure("the priority job lost packets when it was alone")
    for backend in backends:
        ours, others = steered_ms(backend)
        settled = ours[FIRST_ITERATIONS:]
        report.section(f"{backend}: priority by the controller, {ITERATIONS} iterations", "ECMP",
                       backend=backend)
        report.figure("alone on all spines, its flows apart, ms", alone_ms, spec=".1f")
        report.figure("median with the others, ms", median(settled), median(ecmp),
                      at_most(SLOWDOWN_LIMIT * alone_ms), ".1f",
                      row=f"by priority: median ms, within {SLOWDOWN_LIMIT} times alone")
        report.figure("worst with the others, ms", max(settled), max(ecmp), spec=".1f")
        report.figure("median, times as long as alone", median(settled) / alone_ms,
                      median(ecmp) / alone_ms)
        report.figure("worst, times as long as alone", max(settled) / alone_ms,
                      max(ecmp) / alone_ms)
        report.figure("slow iterations before that",
                      sum(each > SLOWDOWN_LIMIT * alone_ms for each in ours[:FIRST_ITERATIONS]),
                      spec=".0f")
        report.figure("the other jobs, median, ms", median(others[FIRST_ITERATIONS:]),
                      median(ecmp_others), spec=".1f")
