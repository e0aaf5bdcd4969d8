# SPDX-License-Identifier: GPL-2.0-or-later
"""Of a restarted bgpd's two connections to zebra, the synchronous one says hello first."""

import socket
import struct

from lab.fabric import Fabric
from topotests.harness.expect import expect_equal

MARKER, VERSION, HELLO, BGP = 254, 6, 19, 10
SYNCHRONOUS_HELLO = struct.pack("!HBBIHBHI?", 18, MARKER, VERSION, 0, HELLO, BGP, 0, 7, True)


def describe_fabric():
    fabric = Fabric()
    fabric.add_switch("leaf1", 65001, weft=False).graceful = True
    fabric.add_switch("leaf2", 65002, weft=False).graceful = True
    fabric.connect("leaf1", "leaf2")
    return fabric


def test_zebra_outlives_both(net):
    leaf = net["leaf1"]

    def expect_in_zebra(text, wanted):
        expect_equal(lambda: text in leaf.vtysh("show zebra client"), wanted)

    def kill_bgpd():
        expect_in_zebra("Capabilities : Graceful Restart", True)
        leaf.stop_daemon("bgpd", kill=True)
        expect_in_zebra("Client: bgp", False)

    kill_bgpd()
    with socket.socket(socket.AF_UNIX) as synchronous:
        synchronous.connect(str(leaf.path("/run/frr/zserv.api")))
        synchronous.sendall(SYNCHRONOUS_HELLO)
        expect_in_zebra("Client: bgp [7]", True)
        leaf.start_daemon("bgpd")
    expect_in_zebra("Client: bgp [7]", False)
    kill_bgpd()
    leaf.start_daemon("bgpd")
    assert leaf.dead_daemons() == []
