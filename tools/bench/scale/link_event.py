# SPDX-License-Identifier: GPL-2.0-or-later
"""From a link failing at a real Weft spine to the buckets of a far leaf."""
import statistics
import time

from bench.common.ports import take_down
from lab.clos import leaf_spine
from lab.runner import running
from lab.wait import eventually

PREFIX = "10.2.1.0/24"
TIMEOUT_S = 300
IPV6_PREFIXES = 8


def link_event_s(prefixes: int, repeats: int, backend: str) -> float:
    fabric = leaf_spine(spines=2, links_per_leaf=(1, 2))
    for switch in fabric.switches.values():
        switch.backend = backend
    with running(fabric) as net:
        leaf, spine = net["leaf1"], net["spine1"]
        net["leaf2"].ip(
            *(
                f"route add blackhole {11 + (n >> 16)}.{n >> 8 & 255}.{n & 255}.0/24"
                for n in range(prefixes)
            ),
            *(f"route add blackhole 2001:db8:11:{n}::/64" for n in range(IPV6_PREFIXES)),
        )
        for family in ("ipv4", "ipv6"):
            net["leaf2"].configure("router bgp", f"address-family {family}", "redistribute kernel")

        def settled(percent: float) -> None:
            sets = [each for each in leaf.show("fabric groups")["pathSets"] if each["routes"] > 1]
            assert sum(each["routes"] for each in sets) == prefixes + IPV6_PREFIXES + 2
            for members in (each["groups"][0]["members"] for each in sets):
                shares = {m["interface"]: m.get("programmedPercent", 0) for m in members}
                assert abs(shares["to-spine1"] - percent) < 0.5
            for name in fabric.switches:
                peers = net[name].show("bgp summary")["ipv4Unicast"]["peers"].values()
                assert not any(peer["inq"] or peer["outq"] for peer in peers)
            assert all(
                path["byChannel"] for path in leaf.show(f"fabric route {PREFIX}")["paths"]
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
            net.forgive_flaps()
            net.set_link(spine.name, port, up=True)
        return float(statistics.median(times))
