# SPDX-License-Identifier: GPL-2.0-or-later
"""Writes a leaf-spine fabric as a topology file, with an frr.conf for each switch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lab.clos import leaf_spine
from lab.config import frr_conf
from lab.fabric import Fabric, Port
from lab.station import STATION
from lab.topology.model import MAX_LINKS, MAX_NODES, Refused
from lab.topology.rates import MAX_MBITS

FILE_NAME = "fabric.clab.yml"


@dataclass(frozen=True)
class Design:
    spines: int
    # For each leaf, its links to each spine.
    links: Sequence[int]
    hosts: int
    mbits: int
    mode: str
    backend: str


def build_fabric(design: Design) -> Fabric:
    leaves = len(design.links)
    nodes = leaves * (1 + design.hosts) + design.spines + 1
    links = leaves * design.hosts + sum(design.links) * design.spines
    if nodes > MAX_NODES or links > MAX_LINKS:
        raise Refused(f"that makes {nodes} nodes and {links} links; "
                      f"a lab can have {MAX_NODES} and {MAX_LINKS}")
    fabric = leaf_spine(spines=design.spines, links_per_leaf=design.links,
                        hosts_per_leaf=design.hosts)
    for name, switch in fabric.switches.items():
        switch.mode = None if design.mode == "off" else design.mode
        if design.mode == "static" and fabric.downlinks(name):
            uplinks = " ".join(port.name for port in fabric.fabric_ports(name))
            switch.bgp_lines.append(f"bgp fabric uplinks {uplinks}")
    return fabric


def rate_of(fabric: Fabric, design: Design, near: Port, far: Port) -> int:
    """Together, a leaf's hosts can just fill its uplinks."""
    if far.node not in fabric.hosts:
        return design.mbits
    share = design.mbits * len(fabric.fabric_ports(near.node)) // design.hosts
    return min(MAX_MBITS, max(design.mbits, share))


def node_lines(fabric: Fabric, design: Design) -> list[str]:
    lines = ["  groups:", "    switches:", "      startup-config: __clabNodeName__/frr.conf",
             f"      labels: {{weft.backend: {design.backend}}}", "  nodes:"]
    lines += [f"    {name}: {{group: switches}}" for name in fabric.switches]
    for name, host in fabric.hosts.items():
        gateway = host.gateway
        assert gateway
        nic = fabric.far_end(gateway)
        lines += [f"    {name}:", "      network-mode: none", "      exec:"]
        lines += [f"        - ip address add {each} dev {nic.name}" for each in nic.addresses]
        lines += [f"        - ip route add default via {near.ip}" for near in gateway.addresses]
    return lines + [f"    {STATION}:", "      labels: {weft.role: controller}"]


def write_topology(design: Design, folder: Path) -> Path:
    fabric = build_fabric(design)
    lines = ["name: fabric", "topology:", "  defaults:", "    kind: linux",
             *node_lines(fabric, design), "  links:"]
    for near, far in fabric.cables:
        lines += [f'    - endpoints: ["{near.node}:{near.name}", "{far.node}:{far.name}"]',
                  "      mtu: 1500", f"      vars: {{rate: {rate_of(fabric, design, near, far)}M}}"]
    if folder.exists() and any(folder.iterdir()):
        raise Refused(f"{folder} is not empty")
    for name in fabric.switches:
        (folder / name).mkdir(parents=True)
        (folder / name / "frr.conf").write_text(frr_conf(fabric, name, speeds=False))
    (folder / FILE_NAME).write_text("\n".join(lines) + "\n")
    return folder / FILE_NAME
