# SPDX-License-Identifier: GPL-2.0-or-later
"""A route goes, and returns unchanged before its withdrawal has been sent on.

  origin (a socket) -- leaf1 -- slow (a socket, with an advertisement interval)
"""

import struct

from lab.fabric import Fabric
from topotests.harness.expect import expect_equal
from topotests.harness.raw_bgp import UPDATE, add_raw_neighbors, raw_session

ADDRESSES = {"origin": "172.16.1.2", "slow": "172.16.2.2"}
ROUTE, LATER = bytes([16, 10, 7]), bytes([16, 10, 9])


def describe_fabric():
    fabric = Fabric()
    leaf = fabric.add_switch("leaf1", 65001)
    add_raw_neighbors(fabric, leaf, ADDRESSES)
    leaf.bgp_lines.append(f"neighbor {ADDRESSES['slow']} advertisement-interval 4")
    return fabric


def changes_until(peer, nlri):
    """True for each announcement of ROUTE, and False for each withdrawal."""
    changes, announced = [], b""
    while nlri not in announced:
        kind, body = peer.receive()
        if kind != UPDATE:
            continue
        withdrawn, rest = body[2:2 + body[1]], body[2 + body[1]:]
        announced = rest[2 + rest[1]:]
        changes += [False] * (ROUTE in withdrawn) + [True] * (ROUTE in announced)
    return changes


def test_the_neighbor_is_left_with_the_route(net):
    def is_best():
        paths = net["leaf1"].show("bgp ipv4 unicast 10.7.0.0/16").get("paths", [])
        return any("bestpath" in path for path in paths)

    with raw_session(net, "slow") as slow, raw_session(net, "origin") as origin:
        origin.announce("10.7.0.0/16", b"")
        changes = changes_until(slow, ROUTE)

        # This starts the interval, which then holds the withdrawal back too.
        origin.announce("10.8.0.0/16", b"")
        origin.send(UPDATE, struct.pack("!H", len(ROUTE)) + ROUTE + bytes(2))
        expect_equal(lambda: "10.7.0.0/16" in net["leaf1"].show("ip route"), False)
        origin.announce("10.7.0.0/16", b"")
        expect_equal(is_best, True)

        origin.announce("10.9.0.0/16", b"")
        changes += changes_until(slow, LATER)
    assert changes[-1], changes
