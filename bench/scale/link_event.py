# SPDX-License-Identifier: GPL-2.0-or-later
"""From a link failing at a real Weft spine to the buckets of a far leaf."""
import fcntl
import socket
import statistics
import struct
import tempfile
import time
from pathlib import Path

from lab.clos import leaf_spine
from lab.node import Node
from lab.runner import running
from lab.wait import eventually

SIOCSIFFLAGS = 0x8914
PREFIX = "10.2.1.0/24"
TIMEOUT_S = 300


def take_down(node: Node, port: str) -> float:
    """By ioctl, as starting a program would take longer than what is measured."""
    with node.socket(socket.AF_INET, socket.SOCK_DGRAM) as handle:
        start_s = time.monotonic()
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", port.encode(), 0))
    return start_s


def link_event_s(prefixes: int, repeats: int) -> float:
    fabric = leaf_spine(spines=2, links_per_leaf=(1, 2))
    with tempfile.TemporaryDirectory(prefix="weft-bench-") as logs, running(
        fabric, Path(logs)
    ) as net:
        leaf, spine = net["leaf1"], net["spine1"]
        net["leaf2"].ip(
            *(
                f"route add blackhole {11 + (n >> 16)}.{n >> 8 & 255}.{n & 255}.0/24"
                for n in range(prefixes)
            )
        )
        net["leaf2"].configure("router bgp", "address-family ipv4", "redistribute kernel")

        def settled(percent: float) -> None:
            sets = [each for each in leaf.show("fabric groups")["pathSets"] if each["routes"] > 1]
            assert [each["routes"] for each in sets] == [prefixes + 1]
            shares = {
                m["interface"]: m["programmedPercent"] for m in sets[0]["groups"][0]["members"]
            }
            assert abs(shares["to-spine1"] - percent) < 0.5
            for name in fabric.switches:
                peers = net[name].show("bgp summary")["ipv4Unicast"]["peers"].values()
                assert not any(peer["inq"] or peer["outq"] for peer in peers)
            assert all(
                path["followsAnchor"] for path in leaf.show(f"fabric route {PREFIX}")["paths"]
            )

        times = []
        for _ in range(repeats):
            eventually(lambda: settled(50), TIMEOUT_S)
            paths = spine.show(f"bgp ipv4 unicast {PREFIX}")["paths"]
            port = next(path for path in paths if "bestpath" not in path)["peer"]["interface"]
            start_s = take_down(spine, port)
            # Looking any sooner would compete with the daemons for the processor.
            time.sleep(1)
            eventually(lambda: settled(100 / 3), TIMEOUT_S)
            times.append(leaf.show("fabric summary")["zebra"]["lastAckMonotonicUs"] / 1e6 - start_s)
            net.set_link(spine.name, port, up=True)
        return float(statistics.median(times))
