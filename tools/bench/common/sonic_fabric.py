# SPDX-License-Identifier: GPL-2.0-or-later
"""A shaped fabric whose leaves are the tests' stand-in for SONiC, and whose spines are Linux."""
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from lab.fabric import Fabric
from lab.network import Network
from lab.shaped import SPINES, Links, shaped_fabric
from lab.wait import wait_until
from topotests.harness.sonic.switch import FPM_LINES, Sonic

SONIC = "sonic"


@contextmanager
def sonic_fabric(fabric: Fabric, links: Links) -> Iterator[Network]:
    leaves: dict[str, Any] = {}

    def prepare(network: Network) -> None:
        for name, switch in fabric.switches.items():
            switch.backend = "kernel"
            if fabric.downlinks(name):
                leaves[name] = Sonic.beneath(network, name)
                leaves[name].slow_links(links.bytes_per_s)
                stand_ins.callback(leaves[name].close)

    def has_routes(leaf: str) -> bool:
        routes = leaves[leaf].orchagent.routing.routes
        return all(len(routes.get(fabric.subnet(name, 4), ())) == SPINES
                   for name, host in fabric.hosts.items()
                   if host.gateway and host.gateway.node != leaf)

    # The stand-ins stop first, as they work inside the fabric's namespaces.
    stand_ins = ExitStack()
    with stand_ins, shaped_fabric(fabric, links, prepare) as network, stand_ins:
        for name in leaves:
            network[name].configure(*FPM_LINES)
        wait_until("the chips to have their routes", lambda: all(map(has_routes, leaves)))
        yield network
