# SPDX-License-Identifier: GPL-2.0-or-later
"""Daemons start late, die and come back on leaf1, and its uplinks flap.

                 +--- spine1 --- one link -----+
  host1 -- leaf1 +--- spine2 === two links ====+ leaf2 -- host2
                 +--- spine3 === three links ==+

After each blow, a link fails too: a switch that merely kept its old weights would not follow.
"""

import pytest

from lab.clos import SPINE_ASN, add_leaves
from lab.fabric import Fabric
from lab.wait import eventually
from topotests.harness.expect import (
    expect_equal,
    expect_forwarder,
    expect_healthy,
    expect_kernel_weights,
    expect_split,
    send,
)
from topotests.harness.restarts import expect_whole

WITHOUT_SHIM = ["leaf1"]

PREFIXES = ("10.2.1.0/24", "2001:db8:2:1::/64")
WHOLE = {"to-spine1": 1, "to-spine2": 2, "to-spine3": 3}
DEGRADED = {"to-spine1": 1, "to-spine2": 2, "to-spine3": 2}


def describe_fabric():
    fabric = Fabric()
    add_leaves(fabric, 2, hosts_per_leaf=1)
    for n in (1, 2, 3):
        fabric.add_switch(f"spine{n}", SPINE_ASN)
        fabric.connect("leaf1", f"spine{n}")
        fabric.connect("leaf2", f"spine{n}", links=n)
    return fabric


def degraded(net):
    return net.link_down("spine3", "to-leaf2-3")


def expect_weights(net, weights):
    expect_split(net, "leaf1", weights)
    for prefix in PREFIXES:
        expect_kernel_weights(net["leaf1"], prefix, weights)


def expect_recovery(net):
    expect_weights(net, WHOLE)
    with degraded(net):
        expect_weights(net, DEGRADED)
        expect_forwarder(net, "leaf1", "shim")
    expect_healthy(net["leaf1"])


@pytest.fixture
def leaf(net):
    """leaf1, with its shim forwarding."""
    if not net["leaf1"].shim:
        net["leaf1"].start_shim()
    expect_healthy(net["leaf1"])
    expect_split(net, "leaf1", WHOLE, families=[4])
    return net["leaf1"]


def test_the_kernel_forwards_by_the_same_weights_until_a_shim_starts(net):
    leaf = net["leaf1"]
    expect_weights(net, WHOLE)
    with degraded(net):
        expect_weights(net, DEGRADED)
        expect_forwarder(net, "leaf1", "kernel")
    verdict = leaf.show("fabric check")
    assert verdict["ok"] and any("shim" in warning for warning in verdict["warnings"])

    leaf.start_shim()
    expect_recovery(net)


@pytest.mark.parametrize("kill", [True, False], ids=["killed", "stopped"])
def test_traffic_outlives_the_shim_and_a_new_one_catches_up(net, leaf, kill):
    leaf.stop_shim(kill=kill)
    assert send(net).lost == 0
    expect_equal(lambda: leaf.show("fabric summary")["shim"]["connected"], False)
    expect_weights(net, WHOLE)

    with degraded(net):
        expect_kernel_weights(leaf, PREFIXES[0], DEGRADED)
        leaf.start_shim()
        expect_weights(net, DEGRADED)
    expect_recovery(net)


def test_a_new_shim_forgets_a_route_that_was_withdrawn_meanwhile(net, leaf):
    def announce(prefix=""):
        net["leaf2"].configure_bgp("address-family ipv4 unicast", f"{prefix}network {PREFIXES[0]}")

    def check_stops_at_leaf1():
        assert set(send(net, count=200).ports("leaf1")) == {None}

    leaf.stop_shim(kill=True)
    announce("no ")
    try:
        expect_equal(lambda: PREFIXES[0] in leaf.run("ip", "route"), False)
        leaf.start_shim()
        eventually(check_stops_at_leaf1)
    finally:
        announce()


@pytest.mark.parametrize("kill", [True, False], ids=["killed", "stopped"])
@pytest.mark.parametrize("daemon", ["zebra", "bgpd"])
def test_the_weights_come_back_with_a_daemon(net, leaf, daemon, kill):
    leaf.stop_daemon(daemon, kill=kill)
    leaf.start_daemon(daemon)
    expect_recovery(net)


@pytest.mark.parametrize("rounds", [1, 10])
def test_all_uplinks_flap_faster_than_bgp_reacts(net, leaf, rounds):
    """The kernel deletes a group that has lost its last member, and the routes that use it."""
    flap = [f"link set dev {port} {state}" for state in ("down", "up") for port in WHOLE]
    leaf.ip(*flap * rounds)
    expect_whole(net, after_flaps=True)
    expect_recovery(net)


def test_all_uplinks_lose_their_carrier_and_regain_it(net, leaf):
    for _ in range(3):
        for up in (False, True):
            for n in (1, 2, 3):
                net.set_link(f"spine{n}", "to-leaf1", up=up)
    expect_recovery(net)
