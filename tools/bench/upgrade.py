# SPDX-License-Identifier: GPL-2.0-or-later
"""Six switches that run the last release are upgraded one at a time under 128 flows, in each mode
and with colours.

Two leaves and four spines are set up for hitless restarts. A spine is drained first, and a leaf,
whose hosts have no other, restarts gracefully. Spines and leaves take turns, so that each kind
meets the other in both releases. 128 flows of both families cross the fabric both ways, each with
20 packets a second.
"""
import argparse
import itertools
import os
from pathlib import Path

from bench.common.options import add_backends, add_parts
from bench.common.report import CannotMeasure, Report, at_most
from bench.trouble.health import where_lost
from lab import probe
from lab.clos import leaf_spine
from lab.fabric import FAMILIES, Fabric
from lab.node import stop
from lab.runner import Lab, running, start_switch
from lab.stream import streaming
from lab.wait import eventually

ORDER = ("spine1", "leaf1", "spine2", "spine3", "spine4", "leaf2")
SCENARIOS = ("capacity", "dynamic", "static", "colors")
UPLINKS = "to-spine1 to-spine2 to-spine3 to-spine4"
DRAIN = "bgp fabric drain"
FLOWS, ROUND_S = 32, 0.05
SPLIT_BY = ("backends",)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_backends(parser)
    add_parts(parser, SCENARIOS)
    parser.add_argument("--logs", type=Path, help="a folder to keep the daemons' logs in")


def describe(scenario: str, backend: str) -> Fabric:
    fabric = leaf_spine(spines=4, links_per_leaf=(1, 1))
    for name, switch in fabric.switches.items():
        switch.backend, switch.graceful = backend, True
        if scenario != "colors":
            switch.bgp_lines.append(f"bgp fabric mode {scenario}")
            if scenario == "static" and name.startswith("leaf"):
                switch.bgp_lines.append(f"bgp fabric uplinks {UPLINKS}")
        elif name.startswith("spine"):
            switch.bgp_lines.append(f"neighbor fabric fabric-color {1 + int(name[-1]) % 2}")
        else:
            switch.bgp_lines += [
                *(f"neighbor to-spine{n} fabric-color {1 + n % 2}" for n in range(1, 5)),
                *(f"bgp fabric advertise {prefix} color 1 backup 2"
                  for prefix in ("10.0.0.0/8", "2001:db8::/32")),
            ]
    return fabric


def check_quiet(network: Lab, name: str) -> None:
    assert network[name].show("fabric drain")["quiet"]


def check_back(network: Lab, name: str) -> None:
    network.check_converged()
    assert not any("waiting" in each for each in network[name].show("fabric check")["problems"])


def upgrade(network: Lab, name: str) -> None:
    daemons, is_spine = network.daemons[name], name.startswith("spine")
    if any("channel" in link for link in network[name].show("fabric links")["links"]):
        raise CannotMeasure(f"{name} is not running the last release")
    if is_spine:
        network[name].configure("router bgp", DRAIN)
        eventually(lambda: check_quiet(network, name))
        daemons.switch.bgp_lines.append(DRAIN)
    for daemon in ("bgpd", "zebra", "mgmtd", "weft-shim"):
        stop(daemons.processes[daemon])

    daemons.environment = {}
    start_switch(network.fabric, daemons)
    eventually(lambda: check_back(network, name))
    if is_spine:
        network[name].configure("router bgp", f"no {DRAIN}")


def check_whole(network: Lab) -> None:
    for name in network.fabric.switches:
        assert network[name].show("fabric check")["ok"], network[name].show("fabric check")
        links = network[name].show("fabric links")["links"]
        assert sum(link["channel"] for link in links) == len(network.fabric.fabric_ports(name))


def run(report: Report, scenario: str, backend: str, logs: Path | None) -> None:
    released = os.environ["WEFT_RELEASED_PREFIX"]
    environment = {"WEFT_PREFIX": released, "PATH": f"{released}/bin:{os.environ['PATH']}"}
    fabric = describe(scenario, backend)
    flows = {source: [flow for family in FAMILIES
                      for flow in probe.flows_between(fabric, source, target, family, FLOWS)]
             for source, target in itertools.permutations(("host1", "host2"))}

    report.section(f"{scenario.capitalize()} on {backend}: packets lost", "Sent", backend=backend)
    with (
        running(fabric, logs and logs / f"{scenario}-{backend}", environment) as network,
        streaming(network, flows, round_s=ROUND_S) as stream,
    ):
        for name in ORDER:
            upgrade(network, name)
            if name == ORDER[-1]:
                eventually(lambda: check_whole(network))
            trace = stream.take()
            if not trace.flows:
                raise CannotMeasure(f"no packet was sent while {name} was upgraded")
            report.figure(name, trace.lost, len(trace.flows), at_most(0), "d",
                          row="packets lost in one upgrade")
            if trace.lost:
                print(f"    {where_lost(stream, trace)}")


def measure(report: Report, arguments: argparse.Namespace) -> None:
    for scenario, backend in itertools.product(arguments.parts, arguments.backends):
        run(report, scenario, backend, arguments.logs)
