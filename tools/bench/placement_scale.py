# SPDX-License-Identifier: GPL-2.0-or-later
"""weft-controller and a real NATS server, with many simulated switches.

Each switch has its own TLS connection and credentials, reports every second, and obeys its leases.
Their flows are a permutation, on uplinks drawn by lot.
"""
import os
import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from resource import RLIMIT_NOFILE, getrlimit, setrlimit

from bench.common.report import Report, at_least, at_most
from lab.runner import add_node
from lab.simulated import SimulatedFabric
from lab.station import PAGE_PORTS, Station, http_get, station_on
from lab.wait import NotYet, wait_until

# No back end takes part.
CONTROLLER = "Controller"
DRAWS = 5
RUN_S = 30
LEASE_S = 5
# A report that the controller has not counted this long after the end is not accepted.
LAST_REPORTS_S = 1
ACCEPTED = 'reports_total{outcome="accepted"}'


@contextmanager
def station_for(fabric: SimulatedFabric) -> Iterator[Station]:
    with tempfile.TemporaryDirectory() as logs, ExitStack() as cleanup:
        node = add_node("station", Path(logs), cleanup)
        node.ip("link set dev lo up")
        with station_on(node, list(fabric.switches)) as station:
            yield station


def with_permutation(fabric: SimulatedFabric) -> SimulatedFabric:
    """Each leaf sends and receives one line-rate flow for each uplink, on uplinks drawn by lot."""
    uplinks = len(fabric.leaves[0].neighbors)
    for _ in range(uplinks):
        ring = random.sample(fabric.leaves, len(fabric.leaves))
        for source, target in pairwise([*ring, ring[0]]):
            fabric.add_flow(source, target, random.randrange(uplinks))
    return fabric


def metric(station: Station, name: str) -> float:
    page = http_get(station.node, PAGE_PORTS["controller1"], "/metrics")[1]
    return float(dict(line.rsplit(" ", 1) for line in page.splitlines())[f"weft_controller_{name}"])


def cpu_s(station: Station, name: str) -> float:
    fields = Path(f"/proc/{station.processes[name].pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def planning(report: Report) -> None:
    """The controller hears every switch before it is active, so its first plan has all to do."""
    times_ms, before, after = [], 0, 0
    with station_for(SimulatedFabric(leaves=128, spines=64)) as station:
        for _ in range(DRAWS):
            fabric = with_permutation(SimulatedFabric(leaves=128, spines=64))
            before += fabric.collisions()
            with fabric.reporting(station):
                station.start_controller("controller1", "--takeover=2.5")
                wait_until("the leases", lambda: all(leaf.lease for leaf in fabric.leaves))
                after += fabric.collisions()
                times_ms.append(1000 * metric(station, "slowest_plan_seconds"))
                station.stop("controller1")
    report.section(f"Planning 8,192 flows on 128 leaves x 64 spines, {DRAWS} draws", "As hashed",
                   backend=CONTROLLER)
    report.figure("ms from reports to leases, the slowest plan", max(times_ms), None, at_most(100),
                  ".1f", row="planning 8,192 flows: ms, slowest")
    report.figure("overfull links after one plan", after, before, at_most(0), "d",
                  row="overfull links")


def keeping_up(report: Report) -> None:
    fabric = with_permutation(SimulatedFabric(leaves=76, spines=16, pods=10, supers_per_plane=5))
    before = fabric.collisions()
    with station_for(fabric) as station:
        station.start_controller()
        station.wait_until_active(0)
        with fabric.reporting(station):
            begun_s, used_s = time.monotonic(), cpu_s(station, "controller1")
            time.sleep(RUN_S)
            ended_s, sent = time.monotonic(), fabric.reports_sent
            used_s = cpu_s(station, "controller1") - used_s
        with suppress(NotYet):
            wait_until("the last reports", lambda: metric(station, ACCEPTED) >= fabric.reports_sent,
                       LAST_REPORTS_S)
        accepted = metric(station, ACCEPTED)
        slowest_ms = 1000 * metric(station, "slowest_plan_seconds")

    gaps_s = [b - a for leaf in fabric.leaves
              for a, b in pairwise([begun_s, *leaf.lease_times_s, ended_s])]
    flows = sum(len(leaf.report.flows) for leaf in fabric.leaves)
    report.section(f"{len(fabric.switches):,} switches in five stages with {flows:,} flows, "
                   f"for {RUN_S} s", "As hashed", backend=CONTROLLER)
    report.figure("reports a second", sent / (ended_s - begun_s), None, at_least(990), ".0f")
    report.figure("reports not accepted", fabric.reports_sent - accepted, None, at_most(0), ".0f")
    report.figure("longest wait for a lease, s", max(gaps_s), None, at_most(LEASE_S - 1), ".1f")
    report.figure("overfull links at the end", fabric.collisions(), before, at_most(0), "d",
                  row="overfull links")
    report.figure("the controller's CPU, of one core", used_s / (ended_s - begun_s), spec=".0%")
    report.figure("its slowest plan, ms", slowest_ms, spec=".0f")


def measure(report: Report) -> None:
    setrlimit(RLIMIT_NOFILE, (getrlimit(RLIMIT_NOFILE)[1],) * 2)
    planning(report)
    keeping_up(report)
