# SPDX-License-Identifier: GPL-2.0-or-later
"""A numbered fabric, and an operator who tries Weft out on it.

                 +--- spine1 ===+            --- one 400G link
                 +--- spine2 ===+            === four 400G links
  host1 -- leaf1 +              + leaf2 -- host2
                 +--- spine3 ===+
                 +--- spine4 ===+

Each link has an IPv4 and an IPv6 session, with no peer group. Each switch has its own 2-byte AS.
"""

from contextlib import ExitStack, contextmanager

from lab.clos import leaf_spine
from lab.wait import eventually
from topotests.harness.expect import (
    assert_shares,
    expect_equal,
    expect_forwarder,
    expect_kernel_weights,
    expect_split,
    path_values,
    session_drops,
)

PREFIXES = ("10.2.1.0/24", "2001:db8:2:1::/64")
UPLINKS = ["to-spine1", "to-spine2", "to-spine3", "to-spine4"]
EVEN = dict.fromkeys(UPLINKS, 1)
DEGRADED = dict(zip(UPLINKS, (3, 4, 4, 4)))
# FRR alone takes no notice of a port's speed, so this tells who is steering.
ONE_SLOW_UPLINK = dict(zip(UPLINKS, (100, 400, 400, 400)))


def describe_fabric():
    fabric = leaf_spine(spines=4, links_per_leaf=(1, 4), numbered=True)
    for asn, switch in enumerate(fabric.switches.values(), 65001):
        switch.asn = asn
    return fabric


@contextmanager
def mode_changed(switch, line):
    switch.configure_bgp(line)
    try:
        yield
    finally:
        switch.configure_bgp("bgp fabric mode capacity")


def bandwidth_senders(leaf):
    """The spines whose path carries a bandwidth, as FRR and not Weft reads it."""
    paths = leaf.show(f"bgp ipv4 unicast {PREFIXES[0]}")["paths"]
    assert len(paths) == 4
    return {path["peer"]["hostname"] for path in paths if "LB:" in str(path)}


def test_a_lost_downlink_gives_3_4_4_4_until_it_returns(net):
    expect_split(net, "leaf1", EVEN)
    with net.link_down("leaf2", "to-spine1-2"):
        expect_split(net, "leaf1", DEGRADED)
        expect_forwarder(net, "leaf1", "shim")
        for prefix in PREFIXES:
            expect_kernel_weights(net["leaf1"], prefix, DEGRADED)
    expect_split(net, "leaf1", EVEN)


def test_a_spine_that_loses_every_downlink_carries_nothing(net):
    with ExitStack() as failures:
        for n in range(1, 5):
            failures.enter_context(net.link_down("spine3", f"to-leaf2-{n}"))
        expect_split(net, "leaf1", {"spine1": 1, "spine2": 1, "spine4": 1})
    expect_split(net, "leaf1", EVEN)


def test_observe_shows_the_weights_and_forwards_without_them(net):
    leaf = net["leaf1"]
    drops = session_drops(leaf)
    with net.port_speeds("leaf1", ONE_SLOW_UPLINK):
        expect_split(net, "leaf1", ONE_SLOW_UPLINK)
        with mode_changed(leaf, "bgp fabric mode capacity observe"):
            expect_split(net, "leaf1", EVEN)
            assert leaf.show("fabric summary")["observe"] is True
            for prefix in PREFIXES:
                expect_kernel_weights(leaf, prefix, EVEN)
                eventually(
                    lambda: assert_shares(
                        path_values(leaf, prefix, "wantedPercent"), ONE_SLOW_UPLINK, tolerance=0.1
                    )
                )
                paths = leaf.show(f"fabric route {prefix}")["paths"]
                assert not any("programmedPercent" in path for path in paths)
        expect_split(net, "leaf1", ONE_SLOW_UPLINK)
    assert session_drops(leaf) == drops


def test_observe_puts_nothing_on_the_wire(net):
    spines = {"spine1", "spine2", "spine3", "spine4"}
    expect_equal(lambda: bandwidth_senders(net["leaf1"]), spines)
    with mode_changed(net["spine1"], "bgp fabric mode capacity observe"):
        expect_equal(lambda: bandwidth_senders(net["leaf1"]), spines - {"spine1"})
        assert net["spine1"].show(f"fabric route {PREFIXES[0]}")["offeredBitsPerSec"] == 1600e9
    expect_equal(lambda: bandwidth_senders(net["leaf1"]), spines)


def test_removing_the_mode_hands_the_routes_back_to_frr(net):
    leaf = net["leaf1"]
    drops = session_drops(leaf)
    with net.port_speeds("leaf1", ONE_SLOW_UPLINK):
        expect_split(net, "leaf1", ONE_SLOW_UPLINK)
        groups = [leaf.show(f"fabric route {prefix}")["pathSet"] for prefix in PREFIXES]
        with mode_changed(leaf, "no bgp fabric mode capacity"):
            expect_split(net, "leaf1", EVEN)
            assert leaf.show("fabric summary")["mode"] == "off"
            expect_equal(lambda: leaf.show("fabric groups").get("pathSets", []), [])
            for group in groups:
                expect_equal(lambda: f"id {group} " in leaf.run("ip", "nexthop"), False)
        expect_split(net, "leaf1", ONE_SLOW_UPLINK)
    assert session_drops(leaf) == drops


def test_removing_the_mode_takes_the_bandwidth_off_the_wire(net):
    with net.link_down("leaf2", "to-spine1-2"):
        expect_split(net, "leaf1", DEGRADED, families=[4])
        with mode_changed(net["spine4"], "no bgp fabric mode"):
            expect_equal(lambda: bandwidth_senders(net["leaf1"]), {"spine1", "spine2", "spine3"})
            expect_split(net, "leaf1", EVEN)
        expect_split(net, "leaf1", DEGRADED)
