# SPDX-License-Identifier: GPL-2.0-or-later
"""One of four uplinks, each with 1,000 packets a second, starts to lose some where no counter sees
it. Then healthy links are abused with overload, bursts and stopped daemons.

A bridge is spliced into each of a leaf's four uplinks, and drops at random. Each uplink carries
about 1,000 packets a second. The time runs until the leaf gives that uplink no bucket and
"show fabric check" names it. At about one lost packet a second that time is a matter of chance: in
simulation, under 1% of links take over 30 s.

In the abuse, a daemon is stopped for up to 1.5 s at a time. Last, the uplinks lose 0.05%, 0.5%, 5%
and 50%. All four must be named, and half must stay in use.
"""
import argparse
import os
import random
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from bench.common.options import add_backends
from bench.common.report import CannotMeasure, Report, at_least, at_most
from lab import probe
from lab.clos import leaf_spine
from lab.load import shaped, steady_traffic
from lab.runner import Lab, running
from lab.splice import Splice
from lab.wait import eventually

SPINES = [f"spine{n}" for n in range(1, 5)]
# 1,000 packets a second of lab.load's on each uplink.
MBITS = 1000 * len(SPINES) * 1454 * 8 / 1e6
CASES = (("1%", 0.01, "all", 3), ("0.1%", 0.001, "all", 30), ("all IPv4", 1.0, "ip", 1))
PATIENCE_S = 120
SPLIT_BY = ("backends",)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_backends(parser)
    parser.add_argument("--abuse", type=int, default=600, metavar="SECONDS",
                        help="of overload and starving (default 600)")


def check_watched(network: Lab) -> None:
    links = network["leaf1"].show("fabric links").get("links", [])
    assert sum(link.get("health") == "good" for link in links) == len(SPINES)
    assert len(in_use(network)) == len(SPINES)


@contextmanager
def spliced(backend: str) -> Iterator[tuple[Lab, dict[str, Splice]]]:
    fabric = leaf_spine(spines=len(SPINES), links_per_leaf=(1, 1))
    for switch in fabric.switches.values():
        switch.backend = backend
    for spine in SPINES:
        fabric.add_outsider(f"cable-{spine}")
    with running(fabric) as network:
        splices = {spine: Splice(network, spine, "to-leaf1", f"cable-{spine}") for spine in SPINES}
        eventually(lambda: check_watched(network))
        yield network, splices


def in_use(network: Lab) -> set[str]:
    paths = network["leaf1"].show("fabric route 10.2.1.0/24").get("paths", [])
    return {path["hostname"] for path in paths if path.get("programmedPercent")}


def is_named(network: Lab, spine: str) -> bool:
    problems = network["leaf1"].show("fabric check")["problems"]
    return any(each.startswith(f"to-{spine} loses") for each in problems)


def seconds_to_drain(network: Lab, splice: Splice, spine: str, part: float, protocol: str) -> float:
    with splice.losing("leaf1", part, protocol):
        start_s = time.monotonic()
        while time.monotonic() < start_s + PATIENCE_S:
            if spine not in in_use(network) and is_named(network, spine):
                return time.monotonic() - start_s
    return float("inf")


def share_kept(network: Lab, splices: dict[str, Splice]) -> float:
    """Each uplink is ten times as lossy as the one before."""
    with ExitStack() as cleanup:
        for n, splice in enumerate(splices.values()):
            cleanup.enter_context(splice.losing("leaf1", 0.0005 * 10**n))

        def check() -> None:
            assert all(is_named(network, spine) for spine in SPINES)

        eventually(check, PATIENCE_S)
        flows = probe.flows_between(network.fabric, "host1", "host2", 4, 400)
        used = probe.send(network, "host1", flows).port_shares("leaf1")
    return len(used) / len(SPINES)


def starve(network: Lab) -> None:
    daemons = network.daemons[random.choice(list(network.daemons))].processes
    pid = daemons[random.choice(["weft-shim", "weft-shim", "zebra", "bgpd"])].pid
    os.kill(pid, signal.SIGSTOP)
    time.sleep(random.uniform(0, 1.5))
    os.kill(pid, signal.SIGCONT)


def alarms(network: Lab) -> int:
    return sum((network[name].logs / "bgpd.log").read_text().count("is lossy")
               for name in network.fabric.switches)


def false_alarms(network: Lab, seconds: int) -> int:
    end_s = time.monotonic() + seconds
    with ExitStack() as cleanup:
        for spine in SPINES:
            cleanup.enter_context(shaped(network["leaf1"], f"to-{spine}", MBITS / 4))
            cleanup.enter_context(shaped(network[spine], "to-leaf2", MBITS / 5))
        while time.monotonic() < end_s:
            with steady_traffic(network, "host1", "host2", MBITS * random.choice([0.1, 0.9, 1.2])):
                for _ in range(random.randrange(1, 5)):
                    starve(network)
    if gone := [f"{name}'s {daemon}" for name, daemons in network.daemons.items()
                for daemon, process in daemons.processes.items() if process.poll() is not None]:
        raise CannotMeasure(f"{', '.join(gone)} exited, and so could raise no alarm")
    return alarms(network)


def measure(report: Report, arguments: argparse.Namespace) -> None:
    for backend in arguments.backends:
        report.section(f"Seconds to drain and name a link on {backend}, worst of {len(SPINES)}",
                       "Best", backend=backend)
        for name, part, protocol, limit_s in CASES:
            with spliced(backend) as (network, splices):
                times_s = []
                with steady_traffic(network, "host1", "host2", MBITS):
                    for spine, splice in splices.items():
                        eventually(lambda: check_watched(network), 3 * PATIENCE_S)
                        times_s.append(seconds_to_drain(network, splice, spine, part, protocol))
            report.figure(f"it loses {name}", max(times_s), min(times_s), at_most(limit_s), ".1f",
                          row=f"seconds to drain, losing {name}")

        report.section(f"Safety on {backend}", "", backend=backend)
        with spliced(backend) as (network, splices):
            report.figure(f"links found lossy in {arguments.abuse} s of abuse",
                          false_alarms(network, arguments.abuse), None, at_most(0), "d")
            with steady_traffic(network, "host1", "host2", MBITS):
                report.figure("capacity in use with every uplink lossy",
                              share_kept(network, splices), None, at_least(0.5), ".0%")
            if not alarms(network):
                raise CannotMeasure("the logs show no lossy link even now, so their count is void")
