# SPDX-License-Identifier: GPL-2.0-or-later
"""A neighbour asks for our routes again, as a drain makes it do, and drops any that do not come.

  asking (a socket) -- leaf1 -- other (a socket)
"""

import time

from lab.fabric import Fabric
from topotests.harness.expect import expect_equal
from topotests.harness.raw_bgp import UPDATE, add_raw_neighbors, raw_session

ADDRESSES = {"asking": "172.16.1.2", "other": "172.16.2.2"}
OUR_PREFIX = bytes([24, 10, 1, 1])
ROUTE_REFRESH = 5
REQUEST, BEGINNING, END = (bytes([0, 1, subtype, 1]) for subtype in range(3))
# Route refresh, its enhanced form, and graceful restart.
CAPABILITIES = bytes.fromhex("0200 4600 4006 0078 00010180")
ROUTE = bytes([16, 10, 7])
COMMUNITY = bytes.fromhex("c00804 fde80007")
# bgpd answers a request after 500 ms, and selects a changed route after 50.
JUST_BEFORE_THE_ANSWER_S = 0.475


def describe_fabric():
    fabric = Fabric()
    leaf = fabric.add_switch("leaf1", 65001)
    fabric.add_host("host1", "leaf1")
    add_raw_neighbors(fabric, leaf, ADDRESSES)
    return fabric


def updates_until(peer, last):
    messages = list(iter(peer.receive, last))
    return [body for kind, body in messages if kind == UPDATE]


def updates_through(peer, is_awaited):
    updates = []
    while not updates or not is_awaited(updates[-1]):
        kind, body = peer.receive()
        updates += [body] * (kind == UPDATE)
    return updates


def expect_one_subgroup(net):
    def subgroups():
        peers = net["leaf1"].show("bgp neighbors").values()
        return {peer["addressFamilyInfo"]["ipv4Unicast"].get("subGroupId") for peer in peers}

    expect_equal(lambda: len(subgroups()), 1)


def test_every_route_comes_again_though_the_update_group_changes_meanwhile(net):
    with raw_session(net, "asking", CAPABILITIES) as asking:
        with raw_session(net, "other", CAPABILITIES) as other:
            for peer in (asking, other):
                updates_until(peer, (UPDATE, bytes(4)))
            expect_one_subgroup(net)

            asking.send(ROUTE_REFRESH, REQUEST)
            updates_until(asking, (ROUTE_REFRESH, BEGINNING))
            other.announce("10.9.0.0/16", b"")
            sent = [asking.receive()[1]]
        sent += updates_until(asking, (ROUTE_REFRESH, END))
    assert any(update.endswith(OUR_PREFIX) for update in sent)


def test_a_change_that_only_the_refresh_carried_is_undone(net):
    with raw_session(net, "asking", CAPABILITIES) as asking:
        with raw_session(net, "other", CAPABILITIES) as other:
            other.announce("10.7.0.0/16", b"")
            updates_through(asking, lambda update: ROUTE in update)
            # Several times, as a busy machine can miss the moment.
            for marker in range(100, 105):
                expect_one_subgroup(net)
                asking.send(ROUTE_REFRESH, REQUEST)
                time.sleep(JUST_BEFORE_THE_ANSWER_S)
                other.announce("10.7.0.0/16", COMMUNITY)
                sent = updates_through(asking, lambda update: COMMUNITY in update)

                other.announce("10.7.0.0/16", b"")
                other.announce(f"10.{marker}.0.0/16", b"")
                sent += updates_through(asking, lambda update: bytes([16, 10, marker]) in update)
                assert COMMUNITY not in [update for update in sent if ROUTE in update][-1]
