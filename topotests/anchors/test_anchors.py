# SPDX-License-Identifier: GPL-2.0-or-later
"""A leaf with many prefixes: their bandwidths travel on one anchor route.

                 +=== spine1 ===+            === two 400G links to leaf2, one to the others
  host1 -- leaf1 +              + leaf2 -- host2, and 200 more prefixes of each family
                 +=== spine2 ===+
                        |   |
                    leaf3   monitor (ExaBGP)
"""

from contextlib import ExitStack

import pytest

from lab.clos import leaf_spine
from lab.wait import eventually
from topotests.harness import exabgp
from topotests.harness.expect import (
    expect_equal,
    expect_healthy,
    expect_programmed,
    expect_split,
    path_values,
)
from topotests.harness.writes import writes

COUNT = 200
MORE = {
    4: [f"10.200.{n}.0/24" for n in range(COUNT)],
    6: [f"2001:db8:200:{n + 1:x}::/64" for n in range(COUNT)],
}
HOST2 = {4: "10.2.1.0/24", 6: "2001:db8:2:1::/64"}
LEAF2_ID = "10.0.0.2"
UPLINKS = ["to-spine1", "to-spine2"]
WHOLE = dict(zip(UPLINKS, (1, 1)))
DEGRADED = dict(zip(UPLINKS, (1, 2)))
G = 10**9


def describe_fabric():
    fabric = leaf_spine(spines=2, links_per_leaf=(1, 2, 1))
    fabric.add_outsider("monitor")
    fabric.connect("spine2", "monitor", numbered=True)
    return fabric


def bgp(switch, *lines):
    switch.configure("router bgp", *lines)


@pytest.fixture(scope="module")
def many_prefixes(topology):
    for family, prefixes in MORE.items():
        networks = (f"network {prefix}" for prefix in prefixes)
        bgp(
            topology["leaf2"],
            "no bgp network import-check",
            f"address-family ipv{family}",
            *networks,
        )


def following(switch, prefix):
    return path_values(switch, prefix, "followsAnchor")


@pytest.fixture
def net(net, many_prefixes):
    for family in (4, 6):
        for prefix in (HOST2[family], MORE[family][-1]):
            expect_equal(lambda: following(net["leaf1"], prefix), dict.fromkeys(UPLINKS, True))
            expect_programmed(net["leaf1"], prefix, WHOLE)
    expect_equal(lambda: sorted(routes_per_set(net["leaf1"]))[-2:], [COUNT + 1, COUNT + 1])
    return net


def routes_per_set(switch):
    return [each["routes"] for each in switch.show("fabric groups")["pathSets"]]


def updates_from(switch, neighbor):
    return switch.show(f"bgp neighbors {neighbor}")[neighbor]["messageStats"]["updatesRecv"]


def spare_link(spine):
    """Not the link of the best path, which bgpd would itself announce every prefix for."""
    paths = spine.show(f"bgp ipv4 unicast {HOST2[4]}")["paths"]
    return next(p for p in paths if not p.get("bestpath", {}).get("overall"))["peer"]["interface"]


def has_link_bandwidth(switch, prefix):
    paths = switch.show(f"bgp ipv4 unicast {prefix}")["paths"]
    return {"LB:" in path.get("extendedCommunity", {}).get("string", "") for path in paths}


def test_only_the_anchor_carries_a_value_and_it_is_not_installed(net):
    assert has_link_bandwidth(net["leaf1"], MORE[4][0]) == {False}
    assert has_link_bandwidth(net["leaf1"], f"{LEAF2_ID}/32") == {True}
    capacities = path_values(net["leaf1"], MORE[4][0], "capacityBitsPerSec")
    assert capacities == dict.fromkeys(UPLINKS, 800 * G)
    assert not net["leaf1"].run("ip", "route", "show", LEAF2_ID)
    assert not net["leaf1"].run("ip", "-6", "route", "show", f"::ffff:{LEAF2_ID}")
    expect_healthy(net["leaf1"])


def test_a_lost_link_reweights_every_prefix_by_the_anchors_alone(net):
    leaf = net["leaf1"]
    route_writes, _ = writes(leaf)
    updates = updates_from(leaf, "to-spine1")
    with net.link_down("spine1", spare_link(net["spine1"])):
        expect_split(net, "leaf1", DEGRADED)
        for prefix in (MORE[4][0], MORE[6][-1]):
            expect_programmed(leaf, prefix, DEGRADED)
        assert has_link_bandwidth(leaf, MORE[4][0]) == {False}
        # One for each family, and room for the spine to repeat each.
        assert updates_from(leaf, "to-spine1") - updates <= 4
        assert writes(leaf)[0] == route_writes
    expect_split(net, "leaf1", WHOLE)


def test_a_spine_that_loses_the_leaf_is_left_and_used_again(net):
    with net.link_down("spine1", "to-leaf2-1"), net.link_down("spine1", "to-leaf2-2"):
        expect_split(net, "leaf1", {"to-spine2": 1})
    expect_split(net, "leaf1", WHOLE)


def test_a_plain_neighbour_gets_values_for_each_prefix_and_no_anchor(net):
    peer = "172.16.1.2"
    bgp(
        net["spine2"],
        f"neighbor {peer} remote-as external",
        "address-family ipv4",
        f"neighbor {peer} activate",
    )

    def bandwidths(prefix):
        communities = monitor.received("to-monitor", prefix)
        return communities and [each[8:] for each in communities if exabgp.is_bandwidth(each)]

    with exabgp.speaking(net, "monitor") as monitor:
        expect_equal(lambda: bandwidths(MORE[4][-1]), [exabgp.float_octets(800)])
        with net.link_down("spine2", spare_link(net["spine2"])):
            for prefix in (MORE[4][0], MORE[4][-1]):
                expect_equal(lambda: bandwidths(prefix), [exabgp.float_octets(400)])
        assert monitor.received("to-monitor", f"{LEAF2_ID}/32") is None
    bgp(net["spine2"], f"no neighbor {peer}")


def filter_in(stack, switch, neighbor, *prefixes):
    """Until the stack closes, the switch does not accept the prefixes from that neighbour."""
    denials = (f"ip prefix-list {neighbor} deny {prefix}" for prefix in prefixes)
    switch.configure(*denials, f"ip prefix-list {neighbor} permit any")
    line = f"neighbor {neighbor} prefix-list {neighbor} in"
    bgp(switch, "address-family ipv4", line)
    stack.callback(switch.configure, f"no ip prefix-list {neighbor}")
    stack.callback(bgp, switch, "address-family ipv4", f"no {line}")


def test_a_prefix_that_differs_from_its_anchor_has_its_own_values(net):
    with ExitStack() as stack:
        filter_in(stack, net["spine1"], "to-leaf2-1", HOST2[4])
        expect_split(net, "leaf1", DEGRADED, families=(4,))
        assert following(net["leaf1"], HOST2[4]) == {"to-spine1": False, "to-spine2": True}
        expect_programmed(net["leaf1"], MORE[4][0], WHOLE)


def test_a_filtered_anchor_loses_no_traffic_and_is_pointed_out(net):
    def check_warned():
        warnings = net["leaf1"].show("fabric check")["warnings"]
        assert any(LEAF2_ID in each and "anchor" in each for each in warnings), warnings

    with ExitStack() as stack:
        filter_in(stack, net["leaf1"], "fabric", f"{LEAF2_ID}/32")
        eventually(check_warned)
        expect_split(net, "leaf1", WHOLE, families=(4,))


def test_a_spine_with_half_of_an_origin_gets_traffic_for_that_half_alone(net):
    with ExitStack() as stack:
        for link in ("to-leaf2-1", "to-leaf2-2"):
            filter_in(stack, net["spine1"], link, HOST2[4], "10.200.0.0/17 le 24")
        expect_split(net, "leaf1", {"to-spine2": 1}, families=(4,))
        expect_programmed(net["leaf1"], MORE[4][0], {"to-spine2": 1})
        expect_programmed(net["leaf1"], MORE[4][-1], WHOLE)


def test_a_prefix_by_one_spine_and_its_anchor_by_the_other_loses_no_traffic(net):
    with ExitStack() as stack:
        filter_in(stack, net["leaf1"], "to-spine1", HOST2[4])
        filter_in(stack, net["leaf1"], "to-spine2", f"{LEAF2_ID}/32")
        expect_programmed(net["leaf1"], MORE[4][0], {"to-spine1": 1})
        expect_split(net, "leaf1", {"to-spine2": 1}, families=(4,))


def test_two_leaves_with_one_router_id_keep_their_own_values(net):
    theirs = [f"10.201.{n}.0/24" for n in range(10)]
    networks = [f"network {prefix}" for prefix in theirs]
    bgp(
        net["leaf3"],
        f"bgp router-id {LEAF2_ID}",
        "no bgp network import-check",
        "address-family ipv4",
        *networks,
    )

    def capacities(prefix):
        return path_values(net["leaf1"], prefix, "capacityBitsPerSec")

    expect_equal(lambda: capacities(theirs[-1]), dict.fromkeys(UPLINKS, 400 * G))
    expect_equal(lambda: capacities(MORE[4][0]), dict.fromkeys(UPLINKS, 800 * G))
    with net.link_down("spine1", "to-leaf2-1"):
        expect_split(net, "leaf1", DEGRADED)
        expect_split(net, "leaf1", WHOLE, "host3", families=(4,))
    bgp(
        net["leaf3"],
        "bgp router-id 10.0.0.3",
        "address-family ipv4",
        *(f"no {n}" for n in networks),
    )
