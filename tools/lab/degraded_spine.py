# SPDX-License-Identifier: GPL-2.0-or-later
"""A tenant with `color auto` on two colours, one of which loses most of its capacity.

                   +-- black -- spine1 ====+
  host1 -- leaf1 --+                       +-- leaf2 -- host2
                   +-- gray --- spine2 ====+

          --  one 20M link      ====  four 5M links
"""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from lab import probe
from lab.clos import leaf_spine
from lab.fabric import Fabric
from lab.flows import Flow
from lab.load import set_speeds, shaped
from lab.network import Network
from lab.node import BACKEND
from lab.station import STATION
from lab.wait import wait_until

COLORS = {"spine1": (100, "black"), "spine2": (200, "gray")}
# A second host on leaf1. It sends packets of host1's flows, without waiting in host1's queue.
PROBER = "prober"
LINKS = 4
LINK_MBITS = 5
# Half of the tenant's traffic is too much for one link, and all of it fits on four.
TENANT_MBITS = 14
QUEUE_PAIRS = 400


def describe_fabric(backend: str = BACKEND) -> Fabric:
    fabric = leaf_spine(spines=2, links_per_leaf=(1, LINKS))
    fabric.add_host(PROBER, "leaf1")
    fabric.add_outsider(STATION)
    for name, switch in fabric.switches.items():
        switch.backend = backend
        switch.bgp_lines += [f"bgp fabric color {n} name {color}" for n, color in COLORS.values()]
        for port in fabric.fabric_ports(name):
            number, _ = COLORS.get(name) or COLORS[fabric.far_end(port).node]
            switch.bgp_lines.append(f"neighbor {port.name} fabric-color {number}")
    # Only the emulator holds each small flow to its colour. Elsewhere they follow the weights,
    # which would leave the controller nothing to do, so there the spines advertise no bandwidth.
    if backend != "emu":
        for spine in COLORS:
            fabric.switches[spine].bgp_lines.append("neighbor to-leaf1 fabric-bandwidth remove")
    fabric.switches["leaf1"].bgp_lines.append("bgp fabric class 10 dscp 26 color auto")
    return fabric


def declare_speeds(network: Network) -> None:
    fabric = network.fabric
    for name in fabric.switches:
        set_speeds(network[name], {
            port.name: LINK_MBITS * (1 if "leaf2" in (name, fabric.far_end(port).node) else LINKS)
            for port in fabric.fabric_ports(name)})


def tenant_flows(network: Network, count: int = QUEUE_PAIRS) -> list[Flow]:
    return probe.flows_between(network.fabric, "host1", "host2", 4, count)


def half_on_each_color(network: Network, count: int) -> list[Flow]:
    """Chooses flows of which leaf1 sends half by each colour.

    Of a handful drawn by lot, so few might hash to black that they would still fit there.
    """
    flows = tenant_flows(network, count + 100)
    ports = probe.send(network, PROBER, flows).ports("leaf1")
    halves = ([flow for flow, port in zip(flows, ports) if port == f"to-{spine}"][:count // 2]
              for spine in COLORS)
    return [flow for pair in zip(*halves) for flow in pair]


def uplinks(network: Network, flows: list[Flow]) -> set[str | None]:
    return set(probe.send(network, PROBER, flows).ports("leaf1"))


def wait_for_both_colors(network: Network) -> None:
    """Until leaf1, by its own choice, spreads new queue pairs about evenly."""

    def is_even() -> bool:
        shares = probe.send(network, PROBER, tenant_flows(network, 100)).port_shares("leaf1")
        return len(shares) == len(COLORS) and min(shares.values()) >= 45

    wait_until("both colors to be in use", is_even)


@contextmanager
def shaped_downlinks(network: Network) -> Iterator[None]:
    with ExitStack() as cleanup:
        for spine in COLORS:
            for link in range(1, LINKS + 1):
                cleanup.enter_context(shaped(network[spine], f"to-leaf2-{link}", LINK_MBITS))
        yield


@contextmanager
def black_degraded(network: Network) -> Iterator[None]:
    def set_links(state: str) -> None:
        network["spine1"].ip(*(f"link set dev to-leaf2-{n} {state}" for n in range(2, LINKS + 1)))

    set_links("down")
    try:
        yield
    finally:
        set_links("up")


def queue_drops(network: Network) -> int:
    return sum(qdisc["drops"] for spine in COLORS
               for qdisc in json.loads(network[spine].run("tc", "-s", "-j", "qdisc"))
               if qdisc["kind"] == "tbf")
