# SPDX-License-Identifier: GPL-2.0-or-later
"""One leaf with default options and two colours has 1,024 origins: 16,000 prefixes over 64 uplinks,
or 100,000 over 8. In each mode and family, 1,000 flows are traced while an uplink and a spine fail.

Half of the uplinks are an exclusive colour, and in static mode the other half are pins. The spines
are scripted. CPU and memory may be ten times those with a tenth of the origins and prefixes. Idle
is with no traffic, and spines that beat twice a second.

The flows go to random prefixes. They are traced again and again, and "show fabric check" is asked,
while a gray uplink fails and then a black spine's session ends. A flow has moved if it is ever seen
off its first uplink, although that uplink still works.
"""
import argparse
import itertools
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from bench.common.options import add_backends
from bench.common.report import CannotMeasure, Report, at_most
from bench.scale.cluster import FLOWS_PER_HOST, Cluster, clustered
from bench.scale.failures import harm_of, repeated
from bench.scale.spines import HEARTBEAT_S, IDLE_HEARTBEAT_S, MODES, Scale
from lab.fabric import FAMILIES

SHAPES = {"wide": Scale(64, 1024, 16_000), "deep": Scale(8, 1024, 100_000)}
IDLE_AFTER_S, IDLE_S = 3, 5
VIEWS = ("summary", "neighbors", "links", "groups", "colors", "pins", "check")
SPLIT_BY = ("backends", "shapes", "modes")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_backends(parser)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument("--families", nargs="+", type=int, choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--logs", type=Path, help="a folder to keep the daemons' logs in")


@dataclass(frozen=True)
class Usage:
    cpu_s: float
    memory_mb: float


def converge(cluster: Cluster) -> Usage:
    cluster.announce()
    cluster.wait_until_quiet()
    return Usage(sum(cluster.cpu_s().values()), sum(cluster.memory_bytes().values()) / 1e6)


def measure_idling(report: Report, cluster: Cluster) -> None:
    cluster.spines.heartbeat_s = IDLE_HEARTBEAT_S
    time.sleep(IDLE_AFTER_S)
    before = cluster.cpu_s()
    time.sleep(IDLE_S)
    shares = {name: (used_s - before[name]) / IDLE_S for name, used_s in cluster.cpu_s().items()}
    cluster.spines.heartbeat_s = HEARTBEAT_S
    report.figure("idle: share of a core, all daemons", sum(shares.values()), None, at_most(0.03),
                  ".1%")
    report.figure("  the shim's part", shares["weft-shim"], spec=".1%")


def measure_shows(report: Report, cluster: Cluster) -> None:
    """How long bgpd is held shows in how late it answers another terminal."""
    before = cluster.memory_bytes()["bgpd"]
    held_s = {}
    with socket.socket(socket.AF_UNIX) as terminal:
        terminal.connect(str(cluster.leaf.path("/run/frr/leaf1/bgpd.vty")))

        def ask() -> None:
            terminal.sendall(b"\0")
            terminal.recv(4, socket.MSG_WAITALL)

        for view in VIEWS:
            with repeated(ask, 0.005) as times_s:
                cluster.leaf.run("sh", "-c", '"$@" >/dev/null', "sh", *cluster.leaf.vtysh_argv(
                    f"show fabric {view}", f"show fabric {view} json"))
            held_s[view] = max(times_s)
    worst = max(held_s, key=lambda view: held_s[view])
    report.figure(f'"show fabric {worst}" holds bgpd, ms', 1000 * held_s[worst], None, at_most(50),
                  ".0f", row="a `show` holds bgpd, ms")
    report.figure("bgpd's growth over all the views", cluster.memory_bytes()["bgpd"] / before - 1,
                  None, at_most(0.02), ".1%", row="memory that views leave in bgpd")


def measure_failure(report: Report, cluster: Cluster, name: str, spine: int,
                    fail: Callable[[int], None]) -> None:
    with repeated(lambda: cluster.leaf.show("fabric check"), 0.5) as checks_s:
        harm = harm_of(cluster, spine, fail)
    report.figure(f"{name}: other flows moved", harm.moved, None, at_most(0), "d",
                  row="other flows moved")
    report.figure("  other flows that lost a packet", harm.dropped, None, at_most(0), "d")
    report.figure("  flows seen outside their colour", harm.leaked, None, at_most(0), "d")
    report.figure("  flows with no working uplink at the end", harm.stranded, None, at_most(0), "d")
    report.figure("  the slowest check, s", max(checks_s), None, at_most(1), ".2f")


def measure_case(report: Report, scale: Scale, mode: str, backend: str, logs: Path | None) -> None:
    report.section(f"{backend}, {mode}, IPv{scale.family}: {scale.spines} uplinks, "
                   f"{scale.origins:,} origins, {scale.prefixes:,} prefixes", "A tenth",
                   backend=backend)
    tenth = replace(scale, origins=scale.origins // 10, prefixes=scale.prefixes // 10)
    with clustered(tenth, mode, backend) as cluster:
        small = converge(cluster)
    with clustered(scale, mode, backend, logs) as cluster:
        large = converge(cluster)
        report.figure("CPU until it has converged, s", large.cpu_s, small.cpu_s,
                      at_most(10 * small.cpu_s), ".1f",
                      row="CPU s to converge, within 10 times a tenth's")
        report.figure("memory of all daemons, MB", large.memory_mb, small.memory_mb,
                      at_most(10 * small.memory_mb), ".0f", row="memory, MB, within 10 times")
        if mode == "static" and len(set(cluster.exits()[:FLOWS_PER_HOST])) > 1:
            raise CannotMeasure("host1 is not pinned")
        measure_shows(report, cluster)
        measure_idling(report, cluster)
        measure_failure(report, cluster, "an uplink fails", 1, cluster.cut_uplink)
        measure_failure(report, cluster, "a spine fails", scale.spines - 1, cluster.end_session)
        problems = cluster.leaf.show("fabric check")["problems"]
        report.figure("problems that check finds at the end", len(problems), None, at_most(0), "d")
        for problem in problems[:3]:
            print(f"    {problem}")


def measure(report: Report, arguments: argparse.Namespace) -> None:
    for backend, shape, mode, family in itertools.product(
            arguments.backends, arguments.shapes, arguments.modes, arguments.families):
        measure_case(report, replace(SHAPES[shape], family=family), mode, backend, arguments.logs)
