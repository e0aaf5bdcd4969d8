# SPDX-License-Identifier: GPL-2.0-or-later
"""Watching what a switch writes to zebra, the kernel and the shim."""

import re
from contextlib import contextmanager

from lab.node import stop
from lab.wait import eventually


@contextmanager
def kernel_route_events(switch):
    """Fills a list with what "ip monitor route" prints between two routes of our own."""
    log = switch.logs / "route-monitor.out"
    monitor = switch.start("ip", "monitor", "route", log=log.name)

    def mark(prefix):
        switch.ip(f"route add blackhole {prefix}", f"route del blackhole {prefix}")
        assert f"Deleted blackhole {prefix}" in log.read_text()

    events = []
    try:
        eventually(lambda: mark("192.0.2.0/25"))
        yield events
        eventually(lambda: mark("192.0.2.128/25"))
    finally:
        stop(monitor)
    since_start = log.read_text().rpartition("192.0.2.0/25")[2].splitlines()[1:]
    events += [line for line in since_start if "192.0.2.128/25" not in line]


def writes(switch):
    """The counts of route writes and of group writes. "zapi" is zebra's own count, not Weft's."""
    summary = switch.show("fabric summary")
    clients = switch.vtysh("show zebra client summary")
    routes = {layer: summary[layer]["routeWrites"] for layer in ("bgpd", "zebra", "shim")}
    routes["zapi"] = re.search(r"^bgp .*?(\d+/\d+ +\d+/\d+)", clients, re.MULTILINE)[1]
    return routes, summary["shim"]["groupWrites"]
