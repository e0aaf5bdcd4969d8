# SPDX-License-Identifier: GPL-2.0-or-later
"""Next hops that are loopback addresses, reached by static routes.

                 +--- 192.0.2.1
  host1 -- leaf1 +               peers (ExaBGP: two routers)
                 +--- 192.0.2.2
"""

from lab.fabric import Fabric
from topotests.harness import exabgp
from topotests.harness.expect import expect_kernel_weights, expect_split

PREFIX = "198.18.0.0/24"
LOOPBACKS = {"to-peers-1": "192.0.2.1", "to-peers-2": "192.0.2.2"}


def describe_fabric():
    fabric = Fabric()
    fabric.add_switch("leaf1", 65001)
    fabric.add_host("host1", "leaf1")
    fabric.add_outsider("peers")
    fabric.connect("leaf1", "peers", links=2, numbered=True)
    return fabric


def test_weights_survive_recursion_and_follow_changes(net):
    with exabgp.speaking(net, "peers") as peers:
        for gbits in ((100, 200), (300, 200), (300, 100)):
            weights = dict(zip(LOOPBACKS, gbits))
            for port, loopback in LOOPBACKS.items():
                peers.announce(port, PREFIX, exabgp.bandwidth(weights[port]), next_hop=loopback)
            expect_split(net, "leaf1", weights, "198.18.0.1", families=[4])
            expect_kernel_weights(net["leaf1"], PREFIX, weights)
