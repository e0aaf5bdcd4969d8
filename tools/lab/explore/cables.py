# SPDX-License-Identifier: GPL-2.0-or-later
"""Cables: their rates, and the faults that they can be given.

The ends of one veth pair share their counters, so a packet cannot be lost between them. A cable is
therefore two pairs, joined by tc in the keeper's namespace. The rate is limited at the node's own
port, where a switch takes a full queue for congestion and not for a bad cable.
"""

import json
import re
import subprocess
from collections.abc import Iterable
from typing import Any

from lab.explore.state import KEEPER, Lab
from lab.load import QUEUE_BYTES, set_speeds
from lab.node import Node
from lab.shaped import NIC_QUEUE_BYTES, cpus_in_turn, steer_ports, steer_to_cpu
from lab.splice import drop_filter
from lab.topology.model import Link

DROP_HOOK = "ingress protocol all pref 1"


def wires(lab: Lab, link: Link) -> tuple[str, str]:
    """The keeper's devices that face the link's two ends."""
    n = lab.links.index(link)
    return f"wire{n}a", f"wire{n}b"


def tc(node: Node, commands: Iterable[str]) -> None:
    node.run("tc", "-batch", "-", stdin="".join(f"{command}\n" for command in commands))


def devices(node: Node) -> dict[str, Any]:
    return {each["ifname"]: each for each in json.loads(node.run("ip", "-json", "-stats", "link"))}


def real_rates(node: Node) -> dict[str, int]:
    """In Mbit/s, by port."""
    return {each["dev"]: round(each["options"]["rate"] / 125_000)
            for each in json.loads(node.run("tc", "-json", "qdisc")) if each["kind"] == "tbf"}


def shaper(lab: Lab, node: str, port: str, mbits: int, queue_bytes: int = QUEUE_BYTES) -> str:
    mtu = lab.link_at(node, port).mtu
    limit = NIC_QUEUE_BYTES if node in lab.fabric.hosts else max(queue_bytes, 16 * mtu)
    # A millisecond's worth, so that a fast link keeps its rate between two timers.
    burst = max(6000, 2 * mtu, 125 * mbits)
    return f"qdisc replace dev {port} root tbf rate {mbits}mbit burst {burst} limit {limit}"


def plug_in(lab: Lab) -> None:
    ip, joins = [], []
    for link in lab.links:
        pair = wires(lab, link)
        for end, wire, other in zip(link.ends, pair, reversed(pair)):
            # A cable carries single packets, where a veth would carry a batch of TCP's as one.
            ip.append(f"link add name {wire} mtu {link.mtu} up type veth peer name {end.port} "
                      f"mtu {link.mtu} gso_max_segs 1 netns {lab[end.node].pid}")
            joins += [f"qdisc add dev {wire} clsact",
                      f"filter add dev {wire} ingress protocol all pref 2 u32 match u32 0 0 "
                      f"action mirred egress redirect dev {other}"]
    KEEPER.ip(*ip)
    tc(KEEPER, joins)
    cpu = next(cpus_in_turn)
    steer_ports(KEEPER, [wire for link in lab.links for wire in wires(lab, link)], cpu)
    for name in lab.nodes:
        tc(lab[name], (shaper(lab, name, port, mbits) for port, mbits in rates(lab, name).items()))
        steer_to_cpu(lab, name, cpu)


def rates(lab: Lab, node: str) -> dict[str, int]:
    return {end.port: link.mbits for link in lab.links for end in link.ends if end.node == node}


def pass_on_carrier() -> None:
    """When a node shuts a port, the far end loses its carrier. Does not return."""
    with subprocess.Popen(["ip", "-oneline", "monitor", "link"], stdout=subprocess.PIPE,
                          text=True) as monitor:
        for line in monitor.stdout or ():
            if match := re.match(r"\d+: (wire\d+)([ab])@", line):
                # The news may be stale by now.
                now = devices(KEEPER)
                other = match[1] + ("b" if match[2] == "a" else "a")
                flags = now.get(match[1] + match[2], {}).get("flags", ())
                if "UP" in flags and other in now:
                    has_carrier = "LOWER_UP" in flags
                    if has_carrier != ("UP" in now[other]["flags"]):
                        KEEPER.ip(f"link set dev {other} {'up' if has_carrier else 'down'}")


def fail(lab: Lab, link: Link) -> None:
    """Both ends lose their carrier, and keep their addresses and routes."""
    KEEPER.ip(*(f"link set dev {wire} down" for wire in wires(lab, link)))


def set_rate(lab: Lab, link: Link, mbits: int) -> None:
    """The switches are told, as when a port comes up at a lower speed."""
    for node, port in link.ends:
        tc(lab[node], [shaper(lab, node, port, mbits)])
        if node in lab.fabric.switches:
            set_speeds(lab[node], {port: mbits})


def corrupt(lab: Lab, link: Link, percent: float) -> None:
    """Loses that part of the packets each way, as bad frames are. The alias is for "watch"."""
    for wire in wires(lab, link):
        hook = ["dev", wire, *DROP_HOOK.split(), "handle", "1"]
        KEEPER.run("tc", "filter", "replace", *hook, *drop_filter(percent / 100))
        KEEPER.run("ip", "link", "set", "dev", wire, "alias", f"loses {percent:g}%" * bool(percent))


def restore(lab: Lab, link: Link) -> None:
    corrupt(lab, link, 0)
    set_rate(lab, link, link.mbits)
    KEEPER.ip(*(f"link set dev {wire} up" for wire in wires(lab, link)))
