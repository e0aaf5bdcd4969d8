# SPDX-License-Identifier: GPL-2.0-or-later
"""A tenant's VRF imports a weighted route from the default VRF.

            VRF red | default
                    +--- 400G ---+
  host1 ------- leaf1            peers (ExaBGP: two routers)
                    +--- 400G ---+
"""

import pytest

from lab.fabric import Fabric
from topotests.harness import exabgp
from topotests.harness.expect import expect_split

pytestmark = pytest.mark.needs_link_type("vrf table 10")

# Leaked routes have no path set, so the kernel forwards them.
WITHOUT_SHIM = ["leaf1"]

PREFIX = "198.18.0.0/24"
PORTS = ["to-peers-1", "to-peers-2"]


def describe_fabric():
    fabric = Fabric()
    fabric.add_switch("leaf1", 65001)
    fabric.add_host("host1", "leaf1")
    fabric.add_outsider("peers")
    fabric.connect("leaf1", "peers", links=2, numbered=True)
    return fabric


def prepare(net):
    net["leaf1"].ip("link add name red up type vrf table 10", "link set dev to-host1 master red")


def test_weights_survive_leaking_and_follow_changes(net):
    with exabgp.speaking(net, "peers") as peers:
        for gbits in ((100, 300), (400, 300), (400, 100)):
            weights = dict(zip(PORTS, gbits))
            for port in PORTS:
                peers.announce(port, PREFIX, exabgp.bandwidth(weights[port]))
            expect_split(net, "leaf1", weights, "198.18.0.1", families=[4])
