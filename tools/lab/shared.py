# SPDX-License-Identifier: GPL-2.0-or-later
"""A fabric that uses weights, tenants, pins and an exclusive colour at once, and its traffic.

  host1 (red)  --+         +--- spine1 ---+
  host2 (blue) --+- leaf1 -+--- spine2 ---+- leaf2 -+-- host4 (red)
  host3 (red)  --+         +--- spine3 ---+         +-- host5 (blue)

spine3's links have an exclusive colour, for DSCP 40. host3 would be pinned to it, and so is hashed.
"""

from collections.abc import Mapping, Sequence

from lab.clos import LEAF_ASN, SPINE_ASN
from lab.fabric import FAMILIES, Fabric
from lab.flows import Flow, random_flows
from lab.probe import Trace

TENANTS = {"red": ("host1", "host3", "host4"), "blue": ("host2", "host5")}
LEAVES = {"leaf1": ("host1", "host2", "host3"), "leaf2": ("host4", "host5")}
SPINE_COLORS = {"spine1": 100, "spine2": 100, "spine3": 300}
EXCLUSIVE_SPINE = "spine3"
EXCLUSIVE_DSCP = 40

# How many flows of each family.
TALKING = {("host1", "host4"): 1, ("host3", "host4"): 4, ("host4", "host1"): 1,
           ("host2", "host5"): 1, ("host5", "host2"): 1, ("host1", "host3"): 1}
KEPT_APART = [("host1", "host2"), ("host2", "host4"), ("host4", "host5")]


def shared_fabric(leaves: Mapping[str, Sequence[str]] = LEAVES) -> Fabric:
    fabric = Fabric()
    for n, (leaf, hosts) in enumerate(leaves.items(), 1):
        fabric.add_switch(leaf, LEAF_ASN + n)
        for host in hosts:
            fabric.add_host(host, leaf)
    for spine in SPINE_COLORS:
        fabric.add_switch(spine, SPINE_ASN).bgp_lines.append("neighbor fabric fabric-trust")
    for switch in fabric.switches.values():
        switch.graceful = True
        switch.bgp_lines += ["bgp fabric mode static", "bgp fabric color 300 exclusive"]

    for leaf in leaves:
        lines = fabric.switches[leaf].bgp_lines
        for spine, color in SPINE_COLORS.items():
            fabric.connect(leaf, spine, gbits=800 if spine == "spine2" else 400)
            lines.append(f"neighbor to-{spine} fabric-color {color}")
            fabric.switches[spine].bgp_lines.append(f"neighbor to-{leaf} fabric-color {color}")
        lines += [
            "bgp fabric uplinks " + " ".join(f"to-{spine}" for spine in SPINE_COLORS),
            "bgp fabric pin-fallback affected",
            f"bgp fabric class 10 dscp {EXCLUSIVE_DSCP} color 300",
        ]
        for number, (tenant, hosts) in enumerate(TENANTS.items(), 1):
            lines.append(f"bgp fabric tenant {tenant} route-target 65000:{number}")
            lines += [f"bgp fabric tenant {tenant} source {fabric.subnet(host, family)}"
                      for host in hosts for family in FAMILIES]
    return fabric


def shared_traffic(fabric: Fabric) -> tuple[dict[str, list[Flow]], set[Flow]]:
    """Every flow by its sender, and those of them that must not arrive."""
    flows: dict[str, list[Flow]] = {host: [] for host in fabric.hosts}
    barred: set[Flow] = set()
    for family in FAMILIES:
        first = {host: fabric.addresses(host, family)[0] for host in fabric.hosts}
        for (source, target), count in TALKING.items():
            flows[source] += random_flows([first[source]], first[target], count)
        for source, target in ("host1", "host4"), ("host5", "host2"):
            flows[source] += random_flows([first[source]], first[target], 1, dscp=EXCLUSIVE_DSCP)
        for source, target in KEPT_APART:
            flows[source] += random_flows([first[source]], first[target], 1)
            barred.add(flows[source][-1])
    return flows, barred


def trespassers(trace: Trace) -> int:
    """Packets that were sent onto the exclusive colour without belonging to it."""
    return sum(
        flow.dscp != EXCLUSIVE_DSCP and f"to-{EXCLUSIVE_SPINE}" in exits.values()
        for flow, exits in zip(trace.flows, trace.exits)
    )
