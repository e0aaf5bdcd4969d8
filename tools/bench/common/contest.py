# SPDX-License-Identifier: GPL-2.0-or-later
"""The same traffic at the same time on several shaped fabrics: each back end, and the yardsticks.

The links are so slow that one machine can run them all. How busy it was is shown with the figures.
"""
import argparse
import random
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import TypeVar

from bench.common.options import add_backends, add_parts, positive
from bench.common.report import CannotMeasure, Report
from bench.common.sonic_fabric import SONIC, sonic_fabric
from lab.network import Network
from lab.shaped import BACKENDS, ECMP, Links, Transfer, describe, placed_apart, shaped_fabric

T = TypeVar("T")

# An ECMP fabric on which the flows are placed apart by hand. What it carries is the capacity.
APART = "apart"
# Above Linux's ephemeral ports, so that no other socket holds one. No ip rule takes 65535.
SOURCE_PORTS = range(61000, 65535)


def add_contest_arguments(parser: argparse.ArgumentParser, scenarios: Collection[str],
                          draws: int | None, backends: Sequence[str] = BACKENDS) -> None:
    add_backends(parser, backends)
    add_parts(parser, scenarios)
    parser.add_argument("--draws", type=positive, default=draws, help="for each scenario")
    parser.add_argument("--events", action="store_true",
                        help="after a bad draw, print the leaves' `show fabric events`")
    parser.add_argument("--configure", action="append", default=[], metavar="LINE",
                        help="depart from the defaults: add this to every `router bgp` with Weft")


def add_congestion_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--congestion", default="cubic",
                        help="TCP's congestion control: cubic by default, as in Debian")


def require_programs(*names: str) -> None:
    for name in names:
        if not shutil.which(name):
            raise CannotMeasure(f"{name} is not installed")


def fresh_ports() -> Iterator[int]:
    """Random source ports. None repeats, so that no draw meets an earlier one's placements."""
    return iter(random.sample(SOURCE_PORTS, len(SOURCE_PORTS)))


def cpu_ticks() -> list[tuple[int, int]]:
    """Each processor's idle time and whole time."""
    rows = (line.split() for line in Path("/proc/stat").read_text().splitlines()[1:])
    return [(int(row[4]) + int(row[5]), sum(map(int, row[1:9])))
            for row in rows if row[0].startswith("cpu")]


class Contest:
    def __init__(self, networks: dict[str, Network], options: argparse.Namespace) -> None:
        self.networks = networks
        self.backends = [name for name in networks if name not in (APART, ECMP)]
        self.options = options
        self.ticks = cpu_ticks()

    def run(self, work: Callable[[Network], T], transfers: Sequence[Transfer] = ()) -> dict[str, T]:
        """Does the work on all the fabrics at once. The transfers are those to place apart."""
        by_hand = placed_apart(self.networks[APART], transfers) if transfers else nullcontext()
        # Threads would delay each other's packets. The copies leave out what cannot be pickled.
        copies = [Network(each.fabric, each.nodes) for each in self.networks.values()]
        with by_hand, ProcessPoolExecutor(len(copies)) as pool:
            return dict(zip(self.networks, pool.map(work, copies)))

    def explain(self, backend: str, detail: str) -> None:
        """Says more about a draw that missed its target."""
        print(f"      {backend}: {detail}", flush=True)
        network = self.networks[backend]
        for name in network.fabric.switches:
            if self.options.events and network.fabric.downlinks(name):
                print(f"{backend}, {name}:\n{network[name].vtysh('show fabric events')}")

    def report_load(self, report: Report) -> None:
        """Shows how busy the machine has been since the last call."""
        before, self.ticks = self.ticks, cpu_ticks()
        idle = min((idle - old_idle) / (whole - old_whole)
                   for (old_idle, old_whole), (idle, whole) in zip(before, self.ticks))
        report.figure("load on the busiest processor", 1 - idle, spec=".0%")


@contextmanager
def contest(options: argparse.Namespace, servers: Sequence[int], links: Links, *,
            router_id_step: int = 1, only: Sequence[str] = ()) -> Iterator[Contest]:
    with ExitStack() as cleanup:
        networks: dict[str, Network] = {}
        for name in only or [APART, ECMP, *options.backends]:
            fabric = describe(servers, ECMP if name == APART else name,
                              router_id_step=router_id_step)
            network = networks[name] = cleanup.enter_context(
                sonic_fabric(fabric, links) if name == SONIC else shaped_fabric(fabric, links))
            for switch in fabric.switches.values():
                if switch.weft and options.configure:
                    network[switch.name].configure(f"router bgp {switch.asn}", *options.configure)
        yield Contest(networks, options)
